//! Splits a page into tags as the HTML standard's tokenizer does.

use crate::tags::{Name, Scanner, find};

const WANTED_ATTRIBUTES: [&str; 8] =
    ["href", "rel", "src", "name", "http-equiv", "content", "hreflang", "shadowrootmode"];

pub struct Tag<'a> {
    pub name: Name,
    pub raw_name: &'a [u8],
    pub is_end: bool,
    pub closes_itself: bool,
    /// The first value of each of `WANTED_ATTRIBUTES`. They are read only from the tags that a skim uses.
    pub values: [Option<&'a [u8]>; 8],
}

impl Tag<'_> {
    /// Whether this starts a template that a browser shows in place, as a shadow tree.
    pub fn starts_shadow_tree(&self) -> bool {
        let [.., mode] = self.values;
        self.name.bytes() == b"template"
            && mode.is_some_and(|mode| {
                mode.eq_ignore_ascii_case(b"open") || mode.eq_ignore_ascii_case(b"closed")
            })
    }

    /// Whether this starts an element whose content is text, whatever tags it seems to hold.
    pub fn starts_raw_text(&self) -> bool {
        #[rustfmt::skip]
        let holds_text = matches!(self.name.bytes(),
            b"script" | b"title" | b"textarea" | b"style" | b"iframe" | b"xmp" | b"noembed" | b"noframes");
        holds_text && !self.is_end
    }
}

/// Totals over the tags that have been read.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub start_tags: usize,
    pub end_tags: usize,
    pub max_attributes: usize,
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

    /// Returns the next start or end tag, or None at the end of the page.
    #[inline(always)]
    pub fn next_tag(&mut self) -> Option<Tag<'a>> {
        self.skip_to_tag()?;
        let scanner = &mut self.scanner;
        let is_end = scanner.0[0] == b'/';
        scanner.0 = &scanner.0[usize::from(is_end)..];
        let (name, raw_name) = scanner.name();
        let mut values = [None; 8];
        let is_wanted = !is_end
            && matches!(name.bytes(), b"a" | b"area" | b"base" | b"link" | b"meta" | b"iframe" | b"template");
        let mut rest = scanner.0;
        let mut attributes = 0;
        while let Some((attribute, value)) = scanner.attribute() {
            rest = scanner.0;
            attributes += 1;
            let mut wanted = WANTED_ATTRIBUTES.iter();
            if is_wanted && let Some(at) = wanted.position(|each| attribute.bytes() == each.as_bytes()) {
                values[at].get_or_insert(value);
            }
        }
        if is_end {
            self.counts.end_tags += 1;
        } else {
            self.counts.start_tags += 1;
        }
        self.counts.max_attributes = attributes.max(self.counts.max_attributes);
        let closes_itself = rest[..rest.len() - scanner.0.len()].ends_with(b"/");
        scanner.0 = scanner.0.strip_prefix(b">")?;
        Some(Tag { name, raw_name, is_end, closes_itself, values })
    }

    /// Reads the text up to an element's end tag, or up to the end of the page if there is none.
    pub fn raw_text(&mut self, name: Name) -> &'a [u8] {
        self.scanner.raw_text(name)
    }

    #[inline(always)]
    fn skip_to_tag(&mut self) -> Option<()> {
        let scanner = &mut self.scanner;
        loop {
            let text = &scanner.0[find(b'<', scanner.0)? + 1..];
            scanner.0 = text;
            match text {
                [b'/', letter, ..] | [letter, ..] if letter.is_ascii_alphabetic() => return Some(()),
                [b'!', b'-', b'-', ..] => _ = scanner.comment()?,
                [b'!' | b'/' | b'?', ..] => scanner.skip_past(b">")?,
                _ => {}
            }
        }
    }
}
