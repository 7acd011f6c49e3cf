//! Interprets a response's headers: its type, its codings, its validators and its age.

use std::borrow::Cow;
use std::fmt::Write;

use encoding_rs::mem::decode_latin1;

use crate::date;

/// The names of all the headers that a page is read by.
#[rustfmt::skip]
pub const NAMES: [&str; 15] = [
    "content-type", "content-encoding", "transfer-encoding", "etag", "last-modified", "date", "link",
    "content-language", "x-robots-tag", "refresh", "content-disposition",
    "content-signal", "content-usage", "tdm-reservation", "tdm-policy",
];
const MAX_VALIDATOR_CHARS: usize = 500;
/// Without a Date header, the server's clock is taken to be at most so many seconds behind ours.
const MAX_CLOCK_ERROR: f64 = 60.0;
/// The start of 1991. Reproducible builds give every version of a file the same earlier date, in 1970 or 1980.
const START_OF_WEB: i64 = 662_688_000;

/// A header's name in lower case, and its value.
pub type Field = (Vec<u8>, Vec<u8>);

/// The ETag and the Last-Modified header.
pub type Validators = (Option<String>, Option<String>);

/// Whether a character is white space. As in Python, the four separators of ASCII count.
pub(crate) fn is_space(letter: char) -> bool {
    letter.is_whitespace() || ('\x1c'..='\x1f').contains(&letter)
}

/// What a Content-Type header says.
#[derive(Default)]
pub struct ContentType {
    /// The type in lower case, such as `text/html`.
    pub media_type: Option<String>,
    /// The label of the charset.
    pub charset: Option<String>,
}

/// A response's headers. Each byte of a value is one Latin-1 character.
#[derive(Clone, Copy)]
pub struct Headers<'a>(pub &'a [Field]);

impl<'a> Headers<'a> {
    pub fn values(self, name: &'static str) -> impl Iterator<Item = Cow<'a, str>> {
        self.0.iter().filter(move |field| field.0 == name.as_bytes()).map(|field| decode_latin1(&field.1))
    }

    fn date(self, name: &'static str) -> Option<i64> {
        date::parse(&self.values(name).next()?)
    }

    /// Returns the type. Of several headers the last wins, as in a browser.
    pub fn content_type(self) -> ContentType {
        let mut found = ContentType::default();
        for value in self.values("content-type") {
            let Some(media_type) = media_type_in(&value) else { continue };
            let earlier_charset = found.charset.filter(|_| found.media_type.as_ref() == Some(&media_type));
            found =
                ContentType { media_type: Some(media_type), charset: charset_in(&value).or(earlier_charset) };
        }
        found.media_type.take_if(|name| name == "unknown/unknown" || name == "application/unknown");
        found
    }

    /// Returns the transfer codings that a transport has not undone, which is all but the chunk framing.
    fn transfer_codings(self) -> Vec<&'static str> {
        let mut found = Vec::new();
        for value in self.values("transfer-encoding") {
            for coding in value.split(',').map(|coding| coding.trim_matches(is_space)) {
                found.extend(
                    ["gzip", "x-gzip", "deflate"].iter().find(|name| coding.eq_ignore_ascii_case(name)),
                );
            }
        }
        found
    }

    /// Returns all the compressions of the body, in the order in which they were applied, with commas between.
    pub fn codings(self) -> String {
        let transfer_codings = self.transfer_codings().into_iter().map(Cow::Borrowed);
        self.values("content-encoding").chain(transfer_codings).collect::<Vec<_>>().join(",")
    }

    /// Returns the validators. One that could not safely be sent back is left out.
    pub fn validators(self) -> Validators {
        let if_sendable = |name| {
            let value = self.values(name).next()?;
            let value = value.trim_matches([' ', '\t']);
            let is_printable = value.bytes().all(|byte| (b' '..=b'~').contains(&byte));
            (is_printable && (1..=MAX_VALIDATOR_CHARS).contains(&value.len())).then(|| value.to_owned())
        };
        (if_sendable("etag"), if_sendable("last-modified"))
    }

