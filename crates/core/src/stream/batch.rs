//! A batch: some rows with their targets or labels and their weights, its checks and its checksum.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::label::{AnyLabel, Class, Label};
use crate::matrix::{AsMatrix, Float, Matrix, Missing, Order, Schema, Sparse};
use crate::moments::Table;
use crate::simd::vectorized;
use crate::{Error, Result, Weights, blocks, check, random};

/// Some rows of a table that is read piece by piece. It owns or borrows its features `X`.
///
/// `Y` is `()` for features alone, `f64` with a target, `Vec<f64>` with several, and else the type
/// of a class.
///
/// ```
/// use tuidao_core::stream::Batch;
///
/// let batch = Batch::new([[0.5, 1.0], [0.7, 3.0]]).labels(&["no", "yes"]).weights([1.0, 4.0]);
/// ```
#[derive(Clone, Debug)]
pub struct Batch<X, Y = ()> {
    x: X,
    row_data: RowData,
    y: PhantomData<Y>,
}

/// What a batch holds for each row, apart from its features.
#[derive(Clone, Debug, Default)]
struct RowData {
    targets: Vec<Vec<f64>>,
    labels: Vec<AnyLabel>,
    classes: Option<Vec<u32>>,
    weights: Option<Vec<f64>>,
    offsets: Option<Vec<f64>>,
}

impl<X: AsMatrix> Batch<X> {
    /// The rows of `x`, each of weight 1.
    pub fn new(x: X) -> Self {
        Self { x, row_data: RowData::default(), y: PhantomData }
    }

    /// Gives each row a number to predict.
    pub fn target<T: Float>(mut self, y: &[T]) -> Batch<X, f64> {
        self.row_data.targets = vec![T::widen(y).into_owned()];
        self.retyped()
    }

    /// Gives each row a number for each column of `y`. Fails if `y` is ragged.
    pub fn targets(mut self, y: impl AsMatrix) -> Result<Batch<X, Vec<f64>>> {
        let y = y.as_matrix()?;
        let column = |j| (0..y.nrows()).map(|i| y.get(i, j)).collect();
        self.row_data.targets = (0..y.ncols()).map(column).collect();
        Ok(self.retyped())
    }

    /// Gives each row a class label. A batch need not hold every class.
    pub fn labels<L: Label>(mut self, y: &[L]) -> Batch<X, L::Class> {
        let (mut known, labels) = (BTreeMap::new(), &mut self.row_data.labels);
        let index = |label| {
            *known.entry(label).or_insert_with_key(|label: &&L| {
                labels.push(label.to_class().to_any());
                labels.len() as u32 - 1
            })
        };
        self.row_data.classes = Some(y.iter().map(index).collect());
        self.retyped()
    }

    fn retyped<Y>(self) -> Batch<X, Y> {
        Batch { x: self.x, row_data: self.row_data, y: PhantomData }
    }
}

impl<X: AsMatrix, Y> Batch<X, Y> {
    /// Weighs the rows: 2 counts a row twice and 0 leaves it out. All of a batch's may be 0.
    #[must_use]
    pub fn weights(mut self, weights: impl Into<Vec<f64>>) -> Self {
        self.row_data.weights = Some(weights.into());
        self
    }

    /// Gives each row a known part of its raw score, for logistic, Poisson, gamma or Tweedie regression.
    #[must_use]
    pub fn offsets(mut self, offsets: impl Into<Vec<f64>>) -> Self {
        self.row_data.offsets = Some(offsets.into());
        self
    }

    pub(super) fn view(&self) -> Result<BatchView<'_>> {
        BatchView::new(self.x.as_matrix()?, &self.row_data)
    }
}

/// For implementors: a batch that has some row of positive weight.
#[derive(Clone, Copy, Debug)]
pub struct CheckedBatch<'a> {
    /// How many batches come before it.
    pub index: usize,
    /// The rows. The values of the features are not yet checked.
    pub table: Table<'a>,
    /// The offsets, if there are any.
    pub offsets: Option<&'a [f64]>,
    /// The distinct labels, if the batch has any.
    pub labels: &'a [AnyLabel],
    /// Each row's index in `labels`.
    pub classes: &'a [u32],
}

