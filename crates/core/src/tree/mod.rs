//! The fitted decision tree, shared by forests and boosting.
//!
//! Nodes lie in one array. The root is node 0, a node's children are adjacent, and they come after
//! their parent. So a forward pass visits parents first, a backward pass visits children first,
//! and nothing needs recursion, however deep the tree.

mod assemble;
mod builder;
#[doc(hidden)]
pub mod format1;
mod layout;
mod leaves;
#[doc(hidden)]
pub mod list;
#[doc(hidden)]
pub mod predictor;
mod render;
pub mod shap;
mod split;

pub use builder::TreeBuilder;
pub use layout::{Node, Tree};
pub use leaves::{LeafValues, MAX_DENSE_WIDTH};
pub use split::{Rule, Split};
