//! Finds a page's elements and runs of text in one pass, as ranges of the source and without copying.
//!
//! It repairs only the commonest kinds of malformed HTML. A mistake keeps some navigation or loses a little
//! content.

use std::ops::Range;

use wide::u8x16;

use super::classify::{KINDS, Kind, Role};
use crate::tags::{Name, Scanner, spaces};

/// How many ancestors are searched for the element that a tag closes.
const MAX_ANCESTORS: usize = 64;

pub struct Element {
    pub parent: usize,
    pub name: Name,
    pub kind: Kind,
    pub role: Role,
    pub bytes: Range<usize>,
    /// The bytes of text that are not white space. This count and the next two include all descendants.
    pub text: usize,
    pub link_text: usize,
    pub links: usize,
}

/// What separates a run of text from the one before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    #[default]
    None,
    Space,
    Block,
}

/// A stretch of text between two tags.
pub struct Run {
    pub parent: usize,
    pub bytes: Range<usize>,
    pub gap: Gap,
}

/// Element 0 stands for the whole page, and every other element comes after its parent.
pub struct Outline {
    pub elements: Vec<Element>,
    pub runs: Vec<Run>,
    /// The index of the innermost open element.
    open: usize,
    gap: Gap,
}

impl Outline {
    pub fn of(html: &[u8], shows_panels: bool) -> Self {
        let page = Element::new(0, Name::default(), KINDS.get(Name::default()), Role::Plain, 0);
        let mut outline = Self { elements: vec![page], runs: Vec::new(), open: 0, gap: Gap::Block };
        outline.elements.reserve(html.len() / 48);
        outline.runs.reserve(html.len() / 48);
        outline.scan(html, shows_panels);
        while outline.open != 0 {
            outline.close(html.len());
        }
        outline.elements[0].bytes.end = html.len();
        outline
    }

    fn scan(&mut self, html: &[u8], shows_panels: bool) -> Option<()> {
        let mut scanner = Scanner(html);
        let kinds = &*KINDS;
        let offset = |scanner: &Scanner| html.len() - scanner.0.len();
        loop {
            let from = offset(&scanner);
            let (length, non_blank) =
                if scanner.0.starts_with(b"<") { (0, 0) } else { measure_text(scanner.0) };
            let at = from + length;
            self.add_text(from..at, non_blank);
            scanner.0 = html.get(at + 1..)?;
            match scanner.0 {
                [b'!', b'-', b'-', ..] => scanner.skip_past(b"-->")?,
                [b'/', letter, ..] | [letter, ..] if letter.is_ascii_alphabetic() => {
                    let is_end = scanner.0[0] == b'/';
                    scanner.0 = &scanner.0[usize::from(is_end)..];
                    let (name, raw_name) = scanner.name();
                    let kind = kinds.get(name);
                    let attributes = scanner.0;
                    let mut role = Role::of(name, kind, std::iter::from_fn(|| scanner.attribute()));
                    if shows_panels && role == Role::Hidden && kind.role == Role::Plain {
                        role = Role::of_hidden(Scanner(attributes));
                    }
                    scanner.skip_past(b">")?;
                    let end = offset(&scanner);
                    self.gap = if kind.is_inline { self.gap } else { Gap::Block };
                    // An unquoted href may end in a slash.
                    let closes_itself = || html[end - 2] == b'/' && name.bytes() != b"a";
                    if is_end {
                        self.end(name, kind, at..end);
                    } else if !kind.is_void && !closes_itself() {
                        self.start(name, kind, role, at);
                        if kind.is_raw_text {
                            scanner.skip_raw_text(raw_name)?;
                        }
                    }
                }
                [b'!' | b'/' | b'?', ..] => scanner.skip_past(b">")?,
                _ => self.add_text(at..at + 1, 1),
            }
        }
    }

    #[inline(always)]
    fn add_text(&mut self, bytes: Range<usize>, non_blank: usize) {
        if bytes.is_empty() {
            return;
        }
        if non_blank == 0 {
            self.gap = self.gap.max(Gap::Space);
            return;
        }
        self.elements[self.open].text += non_blank;
        self.runs.push(Run { parent: self.open, bytes, gap: std::mem::take(&mut self.gap) });
    }

    fn ancestors(&self) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.open), |&at| Some(self.elements[at].parent))
            .take_while(|&at| at != 0)
            .take(MAX_ANCESTORS)
    }

    /// Returns the open element whose end tag is implied by a start tag of this kind.
    fn ended_by(&self, kind: Kind) -> Option<usize> {
        let decides = |open: Kind| kind.ends(open) || !open.is_inline;
        let nearest = self.ancestors().find(|&open| decides(self.elements[open].kind));
        nearest.filter(|&open| kind.ends(self.elements[open].kind))
    }

    fn start(&mut self, name: Name, kind: Kind, role: Role, at: usize) {
        let may_end_others = !kind.is_inline || role == Role::Link;
        while may_end_others && let Some(ended) = self.ended_by(kind) {
            while self.open != self.elements[ended].parent {
                self.close(at);
            }
        }
        self.elements.push(Element::new(self.open, name, kind, role, at));
        self.open = self.elements.len() - 1;
    }

    fn end(&mut self, name: Name, kind: Kind, tag: Range<usize>) {
        let is_ended = |open: &Element| open.name == name || (open.kind.is_heading && kind.is_heading);
        let Some(ended) = self.ancestors().find(|&at| is_ended(&self.elements[at])) else { return };
        while self.open != ended {
            self.close(tag.start);
        }
        self.close(tag.end);
    }

    #[inline(always)]
    fn close(&mut self, at: usize) {
        let (before, rest) = self.elements.split_at_mut(self.open);
        let element = &mut rest[0];
        let parent = &mut before[element.parent];
        element.bytes.end = at;
        self.open = element.parent;
        if element.role == Role::Link {
            element.link_text = element.text;
            element.links = 1;
        }
        if element.role != Role::Hidden {
            parent.text += element.text;
            parent.link_text += element.link_text;
            parent.links += element.links;
        }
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

impl Element {
    fn new(parent: usize, name: Name, kind: Kind, role: Role, at: usize) -> Self {
        Self { parent, name, kind, role, bytes: at..at, text: 0, link_text: 0, links: 0 }
    }

    /// The bytes of text outside links.
    pub fn prose(&self) -> usize {
        self.text - self.link_text
    }
}
