use encoding_rs::{Encoding, UTF_8};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::links::MAX_URL_BYTES;
use crate::rules;
use crate::url::{self, KeyRules, Parts, UrlError};

/// For one page. Under a long `<base>`, a small one could resolve to gigabytes.
const MOST_RESOLVED_BYTES: usize = 30_000_000;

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

#[pyfunction]
pub fn resolve_all(
    url: &str,
    hrefs: Vec<PyBackedStr>,
    base_href: Option<&str>,
    encoding: &str,
) -> PyResult<Vec<Option<String>>> {
    let encoding = Encoding::for_label(encoding.as_bytes()).unwrap_or(UTF_8);
    let page = url::Base::parse(url).map_err(|cause| bad_url(url, &cause))?;
    let base = base_href.and_then(|href| page.rebase(href, encoding).ok()).unwrap_or(page);
    let mut room = MOST_RESOLVED_BYTES;
    let resolve = |href: &PyBackedStr| {
        let url = (room > 0).then(|| base.join(href, encoding).ok())??;
        room = room.saturating_sub(url.len());
        Some(url).filter(|url| url.len() <= MAX_URL_BYTES)
    };
    Ok(hrefs.iter().map(resolve).collect())
}
