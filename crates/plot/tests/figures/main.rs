//! Figures are parsed, and read as a person would read them: by their tick labels.

mod axes;
mod charts;
mod errors;
mod large;
mod names;
mod page;
mod reader;
mod sizes;
mod trees;
