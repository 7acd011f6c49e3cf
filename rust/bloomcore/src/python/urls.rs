use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::rules;
use crate::url::{self, KeyRules, Parts, UrlError};

pub fn bad_url(url: &str, cause: &UrlError) -> PyErr {
    let shown: String = url.chars().take(200).collect();
    PyValueError::new_err(format!("{shown:?} is not a valid URL: {cause}"))
}

/// The key of a URL: the form that answers "seen before?". Raises ValueError unless it is http(s).
#[pyfunction]
#[pyo3(signature = (url, *, drop_params = Vec::new(), keep_params = Vec::new(), keep_trailing_slash = false))]
pub fn normalize(
    url: &str,
    drop_params: Vec<String>,
    keep_params: Vec<String>,
    keep_trailing_slash: bool,
) -> PyResult<String> {
    let mut rules = KeyRules::new(&drop_params, &keep_params, keep_trailing_slash);
    let key = rules.normalize(url).map_err(|cause| bad_url(url, &cause))?;
    Ok(String::from_utf8_lossy(key).into())
}

/// The fetch URL: `href` as a browser resolves it, less its fragment. Raises ValueError unless it is http(s).
#[pyfunction]
#[pyo3(signature = (href, base = None))]
pub fn resolve(href: &str, base: Option<&str>) -> PyResult<String> {
    url::resolve(href, base).map_err(|cause| match base.map(|base| (base, url::Base::parse(base))) {
        Some((base, Err(cause))) => bad_url(base, &cause),
        _ => bad_url(href, &cause),
    })
}

#[pyfunction]
pub fn origin_of(url: &str) -> String {
    Parts::of(url).origin()
}

#[pyfunction]
pub fn host_of(url: &str) -> &str {
    Parts::of(url).host()
}

#[pyfunction]
pub fn domain_of(url: &str) -> &str {
    Parts::of(url).domain()
}

#[pyfunction]
pub fn root_of(url: &str) -> (&str, &str) {
    let parts = Parts::of(url);
    (rules::site_name(&parts), rules::folder(&parts))
}
