//! Bindings for exchanges: a request and its response in the form that the archive keeps.

use std::io::{self, Read};
use std::sync::OnceLock;

use html::headers::{Field, Headers};
use html::sniffing::{self, SNIFFED_BYTES};
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::PyMapping;
use sha1::{Digest, Sha1};
use warc::captures::Capture;
use warc::{Response, http};

use super::{Originals, Output};
use crate::payload::{Payload, os_error};

/// The identified type of a payload that is not known, or is not the content of its URL. The field is never left
/// out, since corpus tools then sniff for themselves and take an error page for a page.
const UNIDENTIFIED: &str = "application/octet-stream";
const PARTIAL_CONTENT: u16 = 206;
/// No layer of a compressed payload is decoded further than this to find its type.
const MAX_SNIFFED_LAYER_BYTES: usize = 1 << 20;

/// Where an exchange's payload comes from.
#[derive(Clone)]
enum Source {
    /// The request, as the archive keeps it.
    Request(Vec<u8>),
    /// The content type of a resource, which was made here and has no request.
    Resource(String),
}

#[pyclass(module = "fastcrawl._core", frozen)]
pub struct Exchange {
    response: Response,
    source: Source,
    status: u16,
    #[pyo3(get)]
    media_type: Option<String>,
    is_get: bool,
    may_be_revisit: bool,
    #[pyo3(get)]
    identity: Vec<u8>,
    #[pyo3(get, name = "payload")]
    payload_object: Py<PyAny>,
    payload: Payload,
    /// The payload's WARC digest and its hash.
    digests: OnceLock<(String, Vec<u8>)>,
}

/// Asks a Python function whether a header's name is that of a secret. In doubt it is.
fn asking(is_secret: &Bound<PyAny>) -> impl Fn(&str) -> bool {
    |name| is_secret.call1((name,)).and_then(|answer| answer.is_truthy()).unwrap_or(true)
}

fn slices(lines: &[PyBackedBytes]) -> Vec<&[u8]> {
    lines.iter().map(|line| &**line).collect()
}

/// Returns the headers of a response's head.
fn fields_in(head: &[u8]) -> Vec<Field> {
    let field_in = |line: &[u8]| {
        let colon = line.iter().position(|&byte| byte == b':')?;
        Some((line[..colon].to_ascii_lowercase(), line[colon + 1..].trim_ascii().to_vec()))
    };
    head.split(|&byte| byte == b'\n').skip(1).filter_map(field_in).collect()
}

#[pyfunction]
pub fn archived_request(
    method: &str,
    url: &str,
    headers: &Bound<PyMapping>,
    body: Option<&[u8]>,
    is_secret: &Bound<PyAny>,
) -> PyResult<Vec<u8>> {
    let headers: Vec<(PyBackedStr, PyBackedStr)> = headers.items()?.extract()?;
    let pairs = headers.iter().map(|(name, value)| (&**name, &**value));
    Ok(http::request(method, url, pairs, body, asking(is_secret)))
}

#[pyfunction]
pub fn archived_head(lines: Vec<PyBackedBytes>, length: Option<usize>, is_secret: &Bound<PyAny>) -> Vec<u8> {
    match length {
        Some(length) => http::response_head(&slices(&lines), length, asking(is_secret)),
        None => http::without_secrets(&slices(&lines), asking(is_secret)),
    }
}

#[pymethods]
impl Exchange {
    #[new]
    #[expect(clippy::too_many_arguments)]
    fn new(
        url: String,
        now: f64,
        request: Vec<u8>,
        status: u16,
        head: Vec<u8>,
        media_type: Option<String>,
        payload: Bound<PyAny>,
        truncation: Option<String>,
        is_redirect: bool,
        address: Option<String>,
        is_http2: bool,
    ) -> PyResult<Self> {
        // A revisit record names its original by URL and date, which does not tell one POST from another.
        let is_get = request.starts_with(b"GET ");
        let (id, date) = (warc::new_id(), warc::iso_time(now));
        let is_content = (200..300).contains(&status) && status != PARTIAL_CONTENT;
        let payload_type = if is_content { OnceLock::new() } else { UNIDENTIFIED.to_owned().into() };
        Ok(Self {
            may_be_revisit: is_get && !is_redirect && truncation.is_none() && !payload.is_empty()?,
            response: Response { id, date, url, head, address, is_http2, truncation, payload_type },
            source: Source::Request(request),
            status,
            media_type,
            is_get,
            identity: Vec::new(),
            payload: payload.extract()?,
            payload_object: payload.unbind(),
            digests: OnceLock::new(),
        })
    }

    #[staticmethod]
    fn of_resource(url: String, now: f64, content_type: String, content: Bound<PyAny>) -> PyResult<Self> {
        let id = warc::new_id();
        Ok(Self {
            identity: id.clone().into_bytes(),
            response: Response { id, date: warc::iso_time(now), url, ..Response::default() },
            media_type: content_type.split(';').next().map(str::to_owned),
            source: Source::Resource(content_type),
            status: 200,
            is_get: true,
            may_be_revisit: false,
            payload: content.extract()?,
            payload_object: content.unbind(),
            digests: OnceLock::new(),
        })
    }

