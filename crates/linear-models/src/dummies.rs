//! Dummy coding: a term for each level of a category, which is 1 in the rows of that level.
//!
//! A category's terms add up to the intercept's. Without a penalty, the first level therefore gets no
//! term and is the reference for the others. With one, every level has a term, and a level that the fit
//! did not see gets 0, the value that all are shrunk towards. Gaps are one more level.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::{Compressed, Missing, Order, SparseVector};
use tuidao_core::model::{Evaluate, fill_by_any_rows};
use tuidao_core::prelude::*;
use tuidao_core::storage::ensure;
use tuidao_core::{Error, Result, blocks, memory, parallel};

use crate::affine::Affine;

/// The code that stands for a gap.
pub(crate) const GAP: u32 = u32::MAX;

/// The terms are a dense table if they are at most so many times as many as the columns.
const MAX_DENSE_GROWTH: usize = 3;

fn code_of(value: f64) -> u32 {
    if value.is_nan() { GAP } else { value as u32 }
}

fn level_name(schema: &Schema, column: usize, code: u32) -> String {
    match schema.levels_of(column).get(code as usize) {
        Some(level) => level.to_string(),
        None if code == GAP => "missing".into(),
        None => code.to_string(),
    }
}

/// For each category, the codes in rows of positive weight, and whether any of a code's targets is not 0.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct SeenLevels(BTreeMap<usize, BTreeMap<u32, bool>>);

impl SeenLevels {
    pub fn of(x: &Matrix, weights: &Weights, y: Option<&[f64]>) -> Result<Self> {
        /// Codes below this are first looked up in a table, which spares the map most rows.
        const SMALL_CODES: usize = 1 << 16;
        let kinds = x.kinds().unwrap_or_default();
        let columns =
            Vec::from_iter((0..kinds.len()).filter(|&j| kinds[j] == ColumnKind::Category));
        let of_column = |column: usize| {
            let (mut levels, mut known, mut scratch) =
                (BTreeMap::new(), vec![None; SMALL_CODES], Vec::new());
            for rows in blocks::ranges(0..x.nrows(), 1 << 12) {
                let values = x.block::<f64>(
                    rows.clone(),
                    column..column + 1,
                    Order::ColumnMajor,
                    &mut scratch,
                );
                for (i, &value) in rows.zip(values).filter(|(i, _)| weights.get(*i) > 0.0) {
                    let (code, is_not_zero) = (code_of(value), y.is_none_or(|y| y[i] != 0.0));
                    let mut of_large_code = None;
                    let known = known.get_mut(code as usize).unwrap_or(&mut of_large_code);
                    if *known < Some(is_not_zero) {
                        *known = Some(is_not_zero);
                        *levels.entry(code).or_default() |= is_not_zero;
                    }
                }
            }
            Monitor::poll_thread().map(|()| (column, levels))
        };
        Ok(Self(parallel::try_map(columns, 1, of_column)?.into_iter().collect()))
    }

    pub fn merge(&mut self, later: Self) {
        for (column, levels) in later.0 {
            let earlier = self.0.entry(column).or_default();
            levels.into_iter().for_each(|(code, flag)| *earlier.entry(code).or_default() |= flag);
        }
    }

    /// The name of a column that is not `penalised`, and of a level of it whose targets are all 0.
    pub fn all_zero(
        &self,
        schema: &Schema,
        penalised: impl Fn(usize) -> bool,
    ) -> Option<[String; 2]> {
        self.0.iter().filter(|(column, _)| !penalised(**column)).find_map(|(&column, levels)| {
            let (&code, _) = levels.iter().find(|(_, is_not_zero)| !**is_not_zero)?;
            Some([schema.name(column), level_name(schema, column, code)])
        })
    }
}

/// The terms of a table: each number as it is, and in each category's place its levels.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Dummies(Vec<Category>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Category {
    column: usize,
    /// The rising codes that the fit saw.
    codes: Vec<u32>,
    /// Whether the first of them has no term.
    has_reference: bool,
    is_penalised: bool,
}

impl Category {
    fn with_terms(&self) -> &[u32] {
        &self.codes[usize::from(self.has_reference)..]
    }

    /// The place of a level among the codes.
    #[inline]
    fn place(&self, value: f64) -> Option<usize> {
        let code = code_of(value);
        if self.codes.get(code as usize) == Some(&code) {
            return Some(code as usize);
        }
        self.codes.binary_search(&code).ok()
    }
}

impl Dummies {
    pub fn new(seen: SeenLevels, has_intercept: bool, penalised: impl Fn(usize) -> bool) -> Self {
        // Without an intercept, the levels of the first free category stand in for it.
        let mut has_constant = has_intercept;
        let category = |(column, levels): (usize, BTreeMap<u32, bool>)| {
            let is_penalised = penalised(column);
            let has_reference = !is_penalised && std::mem::replace(&mut has_constant, true);
            Category { column, codes: levels.into_keys().collect(), has_reference, is_penalised }
        };
        Self(seen.0.into_iter().map(category).collect())
    }

