//! Finds a page's character encoding in the order of the HTML standard: BOM, HTTP header, `<meta>`,
//! detection.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252, X_USER_DEFINED};
use memchr::{memchr, memmem};

use crate::tags::Scanner;

/// How much of a page is examined. The standard's prescan stops at 1,024 bytes, but browsers also obey a
/// later `<meta>` by parsing the page again.
const MAX_SNIFF_BYTES: usize = 64 * 1024;
/// The byte that starts an escape sequence in ISO-2022-JP, whose text is otherwise ASCII.
const ESCAPE: u8 = 0x1B;

/// Returns the encoding of a body. Detection takes the top-level domain of `host` as a hint.
pub fn sniff(body: &[u8], header_label: Option<&str>, is_markup: bool, host: &str) -> &'static Encoding {
    let start = &body[..body.len().min(MAX_SNIFF_BYTES)];
    Encoding::for_bom(body)
        .map(|(encoding, _)| encoding)
        .or_else(|| Encoding::for_label(header_label?.as_bytes()))
        .or_else(|| if is_markup { declared(start) } else { in_xml_declaration(start).map(as_declared) })
        .unwrap_or_else(|| detect(body, is_markup, host))
}

/// Whether the body is UTF-8 apart from a few stray bytes or a truncated last character.
fn is_mostly_utf8(body: &[u8]) -> bool {
    let Err(first) = str::from_utf8(body) else { return true };
    let (mut good, mut bad) = (0, 0);
    for chunk in body.utf8_chunks() {
        good += chunk.valid().bytes().filter(|&b| b >= 0xC0).count();
        bad += usize::from(!chunk.invalid().is_empty());
    }
    let is_only_truncated = first.error_len().is_none();
    let min_good = if is_only_truncated { 1 } else { 10 * bad };
    good >= min_good
}

fn detect(body: &[u8], is_markup: bool, host: &str) -> &'static Encoding {
    let is_ascii = body.is_ascii();
    if is_ascii && memchr(ESCAPE, body).is_none() {
        // Browsers default to windows-1252. For an ASCII page that matters only when a link's query holds a
        // character reference.
        return if is_markup { WINDOWS_1252 } else { UTF_8 };
    }
    if !is_ascii && is_mostly_utf8(body) {
        return UTF_8;
    }
    let from = body.iter().position(|&b| b == ESCAPE || !b.is_ascii()).unwrap_or(0).saturating_sub(2);
    let sample = &body[from..body.len().min(from + MAX_SNIFF_BYTES)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    detector.feed(sample, from + sample.len() == body.len());
    let tld = host.trim_end_matches('.').rsplit('.').next().map(str::as_bytes);
    detector.guess(tld.filter(|name| name.iter().all(u8::is_ascii_lowercase)), Utf8Detection::Allow)
}

/// Returns the encoding that a `<meta>` tag or an XML declaration names.
pub(crate) fn declared(start: &[u8]) -> Option<&'static Encoding> {
    Scanner(start).meta().or_else(|| in_xml_declaration(start)).map(as_declared)
}

fn in_xml_declaration(start: &[u8]) -> Option<&'static Encoding> {
    let declaration = start.trim_ascii_start().strip_prefix(b"<?xml")?;
    label_after(b"encoding", &declaration[..memchr(b'>', declaration)?])
}

/// Returns the encoding that a declaration means. Text in which that could be read as ASCII is not UTF-16.
fn as_declared(encoding: &'static Encoding) -> &'static Encoding {
    match encoding {
        e if e == UTF_16BE || e == UTF_16LE => UTF_8,
        e if e == X_USER_DEFINED => WINDOWS_1252,
        e => e,
    }
}

/// Returns the encoding that follows `name=` in `text`, as in `text/html; charset=big5`.
fn label_after(name: &[u8], text: &[u8]) -> Option<&'static Encoding> {
    let value = memmem::find_iter(text, name)
        .find_map(|at| text[at + name.len()..].trim_ascii_start().strip_prefix(b"="))?;
    Encoding::for_label(match value.trim_ascii_start() {
        [quote @ (b'"' | b'\''), rest @ ..] => &rest[..memchr(*quote, rest)?],
        bare => bare.split(|&b| b == b';' || b.is_ascii_whitespace()).next()?,
    })
}

/// The HTML standard's prescan for a `<meta>` tag that declares an encoding.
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
        // A tag that the end of the input cuts off does not count.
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
