//! One-hot encoding: a column of 0 and 1 for each category.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::Missing;
use tuidao_core::model::{Evaluate, dense_outputs, fill_by_rows, to_dmatrix};
use tuidao_core::prelude::*;
use tuidao_core::settings::{SavedSettings, Settings};
use tuidao_core::storage::format1::decode;
use tuidao_core::storage::{Valid, Validate, ensure};
use tuidao_core::{Remedy, check, memory, setters};

use crate::{Categories, Error, HandleUnknown, Result, format1};

/// The most dense columns for one feature. More would be gigabytes of zeros.
const MAX_WIDTH: usize = 10_000;

/// Which category of a feature gets no column, as the others' zeros already tell it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dropped {
    /// None.
    #[default]
    Nothing,
    /// The first, which unpenalised models need to have unique coefficients.
    First,
    /// The first, if there are just two.
    IfBinary,
}

/// Replaces each category column by a column of 0 and 1 for each of its categories.
///
/// Other columns stay as they are, in place. Missing values are a category of their own if the fit
/// saw any. By default, a category that the fit did not see goes the way of missing; if the fit saw no gaps,
/// both count as infrequent where that column exists, and else give all zeros. A feature that would
/// take more than 10,000 columns needs [`sparse_output`](Self::sparse_output).
///
/// ```
/// use tuidao_workflow::{OneHotEncoder, prelude::*};
///
/// let x = [[0.0, 1.5], [2.0, 2.5], [1.0, 3.5]];
/// let encoder = OneHotEncoder::new().columns(vec![0]).fit(&x)?;
/// assert_eq!(encoder.outputs(&[[2.0, 9.0]])?, [0.0, 0.0, 1.0, 9.0]);
/// # Ok::<(), tuidao_workflow::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OneHotEncoder {
    columns: Option<Vec<usize>>,
    drop: Option<Dropped>,
    handle_unknown: HandleUnknown,
    min_frequency: Option<f64>,
    max_categories: Option<usize>,
    sparse_output: bool,
    #[serde(skip)]
    monitor: Monitor,
}

impl Settings for OneHotEncoder {
    const ESTIMATOR: &str = "OneHotEncoder";
}

impl OneHotEncoder {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Which category of each feature gets no column. Default: none.
    #[must_use]
    pub fn drop(self, drop: Dropped) -> Self {
        Self { drop: Some(drop).filter(|&drop| drop != Dropped::Nothing), ..self }
    }

    setters! {
        /// The columns to encode. Default: those of kind category; or all, if `x` states no kinds.
        columns: impl Into<Option<Vec<usize>>>,
        /// Categories with fewer rows, or below 1 a smaller share of the rows, are infrequent and
        /// share one last column. Row weights count. Default: 0.
        min_frequency: f64,
        /// The most columns for one feature. The rarest categories become infrequent. Default: no limit.
        max_categories: impl Into<Option<usize>>,
        /// What becomes of a category that the fit did not see.
        handle_unknown: HandleUnknown,
        /// Whether a pipeline's next step gets sparse rows. Default: false.
        sparse_output: bool,
        /// A callback that can cancel the fit.
        monitor: Monitor,
    }

    /// The block of a feature whose categories have the weights `counts`, which add up to `total`.
    fn block(&self, counts: &[f64], total: f64) -> Block {
        let frequency = self.min_frequency.unwrap_or(0.0);
        let least = frequency * if frequency < 1.0 { total } else { 1.0 };
        let mut frequent: Vec<usize> = (0..counts.len()).filter(|&k| counts[k] >= least).collect();
        // As in scikit-learn, the pool always has a column, and of equally frequent ones the later stay.
        if let Some(most) = self.max_categories.filter(|&most| most <= frequent.len()) {
            frequent.sort_by(|&a, &b| counts[a].total_cmp(&counts[b]));
            frequent.drain(..frequent.len() + 1 - most);
            frequent.sort_unstable();
        }
        let mut block = Block { pooled: frequent.len() < counts.len(), frequent, dropped: false };
        block.dropped = match self.drop.unwrap_or_default() {
            Dropped::Nothing => false,
            Dropped::First => true,
            Dropped::IfBinary => block.width() == 2,
        };
        block
    }
}

impl FitUnsupervised for OneHotEncoder {
    type Model = OneHotModel;

