//! Finds the pages that have the same text, or nearly.

mod fingerprint;
mod index;
mod words;

pub use fingerprint::{Fingerprint, of_bytes, of_html, of_text};
pub use index::Index;
