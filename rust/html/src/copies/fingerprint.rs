//! Computes and compares the fingerprints of texts. Jobs store them, so any change needs a new `VERSION`.
//!
//! A fingerprint starts with a 16-byte digest. Unless the text is very short, there follow a hash of its
//! heading (4 bytes), the number of words in its core (4 bytes; see `Words::core`), and a one-permutation
//! MinHash of the core's four-word shingles (128 bins of 16 bits). Since version 3, that of an HTML page ends
//! with a hash of its subject (4 bytes; see `subject`). Numbers are little-endian.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::words::Words;
use super::{MainText, Outline, subject, words};
use bloomcore::hash;

/// The version of new jobs' fingerprints. A job keeps the version that it began with, so that all its fingerprints compare. Version 2 also reads the
/// hidden panels of tabs, and the parts of a page that React streams. Version 3 also tells pages apart by their
/// titles and prices.
pub const VERSION: u8 = 3;

const DIGEST_BYTES: usize = 16;
const BINS: usize = 128;
/// A shorter text gets only a digest, because a single word can be all that sets it apart.
const MIN_WORDS: usize = 60;
/// The index has a key for each of this many locality-sensitive bands, of three bins each.
const BANDS: usize = 10;
const BAND_BYTES: usize = 3 * 2;
/// The index also has this many keys that combine one bin with the heading.
const HEADING_BANDS: usize = 4;
/// The Jaccard similarity from which two texts with the same heading are copies.
const MIN_SIMILARITY: f32 = 0.75;
/// The Jaccard similarity from which two texts with different headings are copies.
const MIN_RETITLED_SIMILARITY: f32 = 0.95;
/// The share of a text's shingles that must be in a copy which has the same heading and a few more sentences.
const MIN_CONTAINMENT: f32 = 0.85;

/// Scrambles a number with the finalizer of SplitMix64.
#[inline]
fn mix(mut value: u64) -> u64 {
    value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

/// Fingerprints a body that has no text.
pub fn of_bytes(body: &[u8]) -> Vec<u8> {
    hash(body).to_le_bytes().into()
}

/// Fingerprints a page's main content. A page without text is fingerprinted by its markup.
pub fn of_html(utf8: &[u8], outline: &Outline) -> Vec<u8> {
    let content = MainText::of(utf8, outline);
    let text = content.text();
    if text.is_empty() {
        return of_bytes(utf8);
    }
    let words = words::split(&text);
    let mut fingerprint = of_words(&text, &words, &content.heading());
    if outline.version >= 3 {
        // A shop's name and price may both stand outside the text, so its title counts even for equal texts.
        let is_offer = content.all_runs().any(|run| subject::has_currency_sign(utf8, run));
        if is_offer {
            let digest = of_bytes(&[&fingerprint[..DIGEST_BYTES], content.title().trim_ascii()].concat());
            fingerprint[..DIGEST_BYTES].copy_from_slice(&digest);
        }
        if fingerprint.len() > DIGEST_BYTES {
            fingerprint.extend(subject::hash(content.title(), &text, &words, is_offer).to_le_bytes());
        }
    }
    fingerprint
}

/// Fingerprints a plain text, whose first line is its heading.
pub fn of_text(utf8: &[u8]) -> Vec<u8> {
    let heading = utf8.trim_ascii_start().split(|&b| b == b'\n').next().unwrap_or_default();
    of_words(utf8, &words::split(utf8), heading)
}

/// Whether a fingerprint is only a digest, because its text has fewer than `MIN_WORDS` words.
pub fn is_short(fingerprint: &[u8]) -> bool {
    fingerprint.len() == DIGEST_BYTES
}

/// Returns the number of words in the core of a fingerprint's text, or 0 if that is short.
pub fn word_count(fingerprint: &[u8]) -> u32 {
    fingerprint.as_chunks().0.get(5).map_or(0, |count| u32::from_le_bytes(*count))
}

fn of_words(utf8: &[u8], words: &Words, heading: &[u8]) -> Vec<u8> {
    // The digest ignores white space. The loop has no branch, since one would often be mispredicted.
    let mut non_blank = vec![0; utf8.len()];
    let mut length = 0;
    for &byte in utf8 {
        non_blank[length] = byte;
        length += usize::from(byte > b' ');
    }
    let mut fingerprint = of_bytes(&non_blank[..length]);
    if words.hashes.len() >= MIN_WORDS {
        let mut minimums = [u64::MAX; BINS];
        let core = words.core();
        for shingle in core.windows(4) {
            let shingle = mix(shingle.iter().fold(0, |hash: u64, word| hash.rotate_left(16) ^ word));
            minimums[shingle as usize % BINS] = shingle.min(minimums[shingle as usize % BINS]);
        }
        let heading_hash = words::split(heading).hashes.iter().fold(0, |hash, word| mix(hash ^ word));
        fingerprint.extend((heading_hash as u32).to_le_bytes());
        fingerprint.extend((core.len() as u32).to_le_bytes());
        for bin in 0..BINS as u64 {
            // An empty bin takes the value of another, probed in an order of its own (optimal densification;
            // Shrivastava, 2017).
            let probes = (1..).map(|attempt| mix(bin << 32 | attempt) as usize % BINS);
            let value =
                std::iter::once(bin as usize).chain(probes).map(|at| minimums[at]).find(|&v| v != u64::MAX);
            fingerprint.extend((mix(value.unwrap_or(0) ^ bin) as u16).to_le_bytes());
        }
    }
    fingerprint
}

/// The parts of a stored fingerprint.
pub struct Fingerprint<'a> {
    digest: &'a [u8],
    heading: &'a [u8],
    words: f32,
    bins: &'a [u8],
    subject: &'a [u8],
}

