//! Splits text, classes and ids into words.

/// Longer words say nothing that would hold on another site.
const MAX_WORD_BYTES: usize = 16;
const MAX_HASHED_WORDS: usize = 100;

pub const CURRENCY_SIGNS: [char; 5] = ['$', '€', '£', '¥', '₹'];

pub fn is_price(text: &str) -> bool {
    text.len() <= 16 && text.contains(CURRENCY_SIGNS)
}

/// Whether a text is a short one with a number and the sign of a currency.
pub fn has_price(text: &str) -> bool {
    text.len() < 100 && text.bytes().any(|byte| byte.is_ascii_digit()) && text.contains(CURRENCY_SIGNS)
}

pub fn is_blank(text: &str) -> bool {
    text.chars().all(is_space)
}

/// Whether a character is white space, or takes no room.
pub fn is_space(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\u{200b}' | '\u{feff}')
}

/// Whether a label is the name of a file or of a class, such as `arrow_right`, and not meant to be read.
pub fn is_identifier(label: &str) -> bool {
    !label.contains(' ') && label.contains(['-', '_', '.']) && label.contains(char::is_alphabetic)
}

/// Turns each run of white space into one space, and trims the ends.
pub fn collapse_spaces(text: &str) -> String {
    text.split(is_space).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Splits a text at white space, but not at a single space within it, since most need no change.
pub fn phrases(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest?;
        let is_single_space = |at: usize| {
            at > 0
                && text.as_bytes()[at] == b' '
                && text.as_bytes().get(at + 1).is_some_and(u8::is_ascii_graphic)
        };
        let end = text.char_indices().find(|&(at, letter)| letter.is_whitespace() && !is_single_space(at));
        rest = end.map(|(at, _)| text[at..].trim_start());
        Some(&text[..end.map_or(text.len(), |(at, _)| at)])
    })
}

/// Counts words. In the scripts that are written without spaces, two characters count as one.
pub fn count(text: &str) -> f32 {
    if text.is_ascii() {
        let bytes = text.as_bytes();
        let starts = bytes.windows(2).map(|pair| u32::from(!is_letter(pair[0]) & is_letter(pair[1])));
        return (starts.sum::<u32>() + u32::from(bytes.first().copied().is_some_and(is_letter))) as f32;
    }
    let mut halves = 0usize;
    let mut is_in_word = false;
    for letter in text.chars() {
        let is_letter = letter.is_alphanumeric();
        if is_letter && matches!(letter, '\u{e00}'..='\u{109f}' | '\u{3040}'..='\u{9fff}') {
            halves += 1;
        } else if is_letter && !is_in_word {
            halves += 2;
        }
        is_in_word = is_letter;
    }
    halves as f32 / 2.0
}

/// Tests for an ASCII letter or digit without a branch, so that the compiler can use vectors.
fn is_letter(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10)
}

/// Returns a hash of each of a text's first words, which ignores the case of ASCII letters.
pub fn hashes(text: &str) -> Vec<u64> {
    let hash =
        |word: &str| word.bytes().fold(0, |hash: u64, byte| hash.rotate_left(7) ^ u64::from(byte | 0x20));
    let words = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.take(MAX_HASHED_WORDS).map(hash).collect()
}

/// Visits each run of ASCII letters in lower case. A capital after a small letter starts a new one.
pub fn each_ascii_word(text: &str, mut visit: impl FnMut(&str)) {
    let lower_case = text.to_ascii_lowercase();
    let mut start = 0;
    let mut previous = 0u8;
    for (at, byte) in text.bytes().chain([b' ']).enumerate() {
        if !byte.is_ascii_alphabetic() || byte.is_ascii_uppercase() && previous.is_ascii_lowercase() {
            if (1..=MAX_WORD_BYTES).contains(&(at - start)) {
                visit(&lower_case[start..at]);
            }
            start = at + usize::from(!byte.is_ascii_alphabetic());
        }
        previous = byte;
    }
}
