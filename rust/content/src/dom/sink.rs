//! The linked tree that html5ever's tree builder fills.

use std::borrow::Cow;
use std::cell::{Ref, RefCell};
use std::ops::Range;

use html5ever::tendril::StrTendril;
use html5ever::tree_builder::{ElementFlags, NodeOrText, QuirksMode, TreeSink};
use html5ever::{Attribute, LocalName, QualName};

#[derive(Default)]
pub enum Data {
    #[default]
    Other,
    /// The range is in the page's list of attributes.
    Element(QualName, Range<usize>),
    Text(StrTendril),
    Comment(StrTendril),
}

#[derive(Default)]
pub struct Node {
    pub data: Data,
    pub parent: Option<usize>,
    pub first_child: Option<usize>,
    pub next: Option<usize>,
    last_child: Option<usize>,
    previous: Option<usize>,
}

/// The nodes of a page, linked to their parents and siblings. Node 0 is the document.
pub struct Tree {
    pub nodes: Vec<Node>,
}

impl Tree {
    fn add(&mut self, data: Data) -> usize {
        self.nodes.push(Node { data, ..Node::default() });
        self.nodes.len() - 1
    }

    pub fn detach(&mut self, id: usize) {
        let node = &mut self.nodes[id];
        let (Some(parent), previous, next) = (node.parent.take(), node.previous.take(), node.next.take())
        else {
            return;
        };
        match previous {
            Some(previous) => self.nodes[previous].next = next,
            None => self.nodes[parent].first_child = next,
        }
        match next {
            Some(next) => self.nodes[next].previous = previous,
            None => self.nodes[parent].last_child = previous,
        }
    }

    /// Moves a node into `parent`, before `next` or else to the end.
    pub fn insert(&mut self, id: usize, parent: usize, next: Option<usize>) {
        self.detach(id);
        let previous = match next {
            Some(next) => self.nodes[next].previous.replace(id),
            None => self.nodes[parent].last_child.replace(id),
        };
        match previous {
            Some(previous) => self.nodes[previous].next = Some(id),
            None => self.nodes[parent].first_child = Some(id),
        }
        let node = &mut self.nodes[id];
        (node.parent, node.previous, node.next) = (Some(parent), previous, next);
    }
}

/// Builds a `Tree` for html5ever. The tree builder is not given the attributes, since copying them would take
/// most of its time. Instead, the element that it creates for the current start tag gets them from here.
pub struct Sink {
    tree: RefCell<Tree>,
    pub current_tag: RefCell<(LocalName, Range<usize>)>,
}

impl Sink {
    pub fn new(expected_nodes: usize) -> Self {
        let mut tree = Tree { nodes: Vec::with_capacity(expected_nodes) };
        tree.add(Data::Other);
        Self { tree: tree.into(), current_tag: RefCell::default() }
    }

    fn attributes_of(&self, name: &QualName) -> Range<usize> {
        let (current_name, attributes) = &*self.current_tag.borrow();
        if *current_name == name.local { attributes.clone() } else { 0..0 }
    }

    fn insert(&self, child: NodeOrText<usize>, parent: usize, next: Option<usize>) {
        let mut tree = self.tree.borrow_mut();
        let id = match child {
            NodeOrText::AppendNode(id) => id,
            NodeOrText::AppendText(text) => tree.add(Data::Text(text)),
        };
        tree.insert(id, parent, next);
    }

    fn parent(&self, id: usize) -> Option<usize> {
        self.tree.borrow().nodes[id].parent
    }
}

impl TreeSink for Sink {
    type Handle = usize;
    type Output = Tree;
    type ElemName<'a> = Ref<'a, QualName>;

    fn finish(self) -> Tree {
        self.tree.into_inner()
    }

    fn get_document(&self) -> usize {
        0
    }

    fn elem_name<'a>(&'a self, id: &'a usize) -> Ref<'a, QualName> {
        Ref::map(self.tree.borrow(), |tree| match &tree.nodes[*id].data {
            Data::Element(name, _) => name,
            _ => unreachable!("the tree builder asks only for the names of elements"),
        })
    }

    fn create_element(&self, name: QualName, _: Vec<Attribute>, _: ElementFlags) -> usize {
        let attributes = self.attributes_of(&name);
        self.tree.borrow_mut().add(Data::Element(name, attributes))
    }

    fn add_attrs_if_missing(&self, id: &usize, _: Vec<Attribute>) {
        if let Data::Element(name, attributes) = &mut self.tree.borrow_mut().nodes[*id].data
            && Range::is_empty(attributes)
        {
            *attributes = self.attributes_of(name);
        }
    }

    fn create_comment(&self, text: StrTendril) -> usize {
        self.tree.borrow_mut().add(Data::Comment(text))
    }

    fn create_pi(&self, _: StrTendril, _: StrTendril) -> usize {
        self.tree.borrow_mut().add(Data::Other)
    }

    fn append(&self, parent: &usize, child: NodeOrText<usize>) {
        self.insert(child, *parent, None);
    }

    fn append_before_sibling(&self, sibling: &usize, child: NodeOrText<usize>) {
        if let Some(parent) = self.parent(*sibling) {
            self.insert(child, parent, Some(*sibling));
        }
    }

    fn append_based_on_parent_node(&self, element: &usize, previous: &usize, child: NodeOrText<usize>) {
        match self.parent(*element) {
            Some(parent) => self.insert(child, parent, Some(*element)),
            None => self.insert(child, *previous, None),
        }
    }

    fn remove_from_parent(&self, id: &usize) {
        self.tree.borrow_mut().detach(*id);
    }

    fn reparent_children(&self, id: &usize, new_parent: &usize) {
        let mut tree = self.tree.borrow_mut();
        while let Some(child) = tree.nodes[*id].first_child {
            tree.insert(child, *new_parent, None);
        }
    }

    fn get_template_contents(&self, id: &usize) -> usize {
        *id
    }

    fn same_node(&self, a: &usize, b: &usize) -> bool {
        a == b
    }

    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}

    fn set_quirks_mode(&self, _: QuirksMode) {}

    fn parse_error(&self, _: Cow<'static, str>) {}
}
