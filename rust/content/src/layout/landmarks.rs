//! Finds the elements that hold a page's content or cover it, and measures the text in each element.

use crate::dom::{Dom, Id};

/// Some elements of a page, in document order.
#[derive(Default)]
pub struct Elements(pub Vec<Id>);

impl Elements {
    /// Returns how many of them are the node or are inside it.
    pub fn count_in(&self, dom: &Dom, id: Id) -> usize {
        let before = |end: Id| self.0.partition_point(|&each| each < end);
        before(dom.subtree(id).end) - before(id)
    }

    pub fn any_in(&self, dom: &Dom, id: Id) -> bool {
        self.count_in(dom, id) > 0
    }

    pub fn contains(&self, id: Id) -> bool {
        self.0.binary_search(&id).is_ok()
    }
}

#[derive(Default)]
pub struct Landmarks {
    /// The elements that are `<main>` or have that role.
    pub mains: Elements,
    pub articles: Elements,
    pub top_headings: Elements,
    pub dialogs: Elements,
    pub images: Elements,
    /// The elements that the user's selector for the main content matches.
    pub marked_as_main: Elements,
    /// For each node, the bytes of text before it.
    text_before: Vec<usize>,
}

impl Landmarks {
    pub fn of(dom: &Dom) -> Self {
        let mut found = Self { text_before: vec![0], ..Self::default() };
        for id in dom.ids() {
            let is_prose = dom.is_text(id) && dom.name(dom.parent(id)) != "script";
            let bytes = if is_prose { dom.own_text(id).trim_ascii().len() } else { 0 };
            found.text_before.push(found.text_before[id] + bytes);
            match (dom.name(id), dom.attribute(id, "role")) {
                ("main", _) | (_, Some("main")) => found.mains.0.push(id),
                _ if is_dialog(dom, id) => found.dialogs.0.push(id),
                ("article", _) => found.articles.0.push(id),
                ("img", _) => found.images.0.push(id),
                ("h1", _) => found.top_headings.0.push(id),
                _ => {}
            }
            if dom.attribute(id, super::MAIN_ATTRIBUTE).is_some() {
                found.marked_as_main.0.push(id);
            }
        }
        found
    }

    /// Returns the bytes of text in a node, whether they are shown or not.
    pub fn text_in(&self, dom: &Dom, id: Id) -> usize {
        self.text_between(id, dom.subtree(id).end)
    }

    pub fn text_between(&self, start: Id, end: Id) -> usize {
        self.text_before[end] - self.text_before[start]
    }
}

pub fn is_dialog(dom: &Dom, id: Id) -> bool {
    dom.name(id) == "dialog"
        || dom.attributes(id).iter().any(|(name, value)| match name.bytes() {
            b"role" => matches!(*value, "dialog" | "alertdialog"),
            b"aria-modal" => *value == "true",
            _ => false,
        })
}
