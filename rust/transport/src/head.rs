//! Parses the head of an HTTP/1 response (its status line and headers) as leniently as a browser does. Both
//! of fastcrawl's transports use this parser.

use hyper::Method;

use crate::error::HttpError;

/// The largest head that is accepted. Chrome has the same limit.
pub const MAX_BYTES: usize = 256 * 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    pub status: u16,
    /// Whether the response's version is older than HTTP/1.1.
    pub is_http10: bool,
    /// The raw lines, from the status line to the last header.
    pub lines: Vec<Vec<u8>>,
    /// The headers' names, in lower case, and their values.
    pub fields: Vec<(Vec<u8>, Vec<u8>)>,
}

/// How the end of the body is marked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Length(u64),
    Chunked,
    AtClose,
}

impl Head {
    /// Parses the headers in `lines`, the first of which is the status line.
    pub fn new(status: u16, is_http10: bool, lines: Vec<Vec<u8>>) -> Self {
        let mut fields: Vec<(Vec<u8>, Vec<u8>)> = Vec::with_capacity(lines.len());
        for line in &lines[1..] {
            if let ([b' ' | b'\t', ..], Some((_, value))) = (&line[..], fields.last_mut()) {
                value.push(b' ');
                value.extend(line.trim_ascii());
            } else if let Some(colon) = line.iter().position(|&b| b == b':') {
                let (name, value) = (line[..colon].trim_ascii(), line[colon + 1..].trim_ascii());
                fields.push((name.to_ascii_lowercase(), value.into()));
            }
        }
        Self { status, is_http10, lines, fields }
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &[u8]> {
        self.fields.iter().filter(move |field| field.0 == name.as_bytes()).map(|field| &field.1[..])
    }

    fn has_token(&self, name: &str, token: &str) -> bool {
        let mut parts = self.values(name).flat_map(|value| value.windows(token.len()));
        parts.any(|part| part.eq_ignore_ascii_case(token.as_bytes()))
    }

    /// Finds how the body ends. A Content-Length that is not a number is ignored, and two that differ are an
    /// error.
    pub fn framing(&self) -> Result<Framing, HttpError> {
        if matches!(self.status, 101 | 204 | 304) {
            return Ok(Framing::Length(0));
        }
        if self.has_token("transfer-encoding", "chunked") {
            return Ok(Framing::Chunked);
        }
        let stated = self.values("content-length").flat_map(|value| value.split(|&b| b == b','));
        let mut lengths = stated.map(<[u8]>::trim_ascii);
        let length = lengths.next().unwrap_or_default();
        if lengths.any(|other| other != length) {
            return Err(HttpError::Protocol);
        }
        let is_number = (1..=18).contains(&length.len()) && length.iter().all(u8::is_ascii_digit);
        Ok(if is_number { Framing::Length(parse_digits(length)) } else { Framing::AtClose })
    }

    /// Like `framing`, but the response to a HEAD request has no body whatever its headers say.
    pub(crate) fn framing_for(&self, method: &Method) -> Result<Framing, HttpError> {
        if method == Method::HEAD { Ok(Framing::Length(0)) } else { self.framing() }
    }

    /// Whether the connection can take another request.
    pub fn keeps_alive(&self, framing: Framing) -> bool {
        let is_persistent = if self.is_http10 {
            self.has_token("connection", "keep-alive")
        } else {
            !self.has_token("connection", "close")
        };
        is_persistent && self.status != 101 && framing != Framing::AtClose
    }
}

fn parse_digits(digits: &[u8]) -> u64 {
    digits.iter().fold(0, |number, digit| 10 * number + u64::from(digit - b'0'))
}

/// Returns the status code, and whether the version is older than HTTP/1.1.
fn parse_status_line(line: &[u8]) -> Option<(u16, bool)> {
    let (name, rest) = line.trim_ascii_start().split_at_checked(5)?;
    let (version, rest) = match rest {
        [major @ b'0'..=b'9', b'.', minor @ b'0'..=b'9', rest @ ..] => ([*major, *minor], rest),
        [major @ b'0'..=b'9', rest @ ..] => ([*major, b'0'], rest),
        _ => return None,
    };
    let code = rest.trim_ascii_start();
    let digits = code.iter().take_while(|b| b.is_ascii_digit()).count();
    let is_valid =
        name.eq_ignore_ascii_case(b"HTTP/") && code.len() < rest.len() && digits == 3 && code[0] != b'0';
    is_valid.then(|| (parse_digits(&code[..3]) as u16, &version < b"11"))
}

/// An incremental parser of one head. It skips interim responses, such as 103 Early Hints (RFC 9110, 15.2).
pub struct Reader {
    bytes_left: usize,
    line: Vec<u8>,
    lines: Vec<Vec<u8>>,
    /// The parsed status line, once it has been read.
    status: Option<(u16, bool)>,
}

impl Reader {
    pub fn new(max_bytes: usize) -> Self {
        Self { bytes_left: max_bytes, line: Vec::new(), lines: Vec::new(), status: None }
    }

    /// Takes the next bytes; an empty slice means the end of the stream. Once the head is complete, returns
    /// it and how many of these bytes belonged to it.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<Option<(Head, usize)>, HttpError> {
        if bytes.is_empty() {
            self.check_status_line()?;
            return Err(HttpError::closed());
        }
        let mut used = 0;
        for piece in bytes.split_inclusive(|&b| b == b'\n') {
            self.bytes_left = self.bytes_left.checked_sub(piece.len()).ok_or(HttpError::HeadTooLarge)?;
            self.line.extend(piece);
            used += piece.len();
            if !piece.ends_with(b"\n") {
                break;
            }
            self.check_status_line()?;
            let line = std::mem::take(&mut self.line);
            match (self.status, &line[..]) {
                (None, _) => {}
                (Some((100 | 102..200, _)), b"\r\n" | b"\n") => {
                    self.status = None;
                    self.lines.clear();
                }
                (Some((status, is_http10)), b"\r\n" | b"\n") => {
                    return Ok(Some((Head::new(status, is_http10, std::mem::take(&mut self.lines)), used)));
                }
                _ => self.lines.push(line),
            }
        }
        Ok(None)
    }

    fn check_status_line(&mut self) -> Result<(), HttpError> {
        if self.status.is_none() && !self.line.trim_ascii().is_empty() {
            self.status = Some(parse_status_line(&self.line).ok_or(HttpError::Protocol)?);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_head_is_the_same_wherever_it_is_cut() {
        let wire =
            b"\r\nHTTP/1.1 103 x\r\nA: b\r\n\r\nhttp/1.0  200\nX-A : 1\r\n\t2\nnoise\r\nx-a:\r\n\nbody";
        for size in 1..=wire.len() {
            let mut reader = Reader::new(MAX_BYTES);
            let mut pieces = wire.chunks(size).enumerate();
            let (at, (head, used)) =
                pieces.find_map(|(at, piece)| Some((at, reader.feed(piece).unwrap()?))).unwrap();
            assert_eq!(&wire[at * size + used..], b"body");
            assert_eq!((head.status, head.is_http10, head.lines.len()), (200, true, 5));
            assert_eq!(head.values("x-a").collect::<Vec<_>>(), [&b"1 2"[..], b""]);
        }
    }

    #[test]
    fn malformed_status_lines_are_refused() {
        for line in ["HTTP/1.1 20", "HTTP/1.1 2000", "HTTP/1.1200", "HTTP/1.1 099", "ICY 200 OK", "HTTP/"] {
            assert_eq!(parse_status_line(line.as_bytes()), None, "{line}");
        }
    }
}
