//! Cuts Markdown into pieces that the parser can take one at a time, and collects the definitions of its links.

use std::collections::HashMap;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::DIALECT;

/// A piece has at most so many line ends and marks of punctuation, which are what the parser spends memory on.
const MAX_MARKS: usize = 50_000;
/// If a block of code or HTML goes on in the next piece, its first line is repeated there, unless it is longer.
const MAX_REPEATED_BYTES: usize = 200;
/// The rest of a line that was cut begins with this, so that nothing in it counts as the start of a block.
const LITERAL_SPACE: &str = "&#32;";

/// The URLs of a file's reference links, by their labels.
#[derive(Default)]
pub struct Definitions(HashMap<String, String>);

impl Definitions {
    pub fn url_of(&self, label: &str) -> Option<&str> {
        self.0.get(&folded(label)).map(String::as_str)
    }
}

fn folded(label: &str) -> String {
    label.to_lowercase().to_uppercase()
}

/// A file in pieces, from which the definitions have been taken out.
#[derive(Default)]
pub struct Pieces {
    pub texts: Vec<String>,
    pub definitions: Definitions,
}

impl Pieces {
    pub fn of(markdown: &str) -> Self {
        let mut pieces = Self::default();
        let (mut rest, mut repeated) = (markdown, String::new());
        while !rest.is_empty() {
            let length = window_length(rest);
            let window = [&repeated, &rest[..length]].concat();
            let (end, next_repeated) =
                if length == rest.len() { (window.len(), "") } else { cut(&window, repeated.len()) };
            pieces.add(&window[..end]);
            rest = &rest[end - repeated.len()..];
            repeated = next_repeated.to_owned();
        }
        pieces
    }

    fn add(&mut self, text: &str) {
        let mut spans: Vec<Range<usize>> = Vec::new();
        if text.contains("]:") {
            for (label, definition) in Parser::new_ext(text, DIALECT).reference_definitions().iter() {
                self.definitions.0.entry(folded(label)).or_insert_with(|| definition.dest.to_string());
                spans.push(definition.span.clone());
            }
        }
        spans.sort_unstable_by_key(|span| span.start);
        let (mut kept, mut start) = (String::with_capacity(text.len()), 0);
        for span in spans {
            kept.push_str(text.get(start..span.start).unwrap_or_default());
            start = span.end;
        }
        kept.push_str(text.get(start..).unwrap_or_default());
        self.texts.push(kept);
    }
}

/// Returns the length of the longest start of a text that has no more than `MAX_MARKS`. It ends with a line if it
/// can, and else before a link or a word. The characters of base64 do not count, so an embedded image stays whole.
fn window_length(text: &str) -> usize {
    let is_mark = |byte: &u8| *byte == b'\n' || (byte.is_ascii_punctuation() && !b"+/".contains(byte));
    let Some((end, _)) = text.bytes().enumerate().filter(|(_, byte)| is_mark(byte)).nth(MAX_MARKS) else {
        return text.len();
    };
    let start = &text[..end];
    let within_line = || start.rfind(" [").or_else(|| start.rfind(' '));
    start.rfind('\n').or_else(within_line).map_or(end, |at| at + 1)
}

/// Returns where a window that is not the file's last is cut, and what the next must begin with.
///
/// The window's last block or list item may be incomplete, so it is left to the next piece. If it is the only one,
/// the cut goes through it. The first `repeated` bytes are from the piece before.
fn cut(window: &str, repeated: usize) -> (usize, &str) {
    let (mut depth, mut last_start, mut is_verbatim) = (0, 0, false);
    for (event, span) in Parser::new_ext(window, DIALECT).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                if depth == 0 || (depth == 1 && tag == Tag::Item) {
                    last_start = span.start;
                    is_verbatim = matches!(tag, Tag::HtmlBlock | Tag::CodeBlock(CodeBlockKind::Fenced(_)))
                        && span.end + 1 >= window.len();
                }
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    let line_start = window[..last_start].rfind('\n').map_or(0, |at| at + 1);
    if line_start > repeated {
        return (line_start, "");
    }
    let first_line = window[line_start..].split_inclusive('\n').next().unwrap_or_default();
    if is_verbatim && first_line.len() <= MAX_REPEATED_BYTES {
        return (window.len(), first_line);
    }
    (window.len(), if window.ends_with('\n') { "" } else { LITERAL_SPACE })
}
