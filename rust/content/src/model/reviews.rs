//! Lowers the scores of customers' reviews on a page that sells something.
//!
//! They read like a forum's posts, which are content, and there are too few shops among the labelled pages for
//! the forest to learn the difference.

use super::columns::Columns;

/// A control to buy with is the page's own if it follows the headline within this many blocks.
const MAX_BUY_DISTANCE: f32 = 60.0;
/// Reviews that have more of a page's words than this are what the page is for.
const MAX_REVIEW_SHARE: f32 = 0.7;
const REVIEW_FACTOR: f32 = 0.4;

pub fn discount(columns: &Columns, scores: &mut [f32]) {
    if !sells(columns) {
        return;
    }
    // The feature is the reviews' share of the page, and is negative for a block outside them.
    for (score, &share) in scores.iter_mut().zip(columns.named("topic", "review")) {
        if share > 0.0 && share < MAX_REVIEW_SHARE {
            *score *= REVIEW_FACTOR;
        }
    }
}

/// An article that reviews a product can have a control to buy it too, but does not count.
fn sells(columns: &Columns) -> bool {
    let of_page = |subject, measure| columns.named(subject, measure).first().copied().unwrap_or_default();
    let has = |subject, measure| of_page(subject, measure) > 0.0;
    let is_article = has("schema", "Article") || has("schema", "BlogPosting");
    let can_be_bought =
        has("buy", "count") && (has("schema", "Product") || of_page("buy", "first") < MAX_BUY_DISTANCE);
    has("page", "is_product") || can_be_bought && !is_article
}
