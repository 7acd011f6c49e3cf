//! Tells tables of data from those that lay out a page, and places each cell in its rows and columns.

use std::ops::Range;

use super::dom::{Dom, Id};
use super::words::is_blank;

/// A cell with more bytes of text is a column of the page, unless the table has header cells.
const MAX_CELL_BYTES: usize = 1_000;
/// The spans of a table are ignored if it would have more places than this for each of its nodes.
const MAX_PLACES_PER_NODE: usize = 16;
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
    /// Places a table's cells in rows and columns. The table's spans are ignored if they need more than
    /// `spare_places`, from which they are subtracted.
    pub fn of(dom: &Dom, table: Id, is_shown: impl Fn(Id) -> bool, spare_places: &mut usize) -> Self {
        let source: Vec<_> = rows(dom, table).filter(|&row| is_shown(row)).collect();
        let shown_cells = |&row: &Id| cells(dom, row).filter(|&cell| is_shown(cell)).collect();
        let cells_by_row: Vec<Vec<Id>> = source.iter().map(shown_cells).collect();
        let allowed = usize::min(*spare_places, MAX_PLACES_PER_NODE * dom.subtree(table).len());
        let mut unused = allowed;
        let rows = areas(dom, &source, &cells_by_row)
            .and_then(|areas| fill(&without_idle_columns(areas), source.len(), &mut unused))
            .unwrap_or_else(|| {
                cells_by_row.iter().map(|row| row.iter().copied().map(Some).collect()).collect()
            });
        *spare_places -= allowed - unused;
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

/// The rows and columns that one cell covers.
struct Area {
    cell: Id,
    rows: Range<usize>,
    columns: Range<usize>,
}

/// Places each cell as a browser does. Returns None if that takes too many columns.
fn areas(dom: &Dom, rows: &[Id], cells_by_row: &[Vec<Id>]) -> Option<Vec<Area>> {
    let mut areas = Vec::new();
    let mut first_free_row = [0; 2 * MAX_COLUMNS];
    for (number, (&row, cells)) in rows.iter().zip(cells_by_row).enumerate() {
        // A cell cannot reach beyond its own `<thead>` or `<tbody>`.
        let group_end = dom.subtree(dom.parent(row)).end;
        let rows_left = rows.partition_point(|&other| other < group_end) - number;
        let mut column = 0;
        for &cell in cells {
            while *first_free_row.get(column)? > number {
                column += 1;
            }
            let span =
                |name| dom.attribute(cell, name).and_then(|text| text.trim().parse().ok()).unwrap_or(1);
            let width = usize::clamp(span("colspan"), 1, MAX_COLUMNS.saturating_sub(column).max(1));
            let height = if span("rowspan") == 0 { rows_left } else { rows_left.min(span("rowspan")) };
            if height > 1 {
                first_free_row[column..column + width].fill(number + height);
            }
            areas.push(Area { cell, rows: number..number + height, columns: column..column + width });
            column += width;
        }
    }
    Some(areas)
}

/// Removes the columns in which no cell begins, since they would only repeat the one before.
fn without_idle_columns(mut areas: Vec<Area>) -> Vec<Area> {
    let mut starts: Vec<_> = areas.iter().map(|area| area.columns.start).collect();
    starts.sort_unstable();
    starts.dedup();
    let starts_before = |column| starts.partition_point(|&start| start < column);
    for area in &mut areas {
        area.columns = starts_before(area.columns.start)..starts_before(area.columns.end);
    }
    areas
}

/// Puts each cell in all of its places. Returns None once the spans have used up `spare_places`.
fn fill(areas: &[Area], row_count: usize, spare_places: &mut usize) -> Option<Vec<Vec<Option<Id>>>> {
    let mut rows = vec![Vec::new(); row_count];
    for area in areas {
        for number in area.rows.clone() {
            let places = &mut rows[number];
            let gap = area.columns.start.saturating_sub(places.len());
            let own_place = usize::from(number == area.rows.start);
            *spare_places = spare_places.checked_sub(gap + area.columns.len() - own_place)?;
            places.resize(places.len().max(area.columns.end), None);
            places[area.columns.clone()].fill(Some(area.cell));
        }
    }
    Some(rows)
}
