//! An exact set of hashes. It uses open addressing, with linear probing from the start of a cache line.

use super::error::Error;
use super::file::{Reader, Serializable, Writer};
use super::memory::{CacheLines, LINE_BYTES};
use super::set::Set;

const SLOTS_PER_LINE: usize = 4;
const CHUNK_HASHES: usize = 16 * 1024;
const FREE: [u8; 16] = [0; 16];

/// Invariant: at most three quarters of the slots are taken, so a search always ends.
pub struct ExactSet {
    lines: CacheLines,
    count: u64,
}

impl ExactSet {
    pub fn with_capacity(capacity: u64) -> Result<Self, Error> {
        Ok(Self { lines: CacheLines::zeroed(capacity.div_ceil(3).max(64))?, count: 0 })
    }

    pub fn hashes(&self) -> impl Iterator<Item = u128> {
        self.slots().iter().filter(|slot| **slot != FREE).map(|slot| u128::from_le_bytes(*slot))
    }

    fn slots(&self) -> &[[u8; 16]] {
        self.lines.as_flattened().as_chunks().0
    }

    /// Returns the index of the slot that holds `hash` or of the free slot where it belongs, and the bytes
    /// that represent `hash` in a slot.
    #[inline]
    fn find(&self, hash: u128) -> (usize, [u8; 16]) {
        // Zero marks a free slot, so the hash 0 shares the place of the hash 1.
        let hash = hash.max(1);
        let (slots, wanted) = (self.slots(), hash.to_le_bytes());
        let mut at = self.lines.index(hash as u64) * SLOTS_PER_LINE;
        while slots[at] != wanted && slots[at] != FREE {
            at = if at + 1 == slots.len() { 0 } else { at + 1 };
        }
        (at, wanted)
    }

    #[cold]
    fn grow(&mut self) -> Result<(), Error> {
        let mut larger = Self::with_capacity(self.count * 2)?;
        for hash in self.hashes() {
            larger.insert(hash)?;
        }
        *self = larger;
        Ok(())
    }
}

impl Set for ExactSet {
    #[inline]
    fn insert(&mut self, hash: u128) -> Result<bool, Error> {
        let (at, value) = self.find(hash);
        if self.slots()[at] != FREE {
            return Ok(false);
        }
        if self.count == self.lines.len() as u64 * 3 {
            self.grow()?;
            return self.insert(hash);
        }
        self.lines.as_flattened_mut().as_chunks_mut().0[at] = value;
        self.count += 1;
        Ok(true)
    }

    #[inline]
    fn contains(&self, hash: u128) -> bool {
        self.slots()[self.find(hash).0] != FREE
    }

    #[inline]
    fn prefetch(&self, hash: u128) {
        self.lines.prefetch(self.lines.index(hash as u64));
    }

    fn count(&self) -> u64 {
        self.count
    }

    fn nbytes(&self) -> usize {
        self.lines.len() * LINE_BYTES
    }
}

/// Only the hashes are stored, so the table's layout is free to change.
impl Serializable for ExactSet {
    fn write(&self, out: &mut Writer) -> Result<(), Error> {
        out.numbers(&[self.count])?;
        let mut chunk: Vec<[u8; 16]> = Vec::new();
        for slots in self.slots().chunks(CHUNK_HASHES) {
            chunk.clear();
            chunk.extend(slots.iter().filter(|slot| **slot != FREE));
            out.bytes(chunk.as_flattened())?;
        }
        Ok(())
    }

    fn read(input: &mut Reader) -> Result<Self, Error> {
        let mut left = input.length(FREE.len())? as usize;
        // Without spare capacity, the next insertion would copy the whole table.
        let mut set = Self::with_capacity((left + left / 4) as u64)?;
        while left > 0 {
            let mut chunk = vec![FREE; left.min(CHUNK_HASHES)];
            input.fill(chunk.as_flattened_mut())?;
            left -= chunk.len();
            chunk.into_iter().try_for_each(|hash| set.insert(u128::from_le_bytes(hash)).map(drop))?;
        }
        Ok(set)
    }
}
