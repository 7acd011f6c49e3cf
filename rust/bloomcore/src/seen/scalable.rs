//! The seen set that grows: exact, a stack of Bloom filters, or the first and then the second.

use super::bloom::BloomFilter;
use super::error::Error;
use super::exact::ExactSet;
use super::file::{Reader, Stored, Writer, damaged};
use super::geometry;
use super::set::Set;

/// `Mode::Auto` is exact up to this many keys.
pub const EXACT_LIMIT: u64 = 1_000_000;
/// The first filter's capacity when no hint is given.
const FIRST_CAPACITY: u64 = 4_000_000;
/// The first layer's share of the error rate. Each later one takes half of what is left, so that
/// the rates of any number of layers add up to less than the whole.
const FIRST_SHARE: f64 = 0.92;
/// Layers grow fourfold, which keeps them few, until spare room begins to cost real memory.
const DOUBLE_FROM: u64 = 64_000_000;
/// More than any memory can hold.
const MAX_LAYERS: u64 = 64;

/// The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Auto = 0,
    Exact = 1,
    Bloom = 2,
}

impl Mode {
    const ALL: [Self; 3] = [Self::Auto, Self::Exact, Self::Bloom];

    pub fn name(self) -> &'static str {
        ["auto", "exact", "bloom"][self as usize]
    }

    pub fn named(name: &str) -> Result<Self, Error> {
        let unknown =
            || Error::Invalid(format!("mode must be \"auto\", \"exact\" or \"bloom\", not {name:?}"));
        Self::ALL.into_iter().find(|mode| mode.name() == name).ok_or_else(unknown)
    }
}

enum Table {
    Exact(ExactSet),
    /// Never empty. Only the last layer takes new keys.
    Layers(Vec<BloomFilter>),
}

pub struct SeenSet {
    mode: Mode,
    capacity: Option<u64>,
    error_rate: f64,
    count: u64,
    table: Table,
}

impl SeenSet {
    pub fn new(mode: Mode, capacity: Option<u64>, error_rate: f64) -> Result<Self, Error> {
        geometry::check(capacity.unwrap_or(1), error_rate)?;
        let exact = ExactSet::with_capacity(capacity.filter(|_| mode == Mode::Exact).unwrap_or(0))?;
        let mut set = Self { mode, capacity, error_rate, count: 0, table: Table::Exact(exact) };
        match mode {
            Mode::Bloom => set.table = Table::Layers(vec![set.first_layer()?]),
            // An impossible hint is refused now, not a million keys later. Untouched pages cost nothing.
            Mode::Auto if capacity.is_some() => drop(set.first_layer()?),
            _ => {}
        }
        Ok(set)
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub fn is_exact(&self) -> bool {
        matches!(self.table, Table::Exact(_))
    }

    /// The share of the filter's present capacity that is used. An exact set has none.
    pub fn fill(&self) -> Option<f64> {
        let Table::Layers(layers) = &self.table else { return None };
        Some(self.count as f64 / layers.iter().map(|layer| layer.grid.capacity as f64).sum::<f64>())
    }

    /// The expected number of new keys that were taken for seen, summed over the rate at each insertion.
    pub fn expected_errors(&self) -> f64 {
        const STEPS: u32 = 32;
        let Table::Layers(layers) = &self.table else { return 0.0 };
        let mut start = if self.mode == Mode::Auto { EXACT_LIMIT as f64 } else { 0.0 };
        let (mut errors, mut passes_earlier) = (0.0, 1.0);
        for layer in layers {
            let step = (layer.count() as f64 - start).max(0.0) / f64::from(STEPS);
            for i in 0..STEPS {
                let rate = layer.grid.error_rate_at(start + step * (f64::from(i) + 0.5));
                errors += step * (1.0 / (passes_earlier * (1.0 - rate)) - 1.0);
            }
            passes_earlier *= 1.0 - layer.grid.error_rate_at(layer.count() as f64);
            start = 0.0;
        }
        errors
    }

    /// Adds hashes that are known to be distinct and new, and counts them all.
    pub fn restore(&mut self, hashes: &[u128]) -> Result<(), Error> {
        let count = self.count + hashes.len() as u64;
        match &mut self.table {
            Table::Layers(layers) if layers.len() == 1 && count <= layers[0].grid.capacity => {
                layers[0].fill(hashes)
            }
            _ => drop(self.insert_many(hashes)?),
        }
        self.count = count;
        Ok(())
    }

    fn first_layer(&self) -> Result<BloomFilter, Error> {
        let capacity = match self.capacity {
            Some(hint) if self.mode == Mode::Bloom || hint > EXACT_LIMIT => hint,
            _ => FIRST_CAPACITY,
        };
        BloomFilter::new(capacity, self.error_rate * FIRST_SHARE)
    }

    #[cold]
    fn grow(&mut self) -> Result<(), Error> {
        match &mut self.table {
            Table::Layers(layers) => {
                let last = layers[layers.len() - 1].grid.capacity;
                let capacity = last.saturating_mul(if last < DOUBLE_FROM { 4 } else { 2 });
                let share = (1.0 - FIRST_SHARE) * 0.5f64.powi(layers.len() as i32);
                layers.push(BloomFilter::new(capacity, (self.error_rate * share).max(f64::MIN_POSITIVE))?);
            }
            Table::Exact(_) => {
                let mut filter = self.first_layer()?;
                if let Table::Exact(exact) = &self.table {
                    exact.hashes().try_for_each(|hash| filter.insert(hash).map(drop))?;
                }
                self.table = Table::Layers(vec![filter]);
            }
        }
        Ok(())
    }
}

impl Set for SeenSet {
    #[inline]
    fn insert(&mut self, hash: u128) -> Result<bool, Error> {
        let new = match &mut self.table {
            Table::Exact(exact) if self.mode == Mode::Exact || self.count < EXACT_LIMIT => {
                Some(exact.insert(hash)?)
            }
            Table::Exact(exact) => exact.contains(hash).then_some(false),
            Table::Layers(layers) => {
                let (last, full) = layers.split_last_mut().expect("a first layer");
                if full.iter().any(|layer| layer.contains(hash)) {
                    Some(false)
                } else if last.count() < last.grid.capacity {
                    Some(last.insert(hash)?)
                } else {
                    last.contains(hash).then_some(false)
                }
            }
        };
        let Some(new) = new else {
            self.grow()?;
            return self.insert(hash);
        };
        self.count += u64::from(new);
        Ok(new)
    }

