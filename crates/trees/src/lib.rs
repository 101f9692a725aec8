//! Decision trees, random forests and extra trees, with exact splits.
//!
//! ```
//! use tuidao_trees::{RandomForestClassifier, prelude::*};
//!
//! let x = DMatrix::from_row_slice(4, 2, &[0.0, 0.1, 0.2, 0.0, 5.0, 5.1, 5.2, 5.0]);
//! let forest = RandomForestClassifier::new().n_estimators(50).seed(7).fit(&x, &["a", "a", "b", "b"])?;
//! assert_eq!(forest.predict(&x)?[3], "b");
//! # Ok::<(), tuidao_trees::Error>(())
//! ```
//!
//! NaN is a missing value, and a column marked [`ColumnKind::Category`](prelude::ColumnKind) is
//! split into subsets of its codes.

mod bootstrap;
mod cart;
mod cart_list;
mod ensemble;
mod fit;
mod grow;
mod model;
mod out_of_bag;
mod problem;
mod prune;
mod prune_search;
mod quantiles;
mod ranks;
mod sample;
mod settings;
mod split;
mod statistics;

pub use cart::Cart;
pub use model::{
    ForestClassifierModel, ForestModel, ForestRegressorModel, Quantity, Target,
    TreeClassifierModel, TreeModel, TreeRegressorModel,
};
pub use out_of_bag::OutOfBag;
pub use prune::PruningPath;
pub use prune_search::PruningSearch;
pub use sample::Criterion;
pub use settings::{
    Classification, DecisionTree, DecisionTreeClassifier, DecisionTreeRegressor,
    ExtraTreesClassifier, ExtraTreesRegressor, Forest, MaxFeatures, RandomForestClassifier,
    RandomForestRegressor, Regression, RowCount, Splitter,
};
pub use statistics::NodeStatistics;
pub use tuidao_core::derived::DerivedFeatures;
pub use tuidao_core::tree::shap::ShapValues;
pub use tuidao_core::tree::{LeafValues, Node, Rule, Split, Tree};
pub use tuidao_core::{Error, Result, prelude};
