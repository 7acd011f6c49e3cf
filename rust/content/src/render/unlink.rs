//! Takes the addresses out of a document. A link leaves its text, and an image its description.

use super::text::is_description;
use super::{Part, Piece, Span};

pub fn remove_targets(parts: &mut Vec<Part>) {
    for part in parts.iter_mut() {
        match part {
            Part::Heading(_, spans) | Part::Paragraph(spans) => remove_from_spans(spans),
            Part::Code { .. } => {}
            Part::Quote(parts) => remove_targets(parts),
            Part::List { items, .. } => items.iter_mut().for_each(remove_targets),
            Part::Table { header, rows } => {
                header.iter_mut().chain(rows.iter_mut().flatten()).for_each(remove_from_spans);
            }
        }
    }
    parts.retain(|part| !matches!(part, Part::Heading(_, spans) if spans.is_empty()));
}

fn remove_from_spans(spans: &mut Vec<Span>) {
    let mut follows_image = false;
    for mut span in std::mem::take(spans) {
        span.style.link = None;
        let is_image = matches!(span.piece, Piece::Image { .. });
        if let Piece::Image { alt, .. } = &mut span.piece {
            let description = Some(std::mem::take(alt)).filter(|alt| is_description(alt));
            span.piece = Piece::Text(description.unwrap_or_default());
        }
        if (is_image || follows_image)
            && let Piece::Text(text) = &mut span.piece
        {
            set_apart(spans.last(), text);
        }
        follows_image = is_image;
        match (spans.last_mut(), &span.piece) {
            (_, Piece::Text(text)) if text.is_empty() => {}
            (None | Some(Span { piece: Piece::LineBreak, .. }), Piece::LineBreak) => {}
            (Some(Span { piece: Piece::Text(before), style, node }), Piece::Text(text))
                if *style == span.style =>
            {
                before.push_str(text);
                *node = span.node.max(*node);
            }
            _ => spans.push(span),
        }
    }
    if follows_image {
        trim_end(spans);
    }
}

/// Makes one space stand between the words on either side of where an image began or ended.
fn set_apart(before: Option<&Span>, text: &mut String) {
    let last = match before.map(|span| &span.piece) {
        None | Some(Piece::LineBreak) => " ",
        Some(Piece::Text(text)) => text,
        Some(_) => return,
    };
    if last.ends_with(' ') {
        *text = text.trim_start().into();
    } else if text.starts_with(char::is_alphanumeric) {
        text.insert(0, ' ');
    }
}

fn trim_end(spans: &mut Vec<Span>) {
    while let Some(last) = spans.last_mut() {
        match &mut last.piece {
            Piece::Text(text) if !text.trim_end().is_empty() => return text.truncate(text.trim_end().len()),
            Piece::Text(_) | Piece::LineBreak => spans.pop(),
            _ => return,
        };
    }
}
