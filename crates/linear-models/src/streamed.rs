//! The regressions' fits from a summary or from batches.

use tuidao_core::stream::{Data, FitBatches, Source, SummariseTable, TableSummary};

use crate::model::Fitted;
use crate::{
    Alphas, ElasticNet, Error, Lasso, LeastSquaresRequest, LinearModel, LinearRegression,
    MultiLinearModel, Path, Result, Ridge,
};

/// Requires that `summary` has rows and targets.
pub(crate) fn with_targets(summary: &TableSummary) -> Result<Data<'_>> {
    summary.columns().schema()?;
    if summary.columns().n_targets() == 0 {
        return Err(Error::input(
            "the rows have no target; give each batch one with Batch::target",
        ));
    }
    Ok(Data::Summary(summary))
}

fn check_one_target(count: usize) -> Result<()> {
    if count > 1 {
        return Err(Error::input(format!(
            "the rows have {count} targets; use fit_summary_targets"
        )));
    }
    Ok(())
}

fn only(mut fits: Vec<Fitted>) -> Result<LinearModel> {
    check_one_target(fits.len())?;
    fits.remove(0).into_model()
}

impl ElasticNet {
    fn solve_source(&self, source: &dyn Source<SummariseTable>) -> Result<Vec<Fitted>> {
        self.check_before_reading()?;
        self.solve_each(with_targets(&source.ask(SummariseTable, &self.monitor)?)?)
    }

    /// The [`path`](Self::path) of the rows that `summary` has seen, which have one target.
    ///
    /// Fails if a setting is out of range, or the rows have no target or several.
    pub fn path_of_summary(
        &self,
        summary: &TableSummary,
        alphas: impl Into<Alphas>,
    ) -> Result<Path> {
        check_one_target(summary.columns().n_targets())?;
        self.path_checked(with_targets(summary)?, &alphas.into())
    }
}

impl Lasso {
    /// See [`ElasticNet::path_of_summary`].
    pub fn path_of_summary(
        &self,
        summary: &TableSummary,
        alphas: impl Into<Alphas>,
    ) -> Result<Path> {
        self.net.path_of_summary(summary, alphas)
    }
}

macro_rules! streamed {
    ($settings:ident $(.$inner:ident)?, $solve:ident, $request:ty, $passes:literal) => {
        impl $settings {
            /// Fits the rows that `summary` has seen. Fails if there are none, or unless they have one target.
            ///
            /// ```
            #[doc = concat!("use tuidao_linear_models::{", stringify!($settings), ", prelude::*};")]
            ///
            /// let mut summary = stream::TableSummary::new();
            /// summary.update(&Batch::new([[0.0], [100.0]]).target(&[4.0, 304.0]))?;
            /// summary.update(&Batch::new([[200.0]]).target(&[604.0]))?;
            #[doc = concat!("let model = ", stringify!($settings), "::new().fit_summary(&summary)?;")]
            /// assert!((model.coef()[0] - 3.0).abs() < 1e-3);
            /// # Ok::<(), tuidao_linear_models::Error>(())
            /// ```
            pub fn fit_summary(&self, summary: &TableSummary) -> Result<LinearModel> {
                only(self$(.$inner)?.$solve(with_targets(summary)?)?)
            }

            /// Fits each target of the rows that `summary` has seen.
            ///
            /// Fails if a setting is out of range, or the rows have no target.
            pub fn fit_summary_targets(&self, summary: &TableSummary) -> Result<MultiLinearModel> {
                MultiLinearModel::of(self$(.$inner)?.$solve(with_targets(summary)?)?)
            }
        }

        #[doc = $passes]
        impl FitBatches<f64> for $settings {
            type Model = LinearModel;
            type Request = $request;

            fn fit_source(&self, source: &dyn Source<$request>) -> Result<LinearModel> {
                only(self$(.$inner)?.solve_source(source)?)
            }
        }

        /// The same, for several targets.
        impl FitBatches<Vec<f64>> for $settings {
            type Model = MultiLinearModel;
            type Request = $request;

            fn fit_source(&self, source: &dyn Source<$request>) -> Result<MultiLinearModel> {
                MultiLinearModel::of(self$(.$inner)?.solve_source(source)?)
            }
        }
    };
}

streamed!(LinearRegression.ridge, solve, LeastSquaresRequest, "As for [`Ridge`].");
streamed!(
    Ridge,
    solve,
    LeastSquaresRequest,
    "One pass, and more if that may leave under 10 digits."
);
streamed!(Lasso.net, solve_each, SummariseTable, "One pass.");
streamed!(ElasticNet, solve_each, SummariseTable, "One pass.");
