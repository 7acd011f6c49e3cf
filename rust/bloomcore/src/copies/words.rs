//! A text's words, hashed. In a script that has no spaces, each character is a word.

use std::hint::select_unpredictable;

/// The fewest and the most that are left out at an end.
pub const EDGE_WORDS: (usize, usize) = (12, 80);
const START: u64 = 0xcbf2_9ce4_8422_2325;

const GAP: u8 = 0;
const SPECIAL: u8 = 1;
/// For each byte: its letter in lower case, or one of the two above.
const ASCII: [u8; 256] = {
    let (mut table, mut byte) = ([SPECIAL; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = match byte {
            b'&' | b'.' | b'!' | b'?' => SPECIAL,
            _ if byte.is_ascii_alphanumeric() => byte.to_ascii_lowercase(),
            _ => GAP,
        };
        byte += 1;
    }
    table
};

/// Thai, Lao, Burmese, Khmer, kana and Han.
fn stands_alone(letter: char) -> bool {
    matches!(letter as u32, 0xE00..=0xEFF | 0x1000..=0x109F | 0x1780..=0x17FF | 0x3040..=0x9FFF | 0xF900..=0xFAFF | 0x2_0000..)
}

/// The character that a reference at the start stands for, and its length. A named one parts words.
fn reference(text: &str) -> Option<(char, usize)> {
    let end = text.bytes().take(12).position(|b| b == b';')?;
    let letter = match text[1..end].strip_prefix('#') {
        Some(hex) if hex.starts_with(['x', 'X']) => char::from_u32(u32::from_str_radix(&hex[1..], 16).ok()?)?,
        Some(decimal) => char::from_u32(decimal.parse().ok()?)?,
        None => text[1..end].bytes().all(|b| b.is_ascii_alphanumeric()).then_some(' ')?,
    };
    Some((letter, end + 1))
}

#[derive(Default)]
pub struct Words {
    pub hashes: Vec<u64>,
    /// How many words stand before each end of a sentence.
    pub stops: Vec<usize>,
}

impl Words {
    /// Without a sentence or two at each end, where a reprint has its own lead, byline or credit.
    pub fn core(&self) -> &[u64] {
        let all = self.hashes.len();
        let edge = EDGE_WORDS.0..=EDGE_WORDS.1.min(all * 2 / 5);
        let cut = |mut stops: &mut dyn Iterator<Item = usize>| {
            Iterator::find(&mut stops, |stop| stop >= edge.start())
                .filter(|stop| edge.contains(stop))
                .unwrap_or(*edge.end())
        };
        let head = cut(&mut self.stops.iter().copied());
        &self.hashes[head..all - cut(&mut self.stops.iter().rev().map(|stop| all - stop))]
    }
}

/// Case and punctuation do not count.
pub fn of(utf8: &[u8]) -> Words {
    let (text, mut words) =
        (str::from_utf8(utf8).map_or_else(|_| String::from_utf8_lossy(utf8), Into::into), Words::default());
    let mut text = &*text;
    let with = |hash: u64, letter: char| (hash ^ u64::from(letter)).wrapping_mul(0x100_0000_01b3);
    let (mut word, mut ended) = (START, [0; 256]);
    words.hashes.reserve(text.len() / 5);
    loop {
        // Most text is ASCII, and needs none of the rules below. A branch at each gap would be mispredicted.
        let (mut length, mut count) = (0, 0);
        for letter in text.bytes().take(ended.len()).map(|byte| ASCII[usize::from(byte)]) {
            if letter == SPECIAL {
                break;
            }
            ended[count] = word;
            count += usize::from((letter == GAP) & (word != START));
            word = select_unpredictable(letter == GAP, START, with(word, letter.into()));
            length += 1;
        }
        words.hashes.extend(&ended[..count]);
        text = &text[length..];
        let Some(first) = text.chars().next() else { break };
        let (letter, length) =
            (first == '&').then(|| reference(text)).flatten().unwrap_or((first, first.len_utf8()));
        text = &text[length..];
        if letter.is_ascii_alphanumeric() {
            word = with(word, letter.to_ascii_lowercase());
        } else if !letter.is_ascii() && !stands_alone(letter) && letter.is_alphanumeric() {
            word = letter.to_lowercase().fold(word, with);
        } else {
            if word != START {
                words.hashes.push(std::mem::replace(&mut word, START));
            }
            if stands_alone(letter) {
                words.hashes.push(with(START, letter));
            } else if matches!(letter, '。' | '！' | '？')
                || (matches!(letter, '.' | '!' | '?') && text.starts_with([' ', '\n', '\r']))
            {
                words.stops.push(words.hashes.len());
            }
        }
    }
    if word != START {
        words.hashes.push(word);
    }
    words
}
