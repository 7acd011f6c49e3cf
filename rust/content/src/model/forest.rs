//! Gradient-boosted oblivious trees: all the nodes at one depth of a tree ask the same question.

use super::columns::Columns;

pub struct Tree {
    /// For each depth, the number of a feature and the value that it must exceed.
    pub splits: Vec<(usize, f32)>,
    /// The answer at depth `n` is bit `n` of a leaf's index.
    pub leaves: Vec<f32>,
}

pub struct Forest {
    pub bias: f32,
    pub trees: Vec<Tree>,
}

impl Forest {
    /// Returns the probability that each block is content.
    pub fn predict(&self, columns: &Columns) -> Vec<f32> {
        let mut logits = vec![self.bias; columns.rows];
        let mut leaves = vec![0u32; columns.rows];
        for tree in &self.trees {
            leaves.fill(0);
            for (depth, &(feature, border)) in tree.splits.iter().enumerate() {
                for (leaf, &value) in leaves.iter_mut().zip(columns.column(feature)) {
                    *leaf |= u32::from(value > border) << depth;
                }
            }
            for (logit, &leaf) in logits.iter_mut().zip(&leaves) {
                *logit += tree.leaves[leaf as usize];
            }
        }
        logits.into_iter().map(sigmoid).collect()
    }
}

pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}
