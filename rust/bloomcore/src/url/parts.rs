//! Splits a fetch URL into its components without parsing or copying it.

use memchr::{memchr, memrchr};

/// The pieces of a URL that is already in the form that `resolve` returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UrlParts<'a> {
    /// The scheme, including its `://`.
    pub scheme: &'a str,
    /// The user name, password, host and port.
    pub authority: &'a str,
    /// The path and the query, as they go in the request line.
    pub target: &'a str,
}

impl<'a> UrlParts<'a> {
    /// Splits a fetch URL. Any other text gives meaningless slices, but never a panic.
    #[inline]
    pub fn of(url: &'a str) -> Self {
        let start = ["https://", "http://"].iter().find(|s| url.starts_with(**s)).map_or(0, |s| s.len());
        let (scheme, rest) = url.split_at(start);
        let (authority, target) = rest.split_at(memchr(b'/', rest.as_bytes()).unwrap_or(rest.len()));
        Self { scheme, authority, target }
    }

    pub fn host_and_port(&self) -> &'a str {
        &self.authority[memrchr(b'@', self.authority.as_bytes()).map_or(0, |at| at + 1)..]
    }

    pub fn host(&self) -> &'a str {
        let both = self.host_and_port();
        match both.rsplit_once(':') {
            Some((host, _)) if !both.ends_with(']') => host,
            _ => both,
        }
    }

    pub fn origin(&self) -> String {
        [self.scheme, self.host_and_port()].concat()
    }

    pub fn same_origin(&self, other: &UrlParts) -> bool {
        self.scheme == other.scheme
            && (self.authority == other.authority || self.host_and_port() == other.host_and_port())
    }

    /// Splits off the fragment, with its `#`. Only the route of a single-page application has one.
    pub fn split_route(&self) -> (Self, &'a str) {
        let start = memchr(b'#', self.target.as_bytes()).unwrap_or(self.target.len());
        let (target, route) = self.target.split_at(start);
        (Self { target, ..*self }, route)
    }

    /// Returns the path, and the query without its `?`.
    pub fn path_and_query(&self) -> (&'a str, &'a str) {
        match memchr(b'?', self.target.as_bytes()) {
            Some(mark) => (&self.target[..mark], &self.target[mark + 1..]),
            None => (self.target, ""),
        }
    }

    /// Returns the registered domain or the IP address, which is the unit of politeness.
    pub fn domain(&self) -> &'a str {
        let host = self.host().trim_end_matches('.');
        let last_label = host.rsplit('.').next().unwrap_or(host);
        if host.starts_with('[') || last_label.bytes().all(|b| b.is_ascii_digit()) {
            return host;
        }
        psl::domain_str(host).unwrap_or(host)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn domains() {
        for (url, domain) in [
            ("https://a.b.example.co.uk:8443/x", "example.co.uk"),
            ("http://u:p@www.example.com./", "example.com"),
            ("http://one.github.io/", "one.github.io"),
            ("http://127.0.0.2:80/", "127.0.0.2"),
            ("http://[::1]:81/", "[::1]"),
            ("http://[::1]/", "[::1]"),
            ("http://localhost:81", "localhost"),
        ] {
            assert_eq!(UrlParts::of(url).domain(), domain);
        }
    }

    #[test]
    fn an_origin_has_no_credentials() {
        assert_eq!(UrlParts::of("http://u:p@a.com:81/x@y").origin(), "http://a.com:81");
    }
}
