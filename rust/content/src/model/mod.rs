//! The model that scores each block of a page. `benches/train_content.py` trains it and writes `weights.txt`.
//!
//! A vocabulary gives the first scores. A forest then improves them, from the features of a block and from
//! the scores around it. Two rules then correct them, for a listing's records and for a product's reviews.

pub mod columns;
mod context;
mod features;
mod forest;
mod records;
mod reviews;
mod structure;
pub mod vocabulary;

use std::sync::LazyLock;

use super::page::Page;
use columns::Columns;
use forest::{Forest, Tree, sigmoid};
use records::Records;
use structure::Structure;
use vocabulary::Vocabulary;

const WEIGHTS: &str = include_str!("weights.txt");

pub static TRAINED: LazyLock<Model> =
    LazyLock::new(|| Model::parse(WEIGHTS).expect("a test has read the weights"));

#[derive(Default)]
pub struct Model {
    vocabulary: Vocabulary,
    /// None only during training, while the vocabulary is all that has been learned.
    forest: Option<Forest>,
}

impl Model {
    /// Reads the format that `weights.txt` describes in its first lines.
    pub fn parse(text: &str) -> Option<Self> {
        let numbers =
            |fields: &[&str]| fields.iter().map(|field| field.parse().ok()).collect::<Option<Vec<f32>>>();
        let mut model = Self::default();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            match &line.split(' ').collect::<Vec<_>>()[..] {
                ["word", word, weights @ ..] => {
                    model.vocabulary.add(word, numbers(weights)?.try_into().ok()?)
                }
                ["forest", bias, ..] => {
                    model.forest = Some(Forest { bias: bias.parse().ok()?, trees: Vec::new() })
                }
                ["tree", fields @ ..] => {
                    let (splits, leaves) =
                        fields.split_at(fields.iter().position(|field| !field.contains('>'))?);
                    let split = |field: &&str| {
                        let (feature, border) = field.split_once('>')?;
                        Some((feature.parse().ok()?, border.parse().ok()?))
                    };
                    let tree = Tree {
                        splits: splits.iter().map(split).collect::<Option<_>>()?,
                        leaves: numbers(leaves)?,
                    };
                    model.forest.as_mut()?.trees.push(tree);
                }
                _ => return None,
            }
        }
        Some(model)
    }

    /// Returns the probability that each block is content.
    pub fn scores(&self, page: &Page) -> Vec<f32> {
        let (first_scores, columns, records) = self.first_step(page);
        let mut scores = self.forest.as_ref().map_or(first_scores, |forest| forest.predict(&columns));
        records.favour_listing(&mut scores);
        reviews::discount(&columns, &mut scores);
        scores
    }

    /// Returns the features that the forest is given.
    pub fn features(&self, page: &Page) -> Columns {
        self.first_step(page).1
    }

    /// Returns the vocabulary's scores, and the features and the records that follow from them.
    fn first_step(&self, page: &Page) -> (Vec<f32>, Columns, Records) {
        let structure = Structure::of(page);
        let evidence = self.vocabulary.weigh(page);
        let scores: Vec<_> =
            evidence.iter().map(|lists| sigmoid(lists.iter().map(|list| list.sum).sum())).collect();
        let records = Records::of(page, &structure, &scores);
        let mut columns = features::of(page, &structure, &evidence, &records, &scores);
        context::add(&mut columns, page, &structure, &scores);
        (scores, columns, records)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_model_was_trained_with_the_current_features() {
        let columns = Page::with("<p>a", |page| TRAINED.features(page)).unwrap();
        let forest = WEIGHTS.lines().find(|line| line.starts_with("forest ")).unwrap();
        assert_eq!(forest.split(' ').skip(2).collect::<Vec<_>>(), columns.full_names());
    }
}
