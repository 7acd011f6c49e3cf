//! Bindings for an audit: the facts of a page, and the link graph of a job.
//!
//! A page's links go from the worker that reads it to the graph as msgpack, and never become Python objects.

use std::collections::hash_map::Entry;
use std::fmt::Write;

use encoding_rs::{Encoding, UTF_8};
use foldhash::HashMap;
use percent_encoding::percent_decode_str;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::content::with_page;
use super::urls::bad_url;
use content::facts::Facts;
use content::page::Page;
use graph::{Graph, Link, Lists, Node, Redirect, Route};

/// The graph remembers the numbers of so many texts of links. One that it has forgotten gets a new number.
const MAX_KNOWN_TEXTS: usize = 400_000;
/// A link is stored as one number: its text's, then one bit for nofollow, then so many for its target.
const TARGET_BITS: u32 = 30;

/// A page's links (URL, text and nofollow), their fragments (URL and fragment), and its elements' names.
type PageLinks<'a> = (Vec<(&'a str, &'a str, bool)>, Vec<(&'a str, &'a str)>, Vec<u32>);
/// A node's click depth, parent, inlinks, outlinks and rank, and then the node itself.
type Measures = (Option<u32>, Option<Node>, u32, usize, Option<f64>, Node);

#[pyclass(module = "fastcrawl._core", frozen, get_all)]
pub struct PageFacts {
    title_count: usize,
    descriptions: Vec<String>,
    first_h1: Option<String>,
    heading_levels: String,
    declarations: Vec<(String, Option<String>, bool)>,
    language: Option<String>,
    metas: Vec<(String, String)>,
    json_ld: Vec<String>,
    images: usize,
    images_without_alt: Vec<String>,
    resources: Vec<(String, String)>,
    invalid_links: Vec<(String, String)>,
    links: Vec<u8>,
    words: usize,
    text_hash: Option<[u8; 16]>,
}

impl PageFacts {
    fn of(page: &Page, facts: Facts) -> Self {
        let links: PageLinks = (
            facts.links.iter().map(|link| (&*link.url, &*link.text, link.is_nofollow)).collect(),
            facts.fragments.iter().map(|(url, fragment)| (&**url, &**fragment)).collect(),
            facts.element_names.iter().map(|name| hash_of_name(name)).collect(),
        );
        let links = pack(&links);
        let declarations = facts.declarations.into_iter();
        Self {
            title_count: facts.title_count,
            descriptions: facts.descriptions,
            first_h1: facts.first_h1,
            heading_levels: facts.heading_levels,
            declarations: declarations.map(|each| (each.href, each.language, each.is_in_head)).collect(),
            language: page.head.language.clone(),
            metas: page.head.metas.clone(),
            json_ld: page.head.json_ld.clone(),
            images: facts.images,
            images_without_alt: facts.images_without_alt,
            resources: facts.resources,
            invalid_links: facts.invalid_links,
            links,
            words: facts.words,
            text_hash: facts.text_hash.map(u128::to_le_bytes),
        }
    }
}

#[pyfunction]
pub fn page_facts(py: Python, html: &[u8], url: &str, encoding: &str) -> PyResult<PageFacts> {
    let encoding = Encoding::for_label(encoding.as_bytes()).unwrap_or(UTF_8);
    with_page(py, html, |page| Facts::of(page, url, encoding).map(|facts| PageFacts::of(page, facts)))?
        .map_err(|cause| bad_url(url, &cause))
}

#[pyclass(module = "fastcrawl._core")]
#[derive(Default)]
pub struct LinkGraph {
    graph: Graph,
    /// The node of each URL that a link has named, by the URL's hash.
    nodes: HashMap<u64, Option<Node>>,
    texts: HashMap<u64, u64>,
    text_count: u64,
    /// The sorted hashes of the names of each page's elements. It is empty if they are not known.
    element_names: Lists<u32>,
    redirects: Vec<Redirect>,
    routes: Vec<Option<Route>>,
    inlinks: Vec<u32>,
    ranks: Vec<Option<f64>>,
    sources: Lists<Node>,
}

