//! Reads a response in one call: its headers, its compression, its charset, its markup and its links.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bloomcore::links::{self, Source};
use bloomcore::robots::Robots;
use bloomcore::rules::Rules;
use bloomcore::url::{KeyRules, UrlError, UrlParts};
use encoding_rs::{Encoding, UTF_8};
use xxhash_rust::xxh3::Xxh3;

use crate::directives::{Directives, refresh_target};
use crate::document::{Document, shown_title};
use crate::headers::{ContentType, Headers, Validators};
use crate::placeholders::Signs;
use crate::signals::Signals;
use crate::skim::Skim;
use crate::sniffing::{self, SNIFFED_BYTES, XHTML};
use crate::{charset, copies, markdown};

/// A page that has more links keeps only the first ones, and counts as failed.
pub const MAX_LINKS: usize = 100_000;
/// A larger text that is not HTML is treated as a file.
pub const MAX_DECODED_BYTES: usize = 50_000_000;
/// A file is hashed in blocks of this length.
const BLOCK_BYTES: usize = 256 * 1024;

/// A body that is not compressed.
#[derive(Clone, Copy)]
pub enum Content<'a> {
    Bytes(&'a [u8]),
    /// A file and its length. It is loaded only if it is text.
    File(&'a File, usize),
}

impl<'a> Content<'a> {
    fn length(self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::File(_, length) => length,
        }
    }

    /// Returns at most `length` bytes from `start` on.
    fn part(self, start: usize, length: usize) -> io::Result<Cow<'a, [u8]>> {
        let length = length.min(self.length() - start);
        match self {
            Self::Bytes(bytes) => Ok(bytes[start..start + length].into()),
            Self::File(file, _) => {
                let mut bytes = vec![0; length];
                file.read_exact_at(&mut bytes, start as u64)?;
                Ok(bytes.into())
            }
        }
    }

    /// Returns what `copies::of_bytes` does, without holding the body.
    fn fingerprint(self) -> io::Result<Vec<u8>> {
        let mut hasher = Xxh3::new();
        for start in (0..self.length()).step_by(BLOCK_BYTES) {
            hasher.update(&self.part(start, BLOCK_BYTES)?);
        }
        Ok(hasher.digest128().to_le_bytes().into())
    }
}

/// A response without its body, and what its reading depends on.
#[derive(Clone, Copy)]
pub struct Response<'a> {
    pub url: &'a str,
    /// It is 0 if there was no answer.
    pub status: u16,
    pub headers: Headers<'a>,
    /// The robots.txt of the response's own origin.
    pub robots: Option<&'a Robots>,
    /// The most bytes that a page may have when it is not compressed.
    pub max_bytes: usize,
    /// The time, as a Unix time.
    pub now: f64,
    /// The charset in which the page's links are encoded, if that is not the body's own.
    pub link_encoding: Option<&'static Encoding>,
}

/// What has been read from a response. It holds no copy of the body.
#[derive(Default)]
pub struct Page {
    pub content_type: ContentType,
    pub validators: Validators,
    pub age: f64,
    pub headers_hash: Option<u32>,
    pub directives: Directives,
    pub signals: Signals,
    /// The targets of the Refresh headers.
    refresh_targets: Vec<String>,
    /// The length of the body when it is not compressed.
    pub size: Option<usize>,
    /// The body's own charset, if it is text.
    pub encoding: Option<&'static Encoding>,
    pub link_encoding: Option<&'static Encoding>,
    /// It is None unless the body is HTML or Markdown, within the limits.
    pub skim: Option<Skim>,
    pub is_markdown: bool,
    pub limit_error: Option<&'static str>,
    /// Whether the skim is of markup that `repair` has changed.
    pub is_repaired: bool,
    pub has_needed_dom: bool,
    pub script_target: Option<String>,
    /// Only the body of a success has one.
    pub fingerprint: Option<Vec<u8>>,
    pub signs: Signs,
    /// The links in the form that `links::extract` gives.
    pub links: Vec<u8>,
    pub has_too_many_links: bool,
}

