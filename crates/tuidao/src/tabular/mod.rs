//! From a table to a scored, explained, saved model: all that the `tuidao` command does.
//!
//! ```
//! use tuidao::table::Reader;
//! use tuidao::tabular::{Algorithm, Experiment, Recipe};
//!
//! let table = Reader::new().read("../datasets/data/iris.csv")?;
//! let problem = Experiment::new("species").on(&table)?;
//! let outcome = problem.fit(&Recipe::new(Algorithm::Logistic))?;
//! assert!(outcome.evaluation().score("accuracy").is_some_and(|score| score.mean > 0.9));
//! println!("{}", outcome.summary());
//! # Ok::<(), tuidao::Error>(())
//! ```
//!
//! | Step | Files |
//! |---|---|
//! | What to predict, from which rows and columns, on which folds | `problem`, `goal` |
//! | Preparing columns, tuning and fitting | `recipe`, `plan`, `tuning` |
//! | Scoring, beside a baseline | `evaluation`, `outcome` |
//! | Clusters and components | `exploration`, `finding` |
//! | The saved pipeline, and what is said of it | `model`, `describe`, `output`, `report`, `figures` |

mod describe;
mod evaluation;
mod exploration;
mod figures;
mod finding;
mod goal;
mod model;
mod outcome;
mod output;
mod plan;
mod problem;
mod recipe;
mod report;
mod tuning;

pub use evaluation::{Evaluation, Score};
pub use exploration::{Components, Exploration, Points};
pub use finding::Finding;
pub use model::TableModel;
pub use outcome::{Comparison, Outcome};
pub use problem::{Experiment, Problem, Task};
pub use recipe::{Algorithm, Recipe};
pub use report::Report;
