//! Mends the model's choice, so that the content reads as a whole.

use std::ops::Range;

use foldhash::HashMap;

use super::declared::Declared;
use crate::admonitions::Admonition;
use crate::layout::Display;
use crate::model::columns::Sums;
use crate::page::Page;

/// A list of short items is kept whole if this share of its words is kept.
const MIN_LIST_SHARE: f32 = 0.6;
const MAX_ITEM_WORDS: f32 = 30.0;
/// Code this many blocks from the content belongs to it.
const MAX_CODE_DISTANCE: usize = 3;
/// A shorter block may well come twice.
const MIN_REPEAT_WORDS: f32 = 8.0;
const MAX_SHORT_ROOT_WORDS: f32 = 100.0;

pub fn mend(page: &Page, declared: &Declared, kept: &mut [bool]) {
    drop_repeats(page, kept);
    let mut choice = Choice { page, declared, kept };
    choice.add_short_root();
    choice.complete_lists_and_tabs();
    choice.add_closing_list();
    choice.add_code_and_tables();
    choice.add_headings();
}

/// Keeps each block without words, such as an image, if most of the text around it is kept.
pub fn add_images(page: &Page, declared: &Declared, kept: &mut [bool]) {
    let mut choice = Choice { page, declared, kept };
    let (words, kept_words) = choice.word_sums();
    let (first, last) = choice.bounds();
    let start = page.headline.map_or(0, |headline| headline.min(first));
    for (number, block) in page.blocks.list.iter().enumerate().filter(|(_, block)| block.words == 0.0) {
        // A caption is often left out, and says nothing about its image.
        let mut around = page.dom.lineage(block.element).map(|id| &page.blocks.of_node[id]);
        let nearest =
            around.find(|range| kept_words.over(range) > 0.0 || range.len() > 3 && words.over(range) > 0.0);
        let is_amid_content = nearest.is_some_and(|range| kept_words.over(range) > 0.5 * words.over(range));
        let is_sign = block.images == 0.0 && !is_code(page, number) && block.text.len() < 4;
        let is_in_root = declared.root.as_ref().is_none_or(|root| root.contains(&number));
        // A logo stands before the content, and an advertisement after it.
        let is_outside = number < start || number > last && block.links > 0.0;
        if is_amid_content && is_in_root && !is_sign && !is_outside {
            choice.keep(number);
        }
    }
}

/// Pages hold some parts twice, for wide and for narrow screens. A refrain is not such a part, since it comes
/// again within one element, and neither are the notes that a manual with code repeats for each entry.
fn drop_repeats(page: &Page, kept: &mut [bool]) {
    if (0..kept.len()).any(|number| kept[number] && is_code(page, number)) {
        return;
    }
    let mut first_parents = HashMap::default();
    for (block, is_kept) in page.blocks.list.iter().zip(kept) {
        if *is_kept && block.words >= MIN_REPEAT_WORDS {
            let parent = page.dom.parent(block.element);
            *is_kept = *first_parents.entry(&block.text).or_insert(parent) == parent;
        }
    }
}

fn is_code(page: &Page, number: usize) -> bool {
    page.display_of(number) == Display::Code
}

struct Choice<'a> {
    page: &'a Page<'a>,
    declared: &'a Declared,
    kept: &'a mut [bool],
}

