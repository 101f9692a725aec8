//! The crate's tests. They are one program, so that the code they share is compiled once.

mod agreement;
mod cluster;
mod contract;
mod coupled;
mod features;
mod hard_cases;
mod import;
mod objectives;
mod properties;
mod releases;
mod rounds;
mod settings;
mod tuning;
mod weights;
