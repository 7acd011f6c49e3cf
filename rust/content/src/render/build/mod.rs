//! Builds the document from the blocks of a page that are kept.

mod table;

use super::inline::{Gap, Line, is_invisible};
use super::{Links, Part, Piece, Script, Span, Style, text};
use crate::admonitions::Admonition;
use crate::dom::{Dom, Id};
use crate::layout::Display;
use crate::page::Page;
use crate::styles::WhiteSpace;
use crate::words::collapse_spaces;
use crate::{code, math};

/// Lists and quotations inside more than this many others are written as paragraphs.
const MAX_NESTING: usize = 8;
/// The cells of a page may repeat as many bytes as the page has text, and this many more.
const EXTRA_REPEATED_BYTES: usize = 2_000_000;
/// The spans of all the tables of a page may cover this many further places.
const MAX_SPANNED_PLACES: usize = 2_000_000;
/// Lists nest less deeply on a page with so many lines that their indentation could exceed this.
const MAX_INDENTATION_BYTES: usize = 50_000_000;
/// The widest marker of a list's item, `99999999. `, has this many bytes.
const MAX_MARKER_BYTES: usize = 10;
const MAX_ICON_PIXELS: u32 = 32;

pub fn build(page: &Page, kept: &[bool], links: &Links) -> Vec<Part> {
    let mut kept_before = vec![0];
    for (number, &is_kept) in kept.iter().enumerate() {
        kept_before.push(kept_before[number] + usize::from(is_kept));
    }
    let texts = || page.dom.ids().map(|id| page.dom.own_text(id));
    let line_ends: usize = texts().map(|text| memchr::memchr_iter(b'\n', text.as_bytes()).count()).sum();
    let max_lines = 1 + page.dom.ids().len() + line_ends;
    let mut builder = Builder {
        page,
        kept_before,
        links,
        parts: Vec::new(),
        line: Line::default(),
        nesting: 0,
        max_nesting: (MAX_INDENTATION_BYTES / (max_lines * MAX_MARKER_BYTES)).clamp(1, MAX_NESTING),
        last_image: None,
        keeps_lines: false,
        spare_places: MAX_SPANNED_PLACES,
        spare_bytes: EXTRA_REPEATED_BYTES + texts().map(str::len).sum::<usize>(),
    };
    builder.parts_in(0, &Style::default())
}

struct Builder<'a> {
    page: &'a Page<'a>,
    /// For each block, how many of those before it are kept.
    kept_before: Vec<usize>,
    links: &'a Links,
    parts: Vec<Part>,
    line: Line,
    nesting: usize,
    max_nesting: usize,
    last_image: Option<String>,
    /// Whether a line feed in the current element is a line break.
    keeps_lines: bool,
    /// How many more places the cells of tables may span.
    spare_places: usize,
    /// How many more bytes those cells may repeat.
    spare_bytes: usize,
}

