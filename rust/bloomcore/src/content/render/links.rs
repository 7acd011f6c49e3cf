//! Makes the targets of a page's links and images absolute.

use std::cell::Cell;

use encoding_rs::Encoding;

use crate::content::dom::{Dom, Id};
use crate::links::MAX_URL_BYTES;
use crate::url::Base;

/// A long `<base>` and many links could give far more text than the page has. Later links are dropped.
const MAX_TOTAL_BYTES: usize = 30_000_000;
/// An image that loads late has a placeholder in `src`, so that comes last.
const IMAGE_SOURCES: [&str; 6] =
    ["data-src", "data-lazy-src", "data-original", "src", "data-srcset", "srcset"];

pub struct Links {
    /// None if the page's URL is not known. Relative links then stay relative.
    base: Option<Base>,
    encoding: &'static Encoding,
    bytes_left: Cell<usize>,
}

impl Links {
    pub fn new(url: Option<&str>, base_href: Option<&str>, encoding: &'static Encoding) -> Self {
        let page = url.and_then(|url| Base::parse(url).ok());
        let declared = base_href.and_then(|href| match &page {
            Some(page) => page.rebase(href, encoding).ok(),
            None => Base::parse(href).ok(),
        });
        Self { base: declared.or(page), encoding, bytes_left: Cell::new(MAX_TOTAL_BYTES) }
    }

    /// Returns None for a target that is neither a web page nor an e-mail address, such as a script.
    pub fn resolve(&self, href: &str) -> Option<String> {
        let href = href.trim();
        let scheme = href.split(['/', '?', '#']).next().and_then(|start| Some(start.split_once(':')?.0));
        let is = |wanted: &str| scheme.is_some_and(|scheme| scheme.eq_ignore_ascii_case(wanted));
        let url = match &self.base {
            _ if self.bytes_left.get() == 0 => return None,
            _ if is("mailto") => href.into(),
            Some(base) => base.join(href, self.encoding).ok()? + href.find('#').map_or("", |at| &href[at..]),
            None if scheme.is_none() || is("http") || is("https") => href.into(),
            None => return None,
        };
        self.bytes_left.set(self.bytes_left.get().saturating_sub(url.len()));
        Some(url).filter(|url| (1..=MAX_URL_BYTES).contains(&url.len()))
    }

    /// A link around several blocks is written again for each of them, and counts that often.
    pub fn target(&self, dom: &Dom, link: Id) -> Option<String> {
        let url = self.resolve(&dom.decoded(link, "href")?)?;
        self.bytes_left.set(self.bytes_left.get().checked_sub(url.len() * (dom.subtree(link).len() - 1))?);
        Some(url)
    }

    pub fn image(&self, dom: &Dom, image: Id) -> Option<String> {
        let is_tracking_pixel = matches!(dom.attribute(image, "width"), Some("0" | "1"));
        IMAGE_SOURCES.into_iter().filter(|_| !is_tracking_pixel).find_map(|name| {
            let value = dom.decoded(image, name)?;
            let href = if name.ends_with("srcset") { value.split_whitespace().next()? } else { value.trim() };
            self.resolve(Some(href.trim_end_matches(',')).filter(|href| !href.is_empty())?)
        })
    }
}
