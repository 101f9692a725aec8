//! A frame's columns, and choosing among them.

use std::fmt;

use super::column::Column;
use super::dictionary::GAP;
use super::names::Names;
use crate::cell::Value;
use crate::label::AnyLabel;
use crate::{Error, Monitor, Result, memory, parallel};

/// Below this many rows, columns are handled on the calling thread, so a request wakes no pool.
const PARALLEL_ROWS: usize = 4096;

/// Calls `work` for each of `n_columns`, in parallel if they are long. An error gets its column.
pub(super) fn map_columns<T: Send>(
    (n_rows, n_columns): (usize, usize),
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let work = |j| work(j).map_err(|why| why.at_column(j));
    if n_rows < PARALLEL_ROWS {
        return (0..n_columns).map(work).collect();
    }
    parallel::try_map(0..n_columns, 1, |j| Monitor::poll_thread().and_then(|()| work(j)))
}

/// Named columns of numbers, text, booleans, dates and durations, with gaps. Every model takes one.
///
/// ```
/// use tuidao_core::prelude::*;
///
/// #[derive(serde::Serialize)]
/// struct Flat { area: f64, district: &'static str, floor: Option<u8>, rent: f64 }
///
/// let flats = Frame::from_records(&[
///     Flat { area: 54.5, district: "Mitte", floor: Some(2), rent: 980.0 },
///     Flat { area: 71.0, district: "Wedding", floor: None, rent: 1150.0 },
/// ])?;
/// let (x, y) = (flats.without(&["rent"])?, flats.targets("rent")?);
///
/// // A fit records the columns. A later record is matched to them by name, and by value.
/// let schema = x.as_matrix()?.schema()?;
/// let request = serde_json::json!({"district": "wedding ", "floor": 3, "area": 60});
/// let request = Frame::from_record(&request)?;
/// assert_eq!(request.as_matrix_like(&schema)?.to_dmatrix().as_slice(), [60.0, 1.0, 3.0]);
/// # assert_eq!(y, [980.0, 1150.0]);
/// # Ok::<(), tuidao_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Frame<'a> {
    pub(super) names: Option<Vec<String>>,
    pub(super) columns: Vec<Column<'a>>,
    pub(super) n_rows: usize,
    /// Whether the order of the columns means anything. That of a record's fields does not.
    pub(super) is_ordered: bool,
}

impl<'a> Frame<'a> {
    /// Columns of `n_rows` rows each, with a name for each or with none.
    #[doc(hidden)]
    pub fn new(names: Option<Vec<String>>, columns: Vec<Column<'a>>, n_rows: usize) -> Self {
        assert!(names.as_ref().is_none_or(|names| names.len() == columns.len()));
        Self { names, columns, n_rows, is_ordered: true }
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// The names of the columns.
    pub fn names(&self) -> &[String] {
        self.names.as_deref().unwrap_or_default()
    }

    /// Whether the order of the columns means anything.
    #[doc(hidden)]
    pub fn is_ordered(&self) -> bool {
        self.is_ordered
    }

    /// The columns.
    #[doc(hidden)]
    pub fn columns(&self) -> &[Column<'a>] {
        &self.columns
    }

    /// The frame with `change` applied to each column.
    #[doc(hidden)]
    pub fn map_columns(
        &self,
        change: impl Fn(usize, &Column<'a>) -> Result<Column<'a>> + Sync,
    ) -> Result<Self> {
        let columns = self.for_each_column(change)?;
        Ok(Self { names: self.names.clone(), columns, ..*self })
    }

    pub(super) fn for_each_column<T: Send>(
        &self,
        work: impl Fn(usize, &Column<'a>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        map_columns((self.n_rows, self.columns.len()), |j| work(j, &self.columns[j]))
            .map_err(|why| why.with_column_names(self.names.as_deref()))
    }

    /// Where each of `wanted` is. A name may differ in letter case and spaces, if only one does.
    pub(super) fn positions(&self, wanted: &[impl AsRef<str>]) -> Result<Vec<usize>> {
        if self.names().iter().map(String::as_str).eq(wanted.iter().map(AsRef::as_ref)) {
            return Ok((0..wanted.len()).collect());
        }
        Names::new(self.names().to_vec()).find_all(wanted)
    }

    fn take(&self, positions: &[usize]) -> Self {
        let names = |names: &Vec<String>| positions.iter().map(|&j| names[j].clone()).collect();
        let columns = positions.iter().map(|&j| self.columns[j].clone()).collect();
        Self { names: self.names.as_ref().map(names), columns, ..*self }
    }

    /// The named columns, in that order. No values are copied. Fails on an unknown or repeated name.
    pub fn select(&self, names: &[impl AsRef<str>]) -> Result<Self> {
        Ok(Self { is_ordered: true, ..self.take(&self.positions(names)?) })
    }

    /// All columns but the named ones, such as the target and an identifier. Fails as `select` does.
    pub fn without(&self, names: &[impl AsRef<str>]) -> Result<Self> {
        let mut is_kept = vec![true; self.columns.len()];
        self.positions(names)?.into_iter().for_each(|j| is_kept[j] = false);
        Ok(self.take(&Vec::from_iter((0..is_kept.len()).filter(|&j| is_kept[j]))))
    }

    /// Makes the named columns categories, though they hold numbers or dates. Fails as `select` does.
    pub fn categories(mut self, names: &[impl AsRef<str>]) -> Result<Self> {
        for j in self.positions(names)? {
            self.columns[j].is_declared_category = true;
        }
        Ok(self)
    }

    /// A column as a classifier's labels. Fails, naming the row, on a gap, a fraction or a date.
    pub fn labels(&self, name: &str) -> Result<Vec<AnyLabel>> {
        self.target(name, |value| match value {
            Value::Bool(_) | Value::Integer(_) | Value::Text(_) => Ok(value.to_label()),
            _ => Err(Error::input(format!("y has {value}, which is no class label,"))
                .with_remedy("for a quantity, use a regressor")),
        })
    }

    /// A column as a regressor's targets. Fails, naming the row, on a gap or what is no number.
    pub fn targets(&self, name: &str) -> Result<Vec<f64>> {
        self.target(name, |value| match value {
            Value::Bool(_) | Value::Integer(_) | Value::Float(_) => Ok(value.to_f64()),
            _ => Err(Error::input(format!("y has {value}, which is no number,"))
                .with_remedy("for classes, use a classifier")),
        })
    }

    fn target<T: Clone>(
        &self,
        name: &str,
        convert: impl Fn(&Value) -> Result<T>,
    ) -> Result<Vec<T>> {
        let column = &self.columns[self.positions(&[name])?[0]];
        let read = || {
            let dictionary = column.dictionary()?;
            if let Some(row) = dictionary.indices().iter().position(|&at| at == GAP) {
                return Err(Error::input("y is missing")
                    .at_row(row)
                    .with_remedy("leave such rows out"));
            }
            let convert =
                |(at, value)| convert(value).map_err(|why| why.at_row(dictionary.first_row(at)));
            let values =
                dictionary.values().iter().enumerate().map(convert).collect::<Result<Vec<T>>>()?;
            memory::collect(dictionary.indices().iter().map(|&at| values[at as usize].clone()))
        };
        read().map_err(|why| why.named(name))
    }
}

impl fmt::Debug for Frame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Frame({} × {})", self.n_rows, self.columns.len())
    }
}
