//! Export of tuidao's models and pipelines to ONNX, with their accuracy.
//!
//! ```
//! use tuidao_onnx::{AnyPipeline, Export, prelude::*};
//! use tuidao_trees::DecisionTreeClassifier;
//!
//! let file = DecisionTreeClassifier::new().fit(&[[0.0], [2.0]], &["no", "yes"])?.to_bytes()?;
//! let onnx = Export::new().pipeline(&AnyPipeline::from_bytes(&file)?)?;
//! # Ok::<(), tuidao_onnx::Error>(())
//! ```
//!
//! A model that was fitted on an array has one input, `X`. One with named columns has an `[n, 1]` input
//! for each: strings for a category of text, and else `f64`. The outputs are `prediction` and, for
//! classes, `probabilities`. A row that tuidao refuses makes the run fail.
//!
//! | File | Job |
//! |---|---|
//! | `export.rs` | The settings, and the walk through a pipeline |
//! | `inputs.rs` | From the inputs' values to a model's numbers and codes |
//! | `model.rs` | The choice by a model's kind, and the outputs |
//! | `steps.rs`, `linear.rs`, `trees.rs` | Each kind's arithmetic |
//! | `tree_ensemble.rs`, `columns.rs` | The operators that those are made of |
//! | `graph.rs`, `proto.rs` | Nodes, and ONNX's messages |

mod columns;
mod export;
mod graph;
mod inputs;
mod linear;
mod model;
mod proto;
mod steps;
mod tree_ensemble;
mod trees;

pub use export::Export;
#[doc(hidden)]
pub use export::Stage;
pub use tuidao_core::{Error, Result, prelude};
pub use tuidao_models::{AnyModel, AnyPipeline};
