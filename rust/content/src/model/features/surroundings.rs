//! The features of where a block stands, and of its neighbours, its peers and its ancestors.

use std::ops::Range;

use super::text::TextCounts;
use crate::model::columns::{Columns, Sums, ratio};
use crate::model::structure::{ANCESTORS, NEIGHBOURS, Structure};
use crate::page::Page;

pub fn add_position(columns: &mut Columns, page: &Page, structure: &Structure) {
    let rows = columns.rows;
    columns.add("position", "blocks", |row| row as f32 / rows as f32);
    columns.add("position", "words", |row| structure.words.share(&(0..row)));
    columns.add("position", "prose", |row| structure.prose.share(&(0..row)));
    columns.add("position", "prose_before", |row| structure.prose.over(&(0..row)));
    columns.add("position", "prose_after", |row| structure.prose.over(&(row + 1..rows)));

    let headline = page.headline.unwrap_or(0);
    let between = |row: usize| (headline + 1).min(row)..row.max(headline);
    columns.add("headline", "blocks_since", |row| row as f32 - headline as f32);
    columns.add("headline", "prose_since", |row| structure.prose.over(&between(row)));
    columns.add("headline", "link_words_since", |row| structure.link_words.over(&between(row)));
    // Many blocks that are not prose, in a row, usually end the article that the headline begins.
    let (mut gap, mut longest_gap, mut has_begun) = (0.0f32, 0.0f32, false);
    columns.add("headline", "longest_gap", |row| {
        let is_prose = structure.prose.over(&(row..row + 1)) > 0.0;
        has_begun |= row > headline && structure.prose.over(&between(row)) >= 100.0;
        gap = if is_prose || !has_begun { 0.0 } else { gap + 1.0 };
        longest_gap = longest_gap.max(gap);
        longest_gap
    });
    let article_of = |row: usize| {
        let element = page.blocks.list.get(row).map_or(0, |block| block.element);
        page.dom.lineage(element).find(|&id| page.dom.name(id) == "article")
    };
    let own_article = article_of(headline);
    columns.add("headline", "same_article", |row| {
        article_of(row).map_or(0.0, |id| if Some(id) == own_article { 1.0 } else { -1.0 })
    });
    let shared: Vec<_> = (0..rows).map(|row| common_blocks(page, row, headline)).collect();
    columns.add("headline", "shared_prose", |row| structure.prose.share(&shared[row]));
    columns.add("headline", "shared_blocks", |row| shared[row].len() as f32 / rows as f32);
}

/// Returns the blocks of the smallest element that holds both blocks.
pub fn common_blocks(page: &Page, row: usize, other: usize) -> Range<usize> {
    let mut around = page.dom.lineage(page.blocks.list[row].element).map(|id| &page.blocks.of_node[id]);
    around.find(|blocks| blocks.contains(&other)).cloned().unwrap_or_default()
}

