//! The ways in which a request or a DNS lookup can fail.

use std::error::Error;
use std::io;

use tokio::time::error::Elapsed;
use tokio_rustls::rustls::{self, CertificateError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HttpError {
    Timeout,
    Connection(String),
    Certificate(String),
    Tls(String),
    Protocol,
    HeadTooLarge,
    /// The body is longer than the request's `max_bytes`.
    TooLarge,
    /// DNS says that the name does not exist, or has no address.
    NoSuchName,
    /// The DNS lookup failed, but may succeed later.
    NoAnswer,
    /// The body could not be written to its temporary file. This holds the system's error number.
    Spool(i32),
}

impl HttpError {
    pub fn closed() -> Self {
        Self::Connection("the connection was closed without an answer".into())
    }

    /// Returns the name of the error's kind and its details, which may be empty.
    pub fn parts(&self) -> (&'static str, &str) {
        match self {
            Self::Timeout => ("timeout", ""),
            Self::Connection(details) => ("connection", details),
            Self::Certificate(details) => ("certificate", details),
            Self::Tls(details) => ("tls", details),
            Self::Protocol => ("protocol", ""),
            Self::HeadTooLarge => ("headers_too_large", ""),
            Self::TooLarge => ("too_large", ""),
            Self::NoSuchName => ("no_such_name", ""),
            Self::NoAnswer => ("no_answer", ""),
            Self::Spool(_) => ("spool", ""),
        }
    }

    fn from_io(error: &io::Error) -> Self {
        match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(cause)) => Self::Certificate(match cause {
                CertificateError::UnknownIssuer => "its issuer is not trusted".into(),
                other => other.to_string(),
            }),
            Some(other) => Self::Tls(other.to_string()),
            None if error.kind() == io::ErrorKind::TimedOut => Self::Timeout,
            None => Self::Connection(error.to_string().split(" (os error").next().unwrap_or("").into()),
        }
    }
}

impl From<io::Error> for HttpError {
    fn from(error: io::Error) -> Self {
        Self::from_io(&error)
    }
}

impl From<Elapsed> for HttpError {
    fn from(_: Elapsed) -> Self {
        Self::Timeout
    }
}

impl From<hyper::Error> for HttpError {
    fn from(error: hyper::Error) -> Self {
        let http2 = http2_cause(&error);
        match error.source().and_then(|cause| cause.downcast_ref()).or(http2.and_then(h2::Error::get_io)) {
            Some(cause) => Self::from_io(cause),
            None if http2.is_some_and(h2::Error::is_library) || error.is_parse() => Self::Protocol,
            None => http2.map_or_else(Self::closed, |cause| Self::Connection(cause.to_string())),
        }
    }
}

fn http2_cause(error: &hyper::Error) -> Option<&h2::Error> {
    error.source()?.downcast_ref()
}

/// Whether an HTTP/2 server says that it has not acted on the request (RFC 9113, 8.7).
pub fn was_not_processed(error: &hyper::Error) -> bool {
    http2_cause(error).is_some_and(|cause| {
        let reason = if cause.is_go_away() { h2::Reason::NO_ERROR } else { h2::Reason::REFUSED_STREAM };
        cause.is_remote() && cause.reason() == Some(reason)
    })
}
