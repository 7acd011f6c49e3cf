//! The seen set that grows: exact, a stack of Bloom filters, or the first and then the second.

use super::exact::ExactSet;
use super::{BloomFilter, Error, Set, geometry};

/// `Mode::Auto` is exact up to this many keys.
pub const EXACT_LIMIT: u64 = 1_000_000;
/// The first filter's capacity when no hint is given.
const FIRST_CAPACITY: u64 = 4_000_000;
/// The first layer's share of the error rate. Each later one takes half of what is left, so that
/// the rates of any number of layers add up to less than the whole.
const FIRST_SHARE: f64 = 0.92;
/// Layers grow fourfold, which keeps them few, until spare room begins to cost real memory.
const DOUBLE_FROM: u64 = 64_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Auto,
    Exact,
    Bloom,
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
                let last = layers[layers.len() - 1].capacity();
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
                } else if last.count() < last.capacity() {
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
