//! Assigns each registered domain to one of a crawl's shards. Jobs rely on it, so it never changes.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use xxhash_rust::xxh3::xxh3_64;

use crate::links;
use crate::url::UrlParts;

/// Returns the shard, counted from 1, that takes a fetch URL.
pub fn shard_of(url: &str, shards: NonZeroU64) -> u64 {
    xxh3_64(UrlParts::of(url).domain().as_bytes()) % shards + 1
}

/// Splits packed links by the shards that take them.
pub fn split(packed: &[u8], shards: NonZeroU64) -> BTreeMap<u64, Vec<u8>> {
    let mut parts: BTreeMap<u64, Vec<u8>> = BTreeMap::new();
    for link in links::unpack(packed) {
        link.pack(parts.entry(shard_of(link.url, shards)).or_default());
    }
    parts
}
