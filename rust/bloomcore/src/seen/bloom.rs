//! A Bloom filter of fixed size. It never forgets a key; its error is to take a new one for seen.

use super::file::{Reader, Saved, Stored, Writer};
use super::geometry::{Geometry, for_each_cell};
use super::grid::Grid;
use super::{Error, Set};

pub struct BloomFilter {
    pub grid: Grid<512>,
    count: u64,
}

impl BloomFilter {
    pub fn new(capacity: u64, error_rate: f64) -> Result<Self, Error> {
        Ok(Self { grid: Grid::new(capacity, error_rate)?, count: 0 })
    }
}

impl Set for BloomFilter {
    #[inline]
    fn insert(&mut self, hash: u128) -> Result<bool, Error> {
        let Geometry { probes, cells, .. } = self.grid.geometry;
        let mut missing = 0;
        for probe in 0..probes {
            let index = self.grid.line_of(hash, probe);
            let line = &mut self.grid.lines[index];
            for_each_cell(hash, probe, cells, |cell| {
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
        let Geometry { probes, cells, .. } = self.grid.geometry;
        (0..probes).all(|probe| {
            let line = &self.grid.lines[self.grid.line_of(hash, probe)];
            let mut present = 1;
            for_each_cell(hash, probe, cells, |cell| present &= line[cell / 8] >> (cell % 8));
            present != 0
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

impl Stored for BloomFilter {
    fn write(&self, out: &mut Writer) -> Result<(), Error> {
        out.numbers(&[self.count])?;
        self.grid.write(out)
    }

    fn read(input: &mut Reader) -> Result<Self, Error> {
        Ok(Self { count: input.count()?, grid: Grid::read(input)? })
    }
}

impl Saved for BloomFilter {
    const KIND: usize = 0;
}
