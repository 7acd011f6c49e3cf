//! Collects a page's links, title, `<base>` and instructions to robots from its tags.
//!
//! Invariant: a `Skimmer` either finds what an HTML parser would, apart from order and repeats, or gives up. It
//! gives up wherever the standard's tree builder might change how the text is split into tags, and on a page that
//! `repair` would change. `Skim::of_tree` then finds the same in a DOM.

use std::borrow::Cow;
use std::sync::LazyLock;

use htmlize::{Context, unescape_bytes_in};
use memchr::{memchr, memchr2, memmem};

use crate::repair::Noscripts;
use crate::signals::{self, Signals, Source};
use crate::tags::{Attribute, Attributes, Name, RAW_TEXT, Tag};
use crate::tree::{DOCUMENT, Tree};

/// The elements that are collected, or that change how later tags are read.
const NOTED: &str =
    "a area base link meta col frame frameset math noscript plaintext select svg table template";
/// The elements whose start tag closes an `<svg>` or a `<math>`.
const ENDS_FOREIGN_CONTENT: &str = "b big blockquote body br center code dd div dl dt em embed font h1 h2 h3 h4 h5 \
    h6 head hr i img li listing menu meta nobr ol p pre ruby s small span strike strong sub sup table tt u ul var";

/// The elements of SVG that often have a needless end tag.
const SHAPES: &str = "g path clippath defs circle rect use";

static COMMENT_START: LazyLock<memmem::Finder> = LazyLock::new(|| memmem::Finder::new(b"<!--"));

/// Yields the lists of all the names that have a `Kind` of their own.
pub(crate) fn known_names() -> impl Iterator<Item = &'static str> {
    [NOTED, RAW_TEXT, ENDS_FOREIGN_CONTENT, SHAPES].into_iter()
}

/// What a tag's name means to a `Skimmer`.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    is_noted: bool,
    is_raw_text: bool,
    ends_foreign_content: bool,
    is_shape: bool,
}

impl Kind {
    pub fn of(name: Name) -> Self {
        let is_raw_text = name.is_in(RAW_TEXT);
        let is_noted = is_raw_text || name.is_in(NOTED);
        Self {
            is_noted,
            is_raw_text,
            ends_foreign_content: name.is_in(ENDS_FOREIGN_CONTENT),
            is_shape: name.is_in(SHAPES),
        }
    }
}

/// A list of hrefs in one buffer.
#[derive(Default)]
pub struct Hrefs {
    /// The hrefs in UTF-8. It is cheaper to check that for all at once.
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Hrefs {
    pub fn push(&mut self, href: &[u8]) {
        self.bytes.extend_from_slice(href);
        self.ends.push(self.bytes.len());
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        let (text, mut start) = (str::from_utf8(&self.bytes).unwrap_or_default(), 0);
        self.ends
            .iter()
            .map(move |&end| text.get(std::mem::replace(&mut start, end)..end).unwrap_or_default())
    }
}

/// What a crawl needs from every page.
#[derive(Default)]
pub struct Skim {
    pub title: Option<String>,
    pub base_href: Option<String>,
    /// The content of each robots meta tag that addresses us.
    pub robots_tags: Vec<String>,
    /// The meta tags that say what the page may be used for.
    pub signals: Signals,
    /// The content of each `<meta http-equiv=refresh>`.
    pub refresh_tags: Vec<String>,
    /// The hrefs of `<a>` and `<area>` without `rel=nofollow`.
    pub hrefs: Hrefs,
    /// The hrefs of `<a>` and `<area>` with `rel=nofollow`.
    pub nofollow_hrefs: Hrefs,
    /// The URLs of frames, `<link rel=next>` and `<link rel=alternate hreflang>`.
    pub other_hrefs: Hrefs,
    /// The href of the first `<link rel=canonical>`.
    pub canonical_href: Option<String>,
    pub scripts: usize,
    /// The text of the first script, if it is short.
    pub first_script: Option<String>,
}

/// The open elements of an `<svg>` are searched only if there are no more than this.
const MAX_FOREIGN_DEPTH: usize = 64;
/// A longer script is not kept.
pub const MAX_SCRIPT_BYTES: usize = 4096;

fn contains_ignoring_case(text: &[u8], word: &str) -> bool {
    text.windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
}

fn as_text(bytes: impl AsRef<[u8]>) -> String {
    String::from_utf8_lossy(bytes.as_ref()).into_owned()
}

/// Turns CRLF and CR into LF, as a parser does.
fn with_line_feeds(text: &[u8]) -> Cow<'_, [u8]> {
    if memchr(b'\r', text).is_none() {
        return text.into();
    }
    as_text(text).replace("\r\n", "\n").replace('\r', "\n").into_bytes().into()
}

