//! Bindings with which `benches/train_content.py` gets the very features that the extractor uses.

use encoding_rs::UTF_8;
use foldhash::HashMap;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::content::{Reading, Wanted, with_page};
use content::model::{Model, vocabulary};
use content::render::Links;
use content::select::template::Template;

/// Returns the page's distinct words, and for each block its text, its length and its three lists of words.
#[pyfunction]
pub fn content_blocks(py: Python, html: &[u8]) -> PyResult<(Vec<String>, Vec<BlockParts>)> {
    with_page(py, html, |page| {
        let mut words = Vec::new();
        let mut numbers: HashMap<String, u32> = HashMap::default();
        let number_of = |word: &str| {
            let number = numbers.entry(word.into()).or_insert_with(|| {
                words.push(word.to_string());
                words.len() as u32 - 1
            });
            Some(*number)
        };
        let mut lists = Vec::new();
        vocabulary::each_block(page, number_of, |words| lists.push(words.clone()));
        let blocks = page.blocks.list.iter().zip(lists);
        (words, blocks.map(|(block, lists)| (block.text.clone(), block.words, lists)).collect())
    })
}

type BlockParts = (String, f32, vocabulary::Words);

#[pyclass(module = "fastcrawl._core", frozen)]
pub struct ContentModel(Model);

#[pymethods]
impl ContentModel {
    #[new]
    fn new(weights: &str) -> PyResult<Self> {
        Model::parse(weights).map(Self).ok_or_else(|| PyValueError::new_err("the weights cannot be read"))
    }

    fn features(&self, py: Python, html: &[u8]) -> PyResult<(Vec<String>, Vec<u8>)> {
        let columns = with_page(py, html, |page| self.0.features(page))?;
        Ok((columns.full_names(), columns.values.iter().flat_map(|value| value.to_ne_bytes()).collect()))
    }

    fn read(&self, py: Python, html: &[u8]) -> PyResult<Reading> {
        with_page(py, html, |page| {
            Reading::find(
                page,
                &self.0,
                &Template::default(),
                &Links::new(None, None, UTF_8),
                Wanted::default(),
            )
        })
    }
}
