//! The rows of a ResultBatch: results as they travel from a Fetcher to SQLite, without a Python object for each.

use std::sync::Arc;

use bloomcore::url::UrlParts;
use bloomcore::{freshness, links};
use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use warc::captures::Capture;

use super::captures::PyCapture;
use super::columns::{Columns, Parameters};
use super::warc::Exchange;

/// The fields of Python's `Request` that a record has.
#[derive(FromPyObject, IntoPyObjectRef, Serialize, Deserialize)]
struct RequestFields {
    #[serde(with = "serde_bytes")]
    key: Vec<u8>,
    url: String,
    depth: u32,
    referrer: Option<String>,
    kind: String,
    method: String,
}

/// The fields of Python's `Result` that a record has, or that most pages have.
#[derive(Default, FromPyObject, IntoPyObjectRef, Serialize, Deserialize)]
struct ResultFields {
    fetched_at: f64,
    status: Option<u16>,
    error: Option<String>,
    cause: Option<String>,
    location: Option<String>,
    content_type: Option<String>,
    encoding: Option<String>,
    size: Option<u64>,
    title: Option<String>,
    data: Option<String>,
    extract_error: Option<String>,
    placeholder: Option<String>,
    latency: Option<f64>,
    age: f64,
    /// The ETag and Last-Modified headers.
    validators: (Option<String>, Option<String>),
    headers_hash: Option<i64>,
    signals: Option<String>,
    #[serde(with = "serde_bytes")]
    links: Vec<u8>,
    #[serde(with = "serde_bytes")]
    fingerprint: Option<Vec<u8>>,
    #[pyo3(from_py_with = is_truthy)]
    failed: bool,
    #[pyo3(from_py_with = is_truthy)]
    noindex: bool,
    #[pyo3(from_py_with = is_truthy)]
    nofollow: bool,
    #[pyo3(from_py_with = is_truthy)]
    extractor_called: bool,
    #[pyo3(from_py_with = is_truthy)]
    sets_cookies: bool,
}

fn is_truthy(value: &Bound<PyAny>) -> PyResult<bool> {
    value.is_truthy()
}

#[derive(Serialize, Deserialize)]
struct Page {
    request: RequestFields,
    result: ResultFields,
    domain: String,
    links_hash: i64,
}

impl Page {
    fn is_success(&self) -> bool {
        !self.result.failed && matches!(self.result.status, Some(200..300))
    }

    /// Only a success keeps its validators and its fingerprint.
    fn if_success(&self) -> Option<&ResultFields> {
        self.is_success().then_some(&self.result)
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Row {
    page: Arc<Page>,
    capture: Option<Arc<Capture>>,
    #[serde(skip)]
    exchange: Option<Arc<Py<Exchange>>>,
    /// The result itself, if it has more than these fields. Only Python reads it.
    #[serde(skip)]
    details: Option<Arc<Py<PyAny>>>,
}

pub fn pack(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec(value).expect("plain fields can always be packed")
}

pub fn unpack<T: DeserializeOwned>(packed: &[u8]) -> PyResult<T> {
    rmp_serde::from_slice(packed).map_err(|error| PyValueError::new_err(error.to_string()))
}

/// The msgpack of the rows, and the details of those that have any, each with its index.
type State<'py> = (Bound<'py, PyBytes>, Vec<(usize, Py<PyAny>)>);
/// The exchange, the capture and the details of a row.
type Attachments = (Option<Py<Exchange>>, Option<PyCapture>, Option<Py<PyAny>>);

#[pyclass(module = "fastcrawl._core", subclass)]
#[derive(Default)]
pub struct ResultRows(Vec<Row>);

impl ResultRows {
    pub fn captures(&self) -> impl Iterator<Item = Option<&Arc<Capture>>> {
        self.0.iter().map(|row| row.capture.as_ref())
    }

    fn pages(&self) -> impl Iterator<Item = &Page> {
        self.0.iter().map(|row| &*row.page)
    }

