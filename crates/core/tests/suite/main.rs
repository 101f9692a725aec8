//! The crate's tests. They are one program, so that the code they share is compiled once.

#[cfg(feature = "arrow")]
mod arrow;
mod derived;
#[cfg(feature = "linalg")]
mod linalg;
mod matrix;
mod metrics;
mod optimize;
mod shap;
mod storage;
mod tree_list;
