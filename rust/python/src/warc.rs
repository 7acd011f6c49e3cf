//! Bindings for writing the WARC records of exchanges. The GIL is released once for many records.

mod exchange;

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyBytes;
use sha1::{Digest, Sha1};
use warc::captures::{Capture, RELAYED};
use warc::{Record, RefersTo, Response};

use super::captures::PyCapture;
use super::payload::{Payload, os_error};

pub use exchange::{Exchange, archived_head, archived_request};

const STREAM_BLOCK_BYTES: u64 = 1 << 20;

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
