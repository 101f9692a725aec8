//! A model's derived features, and what its explanations say of the input columns behind them.

use serde::{Deserialize, Serialize};

use super::level_table::LevelTable;
use crate::matrix::{ColumnKind, Matrix, Missing, Order, Schema};
use crate::model::{fill_by_rows, with_scratch};
use crate::storage::{ensure, ensure_finite};
use crate::tree::Node;
use crate::tree::shap::{self, CompactShapValues, Term};
use crate::{Result, memory};

/// The features that come from one or two input columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Derivation {
    /// The statistics of a category, or of a pair of them.
    Levels(LevelTable),
    /// a − factor · b, a + factor · b, and a/b.
    Numbers {
        /// Those of a and b.
        columns: [usize; 2],
        /// It brings b to the scale of a.
        factor: f64,
    },
}

/// The difference, sum and ratio of two numbers. `factor` brings the second to the first's scale.
#[inline]
pub(super) fn combine([a, b]: [f64; 2], factor: f64) -> [f64; 3] {
    [a - factor * b, a + factor * b, a / b].map(|value| value.clamp(f64::MIN, f64::MAX))
}

impl Derivation {
    fn columns(&self) -> &[usize] {
        match self {
            Self::Levels(table) => &table.columns,
            Self::Numbers { columns, .. } => columns,
        }
    }

    fn width(&self) -> usize {
        if let Self::Levels(table) = self { table.width() } else { 3 }
    }

    fn names(&self, input: &Schema) -> Vec<String> {
        match *self {
            Self::Levels(ref table) => table.names(input),
            Self::Numbers { columns, factor } => {
                let [a, b] = columns.map(|column| input.name(column));
                let [difference, sum] =
                    ['-', '+'].map(|sign| format!("{a} {sign} {factor:?} * {b}"));
                vec![difference, sum, format!("{a} / {b}")]
            }
        }
    }
}

/// The features that a tree model derives from its input. Its trees number them after the input's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct DerivedFeatures(pub(super) Vec<Derivation>);

impl DerivedFeatures {
    /// Their number.
    pub fn len(&self) -> usize {
        self.0.iter().map(Derivation::width).sum()
    }

    /// Whether the trees split on the input columns alone.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How each group of features is computed, in order.
    #[doc(hidden)]
    pub fn groups(&self) -> &[Derivation] {
        &self.0
    }

    /// The one or two input columns behind each group of features.
    pub fn sources(&self) -> impl Iterator<Item = &[usize]> {
        self.0.iter().map(Derivation::columns)
    }

    /// For each derived feature, the input columns behind it.
    pub fn source_of_each(&self) -> impl Iterator<Item = &[usize]> {
        self.0.iter().flat_map(|group| std::iter::repeat_n(group.columns(), group.width()))
    }

    /// The columns of `input` and then these features, which have names such as `mean_target(shop)`.
    pub fn schema(&self, input: &Schema) -> Schema {
        if self.is_empty() {
            return input.clone();
        }
        let mut names: Vec<_> = (0..input.n_columns()).map(|column| input.name(column)).collect();
        names.extend(self.0.iter().flat_map(|group| group.names(input)));
        let (mut kinds, mut levels) = (input.kinds().to_vec(), input.levels().map(Vec::from));
        kinds.resize(names.len(), ColumnKind::Number);
        levels.iter_mut().for_each(|levels| levels.resize(names.len(), Vec::new()));
        Schema::with_levels(kinds, Some(names), levels).expect("the lists have one length")
    }

