//! Decodes Content-Encoding as a stream, so that a decompression bomb costs no more than the size limit.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read, Write};
use std::sync::{Mutex, PoisonError};

use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use libdeflater::Decompressor;

pub const GZIP_MAGIC: [u8; 2] = [0x1F, 0x8B];
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];
pub const MAX_LAYERS: usize = 4;
const BUFFER_BYTES: usize = 32 * 1024;
/// Deflate cannot shrink data by more than this factor, so a greater stated length is false.
const MAX_DEFLATE_RATIO: usize = 1032;
/// A body that is longer when it is decoded counts as large. A process reads only one of those at a time.
pub const MAX_SMALL_BYTES: usize = 2_000_000;
/// So many buffers of small bodies are kept for the next bodies.
const MAX_IDLE_BUFFERS: usize = 4;

/// Buffers to decode into. A new one would cost a page fault for every 4 KB.
static IDLE_BUFFERS: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

/// A body, or a decoder of one.
pub type Stream<'a> = Box<dyn Read + 'a>;

/// Why a body could not be decompressed to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecompressError {
    TooLarge,
    Truncated,
    Damaged,
}

impl DecompressError {
    pub fn of(error: &io::Error) -> Self {
        match error.kind() {
            ErrorKind::FileTooLarge => Self::TooLarge,
            ErrorKind::UnexpectedEof => Self::Truncated,
            _ => Self::Damaged,
        }
    }

    /// Returns the value that is stored in a record's `error` field.
    pub fn name(self) -> &'static str {
        match self {
            Self::TooLarge => "too_large",
            Self::Truncated => "truncated",
            Self::Damaged => "compression",
        }
    }
}

/// A reader that fails at the first byte past its limit.
struct Limited<R> {
    reader: R,
    bytes_left: usize,
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.bytes_left == 0 {
            let is_at_end = self.reader.read(&mut [0])? == 0;
            return if is_at_end { Ok(0) } else { Err(ErrorKind::FileTooLarge.into()) };
        }
        let length = buffer.len().min(self.bytes_left);
        let read = self.reader.read(&mut buffer[..length])?;
        self.bytes_left -= read;
        Ok(read)
    }
}

/// A decoder of concatenated gzip members. Like browsers, it ignores other bytes after the last member.
struct Gunzip<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let read = member.read(buffer)?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            let has_next_member = member.get_mut().fill_buf()?.first() == GZIP_MAGIC.first();
            self.0 =
                self.0.take().filter(|_| has_next_member).map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

/// An empty reader that first returns its error, if it holds one.
struct Failing(Option<io::Error>);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

/// Returns the first `length` bytes of a stream, and a stream that still starts with them.
pub fn peek(mut stream: Stream<'_>, length: u64) -> (Vec<u8>, Stream<'_>) {
    let mut start = Vec::new();
    let error = stream.by_ref().take(length).read_to_end(&mut start).err();
    (start.clone(), Box::new(Cursor::new(start).chain(Failing(error)).chain(stream)))
}

/// Decodes one layer. Servers mislabel gzip, zlib, raw deflate and uncompressed bodies, so the first bytes
/// decide between those.
fn decode_layer<'a>(stream: Stream<'a>, coding: &str, max_bytes: usize) -> Stream<'a> {
    let (start, stream) = peek(stream, 4);
    let is_zlib = matches!(start[..], [a, b, ..] if a & 0x8F == 8 && u16::from_be_bytes([a, b]) % 31 == 0);
    let source = BufReader::with_capacity(BUFFER_BYTES, stream);
    let decoded: Stream = match coding {
        "gzip" | "x-gzip" | "deflate" if start.starts_with(&GZIP_MAGIC) => {
            Box::new(Gunzip(Some(GzDecoder::new(source))))
        }
        "gzip" | "x-gzip" | "deflate" if is_zlib => Box::new(ZlibDecoder::new(source)),
        "deflate" => Box::new(DeflateDecoder::new(source)),
        "br" => Box::new(brotli_decompressor::Decompressor::new(source, BUFFER_BYTES)),
        "zstd" if start == ZSTD_MAGIC => match zstd::Decoder::with_buffer(source) {
            Ok(decoder) => Box::new(decoder),
            Err(error) => Box::new(Failing(Some(error))),
        },
        "compress" | "x-compress" | "dcb" | "dcz" => Box::new(Failing(Some(ErrorKind::Unsupported.into()))),
        _ => return source.into_inner(),
    };
    Box::new(Limited { reader: decoded, bytes_left: max_bytes })
}

