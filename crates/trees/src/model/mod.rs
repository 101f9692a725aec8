//! Fitted trees and forests. Each is written once, over what it predicts.

mod fitted;
mod forest;
mod format1;
mod target;
mod tree;

pub use fitted::{FittedForest, FittedTree};
pub use forest::{ForestClassifierModel, ForestModel, ForestRegressorModel};
pub use target::{Quantity, Target};
pub use tree::{TreeClassifierModel, TreeModel, TreeRegressorModel};
