//! The words by which a page names its elements: those of their tags, classes, ids, roles and labels.

use std::ops::Range;

use foldhash::HashMap;

use super::dom::{Dom, Id};
use super::words::each_ascii_word;

/// The words of every ancestor are weighed for each block, so their number is bounded.
const MAX_WORDS_OF_ELEMENT: usize = 64;

/// The words that name each element of a page. Each word has a number within its page, so that it is looked
/// up in a list only once.
pub struct Names {
    pub words: Vec<String>,
    numbers: Vec<u32>,
    /// For each node, its range in `numbers`, and where in it the words of its class, id and role end.
    of_node: Vec<(Range<usize>, usize)>,
}

impl Names {
    pub fn of(dom: &Dom) -> Self {
        let mut splitter = Splitter::default();
        let mut of_node = vec![(0..0, 0); dom.ids().len()];
        for id in dom.ids().filter(|&id| !dom.is_text(id)) {
            let start = splitter.numbers.len();
            for (name, value) in dom.attributes(id) {
                if matches!(name.bytes(), b"class" | b"id" | b"role" | b"itemprop" | b"rel" | b"data-testid")
                {
                    splitter.add(value);
                }
            }
            let middle = splitter.numbers.len();
            splitter.add(dom.name(id));
            for (name, value) in dom.attributes(id) {
                if matches!(
                    name.bytes(),
                    b"aria-label"
                        | b"itemtype"
                        | b"data-component"
                        | b"data-test"
                        | b"data-hook"
                        | b"data-type"
                ) {
                    splitter.add(value);
                }
            }
            let end = splitter.numbers.len().min(start + MAX_WORDS_OF_ELEMENT);
            of_node[id] = (start..end, middle.min(end));
        }
        Self { words: splitter.words, numbers: splitter.numbers, of_node }
    }

    /// Returns the numbers of all of an element's words.
    pub fn all(&self, id: Id) -> &[u32] {
        &self.numbers[self.of_node[id].0.clone()]
    }

    /// Returns those of its class, id and role, without its tag and its labels.
    pub fn own(&self, id: Id) -> &[u32] {
        let (range, middle) = &self.of_node[id];
        &self.numbers[range.start..*middle]
    }

    /// Returns, for each node, one bit for each of the lists that has one of its own words.
    pub fn matches(&self, lists: &[&[&str]]) -> Vec<u32> {
        let mut bits: HashMap<&str, u32> = HashMap::default();
        for (bit, list) in lists.iter().enumerate() {
            list.iter().for_each(|word| *bits.entry(word).or_default() |= 1 << bit);
        }
        let of_word: Vec<_> =
            self.words.iter().map(|word| bits.get(word.as_str()).copied().unwrap_or(0)).collect();
        let of_node = |id| self.own(id).iter().fold(0, |found, &word| found | of_word[word as usize]);
        (0..self.of_node.len()).map(of_node).collect()
    }
}

#[derive(Default)]
struct Splitter<'a> {
    words: Vec<String>,
    numbers: Vec<u32>,
    number_of_word: HashMap<String, u32>,
    /// Most elements repeat the class of an earlier one, whose words are then copied.
    earlier: HashMap<&'a str, Range<usize>>,
}

impl<'a> Splitter<'a> {
    fn add(&mut self, value: &'a str) {
        if let Some(range) = self.earlier.get(value) {
            return self.numbers.extend_from_within(range.clone());
        }
        let start = self.numbers.len();
        each_ascii_word(value, |word| {
            let number = self.number_of_word.get(word).copied().unwrap_or_else(|| {
                self.number_of_word.insert(word.into(), self.words.len() as u32);
                self.words.push(word.into());
                self.words.len() as u32 - 1
            });
            self.numbers.push(number);
        });
        self.earlier.insert(value, start..self.numbers.len());
    }
}
