//! Bindings for reading a response: `PageReader`, the `Page` that it gives, and the headers.

use std::panic::{AssertUnwindSafe, catch_unwind};

use encoding_rs::Encoding;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyMapping, PyString};

use super::links::{PyRobots, PyRules};
use super::payload::{Payload, os_error};
use super::urls::bad_url;
use bloomcore::robots::Robots;
use compression::MAX_SMALL_BYTES;
use html::headers::{self, Field, Headers, Validators};
use html::page::{self, Content, LinkRules, ReadError, Reader, Response};
use html::placeholders::Signs;
use html::skim::Hrefs;
use html::{date, directives, sniffing};

/// A longer body is never decompressed in memory.
const MAX_LARGE_BYTES: usize = 16_000_000;

/// Takes the headers with these names from a mapping of names to lists of values.
fn fields_of(headers: &Bound<PyMapping>, names: &[&str]) -> PyResult<Vec<Field>> {
    let headers = match headers.cast::<PyDict>() {
        Ok(dict) => dict.clone(),
        Err(_) => PyDict::from_sequence(headers.items()?.as_any())?,
    };
    let mut fields = Vec::new();
    for (name, values) in headers {
        let name = name.cast::<PyString>()?.to_str()?;
        if names.contains(&name) {
            for value in values.try_iter()? {
                let value = value?;
                let value = value.cast::<PyString>()?.to_str()?;
                let latin1: Result<_, _> = value.chars().map(u8::try_from).collect();
                fields.push((name.into(), latin1.unwrap_or_else(|_| value.into())));
            }
        }
    }
    Ok(fields)
}

/// The reader of one job's responses. Any number of threads can share it.
#[pyclass(module = "fastcrawl._core", frozen)]
pub struct PageReader(Reader);

impl PageReader {
    /// Reads a response whose body is as it came, on any thread and without Python.
    ///
    /// Returns None if the body is large or damaged, or if anything else goes wrong. `read_plain` then says what.
    #[allow(clippy::too_many_arguments)]
    pub fn read(
        &self,
        url: &str,
        status: u16,
        headers: &[Field],
        body: &[u8],
        robots: Option<&Robots>,
        max_bytes: usize,
        now: f64,
    ) -> Option<Page> {
        let response =
            Response { url, status, headers: Headers(headers), robots, max_bytes, now, link_encoding: None };
        self.read_within(&response, body, MAX_SMALL_BYTES)
    }

    fn read_within(&self, response: &Response, body: &[u8], max_in_memory: usize) -> Option<Page> {
        let page = catch_unwind(AssertUnwindSafe(|| self.0.read(response, body, max_in_memory))).ok()??;
        Some(Page { page, is_from_wire: true })
    }
}

#[pymethods]
impl PageReader {
    #[new]
    #[pyo3(signature = (agent, fingerprint_version = None, rules = None, obeys_nofollow = true))]
    fn new(
        agent: String,
        fingerprint_version: Option<u8>,
        rules: Option<&PyRules>,
        obeys_nofollow: bool,
    ) -> Self {
        let link_rules = rules.map(|rules| link_rules(rules, obeys_nofollow));
        Self(Reader { agent, fingerprint_version, link_rules })
    }

    #[pyo3(name = "read", signature = (url, status, headers, body, robots, max_bytes, now, *, may_be_large = false))]
    #[allow(clippy::too_many_arguments)]
    fn read_for_python(
        &self,
        url: &str,
        status: Option<u16>,
        headers: &Bound<PyMapping>,
        body: Option<Payload>,
        robots: Option<&PyRobots>,
        max_bytes: usize,
        now: f64,
        may_be_large: bool,
    ) -> PyResult<Option<Page>> {
        let (Some(status), Some(Payload::Bytes(body))) = (status, &body) else { return Ok(None) };
        let (fields, robots) = (fields_of(headers, &headers::NAMES)?, robots.map(|robots| &*robots.0));
        let response =
            Response { url, status, headers: Headers(&fields), robots, max_bytes, now, link_encoding: None };
        let max_in_memory = if may_be_large { MAX_LARGE_BYTES } else { MAX_SMALL_BYTES };
        Ok(headers.py().detach(|| self.read_within(&response, body, max_in_memory)))
    }