pub fn add_relatives(columns: &mut Columns, page: &Page, structure: &Structure) {
    let blocks = &page.blocks.list;
    for (side, (subject, offset)) in NEIGHBOURS.into_iter().enumerate() {
        let of =
            |row: usize, value: &dyn Fn(usize) -> f32| structure.neighbours[row][side].map_or(-1.0, value);
        columns.add(subject, "words", |row| of(row, &|other| blocks[other].words));
        columns.add(subject, "link_share", |row| {
            of(row, &|other| blocks[other].link_words / blocks[other].words)
        });
        if offset.abs() == 1 {
            let level = |other| page.heading_level(other).map_or(7.0, f32::from);
            let is_peer =
                |row: usize, other: usize| structure.peers.first[row] == structure.peers.first[other];
            columns.add(subject, "heading", |row| of(row, &level));
            columns.add(subject, "images_between", |row| of(row, &|other| row.abs_diff(other) as f32));
            columns.add(subject, "is_peer", |row| of(row, &|other| is_peer(row, other).into()));
            columns.add(subject, "shared_prose", |row| {
                of(row, &|other| structure.prose.share(&common_blocks(page, row, other)))
            });
        }
    }
    for (subject, groups) in [("peers", &structure.peers), ("cousins", &structure.cousins)] {
        let (count, words) = (groups.sums(|_| 1.0), groups.sums(|row| blocks[row].words));
        let link_words = groups.sums(|row| blocks[row].link_words);
        let prose = groups.sums(|row| structure.prose.over(&(row..row + 1)));
        columns.add(subject, "count", |row| count[row]);
        columns.add(subject, "mean_words", |row| words[row] / count[row]);
        columns.add(subject, "words", |row| ratio(words[row], structure.words.total()));
        columns.add(subject, "prose", |row| ratio(prose[row], structure.prose.total()));
        columns.add(subject, "link_share", |row| ratio(link_words[row], words[row]));
    }
    let repeats = structure.repeats.sums(|_| 1.0);
    columns.add("repeats", "count", |row| repeats[row]);
    columns.flag("repeats", "is_later", |row| structure.repeats.first[row] != row);
    let section = |row: usize| &structure.sections[row];
    columns.add("section", "blocks_before", |row| (row - section(row).start) as f32);
    columns.flag("heading", "is_link", |row| is_linked_heading(page, section(row).start));
    columns.add("heading", "level", |row| page.heading_level(section(row).start).map_or(7.0, f32::from));
    columns.add("section", "prose", |row| structure.prose.over(section(row)));
    columns.add("section", "link_share", |row| {
        ratio(structure.link_words.over(section(row)), structure.words.over(section(row)))
    });
}

/// Whether a block is a heading that links to another page, as that of a teaser does.
fn is_linked_heading(page: &Page, row: usize) -> bool {
    let href = page.blocks.list[row].link.and_then(|link| page.dom.attribute(link, "href"));
    page.heading_level(row).is_some() && href.is_some_and(|href| !href.starts_with('#'))
}

pub fn add_ancestors(columns: &mut Columns, page: &Page, structure: &Structure, texts: &[TextCounts]) {
    let blocks = &page.blocks.list;
    let is_repeat = |row: usize| structure.repeats.first[row] != row;
    let repeated =
        Sums::of((0..blocks.len()).map(|row| if is_repeat(row) { blocks[row].words } else { 0.0 }));
    let per_block = [
        ("images", Sums::of(blocks.iter().map(|block| block.images))),
        ("linked_headings", Sums::of((0..blocks.len()).map(|row| is_linked_heading(page, row).into()))),
        ("sentences", Sums::of(texts.iter().map(|text| text.stops.min(5.0)))),
        ("prices", Sums::of(texts.iter().map(|text| text.has_price.into()))),
        ("years", Sums::of(texts.iter().map(|text| text.has_year.into()))),
        ("headings", Sums::of((0..blocks.len()).map(|row| page.heading_level(row).is_some().into()))),
    ];
    let words = &structure.words;
    for (level, subject) in ANCESTORS.into_iter().enumerate() {
        let of = |row: usize| &page.blocks.of_node[structure.ancestors[row][level]];
        columns.add(subject, "blocks", |row| of(row).len() as f32);
        columns.add(subject, "words", |row| words.share(of(row)));
        columns.add(subject, "prose", |row| structure.prose.share(of(row)));
        columns.add(subject, "mean_words", |row| words.over(of(row)) / of(row).len() as f32);
        columns
            .add(subject, "link_share", |row| ratio(structure.link_words.over(of(row)), words.over(of(row))));
        columns.add(subject, "repeat_share", |row| ratio(repeated.over(of(row)), words.over(of(row))));
        columns.add(subject, "twins", |row| structure.twins[structure.ancestors[row][level]]);
        columns.add(subject, "position", |row| ratio(words.over(&(of(row).start..row)), words.over(of(row))));
        for (measure, sums) in &per_block {
            columns.add(subject, measure, |row| sums.over(of(row)) / of(row).len() as f32);
        }
    }
}
