//! The seen set that grows. It is an exact set, a scalable Bloom filter (a stack of ever larger filters), or
//! the first until it is large and then the second.

use super::bloom::BloomFilter;
use super::error::Error;
use super::exact::ExactSet;
use super::file::{Reader, Serializable, Writer, damaged};
use super::layout;
use super::set::Set;

/// `Mode::Auto` is exact up to this many keys.
pub const EXACT_LIMIT: u64 = 1_000_000;
/// The first filter's capacity when no hint is given.
const FIRST_CAPACITY: u64 = 4_000_000;
/// The first layer's share of the error rate. Each later one takes half of what is left, so that
/// the rates of any number of layers add up to less than the whole.
const FIRST_SHARE: f64 = 0.92;
/// Each layer is four times the last, which keeps them few. From this capacity on, unused space costs real
/// memory, so each is only twice the last.
const DOUBLING_CAPACITY: u64 = 64_000_000;
/// A file that claims this many layers is damaged, since no memory could hold them.
const MAX_LAYERS: u64 = 64;

/// Which kind of set is used. The numbers are stored in saved sets.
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

    pub fn from_name(name: &str) -> Result<Self, Error> {
        let unknown =
            || Error::Invalid(format!("mode must be \"auto\", \"exact\" or \"bloom\", not {name:?}"));
        Self::ALL.into_iter().find(|mode| mode.name() == name).ok_or_else(unknown)
    }
}

enum Storage {
    Exact(ExactSet),
    /// The list is never empty, and only its last layer takes new keys.
    Layers(Vec<BloomFilter>),
}

pub struct SeenSet {
    mode: Mode,
    capacity: Option<u64>,
    error_rate: f64,
    count: u64,
    storage: Storage,
}

