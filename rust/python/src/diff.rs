//! The binding for comparing two versions of a page, line by line.

use std::time::Duration;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use similar::TextDiff;

/// After this time the search ends. The diff is then still correct, but longer than it needs to be.
const MAX_SEARCH_TIME: Duration = Duration::from_secs(5);

#[pyfunction]
pub fn diff_hunks(py: Python, old: Vec<PyBackedStr>, new: Vec<PyBackedStr>) -> Vec<String> {
    let old: Vec<&str> = old.iter().map(AsRef::as_ref).collect();
    let new: Vec<&str> = new.iter().map(AsRef::as_ref).collect();
    py.detach(|| {
        let diff = TextDiff::configure().timeout(MAX_SEARCH_TIME).diff_slices(&old, &new);
        let mut lines = Vec::new();
        for hunk in diff.unified_diff().iter_hunks() {
            lines.push(hunk.header().to_string());
            lines.extend(hunk.iter_changes().map(|change| format!("{}{}", change.tag(), change.value())));
        }
        lines
    })
}
