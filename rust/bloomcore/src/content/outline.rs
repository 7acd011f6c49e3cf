//! A page's elements and runs of text, found in one pass and with no copy of either.
//!
//! It mends only the commonest kinds of tag soup. A mistake costs some navigation, or a little content.

use std::ops::Range;

use super::roles::Role;
use crate::tags::{Name, Scanner, find};

/// How far up an end tag looks for its element.
const REACH: usize = 64;

pub struct Element {
    pub parent: usize,
    pub name: Name,
    pub role: Role,
    pub bytes: Range<usize>,
    /// These three count its descendants too. Text is in bytes that are not white space.
    pub text: usize,
    pub link_text: usize,
    pub links: usize,
}

/// What stands before a run.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    #[default]
    None,
    Space,
    Block,
}

pub struct Run {
    pub parent: usize,
    pub bytes: Range<usize>,
    pub gap: Gap,
}

/// Element 0 is the page, and each other comes after its parent.
pub struct Outline {
    pub elements: Vec<Element>,
    pub runs: Vec<Run>,
    open: usize,
    gap: Gap,
}

impl Outline {
    pub fn of(html: &[u8]) -> Self {
        let page = Element::new(0, Name::default(), Role::Plain, 0);
        let mut outline = Self { elements: vec![page], runs: Vec::new(), open: 0, gap: Gap::Block };
        outline.elements.reserve(html.len() / 48);
        outline.runs.reserve(html.len() / 48);
        outline.scan(html);
        while outline.open != 0 {
            outline.close(html.len());
        }
        outline.elements[0].bytes.end = html.len();
        outline
    }

    fn scan(&mut self, html: &[u8]) -> Option<()> {
        let mut scanner = Scanner(html);
        let place = |scanner: &Scanner| html.len() - scanner.0.len();
        loop {
            let from = place(&scanner);
            let at = from + find(b'<', scanner.0).unwrap_or(scanner.0.len());
            self.add_text(html, from..at);
            scanner.0 = html.get(at + 1..)?;
            match scanner.0 {
                [b'!', b'-', b'-', ..] => scanner.skip_past(b"-->")?,
                [b'/', letter, ..] | [letter, ..] if letter.is_ascii_alphabetic() => {
                    let is_end = !scanner.take_while(|b| b == b'/').is_empty();
                    let spelled = scanner.name();
                    let name = Name::of(spelled);
                    let role = Role::of(name, std::iter::from_fn(|| scanner.attribute()));
                    scanner.skip_past(b">")?;
                    let end = place(&scanner);
                    self.gap = if name.is_inline() { self.gap } else { Gap::Block };
                    if is_end {
                        self.end(name, at..end);
                    } else if !name.is_void() && !name.closes_itself(html[end - 2]) {
                        self.start(name, role, at);
                        if name.is_raw_text() {
                            scanner.skip_raw_text(spelled)?;
                        }
                    }
                }
                [b'!' | b'/' | b'?', ..] => scanner.skip_past(b">")?,
                _ => self.add_text(html, at..at + 1),
            }
        }
    }

    fn add_text(&mut self, html: &[u8], bytes: Range<usize>) {
        if bytes.is_empty() {
            return;
        }
        let length = count_solid(&html[bytes.clone()]);
        if length == 0 {
            self.gap = self.gap.max(Gap::Space);
            return;
        }
        self.elements[self.open].text += length;
        self.runs.push(Run { parent: self.open, bytes, gap: std::mem::take(&mut self.gap) });
    }

    fn ancestors(&self) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.open), |&at| Some(self.elements[at].parent))
            .take_while(|&at| at != 0)
            .take(REACH)
    }

    fn start(&mut self, name: Name, role: Role, at: usize) {
        while !name.is_inline() || role == Role::Link {
            let decides = |open: Name| name.ends(open) || !open.is_inline();
            let nearest = self.ancestors().find(|&open| decides(self.elements[open].name));
            let Some(ended) = nearest.filter(|&open| name.ends(self.elements[open].name)) else { break };
            while self.open != self.elements[ended].parent {
                self.close(at);
            }
        }
        self.elements.push(Element::new(self.open, name, role, at));
        self.open = self.elements.len() - 1;
    }

    fn end(&mut self, name: Name, tag: Range<usize>) {
        let Some(ended) = self.ancestors().find(|&at| self.elements[at].name.is_ended_by(name)) else {
            return;
        };
        while self.open != ended {
            self.close(tag.start);
        }
        self.close(tag.end);
    }

    fn close(&mut self, at: usize) {
        let (before, rest) = self.elements.split_at_mut(self.open);
        let element = &mut rest[0];
        let parent = &mut before[element.parent];
        (element.bytes.end, self.open) = (at, element.parent);
        if element.role == Role::Link {
            (element.link_text, element.links) = (element.text, 1);
        }
        if element.role != Role::Hidden {
            parent.text += element.text;
            parent.link_text += element.link_text;
            parent.links += element.links;
        }
    }
}

/// The bytes that are not white space. Counted in single bytes and with no branch, which is vectorized.
fn count_solid(text: &[u8]) -> usize {
    let is_space = |b: u8| (b == b' ') | (b == b'\n') | (b == b'\t') | (b == b'\r') | (b == 0x0c);
    text.chunks(240)
        .map(|part| usize::from(part.iter().fold(0, |count: u8, &b| count + u8::from(!is_space(b)))))
        .sum()
}

impl Element {
    fn new(parent: usize, name: Name, role: Role, at: usize) -> Self {
        Self { parent, name, role, bytes: at..at, text: 0, link_text: 0, links: 0 }
    }

    pub fn prose(&self) -> usize {
        self.text - self.link_text
    }
}
