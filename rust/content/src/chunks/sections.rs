//! Groups the units of a page into sections, by its headings and its API entries.

use std::ops::Range;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::anchors::is_stable;
use super::{Opening, Unit};
use crate::dom::Id;
use crate::render::markdown::outline::Kind;

/// A heading or an entry inside so many others is plain text.
const MAX_DEPTH: usize = 12;
/// So is one after so many sections, since each chunk repeats its page's URL and its headings.
const MAX_SECTIONS: usize = 50_000;
const MAX_TITLE_CHARS: usize = 200;
/// The key of the text before the first heading.
const TOP_KEY: u64 = 1;

pub struct Section {
    pub units: Range<usize>,
    pub headings: Vec<String>,
    /// Its own anchor, or that of the nearest section around it.
    pub anchor: Option<String>,
    pub has_own_anchor: bool,
    pub key: u64,
    /// Whether it is the text with which a section goes on after one inside it.
    pub is_resumed: bool,
}

/// A section that has begun and not yet ended.
struct Scope {
    level: Option<u8>,
    title: String,
    anchor: Option<String>,
    key: u64,
    end: Id,
}

pub fn find(units: &mut [Unit], size: usize) -> Vec<Section> {
    demote_empty_headings(units);
    let top_headings =
        units.iter().filter(|unit| unit.opens.as_ref().is_some_and(|opening| opening.level == Some(1)));
    let has_one_headline = top_headings.count() == 1;
    let mut sections: Vec<Section> = Vec::new();
    let mut scopes: Vec<Scope> = Vec::new();
    // Where the headings begin that have no text under them yet.
    let mut headings_start = None;
    for (number, unit) in units.iter_mut().enumerate() {
        let depth = scopes.len();
        scopes.truncate(scopes.iter().take_while(|scope| unit.leaf.node < scope.end).count());
        if let Some(level) = unit.opens.as_ref().and_then(|opening| opening.level) {
            while scopes.pop_if(|scope| scope.level >= Some(level)).is_some() {}
        }
        unit.opens.take_if(|_| scopes.len() == MAX_DEPTH || sections.len() >= MAX_SECTIONS);
        if let Some(opening) = &unit.opens {
            scopes.push(Scope::of(opening, scopes.last(), has_one_headline));
        }
        if number == 0 || unit.opens.is_some() || scopes.len() < depth {
            headings_start.take_if(|start| unit.leaf.start - *start > size / 2);
            let headings = sections.pop_if(|_| headings_start.is_some());
            sections.push(Section {
                units: headings.map_or(number, |section| section.units.start)..number,
                headings: scopes
                    .iter()
                    .map(|scope| scope.title.clone())
                    .filter(|title| !title.is_empty())
                    .collect(),
                anchor: scopes.iter().rev().find_map(|scope| scope.anchor.clone()),
                has_own_anchor: scopes.last().is_some_and(|scope| scope.anchor.is_some()),
                key: scopes.last().map_or(TOP_KEY, |scope| scope.key),
                is_resumed: number > 0 && unit.opens.is_none(),
            });
            headings_start.get_or_insert(unit.leaf.start);
        }
        headings_start.take_if(|_| !matches!(unit.leaf.kind, Kind::Heading(_)));
        if let Some(section) = sections.last_mut() {
            section.units.end = number + 1;
        }
    }
    // Headings at the very end join the section before them.
    if headings_start.is_some()
        && let [.., before, last] = &mut sections[..]
    {
        before.units.end = last.units.end;
        sections.pop();
    }
    sections
}

/// Makes each heading that has no text under it, nor under its subheadings, a line of the section before it.
fn demote_empty_headings(units: &mut [Unit]) {
    // The level of the heading that comes next, if one does. The end of the page counts as the highest.
    let mut next_level = Some(0);
    let mut next_node = 0;
    for unit in units.iter_mut().rev() {
        let is_empty = |opening: &mut Opening| {
            opening
                .level
                .is_some_and(|level| next_level.is_some_and(|next| next <= level) || opening.end <= next_node)
        };
        if unit.opens.take_if(is_empty).is_some() {
            unit.is_label = false;
        } else {
            next_level = unit.opens.as_ref().and_then(|opening| opening.level);
            next_node = unit.leaf.node;
        }
    }
}

impl Scope {
    /// The key comes from the anchor if that is stable, and else from the titles. That of the page's
    /// headline is fixed, so that a new headline renames no chunk.
    fn of(opening: &Opening, outer: Option<&Self>, has_one_headline: bool) -> Self {
        let key = match &opening.anchor {
            _ if has_one_headline && opening.level == Some(1) => 0,
            Some(anchor) if is_stable(anchor, &opening.title) => xxh3_64(anchor.as_bytes()),
            _ => xxh3_64_with_seed(
                without_number(&opening.title).as_bytes(),
                outer.map_or(0, |outer| outer.key),
            ),
        };
        let title = match opening.title.char_indices().nth(MAX_TITLE_CHARS) {
            Some((end, _)) => format!("{}…", &opening.title[..end]),
            None => opening.title.clone(),
        };
        Self { level: opening.level, title, anchor: opening.anchor.clone(), key, end: opening.end }
    }
}

/// Removes a title's number, which a new section changes: "3.2. Tables" and "F.1. Tables" give "Tables".
fn without_number(title: &str) -> &str {
    let Some((first, rest)) = title.split_once(' ') else { return title };
    let digits = match first.as_bytes() {
        [b'A'..=b'Z', b'.', _, ..] => &first[2..],
        _ => first,
    };
    let is_number = digits.starts_with(|letter: char| letter.is_ascii_digit())
        && digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b')'));
    // A year or a release, as in "2.1 (May 2024)", is what tells a heading from the others.
    let is_name = first.bytes().take_while(u8::is_ascii_digit).count() > 2
        || !rest.contains(char::is_alphabetic)
        || rest.starts_with(['(', '-', '–', '—']);
    if is_number && !is_name { rest } else { title }
}
