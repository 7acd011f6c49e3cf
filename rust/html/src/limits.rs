//! Rejects HTML on which a parser would take quadratic time or memory, before the parser sees it.
//!
//! The standard's tree builder searches its stack of open elements for most tags, and reopens unclosed
//! formatting elements in every block. This module simulates that stack closely enough to bound both costs.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64;

use crate::tags::{Name, RAW_TEXT, Tag};

pub const MAX_DEPTH: usize = 5_000;
pub const MAX_ATTRIBUTES: usize = 1_000;
/// The limit on steps through the stack, summed over all tags. A parser needs about a second for so many.
pub(crate) const MAX_STEPS: usize = 300_000_000;
/// Creating an element costs as much as this many steps.
const STEPS_PER_ELEMENT: usize = 150;

/// The error of a page that has more than `MAX_DEPTH` open elements, or takes more than `MAX_STEPS`.
pub(crate) const TOO_DEEP: &str = "too_deep";

/// What an element does to the stack of open elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The element has no content, or its next sibling closes it.
    Flat,
    /// The element closes the paragraph before it, and the next block closes the element.
    Paragraph,
    /// `<hr>` closes the paragraph before it, and has no content.
    Rule,
    /// `<a>` is a formatting element that the next one closes.
    Anchor,
    Formatting,
    Inline,
    Block,
    /// A heading is a block that the end tag of any heading closes.
    Heading,
    /// An end tag inside this element cannot close anything outside it.
    Scope,
    Cell,
}

/// The names of each kind. Every other element is inline.
pub(crate) const KINDS: [(&str, Kind); 10] = [
    (
        "area base basefont body br col colgroup embed frame head html image img input keygen link meta option \
        param source track wbr rt rp form",
        Kind::Flat,
    ),
    (RAW_TEXT, Kind::Flat),
    ("p li dd dt", Kind::Paragraph),
    ("hr", Kind::Rule),
    ("a", Kind::Anchor),
    ("b big code em font i nobr s small strike strong tt u", Kind::Formatting),
    (
        "address article aside blockquote button center details dir div dl fieldset figcaption figure footer \
        header main menu nav ol pre section select summary ul",
        Kind::Block,
    ),
    ("h1 h2 h3 h4 h5 h6", Kind::Heading),
    ("table object applet marquee template", Kind::Scope),
    ("td th tr tbody thead tfoot caption", Kind::Cell),
];

impl Kind {
    pub fn of(name: Name) -> Self {
        KINDS.iter().find(|each| name.is_in(each.0)).map_or(Self::Inline, |each| each.1)
    }

    fn is_inline(self) -> bool {
        matches!(self, Self::Anchor | Self::Formatting | Self::Inline)
    }
}

struct OpenElement<'a> {
    name: Name,
    kind: Kind,
    /// The source of the start tag, by which equal formatting elements are known.
    tag: &'a [u8],
}

/// A simulation of the tree builder's stack, which is fed a page's tags in order.
#[derive(Default)]
pub(crate) struct Nesting<'a> {
    open: Vec<OpenElement<'a>>,
    /// At most so many `<a>` are open. It spares most links a search of the stack.
    max_anchors: usize,
    /// How often each formatting tag was left without its end tag, by its hash. The parser reopens at most
    /// three equal ones.
    unclosed: HashMap<u64, usize>,
    /// How many formatting elements the parser would reopen in each new block.
    reopened: usize,
    steps: usize,
    /// The name of the first limit that the page has exceeded.
    pub error: Option<&'static str>,
}

impl<'a> Nesting<'a> {
    #[inline(always)]
    pub fn add(&mut self, tag: &Tag<'a>, kind: Kind) {
        self.count_attributes(tag);
        if self.error.is_some() {
            return;
        }
        if tag.is_end {
            self.end(tag.name, kind);
        } else {
            self.start(tag, kind);
        }
        if self.open.len() > MAX_DEPTH || self.steps > MAX_STEPS {
            self.error = Some(TOO_DEEP);
        }
    }

    /// Adds the cost of a tag's attributes, which a parser also pays if the page ends within the tag.
    #[inline(always)]
    pub fn count_attributes(&mut self, tag: &Tag) {
        let count = tag.attributes.count;
        if count > MAX_ATTRIBUTES {
            self.error.get_or_insert("too_many_attributes");
        } else {
            // Each attribute is compared with those before it.
            self.steps += count * count / 2;
        }
    }

