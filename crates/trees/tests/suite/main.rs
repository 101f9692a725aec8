//! The crate's tests. They are one program, so that the code they share is compiled once.

mod contract;
mod explanation;
mod forests;
mod hard_cases;
mod many_classes;
mod many_levels;
mod out_of_bag;
mod pruning;
mod reference;
mod settings;
mod splits;
