//! Bindings for copy detection: fingerprints and their index.

use std::path::PathBuf;

use pyo3::prelude::*;

use super::gil::detach_if_long;
use super::payload::os_error;
use html::copies::{self, Fingerprint, Index};
use html::scan::outline_of;

#[pyfunction]
#[pyo3(signature = (body, form, version = copies::VERSION))]
pub fn fingerprint(py: Python, body: &[u8], form: &str, version: u8) -> Vec<u8> {
    detach_if_long(py, body.len(), || match form {
        "html" => copies::of_html(body, &outline_of(body, version)),
        "text" => copies::of_text(body),
        _ => copies::of_bytes(body),
    })
}

#[pyfunction]
pub fn fingerprinted_text(html: &[u8]) -> Vec<u8> {
    copies::MainText::of(html, &outline_of(html, copies::VERSION)).text()
}

#[pyfunction]
pub fn is_copy(fingerprint: &[u8], other: &[u8], same_domain: bool) -> bool {
    Fingerprint::new(fingerprint).is_copy_of(&Fingerprint::new(other), same_domain)
}

#[pyfunction]
pub fn shares_key(fingerprint: &[u8], other: &[u8]) -> bool {
    Fingerprint::new(fingerprint).keys().zip(Fingerprint::new(other).keys()).any(|(a, b)| a == b)
}

#[pyclass(module = "fastcrawl._core")]
pub struct CopyIndex(Index);

#[pymethods]
impl CopyIndex {
    #[new]
    #[pyo3(signature = (path, last_page, filter_bytes = 0))]
    fn new(path: PathBuf, last_page: u64, filter_bytes: usize) -> PyResult<Self> {
        let mut index = Index::open(path, last_page).map_err(os_error)?;
        if filter_bytes > 0 {
            index.use_filter(filter_bytes).map_err(os_error)?;
        }
        Ok(Self(index))
    }

    #[getter]
    fn synced(&self) -> u64 {
        self.0.synced
    }

    fn candidates(&self, fingerprint: &[u8]) -> PyResult<Vec<u32>> {
        self.0.candidates(&Fingerprint::new(fingerprint)).map_err(os_error)
    }

    fn add(&mut self, fingerprint: &[u8], page: u32, candidates: Vec<u32>, lapsed: Vec<u32>) -> PyResult<()> {
        self.0.add(&Fingerprint::new(fingerprint), page, &candidates, &lapsed).map_err(os_error)
    }

    fn add_unless_similar(&mut self, fingerprint: &[u8], page: u32) -> PyResult<bool> {
        let fingerprint = Fingerprint::new(fingerprint);
        let is_new = self.0.candidates(&fingerprint).map_err(os_error)?.is_empty();
        if is_new {
            self.0.add(&fingerprint, page, &[], &[]).map_err(os_error)?;
        }
        Ok(is_new)
    }

    fn commit(&mut self) -> PyResult<()> {
        self.0.commit().map_err(os_error)
    }

    fn sync(&mut self, last_page: u64) -> PyResult<()> {
        self.0.sync(last_page).map_err(os_error)
    }
}
