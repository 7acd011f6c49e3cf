//! The features of a block that come from the vocabulary's scores of the blocks around it.

use std::ops::Range;

use super::columns::{Columns, Sums, ratio};
use super::features::common_blocks;
use super::structure::{ANCESTORS, NEIGHBOURS, Structure};
use crate::page::Page;

pub fn add(columns: &mut Columns, page: &Page, structure: &Structure, scores: &[f32]) {
    let (blocks, rows) = (&page.blocks.list, columns.rows);
    let content = Sums::of((0..rows).map(|row| scores[row] * blocks[row].words));
    let mean = |range: &Range<usize>| ratio(content.over(range), structure.words.over(range));
    columns.add("own", "score", |row| scores[row]);
    for (side, (subject, _)) in NEIGHBOURS.into_iter().enumerate() {
        columns
            .add(subject, "score", |row| structure.neighbours[row][side].map_or(0.0, |other| scores[other]));
    }
    for (measure, width) in [("score5", 5), ("score20", 20)] {
        columns.add("before", measure, |row| mean(&(row.saturating_sub(width)..row)));
        columns.add("after", measure, |row| mean(&(row + 1..rows.min(row + 1 + width))));
    }
    columns.add("section", "score", |row| mean(&structure.sections[row]));
    columns.add("heading", "score", |row| scores[structure.sections[row].start]);
    for (level, subject) in ANCESTORS.into_iter().enumerate() {
        let of = |row: usize| &page.blocks.of_node[structure.ancestors[row][level]];
        columns.add(subject, "score", |row| mean(of(row)));
        columns.add(subject, "content", |row| content.share(of(row)));
    }
    for (subject, groups) in [("peers", &structure.peers), ("cousins", &structure.cousins)] {
        let words = groups.sums(|row| blocks[row].words);
        let scored = groups.sums(|row| scores[row] * blocks[row].words);
        columns.add(subject, "score", |row| ratio(scored[row], words[row]));
        columns.add(subject, "content", |row| ratio(scored[row], content.total()));
    }
    columns.add("position", "content", |row| content.share(&(0..row)));
    columns.add("position", "content_before", |row| content.over(&(0..row)));
    columns.add("position", "content_after", |row| content.over(&(row + 1..rows)));
    columns.add("page", "content", |_| content.total());

    // The anchor is the first long, likely block after the headline. An article continues in its element.
    let is_anchor = |&row: &usize| scores[row] > 0.6 && blocks[row].words - blocks[row].link_words >= 20.0;
    let anchor = (page.headline.unwrap_or(0)..rows).find(is_anchor).unwrap_or(0);
    columns.add("anchor", "blocks_since", |row| row as f32 - anchor as f32);
    columns
        .flag("anchor", "is_cousin", |row| structure.cousins.first[row] == structure.cousins.first[anchor]);
    columns.flag("anchor", "is_peer", |row| structure.peers.first[row] == structure.peers.first[anchor]);
    columns.add("anchor", "ancestors_between", |row| {
        let is_apart = |&&id: &&usize| !page.blocks.of_node[id].contains(&row);
        structure.ancestors[anchor].iter().filter(is_apart).count() as f32
    });
    columns.add("anchor", "parent_content", |_| {
        content.share(&page.blocks.of_node[structure.ancestors[anchor][0]])
    });

    // The best element is the one that agrees best with the scores, by F1.
    let fit = |range: &Range<usize>| {
        ratio(2.0 * content.over(range), structure.words.over(range) + content.total())
    };
    let best =
        page.blocks.of_node.iter().max_by(|a, b| fit(a).total_cmp(&fit(b))).cloned().unwrap_or_default();
    columns.add("best", "fit", |_| fit(&best));
    columns.flag("best", "holds", |row| best.contains(&row));
    columns.add("best", "blocks_since_start", |row| row as f32 - best.start as f32);
    columns.add("best", "blocks_since_end", |row| row as f32 - best.end as f32);
    columns.add("best", "shared_fit", |row| ratio(fit(&common_blocks(page, row, best.start)), fit(&best)));
    columns.add("best", "ancestors_between", |row| {
        let is_inner = |&&id: &&usize| page.blocks.of_node[id].len() < best.len();
        structure.ancestors[row].iter().filter(is_inner).count() as f32
    });
}
