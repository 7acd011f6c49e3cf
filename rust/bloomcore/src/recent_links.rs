//! A cache that drops links which were handled recently. Most of a page's links are also on its neighbours.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::links::Link;

/// What the cache keeps of a link.
#[derive(Clone, Copy)]
pub struct Entry {
    /// The hash of the fetch URL together with its refusal.
    url_hash: u64,
    /// The low bits of the hash of the link's key.
    key_hash: u32,
    depth: u32,
}

impl Entry {
    pub fn of(link: &Link, depth: u32) -> Self {
        let seed = link.refusal.map_or(0, |refusal| refusal as u64);
        Self { url_hash: xxh3_64_with_seed(link.url.as_bytes(), seed), key_hash: link.key as u32, depth }
    }
}

const EMPTY: Entry = Entry { url_hash: 0, key_hash: 0, depth: u32::MAX };

/// A direct-mapped cache of fixed size. It may let a repeat through, but never drops a new link.
pub struct RecentLinks {
    slots: Vec<Entry>,
}

impl RecentLinks {
    pub fn new(slots: usize) -> Self {
        Self { slots: vec![EMPTY; slots.max(1)] }
    }

    /// Reads the slots of links that are about to be looked up, so that the cache misses overlap.
    pub fn preload<'a>(&self, entries: impl Iterator<Item = &'a Entry>) {
        std::hint::black_box(entries.fold(0, |all, entry| all ^ self.slots[self.place(entry)].depth));
    }

    /// Whether a link was inserted recently, at this depth or a smaller one.
    #[inline]
    pub fn has(&self, entry: &Entry) -> bool {
        let slot = &self.slots[self.place(entry)];
        slot.url_hash == entry.url_hash && slot.key_hash == entry.key_hash && slot.depth <= entry.depth
    }

    pub fn insert(&mut self, entry: Entry) {
        let place = self.place(&entry);
        self.slots[place] = entry;
    }

    fn place(&self, entry: &Entry) -> usize {
        ((u128::from(entry.url_hash) * self.slots.len() as u128) >> 64) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::Refusal;

    #[test]
    fn a_repeat_passes_only_with_another_verdict_or_a_lesser_depth() {
        let mut recent = RecentLinks::new(64);
        let link = Link { refusal: None, key: 1, url: "http://a.com/" };
        recent.insert(Entry::of(&Link { refusal: Some(Refusal::Nofollow), ..link }, 3));
        assert!(!recent.has(&Entry::of(&link, 3)));
        recent.insert(Entry::of(&link, 3));
        assert_eq!([3, 4, 2].map(|depth| recent.has(&Entry::of(&link, depth))), [true, true, false]);
    }
}
