//! Bindings for bodies, which are bytes or, when they are large, a `Spool` in a temporary file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PySlice};
use tempfile::SpooledData;
use transport::{Body, Spooling};

const READ_BYTES: usize = 256 * 1024;

/// Converts an error to an OSError that keeps its errno, by which Python recognizes a full disk.
pub fn os_error(error: io::Error) -> PyErr {
    PyOSError::new_err((error.raw_os_error().unwrap_or(0), error.to_string()))
}

/// Python's `Spooling`.
#[derive(FromPyObject)]
pub struct PySpooling(usize, Option<String>);

impl From<PySpooling> for Spooling {
    fn from(PySpooling(max_in_memory, folder): PySpooling) -> Self {
        Self { max_in_memory, folder: folder.map(PathBuf::from) }
    }
}

#[pyclass(module = "fastcrawl._core", frozen, from_py_object)]
#[derive(Clone)]
pub struct Spool {
    file: Arc<File>,
    length: usize,
}

#[pymethods]
impl Spool {
    fn __len__(&self) -> usize {
        self.length
    }

    fn __bytes__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        self.__getitem__(&PySlice::full(py))
    }

    fn __getitem__<'py>(&self, slice: &Bound<'py, PySlice>) -> PyResult<Bound<'py, PyBytes>> {
        let range = slice.indices(self.length as isize)?;
        if range.step != 1 {
            return Err(PyValueError::new_err("a slice of a Spool has no step"));
        }
        PyBytes::new_with(slice.py(), range.slicelength, |bytes| {
            slice.py().detach(|| self.file.read_exact_at(bytes, range.start as u64)).map_err(os_error)
        })
    }
}

/// Reads a spool from its start. Several can do so at once, since none moves the file's own position.
struct SpoolReader {
    spool: Spool,
    position: u64,
}

impl Read for SpoolReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.spool.file.read_at(buffer, self.position)?;
        self.position += read as u64;
        Ok(read)
    }
}

pub enum Payload {
    Bytes(PyBackedBytes),
    Spool(Spool),
}

impl<'py> FromPyObject<'_, 'py> for Payload {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(match object.cast::<Spool>() {
            Ok(spool) => Self::Spool(spool.get().clone()),
            Err(_) => Self::Bytes(object.extract()?),
        })
    }
}

impl Spool {
    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn reader(&self) -> impl BufRead + Send + Sync + use<> {
        BufReader::with_capacity(READ_BYTES, SpoolReader { spool: self.clone(), position: 0 })
    }
}

impl Payload {
    pub fn length(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Spool(spool) => spool.length,
        }
    }

    pub fn reader(&self) -> Box<dyn BufRead + '_> {
        match self {
            Self::Bytes(bytes) => Box::new(Cursor::new(&bytes[..])),
            Self::Spool(spool) => Box::new(spool.reader()),
        }
    }

    pub fn for_each_block(&self, mut consume: impl FnMut(&[u8])) -> io::Result<()> {
        let mut reader = self.reader();
        loop {
            let block = reader.fill_buf()?;
            if block.is_empty() {
                return Ok(());
            }
            let length = block.len();
            consume(block);
            reader.consume(length);
        }
    }
}

/// Converts a body to bytes or to a `Spool`.
pub fn into_payload(py: Python<'_>, body: Body) -> PyResult<Bound<'_, PyAny>> {
    let length = body.length();
    match body.into_data() {
        SpooledData::InMemory(bytes) => Ok(PyBytes::new(py, bytes.get_ref()).into_any()),
        SpooledData::OnDisk(file) => Spool { file: file.into(), length }.into_bound_py_any(py),
    }
}

#[pyclass(module = "fastcrawl._core")]
pub struct BodyBuffer {
    spooling: Spooling,
    body: Body,
}

#[pymethods]
impl BodyBuffer {
    #[new]
    #[pyo3(signature = (spooling, append_to = None))]
    fn new(spooling: PySpooling, append_to: Option<PathBuf>) -> PyResult<Self> {
        let spooling = spooling.into();
        let body = match append_to {
            Some(path) => Body::appending_to(&path).map_err(os_error)?,
            None => Body::new(&spooling),
        };
        Ok(Self { body, spooling })
    }

    fn write(&mut self, bytes: &[u8]) -> PyResult<()> {
        self.body.write_all(bytes).map_err(os_error)
    }

    fn take<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        into_payload(py, std::mem::replace(&mut self.body, Body::new(&self.spooling)))
    }
}
