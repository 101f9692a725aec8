//! The settings of PCA.

use serde::{Deserialize, Serialize};
use tuidao_core::moments::Table;
use tuidao_core::prelude::*;
use tuidao_core::settings::{SavedSettings, Settings};
use tuidao_core::stream::{BatchSource, GramRequest, GramSource, ImplicitGram, TableSummary};
use tuidao_core::{check, setters};

use crate::solve::solve;
use crate::spectrum::{Options, Wanted};
use crate::{Error, PcaModel, Result};

/// Principal component analysis. By default it keeps all components.
///
/// ```
/// use tuidao_pca::{Pca, prelude::*};
///
/// // Points on a line lose nothing to one component.
/// let x = [[0.0, 0.0], [3.0, 4.0], [6.0, 8.0]];
/// let pca = Pca::new().n_components(1).fit(&x)?;
/// assert!((pca.transform(&x)?[2] - 5.0).abs() < 1e-12);
/// assert!(pca.reconstruction_errors(&x)?[2] < 1e-20);
/// # Ok::<(), tuidao_pca::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pca {
    n_components: Option<usize>,
    variance_share: Option<f64>,
    standardize: bool,
    whiten: bool,
    #[serde(skip)]
    monitor: Monitor,
}

impl Settings for Pca {
    const ESTIMATOR: &str = "PCA";
}

impl Pca {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// How many components to keep, up to the lesser of rows and columns.
        n_components: impl Into<Option<usize>>,
        /// Keep the fewest components that explain more than this share of the variance.
        variance_share: impl Into<Option<f64>>,
        /// Whether to divide each feature by its standard deviation first, as suits mixed units.
        /// Default: false.
        standardize: bool,
        /// Whether to scale each score to variance 1. Default: false.
        whiten: bool,
        /// A callback that can cancel the fit.
        monitor: Monitor,
    }

    /// Fits the features of the rows that `summary` has seen. Fails as a fit of those rows would.
    ///
    /// ```
    /// use tuidao_pca::{Pca, prelude::*};
    ///
    /// let mut summary = stream::TableSummary::new();
    /// summary.update(&Batch::new([[0.0, 0.0], [3.0, 4.0]]))?;
    /// summary.update(&Batch::new([[6.0, 8.0]]))?;
    /// let pca = Pca::new().n_components(1).fit_summary(&summary)?;
    /// assert!((pca.explained_variance()[0] - 25.0).abs() < 1e-12);
    /// # Ok::<(), tuidao_pca::Error>(())
    /// ```
    pub fn fit_summary(&self, summary: &TableSummary) -> Result<PcaModel> {
        self.fit_data(GramSource::Summary(&summary.features()?))
    }

    fn check(&self) -> Result<()> {
        self.variance_share.map_or(Ok(()), |share| check::share("variance_share", share))?;
        if self.n_components.is_some() && self.variance_share.is_some() {
            return Err(Error::parameter("variance_share", "and n_components cannot both be set"));
        }
        Ok(())
    }

    fn fit_data(&self, data: GramSource) -> Result<PcaModel> {
        self.check()?;
        let (schema, total) = (data.schema()?, data.total_weight());
        let (samples, p) = (data.n_rows().max(total as usize), schema.n_columns());
        let possible = p.min(samples);
        let count = self.n_components.unwrap_or(possible);
        let rule = format!(
            "from 1 to {possible}, the lesser of the {samples} sample(s) and {p} feature(s)"
        );
        check::require("n_components", count, (1..=possible).contains(&count), &rule)?;
        // Weights count rows, but the rows count no less than once each, however small their weights.
        let n_samples = total.max(data.n_rows() as f64);
        if n_samples <= 1.0 {
            return Err(Error::input("a variance needs more than 1 sample"));
        }
        let divisor = total - total / n_samples;
        let wanted = Wanted { count, share: self.variance_share, possible };
        let options =
            Options { centres: true, standardize: self.standardize, monitor: &self.monitor };
        let (columns, axes) = solve(options, data, wanted)?;
        let settings = SavedSettings::of(self);
        PcaModel::new(settings, schema, &columns, axes, possible, divisor, self.whiten)
    }
}

impl FitUnsupervised for Pca {
    type Model = PcaModel;

    fn fit_checked(&self, x: &Matrix, weights: &Weights) -> Result<PcaModel> {
        self.fit_data(GramSource::InMemory(&Table::new(x, weights)))
    }
}

/// One pass. Sparse batches of over 1,024 columns take some dozens.
impl FitBatches for Pca {
    type Model = PcaModel;
    type Request = GramRequest;

    fn fit_source(&self, source: &dyn BatchSource<GramRequest>) -> Result<PcaModel> {
        self.check()?;
        check::at_least("n_components", self.n_components.unwrap_or(1), 1)?;
        self.fit_data(ImplicitGram::of_source(source, (true, false), &self.monitor)?.source())
    }
}
