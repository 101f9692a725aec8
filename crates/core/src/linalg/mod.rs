//! Dense kernels on faer, and the summaries of a table that need them.
//!
//! faer always runs sequentially here: its parallel mode changes bits with the thread count.
//! Parallelism comes from running it inside fixed [`blocks`](crate::blocks).

mod cholesky;
mod dense;
mod eigen;
mod jacobi;
mod matvec;
mod scatter;
mod sparse_gram;
mod triangle;

pub use crate::gram::{Gram, Vectorized};
pub use cholesky::Cholesky;
pub use dense::{
    as_rows, ensure_matrices, gram, mirror_lower, multiply, pack_lower, plus, product,
    product_in_parallel, unpack_lower, zeros,
};
pub use eigen::Eigen;
pub use faer;
pub use jacobi::{RightSvd, graded_svd};
pub use matvec::{add_combination, add_dots};
pub use scatter::Scatter;
pub use triangle::{Triangle, absorb_rows};
