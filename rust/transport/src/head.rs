//! The head of an HTTP/1 response, read as leniently as a browser reads it. Both transports use this.

use hyper::Method;

use crate::fault::Fault;

/// As in Chrome.
pub const MAX_BYTES: usize = 256 * 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    pub status: u16,
    /// Whether it is from before HTTP/1.1.
    pub is_old: bool,
    /// As they came, from the status line to the last header.
    pub lines: Vec<Vec<u8>>,
    /// Names are in lower case.
    pub fields: Vec<(Vec<u8>, Vec<u8>)>,
}

/// Where a body ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Length(u64),
    Chunked,
    AtClose,
}

impl Head {
    /// `lines` begin with the status line.
    pub fn new(status: u16, is_old: bool, lines: Vec<Vec<u8>>) -> Self {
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
        Self { status, is_old, lines, fields }
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &[u8]> {
        self.fields.iter().filter(move |field| field.0 == name.as_bytes()).map(|field| &field.1[..])
    }

    fn has(&self, name: &str, token: &str) -> bool {
        let mut parts = self.values(name).flat_map(|value| value.windows(token.len()));
        parts.any(|part| part.eq_ignore_ascii_case(token.as_bytes()))
    }

    /// A length that is no number counts as none. Two that differ are a fault.
    pub fn framing(&self) -> Result<Framing, Fault> {
        if matches!(self.status, 101 | 204 | 304) {
            return Ok(Framing::Length(0));
        }
        if self.has("transfer-encoding", "chunked") {
            return Ok(Framing::Chunked);
        }
        let stated = self.values("content-length").flat_map(|value| value.split(|&b| b == b','));
        let mut lengths = stated.map(<[u8]>::trim_ascii);
        let length = lengths.next().unwrap_or_default();
        if lengths.any(|other| other != length) {
            return Err(Fault::Protocol);
        }
        let is_number = (1..=18).contains(&length.len()) && length.iter().all(u8::is_ascii_digit);
        Ok(if is_number { Framing::Length(number(length)) } else { Framing::AtClose })
    }

    /// Like `framing`, but the response to a HEAD request has no body whatever its headers say.
    pub(crate) fn framing_for(&self, method: &Method) -> Result<Framing, Fault> {
        if method == Method::HEAD { Ok(Framing::Length(0)) } else { self.framing() }
    }

    /// Whether the connection can take another request.
    pub fn stays(&self, framing: Framing) -> bool {
        let wills =
            if self.is_old { self.has("connection", "keep-alive") } else { !self.has("connection", "close") };
        wills && self.status != 101 && framing != Framing::AtClose
    }
}

fn number(digits: &[u8]) -> u64 {
    digits.iter().fold(0, |number, digit| 10 * number + u64::from(digit - b'0'))
}

/// The status, and whether the version is older than 1.1.
fn status_line(line: &[u8]) -> Option<(u16, bool)> {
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
    is_valid.then(|| (number(&code[..3]) as u16, &version < b"11"))
}

/// Skips interim responses, such as 103 Early Hints (RFC 9110, 15.2).
pub struct Reader {
    room: usize,
    line: Vec<u8>,
    lines: Vec<Vec<u8>>,
    start: Option<(u16, bool)>,
}

impl Reader {
    pub fn new(room: usize) -> Self {
        Self { room, line: Vec::new(), lines: Vec::new(), start: None }
    }

    /// Takes the next bytes, or none at the end of the stream. With the head comes how many of them were its.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<Option<(Head, usize)>, Fault> {
        if bytes.is_empty() {
            self.judge_first_line()?;
            return Err(Fault::closed());
        }
        let mut used = 0;
        for piece in bytes.split_inclusive(|&b| b == b'\n') {
            self.room = self.room.checked_sub(piece.len()).ok_or(Fault::HeadTooLarge)?;
            self.line.extend(piece);
            used += piece.len();
            if !piece.ends_with(b"\n") {
                break;
            }
            self.judge_first_line()?;
            let line = std::mem::take(&mut self.line);
            match (self.start, &line[..]) {
                (None, _) => {}
                (Some((100 | 102..200, _)), b"\r\n" | b"\n") => (self.start, self.lines) = (None, Vec::new()),
                (Some((status, is_old)), b"\r\n" | b"\n") => {
                    return Ok(Some((Head::new(status, is_old, std::mem::take(&mut self.lines)), used)));
                }
                _ => self.lines.push(line),
            }
        }
        Ok(None)
    }

    fn judge_first_line(&mut self) -> Result<(), Fault> {
        if self.start.is_none() && !self.line.trim_ascii().is_empty() {
            self.start = Some(status_line(&self.line).ok_or(Fault::Protocol)?);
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
            assert_eq!((head.status, head.is_old, head.lines.len()), (200, true, 5));
            assert_eq!(head.values("x-a").collect::<Vec<_>>(), [&b"1 2"[..], b""]);
        }
    }

    #[test]
    fn what_is_no_status_line() {
        for line in ["HTTP/1.1 20", "HTTP/1.1 2000", "HTTP/1.1200", "HTTP/1.1 099", "ICY 200 OK", "HTTP/"] {
            assert_eq!(status_line(line.as_bytes()), None, "{line}");
        }
    }
}
