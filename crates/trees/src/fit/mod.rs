//! From settings and training data to a fitted model.

mod forest;
mod held_out;
mod trainer;
mod tree;
