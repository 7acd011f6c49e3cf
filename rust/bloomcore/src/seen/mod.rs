//! Seen sets. All of them take the 128-bit hash of a key, so one can turn into another.

mod bloom;
mod counting;
mod error;
mod exact;
mod file;
mod geometry;
mod grid;
mod memory;
mod scalable;
mod set;
mod urls;

pub use bloom::BloomFilter;
pub use counting::CountingBloomFilter;
pub use error::Error;
pub use file::Saved;
pub use scalable::{EXACT_LIMIT, Mode, SeenSet};
pub use set::Set;
pub use urls::{KeyOptions, UrlSet};
