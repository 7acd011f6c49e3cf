//! The one loop over a page's tokens. It feeds the skim, the limits and the outline of the fingerprint.
//!
//! Jobs store fingerprints, so the loop must always split a page as their first version did. That differs from
//! the HTML standard in rare cases, in which the loop keeps tags from the skim and the limits, or lets the skim
//! give up:
//!
//! - Only `-->` ends a comment, and `--!>` does not.
//! - `</script` ends a script even if the name goes on, and `<script/>` starts none.
//! - `<xmp>`, `<noembed>` and `<noframes>` may hold tags.

use std::sync::LazyLock;

use crate::copies::{self, Outline};
use crate::limits::{self, Nesting};
use crate::skim::{self, Skim, Skimmer};
use crate::tags::{Markup, NameTable, Scanner, Tag, Tokens};

/// An outline holds its offsets in 32 bits.
const MAX_OUTLINED_BYTES: usize = u32::MAX as usize;

/// What a tag's name means to each of the three, so that it is looked up once.
#[derive(Clone, Copy)]
struct Kinds {
    outline: copies::Kind,
    nesting: limits::Kind,
    skim: skim::Kind,
}

static KINDS: LazyLock<NameTable<Kinds>> = LazyLock::new(|| {
    let names = copies::known_names().chain(limits::KINDS.map(|each| each.0)).chain(skim::known_names());
    NameTable::of(names, |name| Kinds {
        outline: copies::Kind::of(name),
        nesting: limits::Kind::of(name),
        skim: skim::Kind::of(name),
    })
});

/// What one pass over a page has found.
pub struct Scan {
    /// It is None if only a full parser can read the page correctly, or if the page needs `repair`.
    pub skim: Option<Skim>,
    /// The name of the limit that the page exceeds.
    pub limit_error: Option<&'static str>,
    pub outline: Option<Outline>,
}

impl Scan {
    /// Scans a page in UTF-8. `agent` is the name by which robots meta tags address us. The outline is made only
    /// if a version of the fingerprint is given.
    pub fn of(html: &[u8], agent: &str, fingerprint_version: Option<u8>) -> Self {
        let version = fingerprint_version.filter(|_| html.len() <= MAX_OUTLINED_BYTES);
        let mut pass = Pass {
            html,
            skimmer: Skimmer::new(html, agent),
            nesting: Nesting::default(),
            outline: version.map(|version| Outline::new(html.len(), version)),
            raw_text_end: None,
        };
        let mut tag = Tag::default();
        pass.read_tokens(&mut tag);
        let Pass { mut skimmer, mut nesting, mut outline, raw_text_end, .. } = pass;
        match raw_text_end {
            None => nesting.count_attributes(&tag),
            Some(end) if end < html.len() => skimmer.give_up(),
            Some(_) => {}
        }
        if let Some(outline) = &mut outline {
            outline.finish(html.len());
        }
        Self { skim: skimmer.finish(), limit_error: nesting.error, outline }
    }
}

/// Returns the outline of a page in UTF-8, for a version of the fingerprint.
pub fn outline_of(html: &[u8], version: u8) -> Outline {
    Scan::of(html, "", Some(version)).outline.unwrap_or_else(|| Outline::new(0, version))
}

struct Pass<'a> {
    html: &'a [u8],
    skimmer: Skimmer<'a>,
    nesting: Nesting<'a>,
    outline: Option<Outline>,
    /// Where the current raw text ends by the standard. A parser sees no tag before that.
    raw_text_end: Option<usize>,
}

impl<'a> Pass<'a> {
    /// Reads up to the end of the page. If that comes within a tag, `tag` has the attributes so far.
    fn read_tokens(&mut self, tag: &mut Tag<'a>) -> Option<()> {
        let mut tokens = Tokens::of(self.html);
        let kinds = &*KINDS;
        loop {
            let (text, non_blank) = tokens.text();
            let start = text.end;
            if let Some(outline) = &mut self.outline {
                outline.add_text(text, non_blank);
            }
            match tokens.markup(tag)? {
                Markup::Tag => self.add_tag(tag, kinds.get(tag.name), &mut tokens.scanner)?,
                Markup::Comment if self.html[..tokens.position()].ends_with(b"!>") => {
                    self.skimmer.give_up();
                    tokens.scanner.skip_past(b"-->")?;
                }
                Markup::Comment => {}
                Markup::Declaration => self.skimmer.add_declaration(&self.html[start..]),
                Markup::Text => self.outline.iter_mut().for_each(|each| each.add_text(start..start + 1, 1)),
            }
        }
    }

    /// Passes a tag on, and moves `rest` past any raw text that it starts. Returns None if that does not end.
    #[inline(always)]
    fn add_tag(&mut self, tag: &Tag<'a>, kinds: Kinds, rest: &mut Scanner<'a>) -> Option<()> {
        if let Some(outline) = &mut self.outline {
            outline.add_tag(tag, kinds.outline);
        }
        let skips_text = kinds.outline.is_raw_text && !tag.is_end && !tag.source.ends_with(b"/");
        let has_end = !skips_text || rest.skip_to_end_tag(tag.name).is_some();
        if self.is_tag_to_parser(tag) {
            self.nesting.add(tag, kinds.nesting);
            let mut text = &b""[..];
            if self.skimmer.starts_raw_text(tag, kinds.skim) {
                let end = self.html.len() - rest.0.len() + Scanner(rest.0).raw_text(tag.name).len();
                self.raw_text_end = Some(end);
                text = &self.html[tag.span.end..end];
            }
            self.skimmer.add(tag, kinds.skim, text);
        }
        has_end.then_some(())
    }

    /// Whether a tag is outside raw text. If the loop has missed the end of that, the skim gives up.
    #[inline(always)]
    fn is_tag_to_parser(&mut self, tag: &Tag) -> bool {
        let Some(end) = self.raw_text_end else { return true };
        if tag.span.start > end {
            self.skimmer.give_up();
        }
        self.raw_text_end.take_if(|_| tag.span.start >= end).is_some()
    }
}
