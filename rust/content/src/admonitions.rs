//! Recognizes the notes and warnings that manuals set in a box, whose kind is often shown only by a colour.

use super::dom::{Dom, Id};

#[rustfmt::skip]
const KINDS: [&str; 17] = [
    "Abstract", "Attention", "Bug", "Caution", "Danger", "Error", "Example", "Failure", "Hint", "Important",
    "Info", "Note", "Question", "Quote", "Success", "Tip", "Warning",
];
/// A class of one of these words marks an admonition by itself. The other kinds have other uses too.
const WARNINGS: [&str; 3] = ["Caution", "Danger", "Warning"];
const BOX_CLASSES: [&str; 6] =
    ["admonition", "theme-admonition", "admonitionblock", "callout", "markdown-alert", "custom-block"];

pub struct Admonition<'a> {
    /// A word of ASCII letters.
    pub kind: Option<&'a str>,
    /// Whether it begins with a title, which may be the name of its kind.
    pub has_title: bool,
}

impl<'a> Admonition<'a> {
    pub fn of(dom: &Dom<'a>, id: Id) -> Option<Self> {
        if !matches!(dom.name(id), "div" | "aside" | "details" | "section") {
            return None;
        }
        let classes = dom.attribute(id, "class")?;
        let kind_named = |word: &str| KINDS.into_iter().find(|kind| kind.eq_ignore_ascii_case(word));
        let kind = if dom.has_class(id, &BOX_CLASSES) {
            // MkDocs lets a manual make up kinds of its own. Sphinx's `seealso` always has a title that says so.
            let is_word = |word: &&str| {
                !matches!(*word, "" | "seealso") && word.bytes().all(|byte| byte.is_ascii_alphabetic())
            };
            let own_kind =
                classes.strip_prefix("admonition ").and_then(|rest| rest.split(' ').next()).filter(is_word);
            dom.classes(id).find_map(|class| kind_named(class.rsplit('-').next()?)).or(own_kind)
        } else if dom.name(id) == "details" {
            Some(dom.classes(id).find_map(kind_named)?)
        } else {
            Some(kind_named(classes).filter(|kind| WARNINGS.contains(kind))?)
        };
        let is_title = |first: Id| {
            dom.name(first) == "summary"
                || dom.classes(first).any(|class| class.ends_with("title") || class.contains("Heading"))
        };
        // A "callout" of no known kind may be any box.
        (kind.is_some() || dom.has_class(id, &["admonition"]))
            .then(|| Self { kind, has_title: dom.child_elements(id).next().is_some_and(is_title) })
    }
}
