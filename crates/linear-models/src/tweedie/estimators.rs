//! The settings of Poisson, gamma and Tweedie regression.

use serde::{Deserialize, Serialize};
use tuidao_core::fit::targets;
use tuidao_core::loss::{Link, Tweedie};
use tuidao_core::matrix::Float;
use tuidao_core::optimize::Stopping;
use tuidao_core::prelude::*;
use tuidao_core::settings::{SavedSettings, Settings};
use tuidao_core::stream::BatchSource;
use tuidao_core::{Result, setters};

use super::fit::Glm;
use super::inference::GlmSummary;
use super::model::GlmModel;
use crate::glm::request::GlmRequest;
use crate::summary::SummaryOptions;

/// How the mean follows from b + xᵀβ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GlmLink {
    /// The identity for a power of 0 or less, and else the logarithm.
    #[default]
    Auto,
    /// The mean is that sum, so effects add up.
    Identity,
    /// The mean is its exponential, so effects multiply.
    Log,
}

/// Declares an estimator: its own settings, and its name in a summary and loss.
macro_rules! estimator {
    (
        $(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $own:ident: $type:ty,)* }
        $title:literal, $loss:expr
    ) => {
        $(#[$meta])*
        ///
        /// A category gets a term for each level; with no penalty, its first level is the reference. Give
        /// offsets, such as the logarithm of each row's exposure, in a [`TrainingData`] or a [`Batch`].
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($own: $type,)*
            alpha: f64,
            l1_ratio: f64,
            fit_intercept: bool,
            standardize: bool,
            penalty_factors: Option<Vec<f64>>,
            tol: f64,
            max_iter: Option<usize>,
            #[serde(skip)]
            warm_start: Option<GlmModel>,
            #[serde(skip)]
            monitor: Monitor,
        }

        impl Settings for $name {
            const ESTIMATOR: &'static str = stringify!($name);
        }

        impl Default for $name {
            fn default() -> Self {
                Self {
                    $($own: Default::default(),)*
                    alpha: 1.0,
                    l1_ratio: 0.0,
                    fit_intercept: true,
                    standardize: false,
                    penalty_factors: None,
                    tol: 1e-8,
                    max_iter: None,
                    warm_start: None,
                    monitor: Monitor::default(),
                }
            }
        }

        impl $name {
            /// The default settings.
            pub fn new() -> Self {
                Self::default()
            }

            setters! {
                $($(#[$doc])* $own: $type,)*
                /// α, which weighs against half the mean deviance. Default: 1.
                alpha: f64,
                /// ρ: 0 is the L2 penalty, and 1 the L1 penalty, which gives exact zeros. Default: 0.
                l1_ratio: f64,
                /// Whether to fit b, or hold it at 0. It is never penalised. Default: true.
                fit_intercept: bool,
                /// Whether to penalise as if each feature had variance 1. The coefficients stay in the
                /// units of the input. Default: false.
                standardize: bool,
                /// A factor on each column's penalty; 0 leaves it unpenalised. Default: all 1.
                penalty_factors: impl Into<Option<Vec<f64>>>,
                /// The fit ends when no entry of the mean loss's gradient is above this, with the features
                /// and the target standardised. Default: 10⁻⁸.
                tol: f64,
                /// A budget of iterations, after which the model comes back marked as not converged.
                /// Default: none.
                max_iter: impl Into<Option<usize>>,
                /// A callback that hears of each iteration and can cancel the fit.
                monitor: Monitor,
            }

            /// Starts from `model`, unless no slopes at all fit the rows better. It is not saved.
            #[must_use]
            pub fn warm_start(self, model: &GlmModel) -> Self {
                Self { warm_start: Some(model.clone()), ..self }
            }

            /// Fits, and tests each coefficient. Intervals have the level `confidence`, such as 0.95.
            ///
            /// `weights` may be 0 and 1; for others, use [`summary_with`](Self::summary_with). Fails unless
            /// `alpha` is 0, as a penalty biases the estimates, or if columns are collinear.
            pub fn summary<T: Float>(
                &self,
                x: impl AsMatrix,
                y: &[T],
                weights: Option<&[f64]>,
                confidence: f64,
            ) -> Result<GlmSummary> {
                let data = TrainingData::new(&x, y)?.with_weights(weights)?;
                self.summary_with(&data, SummaryOptions::new().confidence(confidence))
            }

            /// The [`summary`](Self::summary) with any [`SummaryOptions`], of rows that may have offsets.
            pub fn summary_with<T: Float>(
                &self,
                data: &TrainingData<T>,
                options: SummaryOptions,
            ) -> Result<GlmSummary> {
                let summary = self.general().summary(&data.with_xy(data.x(), &targets(data.y())?)?, options);
                summary.map_err(|error| error.with_column_names(data.x().names()))
            }

            fn general(&self) -> Glm<'_> {
                Glm {
                    name: $title,
                    loss: $loss($(self.$own),*),
                    is_poisson: $title == "Poisson",
                    alpha: self.alpha,
                    l1_ratio: self.l1_ratio,
                    fit_intercept: self.fit_intercept,
                    standardize: self.standardize,
                    penalty_factors: self.penalty_factors.as_deref(),
                    stopping: Stopping { tol: self.tol, max_iter: self.max_iter },
                    warm_start: self.warm_start.as_ref(),
                    monitor: &self.monitor,
                    saved: SavedSettings::of(self),
                }
            }
        }

        impl<T: Float> Fit<T> for $name {
            type Model = GlmModel;

            fn fit_data(&self, data: &TrainingData<T>) -> Result<GlmModel> {
                self.general().fit(&data.with_xy(data.x(), &targets(data.y())?)?)
            }
        }

        /// Two passes come first, and an iteration takes about two.
        impl FitBatches<f64> for $name {
            type Model = GlmModel;
            type Request = GlmRequest;

            fn fit_source(&self, source: &dyn BatchSource<GlmRequest>) -> Result<GlmModel> {
                self.general().fit_source(source)
            }
        }
    };
}

