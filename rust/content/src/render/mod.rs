//! Writes the chosen blocks of a page as text or as Markdown, by way of one simple document.

mod build;
mod inline;
mod links;
pub mod markdown;
pub mod text;
mod unlink;

use std::rc::Rc;

use super::dom::Id;
use super::math::Formula;
pub use build::build;
pub use links::Links;
pub use unlink::remove_targets;

pub enum Part {
    Heading(u8, Vec<Span>),
    Paragraph(Vec<Span>),
    Code {
        language: Option<String>,
        text: String,
        /// The last node of the page that it shows.
        node: Id,
    },
    Quote(Vec<Part>),
    /// `start` is the first number of a numbered list.
    List {
        start: Option<u32>,
        items: Vec<Vec<Part>>,
    },
    /// Rows may be shorter than the header, which is empty if the table has none.
    Table {
        header: Vec<Vec<Span>>,
        rows: Vec<Vec<Vec<Span>>>,
    },
}

#[derive(Clone)]
pub struct Span {
    pub piece: Piece,
    pub style: Style,
    /// The last node of the page that it shows, or 0 if it shows none.
    pub node: Id,
}

/// Spans are equal if they look the same, wherever they come from.
impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.piece == other.piece && self.style == other.style
    }
}

#[derive(Clone, PartialEq)]
pub enum Piece {
    Text(String),
    /// A block of code within a cell, with a line feed between its lines.
    CodeLines(String),
    Math(Formula),
    Image {
        url: String,
        alt: String,
        /// Whether it stands for a word, as an emoji or a tick does.
        is_icon: bool,
    },
    Checkbox {
        is_ticked: bool,
    },
    LineBreak,
}

#[derive(Clone, Default, PartialEq)]
pub struct Style {
    pub link: Option<Rc<str>>,
    pub script: Option<Script>,
    pub is_strong: bool,
    pub is_emphasized: bool,
    pub is_struck: bool,
    pub is_code: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Script {
    Super,
    Sub,
}

/// Returns how a checkbox is written, in text and in Markdown alike.
fn checkbox(is_ticked: bool) -> &'static str {
    if is_ticked { "[x]" } else { "[ ]" }
}

pub(crate) fn without_invisibles(text: &str) -> String {
    text.replace(inline::is_invisible, "")
}

impl Span {
    fn strong(text: &str) -> Self {
        Self {
            piece: Piece::Text(without_invisibles(text)),
            style: Style { is_strong: true, ..Style::default() },
            node: 0,
        }
    }

    fn plain(piece: Piece) -> Self {
        Self { piece, style: Style::default(), node: 0 }
    }
}
