//! A Parquet file, or a folder of them, as a series of blocks.
//!
//! Numbers and dates keep the types that the file gives them. The type of strings is inferred, as
//! for cells of text.

mod error;
mod file;
pub mod folder;
mod footer;
mod pages;
mod reader;
mod values;

pub use reader::ParquetReader;
