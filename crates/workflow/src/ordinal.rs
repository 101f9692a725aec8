//! Ordinal encoding: a category's rank as a number.

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::{Missing, Schema};
use tuidao_core::model::{Evaluate, fill_by_rows, to_dmatrix};
use tuidao_core::prelude::*;
use tuidao_core::storage::{Valid, Validate, ensure};
use tuidao_core::{Weights, check, setters};

use crate::{Categories, Error, Result};

/// Replaces each category by its rank 0, 1, 2 and so on, as a number.
///
/// Ranks follow the values, unless [`order`](Self::order) gives their meaning. Other columns stay
/// as they are. Missing values stay missing, and so does a category that the fit did not see.
///
/// ```
/// use tuidao_core::label::AnyLabel;
/// use tuidao_workflow::{OrdinalEncoder, prelude::*};
///
/// let levels = ["large", "medium", "small"].map(|level| AnyLabel::Text(level.into()));
/// let x = Matrix::from_rows(&[0.0, 2.0, 1.0], 3, 1)?.with_levels([levels.to_vec()])?;
/// let encoder = OrdinalEncoder::new().order(0, ["small", "medium", "large"]).fit(&x)?;
/// assert_eq!(encoder.outputs(&x)?, [2.0, 0.0, 1.0]);
/// # Ok::<(), tuidao_workflow::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct OrdinalEncoder {
    columns: Option<Vec<usize>>,
    orders: Vec<(usize, Vec<String>)>,
    unknown_value: Option<f64>,
    encoded_missing_value: Option<f64>,
    monitor: Monitor,
}

impl OrdinalEncoder {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The columns to encode. Default: those of kind category; or all, if `x` states no kinds.
        columns: impl Into<Option<Vec<usize>>>,
        /// What an unseen category becomes; not one of the ranks. Default: NaN.
        unknown_value: impl Into<Option<f64>>,
        /// What a missing value becomes; not one of the ranks. Default: it stays missing.
        encoded_missing_value: impl Into<Option<f64>>,
        /// A callback that can cancel the fit.
        monitor: Monitor,
    }

    /// The categories of `column` from rank 0 up: its levels or, if it has none, its values.
    ///
    /// The list must hold every category of the fit. Those that only later rows have keep their rank.
    #[must_use]
    pub fn order(mut self, column: usize, ranked: impl IntoIterator<Item: ToString>) -> Self {
        self.orders.retain(|&(other, _)| other != column);
        self.orders.push((column, ranked.into_iter().map(|name| name.to_string()).collect()));
        self
    }
}

/// Each value that `ranked` names, in rising order, with its rank.
fn given_ranks(categories: &Categories, j: usize, ranked: &[String]) -> Result<Vec<(f64, usize)>> {
    let refuse = |problem: String| Error::parameter("order", format!("of column {j} {problem}"));
    let seen =
        categories.values(j).ok_or_else(|| refuse("is given, but it is not encoded".into()))?;
    let levels = categories.schema().levels().map_or(&[][..], |levels| &levels[j]);
    let codes: std::collections::BTreeMap<String, f64> =
        levels.iter().zip(0u32..).map(|(level, code)| (level.to_string(), code.into())).collect();
    let value = |name: &String| match levels {
        [] => name.parse().ok().filter(|value: &f64| value.is_finite()),
        _ => codes.get(name).copied(),
    };
    let ranks =
        ranked.iter().enumerate().filter_map(|(rank, name)| Some((value(name)? + 0.0, rank)));
    let mut ranks: Vec<_> = ranks.collect();
    ranks.sort_by(|a, b| a.0.total_cmp(&b.0));
    if let Some(pair) = ranks.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(refuse(format!("lists {:?} twice", ranked[pair[0].1])));
    }
    match seen.iter().position(|&value| rank_of(&ranks, value).is_none()) {
        Some(k) => Err(refuse(format!("lacks the category {:?}", categories.name(j, k)))),
        None => Ok(ranks),
    }
}

fn rank_of(ranks: &[(f64, usize)], value: f64) -> Option<usize> {
    ranks.binary_search_by(|(own, _)| own.total_cmp(&(value + 0.0))).ok().map(|at| ranks[at].1)
}

impl FitUnsupervised for OrdinalEncoder {
    type Model = OrdinalModel;

