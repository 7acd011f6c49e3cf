//! Detects copies: pages whose text is the same or nearly the same.

mod fingerprint;
mod index;
mod subject;
mod text;
mod words;

pub use fingerprint::{Fingerprint, VERSION, is_short, of_bytes, of_html, of_text, word_count};
pub use index::Index;
pub(crate) use text::{Kind, known_names};
pub use text::{MainText, Outline};