    fn fit_checked(&self, x: &Matrix, weights: &Weights) -> Result<OneHotModel> {
        check::non_negative("min_frequency", self.min_frequency.unwrap_or(0.0))?;
        check_handle_unknown(self.handle_unknown)?;
        check::at_least("max_categories", self.max_categories.unwrap_or(1), 1)?;
        let (categories, counts) = Categories::learn(
            x,
            weights,
            self.columns.as_deref(),
            self.handle_unknown,
            &self.monitor,
        )?;
        let block = |j| categories.values(j).map(|_| self.block(&counts[j], weights.total()));
        let blocks: Vec<_> = (0..x.ncols()).map(block).collect();
        if let Some(j) =
            blocks.iter().position(|block| width(block) > MAX_WIDTH && !self.sparse_output)
        {
            let problem =
                format!("x has {} categories, where the limit is {MAX_WIDTH},", counts[j].len());
            let remedy = Remedy::new("give {}, set {}, or use a tree model")
                .setting("sparse_output", true)
                .setting_name("max_categories");
            return Err(Error::input(problem).at_column(j).with_remedy(remedy));
        }
        if blocks.iter().all(|block| width(block) == 0) {
            return Err(Error::parameter("drop", "leaves no column, as each has one category"));
        }
        let (settings, &Self { handle_unknown, sparse_output, .. }) =
            (SavedSettings::of(self), self);
        Valid::fitted(Record { settings, categories, blocks, handle_unknown, sparse_output })
            .map(OneHotModel)
    }
}

fn check_handle_unknown(given: HandleUnknown) -> Result<()> {
    let rule = "auto, error, ignore or infrequent_if_exist";
    check::require(
        "handle_unknown",
        format!("{given:?}"),
        given != HandleUnknown::UseEncodedValue,
        rule,
    )
}

/// The slots of one feature: its frequent categories in order, then the pool of the others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Block {
    frequent: Vec<usize>,
    pooled: bool,
    /// Whether the first slot has no column.
    dropped: bool,
}

impl Block {
    /// The slots that have a column.
    fn slots(&self) -> Range<usize> {
        usize::from(self.dropped)..self.frequent.len() + usize::from(self.pooled)
    }

    fn width(&self) -> usize {
        self.slots().len()
    }
}

fn width(block: &Option<Block>) -> usize {
    block.as_ref().map_or(1, Block::width)
}

/// A fitted [`OneHotEncoder`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct OneHotModel(Valid<Record>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Record {
    settings: SavedSettings,
    categories: Categories,
    /// `None` for a column that is passed on as it is.
    blocks: Vec<Option<Block>>,
    handle_unknown: HandleUnknown,
    #[serde(default)]
    sparse_output: bool,
}

impl Validate for Record {
    fn validate(&self) -> Result<(), String> {
        let p = self.categories.schema().n_columns();
        ensure(self.blocks.len() == p, "its columns do not agree")?;
        ensure(self.blocks.iter().any(|block| width(block) > 0), "it yields no column")
    }
}

