//! Undoes Content-Encoding as a stream, so that a bomb costs no more than the bytes that are wanted.

use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};

use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};

const GZIP: [u8; 2] = [0x1F, 0x8B];
const ZSTD: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];
pub const MAX_LAYERS: usize = 4;
const BUFFER: usize = 32 * 1024;

pub type Stream<'a> = Box<dyn Read + 'a>;

/// Why a body could not be read to its end. The names are those of a record's `error`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    TooLarge,
    Truncated,
    Damaged,
}

impl Fault {
    pub fn of(error: &io::Error) -> Self {
        match error.kind() {
            ErrorKind::FileTooLarge => Self::TooLarge,
            ErrorKind::UnexpectedEof => Self::Truncated,
            _ => Self::Damaged,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::TooLarge => "too_large",
            Self::Truncated => "truncated",
            Self::Damaged => "compression",
        }
    }
}

/// Fails at the first byte past its bound.
struct Bounded<R>(R, usize);

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1 == 0 {
            return if self.0.read(&mut [0])? == 0 { Ok(0) } else { Err(ErrorKind::FileTooLarge.into()) };
        }
        let room = buffer.len().min(self.1);
        let read = self.0.read(&mut buffer[..room])?;
        self.1 -= read;
        Ok(read)
    }
}

/// Reads member after member and, as browsers do, ignores other bytes after the last.
struct Gunzip<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let read = member.read(buffer)?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            let goes_on = member.get_mut().fill_buf()?.first() == GZIP.first();
            self.0 = self.0.take().filter(|_| goes_on).map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

struct Failing(Option<io::Error>);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

/// The first bytes of a stream, and the whole stream again.
pub fn peek(mut stream: Stream<'_>, length: u64) -> (Vec<u8>, Stream<'_>) {
    let mut start = Vec::new();
    let error = stream.by_ref().take(length).read_to_end(&mut start).err();
    (start.clone(), Box::new(Cursor::new(start).chain(Failing(error)).chain(stream)))
}

/// The bytes decide between gzip, zlib, bare deflate and none, because servers mislabel them.
fn undo<'a>(stream: Stream<'a>, coding: &str, most: usize) -> Stream<'a> {
    let (start, stream) = peek(stream, 4);
    let is_zlib = matches!(start[..], [a, b, ..] if a & 0x8F == 8 && u16::from_be_bytes([a, b]) % 31 == 0);
    let source = BufReader::with_capacity(BUFFER, stream);
    let decoded: Stream = match coding {
        "gzip" | "x-gzip" | "deflate" if start.starts_with(&GZIP) => {
            Box::new(Gunzip(Some(GzDecoder::new(source))))
        }
        "gzip" | "x-gzip" | "deflate" if is_zlib => Box::new(ZlibDecoder::new(source)),
        "deflate" => Box::new(DeflateDecoder::new(source)),
        "br" => Box::new(brotli_decompressor::Decompressor::new(source, BUFFER)),
        "zstd" if start == ZSTD => match zstd::Decoder::with_buffer(source) {
            Ok(decoder) => Box::new(decoder),
            Err(error) => Box::new(Failing(Some(error))),
        },
        "compress" | "x-compress" | "dcb" | "dcz" => Box::new(Failing(Some(ErrorKind::Unsupported.into()))),
        _ => return source.into_inner(),
    };
    Box::new(Bounded(decoded, most))
}

/// `codings` is the Content-Encoding header. No layer may grow past `most` bytes.
pub fn decoded<'a>(body: &'a [u8], codings: &str, most: usize) -> Stream<'a> {
    let codings = codings.rsplit(',').map(|coding| coding.trim().to_ascii_lowercase());
    codings.take(MAX_LAYERS).fold(Box::new(body), |stream, coding| undo(stream, &coding, most))
}

/// For a file that may be gzipped in itself, whatever its headers say.
pub fn gunzipped(mut stream: Stream<'_>, most: usize) -> Stream<'_> {
    for _ in 0..MAX_LAYERS {
        let start;
        (start, stream) = peek(stream, 2);
        if start != GZIP {
            break;
        }
        stream = undo(stream, "gzip", most);
    }
    stream
}

/// Whatever could be decoded is kept.
pub fn decompress(body: &[u8], codings: &str, most: usize) -> (Vec<u8>, Option<Fault>) {
    let mut out = Vec::with_capacity(most.min(4 * body.len()));
    let fault = decoded(body, codings, most).read_to_end(&mut out).err().map(|error| Fault::of(&error));
    (out, fault)
}
