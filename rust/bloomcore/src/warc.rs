//! The part of writing a WARC record that touches every byte: digests and compression.

use std::sync::Mutex;

use data_encoding::BASE32;
use libdeflater::{CompressionLvl, Compressor};
use sha1::{Digest, Sha1};

/// Making one costs as much as compressing a small page.
static IDLE_COMPRESSORS: Mutex<Vec<Compressor>> = Mutex::new(Vec::new());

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
    gzip(&[start.as_bytes(), head, payload, b"\r\n\r\n"].concat())
}

/// At the lowest level, since every page of a crawl pays for it.
fn gzip(bytes: &[u8]) -> Vec<u8> {
    let idle = || IDLE_COMPRESSORS.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    let spare = idle().pop();
    let mut compressor =
        spare.unwrap_or_else(|| Compressor::new(CompressionLvl::new(1).expect("1 is a level")));
    let mut member = vec![0; compressor.gzip_compress_bound(bytes.len())];
    let length = compressor.gzip_compress(bytes, &mut member).expect("the bound is enough");
    member.truncate(length);
    idle().push(compressor);
    member
}
