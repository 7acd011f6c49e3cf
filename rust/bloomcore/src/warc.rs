//! The part of writing a WARC record that touches every byte: digests and compression.

use std::io::Write;

use data_encoding::BASE32;
use flate2::Compression;
use flate2::write::GzEncoder;
use sha1::{Digest, Sha1};

/// Low, since every page of a crawl pays for it.
const LEVEL: u32 = 2;

/// In the form that replay tools expect.
pub fn digest(parts: &[&[u8]]) -> String {
    let hasher = parts.iter().fold(Sha1::new(), |hasher, part| hasher.chain_update(part));
    format!("sha1:{}", BASE32.encode(&hasher.finalize()))
}

/// One record as one gzip member. Each of the `fields` ends with CRLF; those about the block are added.
pub fn record(fields: &str, head: &[u8], payload: &[u8]) -> Vec<u8> {
    let (digest, length) = (digest(&[head, payload]), head.len() + payload.len());
    let start =
        format!("WARC/1.1\r\n{fields}WARC-Block-Digest: {digest}\r\nContent-Length: {length}\r\n\r\n");
    let mut member = GzEncoder::new(Vec::with_capacity(512 + length / 4), Compression::new(LEVEL));
    let parts = [start.as_bytes(), head, payload, b"\r\n\r\n"];
    parts
        .iter()
        .try_for_each(|part| member.write_all(part))
        .and(member.finish())
        .expect("a Vec takes every write")
}
