//! Sends one request and reads its response, on a pooled or a new connection and within its timeouts.

use std::io::Write;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::{CONTENT_LENGTH, HOST, TRANSFER_ENCODING};
use hyper::{Method, Request, Response};
use tokio::time::{Instant, timeout, timeout_at};

use crate::body::{Body, BodyUse};
use crate::connect::{Connection, connect};
use crate::error::{HttpError, was_not_processed};
use crate::head::{Framing, Head};
use crate::message::{HttpRequest, HttpResponse};
use crate::pool::Pool;
use crate::tls::Tls;

/// Reading an unwanted body of up to this size is cheaper than opening a new connection.
pub const MAX_DRAIN_BYTES: u64 = 16 * 1024;

pub struct Client {
    tls: Tls,
    pool: Mutex<Pool>,
}

/// One request in progress.
struct Exchange<'a> {
    client: &'a Client,
    request: &'a HttpRequest,
    /// The key under which the request's connections are pooled.
    key: &'a str,
    started_at: Instant,
    deadline: Instant,
    response: HttpResponse,
}

impl Client {
    pub fn new(tls: Tls, max_idle: usize) -> Self {
        Self { tls, pool: Mutex::new(Pool::new(max_idle)) }
    }

    /// Performs a request. `wants_body` decides from the head whether the body is read. It is not called for
    /// a body of at most `MAX_DRAIN_BYTES`, which is always read.
    pub async fn fetch<F: Future<Output = BodyUse>>(
        &self,
        request: &HttpRequest,
        wants_body: impl FnOnce(&Head) -> F,
    ) -> HttpResponse {
        let key = match &request.proxy {
            None => [&request.origin, " ", &request.pool].concat(),
            Some(proxy) => {
                // A connection to an HTTP proxy serves all plain sites, and a tunnel only its own.
                let is_tunnel = proxy.is_socks() || request.origin.starts_with("https:");
                let site = if is_tunnel { request.origin.as_str() } else { "" };
                format!("{site} via {} {}", proxy.origin, proxy.authorization.as_deref().unwrap_or_default())
            }
        };
        let started_at = Instant::now();
        let deadline = started_at + request.timeouts.whole;
        let mut exchange = Exchange {
            client: self,
            request,
            key: &key,
            started_at,
            deadline,
            response: HttpResponse::default(),
        };
        let error =
            timeout_at(deadline, exchange.run(wants_body)).await.unwrap_or(Err(HttpError::Timeout)).err();
        let mut response = HttpResponse { error, ..exchange.response };
        if response.head.is_none() {
            response.latency = exchange.started_at.elapsed();
            if response.is_http2 {
                // The connection may be dead, and every later request would be multiplexed onto it.
                self.pool().remove_all(&key);
                if !response.is_reused && response.error != Some(HttpError::Timeout) {
                    self.pool().downgrade(&key);
                }
            }
        }
        response
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl Exchange<'_> {
    async fn run<F: Future<Output = BodyUse>>(
        &mut self,
        wants_body: impl FnOnce(&Head) -> F,
    ) -> Result<(), HttpError> {
        if self.request.new_connection {
            self.client.pool().remove_all(self.key);
        }
        let mut pooled = self.client.pool().take(self.key);
        let (connection, (head, body)) = loop {
            let mut connection = self.connection(pooled.take()).await?;
            match timeout(self.request.timeouts.head, self.send(&mut connection)).await?? {
                Some(answer) => break (connection, answer),
                None if self.response.is_reused => self.client.pool().remove_all(self.key),
                None => return Err(HttpError::closed()),
            }
        };
        self.response.latency = self.started_at.elapsed();
        let framing = head.framing_for(&self.request.method)?;
        let length = if let Framing::Length(length) = framing { length } else { u64::MAX };
        let keeps_alive = head.keeps_alive(framing);
        let head = self.response.head.insert(head);
        let body_use = if length <= MAX_DRAIN_BYTES { BodyUse::Read } else { wants_body(head).await };
        let destination = match body_use {
            BodyUse::Skip => return Ok(()),
            BodyUse::Read => Body::new(&self.request.spooling),
            BodyUse::AppendTo(path) => Body::appending_to(&path).map_err(spool_error)?,
        };
        self.read_body(body, destination).await?;
        if keeps_alive && !self.response.is_http2 {
            self.client.pool().put(self.key, connection);
        }
        Ok(())
    }

    /// Returns the pooled connection if there is one, and otherwise opens a new one.
    async fn connection(&mut self, pooled: Option<Connection>) -> Result<Connection, HttpError> {
        let client = self.client;
        self.response.is_reused = pooled.is_some();
        self.response.is_sent = false;
        self.response.is_http2 = false;
        let offers_http2 = client.pool().offers_http2(self.key);
        let connection = match pooled {
            Some(connection) => connection,
            None => {
                let deadline = self.deadline.min(Instant::now() + self.request.timeouts.connect);
                // The future is boxed, or every request would carry the kilobytes of a handshake's state.
                let connecting = Box::pin(connect(self.request, &client.tls, offers_http2, deadline));
                timeout_at(deadline, connecting).await??
            }
        };
        if !self.response.is_reused {
            client.pool().share(self.key, &connection);
        }
        self.response.is_sent = true;
        self.response.is_http2 = matches!(connection, Connection::Http2(..));
        self.response.address = Some(connection.address());
        self.started_at = Instant::now();
        Ok(connection)
    }

    /// Sends the request and waits for the head. Returns None if the request can safely be sent again: it
    /// never left, or it is a GET or HEAD that the server says it has not processed.
    async fn send(&self, connection: &mut Connection) -> Result<Option<(Head, Incoming)>, HttpError> {
        let message = build_request(self.request, self.response.is_http2)
            .map_err(|error| HttpError::Connection(error.to_string()))?;
        let (sent, head) = match connection {
            Connection::Http1(sender, head_slot, _) => {
                if sender.ready().await.is_err() {
                    return Ok(None);
                }
                head_slot.expect(self.request.method.clone());
                (sender.try_send_request(message).await, head_slot.take())
            }
            Connection::Http2(sender, _) => (sender.try_send_request(message).await, None),
        };
        let is_repeatable = matches!(self.request.method, Method::GET | Method::HEAD);
        match sent {
            Ok(response) => {
                Ok(Some((head.unwrap_or_else(|| Ok(http1_head(&response)))?, response.into_body())))
            }
            Err(error) if error.message().is_some() => Ok(None),
            Err(error) if is_repeatable && was_not_processed(error.error()) => Ok(None),
            Err(error) => Err(head.and_then(Result::err).unwrap_or_else(|| error.into_error().into())),
        }
    }

    async fn read_body(&mut self, mut body: Incoming, destination: Body) -> Result<(), HttpError> {
        let max_bytes = self.request.max_bytes;
        let received = self.response.body.insert(destination);
        if self.request.method == Method::HEAD {
            return Ok(());
        }
        let timeouts = &self.request.timeouts;
        let mut received_at = Instant::now();
        let mut too_slow_at = received_at + timeouts.lag;
        while let Some(frame) =
            timeout_at(too_slow_at.min(received_at + timeouts.stall), body.frame()).await?
        {
            let data = frame?.into_data().unwrap_or_default();
            let earned = Duration::from_secs(data.len() as u64) / timeouts.min_speed.max(1);
            received_at = Instant::now();
            too_slow_at = (too_slow_at + earned).min(received_at + timeouts.lag);
            let room = max_bytes.saturating_sub(received.length());
            received.write_all(&data[..data.len().min(room)]).map_err(spool_error)?;
            if data.len() > room {
                return Err(HttpError::TooLarge);
            }
        }
        Ok(())
    }
}

fn spool_error(error: std::io::Error) -> HttpError {
    HttpError::Spool(error.raw_os_error().unwrap_or(0))
}

fn build_request(request: &HttpRequest, is_http2: bool) -> hyper::http::Result<Request<Full<Bytes>>> {
    let mut builder = Request::builder().method(&request.method).uri(&request.target);
    for (name, value) in &request.headers {
        builder = builder.header(name, &value[..]);
    }
    let mut message = builder.body(Full::new(request.body.clone().unwrap_or_default()))?;
    if let Some(body) = &request.body {
        message.headers_mut().remove(TRANSFER_ENCODING);
        message.headers_mut().insert(CONTENT_LENGTH, body.len().into());
    }
    // HTTP/2 sends the host as `:authority`, which hyper takes from the URI.
    if is_http2 && let Some(host) = message.headers_mut().remove(HOST) {
        let uri = hyper::Uri::builder().scheme("https").authority(host.as_bytes());
        *message.uri_mut() = uri.path_and_query(&request.target).build()?;
    }
    Ok(message)
}

/// Rewrites an HTTP/2 head in HTTP/1.1 syntax, which is what WARC files hold.
fn http1_head(response: &Response<Incoming>) -> Head {
    let status = response.status();
    let status_line =
        format!("HTTP/1.1 {} {}\r\n", status.as_u16(), status.canonical_reason().unwrap_or("Unknown"));
    let fields = response
        .headers()
        .iter()
        .map(|(name, value)| [name.as_ref(), &b": "[..], value.as_bytes(), b"\r\n"].concat());
    Head::new(status.as_u16(), false, std::iter::once(status_line.into()).chain(fields).collect())
}
