//! Reads a page's links, title, `<base>` and `<meta>` tags without building a DOM.
//!
//! Invariant: a skim either finds what an HTML parser would, apart from order and repeats, or gives up. It
//! gives up wherever the standard's tree builder would change how the text is split into tags, and on
//! a page that `repair` would change.

pub mod repair;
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
    /// The `name`, `http-equiv` and `content` of each `<meta>` that has a `content`.
    pub metas: Vec<[Text<'a>; 3]>,
    /// The hrefs of `<a>` and `<area>` without `rel=nofollow`.
    pub hrefs: Vec<Text<'a>>,
    /// The hrefs of `<a>` and `<area>` with `rel=nofollow`.
    pub nofollow_hrefs: Vec<Text<'a>>,
    /// The URLs of `<iframe>`, `<link rel=next>` and `<link rel=alternate hreflang>`.
    pub other_hrefs: Vec<Text<'a>>,
    counts: Counts,
}

fn contains_ignoring_case(text: &[u8], word: &str) -> bool {
    text.windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
}

/// Normalizes line ends and expands character references, as a parser does.
fn decoded(text: &[u8], context: Context) -> Text<'_> {
    if !text.iter().fold(false, |found, &b| found | (b == b'&') | (b == b'\r')) {
        return text.into();
    }
    let lines = String::from_utf8_lossy(text).replace("\r\n", "\n").replace('\r', "\n");
    unescape_bytes_in(lines.into_bytes(), context)
}

fn attribute_value(text: &[u8]) -> Text<'_> {
    decoded(text, Context::Attribute)
}

/// Skips an `<svg>` that is well-formed and holds only shapes, effects and plain text. Returns None for any other.
fn skip_svg(tokens: &mut Tokens, root: Name, has_title: bool) -> Option<()> {
    let mut open = vec![root];
    while let Some(&parent) = open.last() {
        let before = tokens.rest();
        let tag = tokens.next_tag()?;
        let holds_text = matches!(parent.bytes(), b"title" | b"desc" | b"style");
        // Names are cut to 15 bytes.
        #[rustfmt::skip]
        let is_known = matches!(tag.name.bytes(), b"svg" | b"g" | b"path" | b"use" | b"defs" | b"symbol" | b"rect"
            | b"circle" | b"ellipse" | b"line" | b"polygon" | b"polyline" | b"mask" | b"clippath" | b"stop"
            | b"lineargradient" | b"radialgradient" | b"text" | b"tspan" | b"desc" | b"style"
            | b"filter" | [b'f', b'e', ..] | b"image" | b"pattern" | b"marker" | b"metadata" | b"switch" | b"set"
            | b"animate" | b"animatemotion" | b"animatetransfor" | b"mpath" | b"textpath")
            || tag.raw_name.contains(&b':')
            || (tag.name.bytes() == b"title" && has_title);
        let has_cdata = memmem::find(&before[..before.len() - tokens.rest().len()], b"<![").is_some();
        let is_misplaced = if tag.is_end { open.pop() != Some(tag.name) } else { holds_text };
        if !is_known || has_cdata || is_misplaced {
            return None;
        }
        if !tag.is_end && !tag.closes_itself {
            open.push(tag.name);
        }
    }
    Some(())
}

/// Skips a `<select>` that holds only options. Returns None for any other.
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
    /// Skims a page in UTF-8. Returns None if only a full parser can read it correctly.
    pub fn of(html: &'a [u8]) -> Option<Self> {
        if memchr(0, html).is_some() {
            return None;
        }
        let mut tokens = Tokens::of(html);
        let mut skim = Self::default();
        // A template's content is not part of the page. A tag that is misplaced in a table moves in front of
        // the table, which could change which `<title>` or `<base>` comes first.
        let mut template_depth = 0usize;
        let mut has_table = false;
        let mut noscripts = repair::Noscripts::default();
        while let Some(tag) = tokens.next_tag() {
            let mut text = &b""[..];
            match tag.name.bytes() {
                b"template" if tag.starts_shadow_tree() => return None,
                b"template" => {
                    template_depth =
                        if tag.is_end { template_depth.saturating_sub(1) } else { template_depth + 1 }
                }
                _ if tag.is_end => continue,
                b"frameset" | b"frame" | b"math" | b"plaintext" => return None,
                b"noscript" if noscripts.unclosed_part(tokens.rest()).is_some() => return None,
                b"col" if template_depth > 0 => return None,
                b"title" | b"base" if has_table => return None,
                b"table" => has_table = true,
                b"svg" if !tag.closes_itself => skip_svg(&mut tokens, tag.name, skim.title.is_some())?,
                b"select" => skip_select(&mut tokens)?,
                b"script" => {
                    let script = tokens.raw_text(tag.name);
                    if memmem::find(script, b"<!--")
                        .is_some_and(|at| contains_ignoring_case(&script[at..], "<script"))
                    {
                        return None;
                    }
                }
                _ if tag.starts_raw_text() => text = tokens.raw_text(tag.name),
                _ => {}
            }
            if template_depth == 0 {
                skim.collect(&tag, text);
            }
        }
        Some(Self { counts: tokens.counts, ..skim })
    }

    /// Whether the page has so few tags that no order of them could exceed a limit in `html_limits`.
    pub fn is_small(&self) -> bool {
        self.counts.start_tags <= 2400 && self.counts.end_tags <= 5000 && self.counts.max_attributes <= 100
    }

    fn collect(&mut self, tag: &Tag<'a>, text: &'a [u8]) {
        let [href, rel, src, name, http_equiv, content, hreflang, _] = tag.values;
        let rel = || attribute_value(rel.unwrap_or_default());
        let has_rel = |wanted: &str| {
            rel().split(u8::is_ascii_whitespace).any(|word| word.eq_ignore_ascii_case(wanted.as_bytes()))
        };
        match tag.name.bytes() {
            b"a" | b"area" if contains_ignoring_case(&rel(), "nofollow") => {
                self.nofollow_hrefs.extend(href.map(attribute_value))
            }
            b"a" | b"area" => self.hrefs.extend(href.map(attribute_value)),
            b"link" if has_rel("next") || (hreflang.is_some() && has_rel("alternate")) => {
                self.other_hrefs.extend(href.map(attribute_value));
            }
            b"iframe" => self.other_hrefs.extend(src.map(attribute_value)),
            b"meta" if content.is_some() => {
                self.metas
                    .push([name, http_equiv, content].map(|each| attribute_value(each.unwrap_or_default())));
            }
            b"base" if self.base_href.is_none() => self.base_href = href.map(attribute_value),
            b"title" if self.title.is_none() => self.title = Some(decoded(text, Context::General)),
            _ => {}
        }
    }
}
