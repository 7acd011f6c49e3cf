//! The features of the tags, classes and links around a block.

use crate::layout::Display;
use crate::model::columns::{Columns, ratio};
use crate::model::structure::Structure;
use crate::page::Page;

const OWN_TAGS: [&str; 7] = ["p", "li", "div", "td", "dd", "button", "figcaption"];
#[rustfmt::skip]
const OUTER_TAGS: [&str; 14] = [
    "main", "article", "nav", "header", "footer", "aside", "form", "figure", "li", "blockquote", "noscript",
    "label", "details", "section",
];
/// Words of classes and ids whose meaning depends on the kind of page, which the vocabulary cannot know.
const TOPICS: [&[&str]; 10] = [
    &["review", "reviews", "rating", "ratings"],
    &["comment", "comments"],
    &["related", "recommended", "recommendations", "similar", "upsell", "popular", "trending", "recent"],
    &["modal", "popup", "drawer", "overlay", "dialog", "popover", "tooltip"],
    &["hidden", "hide", "invisible"],
    &["description", "specs", "specifications", "details"],
    &["product", "products"],
    &["reply", "message", "thread", "topic", "answer"],
    &["carousel", "slider", "swiper", "slick", "slide"],
    &["filter", "filters", "facet", "facets"],
];

pub fn add_markup(columns: &mut Columns, page: &Page) {
    let (dom, blocks) = (&page.dom, &page.blocks.list);
    for tag in OWN_TAGS {
        columns.flag("tag", tag, |row| dom.name(blocks[row].element) == tag);
    }
    columns.flag("tag", "code", |row| page.display_of(row) == Display::Code);
    columns.flag("tag", "table", |row| page.display_of(row) == Display::Table);
    columns.add("tag", "heading", |row| page.heading_level(row).map_or(7.0, f32::from));

    // For each node, one bit for each of the tags around it, and a last one for being revealed.
    let mut within = vec![0u32; dom.ids().len()];
    let mut articles = vec![0u8; dom.ids().len()];
    for id in dom.ids().filter(|&id| !page.blocks.of_node[id].is_empty()) {
        let name = if dom.attribute(id, "role") == Some("main") { "main" } else { dom.name(id) };
        let own = OUTER_TAGS.iter().position(|tag| *tag == name).map_or(0, |bit| 1 << bit);
        let revealed = u32::from(page.layout.revealed.contains(&id)) << OUTER_TAGS.len();
        within[id] = within[dom.parent(id)] | own | revealed;
        articles[id] = articles[dom.parent(id)] + u8::from(name == "article");
    }
    for (bit, tag) in OUTER_TAGS.into_iter().chain(["revealed"]).enumerate() {
        columns.flag("within", tag, |row| within[blocks[row].first] >> bit & 1 == 1);
    }
    columns.add("within", "articles", |row| articles[blocks[row].first].into());
    let href = |row: usize| blocks[row].link.and_then(|link| dom.attribute(link, "href")).unwrap_or_default();
    columns.flag("link", "to_fragment", |row| href(row).starts_with('#'));
    columns.add("link", "last_segment", |row| {
        let path = href(row).split(['?', '#']).next().unwrap_or_default();
        path.trim_end_matches('/').rsplit('/').next().map_or(0, str::len) as f32
    });
}

pub fn add_topics(columns: &mut Columns, page: &Page, structure: &Structure) {
    let (dom, blocks) = (&page.dom, &page.blocks.list);
    let mut topics = page.names.matches(&TOPICS);
    for id in dom.ids() {
        let is_whole_page = page.blocks.of_node[id].len() == blocks.len();
        topics[id] = if is_whole_page { 0 } else { topics[id] | topics[dom.parent(id)] };
    }
    for (bit, words) in TOPICS.into_iter().enumerate() {
        let has_topic = |row: usize| topics[blocks[row].first] >> bit & 1 == 1;
        let words_with_topic = (0..blocks.len()).filter(|&row| has_topic(row)).map(|row| blocks[row].words);
        let share = ratio(words_with_topic.sum(), structure.words.total());
        columns.add("topic", words[0], |row| if has_topic(row) { share } else { -share });
    }
}
