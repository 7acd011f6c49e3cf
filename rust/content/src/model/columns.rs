//! A table of features, with a row for each block, and sums over ranges of blocks.

use std::ops::Range;

pub struct Columns {
    pub rows: usize,
    /// Each name has two parts: what is measured, such as a neighbour or an ancestor, and the measure.
    pub names: Vec<(&'static str, &'static str)>,
    /// One column after another.
    pub values: Vec<f32>,
}

impl Columns {
    pub fn add(&mut self, subject: &'static str, measure: &'static str, value_of: impl FnMut(usize) -> f32) {
        self.names.push((subject, measure));
        self.values.extend((0..self.rows).map(value_of));
    }

    pub fn flag(&mut self, subject: &'static str, measure: &'static str, holds: impl Fn(usize) -> bool) {
        self.add(subject, measure, |row| f32::from(holds(row)));
    }

    pub fn column(&self, number: usize) -> &[f32] {
        &self.values[number * self.rows..][..self.rows]
    }

    pub fn named(&self, subject: &str, measure: &str) -> &[f32] {
        let number = self.names.iter().position(|name| *name == (subject, measure));
        self.column(number.expect("every page has the same features"))
    }

    pub fn full_names(&self) -> Vec<String> {
        self.names.iter().map(|(subject, measure)| format!("{subject}.{measure}")).collect()
    }
}

/// Gives the sum of a quantity over any range of blocks in constant time.
pub struct Sums(Vec<f64>);

impl Sums {
    pub fn of(values: impl Iterator<Item = f32>) -> Self {
        let mut sums = vec![0.0];
        let mut sum = 0.0;
        sums.extend(values.map(|value| {
            sum += f64::from(value);
            sum
        }));
        Self(sums)
    }

    pub fn over(&self, blocks: &Range<usize>) -> f32 {
        (self.0[blocks.end] - self.0[blocks.start]) as f32
    }

    pub fn total(&self) -> f32 {
        self.0[self.0.len() - 1] as f32
    }

    /// Returns the range's share of the whole page.
    pub fn share(&self, blocks: &Range<usize>) -> f32 {
        ratio(self.over(blocks), self.total())
    }
}

pub fn ratio(part: f32, whole: f32) -> f32 {
    if whole > 0.0 { part / whole } else { 0.0 }
}
