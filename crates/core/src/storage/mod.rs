//! Saving and loading models. `docs/model-files.md` describes the format.

pub mod array;
mod container;
pub mod format1;
mod stored;
mod valid;

pub use container::{Container, FORMAT_VERSION};
pub use stored::{Stored, join_steps, split_steps};
pub use valid::{Valid, Validate, ensure, ensure_finite};

pub use crate::encoding::{decode, encode};
pub use crate::file::{read, write_atomically};
