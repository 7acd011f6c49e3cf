//! Collects a body in memory or, once it is large, in a temporary file that has no name.

use std::io::{self, Write};
use std::path::PathBuf;

use tempfile::{SpooledData, SpooledTempFile};

/// Where a body is kept.
#[derive(Clone)]
pub struct Spooling {
    /// A longer body goes to a file.
    pub max_in_memory: usize,
    /// The folder of that file, or None for the system's temporary folder.
    pub folder: Option<PathBuf>,
}

#[derive(Debug)]
pub struct Body {
    content: SpooledTempFile,
    length: usize,
}

impl Body {
    pub fn new(spooling: &Spooling) -> Self {
        let content = match &spooling.folder {
            Some(folder) => SpooledTempFile::new_in(spooling.max_in_memory, folder),
            None => SpooledTempFile::new(spooling.max_in_memory),
        };
        Self { content, length: 0 }
    }

    pub fn length(&self) -> usize {
        self.length
    }

    pub fn into_data(self) -> SpooledData {
        self.content.into_inner()
    }
}

impl Write for Body {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.content.write(bytes)?;
        self.length += written;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