    fn get(&self, index: usize) -> PyResult<&Row> {
        self.0.get(index).ok_or_else(|| PyIndexError::new_err("there is no such row"))
    }
}

#[pymethods]
impl ResultRows {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    #[staticmethod]
    fn field_names(py: Python<'_>) -> PyResult<Bound<'_, PyList>> {
        Ok((&ResultFields::default()).into_pyobject(py)?.keys())
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn __getstate__<'py>(&self, py: Python<'py>) -> State<'py> {
        let details = self.0.iter().map(|row| row.details.as_ref()).enumerate();
        let details = details.filter_map(|(index, details)| Some((index, details?.clone_ref(py))));
        (PyBytes::new(py, &pack(&self.0)), details.collect())
    }

    fn __setstate__(&mut self, state: State) -> PyResult<()> {
        self.0 = unpack(state.0.as_bytes())?;
        for (index, details) in state.1 {
            self.0[index].details = Some(Arc::new(details));
        }
        Ok(())
    }

    fn add_row(&mut self, result: &Bound<PyAny>, details: Option<Py<PyAny>>) -> PyResult<()> {
        let py = result.py();
        let request: RequestFields = result.getattr(intern!(py, "request"))?.extract()?;
        let exchange: Option<Py<Exchange>> = result.getattr(intern!(py, "exchange"))?.extract()?;
        let capture: Option<PyCapture> = result.getattr(intern!(py, "capture"))?.extract()?;
        let result: ResultFields = result.extract()?;
        let domain = UrlParts::of(&request.url).domain().to_owned();
        let links_hash = links::hash_of_set(&result.links) as i64;
        self.0.push(Row {
            page: Arc::new(Page { request, result, domain, links_hash }),
            capture: capture.map(|capture| capture.0),
            exchange: exchange.map(Arc::new),
            details: details.map(Arc::new),
        });
        Ok(())
    }

    #[pyo3(signature = (other, indices = None))]
    fn extend(&mut self, other: &Self, indices: Option<Vec<usize>>) -> PyResult<()> {
        for index in indices.unwrap_or_else(|| (0..other.0.len()).collect()) {
            self.0.push(other.get(index)?.clone());
        }
        Ok(())
    }

    fn move_last_to(&mut self, index: usize) -> PyResult<()> {
        self.get(index)?;
        self.0.swap_remove(index);
        Ok(())
    }

    fn fields<'py>(&self, py: Python<'py>, index: usize) -> PyResult<[Bound<'py, PyDict>; 2]> {
        let page = &self.get(index)?.page;
        Ok([(&page.request).into_pyobject(py)?, (&page.result).into_pyobject(py)?])
    }

    fn attachments(&self, py: Python, index: usize) -> PyResult<Attachments> {
        let row = self.get(index)?;
        Ok((
            row.exchange.as_ref().map(|exchange| exchange.clone_ref(py)),
            row.capture.clone().map(PyCapture),
            row.details.as_ref().map(|details| details.clone_ref(py)),
        ))
    }

    fn detailed_indices(&self) -> Vec<usize> {
        (0..self.0.len()).filter(|&index| self.0[index].details.is_some()).collect()
    }

    fn exchanges(&self, py: Python) -> Vec<Py<Exchange>> {
        self.0.iter().filter_map(|row| Some(row.exchange.as_ref()?.clone_ref(py))).collect()
    }

    fn set_captures(&mut self, captures: Vec<PyCapture>) {
        for (row, capture) in self.0.iter_mut().filter(|row| row.exchange.is_some()).zip(captures) {
            row.exchange = None;
            row.capture = Some(capture.0);
        }
    }

    fn keys(&self) -> Vec<&[u8]> {
        self.pages().map(|page| &page.request.key[..]).collect()
    }

    fn domains(&self) -> Vec<&str> {
        self.pages().map(|page| page.domain.as_str()).collect()
    }

    fn depths(&self) -> Vec<u32> {
        self.pages().map(|page| page.request.depth).collect()
    }

    fn largest_size(&self) -> u64 {
        self.pages().filter_map(|page| page.result.size).max().unwrap_or(0)
    }

    fn payload_hashes(&self) -> Vec<&[u8]> {
        let hashes = self.captures().flatten().map(|capture| &capture.payload_hash[..]);
        hashes.filter(|hash| !hash.is_empty()).collect()
    }

    fn outcomes(&self) -> Vec<(&[u8], &str, &'static str)> {
        let outcome = |page: &Page| if page.result.failed { "failed" } else { "fetched" };
        self.pages().map(|page| (&page.request.key[..], page.domain.as_str(), outcome(page))).collect()
    }

