//! A page's DOM, as one list of nodes in document order.

mod sink;
mod streaming;
mod tokens;

use std::borrow::Cow;
use std::ops::Range;

use html5ever::LocalName;
use html5ever::tendril::StrTendril;

use html::tags::Name;
use sink::{Data, Tree};

/// Deeper elements are replaced by their children, as in a browser, so code may recurse over the DOM.
const MAX_DEPTH: usize = 200;

/// The index of a node. The document is 0, and every other node comes after its parent.
pub type Id = usize;

/// An attribute's name, and its value as it is written.
type Attribute<'a> = (Name, &'a str);

struct Node {
    parent: Id,
    /// The first node after this one's descendants.
    end: Id,
    /// Empty for text and for the document.
    name: LocalName,
    attributes: Range<usize>,
    text: StrTendril,
}

pub struct Dom<'a> {
    nodes: Vec<Node>,
    attributes: Vec<Attribute<'a>>,
    /// The text of the `<style>` elements, except those for print.
    pub stylesheets: Vec<&'a str>,
}

impl<'a> Dom<'a> {
    /// Builds the DOM of a page, which must be within the limits of `limits`.
    pub fn parse(html: &'a str) -> Self {
        let (mut tree, attributes, stylesheets) = tokens::parse(html);
        streaming::complete(&mut tree, &attributes);
        Self { nodes: flatten(tree), attributes, stylesheets }
    }

    pub fn ids(&self) -> Range<Id> {
        0..self.nodes.len()
    }

    /// Returns the tag name in lower case, or an empty string for text.
    pub fn name(&self, id: Id) -> &str {
        &self.nodes[id].name
    }

    /// Returns the text of a text node, or an empty string for an element.
    pub fn own_text(&self, id: Id) -> &str {
        &self.nodes[id].text
    }

    pub fn is_text(&self, id: Id) -> bool {
        !self.nodes[id].text.is_empty()
    }

    /// Returns all the text under a node as it is written, whether it is shown or not.
    pub fn text(&self, id: Id) -> String {
        self.subtree(id).map(|each| self.own_text(each)).collect()
    }

    pub fn parent(&self, id: Id) -> Id {
        self.nodes[id].parent
    }

    /// Returns the node and its descendants.
    pub fn subtree(&self, id: Id) -> Range<Id> {
        id..self.nodes[id].end
    }

    pub fn children(&self, id: Id) -> impl Iterator<Item = Id> + '_ {
        let within = move |child: Id| Some(child).filter(|&child| child < self.nodes[id].end);
        std::iter::successors(within(id + 1), move |&child| within(self.nodes[child].end))
    }

    pub fn child_elements(&self, id: Id) -> impl Iterator<Item = Id> + '_ {
        self.children(id).filter(|&child| !self.is_text(child))
    }

    /// Yields the node, and then its ancestors up to the document.
    pub fn lineage(&self, id: Id) -> impl Iterator<Item = Id> + '_ {
        std::iter::successors(Some(id), |&id| (id != 0).then(|| self.parent(id)))
    }

    pub fn find(&self, id: Id, name: &str) -> Option<Id> {
        self.subtree(id).find(|&each| self.name(each) == name)
    }

    pub fn attributes(&self, id: Id) -> &[Attribute<'a>] {
        &self.attributes[self.nodes[id].attributes.clone()]
    }

    /// Returns an attribute's value as it is written, which is enough for keywords and classes.
    pub fn attribute(&self, id: Id, name: &str) -> Option<&'a str> {
        value_in(self.attributes(id), name)
    }

    /// Returns an attribute's value with its character references expanded.
    pub fn decoded(&self, id: Id, name: &str) -> Option<Cow<'a, str>> {
        self.attribute(id, name).map(htmlize::unescape_attribute)
    }

    pub fn classes(&self, id: Id) -> impl Iterator<Item = &'a str> + use<'a> {
        self.attribute(id, "class").unwrap_or_default().split_ascii_whitespace()
    }

    pub fn has_class(&self, id: Id, wanted: &[&str]) -> bool {
        self.classes(id).any(|class| wanted.contains(&class))
    }

    /// Returns 1 to 6 for a heading.
    pub fn heading_level(&self, id: Id) -> Option<u8> {
        match self.name(id).as_bytes() {
            [b'h', digit @ b'1'..=b'6'] => Some(digit - b'0'),
            _ => None,
        }
    }
}

fn value_in<'a>(attributes: &[Attribute<'a>], name: &str) -> Option<&'a str> {
    attributes.iter().find(|each| each.0.bytes() == name.as_bytes()).map(|each| each.1)
}

fn flatten(mut tree: Tree) -> Vec<Node> {
    let blank = || Node { parent: 0, end: 0, name: "".into(), attributes: 0..0, text: StrTendril::new() };
    let mut nodes = Vec::with_capacity(tree.nodes.len());
    nodes.push(blank());
    // Each entry holds the next child to visit, and the new id of the parent that it gets.
    let mut stack = vec![(tree.nodes[0].first_child, 0)];
    while let Some((next, parent)) = stack.pop() {
        let Some(old) = next.map(|next| &mut tree.nodes[next]) else {
            nodes[parent].end = nodes.len();
            continue;
        };
        stack.push((old.next, parent));
        let (id, end) = (nodes.len(), nodes.len() + 1);
        match std::mem::take(&mut old.data) {
            Data::Text(text) if !text.is_empty() => nodes.push(Node { parent, end, text, ..blank() }),
            Data::Element(name, attributes) => {
                nodes.push(Node { parent, end, name: name.local, attributes, ..blank() });
                stack.push((old.first_child, if stack.len() < MAX_DEPTH { id } else { parent }));
            }
            _ => {}
        }
    }
    nodes
}
