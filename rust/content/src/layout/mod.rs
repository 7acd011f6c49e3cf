//! Decides whether and how each element of a page is shown, without the stylesheets that it links to.

mod hidden;
mod icons;
mod landmarks;
mod notices;
mod tabs;

use foldhash::{HashMap, HashSet};

use super::dom::{Dom, Id};
use super::names::Names;
use super::styles::{self, OwnStyle};
use super::words::collapse_spaces;
use super::{code, math, tables};
use hidden::{HiddenElements, is_marked_hidden};
use icons::{Icons, SCREEN_READER_CLASSES};
use landmarks::Landmarks;
pub use landmarks::is_dialog;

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
    /// An icon, for which its label is written.
    Icon,
    Checkbox {
        is_ticked: bool,
    },
}

/// Classes of links that serve the page's own controls.
const CONTROL_CLASSES: [&str; 5] =
    ["headerlink", "hash-link", "mw-editsection", "copybutton", "footnote-backref"];

/// Python puts these attributes on the elements that the user's selectors match.
pub const MAIN_ATTRIBUTE: &str = "fastcrawl-main";
const DROP_ATTRIBUTE: &str = "fastcrawl-drop";

pub struct Layout {
    pub display: Vec<Display>,
    pub styles: Vec<OwnStyle>,
    /// The hidden elements that are shown nevertheless, because a click or a script reveals them.
    pub revealed: HashSet<Id>,
    /// The texts for screen readers that are shown, because they say what an icon means.
    pub explanations: HashSet<Id>,
    pub icon_labels: HashMap<Id, String>,
    /// The label of each tab, by its panel.
    pub tab_labels: HashMap<Id, String>,
    /// The tabs themselves, which are not written where they stand.
    pub tabs: HashSet<Id>,
}

/// Who an element is meant for, by its class.
#[derive(Clone, Copy, PartialEq)]
enum Audience {
    Everyone,
    ScreenReaders,
    Nobody,
}

impl Layout {
    pub fn of(dom: &Dom, names: &Names) -> Self {
        let mut layout = Self {
            display: vec![Display::Hidden; dom.ids().len()],
            styles: styles::of(dom),
            revealed: HashSet::default(),
            explanations: HashSet::default(),
            icon_labels: HashMap::default(),
            tab_labels: HashMap::default(),
            tabs: HashSet::default(),
        };
        let landmarks = Landmarks::of(dom);
        let tabs = tabs::find(dom, &landmarks);
        layout.set_displays(dom, names, &landmarks, &tabs.iter().map(|&(_, panel)| panel).collect());
        for (tab, panel) in tabs {
            layout.move_label(dom, tab, panel);
        }
        layout
    }

    pub fn is_shown(&self, id: Id) -> bool {
        self.display[id] != Display::Hidden
    }

    fn set_displays(&mut self, dom: &Dom, names: &Names, landmarks: &Landmarks, panels: &HashSet<Id>) {
        let notices = notices::find(dom, names, landmarks);
        let hidden = HiddenElements::of(dom, names, landmarks, &notices);
        let icons = Icons { dom, landmarks };
        let mut audiences = HashMap::default();
        let mut code_end = 0;
        self.display[0] = Display::Block;
        let mut id = 1;
        while id < dom.ids().end {
            if dom.is_text(id) {
                self.display[id] = Display::Inline;
                id += 1;
                continue;
            }
            let audience = audience(dom, id, &mut audiences);
            let is_dropped = dom.attribute(id, DROP_ATTRIBUTE).is_some() || notices.contains(&id);
            let mut display = match audience {
                _ if is_dropped => Display::Hidden,
                Audience::Everyone => self.display_of_element(&icons, id, id < code_end),
                Audience::ScreenReaders if icons.is_explanation(id) => {
                    self.explanations.insert(id);
                    Display::Inline
                }
                Audience::ScreenReaders | Audience::Nobody => Display::Hidden,
            };
            if !matches!(display, Display::Hidden | Display::Icon) && is_marked_hidden(dom, id) {
                let is_in_view = display != Display::Inline && hidden.is_behind_dialog(id)
                    || icons.is_only_sign_in_cell(id);
                if !is_in_view && (panels.contains(&id) || hidden.is_revealed(id, display)) {
                    self.revealed.insert(id);
                } else if !is_in_view {
                    display = Display::Hidden;
                }
            }
            if display == Display::Code {
                code_end = code_end.max(dom.subtree(id).end);
            }
            self.display[id] = display;
            let shows_children =
                matches!(display, Display::Inline | Display::Block | Display::Code | Display::Table);
            id = if shows_children { id + 1 } else { dom.subtree(id).end };
        }
    }

    fn display_of_element(&mut self, icons: &Icons, id: Id, is_in_code: bool) -> Display {
        let display = display_of_tag(icons.dom, id, is_in_code);
        if is_in_code || matches!(display, Display::Code | Display::Table | Display::Math) {
            display
        } else if let Some(is_ticked) = icons.checkbox(id) {
            Display::Checkbox { is_ticked }
        } else if let Some(label) = icons.label(id) {
            self.icon_labels.insert(id, label);
            Display::Icon
        } else if display != Display::Hidden && code::is_set_as_code(icons.dom, &self.styles, id) {
            Display::Code
        } else {
            display
        }
    }

    /// Notes a tab's text as the label of its panel.
    fn move_label(&mut self, dom: &Dom, tab: Id, panel: Id) {
        let shown = dom.subtree(tab).filter(|&id| self.is_shown(id));
        let label = collapse_spaces(&shown.map(|id| dom.own_text(id)).collect::<String>());
        if !label.is_empty() && self.display[panel] != Display::Hidden {
            self.tabs.insert(tab);
            self.tab_labels.insert(panel, label);
        }
    }
}

fn display_of_tag(dom: &Dom, id: Id, is_in_code: bool) -> Display {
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

/// Returns who an element is meant for. `known` keeps the answers for earlier classes.
fn audience<'a>(dom: &Dom<'a>, id: Id, known: &mut HashMap<&'a str, Audience>) -> Audience {
    let by_class = || {
        if dom.has_class(id, &CONTROL_CLASSES) || dom.has_class(id, &math::RENDERING_CLASSES) {
            Audience::Nobody
        } else if dom.has_class(id, &SCREEN_READER_CLASSES) {
            Audience::ScreenReaders
        } else {
            Audience::Everyone
        }
    };
    // The container of MathJax 3 has the class of a drawing, but holds the source too.
    if dom.heading_level(id).is_some() || matches!(dom.name(id), "mjx-container" | "input") {
        return Audience::Everyone;
    }
    dom.attribute(id, "class")
        .map_or(Audience::Everyone, |class| *known.entry(class).or_insert_with(by_class))
}

/// Whether this is a link to a part of the page whose only text is a sign such as `¶`.
fn is_permalink_sign(dom: &Dom, link: Id) -> bool {
    dom.subtree(link).len() == 2
        && matches!(dom.own_text(link + 1).trim(), "¶" | "#" | "§" | "🔗" | "\u{200b}")
        && dom.attribute(link, "href").is_some_and(|href| href.contains('#'))
}