impl Choice<'_> {
    fn keep(&mut self, number: usize) {
        self.kept[number] |= !self.declared.is_boilerplate[number];
    }

    /// Returns the sums of all words, and of those that are kept.
    fn word_sums(&self) -> (Sums, Sums) {
        let words = self.page.blocks.list.iter().map(|block| block.words);
        let kept_words =
            words.clone().zip(&*self.kept).map(|(words, &is_kept)| if is_kept { words } else { 0.0 });
        (Sums::of(words), Sums::of(kept_words))
    }

    /// Returns the first and the last block that are kept.
    fn bounds(&self) -> (usize, usize) {
        let is_kept = |is_kept: &bool| *is_kept;
        (self.kept.iter().position(is_kept).unwrap_or(0), self.kept.iter().rposition(is_kept).unwrap_or(0))
    }

    /// Keeps a `<main>` that has only a headline and a few words. The model prefers any long text elsewhere.
    fn add_short_root(&mut self) {
        let (Some(root), Some(headline)) = (&self.declared.root, self.page.headline) else { return };
        let (words, kept_words) = self.word_sums();
        let text = headline + 1..root.end;
        if root.contains(&headline)
            && words.over(root) <= MAX_SHORT_ROOT_WORDS
            && kept_words.over(&text) == 0.0
        {
            text.for_each(|number| self.keep(number));
        }
    }

    fn complete_lists_and_tabs(&mut self) {
        let (dom, blocks) = (&self.page.dom, &self.page.blocks);
        let (words, kept_words) = self.word_sums();
        let is_between_kept = |range: &Range<usize>| {
            kept_words.over(&(0..range.start)) > 0.0 && kept_words.over(&(range.end..blocks.list.len())) > 0.0
        };
        for id in dom.ids().filter(|&id| !dom.is_text(id) && !blocks.of_node[id].is_empty()) {
            let (own, of_parent) = (&blocks.of_node[id], &blocks.of_node[dom.parent(id)]);
            let is_whole = match dom.name(id) {
                "ul" | "ol" | "dl" => {
                    words.over(own) < MAX_ITEM_WORDS * own.len() as f32
                        && kept_words.over(own) > MIN_LIST_SHARE * words.over(own)
                }
                _ if Admonition::of(dom, id).is_some() => {
                    2.0 * kept_words.over(own) > words.over(own) || is_between_kept(own)
                }
                _ => {
                    let is_short_panel =
                        self.page.layout.tab_labels.contains_key(&id) && words.over(own) <= MAX_ITEM_WORDS;
                    (dom.attribute(id, "role") == Some("tabpanel") || is_short_panel)
                        && 2.0 * (kept_words.over(of_parent) - kept_words.over(own))
                            > words.over(of_parent) - words.over(own)
                }
            };
            if is_whole {
                own.clone().for_each(|number| self.keep(number));
            }
        }
    }

    /// Keeps a list without links that follows the last kept block in one element of the declared content.
    fn add_closing_list(&mut self) {
        let (dom, blocks) = (&self.page.dom, &self.page.blocks);
        let (_, last) = self.bounds();
        if !self.declared.root.as_ref().is_some_and(|root| root.contains(&last) && root.contains(&(last + 1)))
        {
            return;
        }
        let is_closing = |&id: &usize| {
            let own = &blocks.of_node[id];
            matches!(dom.name(id), "ul" | "ol")
                && own.start == last + 1
                && blocks.of_node[dom.parent(id)].contains(&last)
                && blocks.list[own.clone()].iter().all(|block| block.link.is_none())
        };
        if let Some(list) = dom.lineage(blocks.list[last + 1].element).find(is_closing) {
            blocks.of_node[list].clone().for_each(|number| self.keep(number));
        }
    }

    fn add_code_and_tables(&mut self) {
        let (first, last) = self.bounds();
        for number in
            first.saturating_sub(MAX_CODE_DISTANCE)..self.kept.len().min(last + 1 + MAX_CODE_DISTANCE)
        {
            let is_table = self.page.display_of(number) == Display::Table;
            let is_between_kept =
                number > first && number < last && self.kept[number - 1] && self.kept[number + 1];
            if is_code(self.page, number) || is_table && is_between_kept {
                self.keep(number);
            }
        }
    }

    fn add_headings(&mut self) {
        let (page, (first, last)) = (self.page, self.bounds());
        for number in (first..last).filter(|&number| page.heading_level(number).is_some()) {
            let next = (number + 1..=last).take(3).find(|&other| page.blocks.list[other].words > 0.0);
            if next.is_some_and(|next| self.kept[next] && page.heading_level(next).is_none()) {
                self.keep(number);
            }
        }
    }
}
