//! Drops the links that have just been handled. Most links on a page are on its neighbours too.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::links::Link;

/// A cache of fixed size: it may let a repeat through, and never holds back a link that is new.
pub struct Sieve {
    /// A hash of the key and of the fetch URL with its verdict, and the least depth that passed.
    slots: Vec<(u64, u32, u32)>,
}

impl Sieve {
    pub fn new(slots: usize) -> Self {
        Self { slots: vec![(0, 0, u32::MAX); slots.max(1)] }
    }

    /// False if this link passed lately, at this depth or less.
    pub fn passes(&mut self, link: &Link, depth: u32) -> bool {
        let (print, slot) = self.slot(link);
        if (slot.0, slot.1) == (print, link.key as u32) && slot.2 <= depth {
            return false;
        }
        *slot = (print, link.key as u32, depth);
        true
    }

    /// For a link that was refused on this page, and might not be on another.
    pub fn forget(&mut self, link: &Link) {
        *self.slot(link).1 = (0, 0, u32::MAX);
    }

    fn slot(&mut self, link: &Link) -> (u64, &mut (u64, u32, u32)) {
        let print = xxh3_64_with_seed(link.url.as_bytes(), link.refusal.map_or(0, |refusal| refusal as u64));
        let index = (print % self.slots.len() as u64) as usize;
        (print, &mut self.slots[index])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::Refusal;

    #[test]
    fn a_repeat_passes_only_with_another_verdict_or_a_lesser_depth() {
        let mut sieve = Sieve::new(64);
        let link = Link { refusal: None, key: 1, url: "http://a.com/" };
        assert!(sieve.passes(&Link { refusal: Some(Refusal::Nofollow), ..link }, 3));
        assert_eq!([3, 3, 4, 2].map(|depth| sieve.passes(&link, depth)), [true, false, false, true]);
    }
}
