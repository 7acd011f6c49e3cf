//! Detects crawler traps: links that lead into an endless space of URLs. Each check looks only at a link and
//! the page that holds it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::RangeInclusive;

use crate::url::UrlParts;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    /// The URL is too long.
    Length,
    /// A path segment or a query parameter occurs too often.
    Repeats,
    /// The link steps through a calendar to a date outside the allowed years.
    Calendar,
    /// The link continues a very deep chain of URLs that differ only in their numbers.
    Chain,
    /// The link lengthens a path that keeps growing. It is only a suspicion: each site has an allowance.
    Growth,
    /// The link changes one of several filters of a faceted search. It has an allowance too.
    Parameters,
}

impl Trap {
    /// The reason that is stored in jobs.
    pub fn name(self) -> &'static str {
        match self {
            Self::Length => "url_too_long",
            Self::Repeats => "trap_repeats",
            Self::Calendar => "trap_calendar",
            Self::Chain => "trap_chain",
            Self::Growth => "trap_growth",
            Self::Parameters => "trap_parameters",
        }
    }
}

/// The limits of trap detection. None turns a check off.
#[derive(Clone, Debug, Default)]
pub struct Traps {
    pub max_url_length: Option<usize>,
    pub max_repeats: Option<usize>,
    pub years: Option<RangeInclusive<u32>>,
    pub max_chain: Option<u32>,
    /// Whether `Trap::Growth` and `Trap::Parameters` are reported.
    pub reports_suspects: bool,
}

/// The page that a link was found on.
pub struct LinkSource<'a> {
    pub page: UrlParts<'a>,
    /// The depth of the page's links.
    pub depth: u32,
    /// Whether the page's own path is suspected of growing without end.
    pub path_grows: bool,
}

const PAGING_PARAMS: [&str; 12] =
    ["page", "p", "pg", "paged", "pagenum", "pageno", "page_no", "offset", "start", "from", "skip", "cursor"];
const CALENDAR_WORDS: [&str; 9] =
    ["cal", "calendar", "kalender", "agenda", "date", "day", "week", "month", "year"];
/// A query with at least this many values counts as a faceted search.
const MIN_FACETS: usize = 3;
const WEEKS_PER_YEAR: u32 = 53;
const SECONDS_PER_YEAR: u64 = 31_556_952;

impl Traps {
    /// Returns the kind of trap that a link is, if it is one.
    pub fn detect(&self, source: &LinkSource, url: &str) -> Option<Trap> {
        let link = UrlParts::of(url);
        if self.max_url_length.is_some_and(|limit| url.len() > limit) {
            return Some(Trap::Length);
        }
        if self.max_repeats.is_some_and(|limit| has_repeats(&link, limit)) {
            return Some(Trap::Repeats);
        }
        if !link.same_origin(&source.page) {
            return None;
        }
        let has_same_shape = || shape(link.target).eq(shape(source.page.target));
        // This is a cheap first test. A year has four digits, and a calendar without years is followed for at
        // least a year's worth of weeks.
        let may_be_dated = source.depth > WEEKS_PER_YEAR
            || link.target.as_bytes().windows(4).any(|four| four.iter().all(u8::is_ascii_digit));
        if may_be_dated
            && self
                .years
                .as_ref()
                .is_some_and(|years| has_same_shape() && leaves_calendar(source, &link, years))
        {
            return Some(Trap::Calendar);
        }
        if self.max_chain.is_some_and(|limit| source.depth > limit) && has_same_shape() {
            return Some(Trap::Chain);
        }
        if self.reports_suspects && source.path_grows && link.target.len() > source.page.target.len() {
            return Some(Trap::Growth);
        }
        (self.reports_suspects && changes_one_facet(&source.page, &link)).then_some(Trap::Parameters)
    }
}

fn is_paging(name: &str) -> bool {
    PAGING_PARAMS.iter().any(|paging| paging.eq_ignore_ascii_case(name))
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|b| b.is_ascii_digit())
}

