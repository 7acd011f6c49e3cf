//! A DOM from html5ever's full parser, for the rare questions that the token loop cannot answer.

use std::borrow::Cow;
use std::cell::{Cell, Ref, RefCell};
use std::collections::HashSet;

use html5ever::tendril::{ByteTendril, StrTendril, TendrilSink};
use html5ever::tree_builder::{ElementFlags, NodeOrText, QuirksMode, TreeSink};
use html5ever::{Attribute, ParseOpts, QualName, ns};

use crate::limits::MAX_STEPS;

pub const DOCUMENT: usize = 0;
/// The parser's steps are checked after each piece of this length.
const PIECE_BYTES: usize = 4096;

/// Parses a page in UTF-8, with scripts disabled. Returns None if that takes more steps than `limits` allows.
/// With `binds_forms`, the nodes get their `parser_form`.
pub fn parse(html: &[u8], binds_forms: bool) -> Option<Tree> {
    let mut options = ParseOpts::default();
    options.tree_builder.scripting_enabled = false;
    let steps = Cell::new(0);
    let sink = Sink { tree: RefCell::new(Tree(vec![Node::default()])), binds_forms, steps: &steps };
    let mut parser = html5ever::parse_document(sink, options).from_utf8();
    for piece in html.chunks(PIECE_BYTES) {
        parser.process(ByteTendril::from_slice(piece));
        // The parser may ask for an element's name several times where `limits` counts one step.
        if steps.get() > 4 * MAX_STEPS {
            return None;
        }
    }
    Some(parser.finish())
}

/// An element, or with no name a node of another kind.
#[derive(Default)]
pub struct Node {
    name: Option<QualName>,
    pub attributes: Vec<Attribute>,
    /// Whether the node is a title or a script, or is inside one. All other text is left out.
    keeps_text: bool,
    text: StrTendril,
    pub parent: Option<usize>,
    children: Vec<usize>,
    /// The form that was open when the parser created this element.
    pub parser_form: Option<usize>,
    /// For a form, the elements that have had it as their `parser_form`.
    parser_controls: Vec<usize>,
}

impl Node {
    pub fn tag(&self) -> &str {
        self.name.as_ref().map_or("", |name| &name.local)
    }

    /// Whether it is one of these elements of HTML. SVG and MathML may hold others with the same names.
    pub fn is_html(&self, tags: &[&str]) -> bool {
        self.name.as_ref().is_some_and(|name| name.ns == ns!(html)) && tags.contains(&self.tag())
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|each| &*each.name.local == name).map(|each| &*each.value)
    }
}

/// The nodes in the order of their creation.
pub struct Tree(pub Vec<Node>);

impl Tree {
    /// Returns the node and its descendants, in document order.
    pub fn subtree(&self, top: usize) -> Vec<usize> {
        let (mut found, mut stack) = (Vec::new(), vec![top]);
        while let Some(node) = stack.pop() {
            found.push(node);
            stack.extend(self.0[node].children.iter().rev());
        }
        found
    }

    /// Returns the text of a title or a script.
    pub fn text(&self, node: usize) -> String {
        self.subtree(node).into_iter().map(|each| &*self.0[each].text).collect()
    }

    pub fn ancestors(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.0[node].parent, |&each| self.0[each].parent)
    }

    fn add(&mut self, node: Node) -> usize {
        self.0.push(node);
        self.0.len() - 1
    }

    /// Unbinds the controls that are moved without their form, or whose form is moved without them. The
    /// parser moves nodes to mend tags such as `<b><p></b>`.
    fn part_from_forms(&mut self, top: usize) {
        let moved: HashSet<_> = self.subtree(top).into_iter().collect();
        for &node in &moved {
            self.0[node].parser_form.take_if(|form| !moved.contains(form));
            let (kept, parted): (Vec<_>, _) =
                self.0[node].parser_controls.iter().partition(|control| moved.contains(control));
            self.0[node].parser_controls = kept;
            for control in parted {
                self.0[control].parser_form = None;
            }
        }
    }

    /// Returns the node's parent, and its index among the children of that.
    fn place(&self, node: usize) -> Option<(usize, usize)> {
        let parent = self.0[node].parent?;
        Some((parent, self.0[parent].children.iter().rposition(|&child| child == node)?))
    }

    fn insert(&mut self, child: NodeOrText<usize>, parent: usize, index: Option<usize>) {
        let keeps_text = self.0[parent].keeps_text;
        let child = match child {
            NodeOrText::AppendNode(child) => child,
            NodeOrText::AppendText(text) if keeps_text => self.add(Node { text, ..Node::default() }),
            NodeOrText::AppendText(_) => return,
        };
        self.0[child].parent = Some(parent);
        self.0[child].keeps_text |= keeps_text;
        let children = &mut self.0[parent].children;
        children.insert(index.unwrap_or(children.len()), child);
    }
}