    #[pyo3(signature = (*, url = None, request = None, head = None, payload = None, identity = None))]
    fn replace(
        &self,
        py: Python,
        url: Option<String>,
        request: Option<Vec<u8>>,
        head: Option<Vec<u8>>,
        payload: Option<Py<PyAny>>,
        identity: Option<Vec<u8>>,
    ) -> PyResult<Self> {
        let mut response = self.response.clone();
        response.url = url.unwrap_or(response.url);
        response.head = head.unwrap_or(response.head);
        let digests = if payload.is_some() { OnceLock::new() } else { self.digests.clone() };
        let payload_object = payload.unwrap_or_else(|| self.payload_object.clone_ref(py));
        Ok(Self {
            response,
            source: request.map_or_else(|| self.source.clone(), Source::Request),
            media_type: self.media_type.clone(),
            identity: identity.unwrap_or_else(|| self.identity.clone()),
            payload: payload_object.extract(py)?,
            payload_object,
            digests,
            ..*self
        })
    }

    fn identify_as(&self, media_type: String) {
        self.response.payload_type.get_or_init(|| media_type);
    }

    #[getter]
    fn id(&self) -> &str {
        &self.response.id
    }

    #[getter]
    fn url(&self) -> &str {
        &self.response.url
    }

    #[getter]
    fn date(&self) -> &str {
        &self.response.date
    }

    #[getter]
    fn head(&self) -> &[u8] {
        &self.response.head
    }

    #[getter]
    fn request(&self) -> &[u8] {
        match &self.source {
            Source::Request(request) => request,
            Source::Resource(_) => &[],
        }
    }

    fn hash_of_payload(&self, py: Python) -> PyResult<&[u8]> {
        Ok(&py.detach(|| self.digests()).map_err(os_error)?.1)
    }
}

impl Exchange {
    fn digests(&self) -> io::Result<&(String, Vec<u8>)> {
        if let Some(digests) = self.digests.get() {
            return Ok(digests);
        }
        let (mut sha1, mut crc) = (Sha1::new(), crc32fast::Hasher::new());
        self.payload.for_each_block(|block| {
            sha1.update(block);
            crc.update(block);
        })?;
        let digest = warc::digest(sha1);
        // A CRC is added to the hash, because different files with equal SHA-1 digests are published.
        let hash = [&digest.as_bytes()[5..25], &crc.finalize().to_be_bytes()].concat();
        Ok(self.digests.get_or_init(|| (digest, hash)))
    }

    /// Finds the payload's type from its first bytes. Only those are decompressed.
    fn sniffed_type(&self) -> String {
        let fields = fields_in(&self.response.head);
        let headers = Headers(&fields);
        let plain = compression::decoded(self.payload.reader(), &headers.codings(), MAX_SNIFFED_LAYER_BYTES);
        let mut start = Vec::new();
        // A damaged payload is judged by what comes before the damage.
        plain.take(SNIFFED_BYTES as u64).read_to_end(&mut start).ok();
        let disposition = headers.values("content-disposition").next();
        let name = || sniffing::file_name(&self.response.url, disposition.as_deref());
        sniffing::identified_type(self.media_type.as_deref(), &start, name).unwrap_or(UNIDENTIFIED).to_owned()
    }

    /// The hash under which the archive looks for an original. It is empty if there must be none.
    pub(super) fn payload_hash(&self) -> io::Result<&[u8]> {
        Ok(if self.identity.is_empty() && self.may_be_revisit { &self.digests()?.1 } else { &self.identity })
    }

    /// Returns its capture, which has no place yet.
    pub(super) fn capture(&self, originals: &Originals) -> io::Result<Capture> {
        let payload_hash = self.payload_hash()?;
        Ok(Capture {
            url: self.response.url.clone(),
            date: self.response.date.clone(),
            status: self.status,
            media_type: self.media_type.clone(),
            is_get: self.is_get,
            digest: self.digests()?.0.clone(),
            payload_hash: payload_hash.into(),
            refers_to: originals.get(payload_hash).cloned(),
            ..Capture::default()
        })
    }

    pub(super) fn is_spooled(&self) -> bool {
        matches!(self.payload, Payload::Spool(_))
    }

    /// Writes its records, and notes their place in the capture.
    pub(super) fn write(&self, capture: &mut Capture, segment: i64, output: &mut Output) -> PyResult<()> {
        let start = output.offset;
        self.response.payload_type.get_or_init(|| self.sniffed_type());
        let record = match &self.source {
            Source::Request(_) => self.response.record(&capture.digest, capture.refers_to.as_ref()),
            Source::Resource(content_type) => self.response.resource_record(&capture.digest, content_type),
        };
        output.add_record(&record, Some(&self.payload).filter(|_| capture.refers_to.is_none()))?;
        let end = output.offset;
        if let Source::Request(request) = &self.source {
            output.add_record(&self.response.request_record(&warc::new_id(), request), None)?;
        }
        capture.place = (segment, start, end - start);
        capture.request_length = output.offset - end;
        Ok(())
    }
}
