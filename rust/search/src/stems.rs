//! Reduces words to their stems, with the Snowball stemmers.

use foldhash::HashMap;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::xxh3_64;

/// The languages that have a stemmer, by their ISO 639-1 codes.
pub const LANGUAGES: [(&str, Algorithm); 18] = [
    ("en", Algorithm::English),
    ("ar", Algorithm::Arabic),
    ("da", Algorithm::Danish),
    ("de", Algorithm::German),
    ("el", Algorithm::Greek),
    ("es", Algorithm::Spanish),
    ("fi", Algorithm::Finnish),
    ("fr", Algorithm::French),
    ("hu", Algorithm::Hungarian),
    ("it", Algorithm::Italian),
    ("nl", Algorithm::Dutch),
    ("no", Algorithm::Norwegian),
    ("pt", Algorithm::Portuguese),
    ("ro", Algorithm::Romanian),
    ("ru", Algorithm::Russian),
    ("sv", Algorithm::Swedish),
    ("ta", Algorithm::Tamil),
    ("tr", Algorithm::Turkish),
];
const MAX_REMEMBERED: usize = 100_000;

/// A short stem, padded with zeros, and its length.
type Padded = [u8; 24];
const LENGTH_AT: usize = 23;

/// A stemmer that remembers its results, since stemming costs ten times as much as a lookup.
pub struct Stems {
    stemmer: Stemmer,
    /// The key is the word's hash, so that a lookup reads one line of the cache and follows no pointer.
    known: HashMap<u64, Padded>,
}

impl Stems {
    /// A language that has no stemmer gets the English one, since its pages often hold English words.
    pub fn new(language: &str) -> Self {
        let known = LANGUAGES.iter().find(|(code, _)| *code == language);
        let algorithm = known.map_or(Algorithm::English, |(_, algorithm)| *algorithm);
        Self { stemmer: Stemmer::create(algorithm), known: HashMap::default() }
    }

    /// Appends the stem of a word, in lower case and without accents.
    pub fn push(&mut self, word: &str, output: &mut Vec<u8>) {
        let key = xxh3_64(word.as_bytes());
        if let Some(stem) = self.known.get(&key) {
            return output.extend_from_slice(&stem[..stem[LENGTH_AT].into()]);
        }
        let stem = without_accents(&self.stemmer.stem(&word.to_lowercase()));
        output.extend_from_slice(stem.as_bytes());
        if self.known.len() == MAX_REMEMBERED {
            self.known.clear();
        }
        self.known.extend(padded(&stem).map(|stem| (key, stem)));
    }
}

fn padded(text: &str) -> Option<Padded> {
    let mut padded = Padded::default();
    padded[..LENGTH_AT].get_mut(..text.len())?.copy_from_slice(text.as_bytes());
    padded[LENGTH_AT] = text.len() as u8;
    Some(padded)
}

fn without_accents(word: &str) -> String {
    if word.is_ascii() {
        return word.to_owned();
    }
    word.nfd().filter(|c| !('\u{300}'..='\u{36f}').contains(c)).collect()
}
