//! A site's template: the blocks that its pages repeat, and the element in which they put their content.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::declared::Declared;
use crate::content::layout::Display;
use crate::content::model::Model;
use crate::content::model::columns::{Sums, ratio};
use crate::content::page::Page;
use crate::content::words;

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
/// A shorter repeated block amid the content is a heading or a label such as "Parameters", and is kept.
const MIN_REPEATED_WORDS: f32 = 8.0;
/// A longer block is no navigation bar, whatever links it has.
const MAX_BAR_WORDS: f32 = 60.0;

#[derive(Default)]
pub struct Template {
    /// The hashes of the texts of the repeated blocks and links, in order.
    pub repeated: Vec<u64>,
    /// Those of them that are on all pages.
    pub universal: Vec<u64>,
    /// The hash of the path to the element that holds the content and nothing else, if the site has one.
    pub container: Option<u64>,
}

impl Template {
    pub fn learn(samples: &[Sample]) -> Self {
        let mut pages_with: BTreeMap<u64, usize> = BTreeMap::new();
        for sample in samples {
            for hash in sample.blocks.iter().flat_map(|block| block.hashes.all()).collect::<BTreeSet<_>>() {
                *pages_with.entry(hash).or_default() += 1;
            }
        }
        let on_share_of_pages = |share: f32| {
            let min_pages = MIN_PAGES.max((share * samples.len() as f32).ceil() as usize);
            let hashes = pages_with.iter().filter(|each| *each.1 >= min_pages).map(|each| *each.0);
            hashes.take(MAX_REPEATED_BLOCKS).collect()
        };
        let (repeated, universal) =
            (on_share_of_pages(MIN_SHARE_OF_PAGES), on_share_of_pages(UNIVERSAL_SHARE));
        let mut template = Self { repeated, universal, container: None };
        if samples.len() >= MIN_PAGES {
            template.container = template.find_container(samples);
        }
        template
    }

