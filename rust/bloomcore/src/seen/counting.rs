//! A Bloom filter with a four-bit counter for each cell, so that keys can be removed.

use super::blocks::Blocks;
use super::error::Error;
use super::file::{Persistent, Reader, Serializable, Writer};
use super::layout::{Layout, for_each_cell};
use super::memory::Line;
use super::set::Set;

const CELLS_PER_LINE: u32 = 128;
/// A counter that reaches this value has overflowed, and is never decremented again.
const SATURATED: u8 = 15;

/// Every insertion increments the counters, even if the key seems to be present. If that were a false
/// positive and went uncounted, removing the key later would remove other keys too.
pub struct CountingBloomFilter {
    pub blocks: Blocks<CELLS_PER_LINE>,
    /// The number of insertions minus the number of removals.
    count: u64,
    /// An estimate of the distinct keys among them.
    distinct: u64,
}

/// Returns the byte index and the bit shift of a cell's counter.
#[inline]
fn counter_position(cell: usize) -> (usize, usize) {
    (cell % CELLS_PER_LINE as usize / 2, cell % 2 * 4)
}

#[inline]
fn counter(line: &Line, cell: usize) -> u8 {
    let (byte, shift) = counter_position(cell);
    (line[byte] >> shift) & SATURATED
}

impl CountingBloomFilter {
    pub fn new(capacity: u64, error_rate: f64) -> Result<Self, Error> {
        Ok(Self { blocks: Blocks::new(capacity, error_rate)?, count: 0, distinct: 0 })
    }

    pub fn distinct(&self) -> u64 {
        self.distinct.min(self.count)
    }

    /// Undoes one insertion. Returns false, and changes nothing, if the key is absent.
    pub fn remove(&mut self, hash: u128) -> bool {
        if !self.contains(hash) {
            return false;
        }
        let emptied =
            self.update(hash, |count| if count == SATURATED { count } else { count.saturating_sub(1) });
        self.count = self.count.saturating_sub(1);
        self.distinct = self.distinct.saturating_sub(emptied.into());
        true
    }

    /// Changes each of a key's counters. Returns whether any was zero before or is zero after.
    #[inline]
    fn update(&mut self, hash: u128, change: impl Fn(u8) -> u8) -> bool {
        let Layout { probes, cells, .. } = self.blocks.layout;
        let mut zero = false;
        for probe in 0..probes {
            let index = self.blocks.line_of(hash, probe);
            let line = &mut self.blocks.lines[index];
            for_each_cell(hash, probe, cells, |cell| {
                let (byte, shift) = counter_position(cell);
                let old = counter(line, cell);
                line[byte] ^= (old ^ change(old)) << shift;
                zero |= (old == 0) | (change(old) == 0);
            });
        }
        zero
    }
}

impl Set for CountingBloomFilter {
    #[inline]
    fn insert(&mut self, hash: u128) -> Result<bool, Error> {
        let new = self.update(hash, |count| (count + 1).min(SATURATED));
        self.count += 1;
        self.distinct += u64::from(new);
        Ok(new)
    }

    #[inline]
    fn contains(&self, hash: u128) -> bool {
        let Layout { probes, cells, .. } = self.blocks.layout;
        (0..probes).all(|probe| {
            let line = &self.blocks.lines[self.blocks.line_of(hash, probe)];
            let mut present = true;
            for_each_cell(hash, probe, cells, |cell| present &= counter(line, cell) != 0);
            present
        })
    }

    #[inline]
    fn prefetch(&self, hash: u128) {
        self.blocks.prefetch(hash);
    }

    fn count(&self) -> u64 {
        self.count
    }

    fn nbytes(&self) -> usize {
        self.blocks.nbytes()
    }
}

impl Serializable for CountingBloomFilter {
    fn write(&self, out: &mut Writer) -> Result<(), Error> {
        out.numbers(&[self.count, self.distinct])?;
        self.blocks.write(out)
    }

    fn read(input: &mut Reader) -> Result<Self, Error> {
        Ok(Self { count: input.count()?, distinct: input.count()?, blocks: Blocks::read(input)? })
    }
}

impl Persistent for CountingBloomFilter {
    const KIND: usize = 1;
}
