//! Seen sets: an exact set, Bloom filters, and a set that grows from the one into the other. All of them take
//! the 128-bit hash of a key, which is what lets one be converted into another.

mod blocks;
mod bloom;
mod counting;
mod error;
mod exact;
mod file;
mod layout;
mod memory;
mod scalable;
mod set;
mod urls;

pub use bloom::BloomFilter;
pub use counting::CountingBloomFilter;
pub use error::Error;
pub use file::Persistent;
pub use scalable::{EXACT_LIMIT, Mode, SeenSet};
pub use set::Set;
pub use urls::{KeyOptions, UrlSet};
