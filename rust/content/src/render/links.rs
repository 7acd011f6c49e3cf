//! Makes the targets of a page's links and images absolute.

use std::cell::Cell;

use encoding_rs::Encoding;
use foldhash::HashMap;

use crate::dom::{Dom, Id};
use crate::page::Page;
use crate::words::collapse_spaces;
use bloomcore::links::MAX_URL_BYTES;
use bloomcore::url::Base;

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

    /// Like `resolve`, but an e-mail address gives None too.
    pub fn web_page(&self, href: &str) -> Option<String> {
        self.resolve(href).filter(|url| url.starts_with("http"))
    }

    /// Returns a link's URL, if the page's budget of bytes allows it. A link around several blocks is written
    /// again for each of them, and counts that often.
    pub fn target(&self, dom: &Dom, link: Id) -> Option<String> {
        let url = self.resolve(&dom.decoded(link, "href")?)?;
        self.bytes_left.set(self.bytes_left.get().checked_sub(url.len() * (dom.subtree(link).len() - 1))?);
        Some(url)
    }

    /// Returns each link of the whole page to a web page: its URL, its text, and whether its block is kept.
    pub fn of_page(&self, page: &Page, kept: &[bool]) -> Vec<(String, String, bool)> {
        let dom = &page.dom;
        // An index has many links to one page, which differ only in their fragments.
        let mut resolved: HashMap<String, Option<String>> = HashMap::default();
        let mut bytes_left = MAX_TOTAL_BYTES;
        let mut found = Vec::new();
        self.bytes_left.set(MAX_TOTAL_BYTES);
        for id in dom.ids().filter(|&id| dom.name(id) == "a") {
            let Some(href) = dom.decoded(id, "href") else { continue };
            let href = href.trim();
            let (address, fragment) = href.split_at(href.find('#').unwrap_or(href.len()));
            if !resolved.contains_key(address) {
                resolved.insert(address.into(), self.web_page(address));
            }
            let Some(address) = &resolved[address] else { continue };
            let (url, text) = ([address, fragment].concat(), text_of_link(dom, id));
            let Some(left) = bytes_left.checked_sub(url.len() + text.len()) else { break };
            bytes_left = left;
            found.push((url, text, kept[page.blocks.of_node[id].clone()].contains(&true)));
        }
        found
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

/// Returns a link's text, or else the description of its image.
fn text_of_link(dom: &Dom, link: Id) -> String {
    let text = collapse_spaces(&dom.text(link));
    if !text.is_empty() {
        return text;
    }
    dom.subtree(link).find_map(|id| dom.decoded(id, "alt")).map_or(text, |alt| collapse_spaces(&alt))
}
