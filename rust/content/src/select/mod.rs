//! Chooses the blocks that are a page's main content.

mod bars;
mod declared;
mod offer;
mod repair;
pub mod template;

use super::layout::MAIN_ATTRIBUTE;
use super::model::Model;
use super::page::Page;
use declared::Declared;
use template::Template;

/// The model was trained on real pages, which have hundreds of blocks. On a page with at most this many,
/// there is little to tell apart, and all is content that the page does not mark as something else.
const MAX_PLAIN_BLOCKS: usize = 30;
/// The model's features would take too much memory for more blocks, so such a page is read like a plain one.
const MAX_SCORED_BLOCKS: usize = 50_000;

/// Returns, for each block, whether it is kept.
pub fn find(page: &Page, model: &Model, template: &Template) -> Vec<bool> {
    let declared = Declared::of(page);
    let is_scored = (MAX_PLAIN_BLOCKS + 1..=MAX_SCORED_BLOCKS).contains(&page.blocks.list.len());
    let scores = is_scored.then(|| {
        let scores = model.scores(page).into_iter().zip(&declared.is_excluded);
        scores.map(|(score, &is_excluded)| if is_excluded { 0.0 } else { score }).collect::<Vec<_>>()
    });
    let choose = |repeated: &[bool]| {
        let Some(scores) = &scores else { return declared.content(page, repeated) };
        let mut kept = best_choice(page, scores, repeated);
        repair::mend(page, &declared, &mut kept);
        kept
    };
    let mut kept = choose(&vec![false; page.blocks.list.len()]);
    // Where the template has outweighed the page's own text, a second choice without it adds that text.
    let repeated = template.repeated_blocks(page);
    if repeated.contains(&true) {
        kept.iter_mut().zip(choose(&repeated)).for_each(|(is_kept, is_chosen)| *is_kept |= is_chosen);
    }
    template.apply(page, &declared, &repeated, &mut kept);
    for number in offer::find(page) {
        kept[number] |=
            !declared.is_excluded[number] && declared.root.as_ref().is_none_or(|root| root.contains(&number));
    }
    repair::add_images(page, &declared, &mut kept);
    kept
}

/// Keeps all that is inside the elements that the user has marked as the main content.
pub fn marked(page: &Page) -> Vec<bool> {
    let mut kept = vec![false; page.blocks.list.len()];
    for id in page.dom.ids().filter(|&id| page.dom.attribute(id, MAIN_ATTRIBUTE).is_some()) {
        kept[page.blocks.of_node[id].clone()].fill(true);
    }
    kept
}

/// Returns the headline if it is not kept, unless it is the site's name above the content's own heading.
pub fn missing_headline(page: &Page, kept: &[bool]) -> Option<usize> {
    let headline = page.headline.filter(|&headline| !kept[headline])?;
    let first = (0..kept.len()).find(|&number| kept[number] && page.blocks.list[number].words > 0.0)?;
    let has_own_heading = page.heading_level(first).is_some() && page.head.title.is_empty();
    let is_site_name = has_own_heading && Declared::of(page).is_boilerplate[headline];
    Some(headline).filter(|_| !is_site_name)
}

/// Takes the likeliest blocks, as many as give the highest expected F1 over the page's words.
fn best_choice(page: &Page, scores: &[f32], is_repeated: &[bool]) -> Vec<bool> {
    let words = |number: usize| page.blocks.list[number].words;
    let mut candidates: Vec<_> =
        (0..scores.len()).filter(|&number| words(number) > 0.0 && !is_repeated[number]).collect();
    candidates.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    let expected_words: f32 = candidates.iter().map(|&number| scores[number] * words(number)).sum();
    let (mut right, mut taken, mut best_f1) = (0.0, 0.0, 0.0);
    // The template decides later which of the repeated blocks stay.
    let mut kept: Vec<_> =
        scores.iter().zip(is_repeated).map(|(&score, &is_repeated)| is_repeated && score > 0.5).collect();
    for number in candidates {
        // A block raises the expected F1 if its score is above half of it.
        if scores[number] < best_f1 / 2.0 {
            break;
        }
        right += scores[number] * words(number);
        taken += words(number);
        best_f1 = 2.0 * right / (taken + expected_words);
        kept[number] = true;
    }
    kept
}
