//! Splits text into the terms of the search index. Pages and queries go through the same code.

mod counts;
mod stems;
mod terms;

pub use counts::{count_of, pack_counts};
pub use stems::{LANGUAGES, Stems};
pub use terms::terms;
