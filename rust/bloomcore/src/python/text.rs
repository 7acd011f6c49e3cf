use std::borrow::Cow;

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::content::Content;
use crate::sitemap::Sitemap;
use crate::url::Parts;
use crate::{charset, compression, nesting};

#[pyfunction]
#[pyo3(signature = (body, label, is_markup, url = ""))]
pub fn decode<'py>(
    body: Bound<'py, PyBytes>,
    label: Option<&str>,
    is_markup: bool,
    url: &str,
) -> (Bound<'py, PyBytes>, &'static str) {
    let (py, bytes) = (body.py(), body.as_bytes());
    let (text, encoding, _) = super::detach_if_long(py, bytes.len(), || {
        charset::sniff(bytes, label, is_markup, Parts::of(url).host()).decode(bytes)
    });
    let utf8 = match text {
        Cow::Borrowed(text) if text.len() == bytes.len() => body.clone(),
        text => PyBytes::new(py, text.as_bytes()),
    };
    (utf8, encoding.name())
}

#[pyfunction]
pub fn decompress(py: Python, body: &[u8], codings: &str, most: usize) -> (Vec<u8>, Option<&'static str>) {
    let (body, fault) =
        super::detach_if_long(py, 8 * body.len(), || compression::decompress(body, codings, most));
    (body, fault.map(compression::Fault::name))
}

#[pyfunction]
pub fn html_excess(py: Python, html: &[u8]) -> Option<&'static str> {
    super::detach_if_long(py, html.len() / 4, || nesting::excess(html))
}

type Listed = (Vec<(String, String)>, Vec<String>, Option<&'static str>);

#[pyfunction]
pub fn read_sitemap(py: Python, body: &[u8], codings: &str) -> Listed {
    let Sitemap { pages, sitemaps, error } = py.detach(|| Sitemap::read(body, codings));
    (pages, sitemaps, error)
}

#[pyfunction]
pub fn main_html(py: Python, html: &[u8]) -> Vec<u8> {
    super::detach_if_long(py, html.len(), || Content::of(html).html())
}
