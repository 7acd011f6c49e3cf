//! Splits a page into text, tags and comments as the HTML standard's tokenizer does.

use std::ops::Range;
use std::sync::LazyLock;

use wide::u8x16;

use super::{Name, NameTable, Scanner, spaces};

/// The elements whose content is text, whatever tags it seems to hold.
pub const RAW_TEXT: &str = "script style title textarea iframe xmp noembed noframes";

/// An attribute whose value is kept while a tag is read. The order is that of `ATTRIBUTE_NAMES`.
#[derive(Clone, Copy)]
pub enum Attribute {
    AriaHidden = 1,
    Class,
    Content,
    Hidden,
    Href,
    Hreflang,
    HttpEquiv,
    Id,
    Name,
    Rel,
    Role,
    ShadowRootMode,
    Src,
    Style,
    XlinkHref,
}

const ATTRIBUTE_NAMES: &str = "aria-hidden class content hidden href hreflang http-equiv id name rel role shadowrootmode src style xlink:href";

/// The number of each `Attribute` by its name, and 0 for any other name.
static ATTRIBUTE_NUMBERS: LazyLock<NameTable<u8>> = LazyLock::new(|| {
    let position = |name: Name| ATTRIBUTE_NAMES.split(' ').position(|each| each.as_bytes() == name.bytes());
    NameTable::of([ATTRIBUTE_NAMES], |name| position(name).map_or(0, |at| at as u8 + 1))
});

/// The kept attributes of one tag, as they are written.
#[derive(Default)]
pub struct Attributes<'a> {
    /// The first value of each `Attribute`. Slot 0 takes all other values, so that storing needs no branch.
    values: [&'a [u8]; 16],
    /// One bit for each slot that this tag has filled.
    present: u32,
    /// One bit for each attribute that this tag has more than once.
    repeated: u32,
    /// The number of attributes of any name.
    pub count: usize,
}

impl<'a> Attributes<'a> {
    /// Makes the attributes from their names and values, for a tag that another parser has read.
    pub fn of(pairs: impl Iterator<Item = (Name, &'a [u8])>) -> Self {
        let mut attributes = Self::default();
        pairs.for_each(|(name, value)| attributes.add(ATTRIBUTE_NUMBERS.get(name), value));
        attributes
    }

    #[inline(always)]
    fn add(&mut self, number: u8, value: &'a [u8]) {
        let repeated = self.present & 1 << number;
        self.values[if repeated == 0 { usize::from(number & 15) } else { 0 }] = value;
        self.repeated |= repeated;
        self.present |= 1 << number;
        self.count += 1;
    }

    #[inline(always)]
    pub fn get(&self, attribute: Attribute) -> Option<&'a [u8]> {
        self.has_any([attribute]).then(|| self.values[attribute as usize])
    }

    #[inline(always)]
    pub fn has_any<const N: usize>(&self, attributes: [Attribute; N]) -> bool {
        self.present & attributes.iter().fold(0, |bits, each| bits | 1 << *each as u8) != 0
    }

    #[inline(always)]
    pub fn is_repeated(&self, attribute: Attribute) -> bool {
        self.repeated & 1 << attribute as u8 != 0
    }
}

/// A start tag or an end tag.
#[derive(Default)]
pub struct Tag<'a> {
    pub name: Name,
    pub is_end: bool,
    /// The tag's place in the page, from its `<` to its `>`.
    pub span: Range<usize>,
    /// What stands between the `<` or `</` and the `>`.
    pub source: &'a [u8],
    /// The length of `source` up to the end of the last attribute.
    attributes_end: usize,
    pub attributes: Attributes<'a>,
}

impl<'a> Tag<'a> {
    /// Returns the name as it is written.
    pub fn raw_name(&self) -> &'a [u8] {
        Scanner(self.source).name().1
    }

    /// Whether the tag ends in a slash that is no part of an attribute's value.
    #[inline]
    pub fn closes_itself(&self) -> bool {
        self.source.len() > self.attributes_end && self.source.ends_with(b"/")
    }

    /// Whether this starts a template that a browser shows in place, as a shadow tree.
    pub fn starts_shadow_tree(&self) -> bool {
        let is_mode =
            |mode: &[u8]| mode.eq_ignore_ascii_case(b"open") || mode.eq_ignore_ascii_case(b"closed");
        self.name.bytes() == b"template"
            && !self.is_end
            && self.attributes.get(Attribute::ShadowRootMode).is_some_and(is_mode)
    }

    /// Whether this starts one of the `RAW_TEXT` elements.
    pub fn starts_raw_text(&self) -> bool {
        static IS_RAW_TEXT: LazyLock<NameTable<bool>> =
            LazyLock::new(|| NameTable::of([RAW_TEXT], |name| name.is_in(RAW_TEXT)));
        IS_RAW_TEXT.get(self.name) && !self.is_end
    }
}

