//! A Bloom filter with a four-bit counter for each cell, so that keys can be removed.

use super::error::Error;
use super::file::{Reader, Saved, Stored, Writer};
use super::geometry::{Geometry, for_each_cell};
use super::grid::Grid;
use super::memory::Line;
use super::set::Set;

const WIDTH: u32 = 128;
/// A counter that reaches this has lost count, and so never falls again.
const SATURATED: u8 = 15;

/// Every insertion counts, also of a key that seems present: were that a false positive and not counted,
/// removing it later would take other keys with it.
pub struct CountingBloomFilter {
    pub grid: Grid<WIDTH>,
    /// Insertions less removals.
    count: u64,
    /// An estimate of the distinct keys among them.
    distinct: u64,
}

/// The byte and the shift of a cell's counter.
#[inline]
fn place(cell: usize) -> (usize, usize) {
    (cell % WIDTH as usize / 2, cell % 2 * 4)
}

#[inline]
fn counter(line: &Line, cell: usize) -> u8 {
    let (byte, shift) = place(cell);
    (line[byte] >> shift) & SATURATED
}

impl CountingBloomFilter {
    pub fn new(capacity: u64, error_rate: f64) -> Result<Self, Error> {
        Ok(Self { grid: Grid::new(capacity, error_rate)?, count: 0, distinct: 0 })
    }

    pub fn distinct(&self) -> u64 {
        self.distinct.min(self.count)
    }

    /// Undoes one insertion. False, with nothing changed, if the key is not there.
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

    /// Changes each of a key's counters. True if one was zero before or is zero after.
    #[inline]
    fn update(&mut self, hash: u128, change: impl Fn(u8) -> u8) -> bool {
        let Geometry { probes, cells, .. } = self.grid.geometry;
        let mut zero = false;
        for probe in 0..probes {
            let index = self.grid.line_of(hash, probe);
            let line = &mut self.grid.lines[index];
            for_each_cell(hash, probe, cells, |cell| {
                let ((byte, shift), old) = (place(cell), counter(line, cell));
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
        let Geometry { probes, cells, .. } = self.grid.geometry;
        (0..probes).all(|probe| {
            let line = &self.grid.lines[self.grid.line_of(hash, probe)];
            let mut present = true;
            for_each_cell(hash, probe, cells, |cell| present &= counter(line, cell) != 0);
            present
        })
    }

    #[inline]
    fn prefetch(&self, hash: u128) {
        self.grid.prefetch(hash);
    }

    fn count(&self) -> u64 {
        self.count
    }

    fn nbytes(&self) -> usize {
        self.grid.nbytes()
    }
}

impl Stored for CountingBloomFilter {
    fn write(&self, out: &mut Writer) -> Result<(), Error> {
        out.numbers(&[self.count, self.distinct])?;
        self.grid.write(out)
    }

    fn read(input: &mut Reader) -> Result<Self, Error> {
        Ok(Self { count: input.count()?, distinct: input.count()?, grid: Grid::read(input)? })
    }
}

impl Saved for CountingBloomFilter {
    const KIND: usize = 1;
}
