//! Reads sitemaps, sitemap indexes, plain lists of URLs, RSS and Atom as a stream.
//!
//! Real files are often not well-formed, so nothing is validated and everything before an error is kept. A
//! DTD is skipped, so no entity that it declares is ever expanded.

use std::io::{BufRead, BufReader, Read};

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;
use htmlize::unescape_attribute;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Error, Reader};

use crate::charset;
use compression::{self, DecompressError, Stream};

/// The protocol allows 50 MiB and 50,000 URLs, and some sites go beyond both.
pub const MAX_BYTES: usize = 100_000_000;
pub const MAX_URLS: usize = 500_000;
/// A page's href is repeated for each of its translations, so those could take far more memory than the file.
const MAX_ALTERNATES_OF_PAGE: usize = 1000;

/// The href of a page, a language, and the href of the page's version in that language.
pub type Alternate = (String, String, String);

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Sitemap {
    /// Each page's href and the text of its date, which may be empty.
    pub pages: Vec<(String, String)>,
    pub sitemaps: Vec<String>,
    pub error: Option<&'static str>,
    /// With None, which is how a crawl reads a sitemap, they are not collected.
    alternates: Option<Vec<Alternate>>,
    repeated_bytes: usize,
}

/// One `<url>`, `<sitemap>`, `<item>` or `<entry>`.
#[derive(Default)]
struct Entry {
    /// The XML namespace prefix of the entry's tag.
    prefix: String,
    is_index: bool,
    href: String,
    /// The `<guid>` or the entry's own text. It is used if it is a URL and the entry has no href.
    fallback_href: String,
    date: String,
    /// The language and the href of each `<xhtml:link hreflang>`.
    alternates: Vec<(String, String)>,
}

/// The part of an entry that the current text belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Href,
    FallbackHref,
    Date,
    Other,
}

fn is_url(text: &str) -> bool {
    ["http://", "https://"].iter().any(|s| text.get(..s.len()).is_some_and(|t| t.eq_ignore_ascii_case(s)))
}

impl Sitemap {
    pub fn read(body: impl Read, codings: &str) -> Self {
        Self::default().filled_from(body, codings)
    }

    /// Reads the translations that a sitemap names for its pages.
    pub fn alternates(body: impl Read, codings: &str) -> Vec<Alternate> {
        let sitemap = Self { alternates: Some(Vec::new()), ..Self::default() };
        sitemap.filled_from(body, codings).alternates.unwrap_or_default()
    }

    fn filled_from(mut self, body: impl Read, codings: &str) -> Self {
        let stream = compression::gunzipped(compression::decoded(body, codings, MAX_BYTES), MAX_BYTES);
        let (start, stream) = compression::peek(stream, 1024);
        let declared = start.starts_with(b"<?xml").then(|| charset::declared(&start)).flatten();
        let mut builder = DecodeReaderBytesBuilder::new();
        builder.encoding(declared.or(Some(UTF_8))).bom_override(true).strip_bom(true);
        let (start, stream) = compression::peek(Box::new(builder.build(stream)), 1024);
        let first_line = String::from_utf8_lossy(start.trim_ascii_start());
        let is_xml = !is_url(&first_line) && start.contains(&b'<');
        self.error = if is_xml { self.read_xml(stream) } else { self.read_text(stream) }.err();
        self
    }

