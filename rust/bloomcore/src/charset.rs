//! A page's encoding, found in the order of the HTML standard: BOM, header, `<meta>`, detection.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252, X_USER_DEFINED};
use memchr::{memchr, memmem};

/// Browsers also obey a `<meta>` past the first 1,024 bytes, by parsing the page again.
const SCANNED: usize = 64 * 1024;

pub fn sniff(body: &[u8], header_label: Option<&str>, is_markup: bool) -> &'static Encoding {
    let start = &body[..body.len().min(SCANNED)];
    Encoding::for_bom(body)
        .map(|(encoding, _)| encoding)
        .or_else(|| Encoding::for_label(header_label?.as_bytes()))
        .or_else(|| is_markup.then(|| declared(start)).flatten())
        .unwrap_or_else(|| detect(body))
}

fn detect(body: &[u8]) -> &'static Encoding {
    // Text that ends inside a character is UTF-8 that was cut short, if any whole one came before.
    let is_utf8 = str::from_utf8(body)
        .map_or_else(|e| e.error_len().is_none() && !body[..e.valid_up_to()].is_ascii(), |_| true);
    if is_utf8 && memchr(0x1B, body).is_none() {
        return UTF_8;
    }
    let from = body.iter().position(|&b| b == 0x1B || !b.is_ascii()).unwrap_or(0).saturating_sub(2);
    let sample = &body[from..body.len().min(from + SCANNED)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    detector.feed(sample, from + sample.len() == body.len());
    detector.guess(None, Utf8Detection::Allow)
}

fn declared(start: &[u8]) -> Option<&'static Encoding> {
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

/// The standard's prescan, over the bytes that are left.
struct Scanner<'a>(&'a [u8]);

impl<'a> Scanner<'a> {
    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|&&b| wanted(b)).count());
        taken
    }

    fn skip_past(&mut self, end: &[u8]) -> Option<()> {
        self.0 = &self.0[memmem::find(self.0, end)? + end.len()..];
        Some(())
    }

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
            match &name.to_ascii_lowercase()[..] {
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

    fn attribute(&mut self) -> Option<(&'a [u8], &'a [u8])> {
        self.take_while(|b| b == b'/' || b.is_ascii_whitespace());
        let start = self.0;
        self.0 = start.split_first().filter(|(first, _)| **first != b'>')?.1;
        let name = &start[..1 + self.take_while(|b| !b"=/>".contains(&b) && !b.is_ascii_whitespace()).len()];
        self.0 = self.0.trim_ascii_start();
        let Some(rest) = self.0.strip_prefix(b"=") else { return Some((name, b"")) };
        self.0 = rest.trim_ascii_start();
        let [quote @ (b'"' | b'\''), rest @ ..] = self.0 else {
            return Some((name, self.take_while(|b| b != b'>' && !b.is_ascii_whitespace())));
        };
        self.0 = rest;
        let value = self.take_while(|b| b != *quote);
        self.0 = self.0.get(1..)?;
        Some((name, value))
    }
}
