//! Collects a body in memory or, once it is large, in a file.

use std::fs::File;
use std::io::{self, Cursor, Write};
use std::path::{Path, PathBuf};

use tempfile::{SpooledData, SpooledTempFile};

/// Where a body is kept.
#[derive(Clone)]
pub struct Spooling {
    /// A longer body goes to a file.
    pub max_in_memory: usize,
    /// The folder of that file, or None for the system's temporary folder.
    pub folder: Option<PathBuf>,
}

/// What the caller wants done with a body, once it has seen the head.
pub enum BodyUse {
    Skip,
    Read,
    /// The body is added to this file, which holds its beginning or is empty.
    AppendTo(PathBuf),
}

#[derive(Debug)]
enum Content {
    Temporary(SpooledTempFile),
    Named(File),
    Memory(Cursor<Vec<u8>>),
}

#[derive(Debug)]
pub struct Body {
    content: Content,
    length: usize,
}

impl Body {
    pub fn new(spooling: &Spooling) -> Self {
        let content = match &spooling.folder {
            Some(folder) => SpooledTempFile::new_in(spooling.max_in_memory, folder),
            None => SpooledTempFile::new(spooling.max_in_memory),
        };
        Self { content: Content::Temporary(content), length: 0 }
    }

    /// Continues a body whose beginning is in a file. The length includes that beginning.
    pub fn appending_to(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).append(true).open(path)?;
        Ok(Self { length: file.metadata()?.len() as usize, content: Content::Named(file) })
    }

    pub fn length(&self) -> usize {
        self.length
    }

    /// Returns the body unless it is in a file. From then on it stays in memory, however much is added.
    pub(crate) fn in_memory(&mut self) -> Option<&[u8]> {
        self.content = match std::mem::replace(&mut self.content, Content::Memory(Cursor::default())) {
            Content::Temporary(file) => match file.into_inner() {
                SpooledData::InMemory(bytes) => Content::Memory(bytes),
                SpooledData::OnDisk(file) => Content::Named(file),
            },
            other => other,
        };
        if let Content::Memory(bytes) = &self.content { Some(bytes.get_ref()) } else { None }
    }

    pub fn into_data(self) -> SpooledData {
        match self.content {
            Content::Temporary(file) => file.into_inner(),
            Content::Named(file) => SpooledData::OnDisk(file),
            Content::Memory(bytes) => SpooledData::InMemory(bytes),
        }
    }
}

impl Write for Body {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = match &mut self.content {
            Content::Temporary(file) => file.write(bytes)?,
            Content::Named(file) => file.write(bytes)?,
            Content::Memory(memory) => memory.write(bytes)?,
        };
        self.length += written;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
