//! Recognizes the bars that lead to the previous and the next page, or to a page's translations.
//!
//! Such a bar differs on each page, so no template finds it. It is a bar only if its links account for its
//! words, which those of a table with linked labels or of a signature with linked types do not.

use foldhash::HashSet;

use crate::dom::{Dom, Id};
use crate::page::Page;
use crate::words;

const MAX_WORDS: f32 = 60.0;
/// A bar may have this many words that are neither links nor titles of pages, such as "Other languages".
const MAX_OTHER_WORDS: usize = 3;
const DIRECTIONS: [&str; 5] = ["prev", "previous", "next", "up", "home"];
/// Only so many `<link>` elements are read for their titles.
const MAX_HEAD_LINKS: usize = 50;

/// Returns, for each block, whether it is such a bar.
pub fn find(page: &Page) -> Vec<bool> {
    let dom = &page.dom;
    let head_links = dom.ids().filter(|&id| dom.name(id) == "link").take(MAX_HEAD_LINKS);
    let mut titles: HashSet<u64> = head_links.flat_map(|id| title_words(dom, id)).collect();
    titles.extend(words::hashes(&page.head.title));
    let is_bar = |number: usize| {
        let block = &page.blocks.list[number];
        if block.links < 1.0 || block.words > MAX_WORDS || block.text.ends_with(['.', '。']) {
            return false;
        }
        let Some(links) =
            links_of(page, number).filter(|links| is_pager(dom, links) || are_translations(dom, links))
        else {
            return false;
        };
        let of_link = |&link: &Id| [words::hashes(&dom.text(link)), title_words(dom, link)].concat();
        let of_links: Vec<_> = links.iter().flat_map(of_link).collect();
        let is_other = |word: &&u64| !titles.contains(word) && !of_links.contains(word);
        words::hashes(&block.text).iter().filter(is_other).count() <= MAX_OTHER_WORDS
    };
    (0..page.blocks.list.len()).map(is_bar).collect()
}

/// Returns the links of a block that has an element to itself.
fn links_of(page: &Page, number: usize) -> Option<Vec<Id>> {
    let element = page.blocks.list[number].element;
    let is_link = |&id: &Id| page.dom.name(id) == "a" && page.blocks.of_node[id].contains(&number);
    (page.blocks.of_node[element].len() == 1).then(|| page.dom.subtree(element).filter(is_link).collect())
}

fn title_words(dom: &Dom, id: Id) -> Vec<u64> {
    words::hashes(&dom.decoded(id, "title").unwrap_or_default())
}

/// Whether links lead to the previous and the next page. Two of the links must say which way they lead, and
/// they must be at least half of all.
fn is_pager(dom: &Dom, links: &[Id]) -> bool {
    let is_direction = |text: &str| {
        let word = text.trim_matches(|letter: char| !letter.is_alphanumeric());
        DIRECTIONS.iter().any(|direction| direction.eq_ignore_ascii_case(word))
    };
    let is_marked = |link: Id| {
        matches!(dom.attribute(link, "accesskey"), Some("p" | "n" | "u" | "h"))
            || dom.attribute(link, "rel").is_some_and(is_direction)
    };
    // A manual's list of methods can have links named `next` and `prev`, but sets them as code or in lower case.
    let is_named = |link: Id| {
        let text = dom.own_text(link + 1);
        is_direction(text) && text.contains(char::is_uppercase)
    };
    let count = links.iter().filter(|&&link| is_marked(link) || is_named(link)).count();
    count >= 2 && 2 * count >= links.len()
}

fn are_translations(dom: &Dom, links: &[Id]) -> bool {
    let is_translation = |&&link: &&Id| {
        dom.attribute(link, "hreflang").is_some() && dom.attribute(link, "rel") == Some("alternate")
    };
    let count = links.iter().filter(is_translation).count();
    // The link to the page's own language need not be marked.
    count > 0 && count + 1 >= links.len()
}
