//! An HTTP client for crawling. It runs HTTP/1.1 and HTTP/2 on one thread, however many downloads are in
//! flight.
//!
//! The client has no policy. Its caller says which addresses to connect to, which headers to send and which
//! bodies to read. It follows no redirect, and never repeats a request that a server may have acted on.

mod body;
mod connect;
mod dns;
mod engine;
mod error;
mod exchange;
pub mod head;
mod lenient;
mod message;
mod pool;
mod reading;
mod socks;
mod stream;
mod tls;

pub use body::{Body, BodyUse, Spooling};
pub use engine::{Config, Engine, Event};
pub use error::HttpError;
pub use exchange::MAX_DRAIN_BYTES;
pub use hyper::Method;
pub use message::{HttpRequest, HttpResponse, Proxy, Timeouts};
pub use reading::Reading;
