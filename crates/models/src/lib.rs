//! A fitted model of any kind, and a pipeline of them, for programs that load files which they did
//! not write.
//!
//! To add a kind of model, list it in `model.rs`.

#[doc(hidden)]
pub mod format1;
mod model;
mod pipeline;

pub use model::AnyModel;
#[doc(hidden)]
pub use model::TABLE_MODEL_KIND;
pub use pipeline::AnyPipeline;
pub use tuidao_core::{Error, Result, prelude};
