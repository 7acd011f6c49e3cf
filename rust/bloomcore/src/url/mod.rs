//! The two forms of a URL: the fetch URL, which is requested (`resolve`), and the key, which only answers
//! "seen before?" (`KeyRules`).

mod fast_path;
mod key;
mod parts;
mod resolve;

pub(crate) use key::push_unescaped;
pub use key::{KeyRules, has_campaign};
pub use parts::UrlParts;
pub use resolve::{Base, UrlError, resolve};