impl Builder<'_> {
    fn is_kept(&self, id: Id) -> bool {
        let blocks = &self.page.blocks.of_node[id];
        self.kept_before[blocks.end] > self.kept_before[blocks.start]
    }

    /// Returns the parts that `add` makes, instead of adding them to the document.
    fn collect(&mut self, add: impl FnOnce(&mut Self)) -> Vec<Part> {
        self.end_paragraph();
        let outer = std::mem::take(&mut self.parts);
        self.nesting += 1;
        add(self);
        self.end_paragraph();
        self.nesting -= 1;
        std::mem::replace(&mut self.parts, outer)
    }

    fn parts_in(&mut self, id: Id, style: &Style) -> Vec<Part> {
        self.collect(|builder| builder.visit_children(id, style))
    }

    fn end_paragraph(&mut self) {
        let spans = self.line.take();
        if !spans.is_empty() {
            self.parts.push(Part::Paragraph(spans));
        }
    }

    fn visit_children(&mut self, id: Id, style: &Style) {
        let dom = &self.page.dom;
        let own = self.page.layout.styles[id];
        let style = &Style { is_struck: style.is_struck || own.is_struck, ..style.clone() };
        let outer_keeps_lines = self.keeps_lines;
        self.keeps_lines = own.white_space.map_or(outer_keeps_lines, |each| each != WhiteSpace::Collapsed);
        let mut previous_element = None;
        for child in dom.children(id).filter(|&child| self.page.layout.is_shown(child)) {
            if let Some(previous) = previous_element
                && !dom.is_text(child)
                && !matches!(dom.name(child), "sup" | "sub" | "wbr")
            {
                let look_alike = dom.attribute(previous, "class") == dom.attribute(child, "class");
                self.line.widen_gap(if look_alike { Gap::Possible } else { Gap::Likely });
            }
            self.visit(child, style);
            previous_element = Some(child).filter(|&child| !dom.is_text(child) && dom.name(child) != "wbr");
        }
        self.keeps_lines = outer_keeps_lines;
    }

    fn visit(&mut self, id: Id, style: &Style) {
        let (dom, display) = (&self.page.dom, self.page.layout.display[id]);
        let is_inline = !matches!(display, Display::Hidden | Display::Block | Display::Code | Display::Table);
        let is_empty = self.page.blocks.of_node[id].is_empty();
        let continues_checkbox = display == Display::Block && self.line.is_lone_checkbox();
        if !is_inline && !continues_checkbox || self.line.gap() == Gap::Paragraph {
            self.end_paragraph();
        }
        if self.is_kept(id) {
            self.add_tab_label(id);
        }
        self.line.node = id;
        match display {
            _ if self.page.layout.tabs.contains(&id) => {}
            Display::Block if is_empty => self.add_checkboxes_in(id),
            _ if !(self.is_kept(id) || is_inline && is_empty) => {}
            Display::Hidden => {}
            Display::Icon => {
                self.set_apart(|builder| builder.line.push_text(&builder.page.layout.icon_labels[&id], style))
            }
            Display::Checkbox { .. } => self.add_checkboxes_in(id),
            Display::Inline if self.page.layout.explanations.contains(&id) => {
                self.set_apart(|builder| builder.visit_children(id, style));
            }
            Display::Inline => self.visit_inline(id, style),
            Display::Block => self.visit_block(id, style),
            Display::Math => self.line.push(Piece::Math(math::read(dom, id)), style),
            Display::Table => self.add_table(id),
            Display::Code => {
                let (language, text) = (code::language(dom, id), code::text(dom, &self.page.layout, id));
                let node = dom.subtree(id).rfind(|&each| !self.page.blocks.of_node[each].is_empty());
                self.parts.push(Part::Code {
                    language: language.map(Into::into),
                    text,
                    node: node.unwrap_or(id),
                });
            }
        }
        if !(is_inline || is_empty && self.line.is_lone_checkbox()) {
            self.end_paragraph();
        }
    }

    /// Puts a space on either side of what `add` writes.
    fn set_apart(&mut self, add: impl FnOnce(&mut Self)) {
        self.line.widen_gap(Gap::Space);
        add(self);
        self.line.widen_gap(Gap::Space);
    }

    /// Writes the checkboxes in an element that has no text.
    fn add_checkboxes_in(&mut self, id: Id) {
        let page = self.page;
        for each in page.dom.subtree(id) {
            if let Display::Checkbox { is_ticked } = page.layout.display[each] {
                self.set_apart(|builder| builder.line.push(Piece::Checkbox { is_ticked }, &Style::default()));
            }
        }
    }

    /// Writes the label of a tab's panel, unless the panel begins with it.
    fn add_tab_label(&mut self, id: Id) {
        let blocks = &self.page.blocks;
        let Some(label) = self.page.layout.tab_labels.get(&id) else { return };
        let first = blocks.of_node[id].start;
        if blocks.list[first].text != *label || self.kept_before[first + 1] == self.kept_before[first] {
            self.end_paragraph();
            self.parts.push(Part::Paragraph(vec![Span { node: id, ..Span::strong(label) }]));
        }
    }

    fn add_text(&mut self, text: &str, style: &Style) {
        if !self.keeps_lines {
            return self.line.push_text(text, style);
        }
        for (number, line) in text.split('\n').enumerate() {
            if number > 0 {
                self.break_line();
            }
            if self.line.gap() == Gap::Paragraph {
                self.end_paragraph();
            }
            self.line.push_text(line, style);
        }
    }

    /// Adds a line break. Two in a row end the paragraph.
    fn break_line(&mut self) {
        let is_second = self.line.gap() == Gap::LineBreak;
        self.line.widen_gap(if is_second { Gap::Paragraph } else { Gap::LineBreak });
    }

    fn visit_inline(&mut self, id: Id, outer: &Style) {
        let dom = &self.page.dom;
        let mut style = outer.clone();
        match dom.name(id) {
            "" => return self.add_text(dom.own_text(id), outer),
            "img" => return self.add_image(id, outer),
            "br" => self.break_line(),
            "a" => style.link = self.links.target(dom, id).map(Into::into),
            "b" | "strong" => style.is_strong = true,
            "i" | "em" => style.is_emphasized = true,
            "code" | "kbd" | "samp" | "tt" => style.is_code = true,
            "sup" => style.script = Some(Script::Super),
            "sub" => style.script = Some(Script::Sub),
            _ => {}
        }
        self.visit_children(id, &style);
    }

    fn add_image(&mut self, id: Id, style: &Style) {
        let dom = &self.page.dom;
        let Some(url) = self.links.image(dom, id) else { return };
        // An image that a script loads is often repeated for browsers without scripts.
        if dom.name(dom.parent(id)) == "noscript" && self.last_image.as_ref() == Some(&url) {
            return;
        }
        let alt = collapse_spaces(&dom.decoded(id, "alt").unwrap_or_default()).replace(is_invisible, "");
        self.last_image = Some(url.clone());
        let is_icon = style.link.is_none() && !alt.is_empty() && is_icon(dom, id);
        let image = Piece::Image { url, alt, is_icon };
        if is_icon {
            self.set_apart(|builder| builder.line.push(image, style));
        } else {
            self.line.push(image, style);
        }
    }

    fn visit_block(&mut self, id: Id, style: &Style) {
        let dom = &self.page.dom;
        let part = match (dom.name(id), dom.heading_level(id)) {
            ("ul" | "ol" | "menu", _) if self.nesting <= self.max_nesting => self.list(id, style),
            ("blockquote", _) if self.nesting <= self.max_nesting => Part::Quote(self.parts_in(id, style)),
            (_, Some(level)) => {
                // A heading whose end tag is missing holds what follows it, too.
                let mut parts = self.parts_in(id, style);
                if let Some(Part::Paragraph(spans)) = parts.first_mut() {
                    parts[0] = Part::Heading(level, std::mem::take(spans));
                }
                return self.parts.extend(parts);
            }
            _ => match Admonition::of(dom, id).filter(|_| self.nesting <= self.max_nesting) {
                Some(admonition) => Part::Quote(with_kind(&admonition, id, self.parts_in(id, style))),
                None => return self.visit_children(id, style),
            },
        };
        self.parts.push(part);
    }

    fn list(&mut self, id: Id, style: &Style) -> Part {
        let dom = &self.page.dom;
        let mut items: Vec<Vec<Part>> = Vec::new();
        for child in dom.children(id) {
            if self.page.layout.display[child] == Display::Block && !self.is_kept(child) {
                continue;
            }
            let parts = self.collect(|builder| builder.visit(child, style));
            match items.last_mut() {
                Some(item) if dom.name(child) != "li" => item.extend(parts),
                _ if parts.is_empty() => {}
                _ => items.push(parts),
            }
        }
        let start = dom
            .attribute(id, "start")
            .and_then(|text| text.parse().ok())
            .filter(|&start| start < 100_000_000);
        Part::List { start: (dom.name(id) == "ol").then_some(start.unwrap_or(1)), items }
    }
}

