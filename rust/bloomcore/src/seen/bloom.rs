//! A Bloom filter of fixed size. It never forgets a key; its error is to take a new one for seen.

use std::thread;

use super::error::Error;
use super::file::{Reader, Saved, Stored, Writer};
use super::geometry::{Geometry, for_each_cell, line_choice};
use super::grid::Grid;
use super::memory::{Line, pick, prefetch};
use super::set::{AHEAD, Set};

const MAX_THREADS: usize = 8;

pub struct BloomFilter {
    pub grid: Grid<512>,
    count: u64,
}

impl BloomFilter {
    pub fn new(capacity: u64, error_rate: f64) -> Result<Self, Error> {
        Ok(Self { grid: Grid::new(capacity, error_rate)?, count: 0 })
    }

    /// Adds hashes that are known to be distinct. Memory is the limit, so each core takes a part of the lines.
    pub fn fill(&mut self, hashes: &[u128]) {
        let (geometry, threads) =
            (self.grid.geometry, thread::available_parallelism().map_or(1, usize::from));
        let size = self.grid.lines.len().div_ceil(threads.min(MAX_THREADS));
        thread::scope(|scope| {
            for (number, part) in self.grid.lines.chunks_mut(size).enumerate() {
                scope.spawn(move || fill_part(part, number * size, geometry, hashes));
            }
        });
        self.count += hashes.len() as u64;
    }
}

/// Sets the cells that fall in `part`, whose first line is the filter's `first`.
fn fill_part(part: &mut [Line], first: usize, geometry: Geometry, hashes: &[u128]) {
    let mut visits = vec![(0, 0, 0); 1024 * geometry.probes as usize + 1];
    for hashes in hashes.chunks(1024) {
        let mut count = 0;
        for (&hash, probe) in
            hashes.iter().flat_map(|hash| (0..geometry.probes).map(move |probe| (hash, probe)))
        {
            let index = pick(line_choice(hash, probe), geometry.lines as usize).wrapping_sub(first);
            // No branch: it would be a coin toss.
            visits[count] = (hash, probe, index);
            count += usize::from(index < part.len());
        }
        for (i, &(hash, probe, index)) in visits[..count].iter().enumerate() {
            if i + AHEAD < count {
                prefetch(part[visits[i + AHEAD].2].as_ptr());
            }
            for_each_cell(hash, probe, geometry.cells, |cell| part[index][cell / 8] |= 1 << (cell % 8));
        }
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
