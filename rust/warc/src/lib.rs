//! Builds WARC records, each as a gzip member of its own, and their digests and ids.

pub mod captures;
pub mod http;
mod response;

use std::cell::RefCell;
use std::fmt::Write;
use std::io::{self, Cursor, Read};
use std::time::{Duration, UNIX_EPOCH};

use data_encoding::BASE32;
use flate2::Compression;
use flate2::read::GzEncoder;
use libdeflater::{CompressionLvl, Compressor};
use sha1::{Digest, Sha1};
use uuid::Uuid;

use compression::GZIP_MAGIC;

pub use response::{RefersTo, Response};

const END: &[u8] = b"\r\n\r\n";
/// So many bytes of a long payload are compressed to learn whether the rest is worth it.
pub const SAMPLE_BYTES: usize = 8 * 1024;

/// Returns a SHA-1 in Base32, the form that replay tools expect.
pub fn digest(hasher: Sha1) -> String {
    let mut digest = String::from("sha1:");
    BASE32.encode_append(&hasher.finalize(), &mut digest);
    digest
}

pub fn new_id() -> String {
    format!("<{}>", Uuid::new_v4().urn())
}

/// Returns a Unix time as records and WARC files hold it, such as "2026-01-31T12:00:00.000Z".
pub fn iso_time(moment: f64) -> String {
    const END_OF_YEAR_9999: u64 = 253_402_300_799_999;
    let milliseconds = ((moment * 1000.0) as u64).min(END_OF_YEAR_9999);
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(milliseconds)).to_string()
}

/// All of a record but its payload. The names in `fields` lack their "WARC-" prefix.
pub struct Record<'a> {
    pub fields: Vec<(&'a str, &'a str)>,
    pub content_type: &'a str,
    /// The part of the block that precedes the payload.
    pub head: &'a [u8],
}

impl Record<'_> {
    pub fn compressed(&self, payload: &[u8]) -> Vec<u8> {
        let hasher = Sha1::new_with_prefix(self.head).chain_update(payload);
        let plain = [&self.start(hasher, payload.len()), payload, END].concat();
        let is_dense = payload.starts_with(&GZIP_MAGIC)
            || (payload.len() > 8 * SAMPLE_BYTES && is_dense(&payload[payload.len() / 2..][..SAMPLE_BYTES]));
        gzip(&plain, !is_dense)
    }

    /// Like `compressed`, for a payload that is not held in memory. `open` must read it from its start.
    pub fn compressed_stream<R: Read>(&self, open: &dyn Fn() -> R) -> io::Result<impl Read + use<R>> {
        let mut hasher = Sha1::new_with_prefix(self.head);
        let (mut payload, mut block) = (open(), vec![0; SAMPLE_BYTES]);
        let (mut length, mut samples, mut dense_samples) = (0usize, 0usize, 0);
        for number in 1usize.. {
            let read = payload.read(&mut block)?;
            if read == 0 {
                break;
            }
            hasher.update(&block[..read]);
            length += read;
            if number.is_power_of_two() {
                samples += 1;
                dense_samples += usize::from(is_dense(&block[..read]));
            }
        }
        let level = if 2 * dense_samples > samples { Compression::none() } else { Compression::new(2) };
        Ok(GzEncoder::new(Cursor::new(self.start(hasher, length)).chain(open()).chain(END), level))
    }

    /// Returns everything that precedes the payload. `hasher` has taken the whole block.
    fn start(&self, hasher: Sha1, payload_length: usize) -> Vec<u8> {
        let mut header = String::with_capacity(512 + self.head.len());
        header += "WARC/1.1\r\n";
        for (name, value) in &self.fields {
            header.extend(["WARC-", name, ": ", value, "\r\n"]);
        }
        header.extend(["Content-Type: ", self.content_type, "\r\nWARC-Block-Digest: ", &digest(hasher)]);
        let length = self.head.len() + payload_length;
        write!(header, "\r\nContent-Length: {length}\r\n\r\n").expect("writing to a String cannot fail");
        let mut start = header.into_bytes();
        start.extend(self.head);
        start
    }
}

/// Whether compression would save less than a tenth.
fn is_dense(sample: &[u8]) -> bool {
    10 * gzip(sample, true).len() > 9 * sample.len()
}

/// Makes a gzip member. The level is the lowest, because every page of a crawl pays for it.
fn gzip(plain: &[u8], compresses: bool) -> Vec<u8> {
    thread_local!(static BY_LEVEL: RefCell<[Compressor; 2]> = RefCell::new(
        [0, 1].map(|level| Compressor::new(CompressionLvl::new(level).expect("the level is valid")))
    ));
    BY_LEVEL.with_borrow_mut(|by_level| {
        let compressor = &mut by_level[usize::from(compresses)];
        let mut member = vec![0; compressor.gzip_compress_bound(plain.len())];
        let length = compressor.gzip_compress(plain, &mut member).expect("the buffer holds the worst case");
        member.truncate(length);
        member.shrink_to_fit();
        member
    })
}
