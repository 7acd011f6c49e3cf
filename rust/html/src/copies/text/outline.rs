//! A page's elements and runs of text, as ranges of the source. The token loop in `scan` fills it.
//!
//! It repairs only the commonest kinds of malformed HTML. A mistake keeps some navigation or loses a little
//! content.

use std::ops::Range;

use super::classify::{Kind, Role};
use crate::tags::{Name, Tag};

/// How many ancestors are searched for the element that a tag closes.
const MAX_ANCESTORS: usize = 64;

/// An element. Its numbers have 32 bits, so that a page's elements fit in the processor's cache.
#[derive(Default)]
pub struct Element {
    pub parent: u32,
    pub role: Role,
    pub is_heading: bool,
    pub is_list_or_block: bool,
    pub bytes: Range<u32>,
    /// The bytes of text that are not white space. This count and the next two include all descendants.
    pub text: u32,
    pub link_text: u32,
    pub links: u32,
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
    pub parent: u32,
    pub bytes: Range<u32>,
    pub gap: Gap,
}

struct OpenElement {
    name: Name,
    kind: Kind,
}

/// The elements and the text of a page. Element 0 stands for the whole page, and every other element comes
/// after its parent.
pub struct Outline {
    pub(super) elements: Vec<Element>,
    pub(super) runs: Vec<Run>,
    /// The index of the first `<title>`.
    pub(super) title: Option<usize>,
    /// The version of the fingerprint that the outline is for.
    pub(in crate::copies) version: u8,
    /// The open elements without element 0, from the outermost on.
    open: Vec<OpenElement>,
    /// The index of the innermost open element.
    current: u32,
    gap: Gap,
}

impl Outline {
    /// Starts the outline of a page of `length` bytes.
    pub fn new(length: usize, version: u8) -> Self {
        let mut elements = Vec::with_capacity(length / 48 + 1);
        elements.push(Element::default());
        let (runs, open) = (Vec::with_capacity(length / 48), Vec::with_capacity(MAX_ANCESTORS));
        Self { elements, runs, title: None, version, open, current: 0, gap: Gap::Block }
    }

    #[inline(always)]
    pub fn add_text(&mut self, bytes: Range<usize>, non_blank: usize) {
        if bytes.is_empty() {
            return;
        }
        if non_blank == 0 {
            self.gap = self.gap.max(Gap::Space);
            return;
        }
        self.elements[self.current as usize].text += non_blank as u32;
        let bytes = bytes.start as u32..bytes.end as u32;
        self.runs.push(Run { parent: self.current, bytes, gap: std::mem::take(&mut self.gap) });
    }

    #[inline(always)]
    pub fn add_tag(&mut self, tag: &Tag, kind: Kind) {
        self.gap = if kind.is_inline { self.gap } else { Gap::Block };
        // An unquoted href may end in a slash.
        let closes_itself = || tag.source.ends_with(b"/") && tag.name.bytes() != b"a";
        if tag.is_end {
            self.end(tag, kind);
        } else if !kind.is_void && !closes_itself() {
            self.start(tag, kind);
        }
    }

    /// Closes the elements that are still open at the end of the page.
    pub fn finish(&mut self, length: usize) {
        self.close_down_to(0, length);
    }

    /// Returns the depth of the innermost open element that passes a test.
    #[inline(always)]
    fn nearest(&self, test: impl Fn(&OpenElement) -> bool) -> Option<usize> {
        let outermost = self.open.len().saturating_sub(MAX_ANCESTORS);
        self.open[outermost..].iter().rposition(test).map(|at| outermost + at)
    }

    /// Returns the depth of the open element whose end tag is implied by a start tag of this kind.
    #[inline(always)]
    fn ended_by(&self, kind: Kind) -> Option<usize> {
        let nearest = self.nearest(|open| kind.ends(open.kind) | !open.kind.is_inline);
        nearest.filter(|&depth| kind.ends(self.open[depth].kind))
    }

    #[inline(always)]
    fn start(&mut self, tag: &Tag, kind: Kind) {
        let role = Role::of(tag, kind, self.version >= 2);
        let may_end_others = !kind.is_inline | (role == Role::Link);
        while may_end_others && let Some(depth) = self.ended_by(kind) {
            self.close_down_to(depth, tag.span.start);
        }
        if self.title.is_none() && tag.name.bytes() == b"title" {
            self.title = Some(self.elements.len());
        }
        self.elements.push(Element::new(self.current, kind, role, tag.span.start as u32));
        self.open.push(OpenElement { name: tag.name, kind });
        self.current = self.elements.len() as u32 - 1;
    }

    #[inline(always)]
    fn end(&mut self, tag: &Tag, kind: Kind) {
        let is_ended =
            |open: &OpenElement| (open.name == tag.name) | (open.kind.is_heading & kind.is_heading);
        if let Some(depth) = self.nearest(is_ended) {
            self.close_down_to(depth + 1, tag.span.start);
            self.close(tag.span.end);
        }
    }

    /// Closes elements until only `depth` of them are open.
    #[inline(always)]
    fn close_down_to(&mut self, depth: usize, at: usize) {
        while self.open.len() > depth {
            self.close(at);
        }
    }

    #[inline(always)]
    fn close(&mut self, at: usize) {
        self.open.pop();
        let (before, rest) = self.elements.split_at_mut(self.current as usize);
        let element = &mut rest[0];
        let parent = &mut before[element.parent as usize];
        element.bytes.end = at as u32;
        self.current = element.parent;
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

impl Element {
    #[inline(always)]
    fn new(parent: u32, kind: Kind, role: Role, at: u32) -> Self {
        let Kind { is_heading, is_list_or_block, .. } = kind;
        Self { parent, role, is_heading, is_list_or_block, bytes: at..at, ..Self::default() }
    }

    /// Returns the number of bytes of text outside links.
    pub fn prose(&self) -> u64 {
        u64::from(self.text - self.link_text)
    }
}
