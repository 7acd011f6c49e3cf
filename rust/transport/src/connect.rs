//! Opens a connection: first TCP, then a proxy's tunnel and TLS where they apply, then hyper's handshake.

use std::net::IpAddr;

use bytes::Bytes;
use http_body_util::Full;
use hyper::Uri;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};

use crate::error::HttpError;
use crate::head;
use crate::lenient::{HeadSlot, LenientStream};
use crate::message::{HttpRequest, Proxy};
use crate::socks;
use crate::stream::Stream;
use crate::tls::Tls;

const MAX_READ_BUFFER_BYTES: usize = 128 * 1024;

/// An open connection. Dropping the last handle to it closes it.
pub enum Connection {
    Http1(http1::SendRequest<Full<Bytes>>, HeadSlot, IpAddr),
    Http2(http2::SendRequest<Full<Bytes>>, IpAddr),
}

impl Connection {
    pub fn address(&self) -> IpAddr {
        let (Self::Http1(_, _, address) | Self::Http2(_, address)) = self;
        *address
    }
}

struct Endpoint {
    is_secure: bool,
    host: String,
    port: u16,
}

impl Endpoint {
    fn parse(origin: &str) -> Result<Self, HttpError> {
        let uri: Uri = origin.parse().map_err(|_| HttpError::NoSuchName)?;
        let is_secure = uri.scheme_str() == Some("https");
        let port = uri.port_u16().unwrap_or(if is_secure { 443 } else { 80 });
        Ok(Self { is_secure, host: uri.host().unwrap_or_default().into(), port })
    }
}

/// Connects to the request's origin, directly or through its proxy.
pub async fn connect(
    request: &HttpRequest,
    tls: &Tls,
    offers_http2: bool,
    deadline: Instant,
) -> Result<Connection, HttpError> {
    let site = Endpoint::parse(&request.origin)?;
    // With a proxy, the request's addresses are those of the proxy and not of the site.
    let (mut stream, address) = match &request.proxy {
        Some(proxy) => connect_via_proxy(proxy, &site, &request.addresses, tls, deadline).await?,
        None => connect_tcp(&request.addresses, site.port, deadline).await?,
    };
    if site.is_secure {
        let is_http2;
        (stream, is_http2) = tls.handshake(stream, &site.host, offers_http2).await?;
        if is_http2 {
            let mut builder = http2::Builder::new(TokioExecutor::new());
            builder.max_header_list_size(head::MAX_BYTES as u32);
            let (sender, driver) = builder.handshake(TokioIo::new(stream)).await?;
            tokio::spawn(driver);
            return Ok(Connection::Http2(sender, address));
        }
    }
    let head_slot = HeadSlot::default();
    let mut builder = http1::Builder::new();
    builder.title_case_headers(true).max_buf_size(MAX_READ_BUFFER_BYTES);
    let (sender, driver) =
        builder.handshake(TokioIo::new(LenientStream::new(stream, head_slot.clone()))).await?;
    tokio::spawn(driver);
    Ok(Connection::Http1(sender, head_slot, address))
}

/// Tries each address in turn. If all fail, returns the last error.
async fn connect_tcp(
    addresses: &[IpAddr],
    port: u16,
    deadline: Instant,
) -> Result<(Stream, IpAddr), HttpError> {
    let mut last_error = HttpError::NoSuchName;
    for (tried, &address) in addresses.iter().enumerate() {
        // An address that does not answer, as with a broken IPv6 route, must leave time for the next.
        let attempt_timeout = (deadline - Instant::now()) / (addresses.len() - tried).min(3) as u32;
        last_error = match timeout(attempt_timeout, TcpStream::connect((address, port))).await {
            Ok(Ok(stream)) => {
                stream.set_nodelay(true)?;
                return Ok((Box::new(stream), address));
            }
            Ok(Err(error)) => error.into(),
            Err(_) => HttpError::Timeout,
        };
    }
    Err(last_error)
}

/// Connects to a proxy. It also opens a tunnel, except that plain HTTP is sent to an HTTP proxy itself.
async fn connect_via_proxy(
    proxy: &Proxy,
    site: &Endpoint,
    proxy_addresses: &[IpAddr],
    tls: &Tls,
    deadline: Instant,
) -> Result<(Stream, IpAddr), HttpError> {
    let endpoint = Endpoint::parse(&proxy.origin)?;
    let (mut stream, address) = connect_tcp(proxy_addresses, endpoint.port, deadline).await?;
    if proxy.is_socks() {
        socks::open_tunnel(&mut stream, proxy, site.host.trim_matches(['[', ']']), site.port).await?;
        return Ok((stream, address));
    }
    if endpoint.is_secure {
        (stream, _) = tls.handshake(stream, &endpoint.host, false).await?;
    }
    if !site.is_secure {
        return Ok((stream, address));
    }
    let target = format!("{}:{}", site.host, site.port);
    let authorization = proxy
        .authorization
        .as_ref()
        .map(|authorization| format!("Proxy-Authorization: {authorization}\r\n"))
        .unwrap_or_default();
    stream
        .write_all(format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{authorization}\r\n").as_bytes())
        .await?;
    stream.flush().await?;
    let mut reader = head::Reader::new(head::MAX_BYTES);
    let mut buffer = [0; 512];
    loop {
        let length = stream.read(&mut buffer).await?;
        match reader.feed(&buffer[..length])?.map(|(head, _)| head.status) {
            Some(200..300) => return Ok((stream, address)),
            Some(status) => return Err(HttpError::Connection(format!("tunnel connection failed: {status}"))),
            None => {}
        }
    }
}
