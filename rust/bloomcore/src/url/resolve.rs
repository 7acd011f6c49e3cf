//! Resolves links as the WHATWG URL Standard defines it, using the `url` crate and mending where that
//! differs.

use std::borrow::Cow;
use std::fmt;

use encoding_rs::{EncoderResult, Encoding, UTF_8};
use url::{ParseError, Position, Url};

use super::fast_path;

/// Why a link has no fetch URL.
#[derive(Debug, PartialEq, Eq)]
pub enum UrlError {
    Malformed(ParseError),
    NotHttp,
}

impl fmt::Display for UrlError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotHttp | Self::Malformed(ParseError::RelativeUrlWithoutBase) => {
                f.write_str("it does not start with http:// or https://")
            }
            Self::Malformed(cause) => cause.fmt(f),
        }
    }
}

/// The name that replaces, during parsing, a host that the standard accepts and the `url` crate refuses: an ASCII host
/// with an `xn--` label that is not valid Punycode.
const PLACEHOLDER_HOST: &str = "stand-in.fastcrawl.invalid";

/// A parsed URL that links are resolved against.
pub struct Base {
    url: Url,
    /// The real host, when `url` holds `PLACEHOLDER_HOST`.
    host: Option<String>,
}

impl Base {
    pub fn parse(url: &str) -> Result<Self, UrlError> {
        Self::parse_against(None, url, UTF_8)
    }

    /// Returns the base that a `<base href>` sets on this page.
    pub fn rebase(&self, href: &str, encoding: &'static Encoding) -> Result<Self, UrlError> {
        Self::parse_against(Some(self), href, encoding)
    }

    /// Returns the fetch URL of a link on a page that has this encoding.
    pub fn join(&self, href: &str, encoding: &'static Encoding) -> Result<String, UrlError> {
        let mut url = String::new();
        self.join_into(href, encoding, &mut url).map(|()| url)
    }

    /// Puts what `join` returns into a string that can be used again.
    pub fn join_into(
        &self,
        href: &str,
        encoding: &'static Encoding,
        url: &mut String,
    ) -> Result<(), UrlError> {
        if self.join_plain(href, url).is_none() {
            *url = self.rebase(href, encoding)?.into_fetch_url()?;
        }
        Ok(())
    }

    /// Resolves the commonest kinds of link without the parser, which would only put a prefix before them.
    fn join_plain(&self, href: &str, url: &mut String) -> Option<()> {
        let (prefix, rest) = match href.as_bytes() {
            _ if self.host.is_some() => return None,
            _ if href.starts_with("https://") || href.starts_with("http://") => ("", href),
            [b'/', b'/', ..] => (&self.url.as_str()[..=self.url.scheme().len()], href),
            [b'/', ..] => (&self.url[..Position::BeforePath], href),
            [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.', ..] if !href.contains(':') => {
                self.directory_of(href)?
            }
            _ => return None,
        };
        url.clear();
        url.push_str(prefix);
        url.push_str(rest);
        let parts = fast_path::parts(url)?;
        url.truncate(parts.scheme.len() + parts.authority.len() + parts.target.len());
        Some(())
    }

    /// Returns the URL of the directory that a relative path's leading `./` and `../` lead to, and the path's rest.
    fn directory_of<'h>(&self, href: &'h str) -> Option<(&str, &'h str)> {
        let root = self.url[..Position::BeforePath].len();
        let mut rest = href.strip_prefix("./").unwrap_or(href);
        let mut end = root + self.url.path().rfind('/')?;
        while let Some(after) = rest.strip_prefix("../") {
            (rest, end) = (after, root + self.url.as_str()[root..end].rfind('/').unwrap_or(0));
        }
        Some((&self.url.as_str()[..=end], rest))
    }

    fn parse_against(base: Option<&Base>, href: &str, encoding: &'static Encoding) -> Result<Self, UrlError> {
        let encode: &dyn Fn(&str) -> Cow<'_, [u8]> = &|query| encode_query(query, encoding);
        let options = Url::options().base_url(base.map(|base| &base.url)).encoding_override(Some(encode));
        let host = base.and_then(|base| base.host.clone());
        match options.parse(href) {
            Ok(url) => Ok(Self { url, host }),
            // Under an http(s) base the standard skips any number of slashes; the crate skips two.
            Err(ParseError::EmptyHost) if base.is_some() && href.trim_start().starts_with(SLASHES) => {
                let href = format!("//{}", href.trim_start().trim_start_matches(SLASHES));
                Ok(Self { url: options.parse(&href).map_err(UrlError::Malformed)?, host })
            }
            Err(ParseError::IdnaError) => {
                let (href, host) =
                    with_placeholder_host(href).ok_or(UrlError::Malformed(ParseError::IdnaError))?;
                let url = options.parse(&href).map_err(UrlError::Malformed)?;
                Ok(Self { url, host: Some(host) })
            }
            Err(cause) => Err(UrlError::Malformed(cause)),
        }
    }

    fn into_fetch_url(mut self) -> Result<String, UrlError> {
        if !matches!(self.url.scheme(), "http" | "https") {
            return Err(UrlError::NotHttp);
        }
        self.url.set_fragment(None);
        Ok(match self.host {
            Some(host) if self.url.host_str() == Some(PLACEHOLDER_HOST) => {
                [&self.url[..Position::BeforeHost], &host, &self.url[Position::AfterHost..]].concat()
            }
            _ => self.url.into(),
        })
    }
}

