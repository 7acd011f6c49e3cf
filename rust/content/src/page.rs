//! A parsed page: its DOM, its layout, its blocks, and what its head says.

use std::borrow::Cow;

use super::blocks::Blocks;
use super::dom::{Dom, Id};
use super::head::Head;
use super::layout::{Display, Layout, is_dialog};
use super::names::Names;
use super::words;
use html::document::scan_repaired;

/// A longer block is no headline.
const MAX_HEADLINE_WORDS: f32 = 40.0;

/// A page with more tags could need a gigabyte of memory.
const MAX_TAGS: usize = 1_000_000;

pub struct Page<'a> {
    pub dom: Dom<'a>,
    pub names: Names,
    pub layout: Layout,
    pub blocks: Blocks,
    pub head: Head,
    /// The block that holds the page's own heading, rather than that of the site or of a section.
    pub headline: Option<usize>,
}

impl Page<'_> {
    /// Parses a page and passes it to `read`. The error is the name of a limit that the page exceeds.
    pub fn with<T>(html: &str, read: impl FnOnce(&Page) -> T) -> Result<T, &'static str> {
        if html.len() > MAX_TAGS && memchr::memchr_iter(b'<', html.as_bytes()).count() > MAX_TAGS {
            return Err("too_many_tags");
        }
        let (repaired, scan) = scan_repaired(html.as_bytes(), false, "", None);
        if let Some(limit) = scan.limit_error {
            return Err(limit);
        }
        let html = match &repaired {
            Cow::Owned(bytes) => str::from_utf8(bytes).unwrap_or(html),
            Cow::Borrowed(_) => html,
        };
        let dom = Dom::parse(html);
        let names = Names::of(&dom);
        let layout = Layout::of(&dom, &names);
        let (blocks, head) = (Blocks::of(&dom, &layout), Head::of(&dom));
        let mut page = Page { dom, names, layout, blocks, head, headline: None };
        page.headline = page.find_headline();
        Ok(read(&page))
    }

    /// Returns the level of the heading that a block is in.
    pub fn heading_level(&self, block: usize) -> Option<u8> {
        let mut around = self.dom.lineage(self.blocks.list[block].element).take(3);
        around.find_map(|id| self.dom.heading_level(id))
    }

    pub fn display_of(&self, block: usize) -> Display {
        self.layout.display[self.blocks.list[block].element]
    }

    /// Takes the heading that agrees best with the page's titles. An `<h1>` needs no agreement.
    fn find_headline(&self) -> Option<usize> {
        let (start_of_title, end_of_title) = split_title(&self.head.title);
        let titles =
            [self.head.title.as_str(), start_of_title, self.head.meta("og:title").unwrap_or_default()];
        let titles = titles.map(words::hashes);
        let site_name = self.head.meta("og:site_name").unwrap_or(end_of_title);
        let mut best = None;
        let mut best_score = 0.3;
        for (number, block) in self.blocks.list.iter().enumerate() {
            let level = self.heading_level(number);
            let could_be_title = block.words >= 4.0 && block.link.is_none();
            if !(0.5..=MAX_HEADLINE_WORDS).contains(&block.words) || level.is_none() && !could_be_title {
                continue;
            }
            let words = words::hashes(&block.text);
            let agreement = titles.iter().map(|title| agreement(&words, title)).fold(0.0, f32::max);
            let mut score =
                agreement + level.map_or(-0.45, |level| [0.6, -0.2, -0.3][usize::from(level.min(3)) - 1]);
            if block.link.is_some() {
                score -= 0.15;
            }
            if score > best_score && self.dom.lineage(block.element).any(|id| is_dialog(&self.dom, id)) {
                score -= 0.5;
            }
            if self.is_home_link(block.link) || block.text.eq_ignore_ascii_case(site_name) {
                score -= 0.8;
            }
            if score > best_score {
                (best, best_score) = (Some(number), score);
            }
        }
        best
    }

    fn is_home_link(&self, link: Option<Id>) -> bool {
        let Some(href) = link.and_then(|link| self.dom.attribute(link, "href")) else { return false };
        href == "/"
            || href.split_once("//").is_some_and(|(_, rest)| !rest.trim_end_matches('/').contains('/'))
    }
}

/// Splits off what is likely the site's name: a last part of the title that is the shorter one.
fn split_title(title: &str) -> (&str, &str) {
    let splits = [" | ", " - ", " – ", " — ", " · "].into_iter().filter_map(|mark| title.rsplit_once(mark));
    splits
        .min_by_key(|(_, end)| end.len())
        .filter(|(start, end)| end.len() < start.len())
        .unwrap_or((title, ""))
}

/// Returns the F1 of two lists of words.
pub fn agreement(words: &[u64], other: &[u64]) -> f32 {
    let shared = words.iter().filter(|word| other.contains(word)).count().min(other.len());
    2.0 * shared as f32 / (words.len() + other.len()).max(1) as f32
}
