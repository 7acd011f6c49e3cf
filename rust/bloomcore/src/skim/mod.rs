//! A page's links and the few elements that steer a crawl, read from its tags without building a tree.
//!
//! Invariant: it finds what an HTML parser would, but for order and repeats, or else it gives up.
//! It gives up wherever the standard's tree builder would change how the text is split into tags.

mod tokens;

use std::borrow::Cow;

use htmlize::{Context, unescape_bytes_in};
use memchr::{memchr, memmem};

use crate::tags::Name;
use tokens::{Counts, Tag, Tokens};

pub type Text<'a> = Cow<'a, [u8]>;

#[derive(Default)]
pub struct Skim<'a> {
    pub title: Option<Text<'a>>,
    pub base_href: Option<Text<'a>>,
    /// The `name`, `http-equiv` and `content` of each that has content.
    pub metas: Vec<[Text<'a>; 3]>,
    /// Of `<a>` and `<area>`, without and with `rel=nofollow`.
    pub plain: Vec<Text<'a>>,
    pub marked: Vec<Text<'a>>,
    /// Of `<iframe>` and `<link rel=next>`.
    pub others: Vec<Text<'a>>,
    counts: Counts,
}

fn contains(text: &[u8], word: &str) -> bool {
    text.windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
}

fn decoded(text: &[u8], context: Context) -> Text<'_> {
    if !text.iter().fold(false, |found, &b| found | (b == b'&') | (b == b'\r')) {
        return text.into();
    }
    let lines = String::from_utf8_lossy(text).replace("\r\n", "\n").replace('\r', "\n");
    unescape_bytes_in(lines.into_bytes(), context)
}

fn value(text: &[u8]) -> Text<'_> {
    decoded(text, Context::Attribute)
}

/// Passes over a drawing that is well formed, and holds only shapes and plain words.
fn skip_svg(tokens: &mut Tokens, root: Name, has_title: bool) -> Option<()> {
    let mut open = vec![root];
    while let Some(&parent) = open.last() {
        let before = tokens.rest();
        let tag = tokens.next_tag()?;
        let holds_text = matches!(parent.bytes(), b"title" | b"desc" | b"style");
        #[rustfmt::skip]
        let is_known = matches!(tag.name.bytes(), b"svg" | b"g" | b"path" | b"use" | b"defs" | b"symbol" | b"rect"
            | b"circle" | b"ellipse" | b"line" | b"polygon" | b"polyline" | b"mask" | b"clippath" | b"stop"
            | b"lineargradient" | b"radialgradient" | b"text" | b"tspan" | b"desc" | b"style")
            || (tag.name.bytes() == b"title" && has_title);
        let has_cdata = memmem::find(&before[..before.len() - tokens.rest().len()], b"<![").is_some();
        if !is_known || has_cdata || if tag.is_end { open.pop() != Some(tag.name) } else { holds_text } {
            return None;
        }
        if !tag.is_end && !tag.closes_itself {
            open.push(tag.name);
        }
    }
    Some(())
}

/// Passes over a list that holds only options.
fn skip_select(tokens: &mut Tokens) -> Option<()> {
    loop {
        let tag = tokens.next_tag()?;
        match tag.name.bytes() {
            b"option" | b"optgroup" => {}
            b"select" if tag.is_end => return Some(()),
            _ => return None,
        }
    }
}

impl<'a> Skim<'a> {
    pub fn of(html: &'a [u8]) -> Option<Self> {
        if memchr(0, html).is_some() {
            return None;
        }
        let (mut tokens, mut skim) = (Tokens::of(html), Self::default());
        // What a template holds is not in the page. What is misplaced in a table moves in front of it.
        let (mut templates, mut has_table) = (0usize, false);
        while let Some(tag) = tokens.next_tag() {
            let mut text = &b""[..];
            match tag.name.bytes() {
                b"template" => {
                    templates = if tag.is_end { templates.saturating_sub(1) } else { templates + 1 }
                }
                _ if tag.is_end => continue,
                b"frameset" | b"frame" | b"math" | b"plaintext" => return None,
                b"col" if templates > 0 => return None,
                b"title" | b"base" if has_table => return None,
                b"table" => has_table = true,
                b"svg" if !tag.closes_itself => skip_svg(&mut tokens, tag.name, skim.title.is_some())?,
                b"select" => skip_select(&mut tokens)?,
                b"script" => {
                    let script = tokens.raw_text(tag.name);
                    if memmem::find(script, b"<!--").is_some_and(|at| contains(&script[at..], "<script")) {
                        return None;
                    }
                }
                b"title" | b"textarea" | b"style" | b"iframe" | b"xmp" | b"noembed" | b"noframes" => {
                    text = tokens.raw_text(tag.name);
                }
                _ => {}
            }
            if templates == 0 {
                skim.note(&tag, text);
            }
        }
        Some(Self { counts: tokens.counts, ..skim })
    }

    /// Whether it has so few tags that no order of them would pass a limit of `nesting`.
    pub fn is_small(&self) -> bool {
        self.counts.starts <= 2400 && self.counts.ends <= 5000 && self.counts.most_attributes <= 100
    }

    fn note(&mut self, tag: &Tag<'a>, text: &'a [u8]) {
        let [href, rel, src, name, equivalent, content] = tag.values;
        let rel = || value(rel.unwrap_or_default());
        match tag.name.bytes() {
            b"a" | b"area" if contains(&rel(), "nofollow") => self.marked.extend(href.map(value)),
            b"a" | b"area" => self.plain.extend(href.map(value)),
            b"link"
                if rel().split(u8::is_ascii_whitespace).any(|word| word.eq_ignore_ascii_case(b"next")) =>
            {
                self.others.extend(href.map(value));
            }
            b"iframe" => self.others.extend(src.map(value)),
            b"meta" if content.is_some() => {
                self.metas.push([name, equivalent, content].map(|each| value(each.unwrap_or_default())));
            }
            b"base" if self.base_href.is_none() => self.base_href = href.map(value),
            b"title" if self.title.is_none() => self.title = Some(decoded(text, Context::General)),
            _ => {}
        }
    }
}
