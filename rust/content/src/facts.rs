//! Collects what an audit needs to know of a page: its head, its headings, its links and what it loads.

use encoding_rs::Encoding;
use foldhash::HashSet;
use xxhash_rust::xxh3::Xxh3;

use crate::dom::{Dom, Id};
use crate::model::TRAINED;
use crate::page::Page;
use crate::select::{self, template::Template};
use crate::words::{collapse_spaces, is_blank, is_space};
use bloomcore::links::MAX_URL_BYTES;
use bloomcore::url::{Base, UrlError, UrlParts};
use html::page::MAX_LINKS;

const MAX_LINK_CHARS: usize = 200;
const MAX_HEADING_CHARS: usize = 1000;
/// A long `<base>` and many links could give far more text than the page has. Later URLs are dropped.
const MAX_URL_BYTES_IN_ALL: usize = 30_000_000;
/// A `<link>` with one of these relations makes a browser load its target.
const LOADING_RELATIONS: [&str; 5] = ["stylesheet", "icon", "preload", "modulepreload", "manifest"];
const MOVED_FROM_HEAD: [&str; 9] =
    ["base", "iframe", "img", "link", "meta", "noscript", "script", "style", "title"];

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Link {
    /// A fetch URL. It keeps a fragment that may be a route, such as `#/guide`.
    pub url: String,
    pub text: String,
    pub is_nofollow: bool,
}

/// A `<link>` that names a canonical or a translation.
pub struct Declaration {
    pub href: String,
    /// It is None for a canonical.
    pub language: Option<String>,
    pub is_in_head: bool,
}

#[derive(Default)]
pub struct Facts {
    pub title_count: usize,
    pub descriptions: Vec<String>,
    pub first_h1: Option<String>,
    /// The level of each heading that has text, as a digit.
    pub heading_levels: String,
    pub declarations: Vec<Declaration>,
    pub images: usize,
    /// The `src` of each image that has no `alt` attribute, and is neither hidden nor labelled otherwise.
    pub images_without_alt: Vec<String>,
    /// The tag and the URL of each thing that the page loads.
    pub resources: Vec<(String, String)>,
    /// The distinct links of `<a>`, `<area>` and frames.
    pub links: Vec<Link>,
    /// The href and the text of each link that is no valid URL.
    pub invalid_links: Vec<(String, String)>,
    /// The distinct URLs and fragments of those links whose fragment must name an element.
    pub fragments: Vec<(String, String)>,
    /// All that a fragment may name.
    pub element_names: Vec<String>,
    /// The number of words in the main content.
    pub words: usize,
    /// The hash of the main content's text without the page's own origin, if there is any.
    pub text_hash: Option<u128>,
}

impl Facts {
    pub fn of(page: &Page, url: &str, encoding: &'static Encoding) -> Result<Self, UrlError> {
        let own = Base::parse(url)?;
        let base = page.head.base.as_ref().and_then(|href| own.rebase(href, encoding).ok()).unwrap_or(own);
        let (dom, bytes_left) = (&page.dom, MAX_URL_BYTES_IN_ALL);
        let (head_end, facts) = (end_of_head(dom), Self::default());
        let mut collector = Collector { dom, base, encoding, bytes_left, head_end, heading_end: 0, facts };
        let mut id = 0;
        while id < dom.ids().end {
            collector.visit(id);
            let is_inert = dom.name(id) == "template" && dom.attribute(id, "shadowrootmode").is_none();
            id = if is_inert { dom.subtree(id).end } else { id + 1 };
        }
        let mut facts = collector.facts;
        drop_repeats(&mut facts.links);
        drop_repeats(&mut facts.fragments);
        drop_repeats(&mut facts.resources);
        drop_repeats(&mut facts.invalid_links);
        facts.add_main_content(page, &UrlParts::of(url).origin());
        Ok(facts)
    }

    fn add_main_content(&mut self, page: &Page, origin: &str) {
        let kept = select::find(page, &TRAINED, &Template::default());
        let (mut words, mut hasher) = (0.0, Xxh3::new());
        for (block, _) in
            page.blocks.list.iter().zip(kept).filter(|(block, is_kept)| *is_kept && block.words > 0.0)
        {
            words += block.words;
            block.text.split(origin).for_each(|part| hasher.update(part.as_bytes()));
            hasher.update(b" ");
        }
        self.words = words.ceil() as usize;
        self.text_hash = (self.words > 0).then(|| hasher.digest128());
    }
}

