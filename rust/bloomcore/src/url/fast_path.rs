//! Fast paths that skip the URL parser. They recognize URLs that already are their own keys, and URLs that
//! the WHATWG parser would leave unchanged.

use super::parts::UrlParts;

/// Builds a lookup table of the digits, the lower-case letters, `extra`, and optionally the capitals.
const fn byte_set(extra: &[u8], upper_case: bool) -> [bool; 256] {
    let mut set = [false; 256];
    let mut i = 0;
    while i < 128 {
        let byte = i as u8;
        set[i] = byte.is_ascii_alphanumeric() && (upper_case || !byte.is_ascii_uppercase());
        i += 1;
    }
    i = 0;
    while i < extra.len() {
        set[extra[i] as usize] = true;
        i += 1;
    }
    set
}

const LABEL_BYTES: [bool; 256] = byte_set(b"-_", false);
/// The bytes that need no escape in a path or in a query.
const TARGET_BYTES: [bool; 256] = byte_set(b"-._~!$&()*+,;=:@/%?[]|", true);

/// Whether `url` is of the commonest kind, which no rule changes. If this is false, it may still be a key.
#[inline]
pub fn is_key(url: &[u8]) -> bool {
    let Some(rest) = url.strip_prefix(b"https://").or_else(|| url.strip_prefix(b"http://")) else {
        return false;
    };
    let Some(slash) = memchr::memchr(b'/', rest) else { return false };
    // The slice starts at the slash before the host, so that each byte of the host is the second of a pair.
    let host = &url[url.len() - rest.len() - 1..][..slash + 1];
    let is_unusual_in_host = |before: u8, byte: u8| {
        let plain = in_range(byte, b'a', b'z') | in_range(byte, b'0', b'9') | in_range(byte, b'-', b'.');
        // The second test finds an empty label or the "--" of "xn--".
        !plain | (in_range(before, b'-', b'/') & in_range(byte, b'-', b'.'))
    };
    let is_unusual_in_path = |before: u8, byte: u8| {
        let plain = in_range(byte, b'a', b'z') | in_range(byte, b'@', b'Z') | in_range(byte, b'(', b':');
        !(plain | (byte == b'_') | (byte == b'~') | (byte == b'=')) | ((before == b'/') & (byte == b'.'))
    };
    let last_label = host.iter().rposition(|&byte| byte <= b'/' && byte != b'-').unwrap_or(0) + 1;
    host.get(last_label).is_some_and(u8::is_ascii_lowercase)
        && (slash + 1 == rest.len() || !rest.ends_with(b"/"))
        && !any_pair(&rest[slash..], is_unusual_in_path)
        && !any_pair(host, is_unusual_in_host)
}

#[inline]
fn in_range(byte: u8, low: u8, high: u8) -> bool {
    byte.wrapping_sub(low) <= high - low
}

/// Whether `test` holds for any two adjacent bytes. It works on blocks of 16 without branching, which
/// compiles to SSE2 or NEON.
#[inline]
fn any_pair(bytes: &[u8], test: impl Fn(u8, u8) -> bool) -> bool {
    let Some(last) = bytes.len().checked_sub(17) else {
        return bytes.windows(2).fold(false, |found, pair| found | test(pair[0], pair[1]));
    };
    let mut found = [0u8; 16];
    let mut start = 0;
    loop {
        let block = &bytes[start..start + 17];
        for (lane, found) in found.iter_mut().enumerate() {
            *found |= u8::from(test(block[lane], block[lane + 1]));
        }
        if start == last {
            return found != [0; 16];
        }
        start = last.min(start + 16);
    }
}

/// Returns the parts of `url` without its fragment, or None if the URL needs the parser.
#[inline]
pub fn parts(url: &str) -> Option<UrlParts<'_>> {
    let (rest, default_port) = match url.strip_prefix("https://") {
        Some(rest) => (rest, "443"),
        None => (url.strip_prefix("http://")?, "80"),
    };
    let scheme = &url[..url.len() - rest.len()];
    let (authority, rest) = rest.split_at(authority_length(rest, default_port)?);
    let target = &rest[..target_length(rest.as_bytes())?];
    Some(UrlParts { scheme, authority, target })
}

#[inline]
fn authority_length(text: &str, default_port: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut end = 0;
    loop {
        let start = end;
        end += bytes[end..].iter().position(|&b| !LABEL_BYTES[b as usize])?;
        if end == start || bytes[start..].starts_with(b"xn--") {
            return None;
        }
        if bytes[end] != b'.' {
            // A last label that starts with a digit may be an IPv4 address in any of its notations.
            if bytes[start].is_ascii_digit() && text[..end].parse::<std::net::Ipv4Addr>().is_err() {
                return None;
            }
            break;
        }
        end += 1;
    }
    if bytes[end] == b':' {
        let digits = bytes[end + 1..].iter().take_while(|b| b.is_ascii_digit()).count();
        let port = &text[end + 1..end + 1 + digits];
        if port == default_port || port.starts_with('0') || port.parse::<u16>().is_err() {
            return None;
        }
        end += 1 + digits;
    }
    (bytes.get(end) == Some(&b'/')).then_some(end)
}

#[inline]
fn target_length(bytes: &[u8]) -> Option<usize> {
    let end = bytes.iter().position(|&b| !TARGET_BYTES[b as usize]).unwrap_or(bytes.len());
    if end < bytes.len() && bytes[end] != b'#' {
        return None;
    }
    // A dot segment starts with "/." or "/%". The loop has no early exit, so that it is vectorized.
    let pairs = bytes[..end].iter().zip(&bytes[1..end]);
    let dotted = pairs.fold(false, |found, (&a, &b)| found | ((a == b'/') & ((b == b'.') | (b == b'%'))));
    (!dotted || !has_dot_segment(&bytes[..end])).then_some(end)
}

fn has_dot_segment(target: &[u8]) -> bool {
    target.split(|&b| b == b'/').any(|s| matches!(s, [b'.', ..] | [b'%', b'2', b'e' | b'E', ..]))
}
