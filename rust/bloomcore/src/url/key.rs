//! Normalizes a URL into its key, the form that answers "seen before?". A key is never requested.

use memchr::{memchr, memchr2};

use super::fast_path;
use super::parts::UrlParts;
use super::resolve::{UrlError, resolve};

/// Calls `test` with the first 16 bytes of a parameter's name, in lower case.
fn in_lower_case(name: &[u8], test: impl Fn(&[u8]) -> bool) -> bool {
    let mut lower = [0; 16];
    let length = name.len().min(lower.len());
    lower[..length].copy_from_slice(&name[..length]);
    lower.make_ascii_lowercase();
    test(&lower[..length])
}

/// Whether a name in lower case is that of a parameter which identifies a campaign or a click.
fn names_campaign(name: &[u8]) -> bool {
    name.starts_with(b"utm_")
        || matches!(
            name,
            b"gclid"
                | b"gclsrc"
                | b"gbraid"
                | b"wbraid"
                | b"dclid"
                | b"gad_source"
                | b"srsltid"
                | b"_ga"
                | b"_gl"
                | b"fbclid"
                | b"igshid"
                | b"msclkid"
                | b"yclid"
                | b"twclid"
                | b"ttclid"
                | b"mc_cid"
                | b"mc_eid"
                | b"mkt_tok"
                | b"_hsenc"
                | b"_hsmi"
        )
}

/// Whether a name in lower case is that of a parameter which usually identifies a visitor. That is a guess:
/// `?session=12` may be a session of a conference.
fn names_session(name: &[u8]) -> bool {
    name.starts_with(b"aspsessionid")
        || matches!(name, b"session" | b"sessionid" | b"jsessionid" | b"phpsessid")
}

fn name_of(param: &[u8]) -> &[u8] {
    &param[..memchr(b'=', param).unwrap_or(param.len())]
}

/// Whether a fetch URL has a parameter such as `utm_source`.
pub fn has_campaign(url: UrlParts) -> bool {
    let (_, query) = url.split_route().0.path_and_query();
    query.split('&').any(|param| in_lower_case(name_of(param.as_bytes()), names_campaign))
}

/// Whether any of `patterns` matches `name`. A pattern is a name, or a prefix followed by `*`.
fn matches_any(patterns: &[Vec<u8>], name: &[u8]) -> bool {
    patterns.iter().any(|pattern| match pattern.strip_suffix(b"*") {
        Some(prefix) => name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix)),
        None => name.eq_ignore_ascii_case(pattern),
    })
}

/// The options for making keys. It owns its buffers, so that making a key allocates nothing.
#[derive(Clone, Debug, Default)]
pub struct KeyRules {
    drop: Vec<Vec<u8>>,
    keep: Vec<Vec<u8>>,
    keep_trailing_slash: bool,
    key: Vec<u8>,
    query: Vec<u8>,
    /// The offsets in `query` of each parameter's start, the end of its name, and its end.
    params: Vec<(usize, usize, usize)>,
}

impl KeyRules {
    pub fn new(drop: &[String], keep: &[String], keep_trailing_slash: bool) -> Self {
        // Names are compared as they stand in a key, so "é" must match "%C3%A9".
        let escape = |names: &[String]| {
            let as_in_key = |name: &String| {
                let mut url = url::Url::parse("http://a/").expect("the URL is valid");
                url.set_query(Some(name));
                let mut out = Vec::new();
                push_unescaped(&mut out, url.query().unwrap_or_default().as_bytes());
                out
            };
            names.iter().map(as_in_key).collect()
        };
        Self { drop: escape(drop), keep: escape(keep), keep_trailing_slash, ..Self::default() }
    }

    /// Returns the key of any absolute URL. A key is always ASCII.
    #[inline]
    pub fn normalize<'a>(&'a mut self, url: &'a str) -> Result<&'a [u8], UrlError> {
        if fast_path::is_key(url.as_bytes()) {
            return Ok(url.as_bytes());
        }
        match fast_path::parts(url) {
            Some(parts) => Ok(self.key_of(parts)),
            None => self.normalize_by_parsing(url),
        }
    }

    /// Does what `normalize` does without the fast paths, which must always agree with it.
    pub fn normalize_by_parsing(&mut self, url: &str) -> Result<&[u8], UrlError> {
        Ok(self.key_of(UrlParts::of(&resolve(url, None)?)))
    }

    /// Returns the key of a fetch URL, which needs no parsing.
    pub fn key_of(&mut self, url: UrlParts) -> &[u8] {
        let (url, route) = url.split_route();
        let (path, query) = url.path_and_query();
        self.key.clear();
        self.key.extend_from_slice(url.scheme.as_bytes());
        self.key.extend_from_slice(url.authority.as_bytes());
        self.push_path(path.as_bytes());
        if !query.is_empty() {
            self.push_query(query.as_bytes());
        }
        self.key.extend_from_slice(route.as_bytes());
        &self.key
    }