    #[pyo3(signature = (url, status, headers, body, robots = None, max_bytes = None, now = 0.0, encoding = None))]
    #[allow(clippy::too_many_arguments)]
    fn read_plain(
        &self,
        url: &str,
        status: Option<u16>,
        headers: &Bound<PyMapping>,
        body: Option<Payload>,
        robots: Option<&PyRobots>,
        max_bytes: Option<usize>,
        now: f64,
        encoding: Option<&str>,
    ) -> PyResult<Page> {
        let fields = fields_of(headers, &headers::NAMES)?;
        let response = Response {
            url,
            status: status.unwrap_or(0),
            headers: Headers(&fields),
            robots: robots.map(|robots| &*robots.0),
            max_bytes: max_bytes.unwrap_or(usize::MAX),
            now,
            link_encoding: encoding.and_then(|label| Encoding::for_label(label.as_bytes())),
        };
        let read = match &body {
            None => self.0.read_plain(&response, None),
            Some(body) => headers.py().detach(|| self.0.read_plain(&response, Some(content_of(body)))),
        };
        match read {
            Ok(page) => Ok(Page { page, is_from_wire: false }),
            Err(ReadError::File(error)) => Err(os_error(error)),
            Err(ReadError::Url(cause)) => Err(bad_url(url, &cause)),
        }
    }
}

fn link_rules(rules: &PyRules, obeys_nofollow: bool) -> LinkRules {
    LinkRules { rules: rules.rules.clone(), keys: rules.keys.clone(), obeys_nofollow }
}

fn content_of(payload: &Payload) -> Content<'_> {
    match payload {
        Payload::Bytes(bytes) => Content::Bytes(bytes),
        Payload::Spool(spool) => Content::File(spool.file(), payload.length()),
    }
}

/// What has been read from a response. Each field becomes a Python object only when it is asked for.
#[pyclass(module = "fastcrawl._core", frozen)]
pub struct Page {
    page: page::Page,
    #[pyo3(get)]
    is_from_wire: bool,
}

#[pymethods]
impl Page {
    #[getter]
    fn content_type(&self) -> Option<&str> {
        self.page.content_type.media_type.as_deref()
    }

    #[getter]
    fn charset(&self) -> Option<&str> {
        self.page.encoding.map(Encoding::name).or(self.page.content_type.charset.as_deref())
    }

    #[getter]
    fn encoding(&self) -> Option<&str> {
        self.page.link_encoding.map(Encoding::name)
    }

    #[getter]
    fn size(&self) -> Option<usize> {
        self.page.size
    }

    #[getter]
    fn validators(&self) -> (Option<&str>, Option<&str>) {
        (self.page.validators.0.as_deref(), self.page.validators.1.as_deref())
    }

    #[getter]
    fn age(&self) -> f64 {
        self.page.age
    }

    #[getter]
    fn headers_hash(&self) -> Option<u32> {
        self.page.headers_hash
    }

    #[getter]
    fn noindex(&self) -> bool {
        self.page.directives.noindex
    }

    #[getter]
    fn nofollow(&self) -> bool {
        self.page.directives.nofollow
    }

    #[getter]
    fn signals(&self) -> Option<String> {
        self.page.signals.text()
    }

    #[getter]
    fn limit_error(&self) -> Option<&str> {
        self.page.limit_error
    }

    #[getter]
    fn is_html(&self) -> bool {
        self.page.skim.is_some() && !self.page.is_markdown
    }

    #[getter]
    fn is_markdown(&self) -> bool {
        self.page.is_markdown
    }