struct Sink<'a> {
    tree: RefCell<Tree>,
    binds_forms: bool,
    steps: &'a Cell<usize>,
}

impl TreeSink for Sink<'_> {
    type Handle = usize;
    type Output = Tree;
    type ElemName<'a>
        = Ref<'a, QualName>
    where
        Self: 'a;

    fn create_element(&self, name: QualName, attributes: Vec<Attribute>, _: ElementFlags) -> usize {
        let mut tree = self.tree.borrow_mut();
        let keeps_text = matches!(&*name.local, "title" | "script");
        let element = tree.add(Node { name: Some(name), attributes, keeps_text, ..Node::default() });
        if tree.0[element].is_html(&["template"]) {
            tree.add(Node::default());
        }
        element
    }

    /// Returns the node that was created after the template. It is not a part of the document.
    fn get_template_contents(&self, template: &usize) -> usize {
        template + 1
    }

    fn associate_with_form(&self, control: &usize, form: &usize, _: (&usize, Option<&usize>)) {
        let mut tree = self.tree.borrow_mut();
        tree.0[*control].parser_form = Some(*form);
        tree.0[*form].parser_controls.push(*control);
    }

    fn append(&self, parent: &usize, child: NodeOrText<usize>) {
        self.tree.borrow_mut().insert(child, *parent, None);
    }

    fn append_before_sibling(&self, sibling: &usize, child: NodeOrText<usize>) {
        self.append_based_on_parent_node(sibling, &DOCUMENT, child);
    }

    fn append_based_on_parent_node(&self, sibling: &usize, other_parent: &usize, child: NodeOrText<usize>) {
        let mut tree = self.tree.borrow_mut();
        match tree.place(*sibling) {
            Some((parent, index)) => tree.insert(child, parent, Some(index)),
            None => tree.insert(child, *other_parent, None),
        }
    }

    fn remove_from_parent(&self, node: &usize) {
        let mut tree = self.tree.borrow_mut();
        if let Some((parent, index)) = tree.place(*node) {
            tree.0[parent].children.remove(index);
            tree.0[*node].parent = None;
            if self.binds_forms {
                tree.part_from_forms(*node);
            }
        }
    }

    fn reparent_children(&self, node: &usize, new_parent: &usize) {
        let mut tree = self.tree.borrow_mut();
        for child in std::mem::take(&mut tree.0[*node].children) {
            if self.binds_forms {
                tree.part_from_forms(child);
            }
            tree.insert(NodeOrText::AppendNode(child), *new_parent, None);
        }
    }

    fn elem_name<'a>(&'a self, node: &'a usize) -> Ref<'a, QualName> {
        self.steps.set(self.steps.get() + 1);
        Ref::map(self.tree.borrow(), |tree| {
            tree.0[*node].name.as_ref().expect("only elements are asked for a name")
        })
    }

    fn create_comment(&self, _: StrTendril) -> usize {
        self.tree.borrow_mut().add(Node::default())
    }

    fn create_pi(&self, target: StrTendril, _: StrTendril) -> usize {
        self.create_comment(target)
    }

    fn get_document(&self) -> usize {
        DOCUMENT
    }

    fn same_node(&self, one: &usize, other: &usize) -> bool {
        one == other
    }

    fn finish(self) -> Tree {
        self.tree.into_inner()
    }

    fn add_attrs_if_missing(&self, _: &usize, _: Vec<Attribute>) {}

    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}

    fn set_quirks_mode(&self, _: QuirksMode) {}

    fn parse_error(&self, _: Cow<'static, str>) {}
}
