//! A site's template: the blocks that its pages repeat, and the element in which they put their content.
//!
//! Of what a page keeps when it is read alone, a template removes only what other pages have too.

pub mod learning;
mod places;

use std::ops::Range;

use foldhash::HashSet;

use super::declared::Declared;
use crate::dom::Id;
use crate::layout::Display;
use crate::model::columns::Sums;
use crate::page::Page;
use crate::words::is_price;
pub use learning::MIN_PAGES;
use places::{MIN_SENTENCE_WORDS, elements, key};

#[derive(Default)]
pub struct Template {
    /// The keys of the repeated blocks, in order.
    pub repeated: Vec<u64>,
    /// Those of them that are on all pages.
    pub universal: Vec<u64>,
    /// The hash of the path to the element that holds the content and nothing else, if the site has one.
    pub container: Option<u64>,
}

impl Template {
    /// Returns the blocks that belong to the template. None do on a page that would be left with nothing.
    pub fn repeated_blocks(&self, page: &Page) -> Vec<bool> {
        let blocks = &page.blocks.list;
        if self.repeated.is_empty() {
            return vec![false; blocks.len()];
        }
        let is_among = |keys: &[u64], number: usize| keys.binary_search(&key(page, number)).is_ok();
        // A small site's listings can repeat a post's headline and text. On its own page, that text stays.
        let is_quoted = page.headline.is_some_and(|headline| {
            is_among(&self.repeated, headline) && !is_among(&self.universal, headline)
        });
        let known = if is_quoted { &self.universal } else { &self.repeated };
        // Many products of a shop can have the same price, which is still a fact about each.
        let is_repeated = |number: usize| {
            page.display_of(number) != Display::Code
                && !is_price(&blocks[number].text)
                && is_among(known, number)
        };
        let mut repeated: Vec<_> = (0..blocks.len()).map(is_repeated).collect();
        if blocks.iter().zip(&repeated).all(|(block, &is_repeated)| is_repeated || block.words == 0.0) {
            repeated.fill(false);
        }
        repeated
    }

    /// Takes the whole container if the page's content is in it, and then settles the repeated blocks.
    pub fn apply(&self, page: &Page, declared: &Declared, repeated: &[bool], kept: &mut [bool]) {
        let blocks = &page.blocks.list;
        let holds_content = |range: &Range<usize>| own_words(page, repeated, kept).share(range) >= 0.5;
        let container = self.container_in(page).filter(holds_content);
        if let Some(container) = &container {
            take_container(page, declared, container, kept);
        }
        let content = container.unwrap_or(0..blocks.len());
        let own = own_words(page, repeated, kept);
        let has_own = |range: Range<usize>| own.over(&range) > 0.0;
        // The last card of a listing ends with the same label as those before it.
        let mut labels = HashSet::default();
        for number in (0..blocks.len()).filter(|&number| repeated[number] && blocks[number].words > 0.0) {
            let block = &blocks[number];
            let is_label =
                block.words < MIN_SENTENCE_WORDS && block.link.is_none() && content.contains(&number);
            let is_amid_content = is_label && has_own(content.start..number) && has_own(number..content.end);
            let is_heading =
                page.heading_level(number).is_some() && has_own(number..blocks.len().min(number + 2));
            let is_part_of_content = is_amid_content
                || labels.contains(&block.text)
                || content.contains(&number) && is_entry(page, number, &own);
            kept[number] = is_label && is_heading || kept[number] && is_part_of_content;
            if kept[number] && is_amid_content {
                labels.insert(&block.text);
            }
        }
        drop_empty_sections(page, repeated, kept);
    }

    fn container_in(&self, page: &Page) -> Option<Range<usize>> {
        let wanted = self.container?;
        elements(page).into_iter().find(|(path, _)| *path == wanted).map(|(_, range)| range)
    }
}

/// Returns the sums of the words that are kept and are not the template's.
fn own_words(page: &Page, repeated: &[bool], kept: &[bool]) -> Sums {
    let blocks = page.blocks.list.iter().enumerate();
    Sums::of(blocks.map(|(number, block)| if kept[number] && !repeated[number] { block.words } else { 0.0 }))
}

/// Keeps all of the container. Outside it, only two things are dropped: what the container says too, as a
/// table of contents does, and the links to the previous and the next page.
fn take_container(page: &Page, declared: &Declared, container: &Range<usize>, kept: &mut [bool]) {
    let (dom, blocks) = (&page.dom, &page.blocks.list);
    for number in container.clone() {
        kept[number] |= !declared.is_boilerplate[number];
    }
    let inside: HashSet<_> =
        container.clone().filter(|&number| kept[number]).map(|number| &blocks[number].text).collect();
    let is_neighbour = |&id: &Id| matches!(dom.attribute(id, "rel"), Some("prev" | "next"));
    let neighbours: HashSet<_> =
        dom.ids().filter(is_neighbour).filter_map(|id| dom.attribute(id, "href")).collect();
    for number in (0..container.start).chain(container.end..blocks.len()) {
        let block = &blocks[number];
        let href = block
            .link
            .filter(|_| block.link_words >= block.words)
            .and_then(|link| dom.attribute(link, "href"));
        kept[number] &= !inside.contains(&block.text) && href.is_none_or(|href| !neighbours.contains(href));
    }
}

/// Whether a block is an entry in a list of the page's own, such as the type that a function returns.
fn is_entry(page: &Page, number: usize, own: &Sums) -> bool {
    let dom = &page.dom;
    dom.lineage(page.blocks.list[number].element).take(2).any(|id| match dom.name(id) {
        "li" => own.over(&page.blocks.of_node[dom.parent(id)]) > 0.0,
        "dt" | "dd" => true,
        _ => false,
    })
}

/// Drops each repeated heading under which the template has left nothing.
fn drop_empty_sections(page: &Page, repeated: &[bool], kept: &mut [bool]) {
    let mut is_section_empty = true;
    for number in (0..kept.len()).rev() {
        if page.heading_level(number).is_none() {
            is_section_empty &= !kept[number] || page.blocks.list[number].words == 0.0;
            continue;
        }
        let is_emptied = is_section_empty && repeated.get(number + 1) == Some(&true) && !kept[number + 1];
        kept[number] &= !(repeated[number] && is_emptied);
        is_section_empty = true;
    }
}
