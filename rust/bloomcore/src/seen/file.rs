//! The file format of a saved set, which is the same on every machine. docs/dedup.md describes it.

use std::io::{Read, Write};

use xxhash_rust::xxh3::Xxh3Default;

use super::error::Error;
use super::memory::{CacheLines, LINE_BYTES};

const MAGIC: &[u8; 8] = b"FCSEEN\r\n";
const VERSION: u64 = 1;
const KINDS: [&str; 3] = ["BloomFilter", "CountingBloomFilter", "UrlSet"];
/// Data is checksummed and copied in chunks that stay in the CPU cache between the two steps.
const CHUNK_BYTES: usize = 256 * 1024;

/// A value that can be written as a part of a saved set, and read back.
pub trait Serializable: Sized {
    fn write(&self, out: &mut Writer) -> Result<(), Error>;
    fn read(input: &mut Reader) -> Result<Self, Error>;
}

/// A set that can be saved as a whole file, with a header and a checksum.
pub trait Persistent: Serializable {
    /// The set's index in `KINDS`.
    const KIND: usize;

    fn save(&self, sink: &mut dyn Write) -> Result<(), Error> {
        let mut out = Writer { sink, checksum: Xxh3Default::new() };
        out.bytes(MAGIC)?;
        out.numbers(&[VERSION, Self::KIND as u64])?;
        self.write(&mut out)?;
        out.numbers(&[out.checksum.digest()])
    }

    /// Loads a set from a source of `length` bytes. Whatever sizes the file claims, this never allocates much
    /// more than `length`.
    fn load(source: &mut dyn Read, length: u64) -> Result<Self, Error> {
        let mut input = Reader { source, bytes_left: length, checksum: Xxh3Default::new() };
        let mut magic = [0; 8];
        if length >= 8 {
            input.fill(&mut magic)?;
        }
        if &magic != MAGIC {
            return Err(Error::Invalid("it is not a saved fastcrawl filter".into()));
        }
        let (version, kind) = (input.number()?, input.below(KINDS.len() as u64));
        if version != VERSION {
            return Err(Error::Invalid(format!(
                "it has format version {version}, so it is damaged or from a newer fastcrawl"
            )));
        }
        match kind? as usize {
            kind if kind == Self::KIND => {}
            kind => return Err(Error::Invalid(format!("it holds a {0}; use {0}.load", KINDS[kind]))),
        }
        let set = Self::read(&mut input)?;
        let checksum = input.checksum.digest();
        if input.number()? == checksum && input.bytes_left == 0 { Ok(set) } else { Err(damaged()) }
    }
}

pub fn damaged() -> Error {
    Error::Invalid("it is damaged or cut short".into())
}

/// Writes little-endian values and keeps a checksum of them.
pub struct Writer<'a> {
    sink: &'a mut dyn Write,
    checksum: Xxh3Default,
}

impl Writer<'_> {
    pub fn bytes(&mut self, bytes: &[u8]) -> Result<(), Error> {
        for chunk in bytes.chunks(CHUNK_BYTES) {
            self.checksum.update(chunk);
            self.sink.write_all(chunk)?;
        }
        Ok(())
    }

    pub fn numbers(&mut self, numbers: &[u64]) -> Result<(), Error> {
        numbers.iter().try_for_each(|number| self.bytes(&number.to_le_bytes()))
    }

    pub fn texts(&mut self, texts: &[String]) -> Result<(), Error> {
        self.numbers(&[texts.len() as u64])?;
        texts.iter().try_for_each(|text| self.numbers(&[text.len() as u64]).and(self.bytes(text.as_bytes())))
    }
}

/// Reads what a `Writer` wrote, checking each length against the bytes that are left.
pub struct Reader<'a> {
    source: &'a mut dyn Read,
    bytes_left: u64,
    checksum: Xxh3Default,
}

impl Reader<'_> {
    pub fn fill(&mut self, bytes: &mut [u8]) -> Result<(), Error> {
        self.bytes_left = self.bytes_left.checked_sub(bytes.len() as u64).ok_or_else(damaged)?;
        for chunk in bytes.chunks_mut(CHUNK_BYTES) {
            self.source.read_exact(chunk)?;
            self.checksum.update(chunk);
        }
        Ok(())
    }

    pub fn number(&mut self) -> Result<u64, Error> {
        let mut bytes = [0; 8];
        self.fill(&mut bytes)?;
        Ok(u64::from_le_bytes(bytes))
    }

    pub fn below(&mut self, limit: u64) -> Result<u64, Error> {
        Some(self.number()?).filter(|number| *number < limit).ok_or_else(damaged)
    }

    /// Reads a number of keys, which must be small enough that counting on cannot overflow.
    pub fn count(&mut self) -> Result<u64, Error> {
        self.below(1 << 62)
    }

    /// Reads the number of items that follow, each of which takes at least `size` bytes.
    pub fn length(&mut self, size: usize) -> Result<u64, Error> {
        self.below(self.bytes_left / size as u64 + 1)
    }

    pub fn lines(&mut self) -> Result<CacheLines, Error> {
        let count = Some(self.length(LINE_BYTES)?).filter(|count| *count > 0).ok_or_else(damaged)?;
        let mut lines = CacheLines::zeroed(count)?;
        self.fill(lines.as_flattened_mut())?;
        Ok(lines)
    }

    pub fn texts(&mut self) -> Result<Vec<String>, Error> {
        let count = self.length(8)?;
        let text = |_| {
            let mut bytes = vec![0; self.length(1)? as usize];
            self.fill(&mut bytes)?;
            String::from_utf8(bytes).map_err(|_| damaged())
        };
        (0..count).map(text).collect()
    }
}