const SLASHES: [char; 2] = ['/', '\\'];

/// Returns `href` with `PLACEHOLDER_HOST` as its host, and the real host, if that is a plain ASCII name.
fn with_placeholder_host(href: &str) -> Option<(String, String)> {
    let start = href.find("//")? + 2;
    let end = href[start..].find(['/', '\\', '?', '#']).map_or(href.len(), |n| start + n);
    let start = href[start..end].rfind('@').map_or(start, |n| start + n + 1);
    let end = href[start..end].find(':').map_or(end, |n| start + n);
    let host = href[start..end].to_ascii_lowercase();
    let is_name = host.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b))
        && host.contains("xn--")
        && url::Host::parse(&host.replace("xn--", "x")).is_ok();
    is_name.then(|| ([&href[..start], PLACEHOLDER_HOST, &href[end..]].concat(), host))
}

/// Encodes a query in the page's charset, with the standard's escape for characters that the charset lacks.
fn encode_query<'a>(query: &'a str, encoding: &'static Encoding) -> Cow<'a, [u8]> {
    if query.is_ascii() || encoding.output_encoding() == UTF_8 {
        return Cow::Borrowed(query.as_bytes());
    }
    let mut encoder = encoding.new_encoder();
    let (mut out, mut rest) = (Vec::new(), query);
    loop {
        out.reserve(rest.len() + 16);
        let (result, read) = encoder.encode_from_utf8_to_vec_without_replacement(rest, &mut out, true);
        rest = &rest[read..];
        match result {
            EncoderResult::InputEmpty => return Cow::Owned(out),
            EncoderResult::OutputFull => {}
            EncoderResult::Unmappable(c) => out.extend(format!("%26%23{}%3B", c as u32).bytes()),
        }
    }
}

/// Returns the fetch URL: `href` as a browser resolves it, without its fragment.
pub fn resolve(href: &str, base: Option<&str>) -> Result<String, UrlError> {
    let base = base.map(Base::parse).transpose()?;
    Base::parse_against(base.as_ref(), href, UTF_8)?.into_fetch_url()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_query_takes_the_charset_of_the_page() {
        let base = Base::parse("http://a.com/").unwrap();
        let join = |href| base.join(href, encoding_rs::WINDOWS_1252).unwrap();
        assert_eq!(join("/é?q=é"), "http://a.com/%C3%A9?q=%E9");
        assert_eq!(join("?q=中"), "http://a.com/?q=%26%2320013%3B");
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            cases: 4000,
            ..Default::default()
        })]
        #[test]
        fn a_plain_link_resolves_as_the_parser_would_have_it(
            base in "(https?://(u@)?a\\.com(:81)?|ftp://a|data:)(/|/d|/d/e\\?x/y|/\\.d/#f/g|/d//e/f)",
            href in r"(https?://|//|/|(\./)?(\.\./){0,4})?(b\.com|b|1|xn--a|/|/|\.|\.\.|%2e|\?|#|:|:80|@|\\| |'|\||é){0,6}",
        ) {
            let base = Base::parse(&base).unwrap();
            let parsed = base.rebase(&href, UTF_8).and_then(Base::into_fetch_url);
            proptest::prop_assert_eq!(base.join(&href, UTF_8), parsed);
        }
    }

    #[test]
    fn a_host_in_bad_punycode_serves_as_a_base() {
        let base = Some("http://u@A.xn--pokxncvks:81/x/y");
        assert_eq!(resolve("z", base).unwrap(), "http://u@a.xn--pokxncvks:81/x/z");
        assert_eq!(resolve("//b.com/z", base).unwrap(), "http://b.com/z");
    }
}
