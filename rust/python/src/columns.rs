//! Turns rows into the flat parameters of one INSERT statement.
//!
//! Python's `sqlite3` takes ten times as long to bind bytes or None as to bind a bytearray or a float, because
//! it first looks for an adapter. So a blob is given as a bytearray, and NULL as NaN, which SQLite makes NULL.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyFloat};

/// The names of the columns, and their values for one row after another.
pub type Parameters<'py> = (Vec<&'static str>, Vec<Bound<'py, PyAny>>);

pub struct Columns<'py, 'a, R> {
    py: Python<'py>,
    rows: &'a [R],
    names: Vec<&'static str>,
    values: Vec<Vec<Bound<'py, PyAny>>>,
}

impl<'py, 'a, R> Columns<'py, 'a, R> {
    pub fn of(py: Python<'py>, rows: &'a [R]) -> Self {
        Self { py, rows, names: Vec::new(), values: Vec::new() }
    }

    /// Adds a column, unless it is NULL in every row.
    pub fn add<T: IntoPyObject<'py>>(
        &mut self,
        name: &'static str,
        value: impl Fn(&'a R) -> T,
    ) -> PyResult<()> {
        self.add_even_if_null(name, value)?;
        if self.values.pop_if(|values| values.iter().all(|value| value.is_none())).is_some() {
            self.names.pop();
        }
        Ok(())
    }

    pub fn add_even_if_null<T: IntoPyObject<'py>>(
        &mut self,
        name: &'static str,
        value: impl Fn(&'a R) -> T,
    ) -> PyResult<()> {
        let values = self.rows.iter().map(|row| value(row).into_bound_py_any(self.py));
        self.values.push(values.collect::<PyResult<_>>()?);
        self.names.push(name);
        Ok(())
    }

    pub fn add_blob<B: AsRef<[u8]>>(
        &mut self,
        name: &'static str,
        value: impl Fn(&'a R) -> Option<B>,
    ) -> PyResult<()> {
        let py = self.py;
        self.add(name, |row| value(row).map(|blob| PyByteArray::new(py, blob.as_ref())))
    }

    pub fn into_parameters(self) -> Parameters<'py> {
        let null = PyFloat::new(self.py, f64::NAN).into_any();
        let or_null = |value: Bound<'py, PyAny>| if value.is_none() { null.clone() } else { value };
        let mut flat = Vec::with_capacity(self.rows.len() * self.names.len());
        let mut columns: Vec<_> = self.values.into_iter().map(Vec::into_iter).collect();
        for _ in self.rows {
            flat.extend(columns.iter_mut().filter_map(Iterator::next).map(or_null));
        }
        (self.names, flat)
    }
}
