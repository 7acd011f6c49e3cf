//! Bindings for captures, and for the list of those that a commit accepts.

use std::collections::HashMap;
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyType;
use warc::RefersTo;
use warc::captures::{AcceptedCaptures, Capture, Original, Place, Upload};

use super::columns::{Columns, Parameters};
use super::results::{ResultRows, pack, unpack};

#[pyclass(module = "fastcrawl._core", name = "Capture", frozen, eq, from_py_object)]
#[derive(Clone, PartialEq)]
pub struct PyCapture(pub Arc<Capture>);

#[pymethods]
impl PyCapture {
    #[new]
    fn new(packed: &[u8]) -> PyResult<Self> {
        unpack(packed).map(Self)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (Vec<u8>,)) {
        (py.get_type::<Self>(), (pack(&self.0),))
    }

    #[getter]
    fn url(&self) -> &str {
        &self.0.url
    }

    #[getter]
    fn date(&self) -> &str {
        &self.0.date
    }

    #[getter]
    fn digest(&self) -> &str {
        &self.0.digest
    }

    #[getter]
    fn payload_hash(&self) -> &[u8] {
        &self.0.payload_hash
    }

    #[getter]
    fn place(&self) -> Place {
        self.0.place
    }

    #[getter]
    fn request_length(&self) -> u64 {
        self.0.request_length
    }

    #[getter]
    fn refers_to(&self) -> Option<RefersTo> {
        self.0.refers_to.clone()
    }

    #[getter]
    fn payload_place(&self) -> Option<Place> {
        self.0.payload_place
    }

    #[getter]
    fn records(&self) -> &[u8] {
        &self.0.records
    }
}

#[pyclass(module = "fastcrawl._core", name = "AcceptedCaptures")]
pub struct PyAcceptedCaptures(AcceptedCaptures);

#[pymethods]
impl PyAcceptedCaptures {
    #[new]
    fn new(last_id: i64) -> Self {
        Self(AcceptedCaptures::after(last_id))
    }

    #[getter]
    fn last_id(&self) -> i64 {
        self.0.last_id
    }

    fn note_originals(&mut self, originals: HashMap<Vec<u8>, (i64, String, String)>) {
        for (hash, (id, url, date)) in originals {
            self.0.originals.insert(hash, Original { id, refers_to: (url, date) });
        }
    }

    fn add(&mut self, results: &ResultRows) -> Vec<Option<i64>> {
        results.captures().map(|capture| Some(self.0.add(capture?.clone(), None))).collect()
    }

    fn add_once(&mut self, capture: PyCapture, brought_by: Option<Vec<u8>>) -> i64 {
        match self.0.originals.get(&capture.0.payload_hash) {
            Some(known) => known.id,
            None => self.0.add(capture.0, brought_by),
        }
    }

    fn keep_in_place(&mut self, segment: i64, start: u64) -> u64 {
        self.0.keep_in_place(segment, start)
    }

    fn keep_uploaded(&mut self) -> (Vec<Upload>, Vec<(i64, i64)>) {
        self.0.keep_uploaded()
    }

    fn unplaced(&self) -> Vec<(usize, PyCapture, Option<RefersTo>)> {
        let unplaced = self.0.all.iter().enumerate().filter(|(_, each)| each.place.is_none());
        unplaced
            .map(|(index, each)| {
                let refers_to = each.original.as_ref().map(|original| original.refers_to.clone());
                (index, PyCapture(each.capture.clone()), refers_to)
            })
            .collect()
    }

    fn set_place(&mut self, index: usize, place: Place) {
        self.0.all[index].place = Some(place);
    }

    fn parameters<'py>(&self, py: Python<'py>) -> PyResult<Parameters<'py>> {
        let rows = self.0.all.iter().map(|each| Some((each, &*each.capture, each.place?)));
        let rows: Vec<_> =
            rows.collect::<Option<_>>().ok_or_else(|| PyValueError::new_err("a capture has no place"))?;
        let mut columns = Columns::of(py, &rows);
        columns.add("id", |(accepted, ..)| accepted.id)?;
        columns.add("original", |(accepted, ..)| accepted.original.as_ref().map(|original| original.id))?;
        columns.add_blob("brought_by", |(accepted, ..)| accepted.brought_by.as_deref())?;
        columns.add_blob("print", |(accepted, capture, _)| {
            accepted.is_first.then_some(&capture.payload_hash[..])
        })?;
        columns.add("url", |(_, capture, _)| &capture.url)?;
        columns.add("date", |(_, capture, _)| &capture.date)?;
        columns.add("status", |(_, capture, _)| capture.status)?;
        columns.add("media_type", |(_, capture, _)| capture.media_type.as_deref())?;
        columns.add("digest", |(_, capture, _)| &capture.digest)?;
        columns
            .add("request_length", |(_, capture, _)| (!capture.is_get).then_some(capture.request_length))?;
        columns.add("file", |(.., place)| place.0)?;
        columns.add("offset", |(.., place)| place.1)?;
        columns.add("length", |(.., place)| place.2)?;
        Ok(columns.into_parameters())
    }
}