/// What a `<` begins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Markup {
    /// A tag, which is now in the `Tag` that was passed in.
    Tag,
    Comment,
    /// A doctype, a processing instruction or the like, which ends at the first `>`.
    Declaration,
    /// Nothing: the `<` is text.
    Text,
}

/// A cursor that reads a page's tokens. Its caller says where raw text begins.
pub struct Tokens<'a> {
    html: &'a [u8],
    pub scanner: Scanner<'a>,
    attribute_numbers: &'static NameTable<u8>,
}

impl<'a> Tokens<'a> {
    pub fn of(html: &'a [u8]) -> Self {
        Self { html, scanner: Scanner(html), attribute_numbers: &ATTRIBUTE_NUMBERS }
    }

    /// Returns the offset in the page of the next byte to read.
    #[inline(always)]
    pub fn position(&self) -> usize {
        self.html.len() - self.scanner.0.len()
    }

    /// Reads the text up to the next `<`. Returns its place, and how many of its bytes are not white space.
    #[inline(always)]
    pub fn text(&mut self) -> (Range<usize>, usize) {
        let start = self.position();
        let (length, non_blank) =
            if self.scanner.0.starts_with(b"<") { (0, 0) } else { measure_text(self.scanner.0) };
        self.scanner.0 = &self.scanner.0[length..];
        (start..start + length, non_blank)
    }

    /// Reads what follows `text`. Returns None at the end of the page, even if that comes within the markup.
    #[inline(always)]
    pub fn markup(&mut self, tag: &mut Tag<'a>) -> Option<Markup> {
        self.scanner.0 = self.scanner.0.get(1..)?;
        let is_end = self.scanner.0.starts_with(b"/");
        if self.scanner.0.get(usize::from(is_end)).is_some_and(u8::is_ascii_alphabetic) {
            return self.read_tag(tag, is_end).map(|()| Markup::Tag);
        }
        match self.scanner.0 {
            [b'!', b'-', b'-', ..] => self.scanner.comment().map(|_| Markup::Comment),
            [b'!' | b'/' | b'?', ..] => self.scanner.skip_past(b">").map(|()| Markup::Declaration),
            _ => Some(Markup::Text),
        }
    }

    /// Reads the next start or end tag. Returns None at the end of the page.
    pub fn next_tag(&mut self) -> Option<Tag<'a>> {
        let mut tag = Tag::default();
        loop {
            self.text();
            if self.markup(&mut tag)? == Markup::Tag {
                return Some(tag);
            }
        }
    }

    #[inline(always)]
    fn read_tag(&mut self, tag: &mut Tag<'a>, is_end: bool) -> Option<()> {
        let start = self.position() - 1;
        let source = &self.scanner.0[usize::from(is_end)..];
        let mut scanner = Scanner(source);
        tag.name = scanner.name().0;
        tag.is_end = is_end;
        (tag.attributes.present, tag.attributes.repeated, tag.attributes.count) = (0, 0, 0);
        let mut after_attributes = scanner.0.len();
        while let Some((name, value)) = scanner.attribute() {
            tag.attributes.add(self.attribute_numbers.get(name), value);
            after_attributes = scanner.0.len();
        }
        tag.attributes_end = source.len() - after_attributes;
        tag.source = &source[..source.len() - scanner.0.len()];
        self.scanner.0 = scanner.0.get(1..)?;
        tag.span = start..self.position();
        Some(())
    }
}

/// Returns the number of bytes before the next `<`, and how many of them are not white space.
#[inline(always)]
fn measure_text(text: &[u8]) -> (usize, usize) {
    let (parts, rest) = text.as_chunks();
    let mut blank = 0;
    for (number, part) in parts.iter().copied().map(u8x16::from_array).enumerate() {
        let end = (part.simd_eq(u8x16::splat(b'<')).to_bitmask() | 1 << 16).trailing_zeros() as usize;
        blank += (spaces(part).to_bitmask() & ((1 << end) - 1)).count_ones() as usize;
        if end < 16 {
            return (16 * number + end, 16 * number + end - blank);
        }
    }
    let last = rest.split(|&b| b == b'<').next().unwrap_or_default();
    let length = 16 * parts.len() + last.len();
    (length, length - blank - last.iter().filter(|b| b.is_ascii_whitespace()).count())
}
