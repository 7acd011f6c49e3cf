//! Bindings for exchanges, and for writing their WARC records. The GIL is released once for many records.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::{Arc, OnceLock};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::{PyBytes, PyMapping};
use sha1::{Digest, Sha1};
use warc::captures::{Capture, RELAYED};
use warc::{Record, RefersTo, Response, http};

use super::captures::PyCapture;
use super::payload::{Payload, os_error};

const STREAM_BLOCK_BYTES: u64 = 1 << 20;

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
        Ok(Self {
            may_be_revisit: is_get && !is_redirect && truncation.is_none() && !payload.is_empty()?,
            response: Response { id, date, url, head, address, is_http2, truncation },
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

    /// The hash under which the archive looks for an original. It is empty if there must be none.
    fn payload_hash(&self) -> io::Result<&[u8]> {
        Ok(if self.identity.is_empty() && self.may_be_revisit { &self.digests()?.1 } else { &self.identity })
    }

    /// Returns its capture, which has no place yet.
    fn capture(&self, originals: &Originals) -> io::Result<Capture> {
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

    fn is_spooled(&self) -> bool {
        matches!(self.payload, Payload::Spool(_))
    }

    /// Writes its records, and notes their place in the capture.
    fn write(&self, capture: &mut Capture, segment: i64, output: &mut Output) -> PyResult<()> {
        let start = output.offset;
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

/// The URL and the date of the response that holds each payload, by its hash.
type Originals = HashMap<Vec<u8>, RefersTo>;

/// Collects records without the GIL. It takes that only to pass on a spooled payload, a block at a time.
struct Output<'a> {
    buffer: Vec<u8>,
    offset: u64,
    /// Without this function, all stays in the buffer.
    write: Option<&'a Py<PyAny>>,
}

impl<'a> Output<'a> {
    fn new(offset: u64, write: Option<&'a Py<PyAny>>) -> Self {
        Self { buffer: Vec::new(), offset, write }
    }

    fn add_record(&mut self, record: &Record, payload: Option<&Payload>) -> PyResult<()> {
        let member = match payload {
            None => record.compressed(&[]),
            Some(Payload::Bytes(bytes)) => record.compressed(bytes),
            Some(Payload::Spool(spool)) => {
                return self.add_stream(record.compressed_stream(&|| spool.reader()).map_err(os_error)?);
            }
        };
        self.offset += member.len() as u64;
        self.buffer.extend(member);
        Ok(())
    }

    fn add_stream(&mut self, mut stream: impl Read) -> PyResult<()> {
        loop {
            let mut block = stream.by_ref().take(STREAM_BLOCK_BYTES);
            match block.read_to_end(&mut self.buffer).map_err(os_error)? {
                0 => return Ok(()),
                length => self.offset += length as u64,
            }
            Python::attach(|py| self.flush(py))?;
        }
    }

    fn flush(&mut self, py: Python) -> PyResult<()> {
        if let Some(write) = self.write {
            write.call1(py, (PyBytes::new(py, &self.buffer),))?;
            self.buffer.clear();
        }
        Ok(())
    }
}

#[pyfunction]
pub fn payload_hashes(py: Python, exchanges: Vec<Py<Exchange>>) -> PyResult<Vec<Vec<u8>>> {
    let hashes = exchanges.iter().map(|exchange| exchange.get().payload_hash().map(Vec::from));
    let mut hashes: Vec<_> = py.detach(|| hashes.collect::<io::Result<_>>()).map_err(os_error)?;
    hashes.retain(|hash| !hash.is_empty());
    Ok(hashes)
}

#[pyfunction]
pub fn write_captures(
    py: Python,
    exchanges: Vec<Py<Exchange>>,
    originals: Originals,
    at: (i64, u64),
    write: Py<PyAny>,
    may_be_moved: bool,
) -> PyResult<Vec<PyCapture>> {
    let exchanges: Vec<_> = exchanges.iter().map(Py::get).collect();
    let (segment, start) = at;
    let mut output = Output::new(start, Some(&write));
    let captures = py.detach(|| {
        let captures = exchanges.iter().map(|exchange| exchange.capture(&originals));
        let mut captures = captures.collect::<io::Result<Vec<_>>>().map_err(os_error)?;
        // If the Store refuses an uncommitted original, it has to load that to rebuild the revisits.
        let firsts = refer_to_firsts(&mut captures, |index| !may_be_moved || !exchanges[index].is_spooled());
        // Spooled payloads go first, because the Store must copy all that follows a capture that it refuses.
        let mut order: Vec<_> = (0..exchanges.len()).collect();
        order.sort_by_key(|&index| !exchanges[index].is_spooled());
        for index in order {
            exchanges[index].write(&mut captures[index], segment, &mut output)?;
        }
        for (index, first) in firsts.into_iter().enumerate() {
            captures[index].payload_place = first.map(|first| captures[first].place);
            captures[index].write = (start, output.offset);
        }
        PyResult::Ok(captures)
    })?;
    output.flush(py)?;
    Ok(captures.into_iter().map(|capture| PyCapture(Arc::new(capture))).collect())
}

/// Makes each capture a revisit if an earlier one of the list has its payload. Returns the index of that one.
fn refer_to_firsts(captures: &mut [Capture], may_be_first: impl Fn(usize) -> bool) -> Vec<Option<usize>> {
    let mut by_hash: HashMap<Vec<u8>, usize> = HashMap::new();
    let mut firsts = vec![None; captures.len()];
    for index in 0..captures.len() {
        let capture = &captures[index];
        if capture.refers_to.is_some() || capture.payload_hash.is_empty() {
            continue;
        }
        if let Some(&first) = by_hash.get(&capture.payload_hash) {
            firsts[index] = Some(first);
            captures[index].refers_to = Some((captures[first].url.clone(), captures[first].date.clone()));
        } else if may_be_first(index) {
            by_hash.insert(capture.payload_hash.clone(), index);
        }
    }
    firsts
}

#[pyfunction]
pub fn relay_captures(
    py: Python,
    exchanges: Vec<Py<Exchange>>,
    originals: Originals,
) -> PyResult<Vec<PyCapture>> {
    let relay = |exchange: &Exchange| {
        let mut capture = exchange.capture(&originals).map_err(os_error)?;
        let mut output = Output::new(0, None);
        exchange.write(&mut capture, RELAYED, &mut output)?;
        Ok(PyCapture(Arc::new(Capture { records: output.buffer, ..capture })))
    };
    py.detach(|| exchanges.iter().map(Py::get).map(relay).collect())
}

#[pyfunction]
pub fn rewrite_record(
    py: Python,
    header: &str,
    head: &[u8],
    refers_to: Option<RefersTo>,
    payload: Option<Payload>,
    write: Py<PyAny>,
) -> PyResult<()> {
    let (response, digest) =
        Response::parse(header, head).ok_or_else(|| PyValueError::new_err("the record lacks a field"))?;
    let mut output = Output::new(0, Some(&write));
    py.detach(|| output.add_record(&response.record(&digest, refers_to.as_ref()), payload.as_ref()))?;
    output.flush(py)
}

#[pyfunction]
pub fn warc_digest(py: Python, payload: Payload) -> PyResult<String> {
    let mut sha1 = Sha1::new();
    py.detach(|| payload.for_each_block(|block| sha1.update(block))).map_err(os_error)?;
    Ok(warc::digest(sha1))
}

#[pyfunction]
pub fn warc_id() -> String {
    warc::new_id()
}

#[pyfunction]
pub fn warc_record(fields: Vec<(PyBackedStr, PyBackedStr)>, content_type: &str, block: &[u8]) -> Vec<u8> {
    let fields = fields.iter().map(|(name, value)| (&**name, &**value)).collect();
    Record { fields, content_type, head: block }.compressed(&[])
}
