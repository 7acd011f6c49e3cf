//! Resolves, filters and keys a page's links, and packs them into the form that the actors exchange.
//!
//! A packed link is a refusal code (1 byte, 0 to follow the link), the hash of its key (16 bytes), the URL's
//! length (4 bytes) and the URL. Numbers are little-endian. Jobs store this form.

use encoding_rs::Encoding;
use foldhash::{HashSet, HashSetExt};
use memchr::memchr;

use crate::robots::Robots;
use crate::rules::{Refusal, Rules};
use crate::url::{Base, KeyRules, UrlError, UrlParts};
use crate::{actions, hash};

/// How much is kept of an href that is not an http(s) URL. A `data:` URL can run to megabytes.
const MAX_REFUSED_CHARS: usize = 200;
/// A longer link counts as invalid, whatever the settings allow.
pub const MAX_URL_BYTES: usize = 64 * 1024;
/// The limit on a page's packed bytes, per allowed link. Without it, a small page with a long `<base>` could
/// resolve to gigabytes.
const MAX_MEAN_LINK_BYTES: usize = 300;
/// Memory is reserved for at most so many links, of this length each.
const MAX_EXPECTED_LINKS: usize = 1000;
const USUAL_LINK_BYTES: usize = 80;

/// A link in the form in which it is packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link<'a> {
    pub refusal: Option<Refusal>,
    pub key: u128,
    pub url: &'a str,
}

impl Link<'_> {
    #[inline]
    pub fn pack(&self, out: &mut Vec<u8>) {
        out.push(self.refusal.map_or(0, |refusal| refusal as u8));
        out.extend(self.key.to_le_bytes());
        out.extend((self.url.len() as u32).to_le_bytes());
        out.extend(self.url.as_bytes());
    }
}

/// Yields the links in packed bytes.
pub fn unpack(mut packed: &[u8]) -> impl Iterator<Item = Link<'_>> {
    std::iter::from_fn(move || {
        let (code, rest) = packed.split_first()?;
        let (key, rest) = rest.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let (url, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        packed = rest;
        let url = str::from_utf8(url).ok()?;
        Some(Link { refusal: Refusal::from_code(*code), key: u128::from_le_bytes(*key), url })
    })
}

/// Hashes the set of the keys of those packed links that are not refused. Their order does not count.
pub fn hash_of_set(packed: &[u8]) -> u64 {
    let mut keys: Vec<_> =
        unpack(packed).filter(|link| link.refusal.is_none()).map(|link| link.key as u64).collect();
    keys.sort_unstable();
    keys.dedup();
    keys.into_iter().fold(0, u64::wrapping_add)
}

/// Hashes a key within a namespace. Pages use the empty one, and no key in another can equal a page's.
pub fn key_in(space: &str, key: &[u8]) -> u128 {
    if space.is_empty() { hash(key) } else { hash(&[space.as_bytes(), b" ", key].concat()) }
}

/// The page that links were found on.
pub struct Source<'a> {
    pub url: &'a str,
    pub base_href: Option<&'a str>,
    pub encoding: &'static Encoding,
    /// The robots.txt of the page's own origin.
    pub robots: Option<&'a Robots>,
    pub max_links: usize,
    /// The namespace of the links' keys.
    pub space: &'a str,
    /// Whether the user's code has asked for these URLs.
    pub is_requested: bool,
}

impl Source<'_> {
    /// The URL against which the page's links are resolved.
    pub fn base(&self) -> Result<Base, UrlError> {
        let page = Base::parse(self.url)?;
        Ok(self.base_href.and_then(|href| page.rebase(href, self.encoding).ok()).unwrap_or(page))
    }
}

