//! The Python bindings, `fastcrawl._core`. They convert arguments and results, and release the GIL. Their
//! types and their documentation for fastcrawl's own code are in `_core.pyi`.

mod admission;
mod audit;
mod batch;
mod bloom;
mod captures;
mod columns;
mod content;
mod copies;
mod diff;
mod freshness;
mod gil;
mod http;
mod links;
mod page;
mod payload;
mod results;
mod search;
mod seen;
mod shared_set;
mod text;
mod training;
mod url_set;
mod urls;
mod warc;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::admission::{MarkSet, PyLinkFilter, PyTraps, facets_of, marks_of, merge_marks};
    #[pymodule_export]
    use super::audit::{LinkGraph, PageFacts, page_facts};
    #[pymodule_export]
    use super::bloom::{PyBloomFilter, PyCountingBloomFilter};
    #[pymodule_export]
    use super::captures::{PyAcceptedCaptures, PyCapture};
    #[pymodule_export]
    use super::content::{
        Reading, learn_template, markdown_of_text, read_markdown, read_page, settle_language,
    };
    #[pymodule_export]
    use super::copies::{CopyIndex, fingerprint, fingerprinted_text, is_copy, shares_key};
    #[pymodule_export]
    use super::diff::diff_hunks;
    #[pymodule_export]
    use super::freshness::{after_visit, change_rate, due_at, iso_time, visit_interval};
    #[pymodule_export]
    use super::http::{HeadReader, HttpClient};
    #[pymodule_export]
    use super::links::{
        PyRobots, PyRules, has_campaign, has_command, links_hash, refuse_actions, shard_of, sitemaps_in,
        split_by_shard, tokens_of_page, unpack_links, variant_key, with_key,
    };
    #[pymodule_export]
    use super::page::{
        Page, PageReader, age, content_codings, content_type, file_name, http_date, is_binary,
        is_markdown_name, placeholder_signs, refresh_target, validators,
    };
    #[pymodule_export]
    use super::payload::{BodyBuffer, Spool};
    #[pymodule_export]
    use super::results::ResultRows;
    #[pymodule_export]
    use super::search::{pack_term_counts, search_terms, stemmer_language, term_counts};
    #[pymodule_export]
    use super::seen::{PySeenSet, crc32, first_marks};
    #[pymodule_export]
    use super::text::{
        css_url_places, css_urls, decode, decompress, encode, form_charset, form_elements, markdown_to_html,
        read_sitemap, repair_markup, sitemap_alternates,
    };
    #[pymodule_export]
    use super::training::{ContentModel, content_blocks};
    #[pymodule_export]
    use super::url_set::PyUrlSet;
    #[pymodule_export]
    use super::urls::{domain_of, host_of, normalize, origin_of, resolve, resolve_all, root_of};
    #[pymodule_export]
    use super::warc::{
        Exchange, archived_head, archived_request, payload_hashes, relay_captures, rewrite_record,
        warc_digest, warc_id, warc_record, write_captures,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const MAX_DRAIN_BYTES: u64 = transport::MAX_DRAIN_BYTES;
    #[pymodule_export]
    const MAX_HEAD_BYTES: usize = transport::head::MAX_BYTES;
    #[pymodule_export]
    const MAX_ROBOTS_BYTES: usize = bloomcore::robots::MAX_BYTES;
    #[pymodule_export]
    const MAX_SITEMAP_BYTES: usize = html::sitemap::MAX_BYTES;
    #[pymodule_export]
    const MIN_TEMPLATE_PAGES: usize = ::content::select::template::MIN_PAGES;
    #[pymodule_export]
    const FINGERPRINT_VERSION: u8 = html::copies::VERSION;
    #[pymodule_export]
    const MAX_LINKS: usize = html::page::MAX_LINKS;
    #[pymodule_export]
    const MAX_DECODED_BYTES: usize = html::page::MAX_DECODED_BYTES;
    #[pymodule_export]
    const SNIFFED_BYTES: usize = html::sniffing::SNIFFED_BYTES;
    #[pymodule_export]
    const GENERIC_TYPES: [&str; 7] = html::sniffing::GENERIC_TYPES;
    #[pymodule_export]
    const MARKDOWN_TYPES: [&str; 5] = html::sniffing::MARKDOWN_TYPES;
    #[pymodule_export]
    const SPINNER_WORDS: [&str; 5] = html::placeholders::SPINNER_WORDS;
    #[pymodule_export]
    const MAX_URL_BYTES: usize = bloomcore::links::MAX_URL_BYTES;
}
