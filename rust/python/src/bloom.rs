//! The public classes `BloomFilter` and `CountingBloomFilter`.

use std::ffi::CString;
use std::path::PathBuf;

use pyo3::exceptions::{PyKeyError, PyRuntimeWarning};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::batch::{hash_key, hash_keys};
use super::shared_set::{self, SharedSet, exception};
use bloomcore::seen::{BloomFilter, CountingBloomFilter, Set};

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

/// Defines a filter class. `$distinct` names the method that counts the filter's distinct keys, and `$more`
/// holds the methods that only this class has.
macro_rules! filter_class {
    ($(#[$doc:meta])* $class:ident($filter:ident) as $name:literal, $distinct:ident, { $($more:tt)* }) => {
        $(#[$doc])*
        #[pyclass(name = $name, module = "fastcrawl", frozen)]
        pub struct $class(SharedSet<$filter>);

        impl $class {
            fn insert(&self, py: Python, hashes: &[u128]) -> PyResult<Vec<bool>> {
                let (new, fill) = self.0.with(py, hashes.len(), |filter| {
                    let before = filter.$distinct();
                    (filter.insert_many(hashes), [before, filter.$distinct(), filter.blocks.capacity])
                });
                warn_if_overfilled(py, fill)?;
                new.map_err(exception)
            }
        }

        #[pymethods]
        impl $class {
            #[new]
            #[pyo3(signature = (capacity, error_rate = 0.01))]
            fn new(capacity: &Bound<'_, PyAny>, error_rate: f64) -> PyResult<Self> {
                Ok(Self(SharedSet::new($filter::new(shared_set::capacity(capacity)?, error_rate).map_err(exception)?)))
            }

            /// Adds `key`, a str or bytes, and returns whether it was new. Raises TypeError for any other
            /// type.
            fn add(&self, key: &Bound<'_, PyAny>) -> PyResult<bool> {
                Ok(self.insert(key.py(), &[hash_key(key)?])?[0])
            }

            /// Adds each of `keys` in turn, and returns a list of whether each was new.
            ///
            /// This is many times faster than calling `add` in a loop. Raises TypeError if a key is not a str
            /// or bytes; nothing is added then.
            fn add_many(&self, keys: &Bound<'_, PyAny>) -> PyResult<Vec<bool>> {
                self.insert(keys.py(), &hash_keys(keys)?)
            }

            fn __contains__(&self, key: &Bound<'_, PyAny>) -> PyResult<bool> {
                let hash = hash_key(key)?;
                Ok(self.0.lock(key.py()).contains(hash))
            }

            /// Returns a list of whether each of `keys` is in the filter.
            ///
            /// Raises TypeError if a key is not a str or bytes.
            fn contains_many(&self, keys: &Bound<'_, PyAny>) -> PyResult<Vec<bool>> {
                let hashes = hash_keys(keys)?;
                Ok(self.0.with(keys.py(), hashes.len(), |filter| filter.contains_many(&hashes)))
            }

            fn __len__(&self, py: Python) -> usize {
                self.0.lock(py).count() as usize
            }

            /// The number of keys up to which the error rate holds.
            #[getter]
            fn capacity(&self, py: Python) -> u64 {
                self.0.lock(py).blocks.capacity
            }

            /// The false positive rate that the filter was created with.
            #[getter]
            fn error_rate(&self, py: Python) -> f64 {
                self.0.lock(py).blocks.error_rate
            }

            /// The memory that the filter uses, in bytes.
            #[getter]
            fn nbytes(&self, py: Python) -> usize {
                self.0.lock(py).nbytes()
            }

            /// Writes the filter to the file `path`, which is replaced atomically.
            ///
            /// Raises OSError if the file cannot be written, and UsageError if it belongs to a job.
            fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
                self.0.save(py, path)
            }

            /// Returns the filter that `save` wrote to the file `path`.
            ///
            /// Raises ValueError if the file is damaged or holds another class, and OSError if it cannot be
            /// read.
            #[staticmethod]
            fn load(py: Python, path: PathBuf) -> PyResult<Self> {
                SharedSet::load(py, path).map(Self)
            }

            #[classmethod]
            fn _unpickle(class: &Bound<'_, pyo3::types::PyType>, saved: &[u8]) -> PyResult<Self> {
                SharedSet::from_bytes(class.py(), saved).map(Self)
            }

            fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyBytes>,))> {
                Ok((py.get_type::<Self>().getattr("_unpickle")?, (self.0.to_bytes(py, self.nbytes(py))?,)))
            }

            fn __repr__(&self, py: Python) -> String {
                let count = self.__len__(py);
                let capacity = self.capacity(py);
                let rate = self.error_rate(py);
                format!("<{} of {count} keys, capacity={capacity}, error_rate={rate:?}>", $name)
            }

            $($more)*
        }
    };
}

filter_class! {
    /// A set of str or bytes keys in a fixed amount of memory.
    ///
    /// It never forgets a key, but may take a new key for seen. It can be shared among threads, pickled and
    /// saved. Adding more keys than its capacity gives a RuntimeWarning.
    ///
    /// Args:
    ///     capacity: The number of keys that it is sized for, such as `10**8` or `1e8`.
    ///     error_rate: The highest share of new keys that it takes for seen, up to `capacity` keys.
    ///
    /// Raises:
    ///     ValueError: If `capacity` is not a whole number above 0, or `error_rate` is not between 0 and 1.
    ///     MemoryError: If the filter would not fit in memory.
    ///
    /// Example:
    ///     >>> keys = BloomFilter(capacity=1_000_000, error_rate=0.01)
    ///     >>> keys.add_many(["a", "b", "a"])
    ///     [True, True, False]
    ///     >>> "b" in keys
    ///     True
    PyBloomFilter(BloomFilter) as "BloomFilter", count, {}
}

filter_class! {
    /// A BloomFilter from which keys can be removed, at about four times the size.
    ///
    /// It counts every `add`, so a key that was added twice must be removed twice.
    ///
    /// Args:
    ///     capacity: The number of keys that it is sized for, such as `10**8` or `1e8`.
    ///     error_rate: The highest share of new keys that it takes for seen, up to `capacity` keys.
    ///
    /// Raises:
    ///     ValueError: If `capacity` is not a whole number above 0, or `error_rate` is not between 0 and 1.
    ///     MemoryError: If the filter would not fit in memory.
    ///
    /// Example:
    ///     >>> keys = CountingBloomFilter(capacity=1000)
    ///     >>> keys.add("a")
    ///     True
    ///     >>> keys.remove("a")
    ///     >>> "a" in keys
    ///     False
    PyCountingBloomFilter(CountingBloomFilter) as "CountingBloomFilter", distinct, {
        /// Undoes one `add` of `key`. Raises KeyError if it is not in the filter.
        ///
        /// Removing a key that was never added, but is a false positive, can remove other keys too.
        fn remove(&self, key: &Bound<'_, PyAny>) -> PyResult<()> {
            let hash = hash_key(key)?;
            let removed = self.0.lock(key.py()).remove(hash);
            if removed { Ok(()) } else { Err(PyKeyError::new_err(key.clone().unbind())) }
        }
    }
}
