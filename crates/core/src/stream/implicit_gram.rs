//! The centred Gram matrix of a sparse table that is too wide to form it: each product is a pass.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::batch::CheckedBatch;
use super::columns::ColumnSummary;
use super::request::{Merge, Request};
use super::source::BatchSource;
use super::table::TableSummary;
use crate::linalg::faer::Mat;
use crate::linalg::{mirror_lower, pack_lower, unpack_lower};
use crate::matrix::{AsMatrix, Matrix, Schema};
use crate::moments::{Centre, CentredSparse, Moments, Table};
use crate::sparse::SparseRows;
use crate::{Error, Monitor, Result, Weights};

/// The dense methods take a sparse table of up to so many columns: a row then costs them a few
/// microseconds, whatever it stores.
const MAX_DENSE_COLUMNS: usize = 256;
/// They also take one of up to so many cells, in milliseconds.
const MAX_DENSE_CELLS: usize = 1 << 18;
/// A pass over batches costs far more than one in memory, so a summary is worth it up to this width.
const MAX_SUMMARY_COLUMNS: usize = 1024;

/// S = Σw(x − c)(x − c)ᵀ over features and then targets, where c is their means, or 0.
pub struct ImplicitGram<'a> {
    /// The moments of the columns, which are centred whatever c is.
    pub moments: Moments,
    /// Whether c is the means.
    pub is_centred: bool,
    /// The features.
    pub schema: Schema,
    /// The number of rows of positive weight.
    pub n_rows: usize,
    rows: Rows<'a>,
    monitor: &'a Monitor,
}

enum Rows<'a> {
    InMemory(CentredSparse<'a>, &'a Weights<'a>),
    Remote(&'a dyn BatchSource<GramRequest>, Centre),
}

/// What the first pass over a source gives.
pub enum StreamedGram<'a> {
    /// All that a fit needs.
    Summary(Box<TableSummary>),
    /// For wide sparse batches, a way to further passes.
    Implicit(Box<ImplicitGram<'a>>),
}

impl<'a> ImplicitGram<'a> {
    /// Whether `x` is sparse, and too large for the methods that form a dense matrix.
    pub fn suits(x: &Matrix) -> bool {
        x.is_sparse()
            && x.ncols() > MAX_DENSE_COLUMNS
            && x.nrows().saturating_mul(x.ncols()) > MAX_DENSE_CELLS
    }

    /// That of `table`, if it [`suits`](Self::suits). Fails as [`Moments::of`] does.
    pub fn of(table: &Table<'a>, is_centred: bool, monitor: &'a Monitor) -> Result<Option<Self>> {
        let Some(x) = table.x.sparse().filter(|_| Self::suits(table.x)) else { return Ok(None) };
        table.x.check_numbers()?;
        let moments = Moments::of(table, monitor)?;
        let centre = Centre::new(&moments, table.x.ncols(), is_centred);
        let rows = Rows::InMemory(CentredSparse::new(x, table.targets, centre)?, table.weights);
        let (schema, n_rows) = (table.x.schema()?, table.weights.n_positive());
        Ok(Some(Self { moments, is_centred, schema, n_rows, rows, monitor }))
    }

    /// Makes a first pass over `source`. Its targets are left out unless `keeps_targets`.
    pub fn of_source(
        source: &'a dyn BatchSource<GramRequest>,
        (is_centred, keeps_targets): (bool, bool),
        monitor: &'a Monitor,
    ) -> Result<StreamedGram<'a>> {
        let GramResponse { table, columns, .. } =
            source.aggregate(GramRequest(Query::First), monitor)?;
        let Some(columns) = columns else {
            return Ok(StreamedGram::Summary(
                if keeps_targets { table } else { table.features()? }.into(),
            ));
        };
        let columns = if keeps_targets { columns } else { columns.features()? };
        let (moments, schema) = (columns.moments()?.clone(), columns.schema()?.clone());
        let rows = Rows::Remote(source, Centre::new(&moments, schema.n_columns(), is_centred));
        let gram = Self { moments, is_centred, schema, n_rows: columns.n_rows(), rows, monitor };
        Ok(StreamedGram::Implicit(gram.into()))
    }

    /// The number of features and targets.
    pub fn width(&self) -> usize {
        self.moments.squares.len()
    }

    /// The diagonal of S.
    pub fn diagonal(&self) -> Vec<f64> {
        let Moments { mean, squares } = &self.moments;
        let weight = if self.is_centred { 0.0 } else { mean.weight() };
        squares.iter().zip(mean.values()).map(|(s, mean)| s + weight * mean * mean).collect()
    }

    /// The centred rows and their weights, if they are in memory.
    pub fn rows(&self) -> Option<(&CentredSparse<'a>, &'a Weights<'a>)> {
        if let Rows::InMemory(x, weights) = &self.rows { Some((x, weights)) } else { None }
    }

    /// SV. V and the result have a row of `k` values for each column.
    pub fn times(&self, v: &[f64], k: usize) -> Result<Vec<f64>> {
        self.sums(Product::Times(v.into(), k), v.len())
    }

    /// The entries of S among some different `columns`.
    pub fn entries(&self, columns: &[usize]) -> Result<Mat<f64>> {
        let size = columns.len();
        let packed = self.sums(Product::Entries(columns.into()), size * (size + 1) / 2)?;
        let mut entries = unpack_lower(&packed, size);
        mirror_lower(&mut entries);
        Ok(entries)
    }

    fn sums(&self, product: Product, len: usize) -> Result<Vec<f64>> {
        self.monitor.poll()?;
        let sums = match &self.rows {
            Rows::InMemory(x, weights) => product.of(x, weights, self.monitor)?,
            Rows::Remote(source, centre) => {
                let query = Query::Product(centre.clone(), product.into_owned());
                source.aggregate(GramRequest(query), self.monitor)?.sums
            }
        };
        if sums.len() == len { Ok(sums) } else { Err(super::message::damaged()) }
    }
}