/// Whether an image is an emoji, or is a small one in an item of a list.
fn is_icon(dom: &Dom, image: Id) -> bool {
    let has = |attribute, word| dom.attribute(image, attribute).is_some_and(|value| value.contains(word));
    let is_small = dom
        .attribute(image, "width")
        .and_then(|width| width.parse().ok())
        .is_some_and(|width: u32| width <= MAX_ICON_PIXELS);
    let is_listed = dom.lineage(image).take(3).any(|id| matches!(dom.name(id), "li" | "dd"));
    has("class", "emoji")
        || has("class", "smiley")
        || is_listed && (is_small || has("class", "icon") || has("src", "icon"))
}

/// Makes the parts of an admonition begin with its kind and its title in bold: "Danger: Back up first".
fn with_kind(admonition: &Admonition, node: Id, mut parts: Vec<Part>) -> Vec<Part> {
    let opening = text::write(&parts[..parts.len().min(1)]).to_lowercase();
    let first_word = opening.split(|letter: char| !letter.is_alphanumeric()).find(|word| !word.is_empty());
    let kind = admonition.kind.filter(|kind| first_word != Some(&kind.to_lowercase()));
    let kind = kind.map(|kind| kind[..1].to_ascii_uppercase() + &kind[1..].to_ascii_lowercase());
    match (parts.first_mut(), &kind) {
        (Some(Part::Paragraph(title)), _) if admonition.has_title => {
            title.iter_mut().for_each(|span| span.style.is_strong = true);
            title.splice(..0, kind.map(|kind| Span::strong(&format!("{kind}: "))));
        }
        (Some(_), Some(kind)) => parts.insert(0, Part::Paragraph(vec![Span { node, ..Span::strong(kind) }])),
        _ => {}
    }
    parts
}
