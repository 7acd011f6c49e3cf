//! The request that the client takes and the response that it returns.

use std::net::IpAddr;
use std::time::Duration;

use bytes::Bytes;
use hyper::Method;

use crate::body::{Body, Spooling};
use crate::error::HttpError;
use crate::head::Head;

pub struct HttpRequest {
    pub method: Method,
    /// The site's scheme, host and port, such as `https://example.com:8443`.
    pub origin: String,
    /// The request line's target, which is sent byte for byte.
    pub target: String,
    pub headers: Vec<(String, Vec<u8>)>,
    pub body: Option<Bytes>,
    /// The addresses to try, in order. They are the proxy's if there is one, and otherwise the site's.
    pub addresses: Vec<IpAddr>,
    pub proxy: Option<Proxy>,
    /// The response body is cut off at this length.
    pub max_bytes: usize,
    pub spooling: Spooling,
    pub timeouts: Timeouts,
    /// Whether pooled connections must be passed over.
    pub new_connection: bool,
    /// Requests that go directly to one origin share a connection only if this name is the same.
    pub pool: String,
}

pub struct Timeouts {
    /// The time to open a connection, with its tunnel and its TLS handshake.
    pub connect: Duration,
    /// The time from sending the request until the head has arrived.
    pub head: Duration,
    /// The longest silence within the body.
    pub stall: Duration,
    /// How far the body may fall behind `min_speed`. Being ahead of that speed earns no more than this.
    pub lag: Duration,
    /// In bytes a second.
    pub min_speed: u32,
    /// The time for the whole exchange, from connecting to the last byte of the body.
    pub whole: Duration,
}

pub struct Proxy {
    pub origin: String,
    /// The Proxy-Authorization value to send with CONNECT.
    pub authorization: Option<String>,
    /// The user name and the password, for SOCKS.
    pub login: Option<(String, String)>,
}

impl Proxy {
    pub fn is_socks(&self) -> bool {
        self.origin.starts_with("socks5:")
    }
}

/// Whatever was received for a request. A response that failed midway has both a head and an error.
#[derive(Default)]
pub struct HttpResponse {
    pub head: Option<Head>,
    /// The part of the body that arrived, or None if the caller did not want it.
    pub body: Option<Body>,
    pub error: Option<HttpError>,
    /// Whether a connection was made, so that the request may have reached the server.
    pub is_sent: bool,
    /// Whether the connection came from the pool.
    pub is_reused: bool,
    pub is_http2: bool,
    /// The address at the other end of the connection, which is the proxy's if there is one.
    pub address: Option<IpAddr>,
    /// The time until the head arrived or the request failed, not counting a successful connect.
    pub latency: Duration,
}
