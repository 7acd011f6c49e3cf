//! The storage of both kinds of Bloom filter: cache lines of `WIDTH` cells, sized for a capacity and an error
//! rate.

use super::error::Error;
use super::file::{Reader, Serializable, Writer, damaged};
use super::layout::{self, Layout, MAX_CELLS, MAX_PROBES, line_choice};
use super::memory::{CacheLines, LINE_BYTES};

pub struct Blocks<const WIDTH: u32> {
    pub capacity: u64,
    pub error_rate: f64,
    pub(super) layout: Layout,
    pub(super) lines: CacheLines,
}

impl<const WIDTH: u32> Blocks<WIDTH> {
    pub fn new(capacity: u64, error_rate: f64) -> Result<Self, Error> {
        let layout = Layout::plan(capacity, error_rate, WIDTH)?;
        Ok(Self { capacity, error_rate, layout, lines: CacheLines::zeroed(layout.lines)? })
    }

    /// Returns the false positive rate when the filter holds `keys` keys.
    pub fn error_rate_at(&self, keys: f64) -> f64 {
        self.layout.error_rate(keys, WIDTH)
    }

    #[inline]
    pub fn line_of(&self, hash: u128, probe: u32) -> usize {
        self.lines.index(line_choice(hash, probe))
    }

    #[inline]
    pub fn prefetch(&self, hash: u128) {
        for probe in 0..self.layout.probes {
            self.lines.prefetch(self.line_of(hash, probe));
        }
    }

    pub fn nbytes(&self) -> usize {
        self.lines.len() * LINE_BYTES
    }
}

/// The layout is stored rather than computed again, because floating point may differ between machines.
impl<const WIDTH: u32> Serializable for Blocks<WIDTH> {
    fn write(&self, out: &mut Writer) -> Result<(), Error> {
        let Layout { lines, probes, cells } = self.layout;
        out.numbers(&[self.capacity, self.error_rate.to_bits(), probes.into(), cells.into(), lines])?;
        out.bytes(self.lines.as_flattened())
    }

    fn read(input: &mut Reader) -> Result<Self, Error> {
        let (capacity, error_rate) = (input.number()?, f64::from_bits(input.number()?));
        let probes = input.below(u64::from(MAX_PROBES) + 1)? as u32;
        let cells = input.below(u64::from(MAX_CELLS) + 1)? as u32;
        if probes == 0 || cells == 0 || layout::check(capacity, error_rate).is_err() {
            return Err(damaged());
        }
        let lines = input.lines()?;
        Ok(Self { capacity, error_rate, layout: Layout { lines: lines.len() as u64, probes, cells }, lines })
    }
}
