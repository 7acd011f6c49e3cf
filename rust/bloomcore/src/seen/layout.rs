//! Sizes a blocked Bloom filter, and maps a key to its cells.
//!
//! A classic filter needs `-n ln p / (ln 2)²` cells and touches `k` cache lines for a key. Here a key takes
//! `cells` cells in each of `probes` cache lines. The lines are unevenly loaded, which costs a few percent
//! more space for the same error rate; `Layout::error_rate` accounts for that.

use super::error::Error;

/// The filter aims at this share of the requested error rate, so that a measured rate stays below it.
const MARGIN: f64 = 0.97;
/// Another cache line for each key is worth it only if the filter would otherwise be this much
/// larger than a classic one.
const TOLERATED_OVERHEAD: f64 = 1.2;
pub const MAX_PROBES: u32 = 64;
pub const MAX_CELLS: u32 = 14;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    /// The number of cache lines in the filter.
    pub lines: u64,
    /// The number of lines that one key touches.
    pub probes: u32,
    /// The number of cells that a key sets in each of those lines.
    pub cells: u32,
}

pub fn check(capacity: u64, error_rate: f64) -> Result<(), Error> {
    if capacity == 0 {
        return Err(Error::Invalid("capacity must be at least 1".into()));
    }
    if !(error_rate > 0.0 && error_rate < 1.0) {
        return Err(Error::Invalid(format!("error_rate must be above 0 and below 1, not {error_rate}")));
    }
    Ok(())
}

impl Layout {
    /// Chooses the layout for a capacity and an error rate. `width` is the number of cells in a line.
    pub fn plan(capacity: u64, error_rate: f64, width: u32) -> Result<Self, Error> {
        check(capacity, error_rate)?;
        let classic = (-error_rate.ln() / 2f64.ln().powi(2)).max(1.0);
        let bits = -error_rate.log2();
        let mut best = (f64::INFINITY, 1, 1);
        for probes in ((bits / f64::from(MAX_CELLS)) as u32).clamp(1, MAX_PROBES)..=MAX_PROBES {
            let per_line = (error_rate * MARGIN).powf(1.0 / f64::from(probes));
            let ideal = ((bits / f64::from(probes)).ceil() as u32).clamp(1, MAX_CELLS);
            for cells in ideal.saturating_sub(2).max(1)..=ideal {
                let lines_per_key = f64::from(probes) / max_load(per_line, cells, width);
                if lines_per_key < best.0 {
                    best = (lines_per_key, probes, cells);
                }
            }
            if best.0 * f64::from(width) <= classic * TOLERATED_OVERHEAD {
                break;
            }
        }
        let (lines_per_key, probes, cells) = best;
        Ok(Self { lines: (capacity as f64 * lines_per_key).ceil() as u64, probes, cells })
    }

    /// Returns the false positive rate of a filter that holds `keys` keys.
    pub fn error_rate(&self, keys: f64, width: u32) -> f64 {
        let load = keys * f64::from(self.probes) / self.lines as f64;
        line_error_rate(load, self.cells, width).powi(self.probes as i32)
    }
}

/// Returns the highest mean number of keys per line that keeps this error rate.
fn max_load(error_rate: f64, cells: u32, width: u32) -> f64 {
    let (mut low, mut high) = (0.0, f64::from(width));
    for _ in 0..24 {
        let middle = (low + high) / 2.0;
        if line_error_rate(middle, cells, width) <= error_rate { low = middle } else { high = middle }
    }
    low
}

/// Returns the chance that `cells` random cells are all set, in a line whose number of keys has a Poisson
/// distribution with mean `load`.
fn line_error_rate(load: f64, cells: u32, width: u32) -> f64 {
    let (k, w) = (f64::from(cells), f64::from(width));
    if load <= 0.0 {
        return 0.0;
    }
    if load > 20.0 * w {
        return 1.0;
    }
    // These are the chances that one key leaves one given cell unset, and two given cells. `one` and `two`
    // are the same for all keys so far.
    let (miss_one, miss_two) = ((1.0 - 1.0 / w).powf(k), (1.0 - 2.0 / w).powf(k));
    let (mut one, mut two) = (1.0, 1.0);
    let mut log_chance = -load;
    let mut total = 0.0;
    for keys in 1..(load + 10.0 * load.sqrt() + 30.0) as u32 {
        (one, two) = (one * miss_one, two * miss_two);
        log_chance += (load / f64::from(keys)).ln();
        // This is the k-th moment of the share of set cells, to second order in its variance.
        let mean = 1.0 - one;
        let variance = (one + (w - 1.0) * two) / w - one * one;
        let moment = mean.powi(cells as i32) * (1.0 + k * (k - 1.0) * variance / (2.0 * mean * mean));
        total += log_chance.exp() * moment;
    }
    total.min(1.0)
}

/// Returns the `n`-th number of the SplitMix64 sequence that starts at `seed`.
#[inline]
fn splitmix(seed: u64, n: u32) -> u64 {
    let x = seed.wrapping_add(u64::from(n + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    let x = (x ^ (x >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ (x >> 31)
}

/// Returns the random number that selects a key's line for this probe.
#[inline]
pub fn line_choice(hash: u128, probe: u32) -> u64 {
    splitmix(hash as u64, probe)
}

/// Visits a key's cells in the line of this probe. Each cell index has 9 bits, so 64 bits yield seven.
#[inline]
pub fn for_each_cell(hash: u128, probe: u32, cells: u32, mut visit: impl FnMut(usize)) {
    let mut visit_word = |word: u32, count: u32| {
        let mut bits = splitmix((hash >> 64) as u64, 2 * probe + word);
        for _ in 0..count {
            visit((bits & 511) as usize);
            bits >>= 9;
        }
    };
    visit_word(0, cells.min(7));
    if cells > 7 {
        visit_word(1, cells - 7);
    }
}
