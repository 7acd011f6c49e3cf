//! Writes a document as CommonMark, with GitHub's tables and strikethrough and with TeX between dollar signs.

mod escape;
pub mod outline;
mod spans;

use super::{Part, Span};
use crate::dom::Id;
use outline::{Kind, Leaf, Tracer};
use spans::Place;

pub fn write(parts: &[Part]) -> String {
    write_joined(parts, false, &mut Tracer::default())
}

/// Returns the same Markdown as `write`, and where each of its leaves begins.
pub fn write_with_outline(parts: &[Part]) -> (String, Vec<Leaf>) {
    let mut tracer = Tracer::on();
    let markdown = write_joined(parts, false, &mut tracer);
    let leaves = tracer.finish(&markdown);
    (markdown, leaves)
}

fn last_node<'a>(spans: impl IntoIterator<Item = &'a Span>) -> Id {
    spans.into_iter().map(|span| span.node).max().unwrap_or(0)
}

/// Writes parts one after another. In a tight list, a nested list follows its item's text with no empty line.
fn write_joined(parts: &[Part], is_in_item: bool, tracer: &mut Tracer) -> String {
    let mut out = String::new();
    let mut previous = None;
    let mut uses_other_marker = false;
    for part in parts {
        // Two lists in a row would merge if their markers were the same.
        uses_other_marker = matches!(previous, Some(&Part::List { .. })) && !uses_other_marker;
        let text = write_part(part, uses_other_marker, tracer);
        if text.is_empty() {
            continue;
        }
        match (previous, part) {
            (None, _) => {}
            (Some(Part::Paragraph(_)), Part::List { start: None | Some(1), .. }) if is_in_item => {
                out.push('\n')
            }
            _ => out.push_str("\n\n"),
        }
        out.push_str(&text);
        previous = Some(part);
    }
    out
}

fn write_part(part: &Part, uses_other_marker: bool, tracer: &mut Tracer) -> String {
    match part {
        Part::Heading(level, spans) => {
            let text = escape::heading(spans::write(spans, Place::Heading));
            let line = format!("{} {text}", "#".repeat(usize::from(*level)));
            tracer.leaf(Kind::Heading(*level), line, || last_node(spans))
        }
        Part::Paragraph(spans) => {
            let text = spans::write(spans, Place::Paragraph);
            let text = text.lines().map(escape::line_start).collect::<Vec<_>>().join("  \n");
            tracer.leaf(Kind::Paragraph, text, || last_node(spans))
        }
        Part::Code { text, .. } if text.is_empty() => String::new(),
        Part::Code { language, text, node } => {
            tracer.leaf(Kind::FencedCode, code_block(language.as_deref().unwrap_or_default(), text), || *node)
        }
        Part::Quote(parts) => {
            indent(&tracer.within(true, |tracer| write_joined(parts, false, tracer)), "> ", "> ")
        }
        Part::List { start, items } => {
            tracer.within(false, |tracer| write_list(*start, items, uses_other_marker, tracer))
        }
        Part::Table { header, rows } => write_table(header, rows, tracer),
    }
}

pub fn code_block(language: &str, text: &str) -> String {
    let fence = "`".repeat(3.max(escape::longest_run_of_backticks(text) + 1));
    format!("{fence}{language}\n{text}\n{fence}")
}

/// Returns paragraphs of plain text as Markdown that shows just that text.
pub fn plain_text(text: &str) -> String {
    let write_line = |line: &str| {
        let mut out = String::new();
        escape::text(line.trim(), &mut out);
        escape::line_start(&out)
    };
    text.lines().map(write_line).collect::<Vec<_>>().join("\n")
}

fn indent(text: &str, first: &str, others: &str) -> String {
    let prefixes = std::iter::once(first).chain(std::iter::repeat(others));
    let write_line = |(line, prefix): (&str, &str)| {
        if line.is_empty() { prefix.trim_end().into() } else { [prefix, line].concat() }
    };
    text.lines().zip(prefixes).map(write_line).collect::<Vec<String>>().join("\n")
}

fn write_list(
    start: Option<u32>,
    items: &[Vec<Part>],
    uses_other_marker: bool,
    tracer: &mut Tracer,
) -> String {
    let (bullet, stop) = if uses_other_marker { ('+', ')') } else { ('-', '.') };
    let texts = items
        .iter()
        .map(|parts| tracer.within(false, |tracer| write_joined(parts, true, tracer)))
        .filter(|text| !text.is_empty());
    let write_item = |(text, number): (String, u32)| {
        let marker = if start.is_some() { format!("{number}{stop} ") } else { format!("{bullet} ") };
        indent(&text, &marker, &" ".repeat(marker.len()))
    };
    let items: Vec<_> = texts.zip(start.unwrap_or(1)..).map(write_item).collect();
    items.join(if items.iter().any(|item| item.contains("\n\n")) { "\n\n" } else { "\n" })
}

fn write_table(header: &[Vec<Span>], rows: &[Vec<Vec<Span>>], tracer: &mut Tracer) -> String {
    let columns = rows.iter().map(Vec::len).fold(header.len(), usize::max);
    if columns == 0 {
        return String::new();
    }
    let write_row = |row: &[Vec<Span>]| {
        let cells: Vec<_> =
            row.iter().map(|spans| spans::write(spans, Place::Cell).replace('|', "\\|")).collect();
        format!("| {} |", cells.join(" | "))
    };
    let mut header = header.to_vec();
    header.resize(columns, Vec::new());
    let head = format!("{}\n|{}", write_row(&header), " --- |".repeat(columns));
    let mut lines = vec![tracer.leaf(Kind::TableHead, head, || last_node(header.iter().flatten()))];
    lines.extend(
        rows.iter().map(|row| tracer.leaf(Kind::Row, write_row(row), || last_node(row.iter().flatten()))),
    );
    lines.join("\n")
}