    #[inline]
    fn contains(&self, hash: u128) -> bool {
        match &self.table {
            Table::Exact(exact) => exact.contains(hash),
            Table::Layers(layers) => layers.iter().rev().any(|layer| layer.contains(hash)),
        }
    }

    #[inline]
    fn prefetch(&self, hash: u128) {
        match &self.table {
            Table::Exact(exact) => exact.prefetch(hash),
            Table::Layers(layers) => layers.iter().for_each(|layer| layer.prefetch(hash)),
        }
    }

    fn count(&self) -> u64 {
        self.count
    }

    fn nbytes(&self) -> usize {
        match &self.table {
            Table::Exact(exact) => exact.nbytes(),
            Table::Layers(layers) => layers.iter().map(Set::nbytes).sum(),
        }
    }
}

impl Stored for SeenSet {
    fn write(&self, out: &mut Writer) -> Result<(), Error> {
        out.numbers(&[self.mode as u64, self.capacity.unwrap_or(0), self.error_rate.to_bits(), self.count])?;
        match &self.table {
            Table::Exact(exact) => out.numbers(&[0]).and_then(|()| exact.write(out)),
            Table::Layers(layers) => {
                out.numbers(&[layers.len() as u64])?;
                layers.iter().try_for_each(|layer| layer.write(out))
            }
        }
    }

    fn read(input: &mut Reader) -> Result<Self, Error> {
        let mode = Mode::ALL[input.below(3)? as usize];
        let capacity = Some(input.number()?).filter(|capacity| *capacity > 0);
        let (error_rate, count) = (f64::from_bits(input.number()?), input.count()?);
        geometry::check(1, error_rate).map_err(|_| damaged())?;
        let table = match (input.below(MAX_LAYERS)?, mode) {
            (0, Mode::Bloom) | (1.., Mode::Exact) => return Err(damaged()),
            (0, _) => Table::Exact(ExactSet::read(input)?),
            (layers, _) => {
                Table::Layers((0..layers).map(|_| BloomFilter::read(input)).collect::<Result<_, _>>()?)
            }
        };
        Ok(Self { mode, capacity, error_rate, count, table })
    }
}
