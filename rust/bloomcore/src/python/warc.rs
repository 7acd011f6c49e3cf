//! Bindings for writing WARC records. They take many at once, so that the GIL is released only once.

use std::io::{self, Read};

use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use sha1::{Digest, Sha1};

use super::payload::{Payload, Spool, os_error};
use crate::warc::{self, Record};

const STREAM_BLOCK_BYTES: u64 = 1 << 20;

/// Python's `Record`: the fields, the content type, the head and the payload.
#[derive(FromPyObject)]
pub struct PyRecord<P>(Vec<(PyBackedStr, PyBackedStr)>, PyBackedStr, PyBackedBytes, P);

impl<P> PyRecord<P> {
    fn without_payload(&self) -> Record<'_> {
        let fields = self.0.iter().map(|(name, value)| (&**name, &**value)).collect();
        Record { fields, content_type: &self.1, head: &self.2 }
    }
}

#[pyfunction]
pub fn warc_id() -> String {
    warc::new_id()
}

#[pyfunction]
pub fn warc_digests(py: Python, payloads: Vec<Payload>) -> PyResult<Vec<(String, Vec<u8>)>> {
    let digests_of = |payload: &Payload| {
        let (mut sha1, mut crc) = (Sha1::new(), crc32fast::Hasher::new());
        payload.for_each_block(|block| {
            sha1.update(block);
            crc.update(block);
        })?;
        let digest = warc::digest(sha1);
        // A CRC is added to the hash, because different files with equal SHA-1 digests are published.
        let hash = [&digest.as_bytes()[5..25], &crc.finalize().to_be_bytes()].concat();
        Ok((digest, hash))
    };
    py.detach(|| payloads.iter().map(digests_of).collect::<io::Result<_>>()).map_err(os_error)
}

#[pyfunction]
pub fn warc_records(py: Python, records: Vec<PyRecord<PyBackedBytes>>) -> Vec<Vec<u8>> {
    py.detach(|| records.iter().map(|record| record.without_payload().compressed(&record.3)).collect())
}

#[pyclass(module = "fastcrawl._core")]
pub struct WarcStream(Box<dyn Read + Send + Sync>);

#[pymethods]
impl WarcStream {
    #[new]
    fn new(py: Python, record: PyRecord<Spool>) -> PyResult<Self> {
        let stream = py.detach(|| record.without_payload().compressed_stream(&|| record.3.reader()));
        Ok(Self(Box::new(stream.map_err(os_error)?)))
    }

    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__(&mut self, py: Python) -> PyResult<Option<Vec<u8>>> {
        let mut block = Vec::new();
        py.detach(|| self.0.by_ref().take(STREAM_BLOCK_BYTES).read_to_end(&mut block)).map_err(os_error)?;
        Ok(Some(block).filter(|block| !block.is_empty()))
    }
}
