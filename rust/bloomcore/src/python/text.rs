use std::borrow::Cow;

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::charset;

#[pyfunction]
pub fn decode<'py>(
    body: Bound<'py, PyBytes>,
    label: Option<&str>,
    is_markup: bool,
) -> (Bound<'py, PyBytes>, &'static str) {
    let (py, bytes) = (body.py(), body.as_bytes());
    let (text, encoding, _) =
        super::detach_if_long(py, bytes.len(), || charset::sniff(bytes, label, is_markup).decode(bytes));
    let utf8 = match text {
        Cow::Borrowed(text) if text.len() == bytes.len() => body.clone(),
        text => PyBytes::new(py, text.as_bytes()),
    };
    (utf8, encoding.name())
}
