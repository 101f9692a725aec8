//! The crate's tests. They are one program, so that the code they share is compiled once.

mod choices;
mod fits;
mod reasons;
mod reports;
