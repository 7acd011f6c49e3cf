//! Relates each block to others: to its neighbours, to the elements around it, and to blocks like it.

use std::ops::Range;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::columns::Sums;
use crate::blocks::Block;
use crate::dom::Id;
use crate::page::Page;

pub const ANCESTORS: [&str; 4] = ["parent", "grandparent", "ancestor3", "ancestor4"];
pub const NEIGHBOURS: [(&str, isize); 4] = [("before2", -2), ("before", -1), ("after", 1), ("after2", 2)];

/// A block of this many words outside links counts as prose.
const MIN_PROSE_WORDS: f32 = 10.0;

pub struct Structure {
    pub words: Sums,
    pub link_words: Sums,
    pub prose: Sums,
    /// For each block, its ancestors. One that only wraps the one before is skipped.
    pub ancestors: Vec<[Id; 4]>,
    /// For each element, a hash of its tag and class.
    pub looks: Vec<u64>,
    /// For each element, how many of its siblings have its tag and class, itself included.
    pub twins: Vec<f32>,
    /// Blocks whose elements, and their parents, have the same tag and class.
    pub peers: Groups,
    /// Blocks with the same tags all the way from the root.
    pub cousins: Groups,
    /// Blocks with the same text.
    pub repeats: Groups,
    /// For each block, those from the last heading up to the next one.
    pub sections: Vec<Range<usize>>,
    /// For each block, the nearest ones that have words: two before it and two after it.
    pub neighbours: Vec<[Option<usize>; 4]>,
}

impl Structure {
    pub fn of(page: &Page) -> Self {
        let (dom, blocks) = (&page.dom, &page.blocks.list);
        let mut looks = vec![0; dom.ids().len()];
        let mut paths = vec![0; dom.ids().len()];
        let mut twin_counts: HashMap<(Id, u64), f32> = HashMap::default();
        let elements =
            || dom.ids().skip(1).filter(|&id| !dom.is_text(id) && !page.blocks.of_node[id].is_empty());
        for id in elements() {
            let class = dom.classes(id).find(|class| !class.bytes().any(|b| b.is_ascii_digit()));
            let tag = xxh3_64_with_seed(dom.name(id).as_bytes(), 0);
            looks[id] = xxh3_64_with_seed(class.unwrap_or_default().as_bytes(), tag);
            paths[id] = xxh3_64_with_seed(dom.name(id).as_bytes(), paths[dom.parent(id)]);
            *twin_counts.entry((dom.parent(id), looks[id])).or_default() += 1.0;
        }
        let mut twins = vec![0.0; dom.ids().len()];
        for id in elements() {
            twins[id] = twin_counts[&(dom.parent(id), looks[id])];
        }
        let look_of = |block: &Block| looks[block.element] ^ looks[dom.parent(block.element)].rotate_left(1);
        Self {
            words: Sums::of(blocks.iter().map(|block| block.words)),
            link_words: Sums::of(blocks.iter().map(|block| block.link_words)),
            prose: Sums::of(blocks.iter().map(prose_words)),
            ancestors: blocks.iter().map(|block| ancestors(page, block)).collect(),
            twins,
            peers: Groups::by(blocks.iter().map(look_of)),
            cousins: Groups::by(blocks.iter().map(|block| paths[block.element])),
            repeats: Groups::by(blocks.iter().map(|block| xxh3_64_with_seed(block.text.as_bytes(), 0))),
            sections: sections(page),
            neighbours: neighbours(blocks),
            looks,
        }
    }
}

pub fn prose_words(block: &Block) -> f32 {
    let words = block.words - block.link_words;
    if words >= MIN_PROSE_WORDS { words } else { 0.0 }
}

fn ancestors(page: &Page, block: &Block) -> [Id; 4] {
    let size = |id: Id| page.blocks.of_node[id].len();
    let is_outermost = |&id: &Id| id == 0 || size(id) > 1 && size(page.dom.parent(id)) > size(id);
    let mut found = page.dom.lineage(block.element).filter(is_outermost);
    std::array::from_fn(|_| found.next().unwrap_or(0))
}

fn sections(page: &Page) -> Vec<Range<usize>> {
    let count = page.blocks.list.len();
    let mut sections = Vec::with_capacity(count);
    for end in (1..=count).filter(|&end| end == count || page.heading_level(end).is_some()) {
        sections.resize(end, sections.len()..end);
    }
    sections
}

fn neighbours(blocks: &[Block]) -> Vec<[Option<usize>; 4]> {
    let with_words: Vec<_> = (0..blocks.len()).filter(|&number| blocks[number].words > 0.0).collect();
    let of_block = |number: usize| {
        let before = with_words.partition_point(|&other| other < number);
        let after = with_words.partition_point(|&other| other <= number);
        NEIGHBOURS.map(|(_, offset)| {
            let at = if offset < 0 {
                before.checked_add_signed(offset)
            } else {
                after.checked_add_signed(offset - 1)
            };
            with_words.get(at?).copied()
        })
    };
    (0..blocks.len()).map(of_block).collect()
}

/// Puts each block in a group, which is named by its first block.
pub struct Groups {
    pub first: Vec<usize>,
}

impl Groups {
    pub fn by(keys: impl Iterator<Item = u64>) -> Self {
        let mut firsts = HashMap::default();
        Self { first: keys.enumerate().map(|(number, key)| *firsts.entry(key).or_insert(number)).collect() }
    }

    /// Returns, for each block, the sum of a quantity over its group.
    pub fn sums(&self, value_of: impl Fn(usize) -> f32) -> Vec<f32> {
        let mut sums = vec![0.0; self.first.len()];
        for (number, &first) in self.first.iter().enumerate() {
            sums[first] += value_of(number);
        }
        self.first.iter().map(|&first| sums[first]).collect()
    }
}