/// Why a response could not be read.
#[derive(Debug)]
pub enum ReadError {
    File(io::Error),
    Url(UrlError),
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        Self::File(error)
    }
}

/// The rules by which a page's links are judged and keyed.
pub struct LinkRules {
    pub rules: Arc<Rules>,
    pub keys: KeyRules,
    pub obeys_nofollow: bool,
}

/// Reads the responses of one job. Any number of threads can share it.
#[derive(Default)]
pub struct Reader {
    /// The name by which robots meta tags and headers address the crawler.
    pub agent: String,
    /// With None, no fingerprint is made.
    pub fingerprint_version: Option<u8>,
    /// With None, the links are found but not packed.
    pub link_rules: Option<LinkRules>,
}

impl Reader {
    /// Reads a response whose body is as it came. Returns None if that is damaged, or has more than
    /// `max_in_memory` bytes once it is decompressed. The caller must then do that as a stream, for `read_plain`.
    pub fn read(&self, response: &Response, body: &[u8], max_in_memory: usize) -> Option<Page> {
        let read = |plain: &[u8]| self.read_plain(response, Some(Content::Bytes(plain))).ok();
        compression::with_decoded(
            body,
            &response.headers.codings(),
            response.max_bytes.min(max_in_memory),
            read,
        )?
    }

    /// Reads a response whose body is not compressed, or was not downloaded.
    pub fn read_plain(&self, response: &Response, body: Option<Content>) -> Result<Page, ReadError> {
        let mut page = self.read_headers(response);
        let Some(body) = body else { return Ok(page) };
        let is_success = (200..300).contains(&response.status);
        let version = self.fingerprint_version.filter(|_| is_success);
        self.read_body(&mut page, response, body, version)?;
        if version.is_some() && page.fingerprint.is_none() && page.limit_error.is_none() {
            page.fingerprint = Some(body.fingerprint()?);
        }
        if let Some(rules) = self.link_rules.as_ref().filter(|_| is_success) {
            let packed = page.packed_links(rules, response.url, &[], response.robots);
            let (links, are_all) = packed.map_err(ReadError::Url)?;
            (page.links, page.has_too_many_links) = (links, !are_all);
        }
        Ok(page)
    }

    fn read_headers(&self, response: &Response) -> Page {
        let headers = response.headers;
        let mut directives = Directives::default();
        headers.values("x-robots-tag").for_each(|value| directives.add(&value, &self.agent));
        let refreshes = headers.values("refresh");
        Page {
            content_type: headers.content_type(),
            validators: headers.trusted_validators(response.now),
            age: headers.age(response.now),
            headers_hash: headers.hash(),
            directives,
            signals: Signals::of_headers(headers),
            refresh_targets: refreshes
                .filter_map(|value| refresh_target(&value).map(str::to_owned))
                .collect(),
            link_encoding: response.link_encoding,
            ..Page::default()
        }
    }

    /// Decodes and reads a body that is text. Any other gets only its size.
    fn read_body(
        &self,
        page: &mut Page,
        response: &Response,
        body: Content,
        version: Option<u8>,
    ) -> io::Result<()> {
        let size = *page.size.insert(body.length());
        let start = body.part(0, SNIFFED_BYTES)?;
        let media_type = page.content_type.media_type.as_deref();
        let is_markdown = sniffing::is_markdown(media_type, &start, || {
            sniffing::file_name(
                response.url,
                response.headers.values("content-disposition").next().as_deref(),
            )
        });
        let is_html = !is_markdown && sniffing::is_html(media_type, &start);
        let is_text = (is_markdown || media_type.is_some_and(sniffing::is_text)) && size <= MAX_DECODED_BYTES;
        if size == 0 || !(is_html || is_text) || sniffing::is_binary(&start) {
            return Ok(());
        }
        if is_html && size > response.max_bytes {
            page.limit_error = Some("page_too_large");
            return Ok(());
        }
        let bytes = body.part(0, size)?;
        let host = UrlParts::of(response.url).host();
        let encoding = charset::sniff(&bytes, page.content_type.charset.as_deref(), is_html, host);
        page.encoding = Some(encoding);
        page.link_encoding.get_or_insert(encoding);
        if is_html {
            let is_xhtml = media_type == Some(XHTML);
            match Document::read(encoding.decode(&bytes).0.as_bytes(), is_xhtml, &self.agent, version) {
                Ok(document) => page.add_document(document, &self.agent),
                Err(limit) => page.limit_error = Some(limit),
            }
            return Ok(());
        }
        if version.is_some() && matches!(media_type, Some("text/plain" | "text/markdown")) {
            page.fingerprint = Some(copies::of_text(encoding.decode(&bytes).0.as_bytes()));
        }
        if is_markdown {
            page.is_markdown = true;
            page.limit_error = page.add_markdown(&encoding.decode(&bytes).0).err();
        }
        Ok(())
    }
}

