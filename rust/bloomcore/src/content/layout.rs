//! Decides, without stylesheets, whether and how each element of a page is shown.

use foldhash::{HashMap, HashSet};

use super::dom::{Dom, Id};
use super::names::Names;
use super::words::is_blank;
use super::{code, math, tables};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Display {
    /// The node, or one of its ancestors, is not shown.
    Hidden,
    Inline,
    Block,
    /// A block that keeps its white space.
    Code,
    /// A table of data. One that only lays out the page is a `Block`.
    Table,
    Math,
}

/// The words of a class or an id that mark tabs, an accordion, or other text that a click unfolds.
const PANEL_WORDS: [&str; 14] = [
    "accordion",
    "answer",
    "collapse",
    "collapsible",
    "disclosure",
    "expandable",
    "faq",
    "faqs",
    "pane",
    "panel",
    "tab",
    "tabbed",
    "tabpanel",
    "tabs",
];
/// Classes of text that is meant only for screen readers, and of links that serve the page's own controls.
const UNSEEN_CLASSES: [&str; 8] = [
    "sr-only",
    "visually-hidden",
    "visuallyhidden",
    "screen-reader-text",
    "headerlink",
    "hash-link",
    "mw-editsection",
    "copybutton",
];

/// Python puts these attributes on the elements that the user's selectors match.
pub const MAIN_ATTRIBUTE: &str = "fastcrawl-main";
const DROP_ATTRIBUTE: &str = "fastcrawl-drop";

pub struct Layout {
    pub display: Vec<Display>,
    /// The hidden elements that are shown nevertheless, because a click or a script reveals them.
    pub revealed: HashSet<Id>,
}

impl Layout {
    pub fn of(dom: &Dom, names: &Names) -> Self {
        let mut layout =
            Self { display: vec![Display::Hidden; dom.ids().len()], revealed: HashSet::default() };
        layout.display[0] = Display::Block;
        let hidden = HiddenElements::of(dom, names);
        let mut unseen_classes = HashMap::default();
        let mut code_end = 0;
        let mut id = 1;
        while id < dom.ids().end {
            let mut display =
                if dom.is_text(id) { Display::Inline } else { display_of(dom, id, id < code_end) };
            if is_unseen(dom, id, &mut unseen_classes) {
                display = Display::Hidden;
            }
            if display != Display::Hidden && is_marked_hidden(dom, id) {
                if hidden.is_revealed(id, display) {
                    layout.revealed.insert(id);
                } else {
                    display = Display::Hidden;
                }
            }
            if display == Display::Code {
                code_end = code_end.max(dom.subtree(id).end);
            }
            layout.display[id] = display;
            id =
                if matches!(display, Display::Hidden | Display::Math) { dom.subtree(id).end } else { id + 1 };
        }
        layout
    }

    pub fn is_shown(&self, id: Id) -> bool {
        self.display[id] != Display::Hidden
    }
}

fn display_of(dom: &Dom, id: Id, is_in_code: bool) -> Display {
    if dom.attribute(id, DROP_ATTRIBUTE).is_some() {
        return Display::Hidden;
    }
    if math::is_formula(dom, id) {
        return Display::Math;
    }
    #[rustfmt::skip]
    let display = match dom.name(id) {
        "head" | "title" | "script" | "style" | "template" | "svg" | "select" | "datalist" | "textarea"
        | "iframe" | "video" | "audio" | "canvas" | "noembed" | "noframes" | "rp" | "rt"
        | "mjx-math" => Display::Hidden,
        "dialog" if dom.attribute(id, "open").is_none() => Display::Hidden,
        "button" if is_in_code => Display::Hidden,
        "a" if is_permalink_sign(dom, id) => Display::Hidden,
        "td" | "th" if code::is_gutter(dom, id) => Display::Hidden,
        "pre" | "xmp" | "listing" => Display::Code,
        "table" if !is_in_code && tables::holds_data(dom, id) => Display::Table,
        "html" | "body" | "div" | "p" | "section" | "article" | "main" | "header" | "footer" | "nav" | "aside"
        | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "hgroup" | "ul" | "ol" | "menu" | "li" | "dl" | "dt"
        | "dd" | "table" | "caption" | "thead" | "tbody" | "tfoot" | "tr" | "td" | "th" | "blockquote"
        | "figure" | "figcaption" | "details" | "summary" | "dialog" | "form" | "fieldset" | "legend"
        | "address" | "center" | "hr" | "search" | "noscript" => Display::Block,
        "button" if dom.name(dom.parent(id)) != "p" => Display::Block,
        _ => Display::Inline,
    };
    if is_in_code && code::is_line_number(dom, id) { Display::Hidden } else { display }
}

