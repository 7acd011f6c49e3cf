//! Stands between a socket and hyper's HTTP/1, which refuses heads that browsers take and forgets their bytes.
//!
//! It reads each head itself, keeps it for the caller, and gives hyper a plain one with the same framing.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use hyper::Method;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::fault::Fault;
use crate::head::{self, Framing, Head, Reader};
use crate::stream::Stream;

#[derive(Default)]
enum State {
    #[default]
    Passing,
    Reading {
        reader: Reader,
        method: Method,
    },
    Read(Result<Head, Fault>),
}

/// The caller's end.
#[derive(Clone, Default)]
pub struct Heads(Arc<Mutex<State>>);

impl Heads {
    /// Before each request.
    pub fn expect(&self, method: Method) {
        *self.state() = State::Reading { reader: Reader::new(head::MAX_BYTES), method };
    }

    pub fn take(&self) -> Option<Result<Head, Fault>> {
        if let State::Read(head) = std::mem::take(&mut *self.state()) { Some(head) } else { None }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

pub struct Lenient {
    stream: Stream,
    heads: Heads,
    waiting: Bytes,
}

impl Lenient {
    pub fn new(stream: Stream, heads: Heads) -> Self {
        Self { stream, heads, waiting: Bytes::new() }
    }
}

fn plain(head: &Head, method: &Method) -> Result<String, Fault> {
    let framing = head.framing_for(method)?;
    let length = match framing {
        Framing::Length(length) => &format!("content-length: {length}\r\n"),
        Framing::Chunked => "transfer-encoding: chunked\r\n",
        Framing::AtClose => "",
    };
    let close = if head.stays(framing) { "" } else { "connection: close\r\n" };
    Ok(format!("HTTP/1.1 200 OK\r\n{length}{close}\r\n"))
}

impl AsyncRead for Lenient {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let (this, start) = (self.get_mut(), buffer.filled().len());
        while this.waiting.is_empty() {
            match ready!(Pin::new(&mut this.stream).poll_read(cx, buffer)) {
                // Many servers close without ending TLS. The framing shows whether anything is missing.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {}
                other => other?,
            }
            let mut state = this.heads.state();
            let State::Reading { reader, method } = &mut *state else { return Poll::Ready(Ok(())) };
            let bytes = &buffer.filled()[start..];
            if let Some(read) = reader.feed(bytes).transpose() {
                *state = State::Read(read.and_then(|(head, used)| {
                    this.waiting = [plain(&head, method)?.as_bytes(), &bytes[used..]].concat().into();
                    Ok(head)
                }));
            }
            buffer.set_filled(start);
            if matches!(*state, State::Read(Err(_))) {
                return Poll::Ready(Err(io::ErrorKind::InvalidData.into()));
            }
        }
        buffer.put_slice(&this.waiting.split_to(this.waiting.len().min(buffer.remaining())));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Lenient {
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
