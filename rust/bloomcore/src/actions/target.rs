//! A URL's path and query, decoded and split into the parts that may be verbs, tokens or ids.

use percent_encoding::percent_decode_str;

use super::words::{self, *};

/// Only so many segments and parameters are read, so that a link's cost is bounded.
const MAX_PARTS: usize = 64;

pub struct Parameter {
    pub name: String,
    pub value: String,
    /// The words of the name.
    pub words: Vec<String>,
}

impl Parameter {
    pub fn new(name: &str, value: &str) -> Self {
        Self { name: name.into(), value: value.into(), words: words::split(name) }
    }

    pub fn is_named(&self, names: &Words) -> bool {
        self.words.last().is_some_and(|word| names.has(word))
    }

    pub fn holds_free_text(&self) -> bool {
        self.is_named(&FREE_TEXT)
    }

    pub fn is_named_as_id(&self) -> bool {
        self.words.last().is_some_and(|word| word.ends_with("id")) && !self.is_session_id()
    }

    /// Whether it is a session id. That stands in for a cookie, so it is in every link of a site that uses
    /// one.
    pub fn is_session_id(&self) -> bool {
        let name = self.words.concat();
        name.ends_with("sid") || name.contains("sess") && name != "sesskey" || name == "zenid"
    }

    /// Whether it picks out one thing, as `post=7` does and `limit=50` does not.
    fn is_object_id(&self) -> bool {
        let is_position = self.is_named(&POSITIONS) || self.is_named(&READING) || self.holds_free_text();
        let is_version = matches!(self.name.as_str(), "v" | "ver" | "version");
        let is_nonzero_number = is_number(&self.value) && self.value != "0";
        (self.is_named_as_id() && is_id(&self.value)) || (is_nonzero_number && !is_position && !is_version)
    }
}

pub struct Target {
    /// The path's segments that are not empty.
    pub segments: Vec<String>,
    pub parameters: Vec<Parameter>,
}

impl Target {
    /// Splits and decodes a path and query. The route of a single-page application, after the `#`, counts as
    /// a part of the path.
    pub fn parse(target: &str) -> Self {
        let mut parsed = Self { segments: Vec::new(), parameters: Vec::new() };
        for part in target.split('#') {
            let (path, query) = part.split_once('?').unwrap_or((part, ""));
            let segments = path.split('/').filter_map(|segment| segment.split(';').next());
            for segment in segments.filter(|segment| !segment.is_empty()).take(MAX_PARTS) {
                parsed.segments.push(percent_decode_str(segment).decode_utf8_lossy().into_owned());
            }
            let pairs = query.split(';').flat_map(|pairs| form_urlencoded::parse(pairs.as_bytes()));
            parsed
                .parameters
                .extend(pairs.take(MAX_PARTS).map(|(name, value)| Parameter::new(&name, &value)));
        }
        parsed
    }

    /// Whether the path ends in the name of a document, an image, a style sheet or the like.
    pub fn is_file(&self) -> bool {
        self.segments.last().is_some_and(|last| is_file_name(last))
    }

    pub fn has_id_in_query(&self) -> bool {
        self.parameters.iter().any(Parameter::is_object_id)
    }

    pub fn has_id_in_path(&self) -> bool {
        (0..self.segments.len()).any(|at| self.is_id_at(at))
    }

    /// Whether a segment of the path is an id. The year, month and day in `/2020/05/17/title` are not.
    pub fn is_id_at(&self, at: usize) -> bool {
        let Some(segment) = self.segments.get(at) else { return false };
        let is_year = |text: &String| matches!(text.parse(), Ok(1990..=2099));
        let is_in_date = segment.len() == 2 && self.segments[at.saturating_sub(2)..at].iter().any(is_year);
        is_id(segment) && !is_in_date
    }

    /// Whether the segments before this one show that it is the title of a page.
    pub fn is_title_at(&self, at: usize) -> bool {
        let Some(parent) = at.checked_sub(1).map(|before| self.segments[before].to_lowercase()) else {
            return false;
        };
        // A wiki's special pages, such as `Special:UserLogout`, are functions and not titles.
        if self.is_id_at(at - 1) || self.segments[at].contains(':') || is_script(&self.segments[at]) {
            return false;
        }
        let is_in_manual = self.segments[..at].iter().any(|each| MANUALS.has(&each.to_lowercase()));
        is_in_manual || COLLECTIONS.has(&parent) || parent.contains(':') || is_number(&parent)
    }
}

pub fn is_script(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| SCRIPT_EXTENSIONS.has(&extension.to_lowercase()))
}

pub fn is_file_name(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| FILE_EXTENSIONS.has(&extension.to_lowercase()))
}

pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn is_uuid(text: &str) -> bool {
    text.len() == 36 && uuid::Uuid::try_parse(text).is_ok()
}

fn is_id(text: &str) -> bool {
    is_number(text) || is_uuid(text) || looks_random(text, 8)
}

/// Whether a text looks like the output of a hash function or a random generator, and not like words.
pub fn looks_random(text: &str, min_length: usize) -> bool {
    // Some sites use the session's cookie as their token, and a crawl has put a placeholder in its place.
    if text.starts_with("REDACTED-") {
        return true;
    }
    if text.len() < min_length
        || !text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_+/=.:~\\ ".contains(&b))
    {
        return false;
    }
    let (mut letters_and_digits, mut digit_changes, mut case_changes) = (0, 0, 0);
    for run in text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()) {
        let is_hex = run.iter().all(u8::is_ascii_hexdigit) && !run.iter().all(u8::is_ascii_digit);
        if is_hex && run.len() >= min_length && run.iter().any(u8::is_ascii_digit) {
            return true;
        }
        letters_and_digits += run.len();
        for pair in run.windows(2) {
            if pair[0].is_ascii_digit() != pair[1].is_ascii_digit() {
                digit_changes += 1;
            } else if pair[0].is_ascii_uppercase() != pair[1].is_ascii_uppercase() {
                case_changes += 1;
            }
        }
    }
    let has_many_digits = digit_changes >= 3 && 6 * digit_changes >= letters_and_digits;
    has_many_digits || 3 * (digit_changes + case_changes) > letters_and_digits
}
