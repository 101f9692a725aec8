//! Ordinal encoding: a category's rank as a number.

use serde::{Deserialize, Serialize};
use tuidao_core::cell::Value;
use tuidao_core::matrix::Missing;
use tuidao_core::model::{Evaluate, fill_by_rows, to_dmatrix};
use tuidao_core::prelude::*;
use tuidao_core::settings::{SavedSettings, Settings};
use tuidao_core::storage::format1::decode;
use tuidao_core::storage::{Valid, Validate, ensure};
use tuidao_core::{check, memory, setters};

use crate::{Categories, Error, HandleUnknown, Result, format1};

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
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OrdinalEncoder {
    columns: Option<Vec<usize>>,
    orders: Vec<(usize, Vec<String>)>,
    handle_unknown: HandleUnknown,
    unknown_value: Option<f64>,
    encoded_missing_value: Option<f64>,
    #[serde(skip)]
    monitor: Monitor,
}

impl Settings for OrdinalEncoder {
    const ESTIMATOR: &str = "OrdinalEncoder";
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
        /// What becomes of a category that the fit did not see.
        handle_unknown: HandleUnknown,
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
    let value = |name: &String| {
        let converted = categories.schema().convert(j, &[Value::Text(name.into())], false).ok()?;
        Some(converted.numbers[0])
            .filter(|number| number.is_finite() && converted.unseen.is_empty())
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
    // A code is nearly always its own place.
    if let Some(&(_, rank)) = ranks.get(value as usize).filter(|(seen, _)| *seen == value) {
        return Some(rank);
    }
    ranks.binary_search_by(|(seen, _)| seen.total_cmp(&(value + 0.0))).ok().map(|at| ranks[at].1)
}

impl FitUnsupervised for OrdinalEncoder {
    type Model = OrdinalModel;

    fn fit_checked(&self, x: &Matrix, weights: &Weights) -> Result<OrdinalModel> {
        check_handle_unknown(self.handle_unknown)?;
        let (mut categories, _) = Categories::learn(
            x,
            weights,
            self.columns.as_deref(),
            self.handle_unknown,
            &self.monitor,
        )?;
        let rising = |j| categories.values(j).map(|seen| seen.iter().copied().zip(0..).collect());
        let mut ranks: Vec<Option<Vec<_>>> = (0..x.ncols()).map(rising).collect();
        for (j, ranked) in &self.orders {
            if *j < x.ncols() {
                let schema = categories.schema().clone().with_more_levels(*j, ranked);
                categories = categories.with_schema(schema)?;
            }
            let given = given_ranks(&categories, *j, ranked)?;
            ranks[*j] = Some(given);
        }
        let stand_in = |name, value: Option<f64>| {
            let Some(value) = value.filter(|value| !value.is_nan()) else { return Ok(None) };
            let taken = ranks.iter().flatten().flatten().any(|&(_, rank)| rank as f64 == value);
            check::require(name, value, value.is_finite() && !taken, "finite and not a rank")?;
            Ok::<_, Error>(Some(value))
        };
        let record = Record {
            settings: SavedSettings::of(self),
            unknown_value: stand_in("unknown_value", self.unknown_value)?,
            missing_value: stand_in("encoded_missing_value", self.encoded_missing_value)?,
            handle_unknown: self.handle_unknown,
            categories,
            ranks,
        };
        Valid::fitted(record).map(OrdinalModel)
    }
}

fn check_handle_unknown(given: HandleUnknown) -> Result<()> {
    let holds = !matches!(given, HandleUnknown::Ignore | HandleUnknown::InfrequentIfExist);
    check::require(
        "handle_unknown",
        format!("{given:?}"),
        holds,
        "auto, error or use_encoded_value",
    )
}

/// A fitted [`OrdinalEncoder`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct OrdinalModel(Valid<Record>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Record {
    settings: SavedSettings,
    categories: Categories,
    /// For each encoded column, its values in rising order with their ranks.
    ranks: Vec<Option<Vec<(f64, usize)>>>,
    /// `None` stands for NaN, in both.
    unknown_value: Option<f64>,
    missing_value: Option<f64>,
    handle_unknown: HandleUnknown,
}

impl Validate for Record {
    fn validate(&self) -> Result<(), String> {
        ensure(
            self.ranks.len() == self.categories.schema().n_columns(),
            "its columns do not agree",
        )?;
        let values = self.ranks.iter().flatten().flatten().map(|&(value, _)| value);
        let finite = values.chain(self.unknown_value).chain(self.missing_value).all(f64::is_finite);
        ensure(finite, "its categories are not finite")
    }
}

impl OrdinalModel {
    /// What becomes of a category that the fit did not see.
    pub fn handle_unknown(&self) -> HandleUnknown {
        self.0.handle_unknown
    }

    /// This encoder with another treatment of such categories. Fails if it is the other encoder's.
    pub fn with_handle_unknown(self, handle_unknown: HandleUnknown) -> Result<Self> {
        check_handle_unknown(handle_unknown)?;
        Valid::fitted(Record { handle_unknown, ..self.0.into_inner() }).map(Self)
    }

    fn is_known(&self, column: usize, value: f64) -> bool {
        match &self.0.ranks[column] {
            Some(ranks) if !value.is_nan() => rank_of(ranks, value).is_some(),
            _ => self.categories().has_gaps(column),
        }
    }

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
        self.categories().check_known(x, |j, value| self.is_known(j, value))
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
        let mut out = memory::zeros(z.nrows() * z.ncols())?;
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

    fn takes_any_code(&self) -> bool {
        true
    }

    fn input_schema(&self) -> &Schema {
        self.categories().schema()
    }

    fn n_outputs(&self) -> usize {
        self.0.ranks.len()
    }

    fn try_evaluate_row(&self, row: &[f64], out: &mut [f64]) -> Result<()> {
        if self.handle_unknown() == HandleUnknown::Error {
            self.categories().check_row_known(row, |j, value| self.is_known(j, value))?;
        }
        self.evaluate_row(row, out);
        Ok(())
    }

    fn evaluate_matrix(&self, x: &Matrix, out: &mut [f64]) -> Result<()> {
        fill_by_rows(x, Self::MISSING, out, |rows, out| self.evaluate_rows(rows, out))?;
        if self.handle_unknown() == HandleUnknown::Error { self.check_known(x) } else { Ok(()) }
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        let Record { ranks, unknown_value, missing_value, handle_unknown, categories, .. } =
            &*self.0;
        let is_missing_known =
            |j| categories.has_gaps(j) || *handle_unknown != HandleUnknown::UseEncodedValue;
        for (j, (out, &x)) in out.iter_mut().zip(row).enumerate() {
            let encoded = match &ranks[j] {
                None => Some(x),
                Some(_) if x.is_nan() && is_missing_known(j) => *missing_value,
                Some(ranks) => rank_of(ranks, x).map(|rank| rank as f64).or(*unknown_value),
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

    fn saved_settings(&self) -> &SavedSettings {
        &self.0.settings
    }

    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        let old: format1::Ordinal = decode(payload)?;
        let record = Record {
            settings: SavedSettings::UNKNOWN,
            categories: Categories::from_format_1(old.categories)?,
            ranks: old.ranks,
            unknown_value: old.unknown,
            missing_value: old.missing,
            handle_unknown: HandleUnknown::Auto,
        };
        Valid::loaded(record).map(Self)
    }
}
