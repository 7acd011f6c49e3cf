//! The operations that every kind of seen set has.

use super::error::Error;

/// How many keys ahead a batch prefetches. This is enough to hide the latency of main memory.
pub const PREFETCH_DISTANCE: usize = 32;

pub trait Set {
    /// Adds a hash. Returns whether it was new.
    fn insert(&mut self, hash: u128) -> Result<bool, Error>;
    fn contains(&self, hash: u128) -> bool;
    /// Prefetches the cache lines that `hash` will touch.
    fn prefetch(&self, hash: u128);
    /// Returns the number of keys that the set has counted.
    fn count(&self) -> u64;
    fn nbytes(&self) -> usize;

    /// Has the same result as one `insert` after another, and prefetches to be faster.
    fn insert_many(&mut self, hashes: &[u128]) -> Result<Vec<bool>, Error> {
        let mut new = Vec::with_capacity(hashes.len());
        hashes.iter().take(PREFETCH_DISTANCE).for_each(|&hash| self.prefetch(hash));
        for (i, &hash) in hashes.iter().enumerate() {
            if let Some(&ahead) = hashes.get(i + PREFETCH_DISTANCE) {
                self.prefetch(ahead);
            }
            new.push(self.insert(hash)?);
        }
        Ok(new)
    }

    fn contains_many(&self, hashes: &[u128]) -> Vec<bool> {
        let found = hashes.iter().enumerate().map(|(i, &hash)| {
            if let Some(&ahead) = hashes.get(i + PREFETCH_DISTANCE) {
                self.prefetch(ahead);
            }
            self.contains(hash)
        });
        found.collect()
    }
}
