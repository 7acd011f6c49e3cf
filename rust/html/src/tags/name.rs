//! Tag and attribute names, in a form that is quick to compare and to look up.

use std::collections::BTreeSet;
use std::hint::select_unpredictable;

use wide::u8x16;
use xxhash_rust::xxh3::xxh3_64;

/// A name in lower case, truncated to 15 bytes and padded with zeros. The last byte is its length.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Name([u8; 16]);

/// For each length, a mask that selects the name's bytes and a vector that holds the length byte.
const LENGTH_MASKS: [[u8x16; 2]; 16] = {
    let (mut masks, mut length) = ([[u8x16::ZERO; 2]; 16], 0);
    while length < 16 {
        let (mask, length_byte) = ((1u128 << (8 * length)) - 1, (length as u128) << 120);
        masks[length] = [u8x16::from_array(mask.to_le_bytes()), u8x16::from_array(length_byte.to_le_bytes())];
        length += 1;
    }
    masks
};

impl Name {
    /// Makes a name of any bytes.
    #[inline]
    pub fn of(raw_name: &[u8]) -> Self {
        // The name is built in registers, because bytes that were stored one by one are slow to load
        // together.
        let raw_name = &raw_name[..raw_name.len().min(15)];
        let word =
            raw_name.iter().rfold(0, |word, letter| word << 8 | u128::from(letter.to_ascii_lowercase()));
        Self((word | (raw_name.len() as u128) << 120).to_le_bytes())
    }

    /// Makes a name of the first `length` bytes without a loop. `length` must be under 16.
    #[inline(always)]
    pub(super) fn within(bytes: u8x16, length: usize) -> Self {
        let [mask, length_byte] = LENGTH_MASKS[length];
        let letters = bytes - u8x16::splat(b'A');
        let capitals = letters.min(u8x16::splat(b'Z' - b'A')).simd_eq(letters);
        Self(((bytes | (capitals & u8x16::splat(0x20))) & mask | length_byte).to_array())
    }

    /// Hashes the name to a slot of a `NameTable`.
    #[inline(always)]
    fn slot(self, multiplier: u64) -> usize {
        let word = u128::from_le_bytes(self.0);
        ((word as u64 ^ ((word >> 64) as u64).rotate_left(3)).wrapping_mul(multiplier) >> (64 - SLOT_BITS))
            as usize
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.0[..usize::from(self.0[15] & 15)]
    }

    /// Whether the name is too short to have been truncated.
    pub fn is_whole(self) -> bool {
        self.bytes().len() < 15
    }

    /// Whether the name is in a space-separated list. This is slow, and is meant for building a `NameTable`.
    pub fn is_in(self, list: &str) -> bool {
        list.split(' ').any(|word| word.as_bytes() == self.bytes())
    }
}

/// A table from names to values. A lookup has no branch, and so costs less than a long `match`.
pub struct NameTable<T> {
    /// A multiplier with which no two names share a slot.
    multiplier: u64,
    /// For each slot, the index of its entry.
    slots: Box<[u8; 1 << SLOT_BITS]>,
    /// The first entry is that of the empty name.
    entries: Box<[(Name, T); 256]>,
}

const SLOT_BITS: u32 = 11;

impl<T: Copy> NameTable<T> {
    /// Computes the value of each name in the space-separated lists. Any other name gets that of the empty
    /// name.
    pub fn of<'a>(lists: impl IntoIterator<Item = &'a str>, value_of: impl Fn(Name) -> T) -> Self {
        let words: BTreeSet<_> = lists.into_iter().flat_map(|list| list.split(' ')).chain([""]).collect();
        let names: Vec<_> = words.into_iter().map(|word| Name::of(word.as_bytes())).collect();
        let mut entries = Box::new([(Name::default(), value_of(Name::default())); 256]);
        for (index, &name) in names.iter().enumerate() {
            entries[index] = (name, value_of(name));
        }
        let with_multiplier = |multiplier| {
            let mut slots = Box::new([0; 1 << SLOT_BITS]);
            let mut numbered = names.iter().zip(0..).skip(1);
            numbered
                .all(|(name, index)| std::mem::replace(&mut slots[name.slot(multiplier)], index) == 0)
                .then_some((multiplier, slots))
        };
        let mut multipliers = (0..1_000_000u32).map(|attempt| xxh3_64(&attempt.to_le_bytes()));
        let (multiplier, slots) = multipliers.find_map(with_multiplier).expect("the names are few");
        Self { multiplier, slots, entries }
    }

    #[inline(always)]
    pub fn get(&self, name: Name) -> T {
        let index = usize::from(self.slots[name.slot(self.multiplier)]);
        self.entries[select_unpredictable(self.entries[index].0 == name, index, 0)].1
    }
}
