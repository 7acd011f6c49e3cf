//! Collects the spans of one paragraph, with white space collapsed as a browser does it.

use std::borrow::Cow;

use super::{Piece, Span, Style};
use crate::dom::Id;
use crate::words::{CURRENCY_SIGNS, phrases};

#[derive(Default)]
pub struct Line {
    spans: Vec<Span>,
    /// What must come before the next span, unless that is the first.
    gap: Gap,
    /// The node that is being written.
    pub node: Id,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    #[default]
    None,
    /// One inline element has ended and another has begun. A stylesheet may set them apart.
    Possible,
    /// The same, and their classes differ.
    Likely,
    Space,
    LineBreak,
    Paragraph,
}

impl Line {
    pub fn gap(&self) -> Gap {
        self.gap
    }

    pub fn widen_gap(&mut self, gap: Gap) {
        self.gap = self.gap.max(gap);
    }

    pub fn push_text(&mut self, text: &str, style: &Style) {
        for (number, word) in phrases(text).enumerate() {
            if number > 0 {
                self.widen_gap(Gap::Space);
            }
            let word = if word.contains(is_invisible) {
                word.replace(is_invisible, "").into()
            } else {
                Cow::from(word)
            };
            let Some(first) = word.chars().next() else { continue };
            if self.gap < Gap::Space && self.starts_new_word(&word, first, style) {
                self.gap = Gap::Space;
            }
            self.close_gap(style);
            self.text_in(style).push_str(&word);
        }
    }

    pub fn push(&mut self, piece: Piece, style: &Style) {
        self.close_gap(style);
        self.spans.push(Span { piece, style: style.clone(), node: self.node });
    }

    /// Whether the line has a checkbox, and nothing yet that the checkbox belongs to.
    pub fn is_lone_checkbox(&self) -> bool {
        matches!(self.spans[..], [Span { piece: Piece::Checkbox { .. }, .. }])
    }

    pub fn take(&mut self) -> Vec<Span> {
        self.gap = Gap::None;
        std::mem::take(&mut self.spans)
    }

    /// Guesses whether two elements without a space between them hold separate words, as a name and a price.
    fn starts_new_word(&self, word: &str, first: char, style: &Style) -> bool {
        let Some(Span { piece: Piece::Text(text), style: last_style, .. }) = self.spans.last() else {
            return false;
        };
        let last = text.chars().next_back().unwrap_or(' ');
        if style.is_struck != last_style.is_struck && self.replaces(text, word, last_style.is_struck) {
            return true;
        }
        if self.gap == Gap::None || style.is_code {
            return false;
        }
        let are_two_links =
            style.link.is_some() && last_style.link.is_some() && style.link != last_style.link;
        let starts_anew = first.is_uppercase() || matches!(first, '$' | '€' | '£');
        are_two_links && first.is_alphanumeric()
            || starts_anew
                && (last.is_lowercase() || last.is_ascii_digit() || matches!(last, ':' | '!' | '?' | ')'))
            || first.is_ascii_digit() && (last.is_lowercase() || last == ':')
            || first.is_ascii_digit()
                && last.is_ascii_digit()
                && self.gap == Gap::Likely
                && style.script == last_style.script
    }

    /// Whether struck text and the text beside it are an old value and a new one, which must not run together.
    fn replaces(&self, before: &str, after: &str, is_struck_before: bool) -> bool {
        let is_sign = |letter: char| CURRENCY_SIGNS.contains(&letter) || letter == '%';
        let ends_number = if is_struck_before {
            before.contains(char::is_numeric)
        } else {
            before.trim_end_matches(is_sign).trim_end().ends_with(char::is_numeric)
        };
        let starts_number = after.trim_start_matches(is_sign).starts_with(char::is_numeric)
            || after.chars().all(is_sign) && self.gap > Gap::None;
        let are_words = before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        // One struck letter in a word, as in `colo<del>u</del>r`, is no word of its own.
        let is_within_word = self.gap == Gap::None
            && before.ends_with(char::is_alphabetic)
            && after.starts_with(|letter: char| letter.is_alphabetic() && !letter.is_uppercase());
        ends_number && starts_number || are_words && !is_within_word
    }

    /// Writes the pending space or line break. A space has only the styles that both of its sides have, so no
    /// styled run begins or ends with one.
    fn close_gap(&mut self, next: &Style) {
        let gap = std::mem::take(&mut self.gap);
        let Some(last) = self.spans.last().map(|span| &span.style) else { return };
        if gap >= Gap::LineBreak {
            self.spans.push(Span::plain(Piece::LineBreak));
        } else if gap == Gap::Space {
            let shared = Style {
                link: next.link.clone().filter(|_| next.link == last.link),
                script: next.script.filter(|_| next.script == last.script),
                is_strong: next.is_strong && last.is_strong,
                is_emphasized: next.is_emphasized && last.is_emphasized,
                is_struck: next.is_struck && last.is_struck,
                is_code: next.is_code && last.is_code && next.is_struck == last.is_struck,
            };
            self.text_in(&shared).push(' ');
        }
    }

    /// Returns the last span's text if it has this style, and otherwise that of a new span.
    fn text_in(&mut self, style: &Style) -> &mut String {
        if !self.spans.last().is_some_and(|last| matches!(last.piece, Piece::Text(_)) && last.style == *style)
        {
            self.spans.push(Span { piece: Piece::Text(String::new()), style: style.clone(), node: 0 });
        }
        match self.spans.last_mut() {
            Some(Span { piece: Piece::Text(text), node, .. }) => {
                *node = self.node;
                text
            }
            _ => unreachable!("the last span is text"),
        }
    }
}

/// Whether it is a control character, a soft hyphen or a space without width, which would hinder a search.
pub fn is_invisible(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{ad}' | '\u{200b}' | '\u{feff}')
}
