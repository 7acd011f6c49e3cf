//! Finds the texts in a page's body that may name its author or its date.

use super::dom::Id;
use super::page::Page;
use super::words::collapse_spaces;

const MAX_CANDIDATES: usize = 40;
const MAX_TEXT_BYTES: usize = 200;
/// A byline that is not marked as one is looked for this many blocks before and after the headline.
const BLOCKS_BEFORE: usize = 4;
const BLOCKS_AFTER: usize = 14;

const AUTHOR_WORDS: [&str; 6] = ["author", "authors", "authorname", "byline", "writer", "username"];
const DATE_WORDS: [&str; 8] =
    ["date", "pubdate", "postdate", "dateline", "publish", "published", "posted", "timestamp"];

pub struct Candidate {
    pub text: String,
    /// The words of the element's class, id and the like, separated by spaces.
    pub names: String,
    /// How many blocks after the headline it stands.
    pub distance: isize,
}

#[derive(Default)]
pub struct Credits {
    pub authors: Vec<Candidate>,
    pub dates: Vec<Candidate>,
    /// The short blocks near the headline.
    pub nearby: Vec<Candidate>,
}

impl Credits {
    pub fn of(page: &Page) -> Self {
        let (dom, blocks) = (&page.dom, &page.blocks);
        let headline = page.headline.unwrap_or(0);
        let mut credits = Self::default();
        let named = page.names.matches(&[&AUTHOR_WORDS, &DATE_WORDS]);
        let mut id = 1;
        while id < dom.ids().end {
            if blocks.of_node[id].is_empty() {
                id = dom.subtree(id).end;
                continue;
            }
            let names = || {
                page.names.own(id).iter().flat_map(|&word| [&page.names.words[word as usize], " "]).collect()
            };
            let is_profile = dom.attribute(id, "href").is_some_and(|href| href.contains("/author"));
            let (is_author, is_date) =
                (is_profile || named[id] & 1 != 0, dom.name(id) == "time" || named[id] & 2 != 0);
            let distance = blocks.of_node[id].start as isize - headline as isize;
            for (is_wanted, list, attribute) in
                [(is_author, &mut credits.authors, "content"), (is_date, &mut credits.dates, "datetime")]
            {
                if is_wanted
                    && list.len() < MAX_CANDIDATES
                    && let Some(text) = short_text(page, id, attribute)
                {
                    list.push(Candidate { text, names: names(), distance });
                }
            }
            id += 1;
        }
        let near = blocks
            .list
            .iter()
            .enumerate()
            .take(headline + BLOCKS_AFTER)
            .skip(headline.saturating_sub(BLOCKS_BEFORE));
        for (number, block) in near.filter(|(_, block)| (1..=MAX_TEXT_BYTES).contains(&block.text.len())) {
            let (text, distance) = (short_text(page, block.element, ""), number as isize - headline as isize);
            let text = text
                .filter(|_| blocks.of_node[block.element].len() == 1)
                .unwrap_or_else(|| block.text.clone());
            credits.nearby.push(Candidate { text, names: String::new(), distance });
        }
        credits
    }
}

/// Returns an attribute, or else the element's text with a line for each of its text nodes.
fn short_text(page: &Page, id: Id, attribute: &str) -> Option<String> {
    let dom = &page.dom;
    if dom.subtree(id).len() > MAX_TEXT_BYTES {
        return None;
    }
    let text = dom.decoded(id, attribute).map(Into::into).unwrap_or_else(|| {
        let shown = dom.subtree(id).filter(|&each| dom.is_text(each) && page.layout.is_shown(each));
        let lines = shown.map(|each| collapse_spaces(dom.own_text(each))).filter(|line| !line.is_empty());
        lines.collect::<Vec<_>>().join("\n")
    });
    Some(text).filter(|text| (1..=MAX_TEXT_BYTES).contains(&text.len()))
}
