//! The anchors of a page, and the choice among those that lead to one place.

use std::borrow::Cow;

use foldhash::HashSet;

use crate::dom::{Dom, Id};
use crate::page::Page;
use crate::words::is_blank;

const MAX_NAME_BYTES: usize = 500;
/// An anchor is sought within so many nodes before its place.
const MAX_DISTANCE: usize = 100;
/// A heading's link to itself is sought among so many of its links.
const MAX_LINKS: usize = 8;
/// Generators of pages put a number after these: `id3`, `index-0`, `id-1.5.2`, `AEN12`.
#[rustfmt::skip]
const COUNTER_PREFIXES: [&str; 19] = [
    "", "aen", "attachment", "block", "cb", "d", "h", "heading", "id", "idm", "idp", "index", "p", "post",
    "s", "s-id", "section", "term", "toc",
];

pub struct Anchors<'a> {
    page: &'a Page<'a>,
    /// In the order of the page. A name leads to the first element that has it.
    list: Vec<(Id, Cow<'a, str>)>,
    /// For each level, the headings of that or a higher one.
    headings: [Vec<Id>; 6],
}

/// An anchor of a heading or a term. The least is the best, so the fields are in the order of their weight.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    is_generated: bool,
    /// Whether the heading has no link to it.
    is_unlinked: bool,
    /// Whether it names an element around the heading that may only serve the layout.
    is_wrapper: bool,
    is_later_word: bool,
    is_empty: bool,
    is_outside: bool,
    distance: usize,
    id: Id,
}

impl<'a> Anchors<'a> {
    pub fn of(page: &'a Page<'a>) -> Self {
        let dom = &page.dom;
        let mut seen = HashSet::default();
        let mut list = Vec::new();
        for attribute in ["id", "name"] {
            let elements = dom.ids().filter(|&id| attribute == "id" || dom.name(id) == "a");
            let named = elements.filter_map(|id| Some((id, dom.decoded(id, attribute)?)));
            list.extend(
                named.filter(|(_, name)| {
                    (1..=MAX_NAME_BYTES).contains(&name.len()) && seen.insert(name.clone())
                }),
            );
        }
        list.sort_by_key(|(id, _)| *id);
        let mut headings: [Vec<Id>; 6] = Default::default();
        for (id, level) in dom.ids().filter_map(|id| Some((id, dom.heading_level(id)?))) {
            headings[usize::from(level) - 1..].iter_mut().for_each(|ids| ids.push(id));
        }
        Self { page, list, headings }
    }

    /// Yields each anchor that is not in a part that was left out, with the node from which its text begins.
    pub fn targets(&self, kept: &[bool]) -> impl Iterator<Item = (Id, &str)> {
        let (page, dom) = (self.page, &self.page.dom);
        let written: Vec<_> =
            (0..kept.len()).filter(|&block| kept[block] || page.headline == Some(block)).collect();
        let is_kept = move |id: Id| {
            let around =
                dom.lineage(id).map(|each| &page.blocks.of_node[each]).find(|blocks| !blocks.is_empty());
            around.is_some_and(|blocks| {
                let next = written.get(written.partition_point(|&block| block < blocks.start));
                next.is_some_and(|block| blocks.contains(block))
            })
        };
        let leading_in = self.list.iter().filter(move |(id, _)| self.is_place(*id) && is_kept(*id));
        leading_in.map(|(id, name)| (self.label_around(*id).unwrap_or(*id), name.as_ref()))
    }

    /// Returns the best anchor for a heading. At the top of a page, none is better than `#content` or `#id1`.
    pub fn of_heading(&self, heading: Id, level: u8, is_page_top: bool) -> Option<&str> {
        let peers = &self.headings[usize::from(level) - 1];
        let next = peers.get(peers.partition_point(|&id| id <= heading));
        self.best(heading, |candidate| {
            let holds_next = next.is_some_and(|next| self.page.dom.subtree(candidate.id).contains(next));
            let is_layout = candidate.is_wrapper && candidate.is_unlinked && (is_page_top || holds_next);
            !(is_layout || is_page_top && candidate.is_generated)
        })
    }

    /// Returns the best anchor that a term has in it, or that stands just before it in its list.
    pub fn of_term(&self, term: Id) -> Option<&str> {
        let dom = &self.page.dom;
        let list = dom.lineage(term).take(3).find(|&id| dom.name(id) == "dl").unwrap_or(dom.parent(term));
        self.best(term, |candidate| candidate.id > list)
    }

    /// Returns an anchor that an author has put at the start of a paragraph, a table or a piece of code.
    pub fn of_block(&self, block: usize) -> Option<(Id, &str)> {
        let (dom, first) = (&self.page.dom, self.page.blocks.list[block].first);
        let is_own = |id: Id| self.page.blocks.of_node[id].len() <= 1 && dom.name(id) != "img";
        let is_named =
            |name: &str| !is_generated(name) && !name.ends_with(|letter: char| letter.is_ascii_digit());
        let nearest = self.leading_to(first, first).rfind(|(id, name)| is_own(*id) && is_named(name));
        nearest.map(|(id, name)| (*id, name.as_ref()))
    }

