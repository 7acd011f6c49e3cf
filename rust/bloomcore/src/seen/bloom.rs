//! A Bloom filter of fixed size. It never forgets a key; its error is to take a new one for seen.

use super::geometry::{Geometry, for_each_cell, line_choice};
use super::memory::{LINE_BYTES, Lines};
use super::{Error, Set};

const WIDTH: u32 = 512;

pub struct BloomFilter {
    capacity: u64,
    error_rate: f64,
    count: u64,
    geometry: Geometry,
    lines: Lines,
}

impl BloomFilter {
    pub fn new(capacity: u64, error_rate: f64) -> Result<Self, Error> {
        let geometry = Geometry::plan(capacity, error_rate, WIDTH)?;
        Ok(Self { capacity, error_rate, count: 0, geometry, lines: Lines::zeroed(geometry.lines)? })
    }

    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    pub fn error_rate(&self) -> f64 {
        self.error_rate
    }

    /// The error rate when `keys` are in.
    pub fn error_rate_at(&self, keys: f64) -> f64 {
        self.geometry.error_rate(keys, WIDTH)
    }
}

impl Set for BloomFilter {
    #[inline]
    fn insert(&mut self, hash: u128) -> Result<bool, Error> {
        let mut missing = 0;
        for probe in 0..self.geometry.probes {
            let index = self.lines.index(line_choice(hash, probe));
            let line = &mut self.lines[index];
            for_each_cell(hash, probe, self.geometry.cells, |cell| {
                let bit = 1 << (cell % 8);
                missing |= !line[cell / 8] & bit;
                line[cell / 8] |= bit;
            });
        }
        self.count += u64::from(missing != 0);
        Ok(missing != 0)
    }

    #[inline]
    fn contains(&self, hash: u128) -> bool {
        (0..self.geometry.probes).all(|probe| {
            let line = &self.lines[self.lines.index(line_choice(hash, probe))];
            let mut present = 1;
            for_each_cell(hash, probe, self.geometry.cells, |cell| present &= line[cell / 8] >> (cell % 8));
            present != 0
        })
    }

    #[inline]
    fn prefetch(&self, hash: u128) {
        for probe in 0..self.geometry.probes {
            self.lines.prefetch(self.lines.index(line_choice(hash, probe)));
        }
    }

    fn count(&self) -> u64 {
        self.count
    }

    fn nbytes(&self) -> usize {
        self.lines.len() * LINE_BYTES
    }
}
