//! Bindings for a page's main content, its metadata, and the templates of sites.

use encoding_rs::{Encoding, UTF_8};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use content::chunks::{self, Chunk};
use content::credits::{Candidate, Credits};
use content::model::{Model, TRAINED};
use content::page::Page;
use content::render::{self, Links, markdown, text};
use content::select::template::Template;
use content::select::template::learning::{Draft, SAMPLE_PAGES, Sample};
use content::{language, markdown_file, select};

/// A template in Python: the fields of `Template`, in their order.
type TemplateParts = (Vec<u64>, Vec<u64>, Option<u64>);
type CandidateParts = (String, String, isize);
/// A chunk's key, its anchor, its headings, its Markdown, and all its anchors.
type ChunkParts = (u64, Option<String>, Vec<String>, String, Vec<String>);
/// A link's URL, its text, and whether it is in the main content.
type LinkParts = (String, String, bool);

/// What is wanted beside a page's text and its plain Markdown. It is `Wanted` in Python too.
#[derive(Clone, Copy, Default, FromPyObject)]
pub struct Wanted {
    no_link_targets: bool,
    chunk_size: Option<usize>,
    links: bool,
}

fn parts_of(chunks: Vec<Chunk>) -> Vec<ChunkParts> {
    chunks
        .into_iter()
        .map(|each| (each.key, each.anchor, each.headings, each.markdown, each.anchors))
        .collect()
}

/// Parses a page without the GIL. A page beyond a limit raises ValueError with the limit's name.
pub fn with_page<T: Send>(py: Python, html: &[u8], read: impl FnOnce(&Page) -> T + Send) -> PyResult<T> {
    py.detach(|| Page::with(&UTF_8.decode_without_bom_handling(html).0, read)).map_err(PyValueError::new_err)
}

#[pyclass(module = "fastcrawl._core", frozen, get_all)]
pub struct Reading {
    text: String,
    markdown: String,
    title: String,
    heading: Option<String>,
    language: Option<String>,
    canonical: Option<String>,
    metas: Vec<(String, String)>,
    json_ld: Vec<String>,
    authors: Vec<CandidateParts>,
    dates: Vec<CandidateParts>,
    nearby: Vec<CandidateParts>,
    chunks: Vec<ChunkParts>,
    links: Vec<LinkParts>,
}

impl Reading {
    /// `headline` is a block that only the Markdown begins with.
    fn of(page: &Page, kept: &[bool], headline: Option<usize>, links: &Links, wanted: Wanted) -> Self {
        let mut document = render::build(page, kept, links);
        let text = text::write(&document);
        if let Some(headline) = headline {
            let only_headline: Vec<_> = (0..kept.len()).map(|number| number == headline).collect();
            document.splice(..0, render::build(page, &only_headline, links));
        }
        if wanted.no_link_targets {
            render::remove_targets(&mut document);
        }
        let (markdown, chunks) = match wanted.chunk_size {
            Some(size) => {
                let (markdown, leaves) = markdown::write_with_outline(&document);
                let chunks = chunks::of_page(page, kept, &markdown, &leaves, size);
                (markdown, parts_of(chunks))
            }
            None => (markdown::write(&document), Vec::new()),
        };
        let (head, credits) = (&page.head, Credits::of(page));
        let parts = |list: Vec<Candidate>| {
            list.into_iter().map(|each| (each.text, each.names, each.distance)).collect()
        };
        Self {
            text,
            markdown,
            title: head.title.clone(),
            heading: page.headline.map(|number| page.blocks.list[number].text.clone()),
            language: head.language.clone(),
            canonical: head
                .canonical
                .as_deref()
                .filter(|href| !href.is_empty())
                .and_then(|href| links.resolve(href)),
            metas: head.metas.clone(),
            json_ld: head.json_ld.clone(),
            authors: parts(credits.authors),
            dates: parts(credits.dates),
            nearby: parts(credits.nearby),
            chunks,
            links: if wanted.links { links.of_page(page, kept) } else { Vec::new() },
        }
    }

    pub fn find(page: &Page, model: &Model, template: &Template, links: &Links, wanted: Wanted) -> Self {
        let kept = select::find(page, model, template);
        Self::of(page, &kept, select::missing_headline(page, &kept), links, wanted)
    }
}

#[pyfunction]
#[pyo3(signature = (html, url, encoding, template = None, has_main = false, wanted = None))]
pub fn read_page(
    py: Python,
    html: &[u8],
    url: Option<&str>,
    encoding: &str,
    template: Option<TemplateParts>,
    has_main: bool,
    wanted: Option<Wanted>,
) -> PyResult<Reading> {
    let wanted = wanted.unwrap_or_default();
    let (repeated, universal, container) = template.unwrap_or_default();
    let encoding = Encoding::for_label(encoding.as_bytes()).unwrap_or(UTF_8);
    with_page(py, html, |page| {
        let links = Links::new(url, page.head.base.as_deref(), encoding);
        match has_main.then(|| select::marked(page)) {
            Some(kept) => Reading::of(page, &kept, None, &links, wanted),
            None => {
                Reading::find(page, &TRAINED, &Template { repeated, universal, container }, &links, wanted)
            }
        }
    })
}

/// Returns the Markdown of a file as it is wanted, its chunks and its links.
#[pyfunction]
pub fn read_markdown(
    py: Python,
    markdown: &str,
    url: Option<&str>,
    wanted: Wanted,
) -> (String, Vec<ChunkParts>, Vec<LinkParts>) {
    py.detach(|| {
        let resolver = Links::new(url, None, UTF_8);
        let written = if wanted.links { markdown_file::links(markdown) } else { Vec::new() };
        let links =
            written.into_iter().filter_map(|(href, text)| Some((resolver.web_page(&href)?, text, true)));
        let markdown =
            if wanted.no_link_targets { markdown_file::without_targets(markdown) } else { markdown.into() };
        let chunks = wanted.chunk_size.map(|size| chunks::of_markdown(&markdown, size));
        (markdown, parts_of(chunks.unwrap_or_default()), links.collect())
    })
}

#[pyfunction]
pub fn learn_template(py: Python, pages: &Bound<PyAny>) -> PyResult<TemplateParts> {
    let mut pages = pages.try_iter()?;
    let mut samples = Vec::new();
    for html in pages.by_ref().take(SAMPLE_PAGES) {
        let html = html?;
        samples.extend(with_page(py, html.extract()?, |page| Sample::of(page, &TRAINED)).ok().flatten());
    }
    let mut draft = Draft::of(&samples);
    while draft.needs_checking()
        && let Some(html) = pages.next()
    {
        // A page beyond the parser's limits gives no evidence.
        with_page(py, html?.extract()?, |page| draft.check(page)).ok();
    }
    let Template { repeated, universal, container } = draft.finish();
    Ok((repeated, universal, container))
}

#[pyfunction]
pub fn settle_language(text: &str, declared: Option<&str>) -> Option<&'static str> {
    language::settle(text, declared)
}

#[pyfunction]
pub fn markdown_of_text(text: &str, is_preformatted: bool) -> String {
    if is_preformatted { markdown::code_block("", text) } else { markdown::plain_text(text) }
}
