//! Bindings for resolving, normalizing and splitting URLs, including the public `normalize` and `resolve`.

use encoding_rs::{Encoding, UTF_8};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use bloomcore::links::MAX_URL_BYTES;
use bloomcore::rules;
use bloomcore::url::{self, KeyRules, UrlError, UrlParts};

/// The limit on one page's resolved URLs. With a long `<base>`, a small page could resolve to gigabytes.
const MAX_RESOLVED_BYTES: usize = 30_000_000;

pub fn bad_url(url: &str, cause: &UrlError) -> PyErr {
    let shown: String = url.chars().take(200).collect();
    PyValueError::new_err(format!("{shown:?} is not a valid URL: {cause}"))
}

/// Returns the key of a URL: the normalized form that answers "seen before?".
///
/// The key has no fragment, default port, trailing slash or tracking parameters, and its query is sorted.
/// It is meant for comparing URLs, not for requesting them.
///
/// Args:
///     url: An absolute http or https URL.
///     drop_params: More query parameters to remove. Case is ignored, and `ref_*` matches a prefix.
///     keep_params: Parameters to keep even though they would be removed. `*` keeps all.
///     keep_trailing_slash: Whether `/a/` and `/a` get different keys.
///
/// Raises:
///     ValueError: If `url` is not a valid http or https URL.
///
/// Example:
///     >>> normalize("HTTP://Example.com:80/a/?b=2&utm_source=x&a=1#top")
///     'http://example.com/a?a=1&b=2'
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

/// Returns the URL that a browser would request for a link, without its fragment.
///
/// Args:
///     href: The link, absolute or relative.
///     base: The URL of the page that holds the link. A relative link needs one.
///
/// Raises:
///     ValueError: If `base` is not a valid URL, or if the result is not a valid http or https URL.
///
/// Example:
///     >>> resolve("../b c?x=1#top", "https://example.com/docs/a/")
///     'https://example.com/docs/b%20c?x=1'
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
    UrlParts::of(url).origin()
}

#[pyfunction]
pub fn host_of(url: &str) -> &str {
    UrlParts::of(url).host()
}

#[pyfunction]
pub fn domain_of(url: &str) -> &str {
    UrlParts::of(url).domain()
}

#[pyfunction]
pub fn root_of(url: &str) -> (&str, &str) {
    let parts = UrlParts::of(url);
    (rules::site_name(&parts), rules::directory(&parts))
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
    let mut bytes_left = MAX_RESOLVED_BYTES;
    let resolve = |href: &PyBackedStr| {
        if bytes_left == 0 {
            return None;
        }
        let url = base.join(href, encoding).ok()?;
        bytes_left = bytes_left.saturating_sub(url.len());
        Some(url).filter(|url| url.len() <= MAX_URL_BYTES)
    };
    Ok(hrefs.iter().map(resolve).collect())
}