    #[getter]
    fn is_repaired(&self) -> bool {
        self.page.is_repaired
    }

    #[getter]
    fn has_needed_dom(&self) -> bool {
        self.page.has_needed_dom
    }

    #[getter]
    fn title(&self) -> Option<&str> {
        self.page.skim.as_ref()?.title.as_deref()
    }

    #[getter]
    fn base_href(&self) -> Option<&str> {
        self.page.skim.as_ref()?.base_href.as_deref()
    }

    #[getter]
    fn refresh_tags(&self) -> &[String] {
        self.page.skim.as_ref().map_or(&[], |skim| &skim.refresh_tags)
    }

    #[getter]
    fn script_target(&self) -> Option<&str> {
        self.page.script_target.as_deref()
    }

    #[getter]
    fn fingerprint<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyBytes>> {
        self.page.fingerprint.as_ref().map(|bytes| PyBytes::new(py, bytes))
    }

    #[getter]
    fn may_be_placeholder(&self) -> bool {
        self.page.signs.any()
    }

    #[getter]
    fn links<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.page.links)
    }

    #[getter]
    fn has_too_many_links(&self) -> bool {
        self.page.has_too_many_links
    }

    fn hrefs(&self) -> [Vec<&str>; 3] {
        let Some(skim) = &self.page.skim else { return Default::default() };
        [&skim.hrefs, &skim.nofollow_hrefs, &skim.other_hrefs].map(|hrefs| Hrefs::iter(hrefs).collect())
    }

    fn links_with(
        &self,
        py: Python,
        url: &str,
        more_hrefs: Vec<String>,
        rules: &PyRules,
        obeys_nofollow: bool,
        robots: Option<&PyRobots>,
    ) -> PyResult<(Vec<u8>, bool)> {
        let (rules, robots) = (link_rules(rules, obeys_nofollow), robots.map(|robots| &*robots.0));
        py.detach(|| self.page.packed_links(&rules, url, &more_hrefs, robots))
            .map_err(|cause| bad_url(url, &cause))
    }
}

#[pyfunction]
pub fn placeholder_signs(html: &[u8], fingerprint: &[u8]) -> (bool, bool, bool) {
    let signs = Signs::of(html, fingerprint);
    (signs.has_script, signs.may_have_spinner, signs.has_password_field)
}

#[pyfunction]
pub fn content_type(headers: &Bound<PyMapping>) -> PyResult<(Option<String>, Option<String>)> {
    let found = Headers(&fields_of(headers, &["content-type"])?).content_type();
    Ok((found.media_type, found.charset))
}

#[pyfunction]
pub fn content_codings(headers: &Bound<PyMapping>) -> PyResult<String> {
    Ok(Headers(&fields_of(headers, &["content-encoding", "transfer-encoding"])?).codings())
}

#[pyfunction]
pub fn validators(headers: &Bound<PyMapping>) -> PyResult<Validators> {
    Ok(Headers(&fields_of(headers, &["etag", "last-modified"])?).validators())
}

#[pyfunction]
pub fn age(headers: &Bound<PyMapping>, now: f64) -> PyResult<f64> {
    Ok(Headers(&fields_of(headers, &["last-modified"])?).age(now))
}

#[pyfunction]
pub fn http_date(text: &str) -> Option<f64> {
    date::parse(text).map(|seconds| seconds as f64)
}

#[pyfunction]
pub fn refresh_target(content: &str) -> Option<&str> {
    directives::refresh_target(content)
}

#[pyfunction]
pub fn file_name(url: &str, disposition: Option<&str>) -> String {
    sniffing::file_name(url, disposition)
}

#[pyfunction]
pub fn is_markdown_name(name: &str) -> bool {
    sniffing::is_markdown_name(name)
}

#[pyfunction]
pub fn is_binary(start: &[u8]) -> bool {
    sniffing::is_binary(start)
}
