//! Bindings for reading a response body: decompression, charsets, HTML, Markdown, CSS and sitemaps.

use std::borrow::Cow;

use encoding_rs::Encoding;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use transport::{Body, Spooling};

use super::gil::detach_if_long;
use super::payload::{Payload, PySpooling, into_payload, os_error};
use bloomcore::url::UrlParts;
use html::sitemap::Sitemap;
use html::{charset, css, forms, markdown, repair};

#[pyfunction]
#[pyo3(signature = (body, label, is_markup, url = ""))]
pub fn decode<'py>(
    body: Bound<'py, PyBytes>,
    label: Option<&str>,
    is_markup: bool,
    url: &str,
) -> (Bound<'py, PyBytes>, &'static str) {
    let (py, bytes) = (body.py(), body.as_bytes());
    let (text, encoding, _) = detach_if_long(py, bytes.len(), || {
        charset::sniff(bytes, label, is_markup, UrlParts::of(url).host()).decode(bytes)
    });
    let utf8 = match text {
        Cow::Borrowed(text) if text.len() == bytes.len() => body.clone(),
        text => PyBytes::new(py, text.as_bytes()),
    };
    (utf8, encoding.name())
}

#[pyfunction]
pub fn form_charset(label: &str) -> Option<&'static str> {
    Encoding::for_label(label.as_bytes()).map(|encoding| encoding.output_encoding().name())
}

#[pyfunction]
pub fn form_elements(py: Python, html: &[u8]) -> Vec<(String, String, usize, Option<usize>)> {
    let elements = detach_if_long(py, html.len(), || forms::elements(html));
    elements.into_iter().map(|each| (each.tag, each.name, each.source_order, each.owner)).collect()
}

#[pyfunction]
pub fn encode(text: &str, charset: &str) -> Vec<u8> {
    Encoding::for_label(charset.as_bytes()).unwrap_or(encoding_rs::UTF_8).encode(text).0.into_owned()
}

#[pyfunction]
pub fn decompress<'py>(
    py: Python<'py>,
    body: Payload,
    codings: &str,
    max_bytes: usize,
    spooling: PySpooling,
) -> PyResult<(Bound<'py, PyAny>, Option<&'static str>)> {
    let spooling = Spooling::from(spooling);
    if let Payload::Bytes(bytes) = &body
        && let Some(length) = compression::stated_length(bytes, codings)
        && length <= max_bytes.min(spooling.max_in_memory)
    {
        let mut is_whole = false;
        let plain = PyBytes::new_with(py, length, |out| {
            is_whole = detach_if_long(py, length, || compression::gunzip_whole(bytes, out));
            Ok(())
        })?;
        if is_whole {
            return Ok((plain.into_any(), None));
        }
    }
    let mut out = Body::new(&spooling);
    let error = detach_if_long(py, 8 * body.length(), || {
        compression::decompress(body.reader(), codings, max_bytes, &mut out)
    });
    let error = error.map_err(os_error)?.map(compression::DecompressError::name);
    Ok((into_payload(py, out)?, error))
}

#[pyfunction]
pub fn repair_markup(py: Python, html: &[u8], is_xhtml: bool) -> Option<Vec<u8>> {
    detach_if_long(py, html.len() / 4, || repair::repair(html, is_xhtml))
}

#[pyfunction]
pub fn markdown_to_html(py: Python, utf8: &[u8]) -> PyResult<Vec<u8>> {
    let rendered = detach_if_long(py, utf8.len(), || markdown::render(&String::from_utf8_lossy(utf8)));
    Ok(rendered.map_err(PyValueError::new_err)?.html.into_bytes())
}

type SitemapParts = (Vec<(String, String)>, Vec<String>, Option<&'static str>);

#[pyfunction]
pub fn read_sitemap(py: Python, body: Payload, codings: &str) -> SitemapParts {
    let Sitemap { pages, sitemaps, error, .. } = py.detach(|| Sitemap::read(body.reader(), codings));
    (pages, sitemaps, error)
}

#[pyfunction]
pub fn sitemap_alternates(py: Python, body: Payload, codings: &str) -> Vec<(String, String, String)> {
    py.detach(|| Sitemap::alternates(body.reader(), codings))
}

#[pyfunction]
pub fn css_urls(py: Python, css: &str) -> Vec<String> {
    detach_if_long(py, css.len(), || css::urls(css))
}

#[pyfunction]
pub fn css_url_places(py: Python, css: &str) -> Vec<(String, usize, usize)> {
    let found = detach_if_long(py, css.len(), || css::urls_with_places(css));
    found.into_iter().map(|(url, place)| (url, place.start, place.end)).collect()
}
