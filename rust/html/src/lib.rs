//! Reads responses without building a DOM: headers, charsets, tags, links, limits, fingerprints, CSS, Markdown
//! and sitemaps.
//!
//! `page::Reader` is what a crawl calls for each response, and `scan` is its loop over the tokens of a page.

pub mod charset;
pub mod copies;
pub mod css;
pub mod date;
pub mod directives;
pub mod document;
pub mod forms;
pub mod headers;
pub mod limits;
pub mod markdown;
pub mod page;
pub mod placeholders;
pub mod repair;
pub mod scan;
pub mod signals;
pub mod sitemap;
pub mod skim;
pub mod sniffing;
pub mod tags;
mod tree;
