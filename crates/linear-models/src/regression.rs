//! The ways to fit least squares, ridge, the lasso and the elastic net: to one target or several, from
//! rows in memory, from a summary or from batches.

use tuidao_core::fit::{self, checked_shapes};
use tuidao_core::matrix::Float;
use tuidao_core::moments::Table;
use tuidao_core::prelude::*;
use tuidao_core::settings::Settings;
use tuidao_core::stream::{BatchSource, GramRequest, GramSource, ImplicitGram, TableSummary};
use tuidao_core::{Error, Result, check};

use crate::lasso::{self, Alphas, ElasticNet, Lasso, Path};
use crate::least_squares::{self, GramPasses, LeastSquaresRequest, LinearRegression, Ridge};
use crate::model::{LinearModel, MultiLinearModel, Solution};

/// Fails unless `data` has rows and targets.
fn with_targets(data: GramSource) -> Result<GramSource> {
    data.schema()?;
    if data.n_targets() == 0 {
        let error = Error::input("the rows have no target");
        return Err(error.with_remedy("give each batch one with Batch::target"));
    }
    Ok(data)
}

fn check_one_target(count: usize) -> Result<()> {
    if count > 1 {
        let error = Error::input(format!("the rows have {count} targets"));
        return Err(error.with_remedy("use fit_summary_targets"));
    }
    Ok(())
}

fn single(
    mut solutions: Vec<Solution>,
    schema: Schema,
    settings: &impl Settings,
) -> Result<LinearModel> {
    check_one_target(solutions.len())?;
    LinearModel::new(schema, solutions.remove(0), settings)
}

/// Checks the input, and joins the solutions that `solve` finds for the columns of `y`.
fn fit_columns(
    settings: &impl Settings,
    (x, weights): (Matrix, Weights),
    y: &Matrix,
    solve: impl FnOnce(GramSource) -> Result<Vec<Solution>>,
) -> Result<MultiLinearModel> {
    check::one_per_row("y", y.nrows(), x.nrows())?;
    check::at_least("the number of targets", y.ncols(), 1)?;
    let y = y.try_to_dmatrix()?;
    let targets: Vec<&[f64]> = y.as_slice().chunks(y.nrows()).collect();
    targets.iter().try_for_each(|target| check::finite("y", target))?;
    let solutions =
        solve(GramSource::InMemory(&Table { x: &x, targets: &targets, weights: &weights }));
    let solutions = solutions.map_err(|error| error.with_column_names(x.names()))?;
    MultiLinearModel::new(x.schema()?, solutions, settings)
}

fn ridge_from_source(
    ridge: &Ridge,
    source: &dyn BatchSource<LeastSquaresRequest>,
) -> Result<Vec<Solution>> {
    check::non_negative("alpha", ridge.alpha)?;
    let passes = GramPasses(source);
    let gram = ImplicitGram::of_source(&passes, (ridge.fit_intercept, true), &ridge.monitor)?;
    least_squares::solve_with_source(ridge, with_targets(gram.source())?, source)
}

fn net_from_source(
    net: &ElasticNet,
    source: &dyn BatchSource<GramRequest>,
) -> Result<Vec<Solution>> {
    net.check()?;
    let gram = ImplicitGram::of_source(source, (net.fit_intercept, true), &net.monitor)?;
    lasso::solve(net, with_targets(gram.source())?)
}

