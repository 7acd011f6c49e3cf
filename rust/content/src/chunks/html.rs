//! Reads from a page's markup which units open a section, how far it reaches, and their anchors.

use super::anchors::Anchors;
use super::{Opening, Unit};
use crate::dom::Id;
use crate::page::Page;
use crate::render::markdown::outline::Kind;
use crate::render::without_invisibles;

/// The level of a title that is only set in bold, which is below that of any heading.
const BOLD_TITLE_LEVEL: u8 = 7;
const MAX_BOLD_TITLE_WORDS: f32 = 40.0;
/// The title of such a box begins no section.
const NOTE_CLASSES: [&str; 6] = ["caution", "example", "important", "note", "tip", "warning"];

pub fn describe(page: &Page, anchors: &Anchors, units: &mut [Unit]) {
    let dom = &page.dom;
    // The unit that has opened the latest entry, and the last of that entry's terms.
    let mut entry: Option<(usize, Id)> = None;
    let mut previous_block = None;
    for number in 0..units.len() {
        let (earlier, later) = units.split_at_mut(number);
        let unit = &mut later[0];
        let Some(block) = page.blocks.of_node[unit.leaf.node].clone().next() else { continue };
        let element = page.blocks.list[block].element;
        let begins_block = previous_block.replace(block) != Some(block);
        let term = dom.lineage(element).take(3).find(|&id| dom.name(id) == "dt");
        unit.leaf.depth += dom.lineage(element).filter(|&id| dom.name(id) == "dd").count();
        unit.is_label |= term.is_some();
        match (unit.leaf.kind, term) {
            (Kind::Heading(level), _) if !unit.leaf.is_quoted => {
                unit.opens = heading(page, anchors, unit.leaf.node, level, number == 0);
            }
            _ if !begins_block => {}
            (Kind::Paragraph | Kind::FencedCode, Some(term))
                if page.blocks.of_node[term].start == block && !is_footnote(page, term) =>
            {
                let (title, anchor) = (title_of(page, block), anchors.of_term(term).map(String::from));
                if let Some((first, last_term)) = &mut entry
                    && let Some(opening) = &mut earlier[*first].opens
                    && next_in_list(page, *last_term) == Some(term)
                {
                    // Several terms share one description. The overloads of a function have no anchors.
                    if anchor.is_some() {
                        opening.title.extend([", ", &title]);
                    }
                    *last_term = term;
                } else if anchor.is_some() || dom.has_class(term, &["sig"]) {
                    unit.opens = Some(Opening { level: None, title, anchor, end: end_of_entry(page, term) });
                    entry = Some((number, term));
                }
            }
            _ => describe_block(page, anchors, block, unit),
        }
    }
}

fn heading(page: &Page, anchors: &Anchors, node: Id, level: u8, is_page_top: bool) -> Option<Opening> {
    let dom = &page.dom;
    let element = dom.lineage(node).find(|&id| dom.heading_level(id).is_some())?;
    // DocBook sets the names on a title page as headings.
    let is_name = dom.has_class(element, &["author", "corpauthor", "editor"]) && level > 2;
    let is_in_note = dom.has_class(dom.parent(element), &NOTE_CLASSES) && level > 2;
    (!is_name && !is_in_note).then(|| Opening {
        level: Some(level),
        title: title_of(page, page.blocks.of_node[node].start),
        anchor: anchors.of_heading(element, level, is_page_top).map(Into::into),
        end: end_of_heading(page, element),
    })
}

/// Notes a block's anchor. Some manuals mark a section by an anchor, a rule and a line in bold.
fn describe_block(page: &Page, anchors: &Anchors, block: usize, unit: &mut Unit) {
    let (dom, own) = (&page.dom, &page.blocks.list[block]);
    let Some((id, name)) = anchors.of_block(block) else { return };
    let is_bookmark = dom.name(id) == "a";
    let is_bold_line = own.words <= MAX_BOLD_TITLE_WORDS
        && own.bold_words > 0.0
        && dom.lineage(own.first).take(3).any(|each| matches!(dom.name(each), "b" | "strong"));
    if is_bookmark
        && is_bold_line
        && unit.leaf.kind == Kind::Paragraph
        && (id..own.first).any(|each| dom.name(each) == "hr")
    {
        let (title, anchor) = (title_of(page, block), Some(name.into()));
        unit.opens = Some(Opening { level: Some(BOLD_TITLE_LEVEL), title, anchor, end: Id::MAX });
        unit.is_label = true;
    } else {
        unit.anchor = Some(name.into());
        unit.is_bookmarked = is_bookmark && !dom.has_class(dom.parent(id), &["table", "figure", "example"]);
    }
}

/// Returns a block's text, without Sphinx's link to the source code.
fn title_of(page: &Page, block: usize) -> String {
    let text = &page.blocks.list[block].text;
    without_invisibles(text.strip_suffix("[source]").unwrap_or(text).trim_end())
}

fn is_footnote(page: &Page, term: Id) -> bool {
    page.dom.has_class(page.dom.parent(term), &["footnote", "citation", "footnotes"])
}

/// Returns the next term or description.
fn next_in_list(page: &Page, id: Id) -> Option<Id> {
    let dom = &page.dom;
    let end = dom.subtree(dom.parent(id)).end;
    let next_sibling = |&id: &Id| Some(dom.subtree(id).end).filter(|&next| next < end);
    std::iter::successors(next_sibling(&id), next_sibling).find(|&each| matches!(dom.name(each), "dt" | "dd"))
}

/// Returns the node after a term's descriptions.
fn end_of_entry(page: &Page, term: Id) -> Id {
    let dom = &page.dom;
    let siblings = std::iter::successors(Some(term), |&id| next_in_list(page, id));
    let mut after_terms = siblings.skip_while(|&id| dom.name(id) == "dt");
    after_terms.find(|&id| dom.name(id) == "dt").unwrap_or(dom.subtree(dom.parent(term)).end)
}

/// A heading holds until the next of its level, unless it heads a box or a section within another.
fn end_of_heading(page: &Page, heading: Id) -> Id {
    let (dom, blocks) = (&page.dom, &page.blocks.of_node);
    let Some(holder) = dom.lineage(heading).find(|&id| blocks[id].end > blocks[heading].end) else {
        return Id::MAX;
    };
    let is_subsection = dom.name(holder) == "section" && dom.name(dom.parent(holder)) == "section";
    let is_box = matches!(dom.name(holder), "aside" | "details" | "figure" | "li")
        || dom.has_class(holder, &["sidebar"]);
    if (is_subsection || is_box) && dom.heading_level(heading) > Some(1) {
        dom.subtree(holder).end
    } else {
        Id::MAX
    }
}