/// Normalizes line ends and expands character references, as a parser does.
fn decoded(text: &[u8], context: Context) -> Cow<'_, [u8]> {
    if memchr2(b'&', b'\r', text).is_none() {
        return text.into();
    }
    unescape_bytes_in(with_line_feeds(text), context)
}

/// An element as `Skim::collect` sees it, from a tag or from a DOM.
struct Element<'a> {
    name: &'a [u8],
    attributes: &'a Attributes<'a>,
    /// Whether a parser has already expanded the character references in the values.
    is_decoded: bool,
    /// Whether an `xlink:href` counts, as it does in SVG and MathML.
    reads_xlink: bool,
}

impl Element<'_> {
    #[inline]
    fn get(&self, attribute: Attribute) -> Option<Cow<'_, [u8]>> {
        let value = self.attributes.get(attribute)?;
        Some(if self.is_decoded { value.into() } else { decoded(value, Context::Attribute) })
    }

    fn has_relation(&self, wanted: &str) -> bool {
        let is_wanted = |word: &[u8]| word.eq_ignore_ascii_case(wanted.as_bytes());
        self.get(Attribute::Rel).is_some_and(|rel| rel.split(u8::is_ascii_whitespace).any(is_wanted))
    }

    /// Whether a `<link>` leads to the next page or to a translation.
    fn leads_to_page(&self) -> bool {
        self.has_relation("next")
            || (self.attributes.has_any([Attribute::Hreflang]) && self.has_relation("alternate"))
    }
}

impl Skim {
    /// Finds in a DOM what a `Skimmer` finds in the tags.
    pub fn of_tree(tree: &Tree, agent: &str) -> Self {
        let mut skim = Self::default();
        let mut in_svg = vec![false; tree.0.len()];
        for at in tree.subtree(DOCUMENT) {
            let node = &tree.0[at];
            let parent = node.parent.unwrap_or(DOCUMENT);
            let is_child_of_svg = tree.0[parent].tag() == "svg";
            in_svg[at] = in_svg[parent] || is_child_of_svg;
            match node.tag() {
                "title" if skim.title.is_none() && !is_child_of_svg => skim.title = Some(tree.text(at)),
                "script" => skim.add_script(|| tree.text(at)),
                name => {
                    let pairs = node.attributes.iter().map(|each| {
                        let prefix = each.name.prefix.as_ref().map_or(String::new(), |it| format!("{it}:"));
                        (Name::of((prefix + &each.name.local).as_bytes()), str::as_bytes(&each.value))
                    });
                    let reads_xlink = !node.is_html(&[name]) || (in_svg[at] && name == "a");
                    let (name, attributes) = (name.as_bytes(), &Attributes::of(pairs));
                    skim.collect(&Element { name, attributes, is_decoded: true, reads_xlink }, agent);
                }
            }
        }
        skim
    }

    fn add_script(&mut self, text: impl FnOnce() -> String) {
        if self.scripts == 0 {
            self.first_script = Some(text()).filter(|text| text.len() <= MAX_SCRIPT_BYTES);
        }
        self.scripts += 1;
    }

    fn collect(&mut self, element: &Element, agent: &str) {
        let (list, href) = match element.name {
            b"a" | b"area" => {
                let xlink = || element.get(Attribute::XlinkHref).filter(|_| element.reads_xlink);
                let is_nofollow =
                    element.get(Attribute::Rel).is_some_and(|rel| contains_ignoring_case(&rel, "nofollow"));
                let list = if is_nofollow { &mut self.nofollow_hrefs } else { &mut self.hrefs };
                (list, element.get(Attribute::Href).or_else(xlink))
            }
            b"link" if element.leads_to_page() => (&mut self.other_hrefs, element.get(Attribute::Href)),
            b"link" if self.canonical_href.is_none() && element.has_relation("canonical") => {
                self.canonical_href = element.get(Attribute::Href).map(as_text);
                return;
            }
            b"iframe" | b"frame" => (&mut self.other_hrefs, element.get(Attribute::Src)),
            b"meta" => return self.collect_meta(element, agent),
            b"base" if self.base_href.is_none() => {
                self.base_href = element.get(Attribute::Href).map(as_text);
                return;
            }
            _ => return,
        };
        if let Some(href) = href {
            list.push(&href);
        }
    }

