//! Reads Markdown that others have written: its outline, its links, and its text without their targets.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use html::markdown::windows;

use crate::render::markdown::outline::{Kind, Leaf, Outline, is_empty_line};
use crate::words::collapse_spaces;

fn parser(markdown: &str) -> Parser<'_> {
    Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
}

/// Yields the events of a window, each with its range in the whole file.
fn events((offset, text): &(usize, String)) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    parser(text)
        .into_offset_iter()
        .map(move |(event, range)| (event, offset + range.start..offset + range.end))
}

/// Returns the leaves. The definitions of links are paragraphs among them.
pub(crate) fn leaves(markdown: &str) -> Vec<Leaf> {
    let mut outline = Outline::default();
    // The end of the last line that belongs to a leaf.
    let mut covered = 0;
    let mut is_in_bare_text = false;
    for (event, range) in windows(markdown).iter().flat_map(events) {
        let kind = match event {
            Event::Start(tag @ (Tag::BlockQuote(_) | Tag::List(_) | Tag::Item)) => {
                outline.enter(matches!(tag, Tag::BlockQuote(_)));
                is_in_bare_text = false;
                continue;
            }
            Event::End(TagEnd::BlockQuote(_) | TagEnd::List(_) | TagEnd::Item) => {
                outline.leave();
                continue;
            }
            _ if range.start < covered && !is_in_bare_text => continue,
            Event::End(_) | Event::Start(Tag::Table(_)) => continue,
            Event::Start(Tag::Heading { level, .. }) => Some(Kind::Heading(level as u8)),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => Some(Kind::FencedCode),
            Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) => Some(Kind::Verbatim),
            Event::Start(Tag::TableHead) => Some(Kind::TableHead),
            Event::Start(Tag::TableRow) => Some(Kind::Row),
            Event::Start(Tag::Paragraph) | Event::Rule => Some(Kind::Paragraph),
            // The text of an item in a tight list is in no paragraph.
            _ => None,
        };
        if range.start >= covered && (kind.is_some() || !is_in_bare_text) {
            let start = markdown[..range.start].rfind('\n').map_or(0, |at| at + 1);
            add_unparsed(&mut outline, markdown, covered..start);
            outline.add(kind.unwrap_or(Kind::Paragraph), start, 0);
            is_in_bare_text = kind.is_none();
        }
        if range.end > covered {
            covered = end_of_line(markdown, range.start + markdown[range].trim_end().len());
        }
        if kind == Some(Kind::TableHead) {
            covered = end_of_line(markdown, covered);
        }
    }
    add_unparsed(&mut outline, markdown, covered..markdown.len());
    outline.leaves
}

fn end_of_line(text: &str, from: usize) -> usize {
    text[from..].find('\n').map_or(text.len(), |at| from + at + 1)
}

/// Adds a leaf for lines of which the parser reports nothing.
fn add_unparsed(outline: &mut Outline, markdown: &str, lines: Range<usize>) {
    let lines_of_gap = markdown[lines.clone()].split_inclusive('\n');
    let empty: usize = lines_of_gap.take_while(|line| is_empty_line(line)).map(str::len).sum();
    if empty < lines.len() {
        outline.add(Kind::Paragraph, lines.start + empty, 0);
    }
}

/// Returns the text of a heading, without its markup and without an attribute such as `{#name}`.
pub(crate) fn title(heading: &str) -> String {
    let windows = windows(heading.trim_start());
    let events = parser(&windows[0].1).take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))));
    let text = collapse_spaces(&events.map(|event| text_of(&event).to_string()).collect::<String>());
    match text.rsplit_once(" {#") {
        Some((title, rest)) if rest.ends_with('}') => title.into(),
        _ => text,
    }
}

fn text_of<'a>(event: &'a Event) -> &'a str {
    match event {
        Event::Text(text) | Event::Code(text) => text,
        Event::SoftBreak | Event::HardBreak => " ",
        _ => "",
    }
}

/// Returns the target of each link as it is written, and its text.
pub fn links(markdown: &str) -> Vec<(String, String)> {
    let mut links = Vec::new();
    let mut open = None;
    for (event, _) in windows(markdown).iter().flat_map(events) {
        match (event, &mut open) {
            (Event::Start(Tag::Link { link_type, dest_url, .. }), _) if link_type != LinkType::Email => {
                open = Some((dest_url.into_string(), String::new()));
            }
            (Event::End(TagEnd::Link), _) => links.extend(open.take()),
            (event, Some((_, text))) => text.push_str(text_of(&event)),
            _ => {}
        }
    }
    links
}

/// Returns the Markdown with the text of each link and image in its place, and no definitions of links.
pub fn without_targets(markdown: &str) -> String {
    let windows = windows(markdown);
    let mut removed = Vec::new();
    for (offset, text) in windows.iter().filter(|(_, text)| text.contains("]:")) {
        let parsed = parser(text);
        let spans = parsed.reference_definitions().iter().map(|(_, definition)| &definition.span);
        removed.extend(spans.map(|span| offset + span.start..offset + span.end));
    }
    // For each open link or image, where its text ends so far. The text of an autolink is its address.
    let mut text_ends: Vec<Option<usize>> = Vec::new();
    for (event, range) in windows.iter().flat_map(events) {
        match &event {
            Event::Start(Tag::Link { link_type: LinkType::Autolink | LinkType::Email, .. }) => {
                text_ends.push(None);
                continue;
            }
            Event::Start(tag @ (Tag::Link { .. } | Tag::Image { .. })) => {
                let opener = if matches!(tag, Tag::Image { .. }) { "![" } else { "[" };
                removed.push(range.start..range.start + opener.len());
                text_ends.push(Some(range.start + opener.len()));
                continue;
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                if let Some(Some(text_end)) = text_ends.pop() {
                    let is_collapsed = markdown[range.end..].starts_with("[]");
                    removed.push(text_end..range.end + if is_collapsed { "[]".len() } else { 0 });
                }
            }
            _ => {}
        }
        if let Some(Some(text_end)) = text_ends.last_mut() {
            *text_end = range.end.max(*text_end);
        }
    }
    removed.sort_by_key(|range| range.start);
    let mut out = String::new();
    let mut from = 0;
    for range in removed {
        out.push_str(&markdown[from..range.start.max(from)]);
        from = range.end.max(from);
    }
    out.push_str(&markdown[from..]);
    out.trim_start_matches('\n').trim_end().into()
}
