//! Divides the Markdown of a page into chunks: one for each section, or several if it exceeds the size.
//!
//! `html` finds what the page's markup says about each leaf of the Markdown, `sections` groups the leaves,
//! `cuts` lists the places where a section can be cut, and `pieces` chooses among them.

mod anchors;
mod cuts;
mod html;
mod pieces;
mod sections;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::dom::Id;
use crate::markdown_file;
use crate::page::Page;
use crate::render::markdown::outline::{Kind, Leaf, is_empty_line};
use anchors::Anchors;
use pieces::Piece;

/// A smaller size would leave no room for text between the fences of code.
pub const MIN_SIZE: usize = 100;

pub struct Chunk {
    /// Tells it from the page's other chunks, and survives most edits.
    pub key: u64,
    pub anchor: Option<String>,
    pub headings: Vec<String>,
    pub markdown: String,
    /// All the fragments that lead into it.
    pub anchors: Vec<String>,
    /// The offset at which it ends in the page's Markdown.
    end: usize,
}

/// A leaf of the Markdown, with its place in the page's structure.
struct Unit {
    leaf: Leaf,
    /// The end of its last line that is not empty.
    end: usize,
    opens: Option<Opening>,
    /// Whether it names what follows it, as a heading or a term does.
    is_label: bool,
    /// A readable anchor at its start, unless it opens a section.
    anchor: Option<String>,
    /// Whether that anchor also names the text that follows, and not only a table or a figure.
    is_bookmarked: bool,
}

/// The heading or the API entry with which a section begins.
struct Opening {
    /// None for an entry.
    level: Option<u8>,
    title: String,
    anchor: Option<String>,
    /// The first node that cannot belong to the section.
    end: Id,
}

/// Divides a page's Markdown, of which the leaves show the blocks that are kept.
pub fn of_page(page: &Page, kept: &[bool], markdown: &str, leaves: &[Leaf], size: usize) -> Vec<Chunk> {
    let anchors = Anchors::of(page);
    let mut units = units_of(markdown, leaves);
    html::describe(page, &anchors, &mut units);
    let mut chunks = divide(markdown, &mut units, size);
    // A headline that is not kept comes first, wherever it stands on the page.
    let mut by_node: Vec<_> = leaves.iter().collect();
    by_node.sort_by_key(|leaf| leaf.node);
    for (target, name) in anchors.targets(kept) {
        if let Some(leaf) = by_node.get(by_node.partition_point(|leaf| leaf.node < target)) {
            let number = chunks.partition_point(|chunk| chunk.end <= leaf.start);
            if let Some(chunk) = chunks.get_mut(number) {
                chunk.anchors.push(name.into());
            }
        }
    }
    chunks
}

/// Divides Markdown that does not come from HTML. It has no anchors.
pub fn of_markdown(markdown: &str, size: usize) -> Vec<Chunk> {
    let mut units = units_of(markdown, &markdown_file::leaves(markdown));
    for unit in &mut units {
        if let (Kind::Heading(level), false) = (unit.leaf.kind, unit.leaf.is_quoted) {
            let title = markdown_file::title(&markdown[unit.leaf.start..unit.end]);
            unit.opens = Some(Opening { level: Some(level), title, anchor: None, end: Id::MAX });
        }
    }
    divide(markdown, &mut units, size)
}

fn units_of(markdown: &str, leaves: &[Leaf]) -> Vec<Unit> {
    let ends = leaves.iter().skip(1).map(|leaf| leaf.start).chain([markdown.len()]);
    let unit_of = |(&leaf, end): (&Leaf, usize)| {
        let lines = markdown[leaf.start..end].split_inclusive('\n');
        let is_empty =
            |line: &&str| if leaf.is_quoted { is_empty_line(line) } else { line.trim_ascii().is_empty() };
        let empty: usize = lines.rev().take_while(is_empty).map(str::len).sum();
        let end = leaf.start + markdown[leaf.start..end - empty].trim_end_matches(['\r', '\n']).len();
        Unit {
            leaf,
            end,
            opens: None,
            is_label: matches!(leaf.kind, Kind::Heading(_)),
            anchor: None,
            is_bookmarked: false,
        }
    };
    leaves.iter().zip(ends).map(unit_of).collect()
}

fn divide(markdown: &str, units: &mut [Unit], size: usize) -> Vec<Chunk> {
    let size = size.max(MIN_SIZE);
    let mut chunks = Vec::new();
    let mut keys = Keys::default();
    for section in sections::find(units, size) {
        let units = &units[section.units.clone()];
        let bookmarks: Vec<_> = (0..units.len()).filter(|&number| units[number].is_bookmarked).collect();
        let mut is_first = !section.is_resumed;
        for piece in pieces::of(markdown, units, size) {
            let shown = &units[piece.units.clone()];
            if only_repeats_path(&piece, units, &section.headings) {
                continue;
            }
            let first_text = shown.iter().find(|unit| !matches!(unit.leaf.kind, Kind::Heading(_)));
            let own_anchor = first_text.and_then(|unit| unit.anchor.as_ref());
            let anchor = if is_first {
                own_anchor.filter(|_| !section.has_own_anchor)
            } else {
                let passed = &bookmarks[..bookmarks.partition_point(|&number| number < piece.units.start)];
                own_anchor.or_else(|| units[*passed.last()?].anchor.as_ref())
            };
            let opening = || first_text.map_or(0, |unit| cuts::opening_hash(markdown, unit));
            let key = if is_first {
                keys.claim(section.key).unwrap_or_else(|| keys.unique(combine(section.key, opening())))
            } else {
                keys.unique(combine(section.key, piece.key.unwrap_or_else(opening)))
            };
            is_first = false;
            chunks.push(Chunk {
                key,
                anchor: anchor.or(section.anchor.as_ref()).cloned(),
                headings: section.headings.clone(),
                markdown: piece.markdown,
                anchors: Vec::new(),
                end: piece.end,
            });
        }
    }
    chunks
}

/// Whether a piece has only headings of its section's path, for which the code or the table that follows
/// leaves no room.
fn only_repeats_path(piece: &Piece, units: &[Unit], path: &[String]) -> bool {
    let is_in_path = |unit: &Unit| {
        matches!(unit.leaf.kind, Kind::Heading(_))
            && unit.opens.as_ref().is_some_and(|opening| path.contains(&opening.title))
    };
    let next = units.get(piece.units.end).map(|unit| unit.leaf.kind);
    matches!(next, Some(Kind::FencedCode | Kind::TableHead))
        && units[piece.units.clone()].iter().all(is_in_path)
}

fn combine(key: u64, other: u64) -> u64 {
    xxh3_64_with_seed(&other.to_le_bytes(), key)
}

/// How often each key has been asked for on a page.
#[derive(Default)]
struct Keys(HashMap<u64, u64>);

impl Keys {
    /// Returns the key, unless it is taken.
    fn claim(&mut self, key: u64) -> Option<u64> {
        (!self.0.contains_key(&key)).then(|| self.unique(key))
    }

    /// Returns the key, or one that also counts the earlier chunks that wanted it.
    fn unique(&mut self, key: u64) -> u64 {
        let count = self.0.entry(key).or_default();
        *count += 1;
        if *count == 1 { key } else { combine(key, *count) }
    }
}
