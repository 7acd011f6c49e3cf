//! Links that lead into an endless space of URLs. All is judged from a link and the page that holds it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::RangeInclusive;

use crate::url::Parts;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    Length,
    Repeats,
    Calendar,
    Chain,
    /// This and the next are only suspicions: each site has an allowance of them.
    Growth,
    Parameters,
}

impl Trap {
    /// Stored in jobs.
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

/// The limits. None lifts one.
#[derive(Clone, Debug, Default)]
pub struct Traps {
    pub url_length: Option<usize>,
    pub repeats: Option<usize>,
    pub years: Option<RangeInclusive<u32>>,
    pub chain: Option<u32>,
    pub suspects: bool,
}

/// A page, and the depth of its links.
pub struct Step<'a> {
    pub page: Parts<'a>,
    pub depth: u32,
    /// Whether a longer link would go on with a path that has been growing.
    pub grows: bool,
}

const PAGING: [&str; 12] =
    ["page", "p", "pg", "paged", "pagenum", "pageno", "page_no", "offset", "start", "from", "skip", "cursor"];
const CALENDAR: [&str; 9] = ["cal", "calendar", "kalender", "agenda", "date", "day", "week", "month", "year"];
const FACETS: usize = 3;

impl Traps {
    pub fn judge(&self, step: &Step, url: &str) -> Option<Trap> {
        let link = Parts::of(url);
        if self.url_length.is_some_and(|most| url.len() > most) {
            return Some(Trap::Length);
        }
        if self.repeats.is_some_and(|most| repeats(&link, most)) {
            return Some(Trap::Repeats);
        }
        if !link.same_origin(&step.page) {
            return None;
        }
        let is_a_step = || shape(link.target).eq(shape(step.page.target));
        // A year has four digits, and a calendar with none ends only after a year's weeks at the least.
        let may_be_dated = step.depth > 53
            || link.target.as_bytes().windows(4).any(|four| four.iter().all(u8::is_ascii_digit));
        if may_be_dated
            && self.years.as_ref().is_some_and(|years| is_a_step() && leaves_calendar(step, &link, years))
        {
            return Some(Trap::Calendar);
        }
        if self.chain.is_some_and(|most| step.depth > most) && is_a_step() {
            return Some(Trap::Chain);
        }
        if self.suspects && step.grows && link.target.len() > step.page.target.len() {
            return Some(Trap::Growth);
        }
        (self.suspects && turns_one_facet(&step.page, &link)).then_some(Trap::Parameters)
    }
}

fn is_paging(name: &str) -> bool {
    PAGING.iter().any(|paging| paging.eq_ignore_ascii_case(name))
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|b| b.is_ascii_digit())
}

/// Numbers may come twice as often: dates and map tiles repeat them honestly.
fn repeats(link: &Parts, most: usize) -> bool {
    let (path, query) = link.path_and_query();
    let pieces = || path.split('/').skip(1).chain(query.split('&').filter(|pair| !pair.is_empty()));
    if pieces().nth(most).is_none() {
        return false;
    }
    let mut counts = HashMap::new();
    pieces().any(|piece| {
        let count = counts.entry(piece).or_insert(0);
        *count += 1;
        *count > if is_number(piece) { most.saturating_mul(2) } else { most }
    })
}

/// A target's words, less numbers and the names of months.
fn shape(target: &str) -> impl Iterator<Item = &str> {
    target.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty() && !is_month(word))
}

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

fn leaves_calendar(step: &Step, link: &Parts, years: &RangeInclusive<u32>) -> bool {
    let is_named = shape(link.target).any(|word| CALENDAR.iter().any(|name| name.eq_ignore_ascii_case(word)));
    match (year(step.page.target, is_named), year(link.target, is_named)) {
        (Some(from), Some(to)) => from != to && !years.contains(&to),
        // With no date to go by, as in ?month=-7, it ends after as many steps as there are weeks.
        _ => {
            let weeks = years.end().saturating_sub(*years.start()).max(1).saturating_mul(53);
            is_named && step.depth > weeks && !shape(link.target).any(is_paging)
        }
    }
}

/// A number counts as a year if a month stands beside it, or if the URL speaks of a calendar.
fn year(target: &str, is_named: bool) -> Option<u32> {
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
            4 if is_named || has_month => number.parse(),
            6 | 8 if is_named && is_numbered_month(&number[4..6]) => number[..4].parse(),
            9 | 10 if is_named => number.parse::<u64>().map(|seconds| 1970 + (seconds / 31_556_952) as u32),
            _ => return None,
        };
        year.ok().filter(|year| (1800..2200).contains(year))
    })
}

/// Whether a link is its page with one filter of several added, changed or taken away.
fn turns_one_facet(page: &Parts, link: &Parts) -> bool {
    let ((path, before), (same_path, after)) = (page.path_and_query(), link.path_and_query());
    if path != same_path || after.is_empty() {
        return false;
    }
    let (before, after) = (facets(before), facets(after));
    let names: HashSet<_> = before.keys().chain(after.keys()).collect();
    after.values().map(Vec::len).sum::<usize>() >= FACETS
        && names.into_iter().filter(|&name| before.get(name) != after.get(name)).count() == 1
}

/// The values of each parameter that does not page. A list such as `red,blue` is several.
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

/// Whether a page offers again two of the turns by which it was reached. That is how a site looks that
/// gives every path the same page, with relative links.
pub fn echoes<'a>(page: &Parts, links: impl Iterator<Item = &'a str>) -> bool {
    let folder = crate::rules::folder(page);
    let start = [page.scheme, page.authority, folder].concat();
    let turns = links.filter_map(|url| url.strip_prefix(&start)?.split('?').next()?.split_once('/'));
    let mut again =
        turns.map(|(turn, _)| turn).filter(|turn| !is_number(turn) && folder.split('/').any(|s| s == *turn));
    again.next().is_some_and(|first| again.any(|other| other != first))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps() {
        use Trap::*;
        let years = Some(2006..=2028);
        let traps =
            Traps { url_length: Some(99), repeats: Some(3), years, chain: Some(10_000), suspects: true };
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
            let step = Step { page: Parts::of(&page), depth, grows: false };
            assert_eq!(traps.judge(&step, &link), verdict, "{link}");
            assert_eq!(Traps::default().judge(&step, &link), None);
        }
    }
}
