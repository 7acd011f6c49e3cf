//! The terms of the search index.

use std::cell::RefCell;

use foldhash::HashMap;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use search::{LANGUAGES, Stems};

use crate::gil::detach_if_long;

/// Splitting a text takes about so many times as long as decoding it.
const COST_OF_A_BYTE: usize = 16;

thread_local! {
    static STEMS: RefCell<HashMap<&'static str, Stems>> = RefCell::default();
}

#[pyfunction]
pub fn search_terms(py: Python<'_>, texts: Vec<PyBackedStr>, language: &str) -> Vec<String> {
    let language = stemmer_language(language);
    detach_if_long(py, texts.iter().map(|text| text.len() * COST_OF_A_BYTE).sum(), || {
        STEMS.with_borrow_mut(|all| {
            let stems = all.entry(language).or_insert_with(|| Stems::new(language));
            texts.iter().map(|text| search::terms(text, stems)).collect()
        })
    })
}

#[pyfunction]
pub fn stemmer_language(language: &str) -> &'static str {
    LANGUAGES.iter().map(|(code, _)| *code).find(|code| *code == language).unwrap_or("en")
}

#[pyfunction]
pub fn pack_term_counts(texts: Vec<PyBackedStr>) -> Vec<u8> {
    search::pack_counts(texts.iter().map(|text| &**text))
}

#[pyfunction]
pub fn term_counts(packed: &[u8], terms: Vec<PyBackedStr>) -> Vec<u32> {
    terms.iter().map(|term| search::count_of(packed, term).into()).collect()
}
