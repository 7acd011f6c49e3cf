//! A URL's two forms: the fetch URL (`resolve`) and the key (`KeyRules`).

mod key;
mod parts;
mod plain;
mod resolve;

pub use key::KeyRules;
pub(crate) use key::push_unescaped;
pub use parts::Parts;
pub use resolve::{Base, UrlError, resolve};