impl Page {
    fn add_document(&mut self, document: Document, agent: &str) {
        if let Some(outline) = &document.outline {
            let fingerprint = self.fingerprint.insert(copies::of_html(&document.html, outline));
            self.signs = Signs::of(&document.html, fingerprint);
        }
        document.skim.robots_tags.iter().for_each(|value| self.directives.add(value, agent));
        self.signals.extend(&document.skim.signals);
        self.is_repaired = matches!(document.html, Cow::Owned(_));
        self.has_needed_dom = document.has_needed_dom;
        self.script_target = document.script_target;
        self.skim = Some(document.skim);
    }

    /// Adds the title and the links of Markdown. The error is the name of a limit that it exceeds.
    fn add_markdown(&mut self, source: &str) -> Result<(), &'static str> {
        let rendered = markdown::render(source)?;
        let skim = Document::read(rendered.html.as_bytes(), false, "", None)?.skim;
        self.skim = Some(Skim { title: rendered.title.as_deref().map(shown_title), ..skim });
        Ok(())
    }

    /// Resolves, judges and packs the links of a page at `url`, with some `more_hrefs` to follow. Also
    /// returns whether all were packed.
    pub fn packed_links(
        &self,
        rules: &LinkRules,
        url: &str,
        more_hrefs: &[String],
        robots: Option<&Robots>,
    ) -> Result<(Vec<u8>, bool), UrlError> {
        let Some(skim) = &self.skim else { return Ok((Vec::new(), true)) };
        let source = Source {
            url,
            base_href: skim.base_href.as_deref(),
            encoding: self.link_encoding.filter(|_| !self.is_markdown).unwrap_or(UTF_8),
            robots,
            max_links: MAX_LINKS,
            space: "",
            is_requested: false,
        };
        let is_page_nofollow = rules.obeys_nofollow && self.directives.nofollow;
        let canonical_href = skim.canonical_href.as_deref().filter(|_| !is_page_nofollow);
        let canonical = canonical_href.and_then(|href| canonical_to_follow(&source, href));
        let others = self.refresh_targets.iter().chain(more_hrefs).chain(&canonical).map(String::as_str);
        let plain = skim.hrefs.iter().chain(skim.other_hrefs.iter()).chain(others);
        let marked = skim.nofollow_hrefs.iter().map(|href| (href, rules.obeys_nofollow));
        let hrefs = plain.map(|href| (href, is_page_nofollow)).chain(marked);
        links::extract(&source, hrefs, &rules.rules, &mut rules.keys.clone())
    }
}

/// Resolves a page's canonical URL, if that is another page of the same origin.
///
/// A site that is served under two names often names the other on every page, and would be crawled twice.
fn canonical_to_follow(source: &Source, href: &str) -> Option<String> {
    if href == source.url {
        return None;
    }
    let url = source.base().ok()?.join(href, source.encoding).ok()?;
    (url != source.url && UrlParts::of(&url).same_origin(&UrlParts::of(source.url))).then_some(url)
}
