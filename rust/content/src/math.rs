//! Finds formulas and their TeX source, in MathML and in what KaTeX, MathJax and their generators write.

use super::dom::{Dom, Id};
use super::words::{collapse_spaces, is_blank};

/// The delimiters around the TeX that a page leaves for a script to typeset, and whether they set it apart.
const DELIMITERS: [(&str, &str, bool); 3] = [("\\(", "\\)", false), ("\\[", "\\]", true), ("$$", "$$", true)];
/// The classes of what a script has drawn beside the source.
pub const RENDERING_CLASSES: [&str; 8] = [
    "katex-html",
    "MathJax",
    "MathJax_Preview",
    "MathJax_Display",
    "MathJax_SVG",
    "MathJax_CHTML",
    "mwe-math-fallback-image-inline",
    "mwe-math-fallback-image-display",
];

#[derive(Clone, PartialEq)]
pub struct Formula {
    pub tex: String,
    /// Whether it stands on a line of its own.
    pub is_display: bool,
}

pub fn is_formula(dom: &Dom, id: Id) -> bool {
    match dom.name(id) {
        "math" => true,
        "script" => dom.attribute(id, "type").is_some_and(|kind| kind.starts_with("math/tex")),
        "span" | "div" if dom.subtree(id).len() <= 4 => {
            let starts_like_tex = |each| dom.own_text(each).trim_ascii_start().starts_with(['\\', '$']);
            dom.subtree(id).any(starts_like_tex)
                && dom.has_class(id, &["math", "arithmatex"])
                && delimited(&dom.text(id)).is_some()
        }
        _ => false,
    }
}

/// Whether an element holds MathML and nothing else. Pages hide that in favour of an image.
pub fn is_wrapper(dom: &Dom, id: Id) -> bool {
    let mut children =
        dom.children(id).filter(|&child| !dom.is_text(child) || !is_blank(dom.own_text(child)));
    children.next().is_some_and(|child| dom.name(child) == "math") && children.next().is_none()
}

pub fn read(dom: &Dom, id: Id) -> Formula {
    let text = dom.text(id);
    let (tex, is_display) = match dom.name(id) {
        "math" => (tex_of_mathml(dom, id), dom.attribute(id, "display") == Some("block")),
        "script" => (text, dom.attribute(id, "type").is_some_and(|kind| kind.contains("display"))),
        _ => delimited(&text).unwrap_or_default(),
    };
    let mut tex = collapse_spaces(&tex);
    tex.retain(|letter| !letter.is_control());
    Formula { tex, is_display }
}

fn delimited(text: &str) -> Option<(String, bool)> {
    DELIMITERS.iter().find_map(|(open, close, is_display)| {
        Some((text.trim().strip_prefix(open)?.strip_suffix(close)?.into(), *is_display))
    })
}

fn tex_of_mathml(dom: &Dom, math: Id) -> String {
    let is_source = |&id: &Id| {
        dom.name(id) == "annotation"
            && dom.attribute(id, "encoding").is_some_and(|kind| kind.to_ascii_lowercase().ends_with("tex"))
    };
    let annotation = dom.subtree(math).find(is_source).map(|id| dom.text(id));
    annotation
        .or_else(|| dom.decoded(math, "alttext").map(Into::into))
        .unwrap_or_else(|| translate(dom, math))
}

/// Writes MathML that has no source as TeX, far enough that an exponent or a fraction keeps its meaning.
fn translate(dom: &Dom, id: Id) -> String {
    if dom.name(id).starts_with("annotation") {
        return String::new();
    }
    if dom.child_elements(id).next().is_none() {
        return dom.text(id).trim().into();
    }
    let parts: Vec<_> = dom.child_elements(id).map(|child| translate(dom, child)).collect();
    match (dom.name(id), &parts[..]) {
        ("msup" | "mover", [base, above]) => format!("{base}^{{{above}}}"),
        ("msub" | "munder", [base, below]) => format!("{base}_{{{below}}}"),
        ("msubsup" | "munderover", [base, below, above]) => format!("{base}_{{{below}}}^{{{above}}}"),
        ("mfrac", [above, below]) => format!("\\frac{{{above}}}{{{below}}}"),
        ("mroot", [base, index]) => format!("\\sqrt[{index}]{{{base}}}"),
        ("msqrt", _) => format!("\\sqrt{{{}}}", parts.concat()),
        ("mtr", _) => parts.join(" & "),
        ("mtable", _) => format!("\\begin{{matrix}} {} \\end{{matrix}}", parts.join(" \\\\ ")),
        _ => parts.concat(),
    }
}
