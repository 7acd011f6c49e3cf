//! Finds the http(s) URLs that stand in a text without any markup, much as GitHub does.

use std::ops::Range;

/// Returns where the first URL is. Punctuation at its end belongs to the sentence.
pub fn find(text: &str) -> Option<Range<usize>> {
    text.match_indices("://").find_map(|(at, _)| {
        let before = text[..at].strip_suffix("https").or_else(|| text[..at].strip_suffix("http"))?;
        let rest = &text[at + "://".len()..];
        let is_in_word = before.ends_with(|each: char| each.is_ascii_alphanumeric() || each == '+');
        if is_in_word || !rest.starts_with(char::is_alphanumeric) {
            return None;
        }
        let address =
            rest[..length_of(rest)].trim_end_matches(['.', ',', ':', ';', '!', '?', '*', '_', '~', '\'']);
        Some(before.len()..at + "://".len() + address.len())
    })
}

/// Returns how much of a text can be part of a URL. A bracket that the URL has not opened ends it.
fn length_of(text: &str) -> usize {
    let mut open_brackets = 0usize;
    let end = text.find(|each: char| match each {
        '(' | '[' => {
            open_brackets += 1;
            false
        }
        ')' | ']' if open_brackets > 0 => {
            open_brackets -= 1;
            false
        }
        ')' | ']' | '<' | '>' | '"' | '`' | '«' | '»' | '‘'..='‟' | '…' | '—' => true,
        // Chinese and Japanese put no space after their punctuation.
        '、' | '。' | '〈'..='】' | '！'..='／' | '：'..='？' => true,
        _ => each.is_whitespace(),
    });
    end.unwrap_or(text.len())
}
