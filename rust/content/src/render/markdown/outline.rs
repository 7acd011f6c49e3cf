//! Notes where each heading, paragraph, piece of code and row of a table begins in a document's Markdown.

use crate::dom::Id;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Heading(u8),
    Paragraph,
    FencedCode,
    /// Indented code or HTML in a Markdown file.
    Verbatim,
    /// A table's header, with the line under it.
    TableHead,
    Row,
}

/// A part that holds no other. It reaches to the start of the next.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub kind: Kind,
    /// The offset of its first line.
    pub start: usize,
    /// How many lists, items and quotations hold both it and the leaf before it.
    pub depth: usize,
    pub is_quoted: bool,
    /// The last node of the page that it shows.
    pub node: Id,
}

#[derive(Default)]
pub struct Outline {
    pub leaves: Vec<Leaf>,
    /// For each container that is open, whether it is a quotation or is inside one.
    containers: Vec<bool>,
    /// The fewest containers that have been open since the last leaf.
    least_depth: usize,
}

impl Outline {
    pub fn enter(&mut self, is_quotation: bool) {
        self.containers.push(is_quotation || self.is_quoted());
    }

    pub fn leave(&mut self) {
        self.containers.pop();
        self.least_depth = self.least_depth.min(self.containers.len());
    }

    pub fn add(&mut self, kind: Kind, start: usize, node: Id) {
        self.leaves.push(Leaf { kind, start, depth: self.least_depth, is_quoted: self.is_quoted(), node });
        self.least_depth = self.containers.len();
    }

    fn is_quoted(&self) -> bool {
        self.containers.last() == Some(&true)
    }
}

/// Makes an outline while a document is written, if it is on.
///
/// Lists and quotations indent what has been written, so a leaf is found again by counting lines.
#[derive(Default)]
pub struct Tracer {
    outline: Option<Outline>,
    lines: usize,
}

impl Tracer {
    pub fn on() -> Self {
        Self { outline: Some(Outline::default()), lines: 0 }
    }

    /// Runs `write` as the inside of a list, an item or a quotation.
    pub fn within<T>(&mut self, is_quotation: bool, write: impl FnOnce(&mut Self) -> T) -> T {
        if let Some(outline) = &mut self.outline {
            outline.enter(is_quotation);
        }
        let written = write(self);
        if let Some(outline) = &mut self.outline {
            outline.leave();
        }
        written
    }

    /// Notes the text of a leaf, and returns it.
    pub fn leaf(&mut self, kind: Kind, text: String, node: impl FnOnce() -> Id) -> String {
        if let Some(outline) = &mut self.outline
            && let lines @ 1.. = filled_lines(&text).count()
        {
            outline.add(kind, self.lines, node());
            self.lines += lines;
        }
        text
    }

    pub fn finish(self, markdown: &str) -> Vec<Leaf> {
        let starts: Vec<_> = filled_lines(markdown).collect();
        let leaves = self.outline.unwrap_or_default().leaves.into_iter();
        leaves.filter_map(|leaf| Some(Leaf { start: *starts.get(leaf.start)?, ..leaf })).collect()
    }
}

/// Whether a line is empty, apart from the marks of the quotations that it is in.
pub fn is_empty_line(line: &str) -> bool {
    line.bytes().all(|byte| matches!(byte, b' ' | b'\t' | b'>' | b'\r' | b'\n'))
}

/// Yields the offset of each line that is not empty.
fn filled_lines(text: &str) -> impl Iterator<Item = usize> {
    let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1));
    starts.zip(text.split('\n')).filter(|(_, line)| !is_empty_line(line)).map(|(start, _)| start)
}
