//! Turns Markdown into HTML, so that its links, images and text are read as those of any page are.
//!
//! The dialect is CommonMark with GitHub's tables, struck text and bare URLs, YAML front matter, and the tags of
//! MDX components. Time and memory are linear in the length of the file: `lines` bounds the nesting, and the
//! parser gets only one of the `pieces` at a time.

mod bare_urls;
mod events;
mod lines;
mod pieces;
mod title;
mod windows;

use std::fmt;

use pulldown_cmark::{BrokenLink, CowStr, Options, Parser, TextMergeStream, html};

use crate::limits::TOO_DEEP;
use events::Rewriter;
use pieces::Pieces;
pub use windows::windows;

const DIALECT: Options = Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH);
/// The HTML may be so many times as long as the Markdown, and `SPARE_BYTES` longer. Without a limit, a small file
/// that repeats a reference to a long URL would give gigabytes.
const MAX_GROWTH: usize = 4;
const SPARE_BYTES: usize = 8_000_000;

/// A Markdown file as HTML.
pub struct Rendered {
    pub html: String,
    /// The title in the front matter, or else the text of the first heading of the highest level.
    pub title: Option<String>,
}

/// Renders a file. The error is the name of a limit that it exceeds.
pub fn render(source: &str) -> Result<Rendered, &'static str> {
    let (front_matter, markdown) = title::split_front_matter(source);
    let Pieces { texts, definitions } = Pieces::of(&lines::prepare(markdown));
    let mut out = Bounded { text: String::new(), max_bytes: MAX_GROWTH * source.len() + SPARE_BYTES };
    for text in texts {
        // The parser silently stops resolving references once their URLs outweigh the text, so it is only told
        // that a label is defined. The `Rewriter` puts the URL in.
        let if_defined = |link: BrokenLink| {
            definitions.url_of(&link.reference).map(|_| (CowStr::from(""), CowStr::from("")))
        };
        let parser = Parser::new_with_broken_link_callback(&text, DIALECT, Some(if_defined));
        let events = Rewriter::new(TextMergeStream::new(parser), &definitions);
        html::write_html_fmt(&mut out, events).map_err(|_| TOO_DEEP)?;
    }
    let title = title::in_front_matter(front_matter).or_else(|| title::in_headings(&out.text));
    Ok(Rendered { html: out.text, title })
}

/// A text that refuses to grow beyond a length.
struct Bounded {
    text: String,
    max_bytes: usize,
}

impl fmt::Write for Bounded {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        if self.text.len() + more.len() > self.max_bytes {
            return Err(fmt::Error);
        }
        self.text.push_str(more);
        Ok(())
    }
}
