//! A text's fingerprint. Jobs store it, so a change to it is a change of their format.
//!
//! It is a digest of 16 bytes; then, unless the text is very short, a hash of its name and the number of
//! words in its core (4 bytes each), and a MinHash of the core's runs of four words:
//! one permutation, 128 bins of 16 bits, little-endian.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::words;
use crate::content::Content;
use crate::hash;

const BINS: usize = 128;
/// With fewer, one word can be all that a page has to say.
const FEWEST_WORDS: usize = 60;
const BANDS: usize = 10;
const BAND_BYTES: usize = 3 * 2;
const NAMED_BANDS: usize = 4;
/// The least share of runs that copies have in common: with the same name, and with different ones.
const ALIKE: [f32; 2] = [0.75, 0.95];
/// The least share of its runs that a text has in one of the same name and a few more sentences.
const CONTAINED: f32 = 0.85;

fn mix(mut value: u64) -> u64 {
    value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

pub fn of_bytes(body: &[u8]) -> Vec<u8> {
    hash(body).to_le_bytes().into()
}

/// A page that has no text is judged by its markup.
pub fn of_html(utf8: &[u8]) -> Vec<u8> {
    let content = Content::of(utf8);
    match content.text() {
        text if text.is_empty() => of_bytes(utf8),
        text => of_text(&text, &content.name()),
    }
}

pub fn of_text(utf8: &[u8], name: &[u8]) -> Vec<u8> {
    let (mut solid, mut length) = (vec![0; utf8.len()], 0);
    for &byte in utf8 {
        solid[length] = byte;
        length += usize::from(byte > b' ');
    }
    let mut print = of_bytes(&solid[..length]);
    let words = words::of(utf8);
    if words.hashes.len() >= FEWEST_WORDS {
        let (mut least, core) = ([u64::MAX; BINS], words.core());
        for run in core.windows(4) {
            let run = mix(run.iter().fold(0, |hash: u64, word| hash.rotate_left(16) ^ word));
            least[run as usize % BINS] = run.min(least[run as usize % BINS]);
        }
        print.extend(
            (words::of(name).hashes.iter().fold(0, |hash, word| mix(hash ^ word)) as u32).to_le_bytes(),
        );
        print.extend((core.len() as u32).to_le_bytes());
        for bin in 0..BINS as u64 {
            // An empty bin borrows from others, in an order of its own (Shrivastava, 2017).
            let lenders = (1..).map(|attempt| mix(bin << 32 | attempt) as usize % BINS);
            let value =
                std::iter::once(bin as usize).chain(lenders).map(|at| least[at]).find(|&v| v != u64::MAX);
            print.extend((mix(value.unwrap_or(0) ^ bin) as u16).to_le_bytes());
        }
    }
    print
}

pub struct Fingerprint<'a> {
    digest: &'a [u8],
    name: &'a [u8],
    words: f32,
    bins: &'a [u8],
}

impl<'a> Fingerprint<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        match bytes.len() == 24 + 2 * BINS {
            true => Self {
                digest: &bytes[..16],
                name: &bytes[16..20],
                words: u32::from_le_bytes(bytes.as_chunks().0[5]) as f32,
                bins: &bytes[24..],
            },
            false => Self { digest: bytes, name: &[], words: 0.0, bins: &[] },
        }
    }

    /// Within a domain, pages with different names are different things in one template.
    pub fn is_copy_of(&self, other: &Self, same_domain: bool) -> bool {
        let equal = self.bins.chunks(2).zip(other.bins.chunks(2)).filter(|(a, b)| a == b).count();
        let (alike, is_renamed) = (equal as f32 / BINS as f32, self.name != other.name);
        let common = alike / (1.0 + alike) * (self.words + other.words);
        let is_framed = (self.words - other.words).abs() <= 2.0 * words::EDGE_WORDS.1 as f32
            && common > CONTAINED * self.words.min(other.words);
        self.digest == other.digest
            || if is_renamed { !same_domain && alike >= ALIKE[1] } else { alike >= ALIKE[0] || is_framed }
    }

    /// The keys under which it is indexed. Some take in the name, for pages that a template drowns.
    pub fn keys(&self) -> impl Iterator<Item = u32> {
        let name = xxh3_64_with_seed(self.name, 0);
        let bands = self.bins.chunks(BAND_BYTES).take(BANDS).zip(1..);
        let named = self
            .bins
            .rchunks(2)
            .take(if self.name == [0; 4] { 0 } else { NAMED_BANDS })
            .zip((0..).map(move |band| name ^ band));
        let all = [(self.digest, 0)].into_iter().chain(named).chain(bands);
        all.map(|(bytes, seed)| xxh3_64_with_seed(bytes, seed) as u32)
    }
}
