//! A page's encoding, found in the order of the HTML standard: BOM, header, `<meta>`, detection.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252, X_USER_DEFINED};
use memchr::{memchr, memmem};

use crate::tags::Scanner;

/// Browsers also obey a `<meta>` past the first 1,024 bytes, by parsing the page again.
const SCANNED: usize = 64 * 1024;

/// Detection takes the end of the page's `host` as a hint.
pub fn sniff(body: &[u8], header_label: Option<&str>, is_markup: bool, host: &str) -> &'static Encoding {
    let start = &body[..body.len().min(SCANNED)];
    Encoding::for_bom(body)
        .map(|(encoding, _)| encoding)
        .or_else(|| Encoding::for_label(header_label?.as_bytes()))
        .or_else(|| is_markup.then(|| declared(start)).flatten())
        .unwrap_or_else(|| detect(body, is_markup, host))
}

/// Whether it is UTF-8 but for a few stray bytes, or a last character that was cut short.
fn is_mostly_utf8(body: &[u8]) -> bool {
    let Err(first) = str::from_utf8(body) else { return true };
    let (mut good, mut bad) = (0, 0);
    for chunk in body.utf8_chunks() {
        good += chunk.valid().bytes().filter(|&b| b >= 0xC0).count();
        bad += usize::from(!chunk.invalid().is_empty());
    }
    good >= if first.error_len().is_none() { 1 } else { 10 * bad }
}

fn detect(body: &[u8], is_markup: bool, host: &str) -> &'static Encoding {
    let is_ascii = body.is_ascii();
    if is_ascii && memchr(0x1B, body).is_none() {
        // A browser's default. It shows only in the query of a link that has a character reference.
        return if is_markup { WINDOWS_1252 } else { UTF_8 };
    }
    if !is_ascii && is_mostly_utf8(body) {
        return UTF_8;
    }
    let from = body.iter().position(|&b| b == 0x1B || !b.is_ascii()).unwrap_or(0).saturating_sub(2);
    let sample = &body[from..body.len().min(from + SCANNED)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    detector.feed(sample, from + sample.len() == body.len());
    let ending = host.trim_end_matches('.').rsplit('.').next().map(str::as_bytes);
    detector.guess(ending.filter(|name| name.iter().all(u8::is_ascii_lowercase)), Utf8Detection::Allow)
}

pub(crate) fn declared(start: &[u8]) -> Option<&'static Encoding> {
    let encoding = Scanner(start).meta().or_else(|| {
        let declaration = start.strip_prefix(b"<?xml")?;
        label_after(b"encoding", &declaration[..memchr(b'>', declaration)?])
    })?;
    // Text in which the declaration could be read as ASCII is not UTF-16.
    Some(match encoding {
        e if e == UTF_16BE || e == UTF_16LE => UTF_8,
        e if e == X_USER_DEFINED => WINDOWS_1252,
        e => e,
    })
}

/// The encoding in `name = label`, as in `text/html; charset=big5`.
fn label_after(name: &[u8], text: &[u8]) -> Option<&'static Encoding> {
    let value = memmem::find_iter(text, name)
        .find_map(|at| text[at + name.len()..].trim_ascii_start().strip_prefix(b"="))?;
    Encoding::for_label(match value.trim_ascii_start() {
        [quote @ (b'"' | b'\''), rest @ ..] => &rest[..memchr(*quote, rest)?],
        bare => bare.split(|&b| b == b';' || b.is_ascii_whitespace()).next()?,
    })
}

/// The standard's prescan.
impl Scanner<'_> {
    fn meta(&mut self) -> Option<&'static Encoding> {
        loop {
            self.skip_past(b"<")?;
            match self.0 {
                [b'!', b'-', b'-', ..] => self.skip_past(b"-->")?,
                [a, b, c, d, end, ..]
                    if [*a, *b, *c, *d].eq_ignore_ascii_case(b"meta")
                        && (end.is_ascii_whitespace() || *end == b'/') =>
                {
                    self.0 = &self.0[4..];
                    if let Some(encoding) = self.meta_attributes() {
                        return Some(encoding);
                    }
                }
                [b'/', letter, ..] | [letter, ..] if letter.is_ascii_alphabetic() => {
                    self.take_while(|b| b != b'>' && !b.is_ascii_whitespace());
                    while self.attribute().is_some() {}
                }
                [b'!' | b'/' | b'?', ..] => self.skip_past(b">")?,
                _ => {}
            }
        }
    }

    fn meta_attributes(&mut self) -> Option<&'static Encoding> {
        let (mut charset, mut content, mut pragma) = (None, None, None);
        while let Some((name, value)) = self.attribute() {
            match name.bytes() {
                b"charset" => charset = charset.or(Some(value)),
                b"content" => content = content.or(Some(value)),
                b"http-equiv" => pragma = pragma.or(Some(value)),
                _ => {}
            }
        }
        self.0.first()?;
        match charset {
            Some(label) => Encoding::for_label(label),
            None if pragma?.eq_ignore_ascii_case(b"content-type") => {
                label_after(b"charset", &content?.to_ascii_lowercase())
            }
            None => None,
        }
    }
}