    fn collect_meta(&mut self, meta: &Element, agent: &str) {
        let content = || meta.get(Attribute::Content).map(as_text);
        let addresses_us = |name: &[u8]| {
            name.eq_ignore_ascii_case(b"robots")
                || (!name.is_empty() && name.eq_ignore_ascii_case(agent.as_bytes()))
        };
        let (name, header_name) = (meta.get(Attribute::Name), meta.get(Attribute::HttpEquiv));
        let name = name.as_deref().map(<[u8]>::trim_ascii);
        if name.is_some_and(addresses_us)
            && let Some(content) = content()
        {
            self.signals.add_directives(Source::Meta, "robots", &content);
            self.robots_tags.push(content);
        }
        if let Some(name) = name.or(header_name.as_deref()).and_then(signals::known_name)
            && let Some(content) = content()
        {
            self.signals.add(Source::Meta, name, &content);
        }
        if header_name.is_some_and(|name| name.eq_ignore_ascii_case(b"refresh")) {
            self.refresh_tags.extend(content());
        }
    }
}

/// Whether a script has `<!--` and then `<script` with no `-->` after them, so that its end tag does not count.
fn hides_its_end(script: &[u8]) -> bool {
    if COMMENT_START.find(script).is_none() {
        return false;
    }
    let tail = &script[memmem::rfind(script, b"-->").unwrap_or(0)..];
    COMMENT_START.find(tail).is_some_and(|at| contains_ignoring_case(&tail[at..], "<script"))
}

/// Makes a `Skim` from a page's tags, which it is fed in order.
pub(crate) struct Skimmer<'a> {
    html: &'a [u8],
    agent: &'a str,
    skim: Skim,
    has_given_up: bool,
    /// The open elements of an `<svg>` or a `<math>`, from that one on.
    foreign: Vec<Name>,
    /// Whether one of the `SHAPES` has been opened as an element of HTML, which its end tag in SVG would close.
    has_html_shape: bool,
    is_in_select: bool,
    /// A template's content is not part of the page.
    template_depth: usize,
    has_table: bool,
    /// Whether the title or the base may be in a table. A later one that is misplaced there would move before it.
    may_be_overtaken: bool,
    noscripts: Noscripts,
}

impl<'a> Skimmer<'a> {
    pub fn new(html: &'a [u8], agent: &'a str) -> Self {
        Self {
            html,
            agent,
            skim: Skim::default(),
            has_given_up: memchr(0, html).is_some(),
            foreign: Vec::new(),
            has_html_shape: false,
            is_in_select: false,
            template_depth: 0,
            has_table: false,
            may_be_overtaken: false,
            noscripts: Noscripts::default(),
        }
    }

    pub fn give_up(&mut self) {
        self.has_given_up = true;
    }

    /// Returns the skim, unless it has given up.
    pub fn finish(self) -> Option<Skim> {
        (!self.has_given_up).then_some(self.skim)
    }

    /// Whether the text up to the end tag is to be passed to `add` with this tag.
    #[inline(always)]
    pub fn starts_raw_text(&self, tag: &Tag, kind: Kind) -> bool {
        kind.is_raw_text && !tag.is_end && (self.foreign.is_empty() || !tag.closes_itself())
    }

    /// Takes a `<!…>` or the like, with all that follows it. In SVG and MathML, a CDATA section may hold a `>`.
    pub fn add_declaration(&mut self, rest: &[u8]) {
        if !self.foreign.is_empty() && rest.starts_with(b"<![") {
            self.give_up();
        }
    }

    #[inline(always)]
    pub fn add(&mut self, tag: &Tag, kind: Kind, raw_text: &[u8]) {
        if self.has_given_up {
            return;
        }
        let outcome = if self.foreign.is_empty() {
            self.has_html_shape |= kind.is_shape;
            if kind.is_noted { self.add_noted(tag, raw_text) } else { Some(()) }
        } else if tag.is_end {
            self.end_foreign(tag, kind)
        } else {
            self.start_foreign(tag, kind, raw_text)
        };
        self.has_given_up = outcome.is_none();
    }

