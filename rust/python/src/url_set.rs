//! The public class `UrlSet`.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};

use super::batch::hash_urls;
use super::shared_set::{self, SharedSet, exception};
use super::urls::bad_url;
use bloomcore::hash;
use bloomcore::seen::{KeyOptions, Mode, SeenSet, Set, UrlSet};
use bloomcore::url::KeyRules;

/// A set of URLs that compares them by their keys (see `normalize`) and grows as needed.
///
/// It can be shared among threads, pickled and saved.
///
/// Args:
///     mode: "exact" never errs. "bloom" is far smaller, but may take a new URL for seen. "auto" is exact
///         up to a million URLs and then turns into "bloom".
///     capacity: The expected number of URLs. It is only a hint, but a good one saves memory and time.
///     error_rate: The highest share of new URLs that a Bloom filter may take for seen.
///     drop_params: As for `normalize`.
///     keep_params: As for `normalize`.
///     keep_trailing_slash: As for `normalize`.
///
/// Raises:
///     ValueError: If `mode` is unknown, `capacity` is not a whole number above 0, or `error_rate` is not
///         between 0 and 1.
///     MemoryError: If the set would not fit in memory.
///
/// Example:
///     >>> seen = UrlSet()
///     >>> seen.add_many(["http://A.com/x/?utm_source=b#top", "http://a.com/x"])
///     [True, False]
///     >>> "http://a.com/x/" in seen
///     True
#[pyclass(name = "UrlSet", module = "fastcrawl", frozen)]
pub struct PyUrlSet {
    shared: SharedSet<UrlSet>,
    rules: KeyRules,
}

/// The fields of `seen::urls::DedupedLines`, in order.
type DedupedLines<'a> = (Vec<u8>, usize, usize, usize, Vec<(usize, &'a [u8])>);

impl PyUrlSet {
    fn of(py: Python, shared: SharedSet<UrlSet>) -> Self {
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
    #[pyo3(signature = (
        mode = "auto", capacity = None, error_rate = 1e-6, *, drop_params = Vec::new(),
        keep_params = Vec::new(), keep_trailing_slash = false
    ))]
    fn new(
        py: Python,
        mode: &str,
        capacity: Option<&Bound<'_, PyAny>>,
        error_rate: f64,
        drop_params: Vec<String>,
        keep_params: Vec<String>,
        keep_trailing_slash: bool,
    ) -> PyResult<Self> {
        let set = SeenSet::new(
            Mode::from_name(mode).map_err(exception)?,
            capacity.map(shared_set::capacity).transpose()?,
            error_rate,
        )
        .map_err(exception)?;
        let options = KeyOptions { drop: drop_params, keep: keep_params, keep_trailing_slash };
        Ok(Self::of(py, SharedSet::new(UrlSet { options, set })))
    }

    /// Adds `url`, and returns whether its key was new.
    ///
    /// Raises ValueError if it is not a valid http or https URL, and MemoryError if the set cannot grow.
    fn add(&self, py: Python, url: &str) -> PyResult<bool> {
        let hash = self.hash_of(url)?;
        self.shared.lock(py).set.insert(hash).map_err(exception)
    }

    /// Adds each of `urls` in turn, and returns a list of whether each key was new.
    ///
    /// Raises ValueError if an item is not a valid URL and TypeError if it is not a str; nothing is added
    /// then.
    fn add_many(&self, urls: &Bound<'_, PyAny>) -> PyResult<Vec<bool>> {
        let hashes = hash_urls(urls, self.rules.clone())?;
        self.shared.with(urls.py(), hashes.len(), |urls| urls.set.insert_many(&hashes)).map_err(exception)
    }

    fn __contains__(&self, py: Python, url: &str) -> bool {
        self.hash_of(url).is_ok_and(|hash| self.shared.lock(py).set.contains(hash))
    }

    /// Returns a list of whether the key of each of `urls` is in the set.
    ///
    /// Raises ValueError if an item is not a valid URL and TypeError if it is not a str.
    fn contains_many(&self, urls: &Bound<'_, PyAny>) -> PyResult<Vec<bool>> {
        let hashes = hash_urls(urls, self.rules.clone())?;
        Ok(self.shared.with(urls.py(), hashes.len(), |urls| urls.set.contains_many(&hashes)))
    }

    fn _dedup_lines<'a>(&self, py: Python, text: &'a [u8]) -> PyResult<DedupedLines<'a>> {
        let result =
            self.shared.with(py, text.len() / 64, |urls| urls.dedup_lines(text)).map_err(exception)?;
        Ok((result.new, result.lines, result.urls, result.bad, result.first_bad))
    }

    fn __len__(&self, py: Python) -> usize {
        self.shared.lock(py).set.count() as usize
    }

    /// The mode that the set was created with: "auto", "exact" or "bloom".
    #[getter]
    fn mode(&self, py: Python) -> &'static str {
        self.shared.lock(py).set.mode().name()
    }

    /// Whether the set is exact at present, and so makes no errors.
    #[getter]
    fn is_exact(&self, py: Python) -> bool {
        self.shared.lock(py).set.is_exact()
    }

    /// The expected number of new URLs that the set has taken for seen.
    #[getter]
    fn expected_errors(&self, py: Python) -> f64 {
        self.shared.lock(py).set.expected_errors()
    }

    /// The memory that the set uses, in bytes.
    #[getter]
    fn nbytes(&self, py: Python) -> usize {
        self.shared.lock(py).set.nbytes()
    }

    /// Writes the set and its key options to the file `path`, which is replaced atomically.
    ///
    /// Raises OSError if the file cannot be written, and UsageError if it belongs to a job.
    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        self.shared.save(py, path)
    }

    /// Returns the set that `save` wrote to the file `path`.
    ///
    /// Raises ValueError if the file is damaged or is not a saved UrlSet, and OSError if it cannot be read.
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        Ok(Self::of(py, SharedSet::load(py, path)?))
    }

    #[classmethod]
    fn _unpickle(class: &Bound<'_, PyType>, saved: &[u8]) -> PyResult<Self> {
        Ok(Self::of(class.py(), SharedSet::from_bytes(class.py(), saved)?))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyBytes>,))> {
        Ok((py.get_type::<Self>().getattr("_unpickle")?, (self.shared.to_bytes(py, self.nbytes(py))?,)))
    }

    fn __repr__(&self, py: Python) -> String {
        format!("<UrlSet of {} URLs, mode='{}'>", self.__len__(py), self.mode(py))
    }
}
