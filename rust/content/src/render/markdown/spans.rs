//! Writes the spans of a paragraph, a heading or a cell.

use super::escape;
use crate::render::{Piece, Script, Span, Style, checkbox};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Paragraph,
    Heading,
    Cell,
}

/// Styles nest in a fixed order, from the outside: a link, a raised or lowered part, emphasis, code.
pub fn write(spans: &[Span], place: Place) -> String {
    let mut out = String::new();
    for run in spans.chunk_by(|a, b| a.style.link == b.style.link) {
        let Some(link) = &run[0].style.link else {
            write_scripts(run, place, &mut out);
            continue;
        };
        if out.ends_with('!') {
            out.insert(out.len() - 1, '\\');
        }
        out.push('[');
        write_scripts(run, place, &mut out);
        out.push_str("](");
        escape::url(link, &mut out);
        out.push(')');
    }
    out
}

fn write_scripts(spans: &[Span], place: Place, out: &mut String) {
    for run in spans.chunk_by(|a, b| a.style.script == b.style.script) {
        let (open, close) = match run[0].style.script {
            Some(Script::Super) => ("<sup>", "</sup>"),
            Some(Script::Sub) => ("<sub>", "</sub>"),
            None => ("", ""),
        };
        out.push_str(open);
        write_emphasis(run, place, out);
        out.push_str(close);
    }
}

fn marker(style: &Style, place: Place) -> &'static str {
    match (style.is_strong && place != Place::Heading, style.is_emphasized) {
        _ if style.is_struck => "~~",
        (true, true) => "***",
        (true, false) => "**",
        (false, true) => "*",
        (false, false) => "",
    }
}

/// Emphasis is left out where CommonMark would show its markers instead of obeying them. Struck text
/// would then say something else, so it gets tags.
fn write_emphasis(spans: &[Span], place: Place, out: &mut String) {
    let write_run = |run: &[Span]| {
        let mut text = String::new();
        run.iter().for_each(|span| write_piece(span, place, &mut text));
        (marker(&run[0].style, place), text)
    };
    let mut runs =
        spans.chunk_by(|a, b| marker(&a.style, place) == marker(&b.style, place)).map(write_run).peekable();
    while let Some((marker, text)) = runs.next() {
        let after = runs.peek().and_then(|(_, next)| next.chars().next());
        let is_edge = |inside: Option<char>, outside: Option<char>| {
            inside.is_some_and(char::is_alphanumeric)
                || outside.is_none_or(|letter| letter.is_whitespace() || letter.is_ascii_punctuation())
        };
        let is_obeyed = !text.is_empty()
            && !out.ends_with(['*', '~'])
            && text.trim() == text
            && is_edge(text.chars().next(), out.chars().next_back())
            && is_edge(text.chars().next_back(), after);
        if is_obeyed && !marker.is_empty() {
            out.extend([marker, &text, marker]);
        } else if marker == "~~" && !text.is_empty() {
            out.extend(["<del>", &text, "</del>"]);
        } else {
            out.push_str(if out.ends_with('`') && text.starts_with('`') { " " } else { "" });
            out.push_str(&text);
        }
    }
}

fn write_piece(span: &Span, place: Place, out: &mut String) {
    match &span.piece {
        Piece::Text(text) if span.style.is_code => escape::code(text, out),
        Piece::Text(text) => escape::text(text, out),
        Piece::CodeLines(text) => {
            for (number, line) in text.split('\n').enumerate() {
                if number > 0 {
                    out.push_str("<br>");
                }
                escape::code(line, out);
            }
        }
        Piece::Math(formula) => escape::tex(&formula.tex, formula.is_display, out),
        Piece::Image { url, alt, .. } => {
            out.push_str("![");
            escape::text(alt, out);
            out.push_str("](");
            escape::url(url, out);
            out.push(')');
        }
        Piece::Checkbox { is_ticked } => out.push_str(checkbox(*is_ticked)),
        Piece::LineBreak => out.push_str(match place {
            Place::Paragraph => "\n",
            Place::Heading => " ",
            Place::Cell => "<br>",
        }),
    }
}
