//! Bindings for the times of a record: their text, and when the next visit is due.

use bloomcore::freshness;
use pyo3::prelude::*;

#[pyfunction]
pub fn iso_time(moment: f64) -> String {
    warc::iso_time(moment)
}

#[pyfunction]
pub fn due_at(visited_at: f64, history: Vec<f64>, depth: u32, intervals: (f64, f64)) -> f64 {
    freshness::due_at(visited_at, &history, depth, intervals.0, intervals.1)
}

#[pyfunction]
pub fn change_rate(history: Vec<f64>) -> Option<f64> {
    freshness::change_rate(&history)
}

#[pyfunction]
pub fn visit_interval(history: Vec<f64>, minimum: f64, maximum: f64) -> f64 {
    freshness::interval(&history, minimum, maximum)
}

#[pyfunction]
pub fn after_visit(history: Vec<f64>, elapsed: f64, has_changed: bool) -> Vec<f64> {
    freshness::after_visit(history, elapsed, has_changed)
}
