//! URLs and what decides whether they are fetched: keys, link rules, robots.txt, traps and seen sets.

pub mod actions;
pub mod aliases;
pub mod freshness;
pub mod link_filter;
pub mod links;
pub mod marks;
pub mod patterns;
pub mod recent_links;
pub mod robots;
pub mod rules;
pub mod seen;
pub mod shards;
pub mod traps;
pub mod url;

/// Hashes a key for the seen sets. The result is part of the stored formats, so it must never change.
#[inline]
pub fn hash(key: &[u8]) -> u128 {
    xxhash_rust::xxh3::xxh3_128(key)
}
