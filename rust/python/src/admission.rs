//! Bindings for the Store's pass over links, and for the sets of marks by which it counts them.

use foldhash::HashSet;
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};

use super::gil::{detach_if_long, detach_if_many};
use super::links::PyRules;
use bloomcore::link_filter::{Criteria, Found, LinkFilter};
use bloomcore::links::Link;
use bloomcore::marks::{self, Mark};
use bloomcore::traps::{self, Traps};
use bloomcore::url::UrlParts;
use bloomcore::{aliases, hash};

/// Packed links, their depth, the URL of their page, and that page's referrer.
type Page<'py> = (PyBackedBytes, u32, Option<PyBackedStr>, Bound<'py, PyAny>);

#[pyclass(name = "Traps", module = "fastcrawl._core", frozen)]
pub struct PyTraps(Traps);

#[pymethods]
impl PyTraps {
    #[new]
    fn new(
        url_length: Option<usize>,
        repeats: Option<usize>,
        years: Option<(u32, u32)>,
        chain: Option<u32>,
        suspects: bool,
    ) -> Self {
        Self(Traps {
            max_url_length: url_length,
            max_repeats: repeats,
            years: years.map(|(first, last)| first..=last),
            max_chain: chain,
            reports_suspects: suspects,
        })
    }
}

#[pyclass(name = "LinkFilter", module = "fastcrawl._core")]
pub struct PyLinkFilter(LinkFilter);

#[pymethods]
impl PyLinkFilter {
    #[new]
    fn new(slots: usize) -> Self {
        Self(LinkFilter::new(slots))
    }

    #[pyo3(signature = (pages, rules, traps = None, growing = Vec::new(), packs_out_of_scope = false))]
    fn judge<'py>(
        &mut self,
        py: Python<'py>,
        pages: Vec<Page<'py>>,
        rules: &PyRules,
        traps: Option<&PyTraps>,
        growing: Vec<usize>,
        packs_out_of_scope: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let traps = traps.map(|traps| &traps.0);
        let criteria = Criteria { rules: &rules.rules, keys: &rules.keys, traps, packs_out_of_scope };
        let mut all: Vec<_> = pages
            .iter()
            .map(|(packed, depth, url, _)| Found {
                packed,
                depth: *depth,
                page: url.as_deref().unwrap_or_default(),
                path_grows: false,
            })
            .collect();
        growing.into_iter().for_each(|index| all[index].path_grows = true);
        let bytes = all.iter().map(|found| found.packed.len()).sum();
        let verdicts: Vec<_> =
            detach_if_long(py, bytes, || all.iter().map(|found| self.0.judge(found, &criteria)).collect());

        let (mut followed, mut refused, mut out_of_scope) = (Vec::new(), Vec::new(), Vec::new());
        for (verdicts, (_, depth, url, _)) in verdicts.into_iter().zip(&pages) {
            followed.push(verdicts.followed);
            let row = |(link, reason): (Link<'_>, _)| {
                (link.key.to_le_bytes(), link.url.to_owned(), reason, *depth, url.as_ref())
            };
            refused.extend(verdicts.refused.into_iter().map(row));
            if !verdicts.out_of_scope.marks.is_empty() {
                out_of_scope.push((
                    *depth,
                    url.as_ref(),
                    verdicts.out_of_scope.marks,
                    verdicts.out_of_scope.urls,
                ));
            }
        }
        Ok((followed, refused, out_of_scope).into_pyobject(py)?.into_any())
    }
}

#[pyclass(module = "fastcrawl._core")]
pub struct MarkSet(HashSet<Mark>);

#[pymethods]
impl MarkSet {
    #[new]
    #[pyo3(signature = (marks = [].as_slice()))]
    fn new(marks: &[u8]) -> Self {
        Self(marks::unpack(marks).collect())
    }

    fn add(&mut self, py: Python, marks: &[u8]) {
        detach_if_long(py, marks.len(), || self.0.extend(marks::unpack(marks)));
    }

    fn among(&self, marks: &[u8]) -> Vec<[u8; 8]> {
        marks::unpack(marks).filter(|mark| self.0.contains(mark)).map(Mark::to_be_bytes).collect()
    }

    fn take_buckets(&mut self, py: Python) -> Vec<Vec<u8>> {
        detach_if_many(py, self.0.len(), || marks::drain_into_buckets(&mut self.0))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }
}

#[pyfunction]
pub fn marks_of(urls: Vec<PyBackedStr>, rules: &PyRules) -> Vec<u8> {
    let mut keys = rules.keys.clone();
    marks::pack(urls.iter().map(|url| {
        let parts = UrlParts::of(url);
        let key = hash(keys.key_of(parts));
        marks::shortened(aliases::mark(key, &keys.spelling(parts)))
    }))
}

#[pyfunction]
pub fn merge_marks(one: &[u8], other: &[u8]) -> Vec<u8> {
    marks::merge(one, other)
}

/// Returns the name and value of each query parameter that is not for pagination.
#[pyfunction]
pub fn facets_of(url: &str) -> Vec<(&str, &str)> {
    let facets = traps::facets(UrlParts::of(url).path_and_query().1);
    facets.into_iter().flat_map(|(name, values)| values.into_iter().map(move |value| (name, value))).collect()
}
