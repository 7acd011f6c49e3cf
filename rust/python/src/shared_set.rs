//! Wraps a set so that Python threads can share it, and so that it can be saved, loaded and pickled.

use std::fs::File;
use std::io::{BufReader, BufWriter, Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::{PyMemoryError, PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::PyBytes;

use super::gil::detach_if_many;
use bloomcore::seen::{Error, Persistent};

/// The exception that Python gets for an error of a seen set.
pub fn exception(error: Error) -> PyErr {
    match error {
        Error::Invalid(_) => PyValueError::new_err(error.to_string()),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
        Error::Io(error) => error.into(),
    }
}

/// Invariant: no thread waits for the lock while it holds the GIL.
pub struct SharedSet<T>(Mutex<T>);

impl<T: Persistent + Send> SharedSet<T> {
    pub fn new(set: T) -> Self {
        Self(Mutex::new(set))
    }

    /// Locks the set for brief work. The GIL is released while this waits for the lock.
    pub fn lock(&self, py: Python) -> MutexGuard<'_, T> {
        self.0.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `work` on the locked set, with the GIL released if there are many `items`.
    pub fn with<R: Send>(&self, py: Python, items: usize, work: impl FnOnce(&mut T) -> R + Send) -> R {
        let set = &mut *self.lock(py);
        detach_if_many(py, items, || work(set))
    }

    /// Saves the set, unless the path is that of a job's own file. Only the Python package knows those.
    pub fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        py.import("fastcrawl._files.outputs")?.call_method1("refuse_job_file", (&path,))?;
        self.with(py, usize::MAX, |set| save_atomically(&path, set)).map_err(|error| file_error(&path, error))
    }

    pub fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        let load = || {
            let mut file = File::open(&path)?;
            if file.metadata()?.is_file() {
                return T::load(&mut BufReader::new(&file), file.metadata()?.len());
            }
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            T::load(&mut Cursor::new(&bytes), bytes.len() as u64)
        };
        py.detach(load).map(Self::new).map_err(|error| file_error(&path, error))
    }

    pub fn to_bytes<'py>(&self, py: Python<'py>, size: usize) -> PyResult<Bound<'py, PyBytes>> {
        let mut bytes = Vec::new();
        bytes.try_reserve(size + 4096).map_err(|_| exception(Error::OutOfMemory { wanted: size as u128 }))?;
        self.with(py, usize::MAX, |set| set.save(&mut bytes)).map_err(exception)?;
        PyBytes::new_with(py, bytes.len(), |copy| {
            copy.copy_from_slice(&bytes);
            Ok(())
        })
    }

    pub fn from_bytes(py: Python, bytes: &[u8]) -> PyResult<Self> {
        let loaded = py.detach(|| T::load(&mut Cursor::new(bytes), bytes.len() as u64));
        loaded.map(Self::new).map_err(|error| file_error(Path::new("these bytes"), error))
    }
}

/// Saves a set atomically: whatever happens, `path` holds either the whole old file or the whole new one.
fn save_atomically(path: &Path, set: &impl Persistent) -> Result<(), Error> {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let old = path.metadata().ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return set.save(&mut File::create(path)?);
    }
    let directory = path.parent().filter(|directory| *directory != Path::new("")).unwrap_or(Path::new("."));
    let temporary =
        tempfile::Builder::new().prefix(".fastcrawl-").make_in(directory, |path| File::create_new(path))?;
    let mut out = BufWriter::new(temporary.as_file());
    set.save(&mut out)?;
    out.flush()?;
    drop(out);
    if let Some(old) = old {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    temporary.as_file().sync_all()?;
    temporary.persist(&path).map_err(|failure| failure.error)?;
    Ok(File::open(directory)?.sync_all()?)
}

/// Converts an error to an exception that names the file.
fn file_error(path: &Path, error: Error) -> PyErr {
    match error {
        Error::Invalid(cause) => PyValueError::new_err(format!("cannot load {}: {cause}", path.display())),
        Error::Io(cause) if cause.raw_os_error().is_some() => {
            let message = cause.to_string().split(" (os error").next().map(String::from);
            PyOSError::new_err((cause.raw_os_error(), message, path.as_os_str().to_owned()))
        }
        error => exception(error),
    }
}

/// Reads a capacity given as an int or as a whole float, such as `10**8` or `1e8`.
pub fn capacity(value: &Bound<'_, PyAny>) -> PyResult<u64> {
    let number: f64 = value.extract()?;
    if number < 1.0 || number.fract() != 0.0 {
        return Err(PyValueError::new_err(format!("capacity must be a whole number above 0, not {value}")));
    }
    Ok(number as u64)
}
