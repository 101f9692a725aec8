//! The crate's tests. They are one program, so that the code they share is compiled once.

mod composing;
mod steps;
mod stored_summaries;
mod stream;
mod target_encoder;
mod validation;
mod workflow;
