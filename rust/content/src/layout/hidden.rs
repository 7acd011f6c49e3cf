//! Tells which of the elements that are marked as hidden a reader gets to see.

use foldhash::HashSet;

use super::Display;
use super::landmarks::{Elements, Landmarks};
use crate::dom::{Dom, Id};
use crate::math;
use crate::names::Names;
use crate::styles::declarations;
use crate::words::is_blank;
use html::tags::Name;

/// The words of a class or an id that mark tabs, an accordion, or other text that a click unfolds.
#[rustfmt::skip]
const PANEL_WORDS: [&str; 14] = [
    "accordion", "answer", "collapse", "collapsible", "disclosure", "expandable", "faq", "faqs", "pane", "panel",
    "tab", "tabbed", "tabpanel", "tabs",
];
/// The words that mark what a click lays over the page.
const OVERLAY_WORDS: [&str; 8] =
    ["drawer", "dropdown", "lightbox", "menu", "modal", "offcanvas", "overlay", "popup"];
/// The bits of an element's name.
const PANEL: u32 = 1;
const OVERLAY: u32 = 2;

/// The renderer puts this attribute on the elements that the browser did not show.
const UNSEEN_ATTRIBUTE: &[u8] = b"fastcrawl-hidden";

pub fn is_marked_hidden(dom: &Dom, id: Id) -> bool {
    is_undisplayed(dom, id) || is_aria_hidden(dom, id)
}

/// Whether an element is hidden from screen readers. A browser still shows it, unless a style hides it.
pub fn is_aria_hidden(dom: &Dom, id: Id) -> bool {
    dom.attribute(id, "aria-hidden") == Some("true")
}

pub fn is_undisplayed(dom: &Dom, id: Id) -> bool {
    dom.attributes(id).iter().any(|(name, value)| match name.bytes() {
        b"hidden" => *value != "until-found",
        b"style" => declarations(value)
            .any(|(property, value)| property.eq_ignore_ascii_case("display") && value.starts_with("none")),
        _ => *name == Name::of(UNSEEN_ATTRIBUTE),
    })
}

pub struct HiddenElements<'a> {
    dom: &'a Dom<'a>,
    landmarks: &'a Landmarks,
    /// The ids that a tab or a button controls.
    controlled: HashSet<&'a str>,
    names: Vec<u32>,
    /// The open dialogs and the notices, without those that are inside another.
    overlays: Elements,
    text_in_overlays: usize,
    /// For the `<main>`, `<article>` and `<h1>` elements in turn, how many are outside the overlays.
    landmark_counts: [usize; 3],
}

impl<'a> HiddenElements<'a> {
    pub fn of(dom: &'a Dom<'a>, names: &Names, landmarks: &'a Landmarks, notices: &HashSet<Id>) -> Self {
        let mut controlled = HashSet::default();
        for id in dom.ids() {
            if let Some(targets) = dom.attribute(id, "aria-controls")
                && dom.attribute(id, "aria-haspopup").is_none_or(|value| value == "false")
            {
                controlled.extend(targets.split_ascii_whitespace());
            }
        }
        let is_open = |&id: &Id| {
            (dom.name(id) != "dialog" || dom.attribute(id, "open").is_some())
                && !dom.lineage(id).any(|each| is_marked_hidden(dom, each))
        };
        let mut overlays: Vec<_> =
            landmarks.dialogs.0.iter().chain(notices).copied().filter(is_open).collect();
        overlays.sort_unstable();
        overlays.dedup_by(|inner, outer| dom.subtree(*outer).contains(inner));
        let count_outside = |elements: &Elements| {
            elements.0.len() - overlays.iter().map(|&id| elements.count_in(dom, id)).sum::<usize>()
        };
        Self {
            dom,
            landmarks,
            controlled,
            names: names.matches(&[&PANEL_WORDS, &OVERLAY_WORDS]),
            text_in_overlays: overlays.iter().map(|&id| landmarks.text_in(dom, id)).sum(),
            landmark_counts: content_landmarks(landmarks).map(count_outside),
            overlays: Elements(overlays),
        }
    }

