//! The errors of creating, growing, saving and loading a seen set.

use std::{fmt, io};

#[derive(Debug)]
pub enum Error {
    Invalid(String),
    OutOfMemory { wanted: u128 },
    Io(io::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Invalid(cause) => f.write_str(cause),
            Self::Io(cause) => cause.fmt(f),
            Self::OutOfMemory { wanted } => write!(
                f,
                "the seen set needs {:.1} GB, more memory than there is; lower the capacity or raise the error rate",
                *wanted as f64 / 1e9
            ),
        }
    }
}
