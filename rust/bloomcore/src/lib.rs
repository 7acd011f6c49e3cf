//! The core of fastcrawl. Plain Rust; the `python` feature adds one thin PyO3 layer.

pub mod charset;
pub mod compression;
pub mod content;
pub mod copies;
pub mod css;
pub mod links;
pub mod nesting;
pub mod robots;
pub mod rules;
pub mod seen;
pub mod sieve;
pub mod sitemap;
pub mod skim;
mod tags;
pub mod traps;
pub mod url;
pub mod warc;

#[cfg(feature = "python")]
mod python;

/// The one hash behind every seen set. It is part of the stored formats: never change it.
#[inline]
pub fn hash(key: &[u8]) -> u128 {
    xxhash_rust::xxh3::xxh3_128(key)
}
