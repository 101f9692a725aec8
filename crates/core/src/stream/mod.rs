//! Out-of-core and distributed fitting, by map and reduce over batches of rows.
//!
//! A solver does not read such rows. It gives a [`Request`] to a [`BatchSource`], which summarises
//! every batch and merges the summaries, and it decides from the merged one alone. A summary depends
//! only on the request and the batch, so it can be computed anywhere, and again if it is lost.
//!
//! | To | Use |
//! |---|---|
//! | Fit from batches that can be read again | [`FitBatches::fit_batches`] |
//! | Fit in one pass, add rows later, or join what several machines saw | [`ColumnSummary`], `TableSummary` |
//! | Drive a fit whose rows lie in other processes | [`remote`] |
//!
//! A family whose solver needs more than one summary reaches its rows through a *backend*, which is
//! `InMemory` or `Remote`. All that passes between processes is in the envelope of [`message`].

mod batch;
mod columns;
mod fit;
mod format1;
#[cfg(feature = "linalg")]
mod gram_source;
#[cfg(feature = "linalg")]
mod implicit_gram;
pub mod message;
pub mod remote;
mod request;
mod source;
#[cfg(feature = "linalg")]
mod table;

pub use batch::{Accepts, Batch, CheckedBatch};
pub use columns::{ColumnSummary, SummariseColumns};
pub use fit::FitBatches;
#[cfg(feature = "linalg")]
pub use gram_source::GramSource;
#[cfg(feature = "linalg")]
pub use implicit_gram::GramRequest;
#[cfg(feature = "linalg")]
#[doc(hidden)]
pub use implicit_gram::{GramResponse, ImplicitGram, StreamedGram};
pub use request::{Merge, Request};
pub use source::BatchSource;
#[cfg(feature = "linalg")]
pub use table::{SummariseTable, TableSummary};
