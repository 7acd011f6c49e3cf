//! Hashes batches of Python keys and URLs. A bad item raises here, before any set has changed.

use pyo3::exceptions::{PyMemoryError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyBytes, PyList, PyString};
use pyo3::{Borrowed, ffi};

use super::gil::detach_if_many;
use bloomcore::hash;
use bloomcore::url::KeyRules;

/// URLs are normalized in chunks of this many. That is enough to make retaking the GIL a small cost, and few
/// enough to stay in the CPU cache.
const CHUNK_URLS: usize = 32 * 1024;

#[inline]
pub fn hash_key(key: &Bound<'_, PyAny>) -> PyResult<u128> {
    if let Ok(text) = key.cast_exact::<PyString>().or_else(|_| key.cast::<PyString>()) {
        return Ok(hash(text.to_str()?.as_bytes()));
    }
    let bytes = key.cast::<PyBytes>().map_err(|_| wrong_type("a key must be a str or bytes", key))?;
    Ok(hash(bytes.as_bytes()))
}

/// Hashes keys with the GIL held. That holds it for less time than taking and dropping a reference to each
/// key would.
pub fn hash_keys(keys: &Bound<'_, PyAny>) -> PyResult<Vec<u128>> {
    let (list, mut hashes) = prepare_batch(keys)?;
    for index in 0..list.len() {
        // SAFETY: the list keeps the item alive, since no Python code runs while a key is hashed.
        // PyList_GetItem checks the index.
        let key = unsafe {
            Borrowed::from_ptr_or_err(
                list.py(),
                ffi::PyList_GetItem(list.as_ptr(), index as ffi::Py_ssize_t),
            )?
        };
        hashes.push(hash_key(&key)?);
    }
    Ok(hashes)
}

/// Normalizes and hashes URLs with the GIL released.
pub fn hash_urls(urls: &Bound<'_, PyAny>, mut rules: KeyRules) -> PyResult<Vec<u128>> {
    let (list, mut hashes) = prepare_batch(urls)?;
    let mut chunk = Vec::with_capacity(list.len().min(CHUNK_URLS));
    let mut rest = list.iter();
    loop {
        chunk.clear();
        for url in rest.by_ref().take(CHUNK_URLS) {
            let text = url.cast_into::<PyString>();
            let text = text.map_err(|error| wrong_type("a URL must be a str", &error.into_inner()))?;
            chunk.push(PyBackedStr::try_from(text)?);
        }
        if chunk.is_empty() {
            return Ok(hashes);
        }
        let bad = detach_if_many(list.py(), chunk.len(), || {
            chunk.iter().find_map(|url| match rules.normalize(url) {
                Ok(key) => {
                    hashes.push(hash(key));
                    None
                }
                Err(cause) => Some((url.chars().take(200).collect::<String>(), cause)),
            })
        });
        if let Some((url, cause)) = bad {
            let message = format!("item {}, {url:?}, is not a valid URL: {cause}", hashes.len());
            return Err(PyValueError::new_err(message));
        }
        list.py().check_signals()?;
    }
}

/// Returns the items as a list, and an empty vector with capacity for their hashes.
fn prepare_batch<'py>(items: &Bound<'py, PyAny>) -> PyResult<(Bound<'py, PyList>, Vec<u128>)> {
    if items.is_instance_of::<PyString>() || items.is_instance_of::<PyBytes>() {
        return Err(wrong_type("a batch must be a list or another iterable of strings", items));
    }
    let list = match items.cast::<PyList>() {
        Ok(list) => list.clone(),
        Err(_) => items.py().get_type::<PyList>().call1((items,))?.cast_into()?,
    };
    let mut hashes = Vec::new();
    hashes.try_reserve(list.len()).map_err(|_| PyMemoryError::new_err(()))?;
    Ok((list, hashes))
}

#[cold]
fn wrong_type(expectation: &str, object: &Bound<'_, PyAny>) -> PyErr {
    let name = object.get_type().name().map(|name| name.to_string()).unwrap_or_default();
    PyTypeError::new_err(format!("{expectation}, not {name}"))
}
