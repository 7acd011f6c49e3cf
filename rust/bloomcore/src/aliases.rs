//! Finds aliases with the seen set. An alias is a link that has the key of an earlier one, its twin, but another
//! spelling (see `KeyRules::spelling`).
//!
//! The set holds a mark for each spelling of a key. The mark of a link without a spelling is its key, so a URL takes
//! one entry, with or without a trailing slash. Any other spelling cannot be named by a later link that looks for a
//! twin, so if it comes first, it also adds the mark `OTHER`. Jobs store the marks.

use crate::hash;
use crate::links::{self, Link};
use crate::seen::{Error, Set};
use crate::url::{KeyRules, UrlParts};

const SLASH: &[u8] = b"/";
const OTHER: &[u8] = b"*";

/// Returns the key of a request that has `key` too, but must be kept apart from it because of `difference`.
pub fn variant_key(key: u128, difference: &[u8]) -> u128 {
    hash(&[&key.to_le_bytes(), difference].concat())
}

/// Returns the mark of a key in one spelling.
pub fn mark(key: u128, spelling: &[u8]) -> u128 {
    if spelling.is_empty() { key } else { !variant_key(key, spelling) }
}

/// Returns the marks of which the set has one if it has seen the key in any spelling.
pub fn first_marks(key: u128) -> [u128; 3] {
    [key, mark(key, SLASH), mark(key, OTHER)]
}

#[derive(Default)]
pub struct Admitted<'a> {
    /// The links whose keys are new.
    pub new: Vec<Link<'a>>,
    /// The links of which only the spelling is new.
    pub aliases: Vec<Link<'a>>,
    /// All that was added to the set.
    pub marks: Vec<u128>,
}

/// Adds packed links to the set.
pub fn admit<'a>(seen: &mut impl Set, packed: &'a [u8], rules: &KeyRules) -> Result<Admitted<'a>, Error> {
    let links: Vec<_> = links::unpack(packed)
        .map(|link| (link, mark(link.key, &rules.spelling(UrlParts::of(link.url)))))
        .collect();
    // Most links are repeats. They are sorted out in one pass, which prefetches.
    let were_seen = seen.contains_many(&links.iter().map(|&(_, own)| own).collect::<Vec<_>>());
    let mut admitted = Admitted::default();
    for ((link, own), was_seen) in links.into_iter().zip(were_seen) {
        if was_seen {
            continue;
        }
        let firsts = first_marks(link.key);
        let has_twin = firsts.iter().any(|&first| seen.contains(first));
        if !seen.insert(own)? {
            continue;
        }
        admitted.marks.push(own);
        if has_twin {
            admitted.aliases.push(link);
            continue;
        }
        admitted.new.push(link);
        if !firsts.contains(&own) && seen.insert(mark(link.key, OTHER))? {
            admitted.marks.push(mark(link.key, OTHER));
        }
    }
    Ok(admitted)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::seen::{Mode, SeenSet};

    #[test]
    fn whichever_spelling_comes_first_is_new_and_each_other_is_an_alias_once() {
        let spellings = ["", "/", "//", "?session=1", "?session=2", "/?session=1"];
        for first in 0..spellings.len() {
            let mut rules = KeyRules::default();
            let mut packed = Vec::new();
            for ending in spellings.iter().cycle().skip(first).take(2 * spellings.len()) {
                let url = &format!("http://a.com/x{ending}");
                Link { refusal: None, key: hash(rules.key_of(UrlParts::of(url))), url }.pack(&mut packed);
            }
            let mut seen = SeenSet::new(Mode::Exact, None, 1e-6).unwrap();
            let admitted = admit(&mut seen, &packed, &rules).unwrap();
            let new: Vec<_> = admitted.new.iter().map(|link| link.url).collect();
            assert_eq!(new, [format!("http://a.com/x{}", spellings[first])]);
            assert_eq!(admitted.aliases.len(), spellings.len() - 1);
            assert_eq!(admitted.marks.len() as u64, seen.count());
            assert!(admit(&mut seen, &packed, &rules).unwrap().marks.is_empty());
        }
    }

    #[test]
    fn a_spelling_is_what_the_key_leaves_out_on_a_guess() {
        let spelling =
            |rules: &KeyRules, target| rules.spelling(UrlParts::of(&format!("http://a.com{target}")));
        let usual = KeyRules::default();
        assert_eq!(spelling(&usual, "/a/?b=1&SESSION=%32&utm_id=3#/c/"), b"/?SESSION=2");
        assert_eq!(spelling(&usual, "/?utm_id=3"), b"");
        assert_eq!(spelling(&KeyRules::new(&["session".into()], &[], true), "/a/?session=2"), b"");
    }
}
