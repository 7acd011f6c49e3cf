//! Rejects HTML on which a parser would take quadratic time or memory, before the parser sees it.
//!
//! The standard's tree builder searches its stack of open elements for most tags, and reopens unclosed
//! formatting elements in every block. This module simulates that stack closely enough to bound both costs.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64;

use crate::tags::{Scanner, find};

pub const MAX_DEPTH: usize = 5_000;
pub const MAX_ATTRIBUTES: usize = 1_000;
/// The limit on steps through the stack, summed over all tags. A parser needs about a second for so many.
const MAX_STEPS: usize = 300_000_000;
/// Creating an element costs as much as this many steps.
const STEPS_PER_ELEMENT: usize = 150;

/// A tag's name in lower case, padded with zeros or truncated to 16 bytes.
type Name = [u8; 16];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// The element has no content, or its next sibling closes it.
    Flat,
    /// The element closes the paragraph before it, and the next block closes the element.
    Paragraph,
    RawText,
    Formatting,
    Inline,
    Block,
    /// An end tag inside this element cannot close anything outside it.
    Scope,
    Cell,
}

fn kind(name: &[u8]) -> Kind {
    match name {
        b"area" | b"base" | b"basefont" | b"body" | b"br" | b"col" | b"colgroup" | b"embed" | b"frame"
        | b"head" | b"html" | b"image" | b"img" | b"input" | b"keygen" | b"link" | b"meta" | b"option"
        | b"param" | b"source" | b"track" | b"wbr" | b"rt" | b"rp" | b"form" => Kind::Flat,
        b"p" | b"li" | b"dd" | b"dt" | b"hr" => Kind::Paragraph,
        b"script" | b"style" | b"textarea" | b"title" | b"xmp" | b"iframe" | b"noembed" | b"noframes" => {
            Kind::RawText
        }
        b"a" | b"b" | b"big" | b"code" | b"em" | b"font" | b"i" | b"nobr" | b"s" | b"small" | b"strike"
        | b"strong" | b"tt" | b"u" => Kind::Formatting,
        b"address" | b"article" | b"aside" | b"blockquote" | b"button" | b"center" | b"details" | b"dir"
        | b"div" | b"dl" | b"fieldset" | b"figcaption" | b"figure" | b"footer" | b"h1" | b"header"
        | b"main" | b"menu" | b"nav" | b"ol" | b"pre" | b"section" | b"select" | b"summary" | b"ul" => {
            Kind::Block
        }
        b"table" | b"object" | b"applet" | b"marquee" | b"template" => Kind::Scope,
        b"td" | b"th" | b"tr" | b"tbody" | b"thead" | b"tfoot" | b"caption" => Kind::Cell,
        _ => Kind::Inline,
    }
}

struct OpenElement {
    name: Name,
    kind: Kind,
    /// The hash of the whole start tag for a formatting element, and 0 for any other.
    tag_hash: u64,
}

#[derive(Default)]
struct Stack {
    open: Vec<OpenElement>,
    /// How often each formatting tag was left without its end tag. The parser reopens at most three equal
    /// ones.
    unclosed: HashMap<u64, usize>,
    /// How many formatting elements the parser would reopen in each new block.
    reopened: usize,
    steps: usize,
}

impl Stack {
    fn start(&mut self, name: Name, kind: Kind, tag: &[u8]) {
        self.steps += self.open.len();
        match kind {
            Kind::Flat | Kind::RawText => {}
            Kind::Cell => self.end_cell(),
            Kind::Paragraph | Kind::Block => {
                self.end_paragraph();
                self.steps += self.reopened * STEPS_PER_ELEMENT;
                if name[..3] != *b"hr\0" {
                    self.open.push(OpenElement { name, kind, tag_hash: 0 });
                }
            }
            // In SVG and MathML an element may close itself.
            Kind::Inline if tag.ends_with(b"/") => {}
            _ => {
                if name[..2] == *b"a\0" {
                    self.end(name, kind);
                }
                let tag_hash = if kind == Kind::Formatting { xxh3_64(tag) } else { 0 };
                self.open.push(OpenElement { name, kind, tag_hash });
            }
        }
    }