/// Whether a segment or parameter occurs more than `limit` times. A number may occur twice as often, because
/// dates and map tiles repeat numbers legitimately.
fn has_repeats(link: &UrlParts, limit: usize) -> bool {
    let (path, query) = link.path_and_query();
    let pieces = || path.split('/').skip(1).chain(query.split('&').filter(|pair| !pair.is_empty()));
    if pieces().nth(limit).is_none() {
        return false;
    }
    let mut counts = HashMap::new();
    pieces().any(|piece| {
        let count = counts.entry(piece).or_insert(0);
        *count += 1;
        *count > if is_number(piece) { limit.saturating_mul(2) } else { limit }
    })
}

/// Yields the words of a path and query, without numbers and month names.
fn shape(target: &str) -> impl Iterator<Item = &str> {
    target.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty() && !is_month(word))
}

/// Whether a word is an English month name, or the first three or more letters of one.
fn is_month(word: &str) -> bool {
    #[rustfmt::skip]
    const MONTHS: [&[u8]; 12] = [
        b"january", b"february", b"march", b"april", b"may", b"june", b"july", b"august", b"september",
        b"october", b"november", b"december",
    ];
    let word = word.as_bytes();
    let begins = |month: &&[u8]| {
        month[0] == word[0] | 0x20 && month.get(..word.len()).is_some_and(|m| m.eq_ignore_ascii_case(word))
    };
    word.len() >= 3 && MONTHS.iter().any(begins)
}

/// Whether a link moves from the page's year to one outside `years`.
fn leaves_calendar(source: &LinkSource, link: &UrlParts, years: &RangeInclusive<u32>) -> bool {
    let has_calendar_word =
        shape(link.target).any(|word| CALENDAR_WORDS.iter().any(|name| name.eq_ignore_ascii_case(word)));
    match (year(source.page.target, has_calendar_word), year(link.target, has_calendar_word)) {
        (Some(from), Some(to)) => from != to && !years.contains(&to),
        // A calendar without dates, such as `?month=-7`, gets as many steps as `years` has weeks.
        _ => {
            let weeks = years.end().saturating_sub(*years.start()).max(1).saturating_mul(WEEKS_PER_YEAR);
            has_calendar_word && source.depth > weeks && !shape(link.target).any(is_paging)
        }
    }
}

/// Finds the year in a URL. A number counts as one if a month stands beside it or if the URL has a calendar
/// word.
fn year(target: &str, has_calendar_word: bool) -> Option<u32> {
    let target = target.replace("%2F", "/").replace("%2f", "/");
    let words: Vec<_> =
        target.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty()).collect();
    let is_numbered_month = |text: &str| text.len() <= 2 && matches!(text.parse(), Ok(1..=12));
    words.iter().enumerate().filter(|(_, word)| is_number(word)).find_map(|(at, number)| {
        let (before, after) = (&words[at.saturating_sub(2)..at], words.get(at + 1));
        let has_month = after.is_some_and(|word| is_numbered_month(word) || is_month(word))
            || before.last().is_some_and(|word| is_month(word) || *word == "y")
            || (before.len() == 2 && before.iter().all(|word| word.len() <= 2 && is_number(word)));
        let year = match number.len() {
            _ if before.last().is_some_and(|word| is_paging(word) || *word == "id") => return None,
            4 if has_calendar_word || has_month => number.parse(),
            6 | 8 if has_calendar_word && is_numbered_month(&number[4..6]) => number[..4].parse(),
            9 | 10 if has_calendar_word => {
                number.parse::<u64>().map(|seconds| 1970 + (seconds / SECONDS_PER_YEAR) as u32)
            }
            _ => return None,
        };
        year.ok().filter(|year| (1800..2200).contains(year))
    })
}

/// Whether a link equals its page with one of several filters added, changed or removed.
fn changes_one_facet(page: &UrlParts, link: &UrlParts) -> bool {
    let ((path, before), (link_path, after)) = (page.path_and_query(), link.path_and_query());
    if path != link_path || after.is_empty() {
        return false;
    }
    let (before, after) = (facets(before), facets(after));
    let names: HashSet<_> = before.keys().chain(after.keys()).collect();
    after.values().map(Vec::len).sum::<usize>() >= MIN_FACETS
        && names.into_iter().filter(|&name| before.get(name) != after.get(name)).count() == 1
}