    fn plain_links(&self, depths: Vec<u32>) -> Vec<(&[u8], u32, &str, Option<&str>)> {
        let plain = self.0.iter().zip(depths).filter(|(row, _)| row.details.is_none());
        plain
            .map(|(row, depth)| {
                let Page { request, result, .. } = &*row.page;
                (&result.links[..], depth + 1, request.url.as_str(), request.referrer.as_deref())
            })
            .collect()
    }

    fn fingerprints(&self, first_id: i64) -> Vec<(i64, &[u8], &str)> {
        let pages = (first_id..).zip(self.pages()).filter(|(_, page)| page.request.kind != "asset");
        pages
            .filter_map(|(id, page)| {
                Some((id, page.if_success()?.fingerprint.as_deref()?, page.domain.as_str()))
            })
            .collect()
    }

    fn parameters<'py>(
        &self,
        py: Python<'py>,
        depths: Vec<u32>,
        captures: Vec<Option<i64>>,
        intervals: (f64, f64),
    ) -> PyResult<Parameters<'py>> {
        let rows: Vec<_> = self.pages().zip(depths.into_iter().zip(captures)).collect();
        let mut columns = Columns::of(py, &rows);
        columns.add("depth", |(_, (depth, _))| depth)?;
        columns.add("capture", |(_, (_, capture))| *capture)?;
        columns.add("due_at", |(Page { result, .. }, (depth, _))| {
            let (minimum, maximum) = intervals;
            warc::iso_time(freshness::due_at(result.fetched_at, &[result.age], *depth, minimum, maximum))
        })?;
        columns.add_blob("history", |(page, _)| Some((page.result.age as f32).to_le_bytes()))?;
        columns.add_blob("key", |(page, _)| Some(&page.request.key))?;
        columns.add("url", |(page, _)| &page.request.url)?;
        columns.add("referrer", |(page, _)| page.request.referrer.as_deref())?;
        columns.add("kind", |(page, _)| Some(&page.request.kind).filter(|kind| !kind.is_empty()))?;
        columns.add("method", |(page, _)| Some(&page.request.method).filter(|method| *method != "GET"))?;
        columns.add("domain", |(page, _)| &page.domain)?;
        columns.add("links_hash", |(page, _)| page.links_hash)?;
        columns.add("fetched_at", |(page, _)| warc::iso_time(page.result.fetched_at))?;
        columns.add("status", |(page, _)| page.result.status)?;
        columns.add("error", |(page, _)| page.result.error.as_deref())?;
        columns.add("cause", |(page, _)| page.result.cause.as_deref())?;
        columns.add("location", |(page, _)| page.result.location.as_deref())?;
        columns.add("content_type", |(page, _)| page.result.content_type.as_deref())?;
        columns.add("encoding", |(page, _)| page.result.encoding.as_deref())?;
        columns.add("size", |(page, _)| page.result.size)?;
        columns.add("title", |(page, _)| page.result.title.as_deref())?;
        columns.add("data", |(page, _)| page.result.data.as_deref())?;
        columns.add("extract_error", |(page, _)| page.result.extract_error.as_deref())?;
        columns.add("placeholder", |(page, _)| page.result.placeholder.as_deref())?;
        columns.add("latency", |(page, _)| page.result.latency)?;
        columns.add("headers_hash", |(page, _)| page.result.headers_hash)?;
        // This column's default marks the records that are older than it, so NULL must be written.
        columns.add_even_if_null("signals", |(page, _)| page.result.signals.as_deref())?;
        columns.add("etag", |(page, _)| page.if_success()?.validators.0.as_deref())?;
        columns.add("modified", |(page, _)| page.if_success()?.validators.1.as_deref())?;
        columns.add_blob("fingerprint", |(page, _)| page.if_success()?.fingerprint.as_deref())?;
        // `sqlite3` binds an int faster than a bool.
        columns.add("failed", |(page, _)| i32::from(page.result.failed))?;
        columns.add("noindex", |(page, _)| i32::from(page.result.noindex))?;
        columns.add("nofollow", |(page, _)| page.result.nofollow.then_some(1))?;
        columns.add("extracted", |(page, _)| page.result.extractor_called.then_some(1))?;
        Ok(columns.into_parameters())
    }
}
