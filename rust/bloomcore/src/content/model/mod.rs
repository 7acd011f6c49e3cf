//! The model that scores each block of a page. `benches/train_content.py` trains it and writes `weights.txt`.
//!
//! A vocabulary gives the first scores. Each forest then improves them, from the features of a block and from
//! the scores around it.

pub mod columns;
mod context;
mod features;
mod forest;
mod structure;
pub mod vocabulary;

use std::sync::LazyLock;

use super::page::Page;
use columns::Columns;
use forest::{Forest, Tree, sigmoid};
use structure::Structure;
use vocabulary::Vocabulary;

pub static TRAINED: LazyLock<Model> =
    LazyLock::new(|| Model::parse(include_str!("weights.txt")).expect("a test has read the weights"));

#[derive(Default)]
pub struct Model {
    vocabulary: Vocabulary,
    forests: Vec<Forest>,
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
                ["forest", bias, features @ ..] => {
                    let features = features.iter().map(|name| name.to_string()).collect();
                    model.forests.push(Forest { features, bias: bias.parse().ok()?, trees: Vec::new() });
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
                    model.forests.last_mut()?.trees.push(tree);
                }
                _ => return None,
            }
        }
        Some(model)
    }

    /// Returns the probability that each block is content.
    pub fn scores(&self, page: &Page) -> Vec<f32> {
        self.run(page).0
    }

    /// Returns the features that one more forest would be given.
    pub fn next_features(&self, page: &Page) -> Columns {
        let (scores, mut columns, structure) = self.run(page);
        context::add(&mut columns, page, &structure, &scores);
        columns
    }

    fn run(&self, page: &Page) -> (Vec<f32>, Columns, Structure) {
        let structure = Structure::of(page);
        let evidence = self.vocabulary.weigh(page);
        let mut columns = features::of(page, &structure, &evidence);
        let fixed_columns = columns.names.len();
        let first_score =
            |lists: &[vocabulary::Evidence; 3]| sigmoid(lists.iter().map(|list| list.sum).sum());
        let mut scores: Vec<_> = evidence.iter().map(first_score).collect();
        for forest in &self.forests {
            context::add(&mut columns, page, &structure, &scores);
            debug_assert_eq!(forest.features.len(), columns.names.len());
            scores = forest.predict(&columns);
            columns.truncate(fixed_columns);
        }
        (scores, columns, structure)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_model_was_trained_with_the_current_features() {
        let names = Page::with("<p>a", |page| TRAINED.next_features(page).full_names()).unwrap();
        assert!(!TRAINED.forests.is_empty());
        assert!(TRAINED.forests.iter().all(|forest| forest.features == names));
    }
}
