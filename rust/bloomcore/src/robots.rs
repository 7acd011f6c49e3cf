//! Parses and matches robots.txt as RFC 9309 defines it. Rules keep their line numbers, so that a refusal can
//! be explained.

use std::borrow::Cow;

use memchr::memmem;

use crate::url::push_unescaped;

/// RFC 9309 2.5: at least 500 KiB must be parsed.
pub const MAX_BYTES: usize = 500 * 1024;

/// One `Allow` or `Disallow` line.
#[derive(Debug)]
pub struct Rule {
    pub allow: bool,
    pub line: usize,
    /// The line as the file spells it.
    pub text: String,
    /// The pattern, split at each `*`.
    pieces: Vec<Vec<u8>>,
    /// Whether the pattern ends in `$`.
    anchored: bool,
    /// The pattern's length, by which the most specific rule is chosen.
    length: usize,
    /// What a target must have in order to match. This rules most rules out without a search.
    needed: Summary,
}

/// For each byte, one bit that few others share. That of all bytes which need `normalize_escapes` is `ESCAPED`.
const BYTE_CLASSES: [u64; 256] = {
    let (mut classes, mut byte) = ([ESCAPED; 256], 0u8);
    while byte < 128 {
        if is_literal(byte) && byte != b'%' {
            classes[byte as usize] = 1 << ((byte.to_ascii_uppercase() - b'!') % 63);
        }
        byte += 1;
    }
    classes
};
const ESCAPED: u64 = 1 << 63;

/// The first bytes of a text, and the classes of all its bytes.
#[derive(Debug)]
struct Summary {
    start: u64,
    /// The bits of `start` that are bytes of the text.
    start_mask: u64,
    classes: u64,
}

impl Summary {
    fn of(start: &[u8], all: &[u8]) -> Self {
        let word =
            |byte: fn(u8) -> u8| start.iter().take(8).rfold(0, |word, &b| word << 8 | u64::from(byte(b)));
        let classes = all.iter().fold(0, |classes, &byte| classes | BYTE_CLASSES[usize::from(byte)]);
        Self { start: word(|byte| byte), start_mask: word(|_| 0xFF), classes }
    }

    fn has(&self, needed: &Self) -> bool {
        (needed.classes & !self.classes) | ((needed.start ^ self.start) & needed.start_mask) == 0
    }
}

impl Rule {
    fn new(allow: bool, line: usize, text: &[u8], pattern: &[u8]) -> Self {
        let (pattern, anchored) = pattern.strip_suffix(b"$").map_or((pattern, false), |rest| (rest, true));
        let pieces: Vec<_> = pattern.split(|&b| b == b'*').map(normalize_escapes).collect();
        let length = pieces.iter().map(|piece| piece.len() + 1).sum::<usize>() + usize::from(anchored);
        let needed = Summary::of(&pieces[0], &pieces.concat());
        Self { allow, line, text: String::from_utf8_lossy(text).into(), pieces, anchored, length, needed }
    }

