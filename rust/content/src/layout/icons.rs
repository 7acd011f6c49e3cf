//! Finds the words that stand for an icon, and the state of a checkbox.

use super::hidden::{is_aria_hidden, is_undisplayed};
use super::landmarks::Landmarks;
use crate::dom::{Dom, Id};
use crate::words::{self, collapse_spaces, is_blank};

/// Classes of text that is meant only for screen readers.
pub const SCREEN_READER_CLASSES: [&str; 4] =
    ["sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text"];
/// An icon is at most this deep in its cell or item.
const MAX_DEPTH: usize = 6;
/// An element with more nodes is a drawing or a widget.
const MAX_ICON_NODES: usize = 60;
const MAX_LABEL_BYTES: usize = 100;

pub struct Icons<'a> {
    pub dom: &'a Dom<'a>,
    pub landmarks: &'a Landmarks,
}

impl Icons<'_> {
    /// Whether text for screen readers says what an icon or a cell means. That of a link or a button only
    /// names the control.
    pub fn is_explanation(&self, id: Id) -> bool {
        let dom = self.dom;
        if self.text_in(id) > MAX_LABEL_BYTES {
            return false;
        }
        if self.cell_around(id).is_some_and(|cell| self.text_in(cell) == self.text_in(id)) {
            return true;
        }
        // A shop hides a price from screen readers, and gives them a sentence with the price instead.
        let is_replaced = |each: Id| self.text_in(each) > 0 && is_aria_hidden(dom, each);
        if self.neighbours(id).any(is_replaced) && dom.text(id).contains(char::is_numeric) {
            return true;
        }
        let parent = dom.parent(id);
        let begins_entry =
            matches!(dom.name(parent), "li" | "dd") && self.landmarks.text_between(parent, id) == 0;
        let is_entry = begins_entry || self.cell_around(id).is_some();
        !self.around(id).any(|each| is_control(dom, each))
            && !dom.subtree(id).take(MAX_ICON_NODES).any(|each| is_control(dom, each))
            && (is_entry || self.neighbours(id).any(|each| self.is_icon(each)))
    }

    /// Whether an element that is hidden from screen readers is all that its cell shows, as a tick can be.
    pub fn is_only_sign_in_cell(&self, id: Id) -> bool {
        let is_all_text = |cell| self.text_in(cell) == self.text_in(id);
        let has_label = |each: Id| self.dom.attribute(each, "aria-label").is_some();
        !is_undisplayed(self.dom, id)
            && self.dom.name(id) != "svg"
            && self.text_in(id) > 0
            && self.cell_around(id).is_some_and(is_all_text)
            && !self.around(id).any(has_label)
    }

    /// Returns the label of an icon that has no text.
    pub fn label(&self, id: Id) -> Option<String> {
        let dom = self.dom;
        let name = dom.name(id);
        if !matches!(name, "svg" | "i" | "span" | "div") && !name.contains("icon") {
            return None;
        }
        let stated = dom.decoded(id, "aria-label").map(String::from).or_else(|| {
            let title = dom.child_elements(id).next().filter(|&child| dom.name(child) == "title");
            title.map(|title| dom.text(title))
        });
        let is_image = dom.attribute(id, "role") == Some("img");
        let (is_tooltip, label) = match stated {
            Some(label) => (false, label),
            None => (true, dom.decoded(id, "title")?.into()),
        };
        let is_alone_in_cell =
            self.cell_around(id).is_some_and(|cell| self.text_in(cell) == self.text_in(id));
        let is_glyph = || {
            is_alone_in_cell
                && !is_tooltip
                && (is_image || is_named_icon(dom, id) || !dom.text(id).contains(char::is_alphanumeric))
        };
        let is_picture = name == "svg"
            || dom.subtree(id).len() <= MAX_ICON_NODES && (self.is_without_text(id) || is_glyph());
        if !is_picture || is_undisplayed(dom, id) || label.len() > MAX_LABEL_BYTES {
            return None;
        }
        let is_in = |names: &[&str]| self.around(id).any(|each| names.contains(&dom.name(each)));
        let is_for_readers = dom.attribute(id, "aria-label").is_some() && matches!(name, "svg" | "i");
        let is_in_text =
            is_in(&["td", "th", "li", "dd"]) || !is_tooltip && (is_image || is_for_readers || is_in(&["p"]));
        let is_repeated = || self.neighbours(id).any(|each| self.says(each, &label));
        let is_meaningful = if self.around(id).any(|each| is_control(dom, each)) {
            is_alone_in_cell && !is_tooltip
        } else {
            is_alone_in_cell
                || is_in_text && !is_aria_hidden(dom, id) && !words::is_identifier(&label) && !is_repeated()
        };
        Some(collapse_spaces(&label)).filter(|label| is_meaningful && !label.is_empty())
    }

    /// Returns whether a checkbox is ticked, if it is in a list or a table, or only shows a state.
    pub fn checkbox(&self, id: Id) -> Option<bool> {
        let dom = self.dom;
        let is_ticked = if dom.name(id) == "input" {
            dom.attribute(id, "type").filter(|kind| kind.eq_ignore_ascii_case("checkbox"))?;
            dom.attribute(id, "checked").is_some()
        } else {
            dom.attribute(id, "role").filter(|&role| role == "checkbox" && self.text_in(id) == 0)?;
            dom.attribute(id, "aria-checked")? == "true"
        };
        // A stylesheet can use a checkbox to fold a menu.
        let is_switch = dom.classes(id).any(|class| class.contains("toggle"));
        let is_listed = self.around(id).any(|each| matches!(dom.name(each), "li" | "td" | "dd"));
        let is_state = is_listed || dom.attribute(id, "disabled").is_some();
        (is_state && !is_switch && !is_undisplayed(dom, id)).then_some(is_ticked)
    }

    fn text_in(&self, id: Id) -> usize {
        self.landmarks.text_in(self.dom, id)
    }

    fn around(&self, id: Id) -> impl Iterator<Item = Id> + '_ {
        self.dom.lineage(id).take(1 + MAX_DEPTH)
    }

    fn cell_around(&self, id: Id) -> Option<Id> {
        self.around(id).find(|&each| {
            matches!(self.dom.name(each), "td" | "th")
                || matches!(self.dom.attribute(each, "role"), Some("cell" | "gridcell"))
        })
    }

    /// Whether an element has no image, and no text except what is hidden from screen readers.
    fn is_without_text(&self, id: Id) -> bool {
        let dom = self.dom;
        let is_hidden =
            |text| dom.lineage(text).take_while(|&each| each > id).any(|each| is_aria_hidden(dom, each));
        dom.subtree(id)
            .all(|each| dom.name(each) != "img" && (is_blank(dom.own_text(each)) || is_hidden(each)))
    }

    fn is_icon(&self, id: Id) -> bool {
        let dom = self.dom;
        match dom.name(id) {
            "svg" => true,
            "img" => dom.attribute(id, "alt").is_none_or(str::is_empty),
            "i" if self.text_in(id) == 0 => true,
            "span" | "div" if self.text_in(id) == 0 => {
                is_aria_hidden(dom, id)
                    || is_named_icon(dom, id)
                    || dom.child_elements(id).any(|each| dom.name(each) == "svg")
            }
            _ => is_aria_hidden(dom, id) && !is_undisplayed(dom, id),
        }
    }

    fn says(&self, id: Id, label: &str) -> bool {
        self.text_in(id) <= MAX_LABEL_BYTES
            && self.dom.subtree(id).len() <= MAX_ICON_NODES
            && self.dom.name(id) != "svg"
            && self.dom.text(id).trim().eq_ignore_ascii_case(label.trim())
    }

    /// Yields the siblings just before and just after a node, apart from white space.
    fn neighbours(&self, id: Id) -> impl Iterator<Item = Id> {
        let dom = self.dom;
        let parent = dom.parent(id);
        let is_sibling =
            |&each: &Id| dom.parent(each) == parent && !(dom.is_text(each) && is_blank(dom.own_text(each)));
        let before = (parent + 1..id).rev().take(MAX_ICON_NODES).find(is_sibling);
        let after = (dom.subtree(id).end..dom.subtree(parent).end).take(MAX_ICON_NODES).find(is_sibling);
        before.into_iter().chain(after)
    }
}

fn is_named_icon(dom: &Dom, id: Id) -> bool {
    dom.classes(id).any(|class| ["icon", "material-symbols", "star"].iter().any(|word| class.contains(word)))
}

fn is_control(dom: &Dom, id: Id) -> bool {
    matches!(dom.name(id), "a" | "button" | "label" | "summary")
        || dom.attribute(id, "role") == Some("button")
}