    #[inline(always)]
    fn start(&mut self, tag: &Tag<'a>, kind: Kind) {
        self.steps += self.open.len();
        match kind {
            Kind::Flat => return,
            Kind::Cell => return self.end_cell(),
            Kind::Paragraph | Kind::Rule | Kind::Block | Kind::Heading => {
                self.end_paragraph();
                self.steps += self.reopened * STEPS_PER_ELEMENT;
                if kind == Kind::Rule {
                    return;
                }
            }
            // In SVG and MathML an element may close itself.
            Kind::Inline if tag.source.ends_with(b"/") => return,
            Kind::Anchor => {
                if self.max_anchors > 0 {
                    self.end(tag.name, kind);
                }
                self.max_anchors += 1;
            }
            Kind::Inline | Kind::Formatting | Kind::Scope => {}
        }
        self.open.push(OpenElement { name: tag.name, kind, tag: tag.source });
    }

    #[inline(always)]
    fn end(&mut self, name: Name, kind: Kind) {
        if kind == Kind::Cell {
            return self.end_cell();
        }
        let mut crossed_block = false;
        for at in (0..self.open.len()).rev() {
            self.steps += 1;
            let open = &self.open[at];
            if open.name == name || (open.kind == Kind::Heading && kind == Kind::Heading) {
                if !crossed_block || !kind.is_inline() {
                    self.close_above(at + 1);
                    self.open.pop();
                } else if kind != Kind::Inline {
                    self.open.remove(at);
                }
                self.max_anchors -= usize::from(kind == Kind::Anchor);
                return;
            }
            if open.kind == Kind::Scope {
                return;
            }
            crossed_block |= !open.kind.is_inline();
        }
    }

    #[inline(always)]
    fn end_paragraph(&mut self) {
        let block = self.open.iter().rposition(|open| !open.kind.is_inline());
        if let Some(at) = block.filter(|&at| self.open[at].kind == Kind::Paragraph) {
            self.close_above(at);
        }
    }

    fn end_cell(&mut self) {
        if let Some(table) = self.open.iter().rposition(|open| open.name.bytes() == b"table") {
            self.open.truncate(table + 1);
            self.unclosed.clear();
            self.reopened = 0;
        }
    }

    #[inline(always)]
    fn close_above(&mut self, length: usize) {
        while self.open.len() > length {
            if let Some(OpenElement { kind: Kind::Formatting, tag, .. }) = self.open.pop() {
                self.leave_unclosed(tag);
            }
        }
    }

    fn leave_unclosed(&mut self, tag: &[u8]) {
        let count = self.unclosed.entry(xxh3_64(tag)).or_default();
        *count += 1;
        self.reopened += usize::from(*count <= 3);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scan::Scan;

    fn limit_error(html: &[u8]) -> Option<&'static str> {
        Scan::of(html, "", None).limit_error
    }

    fn repeated(before: &str, piece: &str) -> Option<&'static str> {
        limit_error([before, &piece.repeat(4 * MAX_DEPTH)].concat().as_bytes())
    }

    #[test]
    fn untidy_markup_that_stays_shallow_passes() {
        for (before, piece) in [
            ("<ul>", "<li><a href=x>y"),
            ("", "<p><font face=a>text<br>"),
            ("<table>", "<tr><td><font size=1><b><div>x"),
            ("<select>", "<option>x"),
            ("<svg>", "<path d='<div>'/>"),
            ("<script>", "'<div>'"),
            ("<xmp>", "<div>"),
            ("<!--", "<div>"),
            ("", "<a name=x>"),
            ("", "<DIV><span></div>"),
            ("", "<h1>x</h2>"),
        ] {
            assert_eq!(repeated(before, piece), None, "{piece}");
        }
    }

    #[test]
    fn a_costly_page_of_few_tags_passes() {
        let attributes: String = (1..100).map(|n| format!(" a{n}")).collect();
        let unclosed: String = (0..1199).map(|n| format!("<b id={n}{attributes}>")).collect();
        let rest = [format!("<p{attributes}>x").repeat(1200), format!("</i{attributes}>").repeat(5000)];
        let page = format!("<p>{unclosed}{}", rest.concat());
        assert_eq!(limit_error(page.as_bytes()), None);
    }

    #[test]
    fn what_nests_is_refused() {
        for piece in
            ["<div>", "<b>", "<x-y>", "<table><td>", "<span><div></span>", "<div><object></div>", "<ul><li>"]
        {
            assert_eq!(repeated("", piece), Some("too_deep"), "{piece}");
        }
        let unclosed: String = (0..1000).map(|n| format!("<b id={n}>")).collect();
        assert_eq!(repeated(&format!("<p>{unclosed}"), "<p>x"), Some("too_deep"));
    }
}
