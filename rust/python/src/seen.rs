//! Bindings for the Scheduler's seen set, which takes packed links, and for the checksum of its log.

use pyo3::prelude::*;

use super::links::PyRules;
use super::shared_set::exception;
use bloomcore::aliases;
use bloomcore::seen::{Mode, SeenSet, Set};
use bloomcore::url::UrlParts;

/// The origin, key and URL of a new link.
type NewLink<'a> = (String, [u8; 16], &'a str);
/// The key and URL of an alias.
type Alias<'a> = ([u8; 16], &'a str);

#[pyclass(name = "SeenSet", module = "fastcrawl._core")]
pub struct PySeenSet(SeenSet);

#[pymethods]
impl PySeenSet {
    #[new]
    fn new(mode: &str, capacity: Option<u64>, error_rate: f64) -> PyResult<Self> {
        Ok(Self(
            SeenSet::new(Mode::from_name(mode).map_err(exception)?, capacity, error_rate)
                .map_err(exception)?,
        ))
    }

    /// Adds the links to the set. Returns those that were new, the aliases, and the marks that were added.
    fn admit<'a>(
        &mut self,
        packed: &'a [u8],
        rules: &PyRules,
    ) -> PyResult<(Vec<NewLink<'a>>, Vec<Alias<'a>>, Vec<u8>)> {
        let admitted = aliases::admit(&mut self.0, packed, &rules.keys).map_err(exception)?;
        let new = admitted
            .new
            .iter()
            .map(|link| (UrlParts::of(link.url).origin(), link.key.to_le_bytes(), link.url));
        let aliases = admitted.aliases.iter().map(|link| (link.key.to_le_bytes(), link.url));
        let marks = admitted.marks.iter().flat_map(|mark| mark.to_le_bytes());
        Ok((new.collect(), aliases.collect(), marks.collect()))
    }

    /// Adds the keys that were read from the seen log, 16 bytes each.
    fn restore(&mut self, py: Python, hashes: &[u8]) -> PyResult<()> {
        let hashes: Vec<_> = hashes.as_chunks().0.iter().map(|hash| u128::from_le_bytes(*hash)).collect();
        py.detach(|| self.0.restore(&hashes)).map_err(exception)
    }

    /// Returns the bytes in use, the share of a filter's capacity that is used, and the expected false positives.
    fn stats(&self) -> (usize, Option<f64>, f64) {
        (self.0.nbytes(), self.0.fill(), self.0.expected_errors())
    }

    fn __len__(&self) -> usize {
        self.0.count() as usize
    }
}

#[pyfunction]
pub fn first_marks(key: [u8; 16]) -> [[u8; 16]; 3] {
    aliases::first_marks(u128::from_le_bytes(key)).map(u128::to_le_bytes)
}

/// Computes the same value as `zlib.crc32`, ten times as fast. A seen log can run to gigabytes.
#[pyfunction]
pub fn crc32(data: &[u8], initial: u32) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(initial);
    hasher.update(data);
    hasher.finalize()
}
