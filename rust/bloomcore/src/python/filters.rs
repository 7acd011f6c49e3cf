//! `BloomFilter` and `CountingBloomFilter`.

use std::ffi::CString;
use std::path::PathBuf;

use pyo3::exceptions::{PyKeyError, PyRuntimeWarning};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::batch::{hash_key, hash_keys};
use super::shared::{self, Shared};
use crate::seen::{BloomFilter, CountingBloomFilter, Set};

/// Warns at the insertion that takes a filter past its capacity.
fn warn_if_overfilled(py: Python, [before, after, capacity]: [u64; 3]) -> PyResult<()> {
    if before > capacity || after <= capacity {
        return Ok(());
    }
    let message = format!(
        "the filter holds more than its capacity of {capacity} keys, so its error rate no longer holds; \
         make a larger one, or use a UrlSet, which grows"
    );
    PyErr::warn(py, &py.get_type::<PyRuntimeWarning>(), &CString::new(message)?, 1)
}

/// `$distinct` is the method that tells how full the filter is.
macro_rules! filter_class {
    ($(#[$doc:meta])* $class:ident($filter:ident) as $name:literal, $distinct:ident, { $($more:tt)* }) => {
        $(#[$doc])*
        #[pyclass(name = $name, module = "fastcrawl", frozen)]
        pub struct $class(Shared<$filter>);

        impl $class {
            fn insert(&self, py: Python, hashes: &[u128]) -> PyResult<Vec<bool>> {
                let (new, fill) = self.0.with(py, hashes.len(), |filter| {
                    let before = filter.$distinct();
                    (filter.insert_many(hashes), [before, filter.$distinct(), filter.grid.capacity])
                });
                warn_if_overfilled(py, fill)?;
                Ok(new?)
            }
        }

        #[pymethods]
        impl $class {
            #[new]
            #[pyo3(signature = (capacity, error_rate = 0.01))]
            fn new(capacity: &Bound<'_, PyAny>, error_rate: f64) -> PyResult<Self> {
                Ok(Self(Shared::new($filter::new(shared::capacity(capacity)?, error_rate)?)))
            }

            /// Adds a key. True if it was new.
            fn add(&self, key: &Bound<'_, PyAny>) -> PyResult<bool> {
                Ok(self.insert(key.py(), &[hash_key(key)?])?[0])
            }

            /// The same as `add` on each key in turn, and many times faster.
            fn add_many(&self, keys: &Bound<'_, PyAny>) -> PyResult<Vec<bool>> {
                self.insert(keys.py(), &hash_keys(keys)?)
            }

            fn __contains__(&self, key: &Bound<'_, PyAny>) -> PyResult<bool> {
                let hash = hash_key(key)?;
                Ok(self.0.lock(key.py()).contains(hash))
            }

            /// Whether each key is in the filter.
            fn contains_many(&self, keys: &Bound<'_, PyAny>) -> PyResult<Vec<bool>> {
                let hashes = hash_keys(keys)?;
                Ok(self.0.with(keys.py(), hashes.len(), |filter| filter.contains_many(&hashes)))
            }

            fn __len__(&self, py: Python) -> usize {
                self.0.lock(py).count() as usize
            }

            #[getter]
            fn capacity(&self, py: Python) -> u64 {
                self.0.lock(py).grid.capacity
            }

            #[getter]
            fn error_rate(&self, py: Python) -> f64 {
                self.0.lock(py).grid.error_rate
            }

            #[getter]
            fn nbytes(&self, py: Python) -> usize {
                self.0.lock(py).nbytes()
            }

            /// Writes the filter to a file, which it replaces only when whole.
            fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
                self.0.save(py, path)
            }

            /// Reads a saved filter. Raises ValueError if the file is not whole.
            #[staticmethod]
            fn load(py: Python, path: PathBuf) -> PyResult<Self> {
                Shared::load(py, path).map(Self)
            }

            #[classmethod]
            fn _unpickle(class: &Bound<'_, pyo3::types::PyType>, saved: &[u8]) -> PyResult<Self> {
                Shared::from_bytes(class.py(), saved).map(Self)
            }

            fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyBytes>,))> {
                Ok((py.get_type::<Self>().getattr("_unpickle")?, (self.0.to_bytes(py, self.nbytes(py))?,)))
            }

            fn __repr__(&self, py: Python) -> String {
                let (count, capacity, rate) = (self.__len__(py), self.capacity(py), self.error_rate(py));
                format!("<{} of {count} keys, capacity={capacity}, error_rate={rate:?}>", $name)
            }

            $($more)*
        }
    };
}

filter_class! {
    /// A set of str or bytes keys in fixed memory. It never forgets a key; up to `capacity` keys, it takes
    /// a new one for seen at most at `error_rate`.
    PyBloomFilter(BloomFilter) as "BloomFilter", count, {}
}

filter_class! {
    /// A BloomFilter from which keys can be removed. A key that was added twice must be removed twice.
    PyCountingBloomFilter(CountingBloomFilter) as "CountingBloomFilter", distinct, {
        /// Undoes one `add` of a key. Raises KeyError if it is not in the filter.
        fn remove(&self, key: &Bound<'_, PyAny>) -> PyResult<()> {
            let hash = hash_key(key)?;
            let removed = self.0.lock(key.py()).remove(hash);
            if removed { Ok(()) } else { Err(PyKeyError::new_err(key.clone().unbind())) }
        }
    }
}