    fn best(&self, label: Id, is_allowed: impl Fn(&Candidate) -> bool) -> Option<&str> {
        let (dom, blocks) = (&self.page.dom, &self.page.blocks);
        let first_block = blocks.of_node[label].start;
        // A heading whose end tag is missing holds what follows it, too.
        let next_text = blocks.list.get(first_block + 1).map_or(Id::MAX, |next| next.first);
        let end = dom.subtree(label).end.min(next_text);
        let hrefs = (label..end).filter_map(|id| dom.decoded(id, "href"));
        let linked: Vec<_> = hrefs.filter(|href| href.contains('#')).take(MAX_LINKS).collect();
        let candidates = self.leading_to(label, end).map(|&(id, ref name)| {
            let has_text = !blocks.of_node[id].is_empty();
            let candidate = Candidate {
                is_generated: is_generated(name),
                is_unlinked: !linked.iter().any(|href| href.rsplit('#').next() == Some(name)),
                is_wrapper: has_text && id < label && !is_section(dom, id),
                is_later_word: has_text && id > blocks.list[first_block].first,
                is_empty: !has_text,
                is_outside: id < label,
                distance: id.abs_diff(label),
                id,
            };
            (candidate, name.as_ref())
        });
        candidates.filter(|(candidate, _)| is_allowed(candidate)).min().map(|(_, name)| name)
    }

    /// Yields the anchors before `end` that no text separates from a node.
    fn leading_to(&self, node: Id, end: Id) -> impl DoubleEndedIterator<Item = &(Id, Cow<'a, str>)> {
        let dom = &self.page.dom;
        let earliest = node.saturating_sub(MAX_DISTANCE);
        let start = (earliest..node).rfind(|&id| self.is_shown_text(id)).unwrap_or(earliest);
        let from = |start: Id| self.list.partition_point(|(id, _)| *id < start);
        self.list[from(start)..from(end)].iter().filter(move |&&(id, _)| {
            let is_in_other_label =
                || self.label_around(id).is_some_and(|label| !dom.subtree(label).contains(&node));
            let is_marker = || matches!(dom.name(id), "a" | "span") && !is_in_other_label();
            dom.subtree(id).contains(&node) || self.is_place(id) && (id > node || is_marker())
        })
    }

    /// Whether an element marks a place in the text. A link does so even if it is hidden, as `¶` is.
    fn is_place(&self, id: Id) -> bool {
        let name = self.page.dom.name(id);
        name == "a" || self.page.layout.is_shown(id) && !matches!(name, "input" | "meta" | "link")
    }

    fn is_shown_text(&self, id: Id) -> bool {
        let dom = &self.page.dom;
        dom.is_text(id) && self.page.layout.is_shown(id) && !is_blank(dom.own_text(id))
    }

    /// Returns the heading or the term that a node is in, unless that is empty or lacks its end tag.
    fn label_around(&self, id: Id) -> Option<Id> {
        let dom = &self.page.dom;
        let label =
            dom.lineage(id).take(4).find(|&each| dom.name(each) == "dt" || dom.heading_level(each).is_some());
        label.filter(|&label| self.page.blocks.of_node[label].len() == 1)
    }
}

fn is_section(dom: &Dom, id: Id) -> bool {
    let names_section = |class: &str| {
        ["sect", "refsect", "refentry", "chapter", "appendix"].iter().any(|start| class.starts_with(start))
    };
    dom.name(id) == "section" || dom.classes(id).any(names_section)
}

/// Whether a program has made up the name, by counting or at random.
fn is_generated(name: &str) -> bool {
    let stem =
        name.trim_end_matches(|letter: char| letter.is_ascii_digit() || matches!(letter, '-' | '_' | '.'));
    let is_counted =
        stem.len() < name.len() && COUNTER_PREFIXES.iter().any(|prefix| stem.eq_ignore_ascii_case(prefix));
    let is_random = |word: &str| {
        word.len() >= 7
            && word.bytes().all(|byte| byte.is_ascii_hexdigit())
            && word.bytes().any(|byte| byte.is_ascii_digit())
    };
    // React writes `:r1:`, and MediaWiki `mwAQ`.
    let is_code = name.starts_with([':', '«']) || name.starts_with("mw") && name.len() <= "mwABCD".len();
    is_counted || is_code || name.split(['-', '_']).any(is_random)
}

/// Whether an anchor stays when another section is added. `example-2` and `3-tables` hold a position.
pub fn is_stable(anchor: &str, title: &str) -> bool {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let stem = anchor.trim_end_matches(is_digit);
    let is_counted = stem.len() < anchor.len() && !title.contains(&anchor[stem.len()..]);
    let is_numbered = title.starts_with(is_digit) && anchor.contains(is_digit);
    !is_generated(anchor) && !is_counted && !is_numbered
}
