//! Figures of fitted models as SVG, and an HTML [`Page`] to hold them.
//!
//! ```
//! let figure = tuidao_plot::loss_curve(&[("training", [0.9, 0.4, 0.25, 0.2])])?.x_label("Epoch");
//! assert!(figure.to_svg().contains(">Epoch<"));
//! # Ok::<(), tuidao_plot::Error>(())
//! ```
//!
//! Figures take plain data, so they suit any model. However large the data, a figure stays small,
//! and says what it thinned or left out. Empty, mismatched or non-finite input is an error.
//!
//! # Layout
//!
//! The crate lays out its figures itself, as it must fit text without a font. In that setting
//! plotters takes a text's width from its length in bytes, so that `W` is as narrow as `i`. Here
//! `text` bounds each character's width from above, and margins follow from the labels.
//!
//! A chart, bars, a confusion matrix or a tree becomes a `Drawing`, around which [`Figure`] sets
//! the title, the axis labels and the notes. The other figures are [`Chart`]s.

mod axis;
mod bars;
mod canvas;
mod chart;
mod confusion;
mod curves;
mod figure;
mod input;
mod number;
mod page;
#[cfg(feature = "png")]
mod png;
mod regression;
mod scatter;
mod style;
mod text;
mod tree;

pub use bars::{bars, importances};
pub use chart::Chart;
pub use confusion::confusion_matrix;
pub use curves::{elbow, k_distances, lasso_path, loss_curve, roc_curves, scree};
pub use figure::Figure;
pub use page::Page;
pub use regression::{predicted_against_actual, regression_fit, residuals};
pub use scatter::{PcaScores, clusters};
pub use tree::TreeDiagram;
pub use tuidao_core::{Error, Result, prelude};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