    /// Whether a click or a script reveals the element.
    pub fn is_revealed(&self, id: Id, display: Display) -> bool {
        let dom = self.dom;
        if self.landmarks.marked_as_main.any_in(dom, id) || math::is_wrapper(dom, id) {
            return true;
        }
        if dom.attributes(id).iter().any(|(name, _)| *name == Name::of(UNSEEN_ATTRIBUTE)) {
            return display == Display::Math;
        }
        if matches!(dom.attribute(id, "role"), Some("dialog" | "alertdialog" | "menu" | "tooltip")) {
            return false;
        }
        let own_id = dom.attribute(id, "id").unwrap_or_default();
        let is_marked_as_panel = |each: Id| self.names[each] & PANEL != 0;
        own_id.starts_with("S:")
            || self.controlled.contains(own_id)
            || matches!(dom.attribute(id, "role"), Some("tabpanel" | "region"))
            || display != Display::Inline && dom.lineage(id).take(3).any(is_marked_as_panel)
            || display != Display::Inline && self.follows_toggle(id)
            || self.is_whole_page(id)
    }

    /// Whether the element is the page behind a dialog, which is hidden only from screen readers.
    pub fn is_behind_dialog(&self, id: Id) -> bool {
        let (dom, landmarks) = (self.dom, self.landmarks);
        if is_undisplayed(dom, id) || landmarks.dialogs.contains(id) {
            return false;
        }
        let mut kinds = content_landmarks(landmarks).into_iter().zip(self.landmark_counts);
        let has_all_of_a_kind =
            kinds.any(|(elements, count)| count > 0 && elements.count_in(dom, id) >= count);
        let is_closed_overlay = self.names[id] & OVERLAY != 0 || landmarks.dialogs.any_in(dom, id);
        if self.overlays.0.is_empty() {
            let is_top_level = dom.name(dom.parent(id)) == "body" && !self.has_shown_landmark();
            return if is_closed_overlay {
                has_all_of_a_kind && landmarks.mains.any_in(dom, id)
            } else {
                has_all_of_a_kind || is_top_level
            };
        }
        // A script that opens a dialog hides the siblings of the dialog and those of its ancestors.
        let is_beside_overlay = self.overlays.any_in(dom, dom.parent(id));
        let has_most_text =
            2 * landmarks.text_in(dom, id) > landmarks.text_in(dom, 0) - self.text_in_overlays;
        has_all_of_a_kind
            || !is_closed_overlay && (is_beside_overlay && !self.has_shown_landmark() || has_most_text)
    }

    /// Whether the page shows its `<main>`, or else its first `<article>` or `<h1>`, to screen readers.
    fn has_shown_landmark(&self) -> bool {
        let first = content_landmarks(self.landmarks).into_iter().find_map(|elements| elements.0.first());
        let is_covered = |id: Id| is_aria_hidden(self.dom, id) || self.overlays.contains(id);
        first.is_some_and(|&id| !self.dom.lineage(id).any(is_covered))
    }

    /// Whether the text just before the element is that of a button that unfolds something.
    fn follows_toggle(&self, id: Id) -> bool {
        let dom = self.dom;
        let mut nearby = (dom.parent(id)..id).rev().take(16);
        nearby.find(|&each| !is_blank(dom.own_text(each))).is_some_and(|text| {
            dom.lineage(text).take_while(|&each| each > dom.parent(id)).any(|each| {
                dom.attribute(each, "aria-expanded").is_some()
                    && dom.attribute(each, "aria-haspopup").is_none()
            })
        })
    }

    /// Whether an element holds most of the page's text. Some pages hide everything until a script has run.
    fn is_whole_page(&self, id: Id) -> bool {
        let text = |id| self.landmarks.text_in(self.dom, id);
        matches!(self.dom.name(id), "html" | "body") || text(id) > 1000 && 10 * text(id) > 7 * text(0)
    }
}

fn content_landmarks(landmarks: &Landmarks) -> [&Elements; 3] {
    [&landmarks.mains, &landmarks.articles, &landmarks.top_headings]
}
