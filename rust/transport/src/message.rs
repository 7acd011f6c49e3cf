//! The request that the client takes and the response that it returns.

use std::net::IpAddr;
use std::time::Duration;

use bytes::Bytes;
use hyper::Method;

use crate::fault::Fault;
use crate::head::Head;

pub struct Order {
    pub method: Method,
    pub origin: String,
    /// It goes on the wire as it is.
    pub target: String,
    pub headers: Vec<(String, Vec<u8>)>,
    pub body: Option<Bytes>,
    /// To be tried in turn: the proxy's if there is one, and else the site's.
    pub addresses: Vec<IpAddr>,
    pub proxy: Option<Proxy>,
    pub most_bytes: usize,
    pub timeout: Duration,
}

pub struct Proxy {
    pub origin: String,
    /// The header's value, for a tunnel.
    pub login: Option<String>,
}

#[derive(Default)]
pub struct Reply {
    pub head: Option<Head>,
    /// As much as came. None if it was not wanted.
    pub body: Option<Vec<u8>>,
    pub fault: Option<Fault>,
    /// False if no connection was made.
    pub is_sent: bool,
    pub is_http2: bool,
    /// Until the head or the failure, less the time to connect.
    pub latency: Duration,
}
