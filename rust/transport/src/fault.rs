//! What can go wrong with a request.

use std::error::Error;
use std::io;

use tokio_rustls::rustls::{self, CertificateError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    Timeout,
    Connection(String),
    Certificate(String),
    Tls(String),
    Protocol,
    HeadTooLarge,
    TooLarge,
    NoSuchName,
    /// The lookup failed, and may not the next time.
    NoAnswer,
}

impl Fault {
    pub fn closed() -> Self {
        Self::Connection("the connection was closed without an answer".into())
    }

    /// Its kind, and the details if it has any.
    pub fn parts(&self) -> (&'static str, &str) {
        match self {
            Self::Timeout => ("timeout", ""),
            Self::Connection(words) => ("connection", words),
            Self::Certificate(words) => ("certificate", words),
            Self::Tls(words) => ("tls", words),
            Self::Protocol => ("protocol", ""),
            Self::HeadTooLarge => ("headers_too_large", ""),
            Self::TooLarge => ("too_large", ""),
            Self::NoSuchName => ("no_such_name", ""),
            Self::NoAnswer => ("no_answer", ""),
        }
    }

    fn of_io(error: &io::Error) -> Self {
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

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::of_io(&error)
    }
}

impl From<hyper::Error> for Fault {
    fn from(error: hyper::Error) -> Self {
        let http2 = http2_cause(&error);
        match error.source().and_then(|cause| cause.downcast_ref()).or(http2.and_then(h2::Error::get_io)) {
            Some(cause) => Self::of_io(cause),
            None if http2.is_some_and(h2::Error::is_library) || error.is_parse() => Self::Protocol,
            None => http2.map_or_else(Self::closed, |cause| Self::Connection(cause.to_string())),
        }
    }
}

fn http2_cause(error: &hyper::Error) -> Option<&h2::Error> {
    error.source()?.downcast_ref()
}

/// Whether the server says that it has not acted on the request (RFC 9113, 8.7).
pub fn was_not_processed(error: &hyper::Error) -> bool {
    http2_cause(error).is_some_and(|cause| {
        let reason = if cause.is_go_away() { h2::Reason::NO_ERROR } else { h2::Reason::REFUSED_STREAM };
        cause.is_remote() && cause.reason() == Some(reason)
    })
}
