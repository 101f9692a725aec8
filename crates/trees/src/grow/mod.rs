//! Growing a CART tree: split a node where the loss falls most, then its children likewise.
//!
//! A node is a range of one array of samples, which each split partitions in place. Open nodes wait
//! in a list, so no depth can overflow the stack. A node's random draws are keyed by its path from
//! the root, so the order in which nodes are opened, and by which thread, changes nothing.

mod best_split;
mod finish;
mod grower;
mod nodes;
mod strategies;
mod workspace;

pub use grower::{Grower, Limits};
pub use workspace::WorkspacePool;