    fn add(&mut self, entry: Entry) -> Result<(), &'static str> {
        let fallback_href = Some(entry.fallback_href.trim()).filter(|text| is_url(text));
        let Some(href) = Some(entry.href.trim()).filter(|href| !href.is_empty()).or(fallback_href) else {
            return Ok(());
        };
        if self.pages.len() + self.sitemaps.len() == MAX_URLS {
            return Err("too_many_links");
        }
        self.repeated_bytes = self.repeated_bytes.saturating_add(href.len() * entry.alternates.len());
        if let Some(all) = &mut self.alternates
            && !entry.is_index
            && all.len() < MAX_URLS
            && self.repeated_bytes <= MAX_BYTES
        {
            all.extend(entry.alternates.into_iter().map(|(language, other)| (href.into(), language, other)));
        }
        if entry.is_index {
            self.sitemaps.push(href.into());
        } else {
            self.pages.push((href.into(), entry.date.trim().into()));
        }
        Ok(())
    }

    fn read_text(&mut self, stream: Stream) -> Result<(), &'static str> {
        for line in BufReader::new(stream).lines() {
            for piece in line.map_err(|error| DecompressError::of(&error).name())?.split('\r') {
                self.add(Entry { fallback_href: piece.into(), ..Entry::default() })?;
            }
        }
        if self.pages.is_empty() { Err("not_a_sitemap") } else { Ok(()) }
    }

    fn read_xml(&mut self, stream: Stream) -> Result<(), &'static str> {
        let mut reader = Reader::from_reader(BufReader::new(stream));
        let config = reader.config_mut();
        config.allow_dangling_amp = true;
        config.allow_unmatched_ends = true;
        config.check_end_names = false;
        config.expand_empty_elements = true;
        let mut buffer = Vec::new();
        let mut entry: Option<Entry> = None;
        let mut field = Field::Other;
        // The tag names that start an entry are known once the root element has been read.
        let mut entry_names: Option<[&str; 2]> = None;
        // The depth counts from the current entry's tag.
        let mut depth = 0usize;
        loop {
            buffer.clear();
            let text = match reader.read_event_into(&mut buffer) {
                Ok(Event::Start(tag)) => {
                    depth += 1;
                    let name = tag.local_name().as_ref().to_ascii_lowercase();
                    match (&name[..], &mut entry) {
                        ("urlset" | "sitemapindex", None) => entry_names = Some(["url", "sitemap"]),
                        ("rss" | "feed" | "rdf", None) => entry_names = Some(["item", "entry"]),
                        (_, Some(entry)) if depth == 1 => {
                            let has_room = entry.alternates.len() < MAX_ALTERNATES_OF_PAGE;
                            if name == "link" && self.alternates.is_some() && has_room {
                                entry
                                    .alternates
                                    .extend(attribute(&tag, "hreflang").zip(attribute(&tag, "href")));
                            }
                            field = entry.field(&name, &tag);
                        }
                        (name, None) if entry_names.is_some_and(|entries| entries.contains(&name)) => {
                            let prefix = prefix(&tag).into();
                            let is_index = name == "sitemap";
                            entry = Some(Entry { prefix, is_index, ..Entry::default() });
                            field = Field::FallbackHref;
                            depth = 0;
                        }
                        _ => field = Field::Other,
                    }
                    continue;
                }
                Ok(Event::End(_)) => {
                    if let Some(entry) = entry.take_if(|_| depth == 0) {
                        self.add(entry)?;
                    }
                    field = Field::Other;
                    depth = depth.saturating_sub(1);
                    continue;
                }
                Ok(Event::Text(text)) => text.as_ref().to_owned(),
                Ok(Event::CData(text)) => text.as_ref().to_owned(),
                Ok(Event::GeneralRef(name)) => expand_reference(name.as_ref()),
                Ok(Event::Eof) if entry_names.is_none() => return Err("not_a_sitemap"),
                Ok(Event::Eof) => return entry.map_or(Ok(()), |_| Err("truncated")),
                Ok(_) => continue,
                Err(Error::Io(error)) => return Err(DecompressError::of(&error).name()),
                Err(_) => return Err(if entry_names.is_some() { "truncated" } else { "not_a_sitemap" }),
            };
            match (&mut entry, field) {
                (Some(entry), Field::Href) => entry.href += &text,
                (Some(entry), Field::FallbackHref) => entry.fallback_href += &text,
                (Some(entry), Field::Date) => entry.date += &text,
                _ => {}
            }
        }
    }
}

impl Entry {
    /// Returns the field that a child element holds. A child with another prefix belongs to an extension.
    fn field(&mut self, name: &str, tag: &BytesStart) -> Field {
        match name {
            _ if prefix(tag) != self.prefix => Field::Other,
            "loc" | "link" if !self.href.trim().is_empty() => Field::Other,
            "link" if attribute(tag, "href").is_some() => {
                if attribute(tag, "rel").is_none_or(|rel| rel == "alternate") {
                    self.href = attribute(tag, "href").unwrap_or_default();
                }
                Field::Other
            }
            "loc" | "link" => Field::Href,
            "guid" => Field::FallbackHref,
            "lastmod" | "updated" | "pubdate" if self.date.is_empty() => Field::Date,
            _ => Field::Other,
        }
    }
}

fn prefix<'a>(tag: &'a BytesStart) -> &'a str {
    tag.name().prefix().map_or("", |prefix| prefix.into_inner())
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    let value = tag.html_attributes().flatten().find(|each| each.key.as_ref() == name)?.value;
    Some(unescape_attribute(value).into())
}

/// Expands a character reference or any of HTML's entities, which sites use though XML has only five. An
/// unknown one is left as it is written.
fn expand_reference(name: &str) -> String {
    unescape_attribute(format!("&{name};")).into()
}