    /// Whether the pattern matches. A piece's first occurrence is never worse than a later one, so this never
    /// backtracks.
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

const fn is_literal(byte: u8) -> bool {
    byte.is_ascii_graphic()
        && !matches!(byte, b'*' | b'$' | b'"' | b'\'' | b'<' | b'>' | b'`' | b'{' | b'}' | b'^' | b'|')
}

/// Normalizes percent-encoding so that each octet has one spelling, and escapes a literal `*` or `$` (RFC
/// 9309 2.2.2 and 2.2.3).
fn normalize_escapes(text: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(text.len());
    for &byte in text {
        if is_literal(byte) {
            escaped.push(byte);
        } else {
            escaped.extend(format!("%{byte:02X}").bytes());
        }
    }
    let mut out = Vec::with_capacity(escaped.len());
    push_unescaped(&mut out, &escaped);
    out
}

/// Returns the product token at the start of a User-Agent (RFC 9309 2.2.1).
fn product_token(agent: &[u8]) -> &[u8] {
    &agent[..agent.iter().take_while(|b| b.is_ascii_alphabetic() || b"-_".contains(b)).count()]
}

/// Splits a line into its field name, in lower case, and its value.
fn field(line: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let colon = line.iter().position(|&b| b == b':');
    let at = colon.or_else(|| line.iter().position(u8::is_ascii_whitespace))?;
    Some((line[..at].trim_ascii().to_ascii_lowercase(), line[at + 1..].trim_ascii()))
}

/// Yields the lines without their comments. CR, LF and CRLF each end a line.
fn lines(body: &[u8]) -> impl Iterator<Item = &[u8]> {
    let body = match body.get(..MAX_BYTES) {
        // A line that the size limit cuts is dropped, because its start alone would be a different rule.
        Some(start) if body.len() > MAX_BYTES => &start[..memchr::memrchr2(b'\n', b'\r', start).unwrap_or(0)],
        _ => body,
    };
    let bom_length = body.iter().zip(b"\xEF\xBB\xBF").take_while(|(a, b)| a == b).count();
    body[bom_length..]
        .split(|&b| b == b'\n')
        .flat_map(|line| line.strip_suffix(b"\r").unwrap_or(line).split(|&b| b == b'\r'))
        .map(|line| line[..memchr::memchr(b'#', line).unwrap_or(line.len())].trim_ascii())
}

/// Yields the URLs of the `Sitemap:` lines, which belong to no group.
pub fn sitemaps(body: &[u8]) -> impl Iterator<Item = &str> {
    let named = lines(body).filter_map(field).filter(|(name, _)| name == b"sitemap");
    named.filter_map(|(_, value)| str::from_utf8(value).ok()).filter(|value| !value.is_empty())
}

/// The rules of one file for one crawler.
#[derive(Debug, Default)]
pub struct Robots {
    /// The rules, sorted so that the first match decides: the longest first, and `Allow` first among
    /// equals.
    rules: Vec<Rule>,
    pub crawl_delay: Option<f64>,
}

impl Robots {
    pub fn parse(body: &[u8], user_agent: &str) -> Self {
        let our_token = product_token(user_agent.as_bytes());
        // The rules for our own product token, if any group names it, replace those for `*`.
        let mut named: Option<Self> = None;
        let mut anyone = Self::default();
        let (mut for_us, mut for_anyone) = (false, false);
        let (mut after_rule, mut after_delay) = (false, false);
        // A Crawl-delay belongs to the agents listed just above it, though it ends no group (2.2.4).
        let (mut delay_for_us, mut delay_for_anyone) = (false, false);
        for (index, line) in lines(body).enumerate() {
            let Some((name, value)) = field(line) else { continue };
            match &name[..] {
                b"user-agent" | b"useragent" | b"user agent" => {
                    if std::mem::take(&mut after_rule) {
                        (for_us, for_anyone, after_delay) = (false, false, true);
                    }
                    if std::mem::take(&mut after_delay) {
                        (delay_for_us, delay_for_anyone) = (false, false);
                    }
                    if value.split(u8::is_ascii_whitespace).next() == Some(b"*") {
                        (for_anyone, delay_for_anyone) = (true, true);
                    } else if !our_token.is_empty() && product_token(value).eq_ignore_ascii_case(our_token) {
                        (for_us, delay_for_us) = (true, true);
                        named.get_or_insert_default();
                    }
                }
                b"allow" | b"disallow" => {
                    after_rule = true;
                    let group = if for_us { named.as_mut() } else { for_anyone.then_some(&mut anyone) };
                    if let Some(group) = group.filter(|_| !value.is_empty()) {
                        group.rules.push(Rule::new(name == b"allow", index + 1, line, value));
                    }
                }
                // These are rules too, so the agents that follow begin a new group.
                b"content-usage" | b"content-signal" => after_rule = true,
                b"crawl-delay" => {
                    after_delay = true;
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

    /// Returns the rule that disallows this path and query, if there is one.
    pub fn disallowing_rule(&self, target: &str) -> Option<&Rule> {
        if self.rules.is_empty() || target == "/robots.txt" {
            return None;
        }
        let mut target = Cow::from(target.as_bytes());
        let mut summary = Summary::of(&target, &target);
        if summary.classes & ESCAPED != 0 {
            target = normalize_escapes(&target).into();
            summary = Summary::of(&target, &target);
        }
        let mut possible = self.rules.iter().filter(|rule| summary.has(&rule.needed));
        possible.find(|rule| rule.matches(&target)).filter(|rule| !rule.allow)
    }
}
