//! One request and its response, within one deadline.

use std::sync::{Mutex, MutexGuard};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::{CONTENT_LENGTH, HOST, TRANSFER_ENCODING};
use hyper::{Method, Request, Response};
use tokio::time::{Instant, timeout_at};

use crate::connect::{Connection, connect};
use crate::fault::{Fault, was_not_processed};
use crate::head::{Framing, Head};
use crate::message::{Order, Reply};
use crate::pool::Pool;
use crate::tls::Tls;

/// An unwanted body up to this size is cheaper to read than a new connection is to make.
pub const MAX_DRAIN_BYTES: u64 = 16 * 1024;

pub struct Client {
    tls: Tls,
    pool: Mutex<Pool>,
}

struct Exchange<'a> {
    client: &'a Client,
    order: &'a Order,
    key: &'a str,
    began_at: Instant,
    deadline: Instant,
    is_reused: bool,
    reply: Reply,
}

impl Client {
    pub fn new(tls: Tls, most_idle: usize) -> Self {
        Self { tls, pool: Mutex::new(Pool::new(most_idle)) }
    }

    /// `wants_body` is not asked about one that would be drained anyway.
    pub async fn get<F: Future<Output = bool>>(
        &self,
        order: &Order,
        wants_body: impl FnOnce(&Head) -> F,
    ) -> Reply {
        let plain_proxy = order.proxy.as_ref().filter(|_| order.origin.starts_with("http:"));
        let key = plain_proxy.map_or(order.origin.clone(), |proxy| format!("via {}", proxy.origin));
        let (began_at, reply) = (Instant::now(), Reply::default());
        let deadline = began_at + order.timeout;
        let mut exchange =
            Exchange { client: self, order, key: &key, began_at, deadline, is_reused: false, reply };
        let fault = timeout_at(deadline, exchange.run(wants_body)).await.unwrap_or(Err(Fault::Timeout)).err();
        let mut reply = Reply { fault, ..exchange.reply };
        if reply.head.is_none() {
            reply.latency = exchange.began_at.elapsed();
            if reply.is_http2 {
                // It may be dead, and every later request would share its fate.
                self.pool().forget(&key);
                if !exchange.is_reused && reply.fault != Some(Fault::Timeout) {
                    self.pool().downgrade(&key);
                }
            }
        }
        reply
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl Exchange<'_> {
    async fn run<F: Future<Output = bool>>(
        &mut self,
        wants_body: impl FnOnce(&Head) -> F,
    ) -> Result<(), Fault> {
        let mut kept = self.client.pool().take(self.key);
        let (connection, (head, body)) = loop {
            let mut connection = self.connection(kept.take()).await?;
            match self.send(&mut connection).await? {
                Some(answer) => break (connection, answer),
                None if self.is_reused => self.client.pool().forget(self.key),
                None => return Err(Fault::closed()),
            }
        };
        self.reply.latency = self.began_at.elapsed();
        let framing = head.framing_for(&self.order.method)?;
        let (length, stays) =
            (if let Framing::Length(length) = framing { length } else { u64::MAX }, head.stays(framing));
        let head = self.reply.head.insert(head);
        if length <= MAX_DRAIN_BYTES || wants_body(head).await {
            self.download(body, length).await?;
            if stays && !self.reply.is_http2 {
                self.client.pool().put(self.key, connection);
            }
        }
        Ok(())
    }

    async fn connection(&mut self, kept: Option<Connection>) -> Result<Connection, Fault> {
        let client = self.client;
        (self.is_reused, self.reply.is_sent, self.reply.is_http2) = (kept.is_some(), false, false);
        let offers_http2 = client.pool().offers_http2(self.key);
        let connection = match kept {
            Some(connection) => connection,
            // Boxed, or every request would carry the kilobytes of a handshake.
            None => Box::pin(connect(self.order, &client.tls, offers_http2, self.deadline)).await?,
        };
        if !self.is_reused {
            client.pool().share(self.key, &connection);
        }
        (self.reply.is_sent, self.reply.is_http2) = (true, matches!(connection, Connection::Http2(_)));
        self.began_at = Instant::now();
        Ok(connection)
    }

    /// None if the connection had ended before the server could act on the request.
    async fn send(&self, connection: &mut Connection) -> Result<Option<(Head, Incoming)>, Fault> {
        let request =
            request(self.order, self.reply.is_http2).map_err(|error| Fault::Connection(error.to_string()))?;
        let (sent, head) = match connection {
            Connection::Http1(sender, heads) => {
                if sender.ready().await.is_err() {
                    return Ok(None);
                }
                heads.expect(self.order.method.clone());
                (sender.try_send_request(request).await, heads.take())
            }
            Connection::Http2(sender) => (sender.try_send_request(request).await, None),
        };
        let is_repeatable = matches!(self.order.method, Method::GET | Method::HEAD);
        match sent {
            Ok(response) => Ok(Some((head.unwrap_or_else(|| Ok(head_of(&response)))?, response.into_body()))),
            Err(error) if error.message().is_some() => Ok(None),
            Err(error) if is_repeatable && was_not_processed(error.error()) => Ok(None),
            Err(error) => Err(head.and_then(Result::err).unwrap_or_else(|| error.into_error().into())),
        }
    }

    async fn download(&mut self, mut body: Incoming, length: u64) -> Result<(), Fault> {
        let most = self.order.most_bytes;
        let bytes =
            self.reply.body.insert(Vec::with_capacity(if length < 1 << 20 { length as usize } else { 0 }));
        if self.order.method == Method::HEAD {
            return Ok(());
        }
        while let Some(frame) = body.frame().await {
            bytes.extend_from_slice(&frame?.into_data().unwrap_or_default());
            if bytes.len() > most {
                bytes.truncate(most);
                return Err(Fault::TooLarge);
            }
        }
        Ok(())
    }
}

/// In HTTP/2 the Host header travels as part of the target.
fn request(order: &Order, is_http2: bool) -> hyper::http::Result<Request<Full<Bytes>>> {
    let start = Request::builder().method(&order.method).uri(&order.target);
    let with_headers =
        order.headers.iter().fold(start, |request, (name, value)| request.header(name, &value[..]));
    let mut request = with_headers.body(Full::new(order.body.clone().unwrap_or_default()))?;
    if let Some(body) = &order.body {
        request.headers_mut().remove(TRANSFER_ENCODING);
        request.headers_mut().insert(CONTENT_LENGTH, body.len().into());
    }
    if let Some(host) = is_http2.then(|| request.headers_mut().remove(HOST)).flatten() {
        let target = hyper::Uri::builder().scheme("https").authority(host.as_bytes());
        *request.uri_mut() = target.path_and_query(&order.target).build()?;
    }
    Ok(request)
}

/// An HTTP/2 head in the form of HTTP/1.1, which is what archives hold.
fn head_of(response: &Response<Incoming>) -> Head {
    let status = response.status();
    let first =
        format!("HTTP/1.1 {} {}\r\n", status.as_u16(), status.canonical_reason().unwrap_or("Unknown"));
    let fields = response
        .headers()
        .iter()
        .map(|(name, value)| [name.as_ref(), &b": "[..], value.as_bytes(), b"\r\n"].concat());
    Head::new(status.as_u16(), false, std::iter::once(first.into()).chain(fields).collect())
}
