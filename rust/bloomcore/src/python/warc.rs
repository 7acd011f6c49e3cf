use pyo3::prelude::*;

use crate::warc;

#[pyfunction]
pub fn warc_digest(py: Python, payload: &[u8]) -> String {
    super::detach_if_long(py, payload.len() / 4, || warc::digest(&[payload]))
}

#[pyfunction]
pub fn warc_record(py: Python, fields: &str, head: &[u8], payload: &[u8]) -> Vec<u8> {
    super::detach_if_long(py, 4 * payload.len(), || warc::record(fields, head, payload))
}
