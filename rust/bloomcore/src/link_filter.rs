//! The Store's pass over the links of pages. It drops recent repeats, and refuses traps and links that are out
//! of scope.

use crate::aliases;
use crate::links::{self, Link};
use crate::marks::{self, Mark};
use crate::recent_links::{Entry, RecentLinks};
use crate::rules::{Refusal, Rules};
use crate::traps::{self, LinkSource, Traps};
use crate::url::{KeyRules, UrlParts};

/// Links that are out of scope are seldom met twice, so their cache is this many times smaller.
const OUT_OF_SCOPE_DIVISOR: usize = 4;
/// Few packed links are shorter than this.
const SHORT_LINK_BYTES: usize = 48;

/// Links that were found together.
pub struct Found<'a> {
    pub packed: &'a [u8],
    pub depth: u32,
    /// The URL of their page. It is empty for seeds.
    pub page: &'a str,
    /// Whether the page's own path is suspected of growing without end.
    pub path_grows: bool,
}

/// What links are judged by.
pub struct Criteria<'a> {
    pub rules: &'a Rules,
    pub keys: &'a KeyRules,
    pub traps: Option<&'a Traps>,
    /// Whether links that are out of scope go to `Verdicts::out_of_scope`, and not to the other refused ones.
    pub packs_out_of_scope: bool,
}

/// A page's links that are out of scope, in the form that jobs store.
#[derive(Default)]
pub struct OutOfScope {
    /// The mark of each link.
    pub marks: Vec<u8>,
    /// The URLs, as a JSON array. It is empty if there are none.
    pub urls: String,
}

impl OutOfScope {
    fn reserve<'a>(&mut self, urls: impl ExactSizeIterator<Item = &'a str>) {
        self.marks.reserve(urls.len() * size_of::<Mark>());
        self.urls.reserve(urls.map(|url| url.len() + r#"[""]"#.len()).sum());
    }

    fn push(&mut self, mark: Mark, url: &str) {
        self.marks.extend(mark.to_be_bytes());
        let is_first = self.urls.pop().is_none();
        self.urls.push_str(if is_first { "[\"" } else { ",\"" });
        push_escaped(&mut self.urls, url);
        self.urls.push_str("\"]");
    }
}

fn push_escaped(json: &mut String, text: &str) {
    let needs_escape = |byte: u8| byte < b' ' || byte == b'"' || byte == b'\\';
    // A fold has no early exit, so it is vectorized.
    if !text.bytes().fold(false, |any, byte| any | needs_escape(byte)) {
        return json.push_str(text);
    }
    for character in text.chars() {
        match u8::try_from(character) {
            Ok(byte) if needs_escape(byte) => json.push_str(&format!("\\u{byte:04x}")),
            _ => json.push(character),
        }
    }
}

/// What has become of links that were found together. One that was handled recently is in no part.
#[derive(Default)]
pub struct Verdicts<'a> {
    /// The links to follow, packed again.
    pub followed: Vec<u8>,
    /// The refused links, each with the name of its reason.
    pub refused: Vec<(Link<'a>, &'static str)>,
    pub out_of_scope: OutOfScope,
}

pub struct LinkFilter {
    recent: RecentLinks,
    /// These have a cache of their own, since they would soon push all others out of a shared one.
    recent_out_of_scope: RecentLinks,
}

impl LinkFilter {
    pub fn new(slots: usize) -> Self {
        Self {
            recent: RecentLinks::new(slots),
            recent_out_of_scope: RecentLinks::new(slots / OUT_OF_SCOPE_DIVISOR),
        }
    }

    pub fn judge<'a>(&mut self, found: &Found<'a>, criteria: &Criteria) -> Verdicts<'a> {
        let page = UrlParts::of(found.page);
        let traps = criteria.traps.filter(|_| found.depth > 0 && !found.page.is_empty());
        let mut links = Vec::with_capacity(found.packed.len() / SHORT_LINK_BYTES);
        links.extend(links::unpack(found.packed).map(|link| (link, Entry::of(&link, found.depth))));
        let path_grows = found.path_grows
            || (traps.is_some() && traps::links_repeat_path(&page, links.iter().map(|(link, _)| link.url)));
        let source = LinkSource { page, depth: found.depth, path_grows };
        self.recent.preload(links.iter().map(|(_, entry)| entry));
        links.retain(|(_, entry)| !self.recent.has(entry));
        self.recent_out_of_scope.preload(links.iter().map(|(_, entry)| entry));
        let mut verdicts = Verdicts::default();
        if criteria.packs_out_of_scope {
            verdicts.out_of_scope.reserve(links.iter().map(|(link, _)| link.url));
        }
        for (link, entry) in links {
            // A page may have one link twice.
            if self.recent.has(&entry) {
                continue;
            }
            let parts = UrlParts::of(link.url);
            let refusal = refusal_of(&link, &parts, criteria.rules);
            if refusal == Some(Refusal::OutOfScope) && criteria.packs_out_of_scope {
                if !self.recent_out_of_scope.has(&entry) {
                    self.recent_out_of_scope.insert(entry);
                    let mark = aliases::mark(link.key, &criteria.keys.spelling(parts));
                    verdicts.out_of_scope.push(marks::shortened(mark), link.url);
                }
            } else if let Some(refusal) = refusal {
                self.recent.insert(entry);
                verdicts.refused.push((link, refusal.name()));
            } else if let Some(trap) = traps.and_then(|traps| traps.detect(&source, link.url)) {
                // It is not cached, since a link that is a trap on one page may not be one on another.
                verdicts.refused.push((link, trap.name()));
            } else {
                self.recent.insert(entry);
                link.pack(&mut verdicts.followed);
            }
        }
        verdicts
    }
}

/// Adds the scope to what a Fetcher has judged. It grows when a seed redirects, so only the Store knows it.
fn refusal_of(link: &Link, parts: &UrlParts, rules: &Rules) -> Option<Refusal> {
    match link.refusal {
        Some(Refusal::InvalidUrl | Refusal::NotHttp | Refusal::Logout | Refusal::Action) => link.refusal,
        _ if !rules.in_scope(parts) => Some(Refusal::OutOfScope),
        refusal => refusal,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_written_as_json() {
        let mut links = OutOfScope::default();
        links.push(1, "http://a.com/é");
        links.push(2, "http://a.com/?\\\"\n");
        assert_eq!(links.urls, r#"["http://a.com/é","http://a.com/?\u005c\u0022\u000a"]"#);
        assert_eq!(marks::unpack(&links.marks).collect::<Vec<_>>(), [1, 2]);
    }
}
