//! The settings of trees and forests. The six estimators wrap one struct of parameters.

mod aliases;
mod amounts;
mod estimators;
mod params;
mod record;
mod saved;

pub use aliases::{
    DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreesClassifier, ExtraTreesRegressor,
    RandomForestClassifier, RandomForestRegressor,
};
pub use amounts::{MaxFeatures, RowCount};
pub use estimators::{Classification, DecisionTree, Forest, Regression};
pub use params::{Params, Splitter};
pub use saved::{joined_settings, member_settings, pruned_settings};
