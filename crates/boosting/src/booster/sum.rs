//! A booster's arithmetic as plain data, for those who repeat it in another format.

use tuidao_core::tree::Tree;
use tuidao_core::tree::predictor::Preprocessing;

use super::scores::Booster;

/// How a booster gets the scores that its link takes, beside its base scores and derived features.
#[derive(Clone, Debug)]
pub struct TreeSum<'a> {
    /// For each column, what is done to it first. It is empty unless the model was imported.
    pub preprocessing: &'a [Preprocessing],
    /// For each score, the trees in use, in the order in which they are added.
    pub trees: Vec<Vec<&'a Tree>>,
    /// Whether a sum starts at its base score, and is rounded to `f32` after each tree.
    pub sums_in_f32: bool,
    /// The factor on a raw score.
    pub link_scale: f64,
}

impl Booster {
    /// Its arithmetic.
    #[doc(hidden)]
    pub fn tree_sum(&self) -> TreeSum<'_> {
        let mut trees = vec![Vec::new(); self.n_scores()];
        self.trees_in_use().for_each(|(boosted, score)| trees[score].push(&boosted.tree));
        TreeSum {
            preprocessing: self.ensemble.preprocessing(),
            trees,
            sums_in_f32: self.ensemble.sums_in_f32(),
            link_scale: self.ensemble.link_scale(),
        }
    }
}
