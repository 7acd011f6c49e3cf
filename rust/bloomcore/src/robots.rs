//! robots.txt by RFC 9309. Rules keep their line numbers, so that a refusal can be explained.

use memchr::memmem;

use crate::url::push_unescaped;

/// RFC 9309 2.5: at least 500 KiB must be parsed.
pub const MAX_BYTES: usize = 500 * 1024;

#[derive(Debug)]
pub struct Rule {
    pub allow: bool,
    pub line: usize,
    /// As the file spells it.
    pub text: String,
    /// The pattern, split at each `*`.
    pieces: Vec<Vec<u8>>,
    anchored: bool,
    length: usize,
}

impl Rule {
    fn new(allow: bool, line: usize, text: &[u8], pattern: &[u8]) -> Self {
        let (pattern, anchored) = pattern.strip_suffix(b"$").map_or((pattern, false), |rest| (rest, true));
        let pieces: Vec<_> = pattern.split(|&b| b == b'*').map(comparable).collect();
        let length = pieces.iter().map(|piece| piece.len() + 1).sum::<usize>() + usize::from(anchored);
        Self { allow, line, text: String::from_utf8_lossy(text).into(), pieces, anchored, length }
    }

    /// Taking each piece at its first place is never worse than a later one, so there is no backtracking.
    fn matches(&self, target: &[u8]) -> bool {
        let Some(mut rest) = target.strip_prefix(&self.pieces[0][..]) else { return false };
        for (i, piece) in self.pieces.iter().enumerate().skip(1) {
            if self.anchored && i + 1 == self.pieces.len() {
                return rest.ends_with(piece);
            }
            let Some(at) = memmem::find(rest, piece) else { return false };
            rest = &rest[at + piece.len()..];
        }
        !self.anchored || rest.is_empty()
    }
}

/// RFC 9309 2.2.2 and 2.2.3: one spelling for each octet, with a literal `*` or `$` escaped.
fn comparable(text: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(text.len());
    for &byte in text {
        if byte.is_ascii_graphic() && !b"*$\"'<>`{}^|".contains(&byte) {
            escaped.push(byte);
        } else {
            escaped.extend(format!("%{byte:02X}").bytes());
        }
    }
    let mut out = Vec::with_capacity(escaped.len());
    push_unescaped(&mut out, &escaped);
    out
}

/// The product token at the start of a User-Agent (RFC 9309 2.2.1).
fn token(agent: &[u8]) -> &[u8] {
    &agent[..agent.iter().take_while(|b| b.is_ascii_alphabetic() || b"-_".contains(b)).count()]
}

/// A line's field name in lower case, and its value.
fn field(line: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let colon = line.iter().position(|&b| b == b':');
    let at = colon.or_else(|| line.iter().position(u8::is_ascii_whitespace))?;
    Some((line[..at].trim_ascii().to_ascii_lowercase(), line[at + 1..].trim_ascii()))
}

/// Lines without their comments; CR, LF and CRLF each end one.
fn lines(body: &[u8]) -> impl Iterator<Item = &[u8]> {
    let body = match body.get(..MAX_BYTES) {
        // A line that the limit cuts would be another rule.
        Some(start) if body.len() > MAX_BYTES => &start[..memchr::memrchr2(b'\n', b'\r', start).unwrap_or(0)],
        _ => body,
    };
    let mark = body.iter().zip(b"\xEF\xBB\xBF").take_while(|(a, b)| a == b).count();
    body[mark..]
        .split(|&b| b == b'\n')
        .flat_map(|line| line.strip_suffix(b"\r").unwrap_or(line).split(|&b| b == b'\r'))
        .map(|line| line[..memchr::memchr(b'#', line).unwrap_or(line.len())].trim_ascii())
}

/// The `Sitemap:` lines, which belong to no group.
pub fn sitemaps(body: &[u8]) -> impl Iterator<Item = &str> {
    let named = lines(body).filter_map(field).filter(|(name, _)| name == b"sitemap");
    named.filter_map(|(_, value)| str::from_utf8(value).ok()).filter(|value| !value.is_empty())
}

/// The rules of one file for one crawler.
#[derive(Debug, Default)]
pub struct Robots {
    /// The most specific first, and `Allow` before its equals: the first match decides.
    rules: Vec<Rule>,
    pub crawl_delay: Option<f64>,
}

impl Robots {
    pub fn parse(body: &[u8], user_agent: &str) -> Self {
        let us = token(user_agent.as_bytes());
        let (mut named, mut anyone) = (None::<Self>, Self::default());
        let (mut for_us, mut for_anyone, mut in_rules, mut delayed) = (false, false, false, false);
        // A Crawl-delay belongs to the agents listed just above it, though it ends no group (2.2.4).
        let (mut delay_for_us, mut delay_for_anyone) = (false, false);
        for (index, line) in lines(body).enumerate() {
            let Some((name, value)) = field(line) else { continue };
            match &name[..] {
                b"user-agent" | b"useragent" | b"user agent" => {
                    if std::mem::take(&mut in_rules) {
                        (for_us, for_anyone, delayed) = (false, false, true);
                    }
                    if std::mem::take(&mut delayed) {
                        (delay_for_us, delay_for_anyone) = (false, false);
                    }
                    if value.split(u8::is_ascii_whitespace).next() == Some(b"*") {
                        (for_anyone, delay_for_anyone) = (true, true);
                    } else if !us.is_empty() && token(value).eq_ignore_ascii_case(us) {
                        (for_us, delay_for_us) = (true, true);
                        named.get_or_insert_default();
                    }
                }
                b"allow" | b"disallow" => {
                    in_rules = true;
                    let group = if for_us { named.as_mut() } else { for_anyone.then_some(&mut anyone) };
                    if let Some(group) = group.filter(|_| !value.is_empty()) {
                        group.rules.push(Rule::new(name == b"allow", index + 1, line, value));
                    }
                }
                b"crawl-delay" => {
                    delayed = true;
                    let group =
                        if delay_for_us { named.as_mut() } else { delay_for_anyone.then_some(&mut anyone) };
                    let seconds = str::from_utf8(value).ok().and_then(|text| text.parse::<f64>().ok());
                    if let (Some(group), Some(seconds)) =
                        (group, seconds.filter(|s| s.is_finite() && *s > 0.0))
                    {
                        group.crawl_delay = Some(seconds.max(group.crawl_delay.unwrap_or(0.0)));
                    }
                }
                _ => {}
            }
        }
        let mut robots = named.unwrap_or(anyone);
        robots.rules.sort_by_key(|rule| std::cmp::Reverse((rule.length, rule.allow)));
        robots
    }

    /// The rule that forbids this path and query, if one does.
    pub fn forbidding(&self, target: &str) -> Option<&Rule> {
        if self.rules.is_empty() || target == "/robots.txt" {
            return None;
        }
        let target = comparable(target.as_bytes());
        self.rules.iter().find(|rule| rule.matches(&target)).filter(|rule| !rule.allow)
    }
}
