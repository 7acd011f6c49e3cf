//! Finds a page's repeated records, such as the cards of products, teasers or reviews, and their lists.

use std::ops::Range;

use super::columns::{Sums, ratio};
use super::structure::{Groups, Structure};
use crate::dom::Id;
use crate::page::Page;
use crate::words::has_price;

/// A record has at least this many twins, itself included.
const MIN_TWINS: f32 = 3.0;
const RECORD_BLOCKS: Range<usize> = 2..60;

/// A page is a listing if its main list has this many records, and these shares of them have links and prices.
const MIN_LISTING_RECORDS: f32 = 6.0;
const MIN_LISTING_LINKED: f32 = 0.8;
const MIN_LISTING_PRICED: f32 = 0.7;
/// The list must also have this share of the content, and follow the headline within so many words of prose.
const MIN_LISTING_CONTENT: f32 = 0.2;
const MAX_INTRODUCTION_WORDS: f32 = 150.0;
/// The score of a listing's block is moved this far towards 1.
const LISTING_BONUS: f32 = 0.2;

/// All the records of a page that look alike and whose parents do, as in the rows of a grid.
#[derive(Default)]
pub struct List {
    /// From the first block of its first record to the last block of its last.
    pub span: Range<usize>,
    pub records: f32,
    /// How many of its records have a price, an image and a link.
    pub priced: f32,
    pub pictured: f32,
    pub linked: f32,
    pub words: f32,
    /// Its words, each counted with the vocabulary's score of its block.
    pub content: f32,
}

impl List {
    /// Measures how much the list says. Records with a link or an image count, and those with a price twice.
    pub fn weight(&self) -> f32 {
        self.content * ratio(self.linked.max(self.pictured) + self.priced, self.records)
    }
}

pub struct Records {
    /// For each block, the element of the record that it is in.
    pub of_block: Vec<Option<Id>>,
    /// For each block, the number of its list. The blocks outside any record share an empty one.
    numbers: Vec<usize>,
    lists: Vec<List>,
    /// The number of the weightiest list that ends after the headline.
    main: Option<usize>,
    /// The words of prose between the headline and the main list.
    pub introduction: f32,
    /// The page's words, each counted with the vocabulary's score of its block.
    pub content: f32,
    pub prices: Sums,
}

impl Records {
    pub fn of(page: &Page, structure: &Structure, scores: &[f32]) -> Self {
        let blocks = &page.blocks.list;
        let of_block = record_of_each_block(page, structure);
        let look = |id: Id| structure.looks[id] ^ structure.looks[page.dom.parent(id)].rotate_left(1);
        let numbers = Groups::by(of_block.iter().map(|record| record.map_or(0, look))).first;
        let prices = Sums::of(blocks.iter().map(|block| has_price(&block.text).into()));
        let images = Sums::of(blocks.iter().map(|block| block.images));
        let mut lists: Vec<_> = blocks.iter().map(|_| List::default()).collect();
        for (row, record) in of_block.iter().enumerate() {
            let Some(record) = record.map(|id| &page.blocks.of_node[id]) else { continue };
            let list = &mut lists[numbers[row]];
            list.span = numbers[row]..row + 1;
            list.words += blocks[row].words;
            list.content += blocks[row].words * scores[row];
            if record.start == row {
                list.records += 1.0;
                list.priced += f32::from(prices.over(record) > 0.0);
                list.pictured += f32::from(images.over(record) > 0.0);
                list.linked += f32::from(structure.link_words.over(record) > 0.0);
            }
        }
        let headline = page.headline.unwrap_or(0);
        let weight = |number: &usize| lists[*number].weight();
        let after_headline = numbers.iter().copied().skip(headline + 1);
        let main = after_headline
            .filter(|number| weight(number) > 0.0)
            .max_by(|a, b| weight(a).total_cmp(&weight(b)));
        let start = main.map_or(0, |main| lists[main].span.start);
        let introduction = structure.prose.over(&(headline.min(start)..start));
        let content = blocks.iter().zip(scores).map(|(block, score)| block.words * score).sum();
        Self { of_block, numbers, lists, main, introduction, content, prices }
    }

    pub fn list(&self, row: usize) -> &List {
        &self.lists[self.numbers[row]]
    }

    pub fn main_list(&self) -> Option<&List> {
        self.main.map(|main| &self.lists[main])
    }

    /// Raises the scores of a listing's records together. The forest doubts their short, linked blocks.
    pub fn favour_listing(&self, scores: &mut [f32]) {
        let is_listing = |list: &&List| {
            list.records >= MIN_LISTING_RECORDS
                && list.linked > MIN_LISTING_LINKED * list.records
                && list.priced >= MIN_LISTING_PRICED * list.records
                && list.content > MIN_LISTING_CONTENT * self.content
                && self.introduction < MAX_INTRODUCTION_WORDS
        };
        let Some(list) = self.main_list().filter(is_listing) else { return };
        for row in list.span.clone().filter(|&row| Some(self.numbers[row]) == self.main) {
            scores[row] += LISTING_BONUS * (1.0 - scores[row]);
        }
    }
}

/// Of nested records, a block belongs to the one with the most twins.
fn record_of_each_block(page: &Page, structure: &Structure) -> Vec<Option<Id>> {
    let mut of_node: Vec<Option<Id>> = vec![None; page.dom.ids().len()];
    for id in page.dom.ids().skip(1) {
        let outer = of_node[page.dom.parent(id)];
        let is_record = RECORD_BLOCKS.contains(&page.blocks.of_node[id].len())
            && structure.twins[id] >= MIN_TWINS
            && outer.is_none_or(|outer| structure.twins[id] > structure.twins[outer]);
        of_node[id] = if is_record { Some(id) } else { outer };
    }
    page.blocks.list.iter().map(|block| of_node[block.element]).collect()
}
