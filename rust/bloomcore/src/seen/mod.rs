//! Seen sets. All of them take the 128-bit hash of a key, so one can turn into another.

mod bloom;
mod counting;
mod exact;
mod file;
mod geometry;
mod grid;
mod memory;
mod set;
mod urls;

use std::{fmt, io};

pub use bloom::BloomFilter;
pub use counting::CountingBloomFilter;
pub use file::Saved;
pub use set::{EXACT_LIMIT, Mode, SeenSet};
pub use urls::{KeyOptions, UrlSet};

#[derive(Debug)]
pub enum Error {
    Invalid(String),
    OutOfMemory { wanted: u128 },
    Io(io::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Invalid(cause) => f.write_str(cause),
            Self::Io(cause) => cause.fmt(f),
            Self::OutOfMemory { wanted } => write!(
                f,
                "the seen set needs {:.1} GB, more memory than there is; lower the capacity or raise the error rate",
                *wanted as f64 / 1e9
            ),
        }
    }
}

/// How many keys ahead a batch asks for cache lines: enough to cover a trip to memory.
const AHEAD: usize = 32;

pub trait Set {
    /// Adds a hash; true if it was new.
    fn insert(&mut self, hash: u128) -> Result<bool, Error>;
    fn contains(&self, hash: u128) -> bool;
    /// Asks the processor for the memory that `hash` will touch.
    fn prefetch(&self, hash: u128);
    /// How many insertions found their hash new.
    fn count(&self) -> u64;
    fn nbytes(&self) -> usize;

    /// The same as one `insert` after another.
    fn insert_many(&mut self, hashes: &[u128]) -> Result<Vec<bool>, Error> {
        let mut new = Vec::with_capacity(hashes.len());
        hashes.iter().take(AHEAD).for_each(|&hash| self.prefetch(hash));
        for (i, &hash) in hashes.iter().enumerate() {
            if let Some(&ahead) = hashes.get(i + AHEAD) {
                self.prefetch(ahead);
            }
            new.push(self.insert(hash)?);
        }
        Ok(new)
    }

    fn contains_many(&self, hashes: &[u128]) -> Vec<bool> {
        let found = hashes.iter().enumerate().map(|(i, &hash)| {
            if let Some(&ahead) = hashes.get(i + AHEAD) {
                self.prefetch(ahead);
            }
            self.contains(hash)
        });
        found.collect()
    }
}
