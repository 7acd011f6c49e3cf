//! Splits a page into tags as the HTML standard's tokenizer does.

use memchr::{memchr_iter, memmem};

use crate::tags::{Name, Scanner, find};

pub struct Tag<'a> {
    pub name: Name,
    pub is_end: bool,
    pub closes_itself: bool,
    /// The first `href`, `rel`, `src`, `name`, `http-equiv` and `content`.
    pub values: [Option<&'a [u8]>; 6],
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub starts: usize,
    pub ends: usize,
    pub most_attributes: usize,
}

pub struct Tokens<'a> {
    scanner: Scanner<'a>,
    pub counts: Counts,
}

impl<'a> Tokens<'a> {
    pub fn of(html: &'a [u8]) -> Self {
        Self { scanner: Scanner(html), counts: Counts::default() }
    }

    pub fn rest(&self) -> &'a [u8] {
        self.scanner.0
    }

    /// None at the end of the page.
    #[inline(always)]
    pub fn next_tag(&mut self) -> Option<Tag<'a>> {
        self.skip_to_tag()?;
        let scanner = &mut self.scanner;
        let is_end = scanner.0[0] == b'/';
        scanner.0 = &scanner.0[usize::from(is_end)..];
        let (name, mut values) = (scanner.name().0, [None; 6]);
        let is_read =
            !is_end && matches!(name.bytes(), b"a" | b"area" | b"base" | b"link" | b"meta" | b"iframe");
        let (mut rest, mut attributes) = (scanner.0, 0);
        while let Some((attribute, value)) = scanner.attribute() {
            (rest, attributes) = (scanner.0, attributes + 1);
            let mut wanted = ["href", "rel", "src", "name", "http-equiv", "content"].iter();
            if is_read && let Some(at) = wanted.position(|each| attribute.bytes() == each.as_bytes()) {
                values[at].get_or_insert(value);
            }
        }
        *if is_end { &mut self.counts.ends } else { &mut self.counts.starts } += 1;
        self.counts.most_attributes = attributes.max(self.counts.most_attributes);
        let closes_itself = rest[..rest.len() - scanner.0.len()].ends_with(b"/");
        scanner.0 = scanner.0.strip_prefix(b">")?;
        Some(Tag { name, is_end, closes_itself, values })
    }

    /// The text up to an element's end tag, or else up to the end of the page.
    pub fn raw_text(&mut self, name: Name) -> &'a [u8] {
        let (text, name) = (self.scanner.0, name.bytes());
        let is_end = |&at: &usize| {
            text[at + 2..].split_at_checked(name.len()).is_some_and(|(spelled, rest)| {
                spelled.eq_ignore_ascii_case(name)
                    && rest.first().is_some_and(|b| b"/> \t\n\r\x0c".contains(b))
            })
        };
        let taken;
        (taken, self.scanner.0) =
            text.split_at(memmem::find_iter(text, b"</").find(is_end).unwrap_or(text.len()));
        taken
    }

    #[inline(always)]
    fn skip_to_tag(&mut self) -> Option<()> {
        let scanner = &mut self.scanner;
        loop {
            let text = &scanner.0[find(b'<', scanner.0)? + 1..];
            scanner.0 = text;
            match text {
                [b'/', letter, ..] | [letter, ..] if letter.is_ascii_alphabetic() => return Some(()),
                [b'!', b'-', b'-', ..] => {
                    // The dashes of `<!--` count towards `-->`, and not towards `--!>`.
                    let is_end = |&at: &usize| {
                        text[..at].ends_with(b"--") || (at >= 6 && text[..at].ends_with(b"--!"))
                    };
                    scanner.0 = &text[memchr_iter(b'>', text).find(is_end)? + 1..];
                }
                [b'!' | b'/' | b'?', ..] => scanner.skip_past(b">")?,
                _ => {}
            }
        }
    }
}