/// What a squared loss or PCA asks of a [`BatchSource`]: one pass, unless batches are wide and sparse.
#[derive(Debug, Serialize, Deserialize)]
pub struct GramRequest(Query);

#[derive(Debug, Serialize, Deserialize)]
enum Query {
    First,
    Product(Centre, Product<'static>),
}

#[derive(Debug, Serialize, Deserialize)]
enum Product<'a> {
    Times(Cow<'a, [f64]>, usize),
    /// The packed lower triangle.
    Entries(Vec<usize>),
}

impl Product<'_> {
    fn into_owned(self) -> Product<'static> {
        match self {
            Self::Times(v, k) => Product::Times(v.into_owned().into(), k),
            Self::Entries(columns) => Product::Entries(columns),
        }
    }

    fn of(&self, x: &CentredSparse, weights: &Weights, monitor: &Monitor) -> Result<Vec<f64>> {
        match self {
            Self::Times(v, k) => {
                let mut scores = x.times(v, *k)?;
                for (row, weight) in
                    scores.chunks_exact_mut(*k).zip(weights.as_slice().unwrap_or(&[]))
                {
                    row.iter_mut().for_each(|score| *score *= weight);
                }
                x.transposed_times(&scores, *k)
            }
            Self::Entries(columns) => {
                let gram = x.gram(&[columns], |i, _| weights.get(i).sqrt(), monitor)?;
                Ok(pack_lower(gram.as_ref()))
            }
        }
    }
}

/// What was not asked for is empty.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct GramResponse {
    table: TableSummary,
    /// What stands in for the table's summary once any batch is too wide for one.
    columns: Option<ColumnSummary>,
    sums: Vec<f64>,
}

impl Request for GramRequest {
    const KIND: &'static str = "gram";
    type Summary = GramResponse;

    fn summarise(&self, batch: &CheckedBatch, monitor: &Monitor) -> Result<GramResponse> {
        let (table, mut response) = (&batch.table, GramResponse::default());
        match &self.0 {
            Query::First if table.x.is_sparse() && table.x.ncols() > MAX_SUMMARY_COLUMNS => {
                response.columns = Some(ColumnSummary::of(table, monitor)?);
            }
            Query::First => response.table = TableSummary::of(table, monitor)?,
            Query::Product(centre, product) => {
                let x = match table.x.is_sparse() {
                    true => table.x.as_matrix()?,
                    false => SparseRows::of(table.x)?.into_matrix()?,
                };
                let x = x.sparse().ok_or_else(|| Error::input("x is not sparse"))?;
                let targets = &table.targets[..centre.implicit().len() - table.x.ncols()];
                let x = CentredSparse::new(x, targets, centre.clone())?;
                response.sums = product.of(&x, table.weights, monitor)?;
            }
        }
        Ok(response)
    }
}

impl Merge for GramResponse {
    fn merge(&mut self, later: Self) -> Result<()> {
        if self.columns.is_none() && later.columns.is_none() {
            self.table.merge(&later.table)?;
        } else {
            let table = std::mem::take(&mut self.table);
            let columns = self.columns.get_or_insert_with(|| table.columns().clone());
            columns.merge(later.columns.as_ref().unwrap_or(later.table.columns()))?;
        }
        self.sums.merge(later.sums)
    }
}
