//! A scanner that steps through HTML tags and attributes without building a tree, as the standard's prescan
//! does.

mod name;
mod tokens;

use std::sync::LazyLock;

use memchr::{memchr, memchr_iter, memmem};
use wide::u8x16;

pub use name::{Name, NameTable};
pub use tokens::{Attribute, Attributes, Markup, RAW_TEXT, Tag, Tokens};

static END_TAG: LazyLock<memmem::Finder> = LazyLock::new(|| memmem::Finder::new(b"</"));

/// Returns a mask with all bits set in each byte that is white space.
#[inline(always)]
pub fn spaces(bytes: u8x16) -> u8x16 {
    let is = |byte| bytes.simd_eq(u8x16::splat(byte));
    is(b' ') | is(b'\t') | is(b'\n') | is(b'\r') | is(0x0c)
}

/// Returns the first position of a byte, as `memchr` does. In markup the byte is usually so near that the
/// call would cost more than the search, so the first 64 bytes are searched inline.
#[inline(always)]
pub fn find(byte: u8, bytes: &[u8]) -> Option<usize> {
    let Some((near, far)) = bytes.split_first_chunk::<64>() else { return memchr(byte, bytes) };
    let matches_in =
        |part: &[u8; 16]| u64::from(u8x16::from_array(*part).simd_eq(u8x16::splat(byte)).to_bitmask());
    match near.as_chunks().0.iter().rfold(0, |found, part| found << 16 | matches_in(part)) {
        0 => memchr(byte, far).map(|at| at + near.len()),
        found => Some(found.trailing_zeros() as usize),
    }
}

/// A cursor over HTML. It holds the bytes that have not been read yet.
pub struct Scanner<'a>(pub &'a [u8]);

impl<'a> Scanner<'a> {
    /// Reads the bytes up to the first that is not wanted.
    #[inline]
    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|&&b| wanted(b)).count());
        taken
    }

    /// Reads a tag's name. Returns it both normalized and as it is written.
    #[inline(always)]
    pub fn name(&mut self) -> (Name, &'a [u8]) {
        self.name_up_to(b'>')
    }

    /// Reads a name up to white space, `/`, `>` or `end`. The first byte is part of the name, whatever it is.
    #[inline(always)]
    fn name_up_to(&mut self, end: u8) -> (Name, &'a [u8]) {
        let all = self.0;
        if let Some(near) = all.first_chunk().copied().map(u8x16::from_array) {
            let is = |byte| near.simd_eq(u8x16::splat(byte));
            let delimiters = (spaces(near) | is(b'/') | is(b'>') | is(end)).to_bitmask();
            let length = (delimiters & !1).trailing_zeros() as usize;
            if length < 16 {
                self.0 = &all[length..];
                return (Name::within(near, length), &all[..length]);
            }
        }
        let is_end = |b: &u8| b.is_ascii_whitespace() || [b'/', b'>', end].contains(b);
        let raw_name;
        (raw_name, self.0) = all.split_at(all.iter().skip(1).position(is_end).map_or(all.len(), |at| at + 1));
        (Name::of(raw_name), raw_name)
    }

    /// Stops after the next occurrence of `end`. Returns None if there is none.
    #[inline]
    pub fn skip_past(&mut self, end: &[u8]) -> Option<()> {
        let at = if self.0.starts_with(end) { 0 } else { memmem::find(self.0, end)? };
        self.0 = &self.0[at + end.len()..];
        Some(())
    }

    /// Stops before the next `</` that is followed by `name`, even if that is only the start of a longer name.
    pub fn skip_to_end_tag(&mut self, name: Name) -> Option<()> {
        let name = name.bytes();
        let is_end = |&at: &usize| {
            self.0.get(at + 2..at + 2 + name.len()).is_some_and(|n| n.eq_ignore_ascii_case(name))
        };
        let at = Some(0).filter(|at| self.0.starts_with(b"</") && is_end(at));
        self.0 = &self.0[at.or_else(|| END_TAG.find_iter(self.0).find(is_end))?..];
        Some(())
    }

    /// Reads the text up to an element's end tag, or up to the end of the page if there is none.
    pub fn raw_text(&mut self, name: Name) -> &'a [u8] {
        let text = self.0;
        while self.skip_to_end_tag(name).is_some() {
            if self.0.get(2 + name.bytes().len()).is_some_and(|b| b"/> \t\n\r\x0c".contains(b)) {
                return &text[..text.len() - self.0.len()];
            }
            self.0 = &self.0[2..];
        }
        self.0 = &text[text.len()..];
        text
    }

    /// Reads a comment from its `!--` on, and returns its text. Returns None if it does not end.
    pub fn comment(&mut self) -> Option<&'a [u8]> {
        let text = self.0;
        // The dashes of `<!--` count towards `-->`, and not towards `--!>`.
        let is_end = |&at: &usize| text[..at].ends_with(b"--") || (at >= 6 && text[..at].ends_with(b"--!"));
        let end = memchr_iter(b'>', text).find(is_end)?;
        self.0 = &text[end + 1..];
        Some(text.get(3..end - 2).unwrap_or_default())
    }

    /// Reads the next attribute's name and raw value. Returns None at the end of the tag.
    #[inline(always)]
    pub fn attribute(&mut self) -> Option<(Name, &'a [u8])> {
        match self.0 {
            [b'>', ..] => return None,
            [b' ', b'a'..=b'z', ..] => self.0 = &self.0[1..],
            _ => {
                self.take_while(|b| b == b'/' || b.is_ascii_whitespace());
                self.0.first().filter(|first| **first != b'>')?;
            }
        }
        let name = self.name_up_to(b'=').0;
        self.0 = match self.0 {
            [b'=', b'"', ..] => &self.0[1..],
            rest => match rest.trim_ascii_start() {
                [b'=', rest @ ..] => rest.trim_ascii_start(),
                rest => {
                    self.0 = rest;
                    return Some((name, b""));
                }
            },
        };
        let [quote @ (b'"' | b'\''), rest @ ..] = self.0 else {
            return Some((name, self.take_while(|b| b != b'>' && !b.is_ascii_whitespace())));
        };
        let value;
        (value, self.0) = rest.split_at(find(*quote, rest).unwrap_or(rest.len()));
        self.0 = self.0.get(1..)?;
        Some((name, value))
    }
}
