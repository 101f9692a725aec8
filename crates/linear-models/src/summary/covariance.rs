//! The covariance of the estimates: the model's own, or a sandwich.
//!
//! An estimate is off by about H⁻¹Σᵢsᵢ, where H is the summed loss's Hessian and sᵢ a row's gradient. For
//! independent rows its covariance is therefore H⁻¹(Σᵢ sᵢsᵢᵀ)H⁻¹. If the model's variance is right, the
//! middle is H times the dispersion. If rows are correlated within groups, each group's sum is one sᵢ.

use std::ops::Range;

use tuidao_core::linalg::faer::Mat;
use tuidao_core::linalg::{Gram, mirror_lower};
use tuidao_core::simd::{add_scaled, dot};
use tuidao_core::split::Grouping;
use tuidao_core::{Error, Monitor, Result, Weights, blocks};

use super::options::{CovType, SummaryOptions, WeightType};

/// Above this leverage a row is fitted exactly, and its residual is rounding error.
const MAX_LEVERAGE: f64 = 1.0 - 1e-9;

/// The covariance in whitened coordinates: those in which H is I.
#[derive(Clone, Debug)]
pub(crate) enum Covariance {
    /// The inverse Hessian, times this factor.
    Model { dispersion: f64 },
    /// As H is I, this is the sandwich's middle.
    Sandwich(Mat<f64>),
}

impl Covariance {
    /// The variance of the combination of estimates whose whitened coordinates are `v`.
    pub fn variance(&self, v: &[f64]) -> f64 {
        match self {
            Self::Model { dispersion } => dispersion * dot(v, v),
            Self::Sandwich(sum) => {
                let terms = v.iter().enumerate().filter(|(_, vj)| **vj != 0.0);
                terms.map(|(j, vj)| vj * dot(sum.col_as_slice(j), v)).sum::<f64>().max(0.0)
            }
        }
    }
}

/// The rows' weighted gradients sᵢ, each as a factor times a vector vᵢ.
pub(crate) struct RowScores<'a> {
    pub n_rows: usize,
    pub width: usize,
    /// Writes vᵢ. Returns the factor, and the cᵢ by which the row adds cᵢvᵢvᵢᵀ to H.
    pub write: &'a (dyn Fn(usize, &mut [f64]) -> [f64; 2] + Sync),
    /// Whitens vectors that lie one after another.
    pub whiten: &'a (dyn Fn(&mut [f64]) + Sync),
}

/// Checked options, with the weights and groups that they are about.
pub(crate) struct Inference<'a> {
    pub weight_type: WeightType,
    pub cov_type: Option<CovType>,
    pub n_observations: f64,
    weights: &'a Weights<'a>,
    /// For clustered errors, the rows of positive weight in each group.
    clusters: Vec<Vec<usize>>,
}

impl<'a> Inference<'a> {
    pub fn new(
        options: SummaryOptions,
        weights: &'a Weights<'a>,
        grouping: &Grouping,
    ) -> Result<Self> {
        let (weight_type, cov_type) =
            (WeightType::resolve(options.weight_type, weights)?, options.cov_type);
        let refuse = |problem| Err(Error::parameter("cov_type", problem));
        let mut clusters = Vec::new();
        match (cov_type, grouping) {
            (Some(CovType::NonRobust), _) if weight_type == WeightType::Sampling => {
                return refuse("cannot be \"nonrobust\" for sampling weights");
            }
            (Some(CovType::Cluster), Grouping::Groups(groups)) => {
                let mut rows = Vec::from_iter((0..groups.len()).filter(|&i| weights.get(i) > 0.0));
                rows.sort_by_key(|&i| groups[i]);
                clusters.extend(rows.chunk_by(|&a, &b| groups[a] == groups[b]).map(Vec::from));
                if clusters.len() < 2 {
                    return refuse("\"cluster\" needs two groups or more");
                }
            }
            (Some(CovType::Cluster), _) => return refuse("\"cluster\" needs groups"),
            _ => {}
        }
        let n_observations = weight_type.n_observations(weights);
        Ok(Self { weight_type, cov_type, n_observations, weights, clusters })
    }

    /// The observations less `n_terms`. Fails unless some are left.
    pub fn degrees_of_freedom(&self, n_terms: usize) -> Result<f64> {
        let n = self.n_observations;
        if n <= n_terms as f64 || self.weights.n_positive() < n_terms {
            return Err(Error::input(format!(
                "a summary needs more rows than terms, but there are {n} rows for {n_terms} terms"
            )));
        }
        Ok(n - n_terms as f64)
    }

