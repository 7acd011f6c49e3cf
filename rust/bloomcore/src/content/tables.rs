//! Tells tables of data from those that lay out a page, and places each cell in its rows and columns.

use super::dom::{Dom, Id};
use super::words::is_blank;

/// A cell with more bytes of text is a column of the page, unless the table has header cells.
const MAX_CELL_BYTES: usize = 1_000;
/// Spans are ignored beyond this many places for each node of the table, so that the grid is never huge.
const MAX_PLACES_PER_NODE: usize = 8;
const MAX_COLUMNS: usize = 500;

pub fn holds_data(dom: &Dom, table: Id) -> bool {
    if matches!(dom.attribute(table, "role"), Some("presentation" | "none")) {
        return false;
    }
    let (mut has_header, mut has_page_parts) = (false, false);
    for id in dom.subtree(table).skip(1) {
        match dom.name(id) {
            "table" | "h1" => return false,
            "th" => has_header = true,
            "h2" | "h3" | "pre" | "form" => has_page_parts = true,
            _ => {}
        }
    }
    let columns = rows(dom, table).map(|row| cells(dom, row).count()).max().unwrap_or(0);
    let is_long = |cell| {
        dom.subtree(cell).map(|id| dom.own_text(id).trim_ascii().len()).sum::<usize>() > MAX_CELL_BYTES
    };
    let looks_like_layout =
        || has_page_parts || rows(dom, table).flat_map(|row| cells(dom, row)).any(is_long);
    match (has_header, columns) {
        (_, 0 | MAX_COLUMNS..) => false,
        (true, 1) => !looks_like_layout(),
        (true, _) => true,
        (false, 1) => false,
        (false, _) => !looks_like_layout(),
    }
}

/// Takes a table that holds no other.
fn rows<'a>(dom: &'a Dom, table: Id) -> impl Iterator<Item = Id> + 'a {
    dom.subtree(table).filter(|&id| dom.name(id) == "tr")
}

fn cells<'a>(dom: &'a Dom, row: Id) -> impl Iterator<Item = Id> + 'a {
    dom.children(row).filter(|&id| matches!(dom.name(id), "td" | "th"))
}

pub struct Grid {
    /// The cell at each place. One that spans several places is in each of them.
    pub rows: Vec<Vec<Option<Id>>>,
    /// How many of the first rows hold the columns' headings.
    pub header_rows: usize,
}

impl Grid {
    pub fn of(dom: &Dom, table: Id, is_shown: impl Fn(Id) -> bool) -> Self {
        let source: Vec<_> = rows(dom, table).filter(|&row| is_shown(row)).collect();
        let mut rows = vec![Vec::new(); source.len()];
        let mut spare_places = MAX_PLACES_PER_NODE * dom.subtree(table).len();
        for (number, &row) in source.iter().enumerate() {
            // A cell cannot reach beyond its own `<thead>` or `<tbody>`.
            let group_end = dom.subtree(dom.parent(row)).end;
            let rows_left = source.partition_point(|&other| other < group_end) - number;
            let mut column = 0;
            for cell in cells(dom, row).filter(|&cell| is_shown(cell)) {
                while rows[number].get(column).is_some_and(Option::is_some) {
                    column += 1;
                }
                let span =
                    |name| dom.attribute(cell, name).and_then(|text| text.trim().parse().ok()).unwrap_or(1);
                let mut width = usize::clamp(span("colspan"), 1, MAX_COLUMNS.saturating_sub(column).max(1));
                let mut height =
                    if span("rowspan") == 0 { rows_left } else { rows_left.min(span("rowspan")) };
                match spare_places.checked_sub(width - 1 + (height - 1) * (column + width)) {
                    Some(rest) => spare_places = rest,
                    None => (width, height) = (1, 1),
                }
                for places in &mut rows[number..number + height] {
                    places.resize(places.len().max(column + width), None);
                    places[column..column + width].fill(Some(cell));
                }
                column += width;
            }
        }
        let is_header = |&&row: &&Id| {
            let is_heading = |text: Id| {
                let mut around = dom.lineage(text).take_while(|&id| id != row);
                around.any(|id| {
                    dom.name(id) == "th" || row == source[0] && matches!(dom.name(id), "b" | "strong")
                })
            };
            let mut texts = dom.subtree(row).filter(|&id| !is_blank(dom.own_text(id))).peekable();
            dom.name(dom.parent(row)) == "thead" || texts.peek().is_some() && texts.all(is_heading)
        };
        let header_rows = source.iter().take_while(is_header).count();
        Self { header_rows: if header_rows == rows.len() { header_rows.min(1) } else { header_rows }, rows }
    }
}
