//! Sets of marks, by which the Store counts distinct links without an index of them.
//!
//! A mark is the hash of a key in one spelling (see `aliases`), cut to 8 bytes. Jobs store marks one after
//! another, each big-endian.

use foldhash::HashSet;

pub type Mark = u64;

pub fn shortened(mark: u128) -> Mark {
    mark as Mark
}

pub fn unpack(packed: &[u8]) -> impl Iterator<Item = Mark> {
    packed.as_chunks().0.iter().map(|bytes| Mark::from_be_bytes(*bytes))
}

pub fn pack(marks: impl IntoIterator<Item = Mark>) -> Vec<u8> {
    marks.into_iter().map(Mark::to_be_bytes).collect::<Vec<_>>().into_flattened()
}

/// Empties a set into 256 sorted buckets, by the first byte of each mark.
pub fn drain_into_buckets(set: &mut HashSet<Mark>) -> Vec<Vec<u8>> {
    let mut buckets = vec![Vec::new(); 256];
    for mark in set.drain() {
        buckets[usize::from(mark.to_be_bytes()[0])].push(mark);
    }
    let sorted = |mut bucket: Vec<Mark>| {
        bucket.sort_unstable();
        pack(bucket)
    };
    buckets.into_iter().map(sorted).collect()
}

/// Merges two sorted buckets, and drops the repeats.
pub fn merge(one: &[u8], other: &[u8]) -> Vec<u8> {
    let mut marks: Vec<_> = unpack(one).chain(unpack(other)).collect();
    // The stable sort finds the two runs, and only merges them.
    marks.sort();
    marks.dedup();
    pack(marks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_are_sorted_and_merge_without_repeats() {
        let mut set = HashSet::from_iter([9, Mark::MAX, 3]);
        let buckets = drain_into_buckets(&mut set);
        assert!(set.is_empty());
        assert_eq!(buckets[255], pack([Mark::MAX]));
        assert_eq!(merge(&buckets[0], &pack([1, 3, 4])), pack([1, 3, 4, 9]));
    }
}