    fn end(&mut self, name: Name, kind: Kind) {
        if kind == Kind::Cell {
            return self.end_cell();
        }
        let mut crossed_block = false;
        for at in (0..self.open.len()).rev() {
            self.steps += 1;
            match self.open[at].kind {
                _ if self.open[at].name == name => {
                    if !crossed_block || !matches!(kind, Kind::Inline | Kind::Formatting) {
                        self.close_above(at + 1);
                        self.open.pop();
                    } else if kind == Kind::Formatting {
                        self.open.remove(at);
                    }
                    return;
                }
                Kind::Scope => return,
                Kind::Block | Kind::Paragraph => crossed_block = true,
                _ => {}
            }
        }
    }

    fn end_paragraph(&mut self) {
        let block = self.open.iter().rposition(|open| !matches!(open.kind, Kind::Inline | Kind::Formatting));
        if let Some(at) = block.filter(|&at| self.open[at].kind == Kind::Paragraph) {
            self.close_above(at);
        }
    }

    fn end_cell(&mut self) {
        if let Some(table) = self.open.iter().rposition(|open| open.name[..6] == *b"table\0") {
            self.open.truncate(table + 1);
            self.unclosed.clear();
            self.reopened = 0;
        }
    }

    fn close_above(&mut self, length: usize) {
        for open in self.open.drain(length..).filter(|open| open.tag_hash != 0 && open.name[..2] != *b"a\0") {
            let count = self.unclosed.entry(open.tag_hash).or_default();
            *count += 1;
            self.reopened += usize::from(*count <= 3);
        }
    }
}

/// Returns the name of the error if the page exceeds a limit.
pub fn limit_error(html: &[u8]) -> Option<&'static str> {
    let mut scanner = Scanner(html);
    let mut stack = Stack::default();
    loop {
        scanner.0 = &scanner.0[find(b'<', scanner.0)? + 1..];
        let is_end = scanner.0.starts_with(b"/");
        let tag = &scanner.0[usize::from(is_end)..];
        if tag.starts_with(b"!--") {
            scanner.skip_past(b"-->")?;
        }
        if !tag.first()?.is_ascii_alphabetic() {
            continue;
        }
        scanner.0 = tag;
        let raw_name = scanner.name().1;
        let mut name = Name::default();
        let length = raw_name.len().min(name.len());
        name[..length].copy_from_slice(&raw_name[..length]);
        name.make_ascii_lowercase();
        if matches!(name, [b'h', b'1'..=b'6', 0, ..]) {
            // The end tag of any heading ends any other.
            name[1] = b'1';
        }
        let attributes = std::iter::from_fn(|| scanner.attribute()).count();
        if attributes > MAX_ATTRIBUTES {
            return Some("too_many_attributes");
        }
        // Each attribute is compared with those before it.
        stack.steps += attributes * attributes / 2;
        match kind(&name[..length]) {
            kind if is_end => stack.end(name, kind),
            Kind::RawText => scanner.skip_raw_text(raw_name)?,
            kind => stack.start(name, kind, &tag[..tag.len() - scanner.0.len()]),
        }
        if stack.open.len() > MAX_DEPTH || stack.steps > MAX_STEPS {
            return Some("too_deep");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
            ("<!--", "<div>"),
            ("", "<a name=x>"),
            ("", "<DIV><span></div>"),
            ("", "<h1>x</h2>"),
        ] {
            assert_eq!(repeated(before, piece), None, "{piece}");
        }
    }

    #[test]
    fn the_worst_page_that_a_skim_calls_small_passes() {
        let attributes: String = (1..100).map(|n| format!(" a{n}")).collect();
        let unclosed: String = (0..1199).map(|n| format!("<b id={n}{attributes}>")).collect();
        let rest = [format!("<p{attributes}>x").repeat(1200), format!("</i{attributes}>").repeat(5000)];
        let page = format!("<p>{unclosed}{}", rest.concat());
        assert!(crate::skim::Skim::of(page.as_bytes()).unwrap().is_small());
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
