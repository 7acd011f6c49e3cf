//! The names of tags and attributes, in a form that is quick to compare and to look up.

use foldhash::HashMap;
use wide::u8x16;

/// In lower case, and cut to 15 bytes. The last byte is the length.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Name([u8; 16]);

/// For each length: the bytes that a name keeps, and those that it gains.
const SHAPES: [[u8x16; 2]; 16] = {
    let (mut shapes, mut length) = ([[u8x16::ZERO; 2]; 16], 0);
    while length < 16 {
        let (kept, gained) = ((1u128 << (8 * length)) - 1, (length as u128) << 120);
        shapes[length] = [u8x16::from_array(kept.to_le_bytes()), u8x16::from_array(gained.to_le_bytes())];
        length += 1;
    }
    shapes
};

impl Name {
    #[inline]
    pub fn of(spelled: &[u8]) -> Self {
        // Built in registers: bytes that were stored one by one are slow to load together.
        let spelled = &spelled[..spelled.len().min(15)];
        let word =
            spelled.iter().rfold(0, |word, letter| word << 8 | u128::from(letter.to_ascii_lowercase()));
        Self((word | (spelled.len() as u128) << 120).to_le_bytes())
    }

    /// The first `length` of these bytes, with no loop. `length` is under 16.
    #[inline(always)]
    pub(super) fn within(bytes: u8x16, length: usize) -> Self {
        let ([kept, gained], letters) = (SHAPES[length], bytes - u8x16::splat(b'A'));
        let capitals = letters.min(u8x16::splat(b'Z' - b'A')).simd_eq(letters);
        Self(((bytes | (capitals & u8x16::splat(0x20))) & kept | gained).to_array())
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.0[..usize::from(self.0[15] & 15)]
    }

    /// Of names parted by spaces. It is slow, and meant for making a `Vocabulary`.
    pub fn is_in(self, list: &str) -> bool {
        list.split(' ').any(|word| word.as_bytes() == self.bytes())
    }
}

/// What is known of each name. One lookup costs less than the mispredicted branches of a long `match`.
pub struct Vocabulary<T> {
    known: HashMap<u128, T>,
    unknown: T,
}

impl<T: Copy> Vocabulary<T> {
    /// A name that is in none of the lists means what the empty name does.
    pub fn of<'a>(lists: impl IntoIterator<Item = &'a str>, meaning: impl Fn(Name) -> T) -> Self {
        let names = lists.into_iter().flat_map(|list| list.split(' ')).map(|word| Name::of(word.as_bytes()));
        let known = names.map(|name| (u128::from_le_bytes(name.0), meaning(name))).collect();
        Self { known, unknown: meaning(Name::default()) }
    }

    #[inline(always)]
    pub fn get(&self, name: Name) -> T {
        *self.known.get(&u128::from_le_bytes(name.0)).unwrap_or(&self.unknown)
    }
}