struct Collector<'a> {
    dom: &'a Dom<'a>,
    base: Base,
    encoding: &'static Encoding,
    bytes_left: usize,
    head_end: Id,
    /// The first node after the latest heading. A heading inside another does not count.
    heading_end: Id,
    facts: Facts,
}

impl Collector<'_> {
    fn visit(&mut self, id: Id) {
        let dom = self.dom;
        self.facts.element_names.extend(dom.decoded(id, "id").map(String::from));
        match dom.name(id) {
            "a" | "area" => {
                self.facts.element_names.extend(dom.decoded(id, "name").map(String::from));
                self.add_link(id, if dom.attribute(id, "href").is_some() { "href" } else { "xlink:href" });
            }
            "iframe" | "frame" => {
                self.add_link(id, "src");
                self.add_resources(id, &["src"]);
            }
            "img" => self.add_image(id),
            "script" | "audio" | "video" | "source" | "track" | "embed" | "object" => {
                self.add_resources(id, &["src", "srcset", "poster", "data"]);
            }
            "link" => self.add_link_element(id),
            "title" if !dom.lineage(id).any(|each| dom.name(each) == "svg") => self.facts.title_count += 1,
            "meta" if self.has_word(id, "name", "description") => {
                self.facts
                    .descriptions
                    .push(collapse_spaces(&dom.decoded(id, "content").unwrap_or_default()));
            }
            _ => self.add_if_heading(id),
        }
    }

    fn has_word(&self, id: Id, attribute: &str, word: &str) -> bool {
        let mut words = self.dom.attribute(id, attribute).unwrap_or_default().split_ascii_whitespace();
        words.any(|each| each.eq_ignore_ascii_case(word))
    }

    fn add_if_heading(&mut self, id: Id) {
        let Some(level) = self.dom.heading_level(id).filter(|_| id >= self.heading_end) else { return };
        self.heading_end = self.dom.subtree(id).end;
        let text = label(self.dom, id, MAX_HEADING_CHARS);
        if !text.is_empty() {
            self.facts.heading_levels.push(char::from(b'0' + level));
            if level == 1 {
                self.facts.first_h1.get_or_insert(text);
            }
        }
    }

    fn add_link(&mut self, id: Id, attribute: &str) {
        let Some(href) = self.dom.decoded(id, attribute) else { return };
        if self.facts.links.len() + self.facts.invalid_links.len() >= MAX_LINKS {
            return;
        }
        let text = label(self.dom, id, MAX_LINK_CHARS);
        let mut url = match self.resolve(&href) {
            Ok(Some(url)) => url,
            Err(UrlError::Malformed(_)) => return self.facts.invalid_links.push((href.into(), text)),
            Ok(None) | Err(UrlError::NotHttp) => return,
        };
        let fragment = href.trim().split_once('#').map_or("", |(_, fragment)| fragment);
        // A text fragment, which follows `:~:`, names no element, and `top` needs none.
        let name = fragment.split(":~:").next().unwrap_or_default();
        if fragment.starts_with(['/', '!']) {
            url.extend(["#", fragment]);
        } else if !name.is_empty() && !name.eq_ignore_ascii_case("top") {
            self.facts.fragments.push((url.clone(), name.into()));
        }
        self.facts.links.push(Link { url, text, is_nofollow: self.has_word(id, "rel", "nofollow") });
    }

    fn add_link_element(&mut self, id: Id) {
        let dom = self.dom;
        let Some(href) = dom.decoded(id, "href") else { return };
        let language = dom.decoded(id, "hreflang").filter(|_| self.has_word(id, "rel", "alternate"));
        if language.is_some() || self.has_word(id, "rel", "canonical") {
            self.facts.declarations.push(Declaration {
                href: href.trim().into(),
                language: language.map(|code| code.trim().into()),
                is_in_head: id < self.head_end,
            });
        } else if LOADING_RELATIONS.iter().any(|relation| self.has_word(id, "rel", relation)) {
            self.add_resources(id, &["href"]);
        }
    }

    fn add_image(&mut self, id: Id) {
        let dom = self.dom;
        self.facts.images += 1;
        self.add_resources(id, &["src", "srcset"]);
        let has_text =
            ["alt", "aria-label", "aria-labelledby"].iter().any(|name| dom.attribute(id, name).is_some());
        let needs_none = matches!(dom.attribute(id, "role"), Some("presentation" | "none"))
            || matches!(dom.attribute(id, "width"), Some("0" | "1"))
            || dom.attribute(id, "aria-hidden") == Some("true");
        if !has_text && !needs_none {
            let source = ["data-src", "src"].iter().find_map(|name| dom.decoded(id, name));
            self.facts.images_without_alt.push(source.unwrap_or_default().into());
        }
    }

    fn add_resources(&mut self, id: Id, attributes: &[&str]) {
        for &name in attributes {
            let Some(value) = self.dom.decoded(id, name) else { continue };
            let hrefs = if name == "srcset" { hrefs_in_srcset(&value) } else { vec![value.trim()] };
            for href in hrefs.into_iter().filter(|href| !href.is_empty()) {
                if let Ok(Some(url)) = self.resolve(href) {
                    self.facts.resources.push((self.dom.name(id).into(), url));
                }
            }
        }
    }

    /// Returns None for a URL that is too long, or that comes after too many others.
    fn resolve(&mut self, href: &str) -> Result<Option<String>, UrlError> {
        if self.bytes_left == 0 {
            return Ok(None);
        }
        let url = self.base.join(href, self.encoding)?;
        self.bytes_left = self.bytes_left.saturating_sub(url.len());
        Ok(Some(url).filter(|url| url.len() <= MAX_URL_BYTES))
    }
}

