//! A fit whose rows stay on many workers. The caller carries the messages.
//!
//! One leader runs the same fit as on one machine, and each [`Worker`] answers for its own
//! [`Partition`]s of the rows. Histograms merge exactly. The only approximate summaries are those of a
//! column or of an AUC, and only beyond 16,384 rows; neither depends on which worker has which rows.
//!
//! ```
//! use tuidao_boosting::cluster::{Cluster, Partition, Worker};
//! use tuidao_boosting::{BoostingRegressor, BoostingRegressorModel, Result, prelude::*};
//!
//! struct InProcess<'a>(Vec<(Worker, Matrix<'a>)>);
//!
//! impl Cluster for InProcess<'_> {
//!     fn ask(&mut self, commands: &[u8], request: &[u8]) -> Result<Vec<Vec<u8>>> {
//!         let workers = self.0.iter_mut();
//!         workers.map(|(worker, x)| worker.answer(commands, request, &[x.as_matrix()?])).collect()
//!     }
//! }
//!
//! let (x, y) = ([[0.0], [1.0], [2.0], [3.0]], [1.0, 1.0, 5.0, 7.0]);
//! let settings = BoostingRegressor::new().n_estimators(5);
//! let (plan, mut cluster) = (settings.plan(&x, 0, None)?, InProcess(Vec::new()));
//! let halves = [[x[0], x[1]], [x[2], x[3]]];
//! for (number, half) in halves.iter().enumerate() {
//!     let (first_row, x) = (2 * number, half.as_matrix()?);
//!     let y = y[first_row..][..2].into();
//!     let partition = Partition { set: 0, number: Some(number), first_row, x, y, weights: None };
//!     cluster.0.push((Worker::new(&plan, &[partition])?, half.as_matrix()?));
//! }
//! let model = BoostingRegressorModel::new(plan.lead(&mut cluster)?)?;
//! assert_eq!(model, settings.fit(&x, &y)?);
//! # Ok::<(), tuidao_boosting::Error>(())
//! ```

mod forecast;
mod message;
mod quantile;
mod remote;
mod sketch;
mod worker;

pub use remote::Cluster;
pub use worker::Worker;

#[doc(hidden)]
pub use crate::train::{Partition as Part, TrainingPlan as Plan};
pub use crate::train::{Partition, TrainingPlan};
