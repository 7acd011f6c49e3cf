//! How often a page has each term, in a form that is small and needs no parsing.
//!
//! Each entry is a term's 32-bit hash and its count, which stops at 255. The entries are sorted by hash.

use xxhash_rust::xxh3::xxh3_64;

const ENTRY_BYTES: usize = 5;

/// Counts the terms of some texts that `terms` has given.
pub fn pack_counts<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<u8> {
    let mut hashes: Vec<u32> = texts.flat_map(str::split_ascii_whitespace).map(hash).collect();
    hashes.sort_unstable();
    let mut packed = Vec::new();
    for run in hashes.chunk_by(u32::eq) {
        packed.extend(run[0].to_le_bytes());
        packed.push(u8::try_from(run.len()).unwrap_or(u8::MAX));
    }
    packed
}

pub fn count_of(packed: &[u8], term: &str) -> u8 {
    let (entries, _) = packed.as_chunks::<ENTRY_BYTES>();
    let found =
        entries.binary_search_by_key(&hash(term), |&[a, b, c, d, _]| u32::from_le_bytes([a, b, c, d]));
    found.map_or(0, |at| entries[at][ENTRY_BYTES - 1])
}

fn hash(term: &str) -> u32 {
    xxh3_64(term.as_bytes()) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_read_back() {
        let many = "tea ".repeat(300);
        let packed = pack_counts(["cup pot cup ", many.as_str(), "cup "].into_iter());
        assert_eq!(["cup", "pot", "tea", "milk"].map(|term| count_of(&packed, term)), [3, 1, 255, 0]);
    }
}
