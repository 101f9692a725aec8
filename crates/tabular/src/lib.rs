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
//! | Scoring, beside a baseline | `scores`, `fold_model`, `evaluation`, `outcome` |
//! | Reasons to distrust a score | `leakage`, `gap_codes`, `warnings` |
//! | What the columns do, and what the predictions achieve | `effects`, `decisions` |
//! | Clusters and components | `exploration`, `cluster_count`, `finding`, `profiles` |
//! | The saved pipeline | `model`, `record`, `format1` |
//! | Rows of results, with their reasons | `attribution`, `contributions`, `predictions` |
//! | Text, JSON and figures | `report`, `wording`, `answer`, `describe`, `decision_report`, `outcome_figures`, `finding_summary`, `finding_figures` |

mod algorithm;
mod answer;
mod attribution;
mod cluster_count;
mod contributions;
mod decision_report;
mod decisions;
mod describe;
mod duplicates;
mod effects;
mod evaluation;
mod experiment;
mod exploration;
mod exposure;
mod finding;
mod finding_figures;
mod finding_summary;
mod fold_model;
mod folds;
mod format1;
mod gap_codes;
mod leakage;
mod model;
mod outcome;
mod outcome_figures;
mod predictions;
mod preprocessing;
mod problem;
mod profiles;
mod recipe;
mod record;
mod report;
mod scores;
mod target;
mod training;
mod tuning;
mod warnings;
mod wording;

pub use algorithm::Algorithm;
pub use contributions::Contributions;
pub use evaluation::Evaluation;
pub use experiment::Experiment;
pub use exploration::{Exploration, Points};
pub use finding::{Components, Finding};
pub use model::TableModel;
pub use outcome::{Comparison, Outcome};
pub use predictions::PredictOptions;
pub use problem::Problem;
pub use recipe::Recipe;
pub use report::{Report, SettingSpelling};
pub use scores::Score;
pub use target::Task;
pub use tuidao_core::{Error, Result, prelude};
