//! Feeds html5ever's tree builder from the core's own scanner, which skips scripts and copies no attribute.

use html5ever::LocalName;
use html5ever::tokenizer::{Tag, TagKind, Token, TokenSink, TokenSinkResult};
use html5ever::tree_builder::{TreeBuilder, TreeBuilderOpts, TreeSink};

use super::sink::{Sink, Tree};
use super::{Attribute, value_in};
use html::tags::{Name, Scanner, find};

/// A longer value is read as empty, since an element's attributes are looked at for each block inside it.
const MAX_VALUE_BYTES: usize = 8_192;
const MAX_CLASS_BYTES: usize = 2_048;

/// Returns the tree, the attributes of its elements, and the stylesheets.
pub fn parse(html: &str) -> (Tree, Vec<Attribute<'_>>, Vec<&str>) {
    let options = TreeBuilderOpts { scripting_enabled: false, ..Default::default() };
    let mut parser = Parser {
        html,
        scanner: Scanner(html.as_bytes()),
        builder: TreeBuilder::new(Sink::new(html.len() / 64), options),
        attributes: Vec::with_capacity(html.len() / 64),
        stylesheets: Vec::new(),
    };
    while parser.read_text_and_markup().is_some() {}
    parser.send(Token::EOFToken);
    (parser.builder.sink.finish(), parser.attributes, parser.stylesheets)
}

struct Parser<'a> {
    html: &'a str,
    scanner: Scanner<'a>,
    builder: TreeBuilder<usize, Sink>,
    attributes: Vec<Attribute<'a>>,
    stylesheets: Vec<&'a str>,
}

impl<'a> Parser<'a> {
    /// Returns None at the end of the page.
    fn read_text_and_markup(&mut self) -> Option<()> {
        let rest = self.scanner.0;
        let (text, markup) = rest.split_at(find(b'<', rest).unwrap_or(rest.len()));
        self.send_text(&htmlize::unescape(self.as_str(text)));
        self.scanner.0 = markup.get(1..)?;
        match self.scanner.0 {
            [b'/', letter, ..] | [letter, ..] if letter.is_ascii_alphabetic() => self.read_tag()?,
            [b'!', b'-', b'-', ..] => {
                // React marks the bounds of a streamed part with these comments. No other one is needed.
                if let comment @ (b"$" | b"$?" | b"$!" | b"/$") = self.scanner.comment()? {
                    self.send(Token::CommentToken(self.as_str(comment).into()));
                }
            }
            [b'!' | b'/' | b'?', ..] => self.scanner.skip_past(b">")?,
            _ => self.send_text("<"),
        }
        Some(())
    }

    fn read_tag(&mut self) -> Option<()> {
        let is_end = self.scanner.0[0] == b'/';
        self.scanner.0 = &self.scanner.0[usize::from(is_end)..];
        let (name, raw_name) = self.scanner.name();
        let first_attribute = self.attributes.len();
        let mut after_attributes = self.scanner.0;
        while let Some((attribute, value)) = self.scanner.attribute() {
            let limit = if attribute.bytes() == b"class" { MAX_CLASS_BYTES } else { MAX_VALUE_BYTES };
            self.attributes.push((attribute, if value.len() > limit { "" } else { self.as_str(value) }));
            after_attributes = self.scanner.0;
        }
        let self_closing = after_attributes[..after_attributes.len() - self.scanner.0.len()].ends_with(b"/");
        self.scanner.0 = self.scanner.0.strip_prefix(b">")?;

        let local_name = match self.as_str(raw_name) {
            raw if raw.as_bytes() == name.bytes() => LocalName::from(raw),
            raw => LocalName::from(raw.to_ascii_lowercase()),
        };
        let kind = if is_end { TagKind::EndTag } else { TagKind::StartTag };
        let attributes = first_attribute..self.attributes.len();
        self.builder.sink.current_tag.replace((local_name.clone(), attributes));
        let tag =
            Tag { kind, name: local_name, self_closing, attrs: vec![], had_duplicate_attributes: false };
        let result = self.builder.process_token(Token::TagToken(tag), 1);
        self.builder.sink.current_tag.take();
        if let TokenSinkResult::RawData(_) = result {
            self.read_raw_text(name, first_attribute);
        }
        Some(())
    }

    /// Reads an element whose content is raw text. Only titles, `<xmp>`, JSON-LD, formulas and styles are
    /// kept.
    fn read_raw_text(&mut self, name: Name, first_attribute: usize) {
        let text = self.scanner.raw_text(name);
        let text = self.as_str(text);
        let media_type = value_in(&self.attributes[first_attribute..], "type").unwrap_or_default();
        let is_data =
            media_type.starts_with("math/tex") || media_type.to_ascii_lowercase().contains("ld+json");
        match name.bytes() {
            b"title" => self.send_text(&htmlize::unescape(text)),
            b"xmp" => self.send_text(text),
            b"style" if value_in(&self.attributes[first_attribute..], "media") != Some("print") => {
                self.stylesheets.push(text);
            }
            b"script" if is_data => self.send_text(text),
            _ => {}
        }
    }

    fn send_text(&self, text: &str) {
        if text.contains('\r') {
            self.send(Token::CharacterTokens(text.replace("\r\n", "\n").replace('\r', "\n").into()));
        } else if !text.is_empty() {
            self.send(Token::CharacterTokens(text.into()));
        }
    }

    fn send(&self, token: Token) {
        let _ = self.builder.process_token(token, 1);
    }

    /// Returns a part of the page as text. The scanner cuts the page only at ASCII characters.
    fn as_str(&self, part: &[u8]) -> &'a str {
        let start = part.as_ptr().addr().wrapping_sub(self.html.as_ptr().addr());
        self.html.get(start..start.saturating_add(part.len())).unwrap_or_default()
    }
}