impl OneHotModel {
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
        self.categories().index(column, value).is_some()
    }

    /// The categories that the fit saw.
    pub fn categories(&self) -> &Categories {
        &self.0.categories
    }

    /// Names the first category of `x` that the fit did not see, for those who would rather stop.
    pub fn check_known(&self, x: impl AsMatrix) -> Result<()> {
        self.categories().check_known(x, |j, value| self.is_known(j, value))
    }

    /// For each column of the result, the feature that it comes from, and the place of its category
    /// among the feature's. The place is `None` for infrequent categories and for a plain column.
    pub fn sources(&self) -> Vec<(usize, Option<usize>)> {
        let mut sources = Vec::new();
        for (j, block) in self.0.blocks.iter().enumerate() {
            match block {
                None => sources.push((j, None)),
                Some(block) => {
                    sources.extend(block.slots().map(|at| (j, block.frequent.get(at).copied())));
                }
            }
        }
        sources
    }

    /// The encoded rows without their zeros. Fails as `transform` does.
    pub fn sparse_transform(&self, x: impl AsMatrix) -> Result<SparseRows> {
        let (x, p) = (x.as_matrix_like(self.schema())?, self.n_features());
        self.schema().check_columns(&x)?;
        // A feature gives at most one entry, so each row has p places and the rows fill in parallel.
        let mut places = memory::filled(x.nrows().saturating_mul(p), (0, 0.0))?;
        let filled = fill_by_rows(&x, Missing::Allowed, &mut places, |rows, places| {
            for (row, places) in rows.chunks_exact(p).zip(places.chunks_exact_mut(p)) {
                places.iter_mut().zip(self.entries(row)).for_each(|(place, entry)| *place = entry);
            }
        });
        filled.map_err(|why| why.with_column_names(self.schema().names()))?;
        if self.handle_unknown() == HandleUnknown::Error {
            self.check_known(&x)?;
        }
        let mut rows = SparseRows::new(self.n_outputs());
        for row in places.chunks_exact(p) {
            rows.push_row(row.iter().copied().filter(|&(_, value)| value != 0.0))?;
        }
        Ok(rows)
    }

    /// The columns of the encoded `row` that need not be 0, in rising order and with their values.
    #[doc(hidden)]
    pub fn entries(&self, row: &[f64]) -> impl Iterator<Item = (usize, f64)> {
        let mut end = 0;
        self.0.blocks.iter().enumerate().filter_map(move |(j, block)| {
            let start = end;
            end += width(block);
            let Some(block) = block else { return Some((start, row[j])) };
            let index = |value| self.categories().index(j, value);
            let category = match (index(row[j]), self.handle_unknown()) {
                (None, HandleUnknown::Auto) => index(f64::NAN),
                (None, HandleUnknown::Ignore) => return None,
                (category, _) => category,
            };
            // Unless some are pooled, a category's slot is its own number.
            let find = |k: usize| match block.frequent.get(k) {
                Some(&same) if same == k => Some(k),
                _ => block.frequent.binary_search(&k).ok(),
            };
            let slot = category.and_then(find).unwrap_or(block.frequent.len());
            block.slots().contains(&slot).then(|| (start + slot - block.slots().start, 1.0))
        })
    }

    /// The rows that have the encoding `z`, with NaN for an infrequent or unknown category.
    ///
    /// Fails if `z` is not as wide as an encoded row, or holds infinity.
    pub fn inverse_transform(&self, z: impl AsMatrix) -> Result<DMatrix<f64>> {
        let (z, p) = (z.as_matrix()?, self.n_features());
        let (found, wide) = (z.ncols(), self.n_outputs());
        if found != wide {
            return Err(Error::input(format!(
                "x has {found} columns, but encoded rows have {wide}"
            )));
        }
        let mut out = memory::zeros(z.nrows() * p)?;
        fill_by_rows(&z, Missing::Allowed, &mut out, |rows, out| {
            for (mut rest, out) in rows.chunks_exact(wide).zip(out.chunks_exact_mut(p)) {
                for (j, block) in self.0.blocks.iter().enumerate() {
                    let cells;
                    (cells, rest) = rest.split_at(width(block));
                    out[j] = block
                        .as_ref()
                        .map_or_else(|| cells[0], |block| self.decode(j, block, cells));
                }
            }
        })?;
        to_dmatrix(out, p)
    }

    fn decode(&self, j: usize, block: &Block, cells: &[f64]) -> f64 {
        let slot = match cells.iter().any(|&value| value != 0.0) {
            true => Some(block.slots().start + tuidao_core::model::argmax(cells)),
            false => block.dropped.then_some(0),
        };
        let category = slot.and_then(|slot| block.frequent.get(slot));
        category.map_or(f64::NAN, |&k| self.categories().value(j, k))
    }
}

impl Evaluate for OneHotModel {
    const MISSING: Missing = Missing::Allowed;
    const KEEPS_MISSING: bool = true;

    fn takes_any_code(&self) -> bool {
        true
    }

    fn input_schema(&self) -> &Schema {
        self.categories().schema()
    }

    fn n_outputs(&self) -> usize {
        self.0.blocks.iter().map(width).sum()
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
        out.fill(0.0);
        self.entries(row).for_each(|(column, value)| out[column] = value);
    }
}

impl Transformer for OneHotModel {
    fn transform_to_matrix(&self, x: impl AsMatrix) -> Result<Matrix<'static>> {
        match self.0.sparse_output {
            true => self.sparse_transform(x)?.into_matrix(),
            false => dense_outputs(self, x),
        }
    }

    fn output_schema(&self) -> Option<Schema> {
        let (schema, sources) = (self.schema(), self.sources());
        let is_plain = |j: usize| self.0.blocks[j].is_none();
        let kind = |&(j, _): &_| if is_plain(j) { schema.kinds()[j] } else { ColumnKind::Number };
        let name = |&(j, category): &_| match category {
            _ if is_plain(j) => schema.name(j),
            Some(k) => format!("{} = {}", schema.name(j), self.categories().name(j, k)),
            None => format!("{} = (infrequent)", schema.name(j)),
        };
        let levels = schema.levels().map(|levels| {
            let levels_of =
                |&(j, _): &_| if is_plain(j) { Vec::clone(&levels[j]) } else { Vec::new() };
            sources.iter().map(levels_of).collect()
        });
        let names = schema.names().map(|_| sources.iter().map(name).collect());
        Schema::with_levels(sources.iter().map(kind).collect(), names, levels).ok()
    }
}

impl Stored for OneHotModel {
    fn kind() -> String {
        "one-hot-encoder".into()
    }

    fn saved_settings(&self) -> &SavedSettings {
        &self.0.settings
    }

    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        let old: format1::OneHot = decode(payload)?;
        let block =
            |format1::Block { frequent, pooled, dropped }| Block { frequent, pooled, dropped };
        let record = Record {
            settings: SavedSettings::UNKNOWN,
            categories: Categories::from_format_1(old.categories)?,
            blocks: old.blocks.into_iter().map(|old| old.map(block)).collect(),
            handle_unknown: HandleUnknown::Auto,
            sparse_output: false,
        };
        Valid::loaded(record).map(Self)
    }
}