impl SeenSet {
    pub fn new(mode: Mode, capacity: Option<u64>, error_rate: f64) -> Result<Self, Error> {
        layout::check(capacity.unwrap_or(1), error_rate)?;
        let exact = ExactSet::with_capacity(capacity.filter(|_| mode == Mode::Exact).unwrap_or(0))?;
        let mut set = Self { mode, capacity, error_rate, count: 0, storage: Storage::Exact(exact) };
        match mode {
            Mode::Bloom => set.storage = Storage::Layers(vec![set.first_layer()?]),
            // An impossible capacity is refused now, not a million keys later. The trial allocation is free
            // because its pages are never touched.
            Mode::Auto if capacity.is_some() => drop(set.first_layer()?),
            _ => {}
        }
        Ok(set)
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub fn is_exact(&self) -> bool {
        matches!(self.storage, Storage::Exact(_))
    }

    /// Returns the share of the filter's present capacity that is used, or None for an exact set.
    pub fn fill(&self) -> Option<f64> {
        let Storage::Layers(layers) = &self.storage else { return None };
        Some(self.count as f64 / layers.iter().map(|layer| layer.blocks.capacity as f64).sum::<f64>())
    }

    /// Returns the expected number of new keys that were taken for seen, by integrating the false positive
    /// rate over the insertions.
    pub fn expected_errors(&self) -> f64 {
        const STEPS: u32 = 32;
        let Storage::Layers(layers) = &self.storage else { return 0.0 };
        let mut start = if self.mode == Mode::Auto { EXACT_LIMIT as f64 } else { 0.0 };
        let (mut errors, mut passes_earlier) = (0.0, 1.0);
        for layer in layers {
            let step = (layer.count() as f64 - start).max(0.0) / f64::from(STEPS);
            for i in 0..STEPS {
                let rate = layer.blocks.error_rate_at(start + step * (f64::from(i) + 0.5));
                errors += step * (1.0 / (passes_earlier * (1.0 - rate)) - 1.0);
            }
            passes_earlier *= 1.0 - layer.blocks.error_rate_at(layer.count() as f64);
            start = 0.0;
        }
        errors
    }

    /// Adds hashes that are known to be distinct and new, and counts them all.
    pub fn restore(&mut self, hashes: &[u128]) -> Result<(), Error> {
        let count = self.count + hashes.len() as u64;
        match &mut self.storage {
            Storage::Layers(layers) if layers.len() == 1 && count <= layers[0].blocks.capacity => {
                layers[0].insert_distinct(hashes)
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
        match &mut self.storage {
            Storage::Layers(layers) => {
                let last = layers[layers.len() - 1].blocks.capacity;
                let capacity = last.saturating_mul(if last < DOUBLING_CAPACITY { 4 } else { 2 });
                let share = (1.0 - FIRST_SHARE) * 0.5f64.powi(layers.len() as i32);
                layers.push(BloomFilter::new(capacity, (self.error_rate * share).max(f64::MIN_POSITIVE))?);
            }
            Storage::Exact(_) => {
                let mut filter = self.first_layer()?;
                if let Storage::Exact(exact) = &self.storage {
                    exact.hashes().try_for_each(|hash| filter.insert(hash).map(drop))?;
                }
                self.storage = Storage::Layers(vec![filter]);
            }
        }
        Ok(())
    }
}

impl Set for SeenSet {
    #[inline]
    fn insert(&mut self, hash: u128) -> Result<bool, Error> {
        // None means that the key is new and the set must grow to take it.
        let new = match &mut self.storage {
            Storage::Exact(exact) if self.mode == Mode::Exact || self.count < EXACT_LIMIT => {
                Some(exact.insert(hash)?)
            }
            Storage::Exact(exact) => exact.contains(hash).then_some(false),
            Storage::Layers(layers) => {
                let (last, full) = layers.split_last_mut().expect("there is always a layer");
                if full.iter().any(|layer| layer.contains(hash)) {
                    Some(false)
                } else if last.count() < last.blocks.capacity {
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
        match &self.storage {
            Storage::Exact(exact) => exact.contains(hash),
            Storage::Layers(layers) => layers.iter().rev().any(|layer| layer.contains(hash)),
        }
    }

    #[inline]
    fn prefetch(&self, hash: u128) {
        match &self.storage {
            Storage::Exact(exact) => exact.prefetch(hash),
            Storage::Layers(layers) => layers.iter().for_each(|layer| layer.prefetch(hash)),
        }
    }

    fn count(&self) -> u64 {
        self.count
    }

    fn nbytes(&self) -> usize {
        match &self.storage {
            Storage::Exact(exact) => exact.nbytes(),
            Storage::Layers(layers) => layers.iter().map(Set::nbytes).sum(),
        }
    }
}

impl Serializable for SeenSet {
    fn write(&self, out: &mut Writer) -> Result<(), Error> {
        out.numbers(&[self.mode as u64, self.capacity.unwrap_or(0), self.error_rate.to_bits(), self.count])?;
        match &self.storage {
            Storage::Exact(exact) => out.numbers(&[0]).and_then(|()| exact.write(out)),
            Storage::Layers(layers) => {
                out.numbers(&[layers.len() as u64])?;
                layers.iter().try_for_each(|layer| layer.write(out))
            }
        }
    }

    fn read(input: &mut Reader) -> Result<Self, Error> {
        let mode = Mode::ALL[input.below(3)? as usize];
        let capacity = Some(input.number()?).filter(|capacity| *capacity > 0);
        let (error_rate, count) = (f64::from_bits(input.number()?), input.count()?);
        layout::check(1, error_rate).map_err(|_| damaged())?;
        let storage = match (input.below(MAX_LAYERS)?, mode) {
            (0, Mode::Bloom) | (1.., Mode::Exact) => return Err(damaged()),
            (0, _) => Storage::Exact(ExactSet::read(input)?),
            (layers, _) => {
                Storage::Layers((0..layers).map(|_| BloomFilter::read(input)).collect::<Result<_, _>>()?)
            }
        };
        Ok(Self { mode, capacity, error_rate, count, storage })
    }
}