/// The methods of `$settings`, which `$general` turns into the settings of its solver.
macro_rules! regression {
    ($settings:ident, $general:ident, $solve:path, $solve_source:ident, $request:ty, $passes:literal) => {
        impl<T: Float> Fit<T> for $settings {
            type Model = LinearModel;

            fn fit_data(&self, data: &TrainingData<T>) -> Result<LinearModel> {
                let (x, y, weights) = data.without_offsets()?;
                let table = Table { x, targets: &[&fit::targets(y)?], weights };
                single($solve(&self.$general(), GramSource::InMemory(&table))?, x.schema()?, self)
            }
        }

        impl $settings {
            /// Fits each column of `y`. Least squares and ridge share a factorisation among them.
            ///
            /// Fails as [`Fit::fit`] does.
            pub fn fit_targets(
                &self,
                x: impl AsMatrix,
                y: impl AsMatrix,
                weights: Option<&[f64]>,
            ) -> Result<MultiLinearModel> {
                let solve = |data: GramSource| $solve(&self.$general(), data);
                fit_columns(self, checked_shapes(&x, weights)?, &y.as_matrix()?, solve)
            }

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
                let data = with_targets(GramSource::Summary(summary))?;
                single($solve(&self.$general(), data)?, data.schema()?, self)
            }

            /// Fits each target of the rows that `summary` has seen.
            ///
            /// Fails if a setting is out of range, or the rows have no target.
            pub fn fit_summary_targets(&self, summary: &TableSummary) -> Result<MultiLinearModel> {
                let data = with_targets(GramSource::Summary(summary))?;
                MultiLinearModel::new(data.schema()?, $solve(&self.$general(), data)?, self)
            }
        }

        #[doc = $passes]
        impl FitBatches<f64> for $settings {
            type Model = LinearModel;
            type Request = $request;

            fn fit_source(&self, source: &dyn BatchSource<$request>) -> Result<LinearModel> {
                single($solve_source(&self.$general(), source)?, source.schema()?, self)
            }
        }

        /// The same, for several targets.
        impl FitBatches<Vec<f64>> for $settings {
            type Model = MultiLinearModel;
            type Request = $request;

            fn fit_source(&self, source: &dyn BatchSource<$request>) -> Result<MultiLinearModel> {
                let solutions = $solve_source(&self.$general(), source)?;
                MultiLinearModel::new(source.schema()?, solutions, self)
            }
        }
    };
}

regression!(
    LinearRegression,
    to_ridge,
    least_squares::solve,
    ridge_from_source,
    LeastSquaresRequest,
    "As for [`Ridge`]."
);
regression!(
    Ridge,
    clone,
    least_squares::solve,
    ridge_from_source,
    LeastSquaresRequest,
    "One pass, and more if that may leave under 10 digits. Sparse batches of over 1,024 columns take one for each iteration."
);
regression!(
    Lasso,
    to_net,
    lasso::solve,
    net_from_source,
    GramRequest,
    "One pass, unless the batches are sparse and have over 1,024 columns."
);
regression!(
    ElasticNet,
    clone,
    lasso::solve,
    net_from_source,
    GramRequest,
    "One pass, unless the batches are sparse and have over 1,024 columns."
);

/// The regularisation path of `$settings`.
macro_rules! path {
    ($settings:ident, $general:ident) => {
        impl $settings {
            /// Fits a model for each of `alphas`, in place of [`alpha`](Self::alpha), each from the last.
            ///
            /// Fails as [`Fit::fit`] does, or if an α is out of range.
            pub fn path<T: Float>(
                &self,
                x: impl AsMatrix,
                y: &[T],
                weights: Option<&[f64]>,
                alphas: impl Into<Alphas>,
            ) -> Result<Path> {
                let (x, weights) = checked_shapes(&x, weights)?;
                check::one_per_row("y", y.len(), x.nrows())?;
                let table = Table { x: &x, targets: &[&fit::targets(y)?], weights: &weights };
                self.path_of(GramSource::InMemory(&table), &alphas.into())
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
                self.path_of(with_targets(GramSource::Summary(summary))?, &alphas.into())
            }

            fn path_of(&self, data: GramSource, alphas: &Alphas) -> Result<Path> {
                lasso::path(&self.$general(), data, alphas, |alpha| self.clone().alpha(alpha))
            }
        }
    };
}

path!(Lasso, to_net);
path!(ElasticNet, clone);
