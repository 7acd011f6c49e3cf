//! What a page's own tags, roles and classes declare to be content or boilerplate.

use std::ops::Range;

use super::bars;
use crate::dom::Id;
use crate::layout::is_dialog;
use crate::model::columns::Sums;
use crate::page::Page;

/// An element with one of these words in its name is boilerplate wherever it stands.
const INSERT_WORDS: [&str; 11] = [
    "ad",
    "ads",
    "breadcrumb",
    "breadcrumbs",
    "comments",
    "consent",
    "cookie",
    "newsletter",
    "related",
    "share",
    "social",
];
/// An element with one of these is boilerplate outside the declared content, or if it is mostly links.
#[rustfmt::skip]
const FRAME_WORDS: [&str; 12] = [
    "banner", "copyright", "footer", "header", "masthead", "nav", "navbar", "navfooter", "navheader",
    "navigation", "pagination", "sidebar",
];

/// The bits of `Declared::names`.
const INSERT: u32 = 1;
const FRAME: u32 = 2;
const MENU: u32 = 4;
const FOOTNOTE: u32 = 8;

pub struct Declared {
    /// The blocks of the page's `<main>`, or of its only `<article>`.
    pub root: Option<Range<usize>>,
    pub is_boilerplate: Vec<bool>,
    /// The bars and dialogs among the boilerplate, which are left out whatever their scores.
    pub is_excluded: Vec<bool>,
    names: Vec<u32>,
    words: Sums,
    link_words: Sums,
}

impl Declared {
    pub fn of(page: &Page) -> Self {
        let (dom, blocks) = (&page.dom, &page.blocks);
        let bars = bars::find(page);
        let mut declared = Self {
            root: None,
            is_boilerplate: bars.clone(),
            is_excluded: bars,
            names: page.names.matches(&[&INSERT_WORDS, &FRAME_WORDS, &["menu"], &["footnote", "footnotes"]]),
            words: Sums::of(blocks.list.iter().map(|block| block.words)),
            link_words: Sums::of(blocks.list.iter().map(|block| block.link_words)),
        };
        declared.root = declared.find_root(page);
        let mut id = 1;
        while id < dom.ids().end {
            let range = &blocks.of_node[id];
            let holds_whole_blocks = !range.is_empty() && id <= blocks.list[range.start].element;
            let is_boilerplate = holds_whole_blocks && declared.marks_boilerplate(page, id);
            if is_boilerplate {
                declared.is_boilerplate[range.clone()].fill(true);
                if is_dialog(dom, id) && page.headline.is_some_and(|headline| !range.contains(&headline)) {
                    declared.is_excluded[range.clone()].fill(true);
                }
            }
            id = if is_boilerplate || range.is_empty() { dom.subtree(id).end } else { id + 1 };
        }
        declared
    }

    /// Returns the blocks of the root that are neither boilerplate nor lists of links. If that leaves almost
    /// nothing, less is dropped, since an index is all links and an unclosed `<nav>` holds a whole page.
    pub fn content(&self, page: &Page, is_repeated: &[bool]) -> Vec<bool> {
        let blocks = &page.blocks.list;
        let root = self.root.clone().unwrap_or(0..blocks.len());
        let in_root: Vec<_> =
            (0..blocks.len()).map(|number| root.contains(&number) && !self.is_excluded[number]).collect();
        let unmarked: Vec<_> = in_root.iter().zip(&self.is_boilerplate).map(|(a, b)| *a && !b).collect();
        let mut prose = unmarked.clone();
        for id in page.dom.ids().filter(|&id| self.root.is_none() && self.is_link_list(page, id)) {
            prose[page.blocks.of_node[id].clone()].fill(false);
        }
        let is_enough = |kept: &Vec<bool>| {
            let own = (0..blocks.len()).filter(|&number| kept[number] && !is_repeated[number]);
            let words: f32 = own.map(|number| blocks[number].words).sum();
            words >= 30.0 || words > 0.0 && 10.0 * words >= self.words.over(&root)
        };
        [prose, unmarked].into_iter().find(is_enough).unwrap_or(in_root)
    }

    fn find_root(&self, page: &Page) -> Option<Range<usize>> {
        let dom = &page.dom;
        let words = |id: &Id| self.words.over(&page.blocks.of_node[*id]);
        let with_text = || dom.ids().filter(|id| words(id) > 0.0);
        let is_main = |&id: &Id| dom.name(id) == "main" || dom.attribute(id, "role") == Some("main");
        let main = with_text().filter(is_main).max_by(|a, b| words(a).total_cmp(&words(b)));
        let sole_article = || {
            let mut articles = with_text().filter(|&id| dom.name(id) == "article");
            let prose = |id: Id| self.prose(&page.blocks.of_node[id]);
            articles.next().filter(|&id| articles.next().is_none() && 2.0 * prose(id) > prose(0))
        };
        main.or_else(sole_article).map(|id| page.blocks.of_node[id].clone())
    }

    fn prose(&self, blocks: &Range<usize>) -> f32 {
        self.words.over(blocks) - self.link_words.over(blocks)
    }

    fn is_link_list(&self, page: &Page, id: Id) -> bool {
        let blocks = &page.blocks.of_node[id];
        matches!(page.dom.name(id), "div" | "ul" | "ol" | "p" | "table" | "td" | "center" | "section")
            && 10.0 * self.prose(blocks) < self.words.over(blocks)
            && self.prose(blocks) < 15.0
            && page.blocks.list[blocks.clone()].iter().take(20).map(|block| block.links).sum::<f32>() >= 3.0
    }

    fn marks_boilerplate(&self, page: &Page, id: Id) -> bool {
        let (dom, blocks) = (&page.dom, &page.blocks.of_node[id]);
        let (name, role) = (dom.name(id), dom.attribute(id, "role").unwrap_or_default());
        let holds_root =
            self.root.as_ref().is_some_and(|root| blocks.start <= root.start && root.end <= blocks.end);
        if holds_root
            || self.names[id] & FOOTNOTE != 0
            || matches!(name, "html" | "body")
            || dom.heading_level(id).is_some()
        {
            return false;
        }
        if name == "nav"
            || matches!(role, "navigation" | "banner" | "contentinfo" | "search")
            || is_dialog(dom, id)
        {
            return true;
        }
        if name == "button" {
            return role != "tab"
                && dom.attribute(id, "aria-expanded").is_none()
                && dom.attribute(id, "aria-controls").is_none();
        }
        let is_in_root = self.root.as_ref().is_some_and(|root| root.contains(&blocks.start));
        let is_mostly_links = 2.0 * self.prose(blocks) < self.words.over(blocks);
        let is_minor =
            2.0 * self.prose(blocks) < self.prose(&page.blocks.of_node[0]) || self.words.over(blocks) < 30.0;
        // In a manual, the id of a section or an entry is made from its heading, which may be about cookies.
        let is_named = |bit: u32| {
            self.names[id] & bit != 0
                && !matches!(name, "section" | "dt" | "dl")
                && !dom.has_class(id, &["section"])
        };
        let is_frame = matches!(name, "header" | "aside" | "form" | "noscript") || role == "complementary";
        if name == "footer" {
            !dom.lineage(id).any(|each| dom.name(each) == "blockquote")
        } else if is_frame || is_named(FRAME) {
            is_mostly_links && dom.find(id, "h1").is_none() || !is_in_root && is_minor
        } else {
            is_named(INSERT) && is_minor || is_mostly_links && is_named(MENU)
        }
    }
}
