//! The features of a block's own text and words.

use crate::model::columns::{Columns, ratio};
use crate::model::structure::Structure;
use crate::model::vocabulary::{AROUND, Evidence, NEAR, TEXT};
use crate::page::{Page, agreement};
use crate::words;

pub struct TextCounts {
    digits: f32,
    capitals: f32,
    commas: f32,
    pub stops: f32,
    separators: f32,
    non_ascii: f32,
    pub has_price: bool,
    pub has_year: bool,
}

impl TextCounts {
    pub fn of(text: &str) -> Self {
        let mut counts = [0u32; 256];
        text.bytes().for_each(|byte| counts[usize::from(byte)] += 1);
        let count = |bytes: &[u8]| bytes.iter().map(|&byte| counts[usize::from(byte)]).sum::<u32>() as f32;
        let count_range = |first: u8, last: u8| counts[first.into()..=last.into()].iter().sum::<u32>() as f32;
        let digits = count_range(b'0', b'9');
        let is_year = |four: &[u8]| matches!(four, [b'2', b'0', b'0'..=b'3', b'0'..=b'9']);
        Self {
            digits,
            capitals: count_range(b'A', b'Z'),
            commas: count(b","),
            stops: count(b".?!"),
            separators: count(b"|/>@"),
            non_ascii: count_range(0x80, 0xff),
            has_price: words::has_price(text),
            has_year: digits >= 4.0 && text.len() < 200 && text.as_bytes().windows(4).any(is_year),
        }
    }
}

pub fn add_text(columns: &mut Columns, page: &Page, texts: &[TextCounts]) {
    let blocks = &page.blocks.list;
    let bytes = |row: usize| blocks[row].text.len() as f32;
    let per_word = |row: usize, count: f32| ratio(count, blocks[row].words);
    let ends_with =
        |row: usize, ends: &[char]| blocks[row].text.trim_end_matches(['"', '”', '’', ')']).ends_with(ends);
    columns.add("text", "words", |row| blocks[row].words);
    columns.add("text", "link_share", |row| per_word(row, blocks[row].link_words));
    columns.add("text", "bold_share", |row| per_word(row, blocks[row].bold_words));
    columns.add("text", "italic_share", |row| per_word(row, blocks[row].italic_words));
    columns.add("text", "links", |row| blocks[row].links);
    columns.add("text", "images", |row| blocks[row].images);
    columns.add("text", "word_length", |row| per_word(row, bytes(row)));
    columns.add("text", "digits", |row| ratio(texts[row].digits, bytes(row)));
    columns.add("text", "capitals", |row| per_word(row, texts[row].capitals));
    columns.add("text", "commas", |row| per_word(row, texts[row].commas));
    columns.add("text", "stops", |row| texts[row].stops);
    columns.add("text", "separators", |row| per_word(row, texts[row].separators));
    columns.add("text", "non_ascii", |row| ratio(texts[row].non_ascii, bytes(row)));
    columns.flag("text", "price", |row| texts[row].has_price);
    columns.flag("text", "year", |row| texts[row].has_year);
    columns.flag("text", "copyright", |row| texts[row].non_ascii > 0.0 && blocks[row].text.contains('©'));
    columns.flag("text", "ends_sentence", |row| ends_with(row, &['.', '?', '!', '。', '？', '！']));
    columns.flag("text", "ends_in_colon", |row| ends_with(row, &[':', '：']));
    columns.flag("text", "is_cut", |row| {
        ends_with(row, &['…', ']', '»', '→']) || blocks[row].text.ends_with("...")
    });

    let title = words::hashes(&page.head.title);
    columns.add("text", "like_title", |row| match blocks[row].words {
        3.0..=25.0 if blocks[row].link.is_none() => agreement(&words::hashes(&blocks[row].text), &title),
        _ => 0.0,
    });
    let description = page.head.meta("og:description").or(page.head.meta("description")).unwrap_or_default();
    let start_of_description = description.as_bytes().get(..40);
    columns.flag("text", "is_description", |row| {
        start_of_description.is_some_and(|start| blocks[row].text.as_bytes().starts_with(start))
    });
}

pub fn add_words(columns: &mut Columns, structure: &Structure, evidence: &[[Evidence; 3]]) {
    for (subject, list) in [("near_names", NEAR), ("all_names", AROUND), ("vocabulary", TEXT)] {
        columns.add(subject, "sum", |row| evidence[row][list].sum);
        columns.add(subject, "lowest", |row| evidence[row][list].lowest);
        columns.add(subject, "highest", |row| evidence[row][list].highest);
    }
    columns.add("heading", "vocabulary", |row| evidence[structure.sections[row].start][TEXT].sum);
    columns.add("heading", "lowest", |row| evidence[structure.sections[row].start][TEXT].lowest);
}