estimator! {
    /// Poisson regression, for counts and rates. The logarithm of the mean is linear.
    ///
    /// ```
    /// use tuidao_linear_models::{PoissonRegressor, prelude::*};
    ///
    /// let (x, claims, years) = ([[0.0], [0.0], [1.0]], [1.0, 2.0, 4.0], [2.0f64, 4.0, 2.0]);
    /// let offsets = years.map(f64::ln);
    /// let data = TrainingData::new(&x, &claims)?.with_offsets(&offsets)?;
    /// let model = PoissonRegressor::new().alpha(0.0).fit_data(&data)?;
    /// assert!((model.predict_row(&[0.0])? - 0.5).abs() < 1e-9); // 3 claims in 6 years
    /// # Ok::<(), tuidao_linear_models::Error>(())
    /// ```
    PoissonRegressor {}
    "Poisson", poisson
}

estimator! {
    /// Gamma regression, for positive amounts whose spread grows in proportion to their mean. The
    /// logarithm of the mean is linear.
    GammaRegressor {}
    "Gamma", gamma
}

estimator! {
    /// Regression for a target whose variance is in proportion to a power of its mean. A power between 1
    /// and 2 suits costs, many of which are 0.
    TweedieRegressor {
        /// The [power](Tweedie), which is at most 0 or at least 1. Default: 0.
        power: f64,
        /// The link. Default: the identity for a power of 0 or less, and else the logarithm.
        link: GlmLink,
    }
    "Tweedie", tweedie
}

fn poisson() -> Tweedie {
    Tweedie::with_log_link(1.0)
}

fn gamma() -> Tweedie {
    Tweedie::with_log_link(2.0)
}

fn tweedie(power: f64, link: GlmLink) -> Tweedie {
    let is_log = link == GlmLink::Log || (link == GlmLink::Auto && power > 0.0);
    Tweedie { power, link: if is_log { Link::Exponential } else { Link::Identity } }
}
