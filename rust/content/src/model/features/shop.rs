//! The features of where a block stands among the parts of a shop's page, such as its prices and reviews.

use memchr::memmem;

use super::common_blocks;
use super::text::TextCounts;
use crate::model::columns::{Columns, Sums};
use crate::model::structure::Structure;
use crate::page::Page;

/// A longer block is no label of a part or of a control.
const MAX_LABEL_BYTES: usize = 60;
/// The distance in blocks to a part that is not there.
const FAR: f32 = 1000.0;

const BUY: [&str; 6] = ["add to cart", "add to bag", "add to basket", "buy now", "buy it now", "sold out"];
const SORT: [&str; 5] = ["sort", "filter", "showing", "results", "load more"];
const REVIEWS: [&str; 3] = ["reviews", "ratings", "customers say"];
#[rustfmt::skip]
const SUGGESTIONS: [&str; 10] = [
    "also like", "also bought", "also viewed", "related", "similar", "recommended", "recently viewed",
    "together", "more from", "complete the",
];
const DETAILS: [&str; 7] =
    ["description", "details", "features", "specifications", "specs", "overview", "about this"];

pub fn add_shop(columns: &mut Columns, page: &Page, structure: &Structure, texts: &[TextCounts]) {
    let (headline, rows) = (page.headline.unwrap_or(0), columns.rows);
    let labels = Labels::of(page);
    let unlinked = |phrases: &[&str]| {
        labels.rows_with(phrases).into_iter().filter(|&row| page.blocks.list[row].link.is_none())
    };
    let parts: [(_, Vec<usize>); 6] = [
        ("buy", labels.rows_with(&BUY)),
        ("price", (headline..rows).filter(|&row| texts[row].has_price).collect()),
        ("sort", unlinked(&SORT).collect()),
        ("reviews", unlinked(&REVIEWS).filter(|&row| page.heading_level(row).is_some()).collect()),
        ("suggestions", unlinked(&SUGGESTIONS).collect()),
        ("details", unlinked(&DETAILS).collect()),
    ];
    for (subject, marks) in parts {
        let passed = |row: usize| marks.partition_point(|&mark| mark <= row);
        let last = |row: usize| passed(row).checked_sub(1).map(|at| marks[at]);
        columns.add(subject, "count", |_| marks.len() as f32);
        columns.add(subject, "passed", |row| passed(row) as f32);
        columns.add(subject, "first", |_| marks.first().map_or(FAR, |&first| (first - headline) as f32));
        columns.add(subject, "blocks_since", |row| last(row).map_or(FAR, |mark| (row - mark) as f32));
        columns.add(subject, "shared_words", |row| {
            last(row).map_or(2.0, |mark| structure.words.share(&common_blocks(page, row, mark)))
        });
    }
    let is_major_heading = |row: usize| page.heading_level(row).is_some_and(|level| level <= 2);
    let headings = Sums::of((0..rows).map(|row| is_major_heading(row).into()));
    columns.add("headline", "headings_since", |row| headings.over(&(headline.min(row)..row + 1)));
}

/// The short blocks from the headline on, as lines of one text in lower case, which is quick to search.
#[derive(Default)]
struct Labels {
    text: String,
    /// Where each line ends, and its block.
    ends: Vec<(usize, usize)>,
}

impl Labels {
    fn of(page: &Page) -> Self {
        let mut labels = Self::default();
        let blocks = page.blocks.list.iter().enumerate().skip(page.headline.unwrap_or(0));
        for (row, block) in blocks.filter(|(_, block)| block.text.len() <= MAX_LABEL_BYTES) {
            labels.text.push_str(&block.text);
            labels.text.push('\n');
            labels.ends.push((labels.text.len(), row));
        }
        labels.text.make_ascii_lowercase();
        labels
    }

    /// Returns the blocks that have one of the phrases, in order.
    fn rows_with(&self, phrases: &[&str]) -> Vec<usize> {
        let row_at = |at: usize| self.ends[self.ends.partition_point(|&(end, _)| end <= at)].1;
        let places = phrases.iter().flat_map(|phrase| memmem::find_iter(self.text.as_bytes(), *phrase));
        let mut rows: Vec<_> = places.map(row_at).collect();
        rows.sort_unstable();
        rows.dedup();
        rows
    }
}