/// Packs each distinct link of a page once. Each href comes with whether it is marked `nofollow`.
///
/// Also returns whether all links were packed. If the page has too many, only the first ones are.
pub fn extract<'h>(
    source: &Source,
    hrefs: impl Iterator<Item = (&'h str, bool)>,
    rules: &Rules,
    keys: &mut KeyRules,
) -> Result<(Vec<u8>, bool), UrlError> {
    let base = source.base()?;
    let page_parts = UrlParts::of(source.url);
    let expected = hrefs.size_hint().0.min(MAX_EXPECTED_LINKS);
    let mut seen_hrefs = HashSet::with_capacity(expected);
    let mut packed = Vec::with_capacity(expected * USUAL_LINK_BYTES);
    let mut url = String::new();
    for (href, nofollow) in hrefs {
        // The fragment is dropped but its "#" is kept. Otherwise the spaces before it would be trimmed.
        let target = memchr(b'#', href.as_bytes()).map_or(href, |mark| &href[..=mark]);
        if !seen_hrefs.insert((target, nofollow)) {
            continue;
        }
        if seen_hrefs.len() > source.max_links
            || packed.len() > source.max_links.saturating_mul(MAX_MEAN_LINK_BYTES)
        {
            return Ok((packed, false));
        }
        match base.join_into(target, source.encoding, &mut url) {
            Ok(()) if url.len() <= MAX_URL_BYTES => {
                let parts = UrlParts::of(&url);
                let robots = source.robots.filter(|_| parts.same_origin(&page_parts));
                let by_rules =
                    if source.is_requested { rules.refusal_of_request(&url) } else { rules.refusal(&url) };
                let refusal = if nofollow && !by_rules.is_some_and(Refusal::prevents_harm) {
                    Some(Refusal::Nofollow)
                } else {
                    by_rules.or_else(|| robots?.disallowing_rule(parts.target).map(|_| Refusal::Robots))
                };
                Link { refusal, key: key_in(source.space, keys.key_of(parts)), url: &url }.pack(&mut packed);
            }
            other => {
                let refusal =
                    if other == Err(UrlError::NotHttp) { Refusal::NotHttp } else { Refusal::InvalidUrl };
                let url = href.char_indices().nth(MAX_REFUSED_CHARS).map_or(href, |(end, _)| &href[..end]);
                Link { refusal: Some(refusal), key: hash(url.as_bytes()), url }.pack(&mut packed);
            }
        }
    }
    Ok((packed, true))
}

/// Refuses those packed links as actions that are among `buttons`, or that have one of the `tokens`.
pub fn refuse_actions(packed: &[u8], buttons: &HashSet<&str>, tokens: &HashSet<String>) -> Vec<u8> {
    let mut judged = Vec::with_capacity(packed.len());
    for link in unpack(packed) {
        let target = UrlParts::of(link.url).target;
        let is_url = !matches!(link.refusal, Some(Refusal::InvalidUrl | Refusal::NotHttp));
        let acts = buttons.contains(link.url) || actions::has_any_token(target, tokens);
        let refusal =
            if is_url && acts && !actions::is_logout(target) { Some(Refusal::Action) } else { link.refusal };
        Link { refusal, ..link }.pack(&mut judged);
    }
    judged
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::Scope;

    #[test]
    fn one_call_resolves_filters_and_keys() {
        let robots = Robots::parse(b"User-agent: *\nDisallow: /private", "fastcrawl");
        let url = "http://a.com/x/y";
        let source = Source {
            url,
            base_href: Some("/docs/"),
            encoding: encoding_rs::UTF_8,
            robots: Some(&robots),
            max_links: 9,
            space: "",
            is_requested: false,
        };
        let mut rules = Rules::new(Scope::Host, &[], &[]).unwrap();
        rules.add_root(&UrlParts::of(url));
        let hrefs = ["p#1", "p#2", "http://[oops", "mailto:x", "//b.com", "/private", "p/?utm_id=1"];
        let packed =
            extract(&source, hrefs.map(|h| (h, false)).into_iter(), &rules, &mut KeyRules::default());
        let (packed, _) = packed.unwrap();
        let links: Vec<_> = unpack(&packed).collect();
        let verdicts: Vec<_> = links.iter().map(|link| (link.url, link.refusal)).collect();
        assert_eq!(
            verdicts,
            [
                ("http://a.com/docs/p", None),
                ("http://[oops", Some(Refusal::InvalidUrl)),
                ("mailto:x", Some(Refusal::NotHttp)),
                ("http://b.com/", Some(Refusal::OutOfScope)),
                ("http://a.com/private", Some(Refusal::Robots)),
                ("http://a.com/docs/p/?utm_id=1", None),
            ]
        );
        assert_eq!(links[0].key, links[5].key);
    }
}