/// Returns the decoded body as a stream. `codings` is the Content-Encoding header. No layer may grow past
/// `max_bytes`.
pub fn decoded<'a>(body: impl Read + 'a, codings: &str, max_bytes: usize) -> Stream<'a> {
    let codings = codings.rsplit(',').map(|coding| coding.trim().to_ascii_lowercase());
    codings.take(MAX_LAYERS).fold(Box::new(body), |stream, coding| decode_layer(stream, &coding, max_bytes))
}

/// Removes any gzip layers that a file has whatever its headers say, as a `sitemap.xml.gz` does.
pub fn gunzipped(mut stream: Stream<'_>, max_bytes: usize) -> Stream<'_> {
    for _ in 0..MAX_LAYERS {
        let start;
        (start, stream) = peek(stream, 2);
        if start != GZIP_MAGIC {
            break;
        }
        stream = decode_layer(stream, "gzip", max_bytes);
    }
    stream
}

/// Writes as much of the body as can be decoded, and returns the error that stopped decoding.
pub fn decompress(
    body: impl Read,
    codings: &str,
    max_bytes: usize,
    out: &mut impl Write,
) -> io::Result<Option<DecompressError>> {
    let mut stream = decoded(body, codings, max_bytes);
    let mut buffer = vec![0; 4 * BUFFER_BYTES];
    loop {
        match stream.read(&mut buffer) {
            Ok(0) => return Ok(None),
            Ok(length) => out.write_all(&buffer[..length])?,
            Err(error) => return Ok(Some(DecompressError::of(&error))),
        }
    }
}

/// Decodes a body into a buffer that is used again, and passes it to `consume`. Returns None if it is damaged, or
/// is longer than `max_bytes`.
pub fn with_decoded<T>(
    body: &[u8],
    codings: &str,
    max_bytes: usize,
    consume: impl FnOnce(&[u8]) -> T,
) -> Option<T> {
    if codings.is_empty() || body.is_empty() {
        return (body.len() <= max_bytes).then(|| consume(body));
    }
    let idle_buffers = || IDLE_BUFFERS.lock().unwrap_or_else(PoisonError::into_inner);
    let mut buffer = idle_buffers().pop().unwrap_or_default();
    let result = decode_into(&mut buffer, body, codings, max_bytes).map(consume);
    let mut idle = idle_buffers();
    if idle.len() < MAX_IDLE_BUFFERS && buffer.len() <= MAX_SMALL_BYTES + BUFFER_BYTES {
        idle.push(buffer);
    }
    result
}

/// Decodes a body into the start of a buffer, which only ever grows. Returns that start.
fn decode_into<'a>(
    buffer: &'a mut Vec<u8>,
    body: &[u8],
    codings: &str,
    max_bytes: usize,
) -> Option<&'a [u8]> {
    if let Some(length) = stated_length(body, codings) {
        if length > max_bytes {
            return None;
        }
        buffer.resize(buffer.len().max(length), 0);
        if gunzip_whole(body, &mut buffer[..length]) {
            return Some(&buffer[..length]);
        }
    }
    let mut stream = Limited { reader: decoded(body, codings, max_bytes), bytes_left: max_bytes };
    let mut length = 0;
    loop {
        buffer.resize(buffer.len().max(length + BUFFER_BYTES), 0);
        match stream.read(&mut buffer[length..]).ok()? {
            0 => return Some(&buffer[..length]),
            read => length += read,
        }
    }
}

/// Returns the decoded length that a gzip body states in its trailer. It holds only if the body is intact.
pub fn stated_length(body: &[u8], codings: &str) -> Option<usize> {
    let length = u32::from_le_bytes(*body.last_chunk()?) as usize;
    (codings == "gzip" && body.starts_with(&GZIP_MAGIC) && length <= MAX_DEFLATE_RATIO * body.len())
        .then_some(length)
}

/// Inflates a gzip body in one step, which is much faster than a stream. Returns false unless the body is a
/// single intact member that fills `out` exactly.
pub fn gunzip_whole(body: &[u8], out: &mut [u8]) -> bool {
    thread_local!(static INFLATER: RefCell<Decompressor> = RefCell::new(Decompressor::new()));
    if INFLATER.with_borrow_mut(|inflater| inflater.gzip_decompress(body, out)) != Ok(out.len()) {
        return false;
    }
    // Only the first member was read. If another follows it, its stated length is also just before that.
    let end_and_start = [&(out.len() as u32).to_le_bytes()[..], &GZIP_MAGIC].concat();
    memchr::memmem::find(body, &end_and_start).is_none()
}