/// Returns the values of each query parameter that is not for pagination. A list such as `red,blue` counts as
/// several values.
pub fn facets(query: &str) -> BTreeMap<&str, Vec<&str>> {
    let mut facets = BTreeMap::<_, Vec<_>>::new();
    for (name, value) in query.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, ""))) {
        if !name.is_empty() && !is_paging(name) {
            let values = value.split([',', '|']).flat_map(|v| v.split("%2C")).flat_map(|v| v.split("%7C"));
            facets.entry(name).or_default().extend(values);
        }
    }
    facets
}

/// Whether a page links to two subdirectories whose names are already in its own path. That happens when a
/// site serves the same page, with relative links, at every path.
pub fn links_repeat_path<'a>(page: &UrlParts, links: impl Iterator<Item = &'a str>) -> bool {
    let directory = crate::rules::directory(page);
    if directory.split('/').filter(|segment| !is_number(segment)).count() < 2 {
        return false;
    }
    let start = [page.scheme, page.authority, directory].concat();
    let subdirectories = links
        .filter_map(|url| url.strip_prefix(&start)?.split('?').next()?.split_once('/'))
        .map(|(name, _)| name);
    let mut repeated = subdirectories
        .filter(|name| !is_number(name) && directory.split('/').any(|segment| segment == *name));
    repeated.next().is_some_and(|first| repeated.any(|other| other != first))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn traps_are_told_from_ordinary_links() {
        use Trap::*;
        let years = Some(2006..=2028);
        let traps = Traps {
            max_url_length: Some(99),
            max_repeats: Some(3),
            years,
            max_chain: Some(10_000),
            reports_suspects: true,
        };
        for (page, link, depth, verdict) in [
            ("/", "/a/b/a/b/a/b/", 1, None),
            ("/", "/a/b/a/b/a/b/a", 1, Some(Repeats)),
            ("/", "/2020/01/01/01/01/01", 1, None),
            ("/", "/x?a=1&a=1&a=1&a=1", 1, Some(Repeats)),
            ("/e/2028/12", "/e/2029/1", 9, Some(Calendar)),
            ("/e/2006-01-01", "/e/2005-12-31", 9, Some(Calendar)),
            ("/e/december-2028", "/e/january-2029", 9, Some(Calendar)),
            ("/e?d=12%2F31%2F2028", "/e?d=01%2F01%2F2029", 9, Some(Calendar)),
            ("/e?year=2028", "/e?year=2029", 9, Some(Calendar)),
            ("/e?date=20281231", "/e?date=20290101", 9, Some(Calendar)),
            ("/cal?t=1850000000", "/cal?t=1890000000", 9, Some(Calendar)),
            ("/cal?month=-1166", "/cal?month=-1167", 1167, Some(Calendar)),
            ("/archive/", "/archive/1851/09", 1, None),
            ("/1851/09", "/1851/10", 2, None),
            ("/1851/12/one-story", "/1852/01/another", 3, None),
            ("/item/2099", "/item/2100", 9, None),
            ("/list?page=2099", "/list?page=2100", 2100, None),
            ("/list?cat=5&page=2099", "/list?cat=5&page=2100", 2100, None),
            ("/c/5/page/2099", "/c/5/page/2100", 2100, None),
            ("/agenda?page=2099", "/agenda?page=2100", 2100, None),
            ("/e?y=2028&m=12", "/e?y=2029&m=1", 9, Some(Calendar)),
            ("/list?page=10000", "/list?page=10001", 10_001, Some(Chain)),
            ("/l?a=1&b=2", "/l?a=1&b=2&c=3", 3, Some(Parameters)),
            ("/l?a=1,2&page=7", "/l?a=1,2,3", 3, Some(Parameters)),
            ("/l?a=1&b=2&c=3", "/l?a=1&b=2&c=3&page=2", 3, None),
            ("/l?lang=de&route=list&id=1", "/l?lang=de&route=item&id=7", 3, None),
        ] {
            let (page, link) = (format!("http://a.com{page}"), format!("http://a.com{link}"));
            let source = LinkSource { page: UrlParts::of(&page), depth, path_grows: false };
            assert_eq!(traps.detect(&source, &link), verdict, "{link}");
            assert_eq!(Traps::default().detect(&source, &link), None);
        }
    }
}
