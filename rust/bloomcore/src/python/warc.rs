//! Bindings for writing WARC records.

use std::io::Write;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyBytes, PyDict};

use super::gil::detach_if_long;
use crate::warc;

#[pyfunction]
pub fn warc_digest(py: Python, payload: &[u8]) -> String {
    detach_if_long(py, payload.len() / 4, || warc::digest(&[payload]))
}

#[pyfunction]
pub fn warc_id() -> String {
    warc::new_id()
}

#[pyfunction]
pub fn warc_record<'py>(
    kind: &str,
    id: &str,
    date: &str,
    content_type: &str,
    fields: Bound<'py, PyDict>,
    head: &[u8],
    payload: &[u8],
) -> PyResult<Bound<'py, PyBytes>> {
    let py = fields.py();
    let fields: Vec<(PyBackedStr, PyBackedStr)> = fields
        .iter()
        .map(|(name, value)| Ok((name.extract()?, value.extract()?)))
        .collect::<PyResult<_>>()?;
    let first = [("Type", kind), ("Record-ID", id), ("Date", date)];
    let fields = first.into_iter().chain(fields.iter().map(|(name, value)| (&**name, &**value)));
    let start = detach_if_long(py, payload.len() / 4, || warc::head(fields, content_type, &[head, payload]));
    let parts = [start.as_bytes(), head, payload, warc::END];
    PyBytes::new_with_writer(py, parts.iter().map(|part| part.len()).sum(), |record| {
        Ok(parts.iter().try_for_each(|part| record.write_all(part))?)
    })
}
