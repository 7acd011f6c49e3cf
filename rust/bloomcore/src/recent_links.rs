//! A cache that drops links which were handled recently. Most of a page's links are also on its neighbours.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::links::Link;

#[derive(Clone, Copy)]
struct Slot {
    /// The hash of the fetch URL together with its refusal.
    url_hash: u64,
    /// The low bits of the hash of the link's key.
    key_hash: u32,
    /// The smallest depth at which the link has passed.
    depth: u32,
}

const EMPTY: Slot = Slot { url_hash: 0, key_hash: 0, depth: u32::MAX };

/// A direct-mapped cache of fixed size. It may let a repeat through, but never drops a new link.
pub struct RecentLinks {
    slots: Vec<Slot>,
}

impl RecentLinks {
    pub fn new(slots: usize) -> Self {
        Self { slots: vec![EMPTY; slots.max(1)] }
    }

    /// Reads the slots of links that are about to be inserted, so that the cache misses overlap.
    pub fn preload(&self, links: &[Link]) {
        let indexes: Vec<_> = links.iter().map(|link| self.place(link).1).collect();
        std::hint::black_box(indexes.into_iter().fold(0, |all, index| all ^ self.slots[index].url_hash));
    }

    /// Records a link. Returns false if it was recorded recently at this depth or a smaller one.
    pub fn insert_if_new(&mut self, link: &Link, depth: u32) -> bool {
        let (url_hash, slot) = self.slot(link);
        let key_hash = link.key as u32;
        if slot.url_hash == url_hash && slot.key_hash == key_hash && slot.depth <= depth {
            return false;
        }
        *slot = Slot { url_hash, key_hash, depth };
        true
    }

    /// Makes a link new again. A link that is a trap on one page may not be one on another.
    pub fn forget(&mut self, link: &Link) {
        let (_, slot) = self.slot(link);
        *slot = EMPTY;
    }

    fn slot(&mut self, link: &Link) -> (u64, &mut Slot) {
        let (url_hash, index) = self.place(link);
        (url_hash, &mut self.slots[index])
    }

    fn place(&self, link: &Link) -> (u64, usize) {
        let url_hash =
            xxh3_64_with_seed(link.url.as_bytes(), link.refusal.map_or(0, |refusal| refusal as u64));
        (url_hash, (url_hash % self.slots.len() as u64) as usize)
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
        assert!(recent.insert_if_new(&Link { refusal: Some(Refusal::Nofollow), ..link }, 3));
        assert_eq!([3, 3, 4, 2].map(|depth| recent.insert_if_new(&link, depth)), [true, false, false, true]);
    }
}