    /// The coding of a summary, and the terms of `x` with their names.
    pub fn for_summary<'x>(
        x: &'x Matrix,
        weights: &Weights,
        has_intercept: bool,
    ) -> Result<(Self, Matrix<'x>)> {
        let dummies = Self::new(SeenLevels::of(x, weights, None)?, has_intercept, |_| false);
        let terms = match dummies.expand(x, weights)? {
            Some(terms) => terms.with_names(dummies.names(&x.schema()?))?,
            None => x.as_matrix()?,
        };
        terms.check_covariance_fits().map(|()| (dummies, terms))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn missing(&self) -> Missing {
        if self.is_empty() { Missing::Refused } else { Missing::Allowed }
    }

    pub fn n_terms(&self, n_columns: usize) -> usize {
        n_columns - self.0.len() + self.0.iter().map(|it| it.with_terms().len()).sum::<usize>()
    }

    /// Each term's column and, for a level, its code.
    pub fn sources(&self, n_columns: usize) -> Vec<(usize, Option<u32>)> {
        let (mut categories, mut sources) = (self.0.iter().peekable(), Vec::new());
        for column in 0..n_columns {
            match categories.next_if(|category| category.column == column) {
                Some(it) => {
                    sources.extend(it.with_terms().iter().map(|&code| (column, Some(code))))
                }
                None => sources.push((column, None)),
            }
        }
        sources
    }

    /// Each term's name, such as `age` or `region[north]`.
    pub fn names(&self, schema: &Schema) -> Vec<String> {
        let name = |(column, code)| match code {
            Some(code) => format!("{}[{}]", schema.name(column), level_name(schema, column, code)),
            None => schema.name(column),
        };
        self.sources(schema.n_columns()).into_iter().map(name).collect()
    }

    /// For a category, the rising codes that the fit saw, and whether it takes others too.
    pub fn levels(&self, column: usize) -> Option<(&[u32], bool)> {
        let at = self.0.binary_search_by_key(&column, |category| category.column).ok()?;
        Some((&self.0[at].codes, self.0[at].is_penalised))
    }

    /// The reference levels, each as `region is north`.
    pub fn references(&self, schema: &Schema) -> Vec<String> {
        let describe = |&Category { column, ref codes, .. }: &Category| {
            format!("{} is {}", schema.name(column), level_name(schema, column, codes[0]))
        };
        self.0.iter().filter(|category| category.has_reference).map(describe).collect()
    }

    /// Calls `visit(column, term, value)` once for each column. A level with no term gets its column's
    /// first term, if there is one, and the value 0; or NaN if the model cannot take it.
    #[inline]
    fn for_each(&self, row: &[f64], mut visit: impl FnMut(usize, Option<usize>, f64)) {
        let (mut categories, mut first) = (self.0.iter().peekable(), 0);
        for (column, &value) in row.iter().enumerate() {
            let Some(category) = categories.next_if(|category| category.column == column) else {
                visit(column, Some(first), value);
                first += 1;
                continue;
            };
            let n_terms = category.with_terms().len();
            let place = category.place(value);
            match place.and_then(|place| place.checked_sub(category.has_reference.into())) {
                Some(at) => visit(column, Some(first + at), 1.0),
                None => {
                    let is_taken = place.is_some() || category.is_penalised;
                    visit(
                        column,
                        (n_terms > 0).then_some(first),
                        if is_taken { 0.0 } else { f64::NAN },
                    );
                }
            }
            first += n_terms;
        }
    }

    /// The terms of `x`, if it has categories. A level that only rows of weight 0 have gets no term.
    pub fn expand(&self, x: &Matrix, weights: &Weights) -> Result<Option<Matrix<'static>>> {
        if self.is_empty() {
            return Ok(None);
        }
        let (schema, (n, p)) = (x.schema()?, (x.nrows(), x.ncols()));
        schema.check_codes(x)?;
        let width = self.n_terms(p);
        if width == 0 {
            return Err(Error::input("x has only categories of one level, and so no terms"));
        }
        let is_dense = width <= MAX_DENSE_GROWTH * p;
        let n_stored = p - self.0.iter().filter(|it| it.with_terms().is_empty()).count();
        let stride = if is_dense { width } else { n_stored };
        let mut values = memory::zeros(n.saturating_mul(stride))?;
        let mut indices: Vec<u32> = memory::zeros(if is_dense { 0 } else { values.len() })?;
        let block_len = blocks::rows_for(1 << 14, stride);
        let mut index_blocks = indices.chunks_mut(block_len * stride);
        let work = blocks::ranges(0..n, block_len).zip(values.chunks_mut(block_len * stride));
        let work = work.map(|block| (block, index_blocks.next().unwrap_or_default()));
        let written = parallel::try_for_each(work, 1, |((rows, values), indices)| {
            let scratch = &mut Vec::new();
            for (at, row) in x.rows::<f64>(rows.clone(), scratch).chunks_exact(p).enumerate() {
                let (mut place, mut is_finite) = (at * stride, true);
                self.for_each(row, |column, term, mut value| {
                    let is_level = schema.kinds()[column] == ColumnKind::Category;
                    if value.is_nan() && is_level && weights.get(rows.start + at) == 0.0 {
                        value = 0.0;
                    }
                    is_finite &= value.is_finite() && !row[column].is_infinite();
                    match term {
                        Some(term) if is_dense => values[at * stride + term] = value,
                        Some(term) => {
                            (indices[place], values[place]) = (term as u32, value);
                            place += 1;
                        }
                        None => {}
                    }
                });
                if !is_finite {
                    self.check_row(&schema, row).map_err(|why| why.at_row(rows.start + at))?;
                }
            }
            Monitor::poll_thread()
        });
        written.map_err(|error| error.with_column_names(x.names()))?;
        if is_dense {
            return Matrix::new(values, n, width, Order::RowMajor).map(Some);
        }
        let starts = memory::collect((0..n + 1).map(|row| row * stride))?;
        let rows = Compressed::new::<f64>(starts, indices, values, width);
        Ok(Some(Matrix::of_compressed(rows, Order::RowMajor)))
    }

    /// Requires each number of `row` to be finite, and each level to be one that the model can take.
    pub fn check_row(&self, schema: &Schema, row: &[f64]) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        Missing::Allowed.check(row, row.len(), 0)?;
        let mut bad = None;
        self.for_each(row, |column, _, value| bad = bad.or(value.is_nan().then_some(column)));
        let Some(column) = bad else { return Ok(()) };
        if schema.kinds()[column] == ColumnKind::Number {
            return Missing::Refused.check(&[f64::NAN], 1, 0).map_err(|why| why.at_column(column));
        }
        let error = Error::input("x has a gap or a level that the fit did not see").at_row(0);
        Err(error.at_column(column).with_remedy("a model with no penalty has no estimate for it"))
    }

    /// A `function` of the terms, with the centre of each level's term moved to 0, as `score` needs it.
    pub fn uncentred(&self, mut function: Affine, n_columns: usize) -> Affine {
        if self.is_empty() {
            return function;
        }
        function.term_means = function.centre.clone();
        let terms = function.centre.iter_mut().zip(&function.coef).zip(self.sources(n_columns));
        for ((centre, coef), _) in terms.filter(|(_, (_, code))| code.is_some()) {
            function.centred_intercept -= std::mem::take(centre) * coef;
        }
        function
    }

    /// The value of `function` at a row of the input, or NaN if [`check_row`](Self::check_row) fails.
    #[inline]
    pub fn score(&self, function: &Affine, row: &[f64]) -> f64 {
        if self.is_empty() {
            return function.at(row);
        }
        let mut sum = 0.0;
        self.for_each(row, |_, term, value| {
            sum += term.map_or(value, |term| (value - function.centre[term]) * function.coef[term]);
        });
        function.centred_intercept + sum
    }

    /// The same for a sparse row.
    pub fn sparse_score(&self, function: &Affine, row: SparseVector, n_columns: usize) -> f64 {
        match self.is_empty() {
            true => function.at_sparse(row),
            false => row.with_dense((n_columns, 0), false, |row| self.score(function, row)),
        }
    }

    /// Writes the outputs of `model`, whose scores are those of these terms.
    pub fn evaluate(&self, model: &impl Evaluate, x: &Matrix, out: &mut [f64]) -> Result<()> {
        let sparse = |row: SparseVector, out: &mut [f64]| model.evaluate_sparse_row(row, out);
        fill_by_any_rows(
            x,
            self.missing(),
            out,
            |rows, out| model.evaluate_rows(rows, out),
            sparse,
        )?;
        self.explain_nan(model.input_schema(), x, out)
    }

    /// Fails with the cause, if a row that cannot be scored has left NaN in `out`.
    pub fn explain_nan(&self, schema: &Schema, x: &Matrix, out: &[f64]) -> Result<()> {
        let first = out.iter().take_while(|_| !self.is_empty()).position(|value| value.is_nan());
        let Some(row) = first.map(|at| at / (out.len() / x.nrows())) else { return Ok(()) };
        self.check_row(schema, x.rows(row..row + 1, &mut Vec::new())).map_err(|why| why.at_row(row))
    }

    pub fn validate(&self, schema: &Schema) -> Result<(), String> {
        let is_sound = |it: &Category| !it.codes.is_empty() && it.codes.is_sorted_by(|a, b| a < b);
        let columns = self.0.iter().map(|category| category.column);
        let fits = self.is_empty() || columns.eq(schema.category_columns());
        ensure(fits && self.0.iter().all(is_sound), "its levels do not match its columns")
    }
}
