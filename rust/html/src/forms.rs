//! Finds the form that owns each control of a page.
//!
//! A DOM does not show this. The parser gives a control to the last form that has had no end tag, even if
//! another end tag has closed that form, as in `<div><form></div><input></form>`.

use std::collections::HashMap;

use crate::tree::{self, DOCUMENT, Tree};

const CONTROLS: [&str; 4] = ["input", "select", "textarea", "button"];

/// A form or a control.
#[derive(Debug)]
pub struct Element {
    pub tag: String,
    pub name: String,
    /// It grows with the place of the start tag in the markup, which may not be the order in the DOM.
    pub source_order: usize,
    /// The index of a control's form among the elements.
    pub owner: Option<usize>,
}

/// Returns the forms and controls of a page in UTF-8, in the order of its DOM. Scripts count as disabled.
/// The page must be within the limits of `limits`.
pub fn elements(html: &[u8]) -> Vec<Element> {
    let Some(tree) = tree::parse(html, true) else { return Vec::new() };
    let mut listed = tree.subtree(DOCUMENT);
    let mut by_id = HashMap::new();
    for &node in &listed {
        if let Some(id) = tree.0[node].attribute("id").filter(|id| !id.is_empty()) {
            by_id.entry((tree.root(node), id)).or_insert(node);
        }
    }
    listed.retain(|&node| tree.0[node].tag() == "form" || CONTROLS.contains(&tree.0[node].tag()));
    let indexes: HashMap<_, _> = listed.iter().enumerate().map(|(index, &node)| (node, index)).collect();
    let element = |&node: &usize| Element {
        tag: tree.0[node].tag().to_owned(),
        name: tree.0[node].attribute("name").unwrap_or_default().to_owned(),
        source_order: node,
        owner: tree.owner(node, &by_id).and_then(|form| indexes.get(&form).copied()),
    };
    listed.iter().map(element).collect()
}

impl Tree {
    /// Returns the document, or the shadow tree that `repair` has turned into a `<div>`.
    fn root(&self, node: usize) -> usize {
        self.ancestors(node)
            .find(|&each| self.0[each].attribute("shadowrootmode").is_some())
            .unwrap_or(DOCUMENT)
    }

    fn owner(&self, node: usize, by_id: &HashMap<(usize, &str), usize>) -> Option<usize> {
        let control = Some(&self.0[node]).filter(|each| each.is_html(&CONTROLS))?;
        let is_form = |&each: &usize| self.0[each].is_html(&["form"]);
        let root = self.root(node);
        let form = match control.attribute("form") {
            Some(id) => by_id.get(&(root, id)).copied().filter(is_form),
            None => control.parser_form.or_else(|| self.ancestors(node).find(is_form)),
        };
        form.filter(|&form| self.root(form) == root)
    }
}