#[pymethods]
impl LinkGraph {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    #[allow(clippy::type_complexity)]
    fn add_page<'py, 'a>(
        &mut self,
        page: Node,
        packed: &'a [u8],
        node_of: &Bound<'py, PyAny>,
        is_nofollow: bool,
        has_all_names: bool,
    ) -> PyResult<(String, Vec<(u64, &'a str)>, Option<Bound<'py, PyBytes>>)> {
        let (links, fragments, mut names): PageLinks = unpack(packed)?;
        let (mut numbers, mut edges, mut new_texts) = (Vec::new(), Vec::new(), Vec::new());
        for (url, text, is_marked) in links {
            let Some(target) = self.node(url, node_of)? else { continue };
            let is_nofollow = is_nofollow || is_marked;
            let text = self.number_of_text(text, &mut new_texts);
            numbers.push((text << 1 | u64::from(is_nofollow)) << TARGET_BITS | u64::from(target));
            edges.push(Link::new(target, is_nofollow));
        }
        self.graph.set_links(page, edges);
        if has_all_names {
            // The empty name tells a page without names from one whose names are not known.
            names.push(hash_of_name(""));
            names.sort_unstable();
            self.element_names.set(page, names);
        }
        let mut unsettled = Vec::new();
        for (url, fragment) in fragments {
            let target = self.node(url, node_of)?;
            unsettled.extend(
                target.filter(|&node| !self.has_element(node, fragment)).map(|node| (node, fragment)),
            );
        }
        let unsettled = (!unsettled.is_empty()).then(|| PyBytes::new(node_of.py(), &pack(&unsettled)));
        Ok((json_array(&numbers), new_texts, unsettled))
    }

    fn analyse(
        &mut self,
        py: Python,
        node_count: Node,
        seeds: Vec<Node>,
        pages: Vec<Node>,
        redirects: Vec<(Node, Node, Node)>,
    ) {
        self.redirects = (0..node_count).map(|node| Redirect { next: node, end: node }).collect();
        for (node, next, end) in redirects {
            self.redirects[node as usize] = Redirect { next, end };
        }
        (self.nodes, self.texts) = Default::default();
        py.detach(|| {
            self.routes = self.graph.routes(&seeds, &self.redirects);
            self.inlinks = self.graph.inlinks(&self.redirects);
            self.ranks = self.graph.ranks(&pages, &self.redirects);
            self.sources = self.graph.sources(node_count as usize);
        });
    }

    fn measures(&self, node: Node) -> Measures {
        let at = node as usize;
        let (clicks, parent) =
            self.routes[at].map_or((None, None), |route| (Some(route.clicks), route.parent));
        (clicks, parent, self.inlinks[at], self.graph.count_links(node), self.ranks[at], node)
    }

    fn sources(&self, node: Node) -> Option<String> {
        Some(self.sources.get(node)).filter(|sources| !sources.is_empty()).map(json_array)
    }

    fn missing_fragments<'a>(&self, unsettled: &'a [u8]) -> PyResult<Vec<(Node, &'a str)>> {
        let mut fragments: Vec<(Node, &str)> = unpack(unsettled)?;
        fragments.retain(|&(target, fragment)| {
            let end = self.redirects[target as usize].end;
            !self.element_names.get(end).is_empty() && !self.has_element(end, fragment)
        });
        Ok(fragments)
    }
}

impl LinkGraph {
    fn node(&mut self, url: &str, node_of: &Bound<PyAny>) -> PyResult<Option<Node>> {
        Ok(match self.nodes.entry(xxh3_64(url.as_bytes())) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(node_of.call1((url,))?.extract()?),
        })
    }

    fn number_of_text<'a>(&mut self, text: &'a str, new_texts: &mut Vec<(u64, &'a str)>) -> u64 {
        if self.texts.len() >= MAX_KNOWN_TEXTS {
            self.texts.clear();
        }
        *self.texts.entry(xxh3_64(text.as_bytes())).or_insert_with(|| {
            self.text_count += 1;
            new_texts.push((self.text_count, text));
            self.text_count
        })
    }

    fn has_element(&self, page: Node, fragment: &str) -> bool {
        let has = |name: &str| self.element_names.get(page).binary_search(&hash_of_name(name)).is_ok();
        has(fragment) || has(&percent_decode_str(fragment).decode_utf8_lossy())
    }
}

fn hash_of_name(name: &str) -> u32 {
    xxh3_64(name.as_bytes()) as u32
}

fn json_array<T: std::fmt::Display>(numbers: &[T]) -> String {
    let mut json = String::from("[");
    for (index, number) in numbers.iter().enumerate() {
        let _ = write!(json, "{}{number}", if index == 0 { "" } else { "," });
    }
    json + "]"
}

fn pack(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec(value).expect("strings and numbers can be written to memory")
}

fn unpack<'a, T: Deserialize<'a>>(packed: &'a [u8]) -> PyResult<T> {
    rmp_serde::from_slice(packed).map_err(|cause| PyValueError::new_err(cause.to_string()))
}