/// Whether an element's class says that it is not to be read. `known` keeps the earlier answers.
fn is_unseen<'a>(dom: &Dom<'a>, id: Id, known: &mut HashMap<&'a str, bool>) -> bool {
    let has_class = || dom.has_class(id, &UNSEEN_CLASSES) || dom.has_class(id, &math::RENDERING_CLASSES);
    // The container of MathJax 3 has the class of a drawing, but holds the source too.
    dom.attribute(id, "class").is_some_and(|class| *known.entry(class).or_insert_with(has_class))
        && dom.heading_level(id).is_none()
        && dom.name(id) != "mjx-container"
}

/// Whether this is a link to a part of the page whose only text is a sign such as `¶`.
fn is_permalink_sign(dom: &Dom, link: Id) -> bool {
    dom.subtree(link).len() == 2
        && matches!(dom.own_text(link + 1).trim(), "¶" | "#" | "§" | "🔗" | "\u{200b}")
        && dom.attribute(link, "href").is_some_and(|href| href.contains('#'))
}

fn is_marked_hidden(dom: &Dom, id: Id) -> bool {
    dom.attributes(id).iter().any(|(name, value)| match name.bytes() {
        b"hidden" => *value != "until-found",
        b"aria-hidden" => *value == "true",
        b"style" => value.split(';').filter_map(|rule| rule.split_once(':')).any(|(property, value)| {
            property.trim().eq_ignore_ascii_case("display") && value.trim_start().starts_with("none")
        }),
        _ => false,
    })
}

/// Tells which of the elements that are marked as hidden a reader gets to see.
struct HiddenElements<'a> {
    dom: &'a Dom<'a>,
    /// The ids that a tab or a button controls.
    controlled: HashSet<&'a str>,
    marked_as_main: Vec<Id>,
    /// For each node, 1 if it has one of the `PANEL_WORDS`.
    panels: Vec<u32>,
    /// For each node, the bytes of text before it.
    text_before: Vec<usize>,
}

impl<'a> HiddenElements<'a> {
    fn of(dom: &'a Dom<'a>, names: &Names) -> Self {
        let mut controlled = HashSet::default();
        let mut text_before = vec![0];
        for id in dom.ids() {
            if let Some(targets) = dom.attribute(id, "aria-controls")
                && dom.attribute(id, "aria-haspopup").is_none_or(|value| value == "false")
            {
                controlled.extend(targets.split_ascii_whitespace());
            }
            let is_prose = dom.is_text(id) && dom.name(dom.parent(id)) != "script";
            text_before
                .push(text_before[id] + if is_prose { dom.own_text(id).trim_ascii().len() } else { 0 });
        }
        let marked_as_main = dom.ids().filter(|&id| dom.attribute(id, MAIN_ATTRIBUTE).is_some()).collect();
        Self { dom, controlled, marked_as_main, panels: names.matches(&[&PANEL_WORDS]), text_before }
    }

    fn is_revealed(&self, id: Id, display: Display) -> bool {
        let dom = self.dom;
        let first_marked = self.marked_as_main.partition_point(|&marked| marked < id);
        let holds_marked =
            self.marked_as_main.get(first_marked).is_some_and(|marked| dom.subtree(id).contains(marked));
        if holds_marked || math::is_wrapper(dom, id) {
            return true;
        }
        if matches!(dom.attribute(id, "role"), Some("dialog" | "alertdialog" | "menu" | "tooltip")) {
            return false;
        }
        let own_id = dom.attribute(id, "id").unwrap_or_default();
        let is_marked_as_panel = |each: Id| self.panels[each] != 0;
        own_id.starts_with("S:")
            || self.controlled.contains(own_id)
            || matches!(dom.attribute(id, "role"), Some("tabpanel" | "region"))
            || display != Display::Inline && dom.lineage(id).take(3).any(is_marked_as_panel)
            || display != Display::Inline && self.follows_toggle(id)
            || self.is_whole_page(id)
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

    /// Some pages hide everything until a script has run, or while a cookie banner is open.
    fn is_whole_page(&self, id: Id) -> bool {
        let text = |id| self.text_before[self.dom.subtree(id).end] - self.text_before[id];
        matches!(self.dom.name(id), "html" | "body") || text(id) > 1000 && 10 * text(id) > 7 * text(0)
    }
}
