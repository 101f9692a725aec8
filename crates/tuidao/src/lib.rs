//! Classical machine learning in pure Rust.
