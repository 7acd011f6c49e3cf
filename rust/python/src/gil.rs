//! Releases the GIL only for work that takes longer than getting it back from busy threads.

use pyo3::prelude::*;

const MIN_DETACH_BYTES: usize = 128 * 1024;
const MIN_DETACH_ITEMS: usize = 256;

/// `bytes` estimates the cost of the work, as the number of bytes that could be decoded in the same time.
pub fn detach_if_long<T: Send>(py: Python, bytes: usize, work: impl FnOnce() -> T + Send) -> T {
    if bytes < MIN_DETACH_BYTES { work() } else { py.detach(work) }
}

/// `items` is the number of keys or URLs that the work covers.
pub fn detach_if_many<T: Send>(py: Python, items: usize, work: impl FnOnce() -> T + Send) -> T {
    if items < MIN_DETACH_ITEMS { work() } else { py.detach(work) }
}
