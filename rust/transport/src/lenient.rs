//! An adapter between a socket and hyper's HTTP/1 client, which rejects some heads that browsers accept and
//! does not keep their raw bytes.
//!
//! The adapter parses each response head itself and keeps it for the caller. It gives hyper a minimal head
//! with the same framing instead.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use hyper::Method;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::error::HttpError;
use crate::head::{self, Framing, Head, Reader};
use crate::stream::Stream;

#[derive(Default)]
enum State {
    /// No head is expected, so bytes go straight to hyper.
    #[default]
    PassThrough,
    Reading {
        reader: Reader,
        method: Method,
    },
    Done(Result<Head, HttpError>),
}

/// The place where a `LenientStream` leaves each parsed head for the caller.
#[derive(Clone, Default)]
pub struct HeadSlot(Arc<Mutex<State>>);

impl HeadSlot {
    /// Tells the stream that a head comes next. Call this before sending each request.
    pub fn expect(&self, method: Method) {
        *self.state() = State::Reading { reader: Reader::new(head::MAX_BYTES), method };
    }

    pub fn take(&self) -> Option<Result<Head, HttpError>> {
        if let State::Done(head) = std::mem::take(&mut *self.state()) { Some(head) } else { None }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

pub struct LenientStream {
    stream: Stream,
    head_slot: HeadSlot,
    /// The bytes that hyper has yet to read: the minimal head and the start of the body.
    pending: Bytes,
}

impl LenientStream {
    pub fn new(stream: Stream, head_slot: HeadSlot) -> Self {
        Self { stream, head_slot, pending: Bytes::new() }
    }
}

/// Builds the head that hyper sees in place of the real one.
fn minimal_head(head: &Head, method: &Method) -> Result<String, HttpError> {
    let framing = head.framing_for(method)?;
    let length = match framing {
        Framing::Length(length) => &format!("content-length: {length}\r\n"),
        Framing::Chunked => "transfer-encoding: chunked\r\n",
        Framing::AtClose => "",
    };
    let close = if head.keeps_alive(framing) { "" } else { "connection: close\r\n" };
    Ok(format!("HTTP/1.1 200 OK\r\n{length}{close}\r\n"))
}

impl AsyncRead for LenientStream {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        let start = buffer.filled().len();
        while this.pending.is_empty() {
            match ready!(Pin::new(&mut this.stream).poll_read(cx, buffer)) {
                // Many servers close without a TLS close_notify. The framing shows whether anything is
                // missing.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {}
                other => other?,
            }
            let mut state = this.head_slot.state();
            let State::Reading { reader, method } = &mut *state else { return Poll::Ready(Ok(())) };
            let bytes = &buffer.filled()[start..];
            if let Some(read) = reader.feed(bytes).transpose() {
                *state = State::Done(read.and_then(|(head, used)| {
                    this.pending = [minimal_head(&head, method)?.as_bytes(), &bytes[used..]].concat().into();
                    Ok(head)
                }));
            }
            buffer.set_filled(start);
            if matches!(*state, State::Done(Err(_))) {
                return Poll::Ready(Err(io::ErrorKind::InvalidData.into()));
            }
        }
        buffer.put_slice(&this.pending.split_to(this.pending.len().min(buffer.remaining())));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for LenientStream {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
