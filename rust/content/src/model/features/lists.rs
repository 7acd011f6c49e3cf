//! The features of the record and the list that a block is in, and of the page's main list.

use crate::model::columns::{Columns, ratio};
use crate::model::records::{List, Records};
use crate::model::structure::Structure;
use crate::page::Page;

pub fn add_list(columns: &mut Columns, page: &Page, structure: &Structure, records: &Records) {
    let (blocks, words) = (&page.blocks, &structure.words);
    let record = |row: usize| records.of_block[row].map_or(0..0, |id| blocks.of_node[id].clone());
    columns.add("record", "blocks", |row| record(row).len() as f32);
    columns.add("record", "words", |row| words.over(&record(row)));
    columns.add("record", "own_share", |row| ratio(blocks.list[row].words, words.over(&record(row))));

    let list = |row: usize| records.list(row);
    columns.add("list", "records", |row| list(row).records);
    columns.add("list", "words", |row| ratio(list(row).words, words.total()));
    columns.add("list", "score", |row| ratio(list(row).content, list(row).words));
    columns.add("list", "content", |row| ratio(list(row).content, records.content));
    columns.add("list", "priced", |row| ratio(list(row).priced, list(row).records));
    columns.add("list", "pictured", |row| ratio(list(row).pictured, list(row).records));
    columns.add("list", "linked", |row| ratio(list(row).linked, list(row).records));
    columns.add("list", "prices", |row| {
        records.of_block[row].map_or(0.0, |id| records.prices.share(&blocks.of_node[page.dom.parent(id)]))
    });
    let headline = page.headline.unwrap_or(0);
    columns.add("list", "prose_since_headline", |row| {
        let start = list(row).span.start;
        if start > headline { structure.prose.over(&(headline..start)) } else { -1.0 }
    });
}

pub fn add_main_list(
    columns: &mut Columns,
    page: &Page,
    structure: &Structure,
    records: &Records,
    scores: &[f32],
) {
    let headline = page.headline.unwrap_or(0);
    let of_main = |value_of: &dyn Fn(&List) -> f32| records.main_list().map_or(-1.0, value_of);
    let span = records.main_list().map_or(0..0, |main| main.span.clone());
    let others =
        (headline..columns.rows).filter(|row| records.of_block[*row].is_none() || !span.contains(row));
    let other_prose: f32 = others.map(|row| scores[row] * structure.prose.over(&(row..row + 1))).sum();
    let weight = |row: usize| if row > headline { records.list(row).weight() } else { 0.0 };
    columns.add("list", "weight", |row| of_main(&|main| ratio(weight(row), main.weight())));
    columns.add("main_list", "records", |_| of_main(&|main| main.records));
    columns.add("main_list", "priced", |_| of_main(&|main| main.priced));
    columns.add("main_list", "content", |_| of_main(&|main| ratio(main.content, records.content)));
    columns.add("main_list", "other_prose", |_| other_prose);
    columns.add("main_list", "prose_before", |_| records.introduction);
    columns.add("main_list", "side", |row| {
        of_main(&|_| f32::from(row >= span.start) + f32::from(row >= span.end))
    });
}
