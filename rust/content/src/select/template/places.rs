//! Describes what each block of a page says and where it stands, so that the pages of a site can be compared.

use std::ops::Range;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::dom::{Dom, Id};
use crate::page::Page;

/// A shorter block is a heading, a label such as "Parameters", or a value such as "In stock".
pub const MIN_SENTENCE_WORDS: f32 = 8.0;
/// A longer block is a paragraph, which its neighbours do not tell from any other.
const MAX_STATEMENT_WORDS: f32 = 20.0;
/// Two long blocks are variants of one sentence if they begin or end with this many bytes in common.
const SHARED_BYTES: usize = 16;
#[rustfmt::skip]
const DOWNLOAD_EXTENSIONS: [&str; 18] = [
    "7z", "bz2", "csv", "deb", "dmg", "docx", "epub", "exe", "gz", "iso", "jar", "msi", "pdf", "rpm", "tgz", "xlsx",
    "xz", "zip",
];

/// Returns the hash by which a block is recognized on other pages.
///
/// It covers the file that the block shows or offers, since "Download" is another block for another file. For a
/// short text it covers the markup too, so that the value "Green" is not taken for a menu's link "Green".
pub fn key(page: &Page, number: usize) -> u64 {
    let (dom, block) = (&page.dom, &page.blocks.list[number]);
    let is_heading = page.heading_level(number).is_some();
    let mut key = hash(is_heading.into(), &block.text);
    if block.words < MIN_SENTENCE_WORDS && !is_heading {
        key = hash(key.wrapping_add(block.link.is_some().into()), dom.name(block.element));
    }
    if block.links + block.images > 0.0 && page.blocks.of_node[block.element].len() == 1 {
        key = dom.subtree(block.element).filter_map(|id| file_name(dom, id)).fold(key, hash);
    }
    key
}

fn file_name<'a>(dom: &Dom<'a>, id: Id) -> Option<&'a str> {
    let name_in = |attribute| dom.attribute(id, attribute)?.split(['?', '#']).next()?.rsplit('/').next();
    let is_download = |name: &&str| {
        dom.attribute(id, "download").is_some()
            || name.rsplit_once('.').is_some_and(|(_, extension)| DOWNLOAD_EXTENSIONS.contains(&extension))
    };
    match dom.name(id) {
        "img" => name_in("src"),
        "a" => name_in("href").filter(is_download),
        _ => None,
    }
}

fn hash(seed: u64, text: &str) -> u64 {
    xxh3_64_with_seed(text.as_bytes(), seed)
}

/// A block that has words, and where it stands.
pub struct Placed {
    pub number: usize,
    pub key: u64,
    pub has_link: bool,
    /// The hash of the tags from the root to the nearest element that holds other blocks too.
    pub parent: u64,
    /// Several descriptions of its place in that element. Blocks that share one stand in the same place.
    pub places: Vec<u64>,
}

pub fn placed_blocks(page: &Page) -> Vec<Placed> {
    let (dom, blocks) = (&page.dom, &page.blocks);
    // A translation has other words in every place, so places are compared within one language.
    let mut paths = vec![hash(0, page.head.language.as_deref().unwrap_or_default()); dom.ids().len()];
    for id in dom.ids().skip(1).filter(|&id| !dom.is_text(id) && !blocks.of_node[id].is_empty()) {
        paths[id] = hash(paths[dom.parent(id)], dom.name(id));
    }
    let parent_of = |number: usize| {
        dom.lineage(blocks.list[number].element).find(|&id| blocks.of_node[id].len() > 1).unwrap_or(0)
    };
    let look_of = |number: usize| {
        let element = blocks.list[number].element;
        hash(hash(0, dom.name(element)), dom.classes(element).next().unwrap_or_default())
    };
    let mut look_counts: HashMap<(Id, u64), usize> = HashMap::default();
    for number in 0..blocks.list.len() {
        *look_counts.entry((parent_of(number), look_of(number))).or_default() += 1;
    }
    let place = |number: usize| {
        let (block, parent) = (&blocks.list[number], parent_of(number));
        let siblings = &blocks.of_node[parent];
        // Lists of links abound, and only their classes tell them apart.
        let is_link = block.link_words >= block.words;
        let list = if is_link { dom.attribute(parent, "class").unwrap_or_default() } else { "" };
        let tag = hash(hash(0, list), dom.name(block.element));
        let mut descriptions = vec![[0, tag, (number - siblings.start) as u64, siblings.len() as u64]];
        if look_counts[&(parent, look_of(number))] == 1 {
            descriptions.push([1, look_of(number), 0, 0]);
        }
        let [before, after] = [number.wrapping_sub(1), number + 1]
            .map(|neighbour| if siblings.contains(&neighbour) { look_of(neighbour) } else { 0 });
        // Every heading and every link of a menu has much the same neighbours.
        let is_common = page.heading_level(number).is_some() || is_link && dom.name(block.element) == "li";
        if block.words <= MAX_STATEMENT_WORDS && !is_common {
            descriptions.push([2, tag.wrapping_add(is_link.into()), before, after]);
        }
        if block.words < MIN_SENTENCE_WORDS && !is_link && !is_common {
            descriptions.extend([[3, before, 0, 0], [4, after, 0, 0]]);
        } else if !is_link {
            let text = block.text.as_bytes();
            let length = text.len().min(SHARED_BYTES);
            descriptions.push([5, xxh3_64_with_seed(&text[..length], 0), 0, 0]);
            descriptions.push([6, xxh3_64_with_seed(&text[text.len() - length..], 0), 0, 0]);
        }
        let combine = |seed: u64, part: u64| xxh3_64_with_seed(&part.to_le_bytes(), seed);
        let places = descriptions.into_iter().map(|parts| parts.into_iter().fold(paths[parent], combine));
        Placed {
            number,
            key: key(page, number),
            has_link: block.link.is_some(),
            parent: paths[parent],
            places: places.collect(),
        }
    };
    (0..blocks.list.len()).filter(|&number| blocks.list[number].words > 0.0).map(place).collect()
}

/// Returns the path and the blocks of each element that has several. A path is a hash of the tags from the
/// root, each with its number among the siblings that have that tag.
pub fn elements(page: &Page) -> Vec<(u64, Range<usize>)> {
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
