//! Splits a page's text into blocks, which are kept or left out as a whole.
//!
//! A block is a paragraph, a heading, an item of a list, a piece of code or a table of data.

use std::ops::Range;

use super::dom::{Dom, Id};
use super::layout::{Display, Layout};
use super::{math, words};

#[derive(Default)]
pub struct Block {
    /// The innermost element that holds all of the block and is not inline.
    pub element: Id,
    /// The block's first node that has text, or else its first image.
    pub first: Id,
    /// The text, with a space for each run of white space.
    pub text: String,
    pub words: f32,
    pub link_words: f32,
    pub bold_words: f32,
    pub italic_words: f32,
    pub links: f32,
    pub images: f32,
    /// The first link that has text.
    pub link: Option<Id>,
}

pub struct Blocks {
    pub list: Vec<Block>,
    /// For each node, the blocks that it holds or is part of.
    pub of_node: Vec<Range<usize>>,
}

impl Blocks {
    pub fn of(dom: &Dom, layout: &Layout) -> Self {
        let blocks = Self { list: Vec::new(), of_node: vec![0..0; dom.ids().len()] };
        let mut splitter = Splitter { dom, layout, blocks, is_open: false, line_breaks: 0 };
        splitter.visit(0, Context::default());
        for block in &mut splitter.blocks.list {
            block.text.truncate(block.text.trim_end().len());
        }
        splitter.blocks
    }
}

/// What a node's ancestors say about it.
#[derive(Clone, Copy, Default)]
struct Context {
    element: Id,
    link: Option<Id>,
    is_bold: bool,
    is_italic: bool,
    /// Whether it is in code or a table of data, which is one block whatever it holds.
    is_undivided: bool,
}

struct Splitter<'a> {
    dom: &'a Dom<'a>,
    layout: &'a Layout,
    blocks: Blocks,
    /// Whether the next text continues the last block.
    is_open: bool,
    /// The number of `<br>` elements since the last text. Two end a block.
    line_breaks: usize,
}

impl Splitter<'_> {
    fn visit(&mut self, id: Id, context: Context) {
        let dom = self.dom;
        let display = self.layout.display[id];
        let mut is_content = true;
        match dom.name(id) {
            _ if display == Display::Hidden => is_content = false,
            _ if display == Display::Math => self.add_text(id, &math::read(dom, id).tex, context),
            _ if display == Display::Icon => {
                self.separate(false);
                self.add_text(id, &self.layout.icon_labels[&id], context);
                self.separate(false);
            }
            // A checkbox has no text, and belongs to the block that follows it or that it stands in.
            _ if matches!(display, Display::Checkbox { .. }) => is_content = false,
            _ if dom.is_text(id) && !words::is_blank(dom.own_text(id)) => {
                self.add_text(id, dom.own_text(id), context);
            }
            "img" => self.current(id, context).images += 1.0,
            name => {
                is_content = false;
                if dom.is_text(id) || name == "br" {
                    self.line_breaks += usize::from(name == "br");
                    self.separate(self.line_breaks >= 2 && !context.is_undivided);
                } else {
                    self.visit_children(id, context);
                }
            }
        }
        if is_content {
            self.blocks.of_node[id] = self.blocks.list.len() - 1..self.blocks.list.len();
        }
    }

    fn visit_children(&mut self, id: Id, outer: Context) {
        let dom = self.dom;
        let display = self.layout.display[id];
        let mut context = outer;
        match dom.name(id) {
            "a" if dom.attribute(id, "href").is_some() => context.link = Some(id),
            "b" | "strong" => context.is_bold = true,
            "i" | "em" => context.is_italic = true,
            _ => {}
        }
        if display != Display::Inline {
            self.separate(!outer.is_undivided);
            if !outer.is_undivided {
                context.element = id;
                context.is_undivided = display != Display::Block;
            }
        }
        let mut blocks: Option<Range<usize>> = None;
        for child in dom.children(id) {
            self.visit(child, context);
            let of_child = &self.blocks.of_node[child];
            if !of_child.is_empty() {
                blocks = Some(blocks.map_or(of_child.start, |blocks| blocks.start)..of_child.end);
            }
        }
        if let Some(blocks) = blocks {
            if context.link == Some(id) {
                self.blocks.list[blocks.start].links += 1.0;
            }
            self.blocks.of_node[id] = blocks;
        }
        if display != Display::Inline {
            self.separate(!outer.is_undivided);
        }
    }

    fn separate(&mut self, ends_block: bool) {
        self.is_open &= !ends_block;
        if let Some(block) = self.blocks.list.last_mut() {
            push_space(&mut block.text);
        }
    }

    fn current(&mut self, id: Id, context: Context) -> &mut Block {
        if !self.is_open {
            self.blocks.list.push(Block { element: context.element, first: id, ..Block::default() });
        }
        (self.is_open, self.line_breaks) = (true, 0);
        let last = self.blocks.list.len() - 1;
        &mut self.blocks.list[last]
    }

    fn add_text(&mut self, id: Id, text: &str, context: Context) {
        let block = self.current(id, context);
        if block.text.is_empty() {
            block.first = id;
        }
        for (number, word) in words::phrases(text).enumerate() {
            if number > 0 {
                push_space(&mut block.text);
            }
            block.text.push_str(word);
        }
        let words = words::count(text);
        block.words += words;
        block.link = block.link.or(context.link);
        block.link_words += if context.link.is_some() { words } else { 0.0 };
        block.bold_words += if context.is_bold { words } else { 0.0 };
        block.italic_words += if context.is_italic { words } else { 0.0 };
    }
}

fn push_space(text: &mut String) {
    if !text.is_empty() && !text.ends_with(' ') {
        text.push(' ');
    }
}