impl<'a> Fingerprint<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        if bytes.len() < 24 + 2 * BINS {
            return Self { digest: bytes, heading: &[], words: 0.0, bins: &[], subject: &[] };
        }
        Self {
            digest: &bytes[..16],
            heading: &bytes[16..20],
            words: word_count(bytes) as f32,
            bins: &bytes[24..24 + 2 * BINS],
            subject: &bytes[24 + 2 * BINS..],
        }
    }

    /// Whether the texts are equal or nearly so. Within one domain, similar pages with different headings or
    /// subjects are not copies, but different items in one template.
    pub fn is_copy_of(&self, other: &Self, same_domain: bool) -> bool {
        if self.digest == other.digest {
            return true;
        }
        let has_subjects = !self.subject.is_empty() && !other.subject.is_empty();
        if same_domain && has_subjects && self.subject != other.subject {
            return false;
        }
        let equal = self.bins.chunks(2).zip(other.bins.chunks(2)).filter(|(a, b)| a == b).count();
        let similarity = equal as f32 / BINS as f32;
        if self.heading != other.heading {
            return !same_domain && similarity >= MIN_RETITLED_SIMILARITY;
        }
        let shared_shingles = similarity / (1.0 + similarity) * (self.words + other.words);
        let is_contained = (self.words - other.words).abs() <= 2.0 * words::MAX_EDGE_WORDS as f32
            && shared_shingles > MIN_CONTAINMENT * self.words.min(other.words);
        similarity >= MIN_SIMILARITY || is_contained
    }

    /// Yields the keys under which the text is indexed. Some include the heading, so that a page is still
    /// found when most of its text is a template that many pages share.
    pub fn keys(&self) -> impl Iterator<Item = u32> {
        let heading = xxh3_64_with_seed(self.heading, 0);
        let bands = self.bins.chunks(BAND_BYTES).take(BANDS).zip(1..);
        let heading_bands = self
            .bins
            .rchunks(2)
            .take(if self.heading == [0; 4] { 0 } else { HEADING_BANDS })
            .zip((0..).map(move |band| heading ^ band));
        let all = [(self.digest, 0)].into_iter().chain(heading_bands).chain(bands);
        all.map(|(bytes, seed)| xxh3_64_with_seed(bytes, seed) as u32)
    }
}