    fn fit_checked(&self, x: &Matrix, weights: &Weights) -> Result<OrdinalModel> {
        let (categories, _) =
            Categories::learn(x, weights, self.columns.as_deref(), &self.monitor)?;
        let rising = |j| categories.values(j).map(|seen| seen.iter().copied().zip(0..).collect());
        let mut ranks: Vec<Option<Vec<_>>> = (0..x.ncols()).map(rising).collect();
        for (j, ranked) in &self.orders {
            let given = given_ranks(&categories, *j, ranked)?;
            ranks[*j] = Some(given);
        }
        let stand_in = |name, value: Option<f64>| {
            let Some(value) = value.filter(|value| !value.is_nan()) else { return Ok(None) };
            let taken = ranks.iter().flatten().flatten().any(|&(_, rank)| rank as f64 == value);
            check::require(name, value, value.is_finite() && !taken, "finite and not a rank")?;
            Ok::<_, Error>(Some(value))
        };
        let unknown = stand_in("unknown_value", self.unknown_value)?;
        let missing = stand_in("encoded_missing_value", self.encoded_missing_value)?;
        Valid::fitted(Fitted { categories, ranks, unknown, missing }).map(OrdinalModel)
    }
}

/// A fitted [`OrdinalEncoder`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct OrdinalModel(Valid<Fitted>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Fitted {
    categories: Categories,
    /// For each encoded column, its values in rising order with their ranks.
    ranks: Vec<Option<Vec<(f64, usize)>>>,
    unknown: Option<f64>,
    missing: Option<f64>,
}

impl Validate for Fitted {
    fn validate(&self) -> Result<(), String> {
        ensure(
            self.ranks.len() == self.categories.schema().n_columns(),
            "its columns do not agree",
        )?;
        let values = self.ranks.iter().flatten().flatten().map(|&(value, _)| value);
        let finite = values.chain(self.unknown).chain(self.missing).all(f64::is_finite);
        ensure(finite, "its categories are not finite")
    }
}

impl OrdinalModel {
    /// The categories that the fit saw.
    pub fn categories(&self) -> &Categories {
        &self.0.categories
    }

    /// The values of `column` from rank 0 up, or `None` if it is not encoded.
    pub fn ranked(&self, column: usize) -> Option<Vec<f64>> {
        let mut ranks = self.0.ranks.get(column)?.clone()?;
        ranks.sort_by_key(|&(_, rank)| rank);
        Some(ranks.into_iter().map(|(value, _)| value).collect())
    }

    /// Names the first category of `x` that has no rank, for those who would rather stop.
    pub fn check_known(&self, x: impl AsMatrix) -> Result<()> {
        self.categories().check_known(x, |j, value| match &self.0.ranks[j] {
            Some(ranks) if !value.is_nan() => rank_of(ranks, value).is_some(),
            _ => self.categories().has_gaps(j),
        })
    }

    /// The rows that have the ranks `z`, with NaN for what is no rank.
    ///
    /// Fails if `z` has another number of columns, or holds infinity.
    pub fn inverse_transform(&self, z: impl AsMatrix) -> Result<DMatrix<f64>> {
        let z = z.as_matrix()?;
        self.schema().check_width(z.ncols())?;
        let by_rank = |ranks: &Vec<(f64, usize)>| {
            ranks
                .iter()
                .map(|&(value, rank)| (rank, value))
                .collect::<std::collections::BTreeMap<_, _>>()
        };
        let values: Vec<_> = self.0.ranks.iter().map(|ranks| ranks.as_ref().map(by_rank)).collect();
        let mut out = vec![0.0; z.nrows() * z.ncols()];
        fill_by_rows(&z, Missing::Allowed, &mut out, |rows, out| {
            for ((out, &z), values) in out.iter_mut().zip(rows).zip(values.iter().cycle()) {
                let rank = Some(z as usize).filter(|&rank| rank as f64 == z);
                *out = values.as_ref().map_or(z, |values| {
                    rank.and_then(|rank| values.get(&rank)).map_or(f64::NAN, |&value| value)
                });
            }
        })?;
        to_dmatrix(out, z.ncols())
    }
}

impl Evaluate for OrdinalModel {
    const MISSING: Missing = Missing::Allowed;
    const KEEPS_MISSING: bool = true;

    fn input_schema(&self) -> &Schema {
        self.categories().schema()
    }

    fn n_outputs(&self) -> usize {
        self.0.ranks.len()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        for ((out, &x), ranks) in out.iter_mut().zip(row).zip(&self.0.ranks) {
            let encoded = match ranks {
                None => Some(x),
                Some(_) if x.is_nan() => self.0.missing,
                Some(ranks) => rank_of(ranks, x).map(|rank| rank as f64).or(self.0.unknown),
            };
            *out = encoded.unwrap_or(f64::NAN);
        }
    }
}

impl Transformer for OrdinalModel {
    fn output_schema(&self) -> Option<Schema> {
        let schema = self.schema();
        let (mut kinds, mut levels) = (schema.kinds().to_vec(), schema.levels().map(Vec::from));
        for j in (0..kinds.len()).filter(|&j| self.0.ranks[j].is_some()) {
            kinds[j] = ColumnKind::Number;
            levels.iter_mut().for_each(|levels| levels[j].clear());
        }
        Schema::with_levels(kinds, schema.names().map(Vec::from), levels).ok()
    }
}

impl Stored for OrdinalModel {
    fn kind() -> String {
        "ordinal-encoder".into()
    }
}