    /// Takes a tag of HTML. Like the next two methods, it returns None to give up.
    fn add_noted(&mut self, tag: &Tag, raw_text: &[u8]) -> Option<()> {
        match tag.name.bytes() {
            b"select" if tag.is_end => self.is_in_select = false,
            // Parsers differ in which elements they allow in a `<select>`.
            _ if self.is_in_select => return None,
            b"template" if tag.is_end => self.template_depth = self.template_depth.saturating_sub(1),
            _ if tag.is_end => {}
            b"template" if tag.starts_shadow_tree() => return None,
            b"template" => self.template_depth += 1,
            b"frameset" | b"frame" | b"plaintext" => return None,
            b"noscript" if self.noscripts.unclosed_part(&self.html[tag.span.end..]).is_some() => return None,
            b"col" if self.template_depth > 0 => return None,
            b"script" if hides_its_end(raw_text) => return None,
            b"table" => self.has_table = true,
            b"svg" | b"math" if !tag.closes_itself() => self.foreign.push(tag.name),
            b"select" => self.is_in_select = true,
            _ => self.collect(tag, raw_text)?,
        }
        Some(())
    }

    /// Takes an end tag in an `<svg>` or a `<math>`. It must not close anything outside that.
    fn end_foreign(&mut self, tag: &Tag, kind: Kind) -> Option<()> {
        let innermost = *self.foreign.last()?;
        if innermost == tag.name {
            return self.foreign.pop().map(|_| ());
        }
        if innermost.bytes() == b"div" || !tag.name.is_whole() || self.foreign.len() > MAX_FOREIGN_DEPTH {
            return None;
        }
        match self.foreign.iter().rposition(|&open| open == tag.name) {
            Some(depth) => self.foreign.truncate(depth),
            None if kind.is_shape && !self.has_html_shape => {}
            None => return None,
        }
        Some(())
    }

    /// Takes a start tag in an `<svg>` or a `<math>`, which must hold no HTML but the `<div>` of some icons.
    fn start_foreign(&mut self, tag: &Tag, kind: Kind, raw_text: &[u8]) -> Option<()> {
        let parent = *self.foreign.last()?;
        if tag.name.bytes() == b"div"
            && parent.bytes() == b"foreignobject"
            && self.foreign[0].bytes() == b"svg"
        {
            self.foreign.push(tag.name);
            return Some(());
        }
        #[rustfmt::skip]
        let holds_html = matches!(parent.bytes(),
            b"div" | b"desc" | b"foreignobject" | b"annotation-xml" | b"mi" | b"mn" | b"mo" | b"ms" | b"mtext");
        if holds_html || kind.ends_foreign_content {
            return None;
        }
        // These elements are ordinary ones here, so their text must read the same with and without tags.
        let is_plain_text = || memchr(b'<', raw_text).is_none();
        match tag.name.bytes() {
            b"svg" | b"math" => {}
            b"style" if is_plain_text() || is_one_cdata_section(raw_text) => {}
            b"title" if is_plain_text() && parent.bytes() == b"svg" => {}
            b"script" if memchr2(b'<', b'&', raw_text).is_none() => self.collect(tag, raw_text)?,
            b"title" | b"a" if is_plain_text() => self.collect(tag, raw_text)?,
            _ if kind.is_noted => return None,
            _ => {}
        }
        if !tag.closes_itself() {
            self.foreign.push(tag.name);
        }
        Some(())
    }

    fn collect(&mut self, tag: &Tag, raw_text: &[u8]) -> Option<()> {
        if self.template_depth > 0 {
            return Some(());
        }
        let (name, skim) = (tag.name.bytes(), &mut self.skim);
        if name == b"title" || name == b"base" {
            let is_first = if name == b"title" { skim.title.is_none() } else { skim.base_href.is_none() };
            if !is_first && self.may_be_overtaken {
                return None;
            }
            self.may_be_overtaken |= is_first && self.has_table;
        }
        match name {
            b"title" if skim.title.is_none() => {
                skim.title = Some(as_text(decoded(raw_text, Context::General)))
            }
            b"script" => {
                let start = &raw_text[..raw_text.len().min(MAX_SCRIPT_BYTES + 1)];
                skim.add_script(|| as_text(with_line_feeds(start)));
            }
            _ => {
                let reads_xlink = !self.foreign.is_empty();
                let element = Element { name, attributes: &tag.attributes, is_decoded: false, reads_xlink };
                skim.collect(&element, self.agent);
            }
        }
        Some(())
    }
}

/// Whether a text has no markup but a CDATA section, and none within that.
fn is_one_cdata_section(text: &[u8]) -> bool {
    let content = memchr(b'<', text).and_then(|at| text[at..].strip_prefix(b"<![CDATA["));
    content.is_some_and(|rest| memchr(b'<', rest).is_none() && memmem::find(rest, b"]]>").is_some())
}
