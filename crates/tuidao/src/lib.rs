//! Classical machine learning in pure Rust.
//!
//! This crate only re-exports the others, each behind a feature of the same name. `models` gives
//! `AnyModel` and `AnyPipeline`, which load a file of any kind.

#[cfg(feature = "boosting")]
pub use tuidao_boosting as boosting;
#[cfg(feature = "clustering")]
pub use tuidao_clustering as clustering;
pub use tuidao_core::{
    Error, InputError, Remedy, Result, dynamic, frame, label, loss, matrix, metrics, optimize,
    prelude, settings, sparse, split, step, tree,
};
#[cfg(feature = "datasets")]
pub use tuidao_datasets as datasets;
#[cfg(feature = "linear-models")]
pub use tuidao_linear_models as linear_models;
#[cfg(feature = "models")]
pub use tuidao_models::{AnyModel, AnyPipeline};
#[cfg(feature = "onnx")]
pub use tuidao_onnx as onnx;
#[cfg(feature = "pca")]
pub use tuidao_pca as pca;
#[cfg(feature = "plot")]
pub use tuidao_plot as plot;
#[cfg(feature = "table")]
pub use tuidao_table as table;
#[cfg(feature = "tabular")]
pub use tuidao_tabular as tabular;
#[cfg(feature = "trees")]
pub use tuidao_trees as trees;
#[cfg(feature = "workflow")]
pub use tuidao_workflow as workflow;

/// Runs the Rust examples of the manual as tests.
#[cfg(all(doctest, feature = "full"))]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/rust.md")]
#[doc = include_str!("../../../docs/frames.md")]
#[doc = include_str!("../../../docs/model-files.md")]
#[doc = include_str!("../../../docs/linear-models.md")]
#[doc = include_str!("../../../docs/glm.md")]
#[doc = include_str!("../../../docs/sparse.md")]
#[doc = include_str!("../../../docs/clustering.md")]
#[doc = include_str!("../../../docs/pca.md")]
#[doc = include_str!("../../../docs/boosting.md")]
#[doc = include_str!("../../../docs/trees.md")]
#[doc = include_str!("../../../docs/workflow.md")]
#[doc = include_str!("../../../docs/tables.md")]
#[doc = include_str!("../../../docs/figures.md")]
#[doc = include_str!("../../../docs/command.md")]
#[doc = include_str!("../../../docs/scaling.md")]
#[doc = include_str!("../../../docs/serving.md")]
#[doc = include_str!("../../../docs/onnx.md")]
#[doc = include_str!("../../../docs/coming-from-python.md")]
#[doc = include_str!("../../../crates/core/README.md")]
#[doc = include_str!("../../../crates/linear-models/README.md")]
#[doc = include_str!("../../../crates/trees/README.md")]
#[doc = include_str!("../../../crates/boosting/README.md")]
#[doc = include_str!("../../../crates/clustering/README.md")]
#[doc = include_str!("../../../crates/pca/README.md")]
#[doc = include_str!("../../../crates/workflow/README.md")]
#[doc = include_str!("../../../crates/datasets/README.md")]
#[doc = include_str!("../../../crates/table/README.md")]
#[doc = include_str!("../../../crates/plot/README.md")]
#[doc = include_str!("../../../crates/models/README.md")]
#[doc = include_str!("../../../crates/onnx/README.md")]
#[doc = include_str!("../../../crates/tabular/README.md")]
#[doc = include_str!("../../../crates/tuidao/README.md")]
struct Manual;
