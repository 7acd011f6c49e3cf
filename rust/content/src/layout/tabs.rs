//! Pairs the labels of a row of tabs with their panels, so that each can be written before its own.

use foldhash::HashMap;

use super::landmarks::Landmarks;
use crate::dom::{Dom, Id};

/// The panels follow the row of tabs, or one of this many elements around it.
const MAX_WRAPPERS: usize = 3;
const MAX_TABS: usize = 50;
const MAX_LABEL_BYTES: usize = 200;

/// Returns each tab with its panel.
pub fn find(dom: &Dom, landmarks: &Landmarks) -> Vec<(Id, Id)> {
    let mut rows: Vec<(Id, Vec<Id>)> = Vec::new();
    for tab in dom.ids().filter(|&id| is_tab(dom, id) && landmarks.text_in(dom, id) <= MAX_LABEL_BYTES) {
        let mut around = dom.lineage(dom.parent(tab)).take(MAX_WRAPPERS);
        let is_row = |&id: &Id| dom.attribute(id, "role") == Some("tablist") || dom.name(id) == "ul";
        let row = around.find(is_row).unwrap_or(dom.parent(tab));
        match rows.last_mut() {
            Some((_, tabs)) if tabs.last().is_some_and(|&last| dom.subtree(last).contains(&tab)) => {}
            Some((last_row, tabs)) if *last_row == row => tabs.push(tab),
            _ => rows.push((row, vec![tab])),
        }
    }
    if rows.is_empty() {
        return Vec::new();
    }
    let mut by_id: HashMap<&str, Vec<Id>> = HashMap::default();
    for id in dom.ids() {
        if let Some(name) = dom.attribute(id, "id") {
            by_id.entry(name).or_default().push(id);
        }
    }
    let mut pairs = Vec::new();
    for (row, tabs) in rows.iter().filter(|(_, tabs)| tabs.len() <= MAX_TABS) {
        // A panel inside the row already follows its label, as in an accordion. A page may repeat an id.
        let named_panel = |&tab: &Id| {
            let candidates = by_id.get(target(dom, tab)?)?;
            let panel = *candidates.get(candidates.partition_point(|&id| id < tab))?;
            (panel >= dom.subtree(*row).end).then_some((tab, panel))
        };
        let mut named: Vec<_> = tabs.iter().filter_map(named_panel).collect();
        if named.is_empty() {
            pairs.extend(tabs.iter().copied().zip(panels_in_order(dom, *row, tabs).unwrap_or_default()));
        } else if named.len() == 1 || named[0].1 != named[1].1 {
            pairs.append(&mut named);
        }
    }
    pairs.retain(|&(_, panel)| landmarks.text_in(dom, panel) > 0 || landmarks.images.any_in(dom, panel));
    pairs
}

fn is_tab(dom: &Dom, id: Id) -> bool {
    let is_marked = dom.attributes(id).iter().any(|(name, value)| match name.bytes() {
        b"role" => *value == "tab",
        b"data-toggle" | b"data-bs-toggle" => matches!(*value, "tab" | "pill"),
        _ => false,
    });
    is_marked || dom.name(id) == "label" && dom.has_class(dom.parent(id), &["tabbed-labels", "tabs"])
}

/// Returns the id of the panel that a tab names.
fn target<'a>(dom: &Dom<'a>, tab: Id) -> Option<&'a str> {
    let fragment = |name| dom.attribute(tab, name)?.strip_prefix('#');
    dom.attribute(tab, "aria-controls")
        .or_else(|| ["data-bs-target", "data-target", "href"].into_iter().find_map(fragment))
}

/// Returns the panels after a row of tabs, if there is one for each tab.
fn panels_in_order(dom: &Dom, row: Id, tabs: &[Id]) -> Option<Vec<Id>> {
    let is_panel = |&id: &Id| dom.attribute(id, "role") == Some("tabpanel");
    dom.lineage(row).take(MAX_WRAPPERS).find_map(|wrapper| {
        let within = |id: Id| Some(id).filter(|&id| id < dom.subtree(dom.parent(wrapper)).end);
        let following =
            std::iter::successors(within(dom.subtree(wrapper).end), |&id| within(dom.subtree(id).end));
        let siblings: Vec<_> = following.filter(|&id| !dom.is_text(id)).take(MAX_TABS).collect();
        let children: Vec<_> = dom.child_elements(*siblings.first()?).take(MAX_TABS + 1).collect();
        let panels: Vec<_> = if is_panel(&siblings[0]) {
            siblings.into_iter().take_while(is_panel).collect()
        } else if wrapper == row && dom.name(tabs[0]) == "label" {
            children.into_iter().filter(|&id| dom.name(id) == "div").collect()
        } else {
            children.into_iter().filter(is_panel).collect()
        };
        (panels.len() == tabs.len()).then_some(panels)
    })
}
