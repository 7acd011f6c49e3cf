//! A blocked Bloom filter of fixed size. It has no false negatives; a false positive takes a new key for
//! seen.

use std::thread;

use super::blocks::Blocks;
use super::error::Error;
use super::file::{Persistent, Reader, Serializable, Writer};
use super::layout::{Layout, for_each_cell, line_choice};
use super::memory::{Line, prefetch, scale_to};
use super::set::{PREFETCH_DISTANCE, Set};

const MAX_THREADS: usize = 8;

pub struct BloomFilter {
    pub blocks: Blocks<512>,
    count: u64,
}

impl BloomFilter {
    pub fn new(capacity: u64, error_rate: f64) -> Result<Self, Error> {
        Ok(Self { blocks: Blocks::new(capacity, error_rate)?, count: 0 })
    }

    /// Adds hashes that are known to be distinct. Memory latency is the bottleneck, so each thread fills its
    /// own part of the lines.
    pub fn insert_distinct(&mut self, hashes: &[u128]) {
        let layout = self.blocks.layout;
        let threads = thread::available_parallelism().map_or(1, usize::from);
        let size = self.blocks.lines.len().div_ceil(threads.min(MAX_THREADS));
        thread::scope(|scope| {
            for (number, part) in self.blocks.lines.chunks_mut(size).enumerate() {
                scope.spawn(move || fill_part(part, number * size, layout, hashes));
            }
        });
        self.count += hashes.len() as u64;
    }
}

/// Sets the cells that fall in `part`, which starts at line `first` of the filter.
fn fill_part(part: &mut [Line], first: usize, layout: Layout, hashes: &[u128]) {
    let mut probes_in_part = vec![(0, 0, 0); 1024 * layout.probes as usize + 1];
    for hashes in hashes.chunks(1024) {
        let mut count = 0;
        for (&hash, probe) in
            hashes.iter().flat_map(|hash| (0..layout.probes).map(move |probe| (hash, probe)))
        {
            let index = scale_to(line_choice(hash, probe), layout.lines as usize).wrapping_sub(first);
            // Every probe is written and only those in this part are counted, since a branch would be
            // unpredictable.
            probes_in_part[count] = (hash, probe, index);
            count += usize::from(index < part.len());
        }
        for (i, &(hash, probe, index)) in probes_in_part[..count].iter().enumerate() {
            if i + PREFETCH_DISTANCE < count {
                prefetch(part[probes_in_part[i + PREFETCH_DISTANCE].2].as_ptr());
            }
            for_each_cell(hash, probe, layout.cells, |cell| part[index][cell / 8] |= 1 << (cell % 8));
        }
    }
}

impl Set for BloomFilter {
    #[inline]
    fn insert(&mut self, hash: u128) -> Result<bool, Error> {
        let Layout { probes, cells, .. } = self.blocks.layout;
        let mut missing = 0;
        for probe in 0..probes {
            let index = self.blocks.line_of(hash, probe);
            let line = &mut self.blocks.lines[index];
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
        let Layout { probes, cells, .. } = self.blocks.layout;
        (0..probes).all(|probe| {
            let line = &self.blocks.lines[self.blocks.line_of(hash, probe)];
            let mut present = 1;
            for_each_cell(hash, probe, cells, |cell| present &= line[cell / 8] >> (cell % 8));
            present != 0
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

impl Serializable for BloomFilter {
    fn write(&self, out: &mut Writer) -> Result<(), Error> {
        out.numbers(&[self.count])?;
        self.blocks.write(out)
    }

    fn read(input: &mut Reader) -> Result<Self, Error> {
        Ok(Self { count: input.count()?, blocks: Blocks::read(input)? })
    }
}

impl Persistent for BloomFilter {
    const KIND: usize = 0;
}
