//! Steps through HTML tags without building anything, as the standard's prescan does.

use memchr::{memchr, memmem};

/// A tag's or an attribute's name in lower case, cut to 15 bytes. The last byte is the length.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Name([u8; 16]);

impl Name {
    #[inline]
    pub fn of(spelled: &[u8]) -> Self {
        // Built in registers: bytes that were stored one by one are slow to load together.
        let spelled = &spelled[..spelled.len().min(15)];
        let word =
            spelled.iter().rfold(0, |word, letter| word << 8 | u128::from(letter.to_ascii_lowercase()));
        Self((word | (spelled.len() as u128) << 120).to_le_bytes())
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.0[..usize::from(self.0[15] & 15)]
    }
}

/// Whether a byte ends a tag's name (bit 0) and an attribute's (bit 1).
const ENDS: [u8; 256] = {
    let (mut ends, mut at) = ([0; 256], 0);
    while at < 128 {
        if (at as u8).is_ascii_whitespace() || matches!(at as u8, b'/' | b'>') {
            ends[at] = 3;
        }
        at += 1;
    }
    ends[b'=' as usize] = 2;
    ends
};

/// As `memchr`. In markup the byte is mostly so near that a call would cost more than the search.
#[inline]
pub fn find(byte: u8, bytes: &[u8]) -> Option<usize> {
    const ONES: u128 = u128::MAX / 255;
    let Some((near, far)) = bytes.split_first_chunk() else { return memchr(byte, bytes) };
    let apart = u128::from_le_bytes(*near) ^ (ONES * u128::from(byte));
    match apart.wrapping_sub(ONES) & !apart & (ONES << 7) {
        0 => memchr(byte, far).map(|at| at + near.len()),
        found => Some(found.trailing_zeros() as usize / 8),
    }
}

/// The bytes that are left.
pub struct Scanner<'a>(pub &'a [u8]);

impl<'a> Scanner<'a> {
    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|&&b| wanted(b)).count());
        taken
    }

    /// Of a tag.
    pub fn name(&mut self) -> &'a [u8] {
        self.take_while(|b| ENDS[usize::from(b)] & 1 == 0)
    }

    #[inline]
    pub fn skip_past(&mut self, end: &[u8]) -> Option<()> {
        let at = if self.0.starts_with(end) { 0 } else { memmem::find(self.0, end)? };
        self.0 = &self.0[at + end.len()..];
        Some(())
    }

    /// Stops before the end tag of a `<script>` or the like.
    pub fn skip_raw_text(&mut self, name: &[u8]) -> Option<()> {
        let is_end = |&at: &usize| {
            self.0.get(at + 2..at + 2 + name.len()).is_some_and(|n| n.eq_ignore_ascii_case(name))
        };
        self.0 = &self.0[memmem::find_iter(self.0, b"</").find(is_end)?..];
        Some(())
    }

    #[inline(always)]
    pub fn attribute(&mut self) -> Option<(&'a [u8], &'a [u8])> {
        self.take_while(|b| b == b'/' || b.is_ascii_whitespace());
        let start = self.0;
        self.0 = start.split_first().filter(|(first, _)| **first != b'>')?.1;
        let name = &start[..1 + self.take_while(|b| ENDS[usize::from(b)] == 0).len()];
        self.0 = self.0.trim_ascii_start();
        let Some(rest) = self.0.strip_prefix(b"=") else { return Some((name, b"")) };
        self.0 = rest.trim_ascii_start();
        let [quote @ (b'"' | b'\''), rest @ ..] = self.0 else {
            return Some((name, self.take_while(|b| b != b'>' && !b.is_ascii_whitespace())));
        };
        let value;
        (value, self.0) = rest.split_at(find(*quote, rest).unwrap_or(rest.len()));
        self.0 = self.0.get(1..)?;
        Some((name, value))
    }
}
