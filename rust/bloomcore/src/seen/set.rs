//! The operations that every kind of seen set has.

use super::error::Error;

/// How many keys ahead a batch asks for cache lines: enough to cover a trip to memory.
pub const AHEAD: usize = 32;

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
