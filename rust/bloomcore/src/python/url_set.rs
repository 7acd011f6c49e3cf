//! `UrlSet`.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};

use super::batch::hash_urls;
use super::shared::{self, Shared};
use super::urls::bad_url;
use crate::hash;
use crate::seen::{KeyOptions, Mode, SeenSet, Set, UrlSet};
use crate::url::KeyRules;

/// URLs by their keys: it normalizes, tests and inserts in one call, and grows as needed.
///
/// "exact" never errs. "bloom" is far smaller, and takes a new URL for seen at most at `error_rate`.
/// "auto" is exact up to a million URLs, and then turns into "bloom". `capacity` is a hint.
#[pyclass(name = "UrlSet", module = "fastcrawl", frozen)]
pub struct PyUrlSet {
    shared: Shared<UrlSet>,
    rules: KeyRules,
}

type Sifted<'a> = (Vec<u8>, usize, usize, usize, Vec<(usize, &'a [u8])>);

impl PyUrlSet {
    fn of(py: Python, shared: Shared<UrlSet>) -> Self {
        let rules = shared.lock(py).options.rules();
        Self { shared, rules }
    }

    fn hash_of(&self, url: &str) -> PyResult<u128> {
        self.rules.clone().normalize(url).map(hash).map_err(|cause| bad_url(url, &cause))
    }
}

#[pymethods]
impl PyUrlSet {
    #[new]
    #[pyo3(signature = (mode = "auto", capacity = None, error_rate = 1e-6, *, drop_params = Vec::new(), keep_params = Vec::new(), keep_trailing_slash = false))]
    fn new(
        py: Python,
        mode: &str,
        capacity: Option<&Bound<'_, PyAny>>,
        error_rate: f64,
        drop_params: Vec<String>,
        keep_params: Vec<String>,
        keep_trailing_slash: bool,
    ) -> PyResult<Self> {
        let set = SeenSet::new(Mode::named(mode)?, capacity.map(shared::capacity).transpose()?, error_rate)?;
        let options = KeyOptions { drop: drop_params, keep: keep_params, keep_trailing_slash };
        Ok(Self::of(py, Shared::new(UrlSet { options, set })))
    }

    /// Adds a URL. True if its key was new. Raises ValueError unless it is http(s).
    fn add(&self, py: Python, url: &str) -> PyResult<bool> {
        let hash = self.hash_of(url)?;
        Ok(self.shared.lock(py).set.insert(hash)?)
    }

    /// The same as `add` on each URL in turn, but if one is not valid, none is added.
    fn add_many(&self, urls: &Bound<'_, PyAny>) -> PyResult<Vec<bool>> {
        let hashes = hash_urls(urls, self.rules.clone())?;
        Ok(self.shared.with(urls.py(), hashes.len(), |urls| urls.set.insert_many(&hashes))?)
    }

    fn __contains__(&self, py: Python, url: &str) -> bool {
        self.hash_of(url).is_ok_and(|hash| self.shared.lock(py).set.contains(hash))
    }

    /// Whether each URL's key is in the set. Raises ValueError if one is not valid.
    fn contains_many(&self, urls: &Bound<'_, PyAny>) -> PyResult<Vec<bool>> {
        let hashes = hash_urls(urls, self.rules.clone())?;
        Ok(self.shared.with(urls.py(), hashes.len(), |urls| urls.set.contains_many(&hashes)))
    }

    fn _dedup_lines<'a>(&self, py: Python, text: &'a [u8]) -> PyResult<Sifted<'a>> {
        let sifted = self.shared.with(py, text.len() / 64, |urls| urls.sift_lines(text))?;
        Ok((sifted.new, sifted.lines, sifted.urls, sifted.bad, sifted.first_bad))
    }

    fn __len__(&self, py: Python) -> usize {
        self.shared.lock(py).set.count() as usize
    }

    #[getter]
    fn mode(&self, py: Python) -> &'static str {
        self.shared.lock(py).set.mode().name()
    }

    /// Whether it can make no error at present.
    #[getter]
    fn is_exact(&self, py: Python) -> bool {
        self.shared.lock(py).set.is_exact()
    }

    /// The expected number of new URLs that it has taken for seen.
    #[getter]
    fn expected_errors(&self, py: Python) -> f64 {
        self.shared.lock(py).set.expected_errors()
    }

    #[getter]
    fn nbytes(&self, py: Python) -> usize {
        self.shared.lock(py).set.nbytes()
    }

    /// Writes the set and its key rules to a file, which it replaces only when whole.
    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        self.shared.save(py, path)
    }

    /// Reads a saved set. Raises ValueError if the file is not whole.
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        Ok(Self::of(py, Shared::load(py, path)?))
    }

    #[classmethod]
    fn _unpickle(class: &Bound<'_, PyType>, saved: &[u8]) -> PyResult<Self> {
        Ok(Self::of(class.py(), Shared::from_bytes(class.py(), saved)?))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyBytes>,))> {
        Ok((py.get_type::<Self>().getattr("_unpickle")?, (self.shared.to_bytes(py, self.nbytes(py))?,)))
    }

    fn __repr__(&self, py: Python) -> String {
        format!("<UrlSet of {} URLs, mode='{}'>", self.__len__(py), self.mode(py))
    }
}
