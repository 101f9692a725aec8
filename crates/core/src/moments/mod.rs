//! Weighted means and variances by Chan's pairwise algorithm, which loses nothing to an offset.
//!
//! Σx² − (Σx)²/n cancels: on timestamps, 1.75e9 ± 1, it has no right digit. So rows are centred
//! before they are squared, a tile at a time, and tiles are joined by Chan's identity. For parts
//! of weight W_a and W_b whose means differ by δ, the centred sums of products are
//!
//! ```text
//! S = S_a + S_b + (W_a W_b / (W_a + W_b)) δδᵀ.
//! ```
//!
//! The last term is the product of one more row, √(W_a W_b / (W_a + W_b)) δ, with itself. So a
//! table's centred tiles, with one such row each, stand in for the whole centred table, which is
//! never formed. Variances, Gram matrices and QR factors are all made from these tiles.
//!
//! A sparse table has its own ways to the same accuracy: `sparse` for the moments, and `implicit` for
//! products.

mod implicit;
mod mean;
mod sparse;
mod tiles;
mod variance;

pub use implicit::{Centre, CentredSparse, column_totals};
pub use mean::Mean;
pub use tiles::Table;
pub(crate) use tiles::{SMALLEST_SQUARES, underflow};
pub use variance::Moments;