    /// Returns those validators that are sure to change with the page, so that a later 304 can be believed.
    ///
    /// A page may change again within the second of its Last-Modified (RFC 9110, section 8.8.2.2). An ETag that
    /// is made from such a date, as nginx's are, is no better.
    pub fn trusted_validators(self, now: f64) -> Validators {
        let (etag, modified) = self.validators();
        let Some(modified_at) = modified.as_deref().and_then(date::parse) else { return (etag, None) };
        let sent_at = self.date("date").filter(|&at| at != 0).map_or(now - MAX_CLOCK_ERROR, |at| at as f64);
        if START_OF_WEB < modified_at && (modified_at as f64) < sent_at {
            return (etag, modified);
        }
        let spellings = [format!("{modified_at:x}"), modified_at.to_string()];
        let is_from_date = |etag: &String| {
            let mut words = etag.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            words.any(|word| spellings.iter().any(|second| word.eq_ignore_ascii_case(second)))
        };
        (etag.filter(|etag| !is_from_date(etag)), None)
    }

    /// Returns the seconds since the page was last modified, or 0 if it does not say.
    pub fn age(self, now: f64) -> f64 {
        self.date("last-modified").filter(|&at| at != 0).map_or(0.0, |at| (now - at as f64).max(0.0))
    }

    /// Hashes the headers that give the page's canonical URL and its language. Jobs store the result, which is
    /// the CRC-32 of the list of their values as Python writes it.
    pub fn hash(self) -> Option<u32> {
        self.values("link").chain(self.values("content-language")).next()?;
        let canonicals = self.values("link").filter(|value| value.to_ascii_lowercase().contains("canonical"));
        let values: Vec<_> =
            canonicals.chain(self.values("content-language")).map(|each| quoted(&each)).collect();
        Some(crc32fast::hash(format!("[{}]", values.join(", ")).as_bytes()))
    }
}

/// Returns the `type/subtype` that a value begins with, in lower case.
fn media_type_in(value: &str) -> Option<String> {
    let value = value.trim_start_matches(|c: char| c.is_ascii() && c.is_whitespace());
    let length_of_name = |text: &str| {
        text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"_!#$&^.+-".contains(byte)).count()
    };
    let type_length = length_of_name(value);
    let subtype_length = length_of_name(value[type_length..].strip_prefix('/')?);
    (type_length > 0 && subtype_length > 0)
        .then(|| value[..=type_length + subtype_length].to_ascii_lowercase())
}

/// Returns what follows a word at the start of a text, in any case, without the white space around the word.
pub(crate) fn after_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (start, rest) = text.trim_start_matches(is_space).split_at_checked(word.len())?;
    start.eq_ignore_ascii_case(word).then(|| rest.trim_start_matches(is_space))
}

fn charset_in(value: &str) -> Option<String> {
    value.split(';').skip(1).find_map(|parameter| {
        let label = after_word(after_word(parameter, "charset")?, "=")?;
        let label = label.strip_prefix(['"', '\'']).unwrap_or(label);
        let label = label.split(|c| is_space(c) || matches!(c, ',' | '"' | '\'')).next()?;
        (!label.is_empty()).then(|| label.to_owned())
    })
}

/// Writes a text of Latin-1 as Python's `repr` does.
fn quoted(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut out = String::from(quote);
    for letter in text.chars() {
        match letter {
            '\\' | '\t' | '\n' | '\r' => out.extend(letter.escape_default()),
            _ if letter == quote => out.extend(['\\', quote]),
            '\0'..' ' | '\x7f'..='\u{a0}' | '\u{ad}' => _ = write!(out, "\\x{:02x}", u32::from(letter)),
            _ => out.push(letter),
        }
    }
    out.push(quote);
    out
}
