//! Cuts a section into pieces that fit the size, at places that an edit elsewhere does not move.
//!
//! Filling each piece in turn would move every later cut when a sentence grows. So each cut has a rank, from
//! the structure and from the hash of the words after it, and what is too large is cut at its best one.

use std::ops::Range;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::Unit;
use super::cuts::{self, Cut, OPENING_BYTES, hash_of_opening};
use crate::render::markdown::outline::Kind;

pub struct Piece {
    pub markdown: String,
    /// The units that it shows, wholly or in part.
    pub units: Range<usize>,
    /// The hash of its opening words. The first piece has none.
    pub key: Option<u64>,
    pub end: usize,
}

pub fn of(markdown: &str, units: &[Unit], size: usize) -> Vec<Piece> {
    let (first, last) = (&units[0], &units[units.len() - 1]);
    if last.end - first.leaf.start <= size {
        let text = dedent(markdown[first.leaf.start..last.end].into(), first);
        return vec![Piece { markdown: text, units: 0..units.len(), key: None, end: last.end }];
    }
    let cuts = cuts::find(markdown, units, size);
    let keys = keys_of(markdown, units, &cuts);
    let mut pieces = Vec::new();
    let mut waiting = vec![(0, cuts.len() - 1)];
    while let Some((from, to)) = waiting.pop() {
        let (open, close) = (&cuts[from], &cuts[to]);
        let length = close.end - open.start;
        // A small piece says little. The share of the whole keeps the work near n log n for any hashes.
        let margin = (size / 5).max(length / 64);
        let rank = |&number: &usize| {
            let cut = &cuts[number];
            let nearest_edge = (cut.end - open.start).min(close.end - cut.start);
            let is_anchored = is_before_unit(cut, units) && units[cut.unit].anchor.is_some();
            let structure = (cut.depth, !is_anchored, cut.follows_introduction);
            (cut.follows_label, nearest_edge < margin, structure, keys[number], length - nearest_edge)
        };
        if open.frame.reopen.len() + length + close.frame.close.len() > size
            && let Some(best) = (from + 1..to).min_by_key(rank)
        {
            waiting.extend([(best, to), (from, best)]);
            continue;
        }
        let text = [&open.frame.reopen, &markdown[open.start..close.end], &close.frame.close].concat();
        let shown =
            open.unit..close.unit + usize::from(close.unit < units.len() && !is_before_unit(close, units));
        for markdown in within_size(dedent(text, &units[open.unit]), size) {
            let key = (from > 0).then_some(keys[from]);
            pieces.push(Piece { markdown, units: shown.clone(), key, end: close.end });
        }
    }
    pieces
}

fn is_before_unit(cut: &Cut, units: &[Unit]) -> bool {
    cut.start == units[cut.unit].leaf.start
}

/// Returns for each cut the hash of its anchor, or of as few words after it as tell it from the others.
fn keys_of(markdown: &str, units: &[Unit], cuts: &[Cut]) -> Vec<u64> {
    let key_of = |number: usize, bytes: usize| {
        let cut = &cuts[number];
        match units[cut.unit].anchor.as_ref().filter(|_| is_before_unit(cut, units)) {
            Some(anchor) => xxh3_64(anchor.as_bytes()),
            None => hash_of_opening(&markdown[cut.start..cuts[number + 1].end], bytes),
        }
    };
    let mut keys = vec![0; cuts.len() - 1];
    let mut unsettled: Vec<_> = (0..keys.len()).collect();
    for bytes in [OPENING_BYTES, 2 * OPENING_BYTES, 5 * OPENING_BYTES, usize::MAX] {
        let mut counts: HashMap<u64, usize> = HashMap::default();
        for &number in &unsettled {
            keys[number] = key_of(number, bytes);
            *counts.entry(keys[number]).or_default() += 1;
        }
        unsettled.retain(|&number| counts[&keys[number]] > 1);
    }
    keys
}

/// Removes the indentation of the lists whose items begin before a piece, since it would mean code.
fn dedent(text: String, first: &Unit) -> String {
    if !text.starts_with(' ') || first.leaf.kind == Kind::Verbatim {
        return text;
    }
    let mut least = usize::MAX;
    let dedent_line = |line| {
        let indentation = str::len(line) - str::trim_start_matches(line, ' ').len();
        if !line.trim().is_empty() {
            least = least.min(indentation);
        }
        &line[least.min(indentation)..]
    };
    text.split_inclusive('\n').map(dedent_line).collect()
}

/// Keeps to the size where no cut could, as in code whose closing fence is longer than the size.
fn within_size(text: String, size: usize) -> Vec<String> {
    if text.len() <= size {
        return vec![text];
    }
    let mut parts = vec![String::new()];
    for letter in text.chars() {
        match parts.last_mut() {
            Some(part) if part.len() + letter.len_utf8() <= size => part.push(letter),
            _ => parts.push(letter.into()),
        }
    }
    parts.retain(|part| !part.trim().is_empty());
    parts
}
