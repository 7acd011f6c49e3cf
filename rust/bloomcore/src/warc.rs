//! Builds the header, the digests and the id of a WARC record.

use std::fmt::Write;

use data_encoding::BASE32;
use sha1::{Digest, Sha1};
use uuid::Uuid;

pub const END: &[u8] = b"\r\n\r\n";

/// Returns the SHA-1 of the joined parts in Base32, the form that replay tools expect.
pub fn digest(parts: &[&[u8]]) -> String {
    let hasher = parts.iter().fold(Sha1::new(), |hasher, part| hasher.chain_update(part));
    let mut digest = String::from("sha1:");
    BASE32.encode_append(&hasher.finalize(), &mut digest);
    digest
}

pub fn new_id() -> String {
    format!("<{}>", Uuid::new_v4().urn())
}

/// Returns everything that precedes a record's block. The names in `fields` lack their "WARC-" prefix.
pub fn head<'a>(
    fields: impl Iterator<Item = (&'a str, &'a str)>,
    content_type: &str,
    block: &[&[u8]],
) -> String {
    let mut head = String::with_capacity(512);
    head += "WARC/1.1\r\n";
    for (name, value) in fields {
        head.extend(["WARC-", name, ": ", value, "\r\n"]);
    }
    head.extend(["Content-Type: ", content_type, "\r\nWARC-Block-Digest: ", &digest(block)]);
    let length: usize = block.iter().map(|part| part.len()).sum();
    write!(head, "\r\nContent-Length: {length}\r\n\r\n").expect("writing to a String cannot fail");
    head
}
