//! Bindings for the Scheduler's seen set, which takes packed links, and for the checksum of its log.

use pyo3::prelude::*;

use crate::links;
use crate::seen::{Mode, SeenSet, Set};
use crate::url::UrlParts;

/// The origin, key and URL of a new link.
type Admitted<'a> = (String, [u8; 16], &'a str);

#[pyclass(name = "SeenSet", module = "fastcrawl._core")]
pub struct PySeenSet(SeenSet);

#[pymethods]
impl PySeenSet {
    #[new]
    fn new(mode: &str, capacity: Option<u64>, error_rate: f64) -> PyResult<Self> {
        Ok(Self(SeenSet::new(Mode::from_name(mode)?, capacity, error_rate)?))
    }

    /// Adds the links' keys to the set, and returns the links that were not in it.
    fn admit<'a>(&mut self, packed: &'a [u8]) -> PyResult<Vec<Admitted<'a>>> {
        let links: Vec<_> = links::unpack(packed).collect();
        let new = self.0.insert_many(&links.iter().map(|link| link.key).collect::<Vec<_>>())?;
        let admitted = links.iter().zip(new).filter(|(_, new)| *new);
        Ok(admitted
            .map(|(link, _)| (UrlParts::of(link.url).origin(), link.key.to_le_bytes(), link.url))
            .collect())
    }

    /// Adds the keys that were read from the seen log, 16 bytes each.
    fn restore(&mut self, py: Python, hashes: &[u8]) -> PyResult<()> {
        let hashes: Vec<_> = hashes.as_chunks().0.iter().map(|hash| u128::from_le_bytes(*hash)).collect();
        Ok(py.detach(|| self.0.restore(&hashes))?)
    }

    /// Returns the bytes in use, the share of a filter's capacity that is used, and the expected false positives.
    fn stats(&self) -> (usize, Option<f64>, f64) {
        (self.0.nbytes(), self.0.fill(), self.0.expected_errors())
    }

    fn __len__(&self) -> usize {
        self.0.count() as usize
    }
}

/// Computes the same value as `zlib.crc32`, ten times as fast. A seen log can run to gigabytes.
#[pyfunction]
pub fn crc32(data: &[u8], initial: u32) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(initial);
    hasher.update(data);
    hasher.finalize()
}