/// For implementors: what a batch may hold besides finite numbers.
#[derive(Clone, Copy, Debug)]
pub struct Accepts {
    /// Whether the features may have NaN.
    pub missing: Missing,
    /// Whether a column may be a category.
    pub categories: bool,
    /// Whether the rows may have offsets.
    pub offsets: bool,
}

impl Accepts {
    /// Nothing else.
    pub const NUMBERS: Self = Self { missing: Missing::Refused, categories: false, offsets: false };
}

/// A batch whose lengths agree.
pub(super) struct BatchView<'a> {
    x: Matrix<'a>,
    row_data: &'a RowData,
}

impl<'a> BatchView<'a> {
    fn new(x: Matrix<'a>, row_data: &'a RowData) -> Result<Self> {
        let lengths =
            row_data.targets.iter().map(Vec::len).chain(row_data.classes.as_ref().map(Vec::len));
        lengths.into_iter().try_for_each(|len| check::one_per_row("y", len, x.nrows()))?;
        if let Some(weights) = &row_data.weights {
            check::one_per_row("sample_weight", weights.len(), x.nrows())?;
        }
        if let Some(offsets) = &row_data.offsets {
            check::one_per_row("offset", offsets.len(), x.nrows())?;
        }
        Ok(Self { x, row_data })
    }

    /// The numbers of features and of targets, unless there are no rows.
    pub fn widths(&self) -> Option<Widths> {
        let widths = Widths { n_features: self.x.ncols(), n_targets: self.row_data.targets.len() };
        (self.x.nrows() > 0).then_some(widths)
    }

    /// The distinct labels.
    pub fn labels(&self) -> &[AnyLabel] {
        &self.row_data.labels
    }

    /// The columns, unless there are no rows.
    pub fn columns(&self) -> Result<Option<BatchSchema>> {
        let columns =
            |Widths { n_targets, .. }| Ok(BatchSchema { schema: self.x.schema()?, n_targets });
        self.widths().map(columns).transpose()
    }

    /// What `summarise` makes of the batch, or `None` if all its weights are 0.
    pub fn summarise_checked<S>(
        &self,
        index: usize,
        Accepts { missing, categories, offsets: takes_offsets }: Accepts,
        summarise: impl FnOnce(&CheckedBatch) -> Result<S>,
    ) -> Result<Option<S>> {
        let (x, RowData { targets, labels, classes, weights, offsets }) = (&self.x, self.row_data);
        if x.nrows() == 0 {
            return Ok(None);
        }
        x.check_not_empty()?;
        if !categories {
            x.check_numbers()?;
        }
        if let Some(offsets) = offsets {
            takes_offsets.then_some(()).ok_or_else(crate::data::no_offsets)?;
            check::finite("offset", offsets)?;
        }
        targets.iter().try_for_each(|target| check::finite("y", target))?;
        if weights.as_ref().is_some_and(|weights| weights.iter().all(|&weight| weight == 0.0)) {
            return x.check_values(missing).map(|()| None);
        }
        let targets: Vec<&[f64]> = targets.iter().map(Vec::as_slice).collect();
        let weights = Weights::new(weights.as_deref(), x.nrows())?;
        let table = Table { x, targets: &targets, weights: &weights };
        summarise(&CheckedBatch {
            index,
            table,
            offsets: offsets.as_deref(),
            labels,
            classes: classes.as_deref().unwrap_or_default(),
        })
        .map(Some)
    }

