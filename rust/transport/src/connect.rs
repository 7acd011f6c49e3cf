//! Makes a connection: TCP, a proxy's tunnel, TLS, and hyper on top.

use std::net::IpAddr;

use bytes::Bytes;
use http_body_util::Full;
use hyper::Uri;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};

use crate::fault::Fault;
use crate::head;
use crate::lenient::{Heads, Lenient};
use crate::message::{Order, Proxy};
use crate::stream::Stream;
use crate::tls::Tls;

const READ_BYTES: usize = 128 * 1024;

/// Dropping the last handle to one closes it.
pub enum Connection {
    Http1(http1::SendRequest<Full<Bytes>>, Heads),
    Http2(http2::SendRequest<Full<Bytes>>),
}

struct Place {
    is_secure: bool,
    host: String,
    port: u16,
}

impl Place {
    fn of(origin: &str) -> Result<Self, Fault> {
        let uri: Uri = origin.parse().map_err(|_| Fault::NoSuchName)?;
        let is_secure = uri.scheme_str() == Some("https");
        let port = uri.port_u16().unwrap_or(if is_secure { 443 } else { 80 });
        Ok(Self { is_secure, host: uri.host().unwrap_or_default().into(), port })
    }
}

pub async fn connect(
    order: &Order,
    tls: &Tls,
    offers_http2: bool,
    deadline: Instant,
) -> Result<Connection, Fault> {
    let site = Place::of(&order.origin)?;
    let mut stream = match &order.proxy {
        Some(proxy) => through(proxy, &site, &order.addresses, tls, deadline).await?,
        None => tcp(&order.addresses, site.port, deadline).await?,
    };
    if site.is_secure {
        let is_http2;
        (stream, is_http2) = tls.wrap(stream, &site.host, offers_http2).await?;
        if is_http2 {
            let mut builder = http2::Builder::new(TokioExecutor::new());
            builder.max_header_list_size(head::MAX_BYTES as u32);
            let (sender, driver) = builder.handshake(TokioIo::new(stream)).await?;
            tokio::spawn(driver);
            return Ok(Connection::Http2(sender));
        }
    }
    let (mut builder, heads) = (http1::Builder::new(), Heads::default());
    builder.title_case_headers(true).max_buf_size(READ_BYTES);
    let (sender, driver) = builder.handshake(TokioIo::new(Lenient::new(stream, heads.clone()))).await?;
    tokio::spawn(driver);
    Ok(Connection::Http1(sender, heads))
}

async fn tcp(addresses: &[IpAddr], port: u16, deadline: Instant) -> Result<Stream, Fault> {
    let mut fault = Fault::NoSuchName;
    for (tried, &address) in addresses.iter().enumerate() {
        // An address that does not answer, as with a broken IPv6 route, must leave time for the next.
        let patience = (deadline - Instant::now()) / (addresses.len() - tried).min(3) as u32;
        fault = match timeout(patience, TcpStream::connect((address, port))).await {
            Ok(Ok(stream)) => {
                stream.set_nodelay(true)?;
                return Ok(Box::new(stream));
            }
            Ok(Err(error)) => error.into(),
            Err(_) => Fault::Timeout,
        };
    }
    Err(fault)
}

/// Plain HTTP is handed to a proxy whole, and HTTPS goes through a tunnel.
async fn through(
    proxy: &Proxy,
    site: &Place,
    addresses: &[IpAddr],
    tls: &Tls,
    deadline: Instant,
) -> Result<Stream, Fault> {
    let place = Place::of(&proxy.origin)?;
    let mut stream = tcp(addresses, place.port, deadline).await?;
    if place.is_secure {
        (stream, _) = tls.wrap(stream, &place.host, false).await?;
    }
    if !site.is_secure {
        return Ok(stream);
    }
    let target = format!("{}:{}", site.host, site.port);
    let login =
        proxy.login.as_ref().map(|login| format!("Proxy-Authorization: {login}\r\n")).unwrap_or_default();
    stream
        .write_all(format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{login}\r\n").as_bytes())
        .await?;
    stream.flush().await?;
    let (mut reader, mut buffer) = (head::Reader::new(head::MAX_BYTES), [0; 512]);
    loop {
        let length = stream.read(&mut buffer).await?;
        match reader.feed(&buffer[..length])?.map(|(head, _)| head.status) {
            Some(200..300) => return Ok(stream),
            Some(status) => return Err(Fault::Connection(format!("tunnel connection failed: {status}"))),
            None => {}
        }
    }
}
