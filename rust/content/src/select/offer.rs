//! Finds the price and the availability that follow a product's name.
//!
//! They have so few words that the model often leaves them out, and "Sold out" may be the text of a button.

use crate::page::Page;
use crate::words::is_price;

const NAME_WORDS: [&str; 5] = ["availability", "instock", "outofstock", "price", "stock"];
const PHRASES: [&str; 3] = ["in stock", "out of stock", "sold out"];
/// They are among this many blocks after the headline, and before the next heading.
const MAX_DISTANCE: usize = 10;
const MAX_WORDS: f32 = 15.0;

/// Returns their blocks.
pub fn find(page: &Page) -> Vec<usize> {
    let Some(headline) = page.headline else { return Vec::new() };
    let blocks = &page.blocks.list;
    let is_named = |id| {
        page.names.own(id).iter().any(|&word| NAME_WORDS.contains(&page.names.words[word as usize].as_str()))
    };
    let is_part_of_offer = |&number: &usize| {
        let block = &blocks[number];
        let mut around = page.dom.lineage(block.first).take_while(|&id| page.blocks.of_node[id].len() == 1);
        let is_stated = || PHRASES.iter().any(|phrase| block.text.to_lowercase().starts_with(phrase));
        (0.5..=MAX_WORDS).contains(&block.words)
            && block.link.is_none()
            && (is_price(&block.text) || around.any(is_named) || is_stated())
    };
    let nearby = (headline + 1..blocks.len()).take(MAX_DISTANCE);
    nearby.take_while(|&number| page.heading_level(number).is_none()).filter(is_part_of_offer).collect()
}
