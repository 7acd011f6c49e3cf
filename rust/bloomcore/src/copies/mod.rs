//! Detects copies: pages whose text is the same or nearly the same.

mod fingerprint;
mod index;
mod text;
mod words;

pub use fingerprint::{Fingerprint, VERSION, of_bytes, of_html, of_text};
pub use index::Index;
pub use text::MainText;