    pub fn is_sandwich(&self) -> bool {
        self.cov_type
            .map_or(self.weight_type == WeightType::Sampling, |it| it != CovType::NonRobust)
    }

    pub fn needs_leverages(&self) -> bool {
        matches!(self.cov_type, Some(CovType::Hc2 | CovType::Hc3))
    }

    /// The sandwich for `n_terms`. If no `cov_type` is named, it is HC0 times n/(n − `lost`).
    pub fn sandwich(&self, scores: &RowScores, n_terms: usize, lost: usize) -> Result<Covariance> {
        const TILE_ROWS: usize = 64;
        let (width, n, n_groups) = (scores.width, self.n_observations, self.clusters.len());
        let n_units = if n_groups > 0 { n_groups } else { scores.n_rows };
        let block = |units: Range<usize>| {
            let (mut sum, mut tile) = (Gram::new(width)?, vec![0.0; TILE_ROWS * width]);
            for units in blocks::ranges(units, TILE_ROWS) {
                let tile = &mut tile[..units.len() * width];
                match n_groups {
                    0 => self.write_rows(scores, units, tile)?,
                    _ => self.write_clusters(scores, units, tile),
                }
                sum.add(tile);
                Monitor::poll_thread()?;
            }
            Ok(sum)
        };
        let block_len = n_units.div_ceil(16).max(16 * TILE_ROWS);
        let mut sum = blocks::summarise(n_units, block_len, block, |a, b| a.merge(&b))?.lower()?;
        mirror_lower(&mut sum);
        let (g, freedom) = (n_groups as f64, n - n_terms as f64);
        sum *= match self.cov_type {
            None => n / (n - lost as f64),
            Some(CovType::Hc1) => n / freedom,
            Some(CovType::Cluster) => g / (g - 1.0) * (n - 1.0) / freedom,
            _ => 1.0,
        };
        Ok(Covariance::Sandwich(sum))
    }

    fn write_rows(&self, scores: &RowScores, rows: Range<usize>, tile: &mut [f64]) -> Result<()> {
        let outs = rows.clone().zip(tile.chunks_exact_mut(scores.width));
        let factors = Vec::from_iter(outs.map(|(i, out)| (scores.write)(i, out)));
        (scores.whiten)(tile);
        for ((i, v), [mut factor, curvature]) in
            rows.zip(tile.chunks_exact_mut(scores.width)).zip(factors)
        {
            let weight = self.weights.get(i);
            if weight == 0.0 {
                v.fill(0.0);
                continue;
            }
            // A row that counts w observations is w rows, each with a wth of its gradient and leverage.
            let count = if self.weight_type == WeightType::Frequency { weight } else { 1.0 };
            factor /= count.sqrt();
            if self.needs_leverages() {
                let leverage = curvature * dot(v, v) / count;
                if leverage > MAX_LEVERAGE {
                    let error = Error::input(
                        "HC2 and HC3 do not exist, as a term is fitted by one row alone",
                    );
                    return Err(error.at_row(i).with_remedy("drop that row or term, or use HC1"));
                }
                factor /= (1.0 - leverage).powf(if self.cov_type == Some(CovType::Hc2) {
                    0.5
                } else {
                    1.0
                });
            }
            v.iter_mut().for_each(|v| *v *= factor);
        }
        Ok(())
    }

    fn write_clusters(&self, scores: &RowScores, groups: Range<usize>, tile: &mut [f64]) {
        let mut v = vec![0.0; scores.width];
        tile.fill(0.0);
        for (rows, sum) in self.clusters[groups].iter().zip(tile.chunks_exact_mut(scores.width)) {
            for &i in rows {
                let [factor, _] = (scores.write)(i, &mut v);
                add_scaled(sum, factor, &v);
            }
        }
        (scores.whiten)(tile);
    }

    /// The line of a printed summary that says how its errors were found.
    pub fn describe(&self) -> String {
        let errors = match self.cov_type {
            Some(CovType::Cluster) => format!("errors clustered in {} groups", self.clusters.len()),
            _ if !self.is_sandwich() => "the model's own errors".into(),
            Some(named) => format!("sandwich errors ({})", format!("{named:?}").to_uppercase()),
            None => "sandwich errors".into(),
        };
        let weights = match self.weight_type {
            WeightType::Frequency => "",
            WeightType::Precision => " under precision weights",
            WeightType::Sampling => " under sampling weights",
        };
        format!(
            "{} observations{weights}, with {errors}",
            tuidao_core::digits::rounded(self.n_observations, 6)
        )
    }
}
