//! Builds a table of data, with each cell in all the places that it spans.

use foldhash::HashMap;

use super::Builder;
use crate::dom::Id;
use crate::render::{Part, Piece, Span, Style};
use crate::tables::Grid;

/// A cell with more text is written once, and not in each place that it spans.
const MAX_REPEATED_BYTES: usize = 300;
/// A repeated span counts as this much longer, since even a short one takes memory.
const BYTES_PER_SPAN: usize = 16;

impl Builder<'_> {
    pub(super) fn add_table(&mut self, id: Id) {
        let (dom, layout) = (&self.page.dom, &self.page.layout);
        if let Some(caption) = dom.find(id, "caption") {
            self.visit(caption, &Style::default());
        }
        let grid = Grid::of(dom, id, |each| layout.is_shown(each), &mut self.spare_places);
        // For each cell that has been written, its row and its column.
        let mut first_places: HashMap<Id, (usize, usize)> = HashMap::default();
        let mut rows: Vec<Vec<Vec<Span>>> = Vec::new();
        for (number, places) in grid.rows.iter().enumerate() {
            let fills_row = places.iter().all(|&cell| cell == places[0]);
            let places = if fills_row { &places[..places.len().min(1)] } else { places };
            rows.push(vec![Vec::new(); places.len()]);
            for (column, &cell) in places.iter().enumerate() {
                let Some(cell) = cell else { continue };
                if let Some(&(first_row, first_column)) = first_places.get(&cell) {
                    rows[number][column] = self.repeat(&rows[first_row][first_column]);
                } else {
                    let style =
                        Style { is_struck: layout.styles[dom.parent(cell)].is_struck, ..Style::default() };
                    flatten(self.collect(|builder| builder.visit(cell, &style)), &mut rows[number][column]);
                    first_places.insert(cell, (number, column));
                }
            }
        }
        let header = merge_header_rows(rows.drain(..grid.header_rows));
        rows.retain(|row| row.iter().any(|spans| !spans.is_empty()));
        self.parts.push(Part::Table { header, rows });
    }

    /// Returns a copy of a cell for a further place that it spans, or nothing if that is too much text.
    fn repeat(&mut self, cell: &[Span]) -> Vec<Span> {
        if cell.len() > MAX_REPEATED_BYTES {
            return Vec::new();
        }
        let bytes: usize = cell.iter().map(size).sum();
        let cost = bytes + BYTES_PER_SPAN * cell.len();
        if bytes > MAX_REPEATED_BYTES || cost > self.spare_bytes {
            return Vec::new();
        }
        self.spare_bytes -= cost;
        cell.to_vec()
    }
}

/// Joins the headings that stand above one another, since Markdown has one row of them.
fn merge_header_rows(rows: impl Iterator<Item = Vec<Vec<Span>>>) -> Vec<Vec<Span>> {
    let mut header: Vec<Vec<Span>> = Vec::new();
    for row in rows {
        header.resize(header.len().max(row.len()), Vec::new());
        for (heading, spans) in header.iter_mut().zip(row).filter(|(_, spans)| !spans.is_empty()) {
            if heading.is_empty() {
                *heading = spans;
            } else if !heading.ends_with(&spans) {
                heading.push(Span::plain(Piece::Text(" ".into())));
                heading.extend(spans);
            }
        }
    }
    header
}

/// Joins the parts of a cell into one run of spans, with line breaks between them.
fn flatten(parts: Vec<Part>, into: &mut Vec<Span>) {
    fn add_line(spans: Vec<Span>, into: &mut Vec<Span>) {
        if !into.is_empty() {
            into.push(Span::plain(Piece::LineBreak));
        }
        into.extend(spans);
    }
    for part in parts {
        match part {
            Part::Heading(_, spans) | Part::Paragraph(spans) => add_line(spans, into),
            Part::Code { text, node, .. } => {
                // The lines share one span, since a span for each would take a hundred times the memory.
                let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
                if !lines.is_empty() {
                    add_line(
                        vec![Span {
                            node,
                            ..Span::plain(Piece::CodeLines(lines.join("\n").replace('\t', "    ")))
                        }],
                        into,
                    );
                }
            }
            Part::Quote(parts) => flatten(parts, into),
            Part::List { items, .. } => items.into_iter().for_each(|parts| flatten(parts, into)),
            Part::Table { header, rows } => {
                header.into_iter().chain(rows.into_iter().flatten()).for_each(|spans| add_line(spans, into));
            }
        }
    }
}

fn size(span: &Span) -> usize {
    let own = match &span.piece {
        Piece::Text(text) | Piece::CodeLines(text) => text.len(),
        Piece::Math(formula) => formula.tex.len(),
        Piece::Image { url, alt, .. } => url.len() + alt.len(),
        Piece::Checkbox { .. } | Piece::LineBreak => 1,
    };
    own + span.style.link.as_ref().map_or(0, |link| link.len())
}
