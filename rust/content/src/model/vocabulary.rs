//! The model's first step: a weight for each common word of classes, of ids and of text.

use foldhash::HashMap;

use crate::page::Page;
use crate::words::each_ascii_word;

/// Only this many bytes at the start of a block's text are read.
const MAX_TEXT_BYTES: usize = 300;

/// The numbers of a block's distinct words, in three lists: the names of its nearest elements, the names of
/// all the elements around it, and its text.
pub type Words = [Vec<u32>; 3];
pub const NEAR: usize = 0;
pub const AROUND: usize = 1;
pub const TEXT: usize = 2;

/// Passes the words of each block to `visit`. `number_of` gives a word's number, or None to ignore it.
pub fn each_block(
    page: &Page,
    mut number_of: impl FnMut(&str) -> Option<u32>,
    mut visit: impl FnMut(&Words),
) {
    let (dom, blocks) = (&page.dom, &page.blocks);
    let names: Vec<_> = page.names.words.iter().map(|word| number_of(word)).collect();
    let mut words = Words::default();
    // For each word, the last block in whose names and in whose text it was found.
    let mut found_in: Vec<[usize; 2]> = Vec::new();
    let mut is_new = |word: u32, list: usize, block: usize| {
        found_in.resize(found_in.len().max(word as usize + 1), [usize::MAX; 2]);
        std::mem::replace(&mut found_in[word as usize][list], block) != block
    };
    for (number, block) in blocks.list.iter().enumerate() {
        words.iter_mut().for_each(Vec::clear);
        let mut is_near = true;
        // The classes of the body describe the whole page.
        for id in dom.lineage(block.first).take_while(|&id| dom.name(id) != "body") {
            for word in page.names.all(id).iter().filter_map(|&name| names[name as usize]) {
                if is_new(word, 0, number) {
                    words[AROUND].push(word);
                    words[NEAR].extend(is_near.then_some(word));
                }
            }
            is_near &= blocks.of_node[id].len() == 1;
        }
        let end = (0..=MAX_TEXT_BYTES).rev().find(|&at| block.text.is_char_boundary(at)).unwrap_or(0);
        each_ascii_word(&block.text[..end], |word| {
            words[TEXT].extend(number_of(word).filter(|&word| is_new(word, 1, number)));
        });
        visit(&words);
    }
}

#[derive(Default)]
pub struct Vocabulary {
    numbers: HashMap<Box<str>, u32>,
    weights: Vec<[f32; 3]>,
}

/// What the words of one list say about a block. A positive weight speaks for content.
#[derive(Clone, Copy, Default)]
pub struct Evidence {
    pub sum: f32,
    pub lowest: f32,
    pub highest: f32,
}

impl Vocabulary {
    pub fn add(&mut self, word: &str, weights: [f32; 3]) {
        self.numbers.insert(word.into(), self.weights.len() as u32);
        self.weights.push(weights);
    }

    pub fn weigh(&self, page: &Page) -> Vec<[Evidence; 3]> {
        let weigh_list = |list: usize, words: &Words| {
            let mut evidence = Evidence::default();
            for weight in words[list].iter().map(|&word| self.weights[word as usize][list]) {
                evidence.sum += weight;
                evidence.lowest = evidence.lowest.min(weight);
                evidence.highest = evidence.highest.max(weight);
            }
            evidence.sum /= (words[list].len().max(1) as f32).sqrt();
            evidence
        };
        let mut evidence = Vec::with_capacity(page.blocks.list.len());
        let number_of = |word: &str| self.numbers.get(word).copied();
        each_block(page, number_of, |words| {
            evidence.push([NEAR, AROUND, TEXT].map(|list| weigh_list(list, words)))
        });
        evidence
    }
}