/// Returns the first node after the head, as a browser that runs scripts sees it.
///
/// The DOM is built without scripts. There a tracking pixel in a `<noscript>` ends the head, and moves the rest
/// of it to the start of the body.
fn end_of_head(dom: &Dom) -> Id {
    let (Some(head), Some(body)) = (dom.find(0, "head"), dom.find(0, "body")) else { return dom.ids().end };
    if dom.child_elements(head).last().is_none_or(|last| dom.name(last) != "noscript") {
        return body;
    }
    let is_moved = |id: Id| match dom.name(id) {
        "" => is_blank(dom.own_text(id)),
        name => MOVED_FROM_HEAD.contains(&name),
    };
    dom.children(body).find(|&id| !is_moved(id)).unwrap_or(dom.ids().end)
}

/// Returns the start of an element's text, or else of what describes it or its image.
fn label(dom: &Dom, id: Id, max_chars: usize) -> String {
    let mut text = String::new();
    let pieces = dom
        .subtree(id)
        .map(|each| if matches!(dom.name(each), "br" | "div" | "p") { " " } else { dom.own_text(each) });
    let mut is_after_space = true;
    // A heading of a manual often ends in a link to itself, which only shows a pilcrow.
    for letter in pieces.filter(|&piece| piece != "¶").flat_map(str::chars) {
        if !(is_space(letter) && is_after_space) {
            text.push(if is_space(letter) { ' ' } else { letter });
        }
        is_after_space = is_space(letter);
        if text.len() > char::MAX.len_utf8() * max_chars {
            break;
        }
    }
    if text.is_empty() {
        let names = ["alt", "aria-label", "title"];
        let described = dom.subtree(id).flat_map(|each| names.map(|name| dom.decoded(each, name))).flatten();
        text = described
            .map(|value| collapse_spaces(&value))
            .find(|value| !value.is_empty())
            .unwrap_or_default();
    }
    text.trim_end().chars().take(max_chars).collect()
}

/// Splits a `srcset`. A URL may hold commas, but no white space.
fn hrefs_in_srcset(mut rest: &str) -> Vec<&str> {
    let mut hrefs = Vec::new();
    while !rest.is_empty() {
        rest = rest.trim_start_matches(|letter: char| letter == ',' || letter.is_ascii_whitespace());
        let (href, after) =
            rest.split_once(|letter: char| letter.is_ascii_whitespace()).unwrap_or((rest, ""));
        hrefs.push(href.trim_end_matches(','));
        rest = if href.ends_with(',') { after } else { after.split_once(',').map_or("", |(_, next)| next) };
    }
    hrefs
}

fn drop_repeats<T: Eq + std::hash::Hash>(items: &mut Vec<T>) {
    let mut seen = HashSet::default();
    let are_first: Vec<_> = items.iter().map(|item| seen.insert(item)).collect();
    drop(seen);
    let mut are_first = are_first.into_iter();
    items.retain(|_| are_first.next() == Some(true));
}
