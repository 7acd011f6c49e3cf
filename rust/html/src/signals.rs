//! Collects the headers and meta tags in which a page says what it may be used for.
//!
//! They are kept as they were written, and are interpreted only when a record is read. Jobs store the text, which
//! has a line such as `header tdm-reservation: 1` or `meta robots: noai` for each.

use crate::headers::Headers;

/// The headers and meta tags that say nothing else.
const NAMES: [&str; 4] = ["content-signal", "content-usage", "tdm-reservation", "tdm-policy"];
/// The instructions to robots that are about usage.
const DIRECTIVES: [&str; 2] = ["noai", "noimageai"];
const MAX_VALUE_CHARS: usize = 2000;
/// Each name has its own limit, so that many values of one cannot displace another.
const MAX_VALUES_OF_A_NAME: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Header,
    Meta,
}

#[derive(Clone, PartialEq)]
struct Signal {
    source: Source,
    name: &'static str,
    value: String,
}

/// The distinct signals of a page, in the order in which they were added.
#[derive(Default)]
pub struct Signals(Vec<Signal>);

/// Returns the name in lower case, if it is that of a signal.
pub fn known_name(name: &[u8]) -> Option<&'static str> {
    NAMES.into_iter().find(|known| name.eq_ignore_ascii_case(known.as_bytes()))
}

impl Signals {
    pub fn of_headers(headers: Headers) -> Self {
        let mut signals = Self::default();
        for name in NAMES {
            headers.values(name).for_each(|value| signals.add(Source::Header, name, &value));
        }
        for value in headers.values("x-robots-tag") {
            signals.add_directives(Source::Header, "x-robots-tag", &value);
        }
        signals
    }

    pub fn add(&mut self, source: Source, name: &'static str, value: &str) {
        if self.0.iter().filter(|each| (each.source, each.name) == (source, name)).count()
            >= MAX_VALUES_OF_A_NAME
        {
            return;
        }
        let on_one_line = value.trim().chars().map(|letter| if letter.is_control() { ' ' } else { letter });
        let signal = Signal { source, name, value: on_one_line.take(MAX_VALUE_CHARS).collect() };
        if !self.0.contains(&signal) {
            self.0.push(signal);
        }
    }

    /// Adds a list of instructions to robots, if one of them is about usage.
    pub fn add_directives(&mut self, source: Source, name: &'static str, value: &str) {
        let is_about_usage = |word: &str| DIRECTIVES.iter().any(|known| word.eq_ignore_ascii_case(known));
        if value.split(|letter: char| !letter.is_ascii_alphanumeric()).any(is_about_usage) {
            self.add(source, name, value);
        }
    }

    pub fn extend(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }

    /// Returns the text that a job stores, or None if there are no signals. It is sorted by source and name.
    pub fn text(&self) -> Option<String> {
        let line = |Signal { source, name, value }: &Signal| match source {
            Source::Header => format!("header {name}: {value}"),
            Source::Meta => format!("meta {name}: {value}"),
        };
        let mut sorted: Vec<_> = self.0.iter().collect();
        sorted.sort_by_key(|signal| (signal.source, signal.name));
        (!sorted.is_empty()).then(|| sorted.into_iter().map(line).collect::<Vec<_>>().join("\n"))
    }
}
