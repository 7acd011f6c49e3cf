//! Tag and attribute names, in a form that is quick to compare and to look up.

use foldhash::HashMap;
use wide::u8x16;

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

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.0[..usize::from(self.0[15] & 15)]
    }

    /// Whether the name is in a space-separated list. This is slow, and is meant for building a `NameTable`.
    pub fn is_in(self, list: &str) -> bool {
        list.split(' ').any(|word| word.as_bytes() == self.bytes())
    }
}

/// A table from names to values. One lookup costs less than the mispredicted branches of a long `match`.
pub struct NameTable<T> {
    known: HashMap<u128, T>,
    unknown: T,
}

impl<T: Copy> NameTable<T> {
    /// Computes the value of each name in the space-separated lists. Any other name gets that of the empty
    /// name.
    pub fn of<'a>(lists: impl IntoIterator<Item = &'a str>, value_of: impl Fn(Name) -> T) -> Self {
        let names = lists.into_iter().flat_map(|list| list.split(' ')).map(|word| Name::of(word.as_bytes()));
        let known = names.map(|name| (u128::from_le_bytes(name.0), value_of(name))).collect();
        Self { known, unknown: value_of(Name::default()) }
    }

    #[inline(always)]
    pub fn get(&self, name: Name) -> T {
        *self.known.get(&u128::from_le_bytes(name.0)).unwrap_or(&self.unknown)
    }
}
