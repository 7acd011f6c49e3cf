//! Steps through HTML tags without building anything, as the standard's prescan does.

use memchr::memmem;

/// The bytes that are left.
pub struct Scanner<'a>(pub &'a [u8]);

impl<'a> Scanner<'a> {
    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|&&b| wanted(b)).count());
        taken
    }

    pub fn skip_past(&mut self, end: &[u8]) -> Option<()> {
        self.0 = &self.0[memmem::find(self.0, end)? + end.len()..];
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

    pub fn attribute(&mut self) -> Option<(&'a [u8], &'a [u8])> {
        self.take_while(|b| b == b'/' || b.is_ascii_whitespace());
        let start = self.0;
        self.0 = start.split_first().filter(|(first, _)| **first != b'>')?.1;
        let name = &start[..1 + self.take_while(|b| !b"=/>".contains(&b) && !b.is_ascii_whitespace()).len()];
        self.0 = self.0.trim_ascii_start();
        let Some(rest) = self.0.strip_prefix(b"=") else { return Some((name, b"")) };
        self.0 = rest.trim_ascii_start();
        let [quote @ (b'"' | b'\''), rest @ ..] = self.0 else {
            return Some((name, self.take_while(|b| b != b'>' && !b.is_ascii_whitespace())));
        };
        self.0 = rest;
        let value = self.take_while(|b| b != *quote);
        self.0 = self.0.get(1..)?;
        Some((name, value))
    }
}
