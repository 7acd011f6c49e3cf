//! The features of a block that the page and the vocabulary decide. A change here needs a newly trained model.

mod lists;
mod markup;
mod shop;
mod subject;
mod surroundings;
mod text;

use memchr::memmem;

use super::columns::{Columns, ratio};
use super::records::Records;
use super::structure::Structure;
use super::vocabulary::Evidence;
use crate::page::Page;
pub use surroundings::common_blocks;
use text::TextCounts;

/// Types of schema.org that tell the kind of page.
const SCHEMA_TYPES: [&str; 7] =
    ["Article\"", "NewsArticle", "BlogPosting", "\"Product", "Discussion", "ItemList", "CollectionPage"];

pub fn of(
    page: &Page,
    structure: &Structure,
    evidence: &[[Evidence; 3]],
    records: &Records,
    scores: &[f32],
) -> Columns {
    let rows = page.blocks.list.len();
    let mut columns = Columns { rows, names: Vec::new(), values: Vec::with_capacity(320 * rows) };
    let texts: Vec<_> = page.blocks.list.iter().map(|block| TextCounts::of(&block.text)).collect();
    text::add_text(&mut columns, page, &texts);
    text::add_words(&mut columns, structure, evidence);
    markup::add_markup(&mut columns, page);
    markup::add_topics(&mut columns, page, structure);
    surroundings::add_position(&mut columns, page, structure);
    surroundings::add_relatives(&mut columns, page, structure);
    surroundings::add_ancestors(&mut columns, page, structure, &texts);
    add_page(&mut columns, page, structure, &texts);
    lists::add_list(&mut columns, page, structure, records);
    lists::add_main_list(&mut columns, page, structure, records, scores);
    subject::add_subject(&mut columns, page, structure);
    shop::add_shop(&mut columns, page, structure, &texts);
    add_url(&mut columns, page);
    columns
}

/// The URL that an article or a product declares tends to end in a longer name than that of a listing.
fn add_url(columns: &mut Columns, page: &Page) {
    let url = page.head.canonical.as_deref().or(page.head.meta("og:url")).unwrap_or_default();
    let last_segment = url.trim_end_matches('/').rsplit('/').next().map_or(0, str::len);
    columns.add("url", "last_segment", |_| last_segment as f32);
}

fn add_page(columns: &mut Columns, page: &Page, structure: &Structure, texts: &[TextCounts]) {
    let (words, prose) = (structure.words.total(), structure.prose.total());
    let prices = texts.iter().filter(|text| text.has_price).count() as f32;
    let kind = page.head.meta("og:type").unwrap_or_default();
    columns.add("page", "prose", |_| prose);
    columns.add("page", "prose_share", |_| ratio(prose, words));
    columns.add("page", "prices", |_| prices);
    columns.add("page", "metas", |_| page.head.metas.len() as f32);
    columns.add("page", "names", |_| page.names.words.len() as f32);
    columns.flag("page", "has_headline", |_| page.headline.is_some());
    columns.flag("page", "is_article", |_| kind == "article");
    columns.flag("page", "is_product", |_| kind.contains("product"));
    for name in SCHEMA_TYPES {
        let is_named =
            page.head.json_ld.iter().any(|json| memmem::find(json.as_bytes(), name.as_bytes()).is_some());
        columns.flag("schema", name.trim_matches('"'), |_| is_named);
    }
}
