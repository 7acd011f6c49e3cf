//! Detects copies: pages whose text is the same or nearly the same.

mod fingerprint;
mod index;
mod words;

pub use fingerprint::{Fingerprint, of_bytes, of_html, of_text};
pub use index::Index;