    /// Returns the URL's spelling: what its key leaves out on a guess. That is its trailing slashes, and then its
    /// session parameters. The spelling of `/a/?b=1&session=2&utm_id=3` is `/?session=2`, and most URLs have none.
    pub fn spelling(&self, url: UrlParts) -> Vec<u8> {
        let (path, query) = url.split_route().0.path_and_query();
        let mut spelling = Vec::new();
        if !self.keep_trailing_slash {
            let without_slashes = path.trim_end_matches('/').len().max(1);
            spelling.extend_from_slice(path.as_bytes().get(without_slashes..).unwrap_or_default());
        }
        if !query.is_empty() {
            let mut unescaped = Vec::with_capacity(query.len());
            push_unescaped(&mut unescaped, query.as_bytes());
            let params = unescaped.split(|&b| b == b'&').filter(|param| self.guesses(name_of(param)));
            for (i, param) in params.enumerate() {
                spelling.push(if i == 0 { b'?' } else { b'&' });
                spelling.extend_from_slice(param);
            }
        }
        spelling
    }

    fn drops(&self, name: &[u8]) -> bool {
        let is_tracking = in_lower_case(name, |name| names_campaign(name) || names_session(name));
        (is_tracking || matches_any(&self.drop, name)) && !matches_any(&self.keep, name)
    }

    /// Whether a parameter is dropped on a guess, and not because the user has said so.
    fn guesses(&self, name: &[u8]) -> bool {
        in_lower_case(name, names_session) && !matches_any(&self.drop, name) && !matches_any(&self.keep, name)
    }

    fn push_path(&mut self, path: &[u8]) {
        let root = self.key.len();
        if memchr2(b'%', b';', path).is_none() {
            self.key.extend_from_slice(path);
        } else {
            push_unescaped(&mut self.key, path);
            if !matches_any(&self.keep, b"jsessionid") {
                remove_session_ids(&mut self.key, root);
            }
        }
        while !self.keep_trailing_slash && self.key.len() > root + 1 && self.key.ends_with(b"/") {
            self.key.pop();
        }
    }

    fn push_query(&mut self, query: &[u8]) {
        self.query.clear();
        self.params.clear();
        push_unescaped(&mut self.query, query);
        let mut start = 0;
        for param in self.query.split(|&b| b == b'&') {
            let name = name_of(param).len();
            if !param.is_empty() && !self.drops(&param[..name]) {
                self.params.push((start, start + name, start + param.len()));
            }
            start += param.len() + 1;
        }
        // Ties are broken by position, so repeated parameters keep their order.
        self.params.sort_unstable_by_key(|&(start, name, _)| (&self.query[start..name], start));
        for (i, &(start, _, end)) in self.params.iter().enumerate() {
            self.key.push(if i == 0 { b'?' } else { b'&' });
            self.key.extend_from_slice(&self.query[start..end]);
        }
    }
}

/// Removes the `;jsessionid=…` that servlet containers add to a segment of the path `key[root..]`.
fn remove_session_ids(key: &mut Vec<u8>, root: usize) {
    const SESSION_PREFIX: &[u8] = b";jsessionid=";
    let (mut read, mut written) = (root, root);
    while read < key.len() {
        let is_session_id = key
            .get(read..read + SESSION_PREFIX.len())
            .is_some_and(|text| text.eq_ignore_ascii_case(SESSION_PREFIX));
        // Cutting "/..;jsessionid=1" would leave a dot segment.
        if is_session_id && !key[root..written].ends_with(b"/.") && !key[root..written].ends_with(b"/..") {
            read += 1 + memchr2(b';', b'/', &key[read + 1..]).unwrap_or(key.len() - read - 1);
        } else {
            key[written] = key[read];
            read += 1;
            written += 1;
        }
    }
    key.truncate(written);
}

/// Decodes the percent-escape at the start of `text`, if there is one.
fn decode_escape(text: &[u8]) -> Option<u8> {
    let [b'%', high, low, ..] = *text else { return None };
    Some(((high as char).to_digit(16)? * 16 + (low as char).to_digit(16)?) as u8)
}

/// Returns what follows the hex digit, plain or escaped, with which `text` starts.
fn after_hex_digit(text: &[u8]) -> Option<&[u8]> {
    let (byte, width) = decode_escape(text).map_or((*text.first()?, 1), |byte| (byte, 3));
    byte.is_ascii_hexdigit().then(|| &text[width..])
}

/// Appends `text` with escapes of unreserved characters decoded and all others in upper case.
pub(crate) fn push_unescaped(out: &mut Vec<u8>, mut text: &[u8]) {
    while let Some(mark) = memchr(b'%', text) {
        out.extend_from_slice(&text[..mark]);
        text = &text[mark..];
        let Some(byte) = decode_escape(text) else {
            // A stray "%" stays, unless decoding what follows would make an escape of it: "%%341".
            text = &text[1..];
            let would_form_escape = after_hex_digit(text).and_then(after_hex_digit).is_some();
            out.extend_from_slice(if would_form_escape { b"%25" } else { b"%" });
            continue;
        };
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            out.push(byte);
        } else {
            out.extend_from_slice(&[b'%', text[1].to_ascii_uppercase(), text[2].to_ascii_uppercase()]);
        }
        text = &text[3..];
    }
    out.extend_from_slice(text);
}
