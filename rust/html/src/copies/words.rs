//! Splits a text into hashed words. In a script that is written without spaces, each character is a word.

use std::hint::select_unpredictable;

/// `Words::core` trims between this many words and `MAX_EDGE_WORDS` from each end of a text.
const MIN_EDGE_WORDS: usize = 12;
pub const MAX_EDGE_WORDS: usize = 80;
/// The FNV-1a hash of an empty word.
const EMPTY_HASH: u64 = 0xcbf2_9ce4_8422_2325;

const SEPARATOR: u8 = 0;
const SPECIAL: u8 = 1;
/// Maps each byte to its lower-case letter or digit, to `SEPARATOR`, or to `SPECIAL` if it needs the slow
/// path.
const BYTE_CLASSES: [u8; 256] = {
    let (mut table, mut byte) = ([SPECIAL; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = match byte {
            b'&' | b'.' | b'!' | b'?' => SPECIAL,
            _ if byte.is_ascii_alphanumeric() => byte.to_ascii_lowercase(),
            _ => SEPARATOR,
        };
        byte += 1;
    }
    table
};

/// Whether a character is Thai, Lao, Burmese, Khmer, kana or Han.
fn is_unspaced_script(letter: char) -> bool {
    matches!(letter as u32, 0xE00..=0xEFF | 0x1000..=0x109F | 0x1780..=0x17FF | 0x3040..=0x9FFF | 0xF900..=0xFAFF | 0x2_0000..)
}

/// Decodes the character reference at the start of `text`, and returns its length too. A named reference
/// counts as a space.
fn character_reference(text: &str) -> Option<(char, usize)> {
    let end = text.bytes().take(12).position(|b| b == b';')?;
    let letter = match text[1..end].strip_prefix('#') {
        Some(hex) if hex.starts_with(['x', 'X']) => char::from_u32(u32::from_str_radix(&hex[1..], 16).ok()?)?,
        Some(decimal) => char::from_u32(decimal.parse().ok()?)?,
        None => text[1..end].bytes().all(|b| b.is_ascii_alphanumeric()).then_some(' ')?,
    };
    Some((letter, end + 1))
}

/// The words of a text.
#[derive(Default)]
pub struct Words {
    pub hashes: Vec<u64>,
    /// For each end of a sentence, the number of words before it.
    pub sentence_ends: Vec<usize>,
}

impl Words {
    /// Returns the words without a sentence or two at each end, where a reprint has its own lead, byline or
    /// credit.
    pub fn core(&self) -> &[u64] {
        let total = self.hashes.len();
        let max_edge = MAX_EDGE_WORDS.min(total * 2 / 5);
        let edge = |stop: Option<usize>| stop.map_or(max_edge, |stop| stop.min(max_edge));
        let head = edge(self.sentence_ends.iter().copied().find(|&stop| stop >= MIN_EDGE_WORDS));
        let tail = edge(
            self.sentence_ends.iter().rev().map(|stop| total - stop).find(|&stop| stop >= MIN_EDGE_WORDS),
        );
        &self.hashes[head..total - tail]
    }
}

/// Splits a text into words, ignoring case and punctuation.
pub fn split(utf8: &[u8]) -> Words {
    let (text, _) = encoding_rs::UTF_8.decode_without_bom_handling(utf8);
    let mut words = Words::default();
    let mut text = &*text;
    let append = |hash: u64, letter: char| (hash ^ u64::from(letter)).wrapping_mul(0x100_0000_01b3);
    let mut word = EMPTY_HASH;
    let mut finished = [0; 256];
    words.hashes.reserve(text.len() / 5);
    loop {
        // This is the fast path for ASCII, which most text is. It avoids a branch at each separator, since
        // that would be mispredicted.
        let (mut length, mut count) = (0, 0);
        for letter in text.bytes().take(finished.len()).map(|byte| BYTE_CLASSES[usize::from(byte)]) {
            if letter == SPECIAL {
                break;
            }
            finished[count] = word;
            count += usize::from((letter == SEPARATOR) & (word != EMPTY_HASH));
            word = select_unpredictable(letter == SEPARATOR, EMPTY_HASH, append(word, letter.into()));
            length += 1;
        }
        words.hashes.extend(&finished[..count]);
        text = &text[length..];
        let Some(first) = text.chars().next() else { break };
        let (letter, length) =
            (first == '&').then(|| character_reference(text)).flatten().unwrap_or((first, first.len_utf8()));
        text = &text[length..];
        if letter.is_ascii_alphanumeric() {
            word = append(word, letter.to_ascii_lowercase());
        } else if !letter.is_ascii() && !is_unspaced_script(letter) && letter.is_alphanumeric() {
            word = letter.to_lowercase().fold(word, append);
        } else {
            if word != EMPTY_HASH {
                words.hashes.push(std::mem::replace(&mut word, EMPTY_HASH));
            }
            if is_unspaced_script(letter) {
                words.hashes.push(append(EMPTY_HASH, letter));
            } else if matches!(letter, '。' | '！' | '？')
                || (matches!(letter, '.' | '!' | '?') && text.starts_with([' ', '\n', '\r']))
            {
                words.sentence_ends.push(words.hashes.len());
            }
        }
    }
    if word != EMPTY_HASH {
        words.hashes.push(word);
    }
    words
}
