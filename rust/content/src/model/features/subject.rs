//! The features of what a block speaks of: the page's own subject, its writer, or a shop's terms of service.

use std::ops::Range;

use foldhash::HashSet;
use memchr::memmem;

use crate::model::columns::{Columns, Sums, ratio};
use crate::model::structure::Structure;
use crate::page::Page;
use crate::words;

/// Only so many values of a key of the JSON-LD are read, and so many sentences of a description.
const MAX_VALUES: usize = 100;
/// Shorter words of the headline say little about its subject.
const MIN_SUBJECT_BYTES: usize = 4;
/// Reviews are written in the first person.
const FIRST_PERSON: &str = "I my me";
const SERVICE: &str = "shipping delivery returns return refund order orders payment checkout cart days free \
    email subscribe privacy policy terms";

pub fn add_subject(columns: &mut Columns, page: &Page, structure: &Structure) {
    let blocks = &page.blocks.list;
    let texts: Vec<_> = blocks.iter().map(|block| words::hashes(&block.text)).collect();
    let mut add = |subject, shares: Vec<f32>| add_shares(columns, page, structure, subject, &shares);

    let headline = page.headline.map_or(page.head.title.as_str(), |row| &blocks[row].text);
    let title = headline.split(|letter: char| !letter.is_alphanumeric());
    let title = title.filter(|word| word.len() >= MIN_SUBJECT_BYTES).flat_map(words::hashes);
    add("in_title", shares_of_words(&texts, title));

    let metas = ["description", "og:description"].into_iter().filter_map(|name| page.head.meta(name));
    let sentences = json_values(page, "\"description\"").flat_map(|value| value.split(". ").take(MAX_VALUES));
    add("in_description", shares_of_pairs(&texts, metas.chain(sentences)));
    add(
        "in_names",
        shares_of_pairs(&texts, json_values(page, "\"name\"").chain(json_values(page, "\"text\""))),
    );
    add("first_person", shares_of_words(&texts, words::hashes(FIRST_PERSON)));
    add("service", shares_of_words(&texts, words::hashes(SERVICE)));
}

/// Adds each block's share, and the mean share of its peers and of two of its ancestors.
fn add_shares(
    columns: &mut Columns,
    page: &Page,
    structure: &Structure,
    subject: &'static str,
    shares: &[f32],
) {
    let blocks = &page.blocks.list;
    let sums = Sums::of((0..blocks.len()).map(|row| shares[row] * blocks[row].words));
    let mean = |range: &Range<usize>| ratio(sums.over(range), structure.words.over(range));
    let of_peers = structure.peers.sums(|row| shares[row] * blocks[row].words);
    let peer_words = structure.peers.sums(|row| blocks[row].words);
    columns.add(subject, "own", |row| shares[row]);
    columns.add(subject, "peers", |row| ratio(of_peers[row], peer_words[row]));
    columns.add(subject, "parent", |row| mean(&page.blocks.of_node[structure.ancestors[row][0]]));
    columns.add(subject, "ancestor3", |row| mean(&page.blocks.of_node[structure.ancestors[row][2]]));
}

/// Returns the share of each text's words that are among the wanted ones.
fn shares_of_words(texts: &[Vec<u64>], wanted: impl IntoIterator<Item = u64>) -> Vec<f32> {
    let wanted: HashSet<_> = wanted.into_iter().collect();
    let count = |text: &[u64]| text.iter().filter(|word| wanted.contains(word)).count();
    texts.iter().map(|text| ratio(count(text) as f32, text.len() as f32)).collect()
}

/// Returns the share of each text's pairs of words that the sources have too, or -1 if they have none at all.
fn shares_of_pairs<'a>(texts: &[Vec<u64>], sources: impl Iterator<Item = &'a str>) -> Vec<f32> {
    let mut wanted = HashSet::default();
    for source in sources {
        wanted.extend(pairs(&words::hashes(source)));
    }
    if wanted.is_empty() {
        return vec![-1.0; texts.len()];
    }
    let count = |text: &[u64]| pairs(text).filter(|pair| wanted.contains(pair)).count();
    texts.iter().map(|text| ratio(count(text) as f32, text.len() as f32 - 1.0)).collect()
}

fn pairs(words: &[u64]) -> impl Iterator<Item = u64> {
    words.windows(2).map(|pair| pair[0].wrapping_mul(31) ^ pair[1])
}

/// Yields the strings that a quoted key has in the page's JSON-LD, each up to its first quotation mark.
fn json_values<'a>(page: &'a Page, key: &'a str) -> impl Iterator<Item = &'a str> {
    let in_script = move |json: &'a String| {
        memmem::find_iter(json.as_bytes(), key).filter_map(move |at| {
            let value = json[at + key.len()..].trim_start().strip_prefix(':')?;
            value.trim_start().strip_prefix('"')?.split('"').next()
        })
    };
    page.head.json_ld.iter().flat_map(in_script).take(MAX_VALUES)
}
