//! From a table to a scored, explained, saved model: all that the `tuidao` command does.
//!
//! ```
//! use tuidao_table::Reader;
//! use tuidao_tabular::{Algorithm, Experiment, Recipe};
//!
//! let table = Reader::new().read("../datasets/data/iris.csv")?;
//! let problem = Experiment::new("species").on(&table)?;
//! let outcome = problem.fit(&Recipe::new(Algorithm::Logistic))?;
//! assert!(outcome.evaluation().score("accuracy").is_some_and(|score| score.mean > 0.9));
//! println!("{}", outcome.summary());
//! # Ok::<(), tuidao_tabular::Error>(())
//! ```
//!
//! | Step | Files |
//! |---|---|
//! | What to predict, from which rows and columns | `experiment`, `target`, `exposure`, `problem` |
//! | On which folds | `folds`, `duplicates` |
//! | The model and its settings | `algorithm`, `recipe` |
//! | Preparing columns, tuning and fitting | `preprocessing`, `tuning`, `training` |
//! | Scoring, beside a baseline | `scores`, `evaluation`, `outcome` |
//! | Clusters and components | `exploration`, `cluster_count`, `finding` |
//! | The saved pipeline | `model`, `record`, `format1`, `predictions` |
//! | Text, JSON and figures | `report`, `describe`, `outcome_figures`, `finding_figures` |

mod algorithm;
mod cluster_count;
mod describe;
mod duplicates;
mod evaluation;
mod experiment;
mod exploration;
mod exposure;
mod finding;
mod finding_figures;
mod folds;
mod format1;
mod model;
mod outcome;
mod outcome_figures;
mod predictions;
mod preprocessing;
mod problem;
mod recipe;
mod record;
mod report;
mod scores;
mod target;
mod training;
mod tuning;

pub use algorithm::Algorithm;
pub use evaluation::Evaluation;
pub use experiment::Experiment;
pub use exploration::{Exploration, Points};
pub use finding::{Components, Finding};
pub use model::TableModel;
pub use outcome::{Comparison, Outcome};
pub use problem::Problem;
pub use recipe::Recipe;
pub use report::{Report, SettingSpelling};
pub use scores::Score;
pub use target::Task;
pub use tuidao_core::{Error, Result, prelude};
