//! Reads blocks of code: their text without line numbers, and their language.

use super::dom::{Dom, Id};
use super::layout::{Display, Layout};
use super::styles::{OwnStyle, WhiteSpace};
use super::words::is_blank;

const LINE_NUMBER_CLASSES: [&str; 10] = [
    "linenos",
    "lineno",
    "ln",
    "lnt",
    "line-number",
    "linenumber",
    "line-numbers-rows",
    "gutter",
    "rouge-gutter",
    "hljs-ln-numbers",
];
const LANGUAGE_PREFIXES: [&str; 4] = ["language-", "lang-", "highlight-source-", "highlight-"];
/// Sphinx names the language this many elements above a `<pre>` that has line numbers.
const MAX_LANGUAGE_DISTANCE: usize = 7;

/// An element with more nodes is a part of the page, whatever its style.
const MAX_STYLED_NODES: usize = 20_000;

/// Whether an element other than `<pre>` is a block of code, by its white space.
pub fn is_set_as_code(dom: &Dom, styles: &[OwnStyle], id: Id) -> bool {
    let is_inline = match dom.name(id) {
        "span" | "code" | "samp" | "tt" => true,
        "div" | "p" | "blockquote" | "section" | "figure" | "li" | "dd" | "td" => false,
        _ => return false,
    };
    let is_alone = || parts(dom, dom.parent(id)).eq([id]);
    let is_line =
        |each: Id| dom.name(each) == "div" && styles[each].white_space == Some(WhiteSpace::Preformatted);
    let may_be_code = styles[id].white_space >= Some(WhiteSpace::Wrapped)
        || dom.name(id) == "code" && dom.name(dom.parent(id)) == "div" && is_alone()
        || dom.name(id) == "div" && parts(dom, id).all(is_line) && parts(dom, id).nth(1).is_some();
    let has = |names: &[&str]| dom.subtree(id).skip(1).any(|each| names.contains(&dom.name(each)));
    if !may_be_code
        || dom.subtree(id).len() > MAX_STYLED_NODES
        || has(&["p", "pre", "li", "table", "img", "h1", "h2", "h3"])
    {
        return false;
    }
    let text = dom.text(id);
    let is_indented = |line: &str| (line.starts_with("  ") || line.starts_with('\t')) && !is_blank(line);
    let has_indentation = text.trim().lines().any(is_indented);
    // Code within a sentence may be wrapped in the page's source.
    let has_lines = text.trim().contains('\n') && (!is_inline || has_indentation || is_alone());
    let is_code = matches!(dom.name(id), "code" | "samp" | "tt")
        || styles[id].is_monospace
        || dom.classes(id).any(|class| class.contains("code") || class.starts_with("language-"))
        || parts(dom, id).all(|each| dom.name(each) == "code");
    match styles[id].white_space {
        Some(WhiteSpace::Preformatted) => {
            let has_line_elements =
                has(&["br"]) || parts(dom, id).filter(|&each| dom.name(each) == "div").count() > 1;
            has_lines || has_line_elements || !is_inline && !text.contains('\n') && is_indented(&text)
        }
        Some(WhiteSpace::Wrapped) if is_code => has_lines || has(&["div", "br"]),
        Some(WhiteSpace::Wrapped) => has_lines && has_indentation && !has(&["a"]),
        _ if is_inline => has_indentation && !has(&["br"]),
        _ => true,
    }
}

/// Yields an element's children, apart from white space.
fn parts<'a>(dom: &'a Dom, id: Id) -> impl Iterator<Item = Id> + 'a {
    dom.children(id).filter(|&each| !dom.is_text(each) || !is_blank(dom.own_text(each)))
}

/// Whether an element inside a block of code holds line numbers.
pub fn is_line_number(dom: &Dom, id: Id) -> bool {
    dom.has_class(id, &LINE_NUMBER_CLASSES)
        && dom.subtree(id).all(|each| dom.own_text(each).chars().all(|letter| !letter.is_alphabetic()))
}

/// Whether a cell holds only the line numbers of the code in the next cell, the last of its row.
pub fn is_gutter(dom: &Dom, cell: Id) -> bool {
    let mut cells = dom.child_elements(dom.parent(cell));
    let (Some(first), Some(second), None) = (cells.next(), cells.next(), cells.next()) else { return false };
    let is_numbers = |each| dom.own_text(each).chars().all(|c| c.is_ascii_digit() || c.is_whitespace());
    first == cell
        && dom.subtree(cell).all(is_numbers)
        && dom.find(second, "pre").is_some()
        && (dom.find(cell, "pre").is_some() || dom.has_class(cell, &LINE_NUMBER_CLASSES))
}

/// Returns the code as it is written, without the blank lines at its ends.
pub fn text(dom: &Dom, layout: &Layout, pre: Id) -> String {
    let mut code = String::new();
    write(dom, layout, pre, &mut code);
    code.retain(|letter| !letter.is_control() || matches!(letter, '\n' | '\t'));
    let indentation = code.len() - code.trim_start().len();
    let first_line = code[..indentation].rfind('\n').map_or(0, |at| at + 1);
    let code = &code[first_line..];
    let last_letter = code.trim_end().len();
    let end = if last_letter == 0 {
        0
    } else {
        code[last_letter..].find('\n').map_or(code.len(), |at| last_letter + at)
    };
    code[..end].replace('\u{a0}', " ")
}

fn write(dom: &Dom, layout: &Layout, id: Id, code: &mut String) {
    let end_line = |code: &mut String| {
        if !code.is_empty() && !code.ends_with('\n') {
            code.push('\n');
        }
    };
    let mut follows_line = false;
    for child in dom.children(id).filter(|&child| layout.is_shown(child)) {
        // Some highlighters put each line in an element, and leave the line breaks to a stylesheet.
        let is_line = layout.display[child] == Display::Block || dom.has_class(child, &["line", "code-line"]);
        if is_line && (follows_line || layout.display[child] == Display::Block) {
            end_line(code);
            if follows_line && dom.subtree(child).all(|each| !dom.is_text(each) && dom.name(each) != "br") {
                code.push('\n');
            }
        }
        let follows_deletion = dom.name(dom.parent(child - 1)) == "del";
        code.push_str(match dom.name(child) {
            "ins" if follows_deletion && !code.ends_with(char::is_whitespace) => " ",
            "br" => "\n",
            "sup" => "^",
            "sub" => "_",
            _ => dom.own_text(child),
        });
        write(dom, layout, child, code);
        follows_line = is_line;
    }
}

pub fn language<'a>(dom: &Dom<'a>, pre: Id) -> Option<&'a str> {
    let around = dom.lineage(pre).take(1 + MAX_LANGUAGE_DISTANCE);
    let wrappers = around.take_while(|&id| !matches!(dom.name(id), "body" | "main" | "article" | "section"));
    let language = dom.find(pre, "code").into_iter().chain(wrappers).find_map(|id| {
        let in_class = |class: &'a str| LANGUAGE_PREFIXES.iter().find_map(|each| class.strip_prefix(each));
        let in_attribute = || dom.attribute(id, "data-language").or(dom.attribute(id, "data-lang"));
        dom.classes(id).find_map(in_class).or_else(in_attribute)
    })?;
    let is_name = language.bytes().all(|b| b.is_ascii_alphanumeric() || b"+#-_.".contains(&b));
    (is_name && !matches!(language, "" | "default" | "none")).then_some(language)
}