    fn find_container(&self, samples: &[Sample]) -> Option<u64> {
        let mut fits: BTreeMap<u64, Vec<f32>> = BTreeMap::new();
        for sample in samples {
            let is_content = |block: &SampleBlock| block.is_kept && !block.hashes.are_among(&self.repeated);
            let words = Sums::of(sample.blocks.iter().map(|block| block.words));
            let content =
                Sums::of(sample.blocks.iter().map(|block| if is_content(block) { block.words } else { 0.0 }));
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

    /// Returns the blocks that belong to the template. None do on a page that would be left with nothing.
    pub fn repeated_blocks(&self, page: &Page) -> Vec<bool> {
        let blocks = &page.blocks.list;
        if self.repeated.is_empty() {
            return vec![false; blocks.len()];
        }
        // A small site's listings can repeat a post's headline and text. On its own page, that text stays.
        let headline = page.headline.map(|headline| Hashes::of(page, headline));
        let is_quoted = headline
            .is_some_and(|hashes| hashes.are_among(&self.repeated) && !hashes.are_among(&self.universal));
        let known = if is_quoted { &self.universal } else { &self.repeated };
        let is_repeated = |number: usize| {
            page.display_of(number) != Display::Code
                && !is_price(&blocks[number].text)
                && Hashes::of(page, number).are_among(known)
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
        let is_own =
            |kept: &[bool], number: usize| kept[number] && !repeated[number] && blocks[number].words > 0.0;
        if let Some(container) = self.container_in(page) {
            let own = Sums::of(
                (0..blocks.len()).map(|number| if is_own(kept, number) { blocks[number].words } else { 0.0 }),
            );
            if own.share(&container) >= 0.5 {
                for (number, is_kept) in kept.iter_mut().enumerate() {
                    *is_kept = container.contains(&number) && (*is_kept || !declared.is_boilerplate[number]);
                }
            }
        }
        let own: Vec<_> = (0..blocks.len()).filter(|&number| is_own(kept, number)).collect();
        for number in (0..blocks.len()).filter(|&number| repeated[number] && blocks[number].words > 0.0) {
            let is_label = blocks[number].words < MIN_REPEATED_WORDS && blocks[number].link.is_none();
            let is_amid_content = own.first() < Some(&number) && own.last() > Some(&number);
            let is_heading = page.heading_level(number).is_some() && own.binary_search(&(number + 1)).is_ok();
            kept[number] = is_label && (is_heading || kept[number] && is_amid_content);
        }
    }

    fn container_in(&self, page: &Page) -> Option<Range<usize>> {
        let wanted = self.container?;
        elements(page).into_iter().find(|(path, _)| *path == wanted).map(|(_, range)| range)
    }
}

/// Many products of a shop can have the same price, which is still a fact about each.
fn is_price(text: &str) -> bool {
    text.len() <= 16 && text.contains(words::CURRENCY_SIGNS)
}

/// The hashes of a block's text and, if it could be a navigation bar, of the texts of its links.
struct Hashes {
    text: u64,
    links: Vec<u64>,
}

impl Hashes {
    fn of(page: &Page, number: usize) -> Self {
        let (dom, block) = (&page.dom, &page.blocks.list[number]);
        let may_be_bar = block.links >= 2.0
            && block.words <= MAX_BAR_WORDS
            && page.blocks.of_node[block.element].len() == 1
            && !block.text.ends_with(['.', '。']);
        let links = dom.subtree(block.element).take_while(|_| may_be_bar).filter(|&id| dom.name(id) == "a");
        let hash = |link| {
            let alt = dom.find(link, "img").and_then(|image| dom.attribute(image, "alt"));
            xxh3_64_with_seed((dom.text(link) + alt.unwrap_or_default()).trim().as_bytes(), 2)
        };
        let with_href = links.filter(|&id| dom.attribute(id, "href").is_some());
        let text = xxh3_64_with_seed(block.text.as_bytes(), page.heading_level(number).is_some().into());
        Self { text, links: with_href.map(hash).collect() }
    }

    /// A bar that names the previous and the next page differs on each page, but most of its links do not.
    fn are_among(&self, known: &[u64]) -> bool {
        let is_known = |hash: &u64| known.binary_search(hash).is_ok();
        let known_links = self.links.iter().filter(|hash| is_known(hash)).count();
        is_known(&self.text) || known_links >= 2 && 2 * known_links > self.links.len()
    }

    fn all(&self) -> impl Iterator<Item = u64> {
        self.links.iter().copied().chain([self.text])
    }
}

/// What one page contributes to its site's template.
pub struct Sample {
    blocks: Vec<SampleBlock>,
    elements: Vec<(u64, Range<usize>)>,
}

struct SampleBlock {
    hashes: Hashes,
    words: f32,
    is_kept: bool,
}

impl Sample {
    pub fn of(page: &Page, model: &Model) -> Option<Self> {
        if page.blocks.list.len() > MAX_SAMPLE_BLOCKS {
            return None;
        }
        let kept = super::find(page, model, &Template::default());
        let blocks = page.blocks.list.iter().zip(kept).enumerate();
        let blocks = blocks.map(|(number, (block, is_kept))| SampleBlock {
            hashes: Hashes::of(page, number),
            words: block.words,
            is_kept,
        });
        Some(Self { blocks: blocks.collect(), elements: elements(page) })
    }
}

/// Returns the path and the blocks of each element that has several. A path is a hash of the tags from the
/// root, each with its number among the siblings that have that tag.
fn elements(page: &Page) -> Vec<(u64, Range<usize>)> {
    let dom = &page.dom;
    let mut paths = vec![0; dom.ids().len()];
    let mut siblings: HashMap<u64, u64> = HashMap::default();
    let mut found = Vec::new();
    for id in dom.ids().skip(1).filter(|&id| !dom.is_text(id) && !page.blocks.of_node[id].is_empty()) {
        let tag = xxh3_64_with_seed(dom.name(id).as_bytes(), paths[dom.parent(id)]);
        let number = siblings.entry(tag).or_default();
        *number += 1;
        paths[id] = tag.wrapping_add(*number);
        if page.blocks.of_node[id].len() > 1 {
            found.push((paths[id], page.blocks.of_node[id].clone()));
        }
    }
    found
}
