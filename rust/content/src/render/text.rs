//! Writes a document as plain text: an empty line between parts, and a tab between the cells of a row.

use super::{Part, Piece, Script, Span, checkbox};
use crate::words::is_identifier;

/// These are raised for the look of it, and are no exponents.
const ORDINAL_ENDINGS: [&str; 9] = ["st", "nd", "rd", "th", "er", "re", "ème", "TM", "SM"];

pub fn write(parts: &[Part]) -> String {
    join(parts.iter().map(write_part), "\n\n")
}

fn join(texts: impl Iterator<Item = String>, separator: &str) -> String {
    texts.filter(|text| !text.trim().is_empty()).collect::<Vec<_>>().join(separator)
}

fn write_part(part: &Part) -> String {
    match part {
        Part::Heading(_, spans) | Part::Paragraph(spans) => write_spans(spans, '\n'),
        Part::Code { text, .. } => text.clone(),
        Part::Quote(parts) => write(parts),
        Part::List { items, .. } => join(items.iter().flatten().map(write_part), "\n"),
        Part::Table { header, rows } => {
            let write_row = |row: &Vec<Vec<Span>>| {
                row.iter().map(|spans| write_cell(spans)).collect::<Vec<_>>().join("\t")
            };
            join(std::iter::once(header).chain(rows).map(write_row), "\n")
        }
    }
}

/// Writes a table's cell. One that has only images, such as a tick, is written as their descriptions.
fn write_cell(spans: &[Span]) -> String {
    let text = write_spans(spans, ' ');
    if !text.is_empty() {
        return text;
    }
    let descriptions = spans.iter().filter_map(|span| match &span.piece {
        Piece::Image { alt, .. } if is_description(alt) => Some(alt.clone()),
        _ => None,
    });
    join(descriptions, " ")
}

/// Whether an image's text describes it, and is not a file's name or the mark of an ornament, such as
/// `[DIR]`.
pub(super) fn is_description(alt: &str) -> bool {
    !alt.starts_with('[') && !is_identifier(alt)
}

fn write_spans(spans: &[Span], line_break: char) -> String {
    let mut out = String::new();
    for run in spans.chunk_by(|a, b| a.style.script == b.style.script) {
        let start = out.len();
        for span in run {
            // Where an image is left out, one space remains.
            let is_at_gap = out.is_empty() || out.ends_with([' ', '\n']);
            match &span.piece {
                Piece::Text(text) if is_at_gap && !span.style.is_code => out.push_str(text.trim_start()),
                Piece::Text(text) => out.push_str(text),
                Piece::CodeLines(text) => {
                    out.extend(text.chars().map(|c| if c == '\n' { line_break } else { c }))
                }
                Piece::Math(formula) => out.push_str(&formula.tex),
                Piece::Checkbox { is_ticked } => out.push_str(checkbox(*is_ticked)),
                Piece::LineBreak if !out.is_empty() => out.push(line_break),
                Piece::Image { alt, is_icon: true, .. } if is_description(alt) => out.push_str(alt),
                Piece::Image { .. } | Piece::LineBreak => {}
            }
        }
        if let Some(script) = run[0].style.script {
            let written = out.split_off(start);
            out.push_str(&mark_script(written, script));
        }
    }
    out.truncate(out.trim_end().len());
    out
}

/// Writes `2^31`, `x_1` and `2^(n+1)`. A sign such as `®` or a note such as `[1]` needs no mark.
fn mark_script(text: String, script: Script) -> String {
    let mark = if script == Script::Super { '^' } else { '_' };
    let is_ornament = script == Script::Super && ORDINAL_ENDINGS.contains(&text.as_str());
    if is_ornament
        || text.starts_with('[')
        || !text.contains(|c: char| c.is_alphanumeric() || "+-−".contains(c))
    {
        text
    } else if text.starts_with('(') || text.trim_matches(['-', '−', '+']).chars().all(char::is_alphanumeric)
    {
        format!("{mark}{text}")
    } else {
        format!("{mark}({text})")
    }
}
