//! Learns a site's template from its pages.
//!
//! A block that many pages repeat may still be a value: five products are "In stock", and the sixth is "Sold
//! out". It is one if a page that lacks it has another block in its place.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::Template;
use super::places::{Placed, elements, placed_blocks};
use crate::model::Model;
use crate::model::columns::{Sums, ratio};
use crate::page::Page;
use crate::select;

/// The repeated blocks are found on this many pages. Any further ones can only show them to be values.
pub const SAMPLE_PAGES: usize = 32;
/// A block must be on this many pages, and on this share of them, to count as repeated.
pub const MIN_PAGES: usize = 4;
const MIN_SHARE_OF_PAGES: f32 = 0.4;
/// A block on this share of the pages is on all of them, give or take an error page.
const UNIVERSAL_SHARE: f32 = 0.85;
const MAX_REPEATED_BLOCKS: usize = 2_000;
/// A page with more blocks is not learned from.
const MAX_SAMPLE_BLOCKS: usize = 10_000;
/// On the median page, the container must agree with the model's choice at this F1.
const MIN_CONTAINER_FIT: f32 = 0.95;

/// What one page contributes to its site's template.
pub struct Sample {
    blocks: Vec<Placed>,
    /// For each block of the page, its words, and whether it is kept when the page is read alone.
    words: Vec<f32>,
    kept: Vec<bool>,
    elements: Vec<(u64, Range<usize>)>,
}

impl Sample {
    pub fn of(page: &Page, model: &Model) -> Option<Self> {
        (page.blocks.list.len() <= MAX_SAMPLE_BLOCKS).then(|| Self {
            blocks: placed_blocks(page),
            words: page.blocks.list.iter().map(|block| block.words).collect(),
            kept: select::find(page, model, &Template::default()),
            elements: elements(page),
        })
    }
}

/// A template whose blocks further pages may still show to be values.
pub struct Draft {
    repeated: BTreeSet<u64>,
    universal: BTreeSet<u64>,
    container: Option<u64>,
    /// For each place, the repeated blocks that a page of the sample would keep there.
    kept_in_place: HashMap<u64, BTreeSet<u64>>,
    /// Each repeated block, with each parent that it has in the sample.
    with_parents: HashSet<(u64, u64)>,
    values: BTreeSet<u64>,
}

impl Draft {
    pub fn of(samples: &[Sample]) -> Self {
        let mut pages_with: BTreeMap<u64, usize> = BTreeMap::new();
        for sample in samples {
            for key in sample.blocks.iter().map(|block| block.key).collect::<BTreeSet<_>>() {
                *pages_with.entry(key).or_default() += 1;
            }
        }
        let on_share_of_pages = |share: f32| {
            let min_pages = MIN_PAGES.max((share * samples.len() as f32).ceil() as usize);
            let keys = pages_with.iter().filter(|each| *each.1 >= min_pages).map(|each| *each.0);
            keys.take(MAX_REPEATED_BLOCKS).collect()
        };
        let mut draft = Self {
            repeated: on_share_of_pages(MIN_SHARE_OF_PAGES),
            universal: on_share_of_pages(UNIVERSAL_SHARE),
            container: None,
            kept_in_place: HashMap::default(),
            with_parents: HashSet::default(),
            values: BTreeSet::new(),
        };
        if samples.len() >= MIN_PAGES {
            draft.container = draft.find_container(samples);
        }
        samples.iter().for_each(|sample| draft.note_places(sample));
        samples.iter().for_each(|sample| draft.find_values(&sample.blocks));
        draft
    }

    /// Whether the template removes a block that a page alone would keep, so that more pages are worth reading.
    pub fn needs_checking(&self) -> bool {
        !self.kept_in_place.values().all(|keys| keys.is_subset(&self.values))
    }

    /// Looks for other values on a page that is not in the sample.
    pub fn check(&mut self, page: &Page) {
        if page.blocks.list.len() <= MAX_SAMPLE_BLOCKS {
            self.find_values(&placed_blocks(page));
        }
    }

    pub fn finish(self) -> Template {
        let without_values = |keys: &BTreeSet<u64>| keys.difference(&self.values).copied().collect();
        Template {
            repeated: without_values(&self.repeated),
            universal: without_values(&self.universal),
            container: self.container,
        }
    }

    fn note_places(&mut self, sample: &Sample) {
        let container = sample.elements.iter().find(|(path, _)| Some(*path) == self.container);
        for block in sample.blocks.iter().filter(|block| self.repeated.contains(&block.key)) {
            self.with_parents.insert((block.key, block.parent));
            let is_in_container = container.is_some_and(|(_, range)| range.contains(&block.number));
            if sample.kept[block.number] || is_in_container && !block.has_link {
                for &place in &block.places {
                    self.kept_in_place.entry(place).or_default().insert(block.key);
                }
            }
        }
    }

    fn find_values(&mut self, blocks: &[Placed]) {
        let present: HashSet<_> = blocks.iter().map(|block| (block.key, block.parent)).collect();
        // Where a page merely lacks a block, another part of the template moves into its place.
        let is_template = |block: &Placed| {
            self.universal.contains(&block.key) && self.with_parents.contains(&(block.key, block.parent))
        };
        for block in blocks.iter().filter(|block| !is_template(block)) {
            let others = block.places.iter().filter_map(|place| self.kept_in_place.get(place)).flatten();
            self.values.extend(others.filter(|&&key| !present.contains(&(key, block.parent))));
        }
    }

    fn find_container(&self, samples: &[Sample]) -> Option<u64> {
        let mut fits: BTreeMap<u64, Vec<f32>> = BTreeMap::new();
        for sample in samples {
            let mut content = vec![0.0; sample.words.len()];
            for block in sample.blocks.iter().filter(|block| !self.repeated.contains(&block.key)) {
                if sample.kept[block.number] {
                    content[block.number] = sample.words[block.number];
                }
            }
            let (words, content) = (Sums::of(sample.words.iter().copied()), Sums::of(content.into_iter()));
            for (path, range) in &sample.elements {
                let fit = ratio(2.0 * content.over(range), words.over(range) + content.total());
                fits.entry(*path).or_default().push(fit);
            }
        }
        let median = |mut fits: Vec<f32>| {
            fits.resize(samples.len(), 0.0);
            fits.sort_by(f32::total_cmp);
            fits[fits.len() / 2]
        };
        let medians = fits.into_iter().map(|(path, fits)| (path, median(fits)));
        medians
            .filter(|each| each.1 >= MIN_CONTAINER_FIT)
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|each| each.0)
    }
}
