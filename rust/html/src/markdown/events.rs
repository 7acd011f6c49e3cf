//! Changes the parser's events on their way to the HTML writer.
//!
//! - Links and images keep their URLs as they are written, where the writer would percent-encode them.
//! - A bare URL becomes a link, unless it is in code or in a link.
//! - Raw HTML cannot hide the rest of the file, or change how it is read.

use std::collections::{HashMap, VecDeque};

use htmlize::escape_attribute;
use pulldown_cmark::{CowStr, Event, LinkType, Tag, TagEnd};

use super::bare_urls;
use super::pieces::Definitions;

/// A start tag of these counts only if the same block of HTML has its end tag. Otherwise it is most likely prose,
/// as in "set the <title> first". `<base>` and `<meta>` have no end tag, and so never count.
const NEEDING_END_TAGS: &str = "base frameset iframe meta noembed noframes noscript plaintext script select style \
    template textarea title xmp";
/// A bare URL in these elements is not a link.
const WITHOUT_BARE_URLS: [&str; 3] = ["a", "code", "kbd"];

pub struct Rewriter<'a, I> {
    events: I,
    definitions: &'a Definitions,
    ready: VecDeque<Event<'a>>,
    links_bare_urls: bool,
}

impl<'a, I: Iterator<Item = Event<'a>>> Rewriter<'a, I> {
    pub fn new(events: I, definitions: &'a Definitions) -> Self {
        Self { events, definitions, ready: VecDeque::new(), links_bare_urls: true }
    }

    fn rewrite(&mut self, event: Event<'a>) {
        match event {
            Event::Start(Tag::Link { link_type, dest_url, id, .. }) => {
                let scheme = if link_type == LinkType::Email { "mailto:" } else { "" };
                self.add_html(format!("<a href=\"{scheme}{}\">", self.attribute(&dest_url, &id)));
                self.links_bare_urls = false;
            }
            Event::Start(Tag::Image { dest_url, id, .. }) => {
                let (source, text) = (self.attribute(&dest_url, &id), self.take_content());
                self.add_html(format!("<img src=\"{source}\" alt=\"{}\">", escape_attribute(text)));
            }
            Event::Start(Tag::HtmlBlock) => {
                let html = self.take_content();
                self.add_html(with_open_tags_escaped(&html));
            }
            Event::InlineHtml(html) => {
                let name = name_at_start(html[1..].trim_start_matches('/')).to_ascii_lowercase();
                if WITHOUT_BARE_URLS.contains(&&name[..]) {
                    self.links_bare_urls = html.starts_with("</") || html.ends_with("/>");
                }
                self.add_html(with_open_tags_escaped(&html));
            }
            Event::Text(text) if self.links_bare_urls && text.contains("://") => self.add_text(&text),
            _ => {
                match event {
                    Event::Start(Tag::CodeBlock(_)) => self.links_bare_urls = false,
                    Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough) => {}
                    Event::End(_) => self.links_bare_urls = true,
                    _ => {}
                }
                self.ready.push_back(event);
            }
        }
    }

    /// Returns the URL of a link or an image, escaped for an attribute. Only a reference has a label.
    fn attribute(&self, url: &str, label: &str) -> String {
        escape_attribute(self.definitions.url_of(label).unwrap_or(url)).into_owned()
    }

    /// Takes the events up to the end of the element that has just started, and returns their text.
    fn take_content(&mut self) -> String {
        let (mut content, mut depth) = (String::new(), 0);
        for event in self.events.by_ref() {
            match event {
                Event::Start(_) => depth += 1,
                Event::End(_) if depth == 0 => break,
                Event::End(_) => depth -= 1,
                Event::Text(text) | Event::Code(text) | Event::Html(text) => content.push_str(&text),
                _ => content.push(' '),
            }
        }
        content
    }

    fn add_text(&mut self, mut text: &str) {
        while let Some(span) = bare_urls::find(text) {
            let url = escape_attribute(&text[span.clone()]);
            self.add_html(format!("{}<a href=\"{url}\">{url}</a>", escape_attribute(&text[..span.start])));
            text = &text[span.end..];
        }
        self.ready.push_back(Event::Text(CowStr::from(text.to_owned())));
    }

    fn add_html(&mut self, html: String) {
        self.ready.push_back(Event::InlineHtml(html.into()));
    }
}

impl<'a, I: Iterator<Item = Event<'a>>> Iterator for Rewriter<'a, I> {
    type Item = Event<'a>;

    fn next(&mut self) -> Option<Event<'a>> {
        if self.ready.is_empty() {
            let event = self.events.next()?;
            self.rewrite(event);
        }
        self.ready.pop_front()
    }
}

fn name_at_start(tag: &str) -> &str {
    let rest = tag.trim_start_matches(|each: char| each.is_ascii_alphanumeric() || each == '-');
    &tag[..tag.len() - rest.len()]
}

/// Turns into text each comment that does not end in this HTML, and each such tag of `NEEDING_END_TAGS`.
fn with_open_tags_escaped(html: &str) -> String {
    let lower = html.to_ascii_lowercase();
    let mut last_ends = HashMap::new();
    let (mut out, mut copied) = (String::with_capacity(html.len()), 0);
    for (at, _) in lower.match_indices('<') {
        let name = name_at_start(&lower[at + 1..]);
        let end = if lower[at..].starts_with("<!--") {
            "-->".to_owned()
        } else if !name.is_empty() && NEEDING_END_TAGS.split(' ').any(|each| each == name) {
            format!("</{name}")
        } else {
            continue;
        };
        if last_ends.entry(name).or_insert_with(|| lower.rfind(&end)).is_none_or(|end_at| end_at < at) {
            out.extend([&html[copied..at], "&lt;"]);
            copied = at + 1;
        }
    }
    out + &html[copied..]
}