    /// A checksum of all that the batch holds, whichever way its values lie in memory.
    ///
    /// It is a sum over the rows, so their order counts only if `is_ordered`.
    pub fn checksum(&self, is_ordered: bool) -> Result<u32> {
        let (x, RowData { targets, labels, classes, weights, offsets }) = (&self.x, self.row_data);
        let of_text = |text: String| u64::from(crc32fast::hash(text.as_bytes()));
        let labels: Vec<u64> = labels.iter().map(|label| of_text(label.to_string())).collect();
        let keys: Vec<u64> = (0..x.ncols()).map(|j| random::hash(0, &[j as u64]) | 1).collect();
        let block = |rows: Range<usize>| {
            let (scratch, stored) = (&mut Vec::new(), x.sparse().map(Sparse::rows).transpose()?);
            let width = if stored.is_some() { 0 } else { x.ncols() };
            let values = x.block::<f64>(rows.clone(), 0..width, Order::RowMajor, scratch);
            Ok(vectorized(
                #[inline(always)]
                || {
                    let mut sum = 0u64;
                    for (at, i) in rows.enumerate() {
                        let mut row_hash = if is_ordered { i as u64 } else { 0 };
                        for (&value, &key) in values[at * width..][..width].iter().zip(&keys) {
                            row_hash = row_hash.wrapping_add(keyed(value, key));
                        }
                        for (j, value) in stored.iter().flat_map(|rows| rows.lane(i).iter()) {
                            row_hash = row_hash.wrapping_add(keyed(value, keys[j]));
                        }
                        for column in targets.iter().chain(weights).chain(offsets) {
                            row_hash = random::hash(row_hash, &[]) ^ column[i].to_bits();
                        }
                        let label =
                            classes.as_ref().map_or(0, |classes| labels[classes[i] as usize]);
                        sum = sum.wrapping_add(random::hash(row_hash, &[label]));
                    }
                    sum
                },
            ))
        };
        if x.nrows() == 0 {
            return Ok(0);
        }
        let block_len = blocks::rows_for(1 << 15, x.n_stored() / x.nrows());
        let sum = blocks::summarise(x.nrows(), block_len, block, u64::wrapping_add)?;
        Ok((sum ^ of_text(format!("{:?}", x.names()))) as u32)
    }
}

/// A value's term in a checksum, which is 0 for a zero.
#[inline(always)]
fn keyed(value: f64, key: u64) -> u64 {
    // In a product, a high bit affects no lower one. So the high half is first folded into the low half.
    (value.to_bits() ^ (value.to_bits() >> 32)).wrapping_mul(key)
}

/// The columns that all batches must share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct BatchSchema {
    pub schema: Schema,
    pub n_targets: usize,
}

impl BatchSchema {
    pub fn widths(&self) -> Widths {
        Widths { n_features: self.schema.n_columns(), n_targets: self.n_targets }
    }

    /// Requires `later` rows to have these columns.
    pub(crate) fn check_same(&self, later: &Self) -> Result<()> {
        self.widths().check_same(later.widths())?;
        let (earlier_schema, later_schema) = (&self.schema, &later.schema);
        let types = |j| (earlier_schema.value_type(j), later_schema.value_type(j));
        let has_other_type = |j| {
            matches!(types(j), (Some(a), Some(b)) if a != b)
                || earlier_schema.kinds()[j] != later_schema.kinds()[j]
                || earlier_schema.levels_of(j) != later_schema.levels_of(j)
        };
        if earlier_schema.names() == later_schema.names()
            && !(0..earlier_schema.n_columns()).any(has_other_type)
        {
            return Ok(());
        }
        let name = |columns: &Self, j: usize| match columns.schema.names() {
            Some(names) => format!("{:?}", names[j]),
            None => "unnamed".into(),
        };
        let renamed = (0..self.schema.n_columns()).find(|&j| name(self, j) != name(later, j));
        let error = match renamed {
            Some(j) => {
                let (now, before) = (name(later, j), name(self, j));
                Error::input(format!("x has {now} where it had {before} before")).at_column(j)
            }
            None => {
                Error::input("the columns of x have other types or levels than they had before")
            }
        };
        Err(error.with_remedy("give the same columns in the same order"))
    }
}

/// The numbers of features and of targets.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Widths {
    pub n_features: usize,
    pub n_targets: usize,
}

impl Widths {
    /// Requires `later` rows to have these widths.
    pub fn check_same(self, later: Self) -> Result<()> {
        let pairs =
            [("x", self.n_features, later.n_features), ("y", self.n_targets, later.n_targets)];
        match pairs.into_iter().find(|(_, before, found)| before != found) {
            None => Ok(()),
            Some((name, before, found)) => {
                Err(Error::input(format!("{name} has {found} columns, but had {before} before"))
                    .with_remedy("give the same columns throughout"))
            }
        }
    }
}

/// Says in which batch or partition bad input lies.
pub(super) fn in_batch(noun: &str, index: usize) -> impl FnOnce(Error) -> Error {
    move |error| error.within(format!("{noun} {index}"))
}

pub(super) fn no_rows() -> Error {
    Error::input("there are no rows, or every sample weight is zero")
        .with_remedy("a fit needs some row of positive weight")
}