    /// `x`, which has the model's columns, with these features after them.
    ///
    /// Fails if it holds infinity.
    pub fn extended<'a>(&self, x: Matrix<'a>) -> Result<Matrix<'a>> {
        if self.is_empty() {
            return Ok(x);
        }
        let (n_columns, width) = (x.ncols(), self.len());
        let mut values = memory::zeros(x.nrows().saturating_mul(width))?;
        fill_by_rows(&x, Missing::Allowed, &mut values, |rows, out| {
            let pairs = rows.chunks_exact(n_columns).zip(out.chunks_exact_mut(width));
            pairs.for_each(|(row, out)| self.write(row, out));
        })
        .map_err(|error| error.with_column_names(x.names()))?;
        let derived = Matrix::new(values, x.nrows(), width, Order::RowMajor)?;
        Ok(x.beside(derived))
    }

    /// Calls `work` with `rows` of `n_columns` values, each extended by these features.
    ///
    /// It allocates only the first time that a thread needs so much room.
    #[doc(hidden)]
    #[inline]
    pub fn with_extended<R>(
        &self,
        rows: &[f64],
        n_columns: usize,
        work: impl FnOnce(&[f64]) -> R,
    ) -> R {
        if self.is_empty() {
            return work(rows);
        }
        let width = n_columns + self.len();
        with_scratch(rows.len() / n_columns * width, |extended| {
            for (row, out) in rows.chunks_exact(n_columns).zip(extended.chunks_exact_mut(width)) {
                out[..n_columns].copy_from_slice(row);
                self.write(row, &mut out[n_columns..]);
            }
            work(extended)
        })
    }

    /// Writes these features into the last places of a `row` that starts with the input.
    #[doc(hidden)]
    pub fn complete(&self, row: &mut [f64]) {
        let (input, out) = row.split_at_mut(row.len() - self.len());
        self.write(input, out);
    }

    fn write(&self, row: &[f64], mut out: &mut [f64]) {
        for group in &self.0 {
            let values = match *group {
                Derivation::Levels(ref table) => table.values_of(row),
                Derivation::Numbers { columns, factor } => {
                    &combine(columns.map(|column| row[column]), factor)
                }
            };
            out[..values.len()].copy_from_slice(values);
            out = &mut out[values.len()..];
        }
    }

    /// Adds those of `other` that it lacks. Returns the number that each feature of a model with
    /// `n_columns` inputs and `other` has here.
    #[doc(hidden)]
    pub fn absorb(&mut self, other: Self, n_columns: usize) -> Vec<usize> {
        let mut numbers: Vec<usize> = (0..n_columns).collect();
        for group in other.0 {
            let place = self.0.iter().position(|known| *known == group).unwrap_or(self.0.len());
            let first = n_columns + self.0[..place].iter().map(Derivation::width).sum::<usize>();
            numbers.extend(first..first + group.width());
            if place == self.0.len() {
                self.0.push(group);
            }
        }
        numbers
    }

    /// An amount for each input column, from one for each feature. A pair's is shared equally.
    #[doc(hidden)]
    pub fn by_column(&self, mut amounts: Vec<f64>) -> Vec<f64> {
        let derived = amounts.split_off(amounts.len() - self.len());
        for (amount, columns) in derived.into_iter().zip(self.source_of_each()) {
            columns.iter().for_each(|&column| amounts[column] += amount / columns.len() as f64);
        }
        amounts
    }

    /// As [`shap::explain`], by input column, for trees that split on these features too.
    ///
    /// A column and all that derives from it alone are one player. A pair of columns is a further
    /// player, whose value they share equally.
    #[doc(hidden)]
    pub fn shap_values<'a>(
        &self,
        x: Matrix,
        offsets: &[f64],
        terms: impl IntoIterator<Item = Term<'a>>,
    ) -> Result<CompactShapValues> {
        let (terms, mut pairs) = (Vec::from_iter(terms), Vec::new());
        // Of a sparse table, only the columns that the trees read are players.
        let mut is_read = vec![!x.is_sparse(); x.ncols() + self.len()];
        for node in terms.iter().filter(|_| x.is_sparse()).flat_map(|term| term.tree.nodes()) {
            if let Node::Branch { split, .. } = node {
                is_read[split.feature] = true;
            }
        }
        self.sources().flatten().chain([&0]).for_each(|&column| is_read[column] = true);
        let columns: Vec<usize> = (0..x.ncols()).filter(|&column| is_read[column]).collect();
        let (width, n_columns, mut players) = (x.ncols(), columns.len(), vec![0; x.ncols()]);
        columns.iter().enumerate().for_each(|(player, &column)| players[column] = player);
        for group in &self.0 {
            let player = match *group.columns() {
                [a, b] => {
                    pairs.push([players[a], players[b]]);
                    n_columns + pairs.len() - 1
                }
                ref single => players[single[0]],
            };
            players.extend(std::iter::repeat_n(player, group.width()));
        }
        let values = shap::explain_players(&self.extended(x)?, &players, offsets, terms)?;
        Ok(CompactShapValues { values: values.sharing_last(&pairs), columns, width })
    }

    /// For the `Validate` of a model with `n_columns` inputs.
    #[doc(hidden)]
    pub fn validate(&self, n_columns: usize) -> Result<(), String> {
        let exist = self.sources().flatten().all(|&column| column < n_columns);
        ensure(exist, "a feature derives from a column that does not exist")?;
        self.0.iter().try_for_each(|group| match group {
            Derivation::Levels(table) => table.validate(),
            Derivation::Numbers { factor, .. } => ensure_finite("scales", &[*factor], 1),
        })
    }
}
