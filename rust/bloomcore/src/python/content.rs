//! Bindings for a page's main content, its metadata, and the templates of sites.

use encoding_rs::{Encoding, UTF_8};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::content::credits::{Candidate, Credits};
use crate::content::model::{Model, TRAINED};
use crate::content::page::Page;
use crate::content::render::{self, Links, markdown, text};
use crate::content::select::template::{Sample, Template};
use crate::content::{language, select};

/// A template in Python: the fields of `Template`, in their order.
type TemplateParts = (Vec<u64>, Vec<u64>, Option<u64>);
type CandidateParts = (String, String, isize);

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
}

impl Reading {
    /// `headline` is a block that only the Markdown begins with.
    fn of(page: &Page, kept: &[bool], headline: Option<usize>, links: &Links) -> Self {
        let mut document = render::build(page, kept, links);
        let text = text::write(&document);
        if let Some(headline) = headline {
            let only_headline: Vec<_> = (0..kept.len()).map(|number| number == headline).collect();
            document.splice(..0, render::build(page, &only_headline, links));
        }
        let (head, credits) = (&page.head, Credits::of(page));
        let parts = |list: Vec<Candidate>| {
            list.into_iter().map(|each| (each.text, each.names, each.distance)).collect()
        };
        Self {
            text,
            markdown: markdown::write(&document),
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
        }
    }

    pub fn find(page: &Page, model: &Model, template: &Template, links: &Links) -> Self {
        let kept = select::find(page, model, template);
        Self::of(page, &kept, select::missing_headline(page, &kept), links)
    }
}

#[pyfunction]
#[pyo3(signature = (html, url, encoding, template = None, has_main = false))]
pub fn read_page(
    py: Python,
    html: &[u8],
    url: Option<&str>,
    encoding: &str,
    template: Option<TemplateParts>,
    has_main: bool,
) -> PyResult<Reading> {
    let (repeated, universal, container) = template.unwrap_or_default();
    let encoding = Encoding::for_label(encoding.as_bytes()).unwrap_or(UTF_8);
    with_page(py, html, |page| {
        let links = Links::new(url, page.head.base.as_deref(), encoding);
        match has_main.then(|| select::marked(page)) {
            Some(kept) => Reading::of(page, &kept, None, &links),
            None => Reading::find(page, &TRAINED, &Template { repeated, universal, container }, &links),
        }
    })
}

#[pyfunction]
pub fn learn_template(py: Python, pages: &Bound<PyAny>) -> PyResult<TemplateParts> {
    let mut samples = Vec::new();
    for html in pages.try_iter()? {
        let html = html?;
        samples.extend(with_page(py, html.extract()?, |page| Sample::of(page, &TRAINED)).ok().flatten());
    }
    let Template { repeated, universal, container } = Template::learn(&samples);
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
