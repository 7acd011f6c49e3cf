//! What both kinds of filter are made of: cache lines of `WIDTH` cells, sized for a capacity and a rate.

use super::error::Error;
use super::file::{Reader, Stored, Writer, damaged};
use super::geometry::{self, Geometry, MAX_CELLS, MAX_PROBES, line_choice};
use super::memory::{LINE_BYTES, Lines};

pub struct Grid<const WIDTH: u32> {
    pub capacity: u64,
    pub error_rate: f64,
    pub(super) geometry: Geometry,
    pub(super) lines: Lines,
}

impl<const WIDTH: u32> Grid<WIDTH> {
    pub fn new(capacity: u64, error_rate: f64) -> Result<Self, Error> {
        let geometry = Geometry::plan(capacity, error_rate, WIDTH)?;
        Ok(Self { capacity, error_rate, geometry, lines: Lines::zeroed(geometry.lines)? })
    }

    /// The error rate when `keys` are in.
    pub fn error_rate_at(&self, keys: f64) -> f64 {
        self.geometry.error_rate(keys, WIDTH)
    }

    #[inline]
    pub fn line_of(&self, hash: u128, probe: u32) -> usize {
        self.lines.index(line_choice(hash, probe))
    }

    #[inline]
    pub fn prefetch(&self, hash: u128) {
        for probe in 0..self.geometry.probes {
            self.lines.prefetch(self.line_of(hash, probe));
        }
    }

    pub fn nbytes(&self) -> usize {
        self.lines.len() * LINE_BYTES
    }
}

/// The geometry is stored and not planned again: floating point may differ between machines.
impl<const WIDTH: u32> Stored for Grid<WIDTH> {
    fn write(&self, out: &mut Writer) -> Result<(), Error> {
        let Geometry { lines, probes, cells } = self.geometry;
        out.numbers(&[self.capacity, self.error_rate.to_bits(), probes.into(), cells.into(), lines])?;
        out.bytes(self.lines.as_flattened())
    }

    fn read(input: &mut Reader) -> Result<Self, Error> {
        let (capacity, error_rate) = (input.number()?, f64::from_bits(input.number()?));
        let probes = input.below(u64::from(MAX_PROBES) + 1)? as u32;
        let cells = input.below(u64::from(MAX_CELLS) + 1)? as u32;
        if probes == 0 || cells == 0 || geometry::check(capacity, error_rate).is_err() {
            return Err(damaged());
        }
        let lines = input.lines()?;
        Ok(Self {
            capacity,
            error_rate,
            geometry: Geometry { lines: lines.len() as u64, probes, cells },
            lines,
        })
    }
}
