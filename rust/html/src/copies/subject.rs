//! What a page is about, by its title and its prices. It tells apart the pages of one site that share a
//! heading and most of their text, such as the products of a shop whose name is every page's `<h1>`.

use std::ops::Range;

use memchr::{memchr3_iter, memmem};
use wide::u8x16;
use xxhash_rust::xxh3::Xxh3;

use super::words::{self, Words};

const CURRENCY_SIGNS: [&str; 12] =
    ["$", "£", "¥", "€", "₹", "₽", "₩", "&pound;", "&euro;", "&yen;", "&#163;", "&#8364;"];
/// The digits of a price are within this many bytes of its sign.
const PRICE_BYTES: usize = 12;
const MAX_TITLE_WORDS: usize = 32;
const TITLE_SEPARATORS: [&str; 8] = ["|", " - ", "–", "—", "·", "::", "&ndash;", "&mdash;"];

/// Returns where each currency sign begins and ends.
fn currency_signs(text: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    let starts = memchr3_iter(b'$', 0xC2, 0xE2, text).chain(memchr::memchr_iter(b'&', text));
    starts.filter_map(|start| {
        let sign = CURRENCY_SIGNS.iter().find(|sign| text[start..].starts_with(sign.as_bytes()))?;
        Some((start, start + sign.len()))
    })
}

/// Whether a part of a page has a currency sign. Most parts are short, and are ruled out 16 bytes at a time.
pub fn has_currency_sign(html: &[u8], part: Range<usize>) -> bool {
    let may_have_sign_from = |start: usize| {
        let block_at = |start: usize| html.get(start..)?.first_chunk().copied().map(u8x16::from_array);
        let (Some(firsts), Some(seconds)) = (block_at(start), block_at(start + 1)) else { return true };
        let (first, second) =
            (|byte| firsts.simd_eq(u8x16::splat(byte)), |byte| seconds.simd_eq(u8x16::splat(byte)));
        let starts = first(b'$')
            | (first(0xC2) & (second(0xA3) | second(0xA5)))
            | (first(0xE2) & second(0x82))
            | (first(b'&') & (second(b'p') | second(b'e') | second(b'y') | second(b'#')));
        (starts.to_bitmask().trailing_zeros() as usize) < (part.end - start).min(16)
    };
    part.clone().step_by(16).any(may_have_sign_from) && currency_signs(&html[part]).next().is_some()
}

/// Hashes a page's subject. That of an offer is the whole title and the prices in the text. That of any other page
/// is the title's first part and those of its words that the text has. The rest, such as a section's name, may
/// differ between copies.
pub fn hash(title: &[u8], text: &[u8], words: &Words, is_offer: bool) -> u32 {
    let ends = TITLE_SEPARATORS.iter().filter_map(|separator| memmem::find(title, separator.as_bytes()));
    let (first_part, rest) = title.split_at(ends.min().filter(|_| !is_offer).unwrap_or(title.len()));
    let later_words = words::split(rest).hashes.into_iter().take(MAX_TITLE_WORDS);
    let later_words = later_words.filter(|word| words.hashes.contains(word));
    let mut hasher = Xxh3::new();
    for word in words::split(first_part).hashes.into_iter().chain(later_words) {
        hasher.update(&word.to_le_bytes());
    }
    if is_offer {
        for (start, end) in currency_signs(text) {
            let is_in_price = |byte: &&u8| !byte.is_ascii_alphabetic();
            let before = text[..start].iter().rev().take(PRICE_BYTES).take_while(is_in_price);
            let after = text[end..].iter().take(PRICE_BYTES).take_while(is_in_price);
            before
                .chain(after)
                .filter(|byte| byte.is_ascii_digit())
                .for_each(|&digit| hasher.update(&[digit]));
        }
    }
    hasher.digest() as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sign_is_found_only_within_the_part() {
        for sign in CURRENCY_SIGNS {
            let html = format!("{0}{sign}{0}", "&amp; … ".repeat(3));
            let (start, end) = (30, 30 + sign.len());
            assert!((0..=start).all(|from| has_currency_sign(html.as_bytes(), from..end)), "{sign}");
            assert!(!has_currency_sign(html.as_bytes(), 0..end - 1), "{sign}");
        }
    }
}
