//! A table as the rows of a supervised fit: its target, its other columns, and a held-out part.

use tuidao_core::frame::Frame;
use tuidao_core::label::AnyLabel;
use tuidao_core::matrix::{AsMatrix, Matrix};
use tuidao_core::split::{Split, TrainTest};
use tuidao_core::{Error, Result, memory};

use crate::block::LineNumbers;
use crate::table::{Column, Table};

impl Table {
    /// All columns but `target`, as [`matrix`](Self::matrix) gives them; or a LIBSVM file's features.
    ///
    /// ```
    /// let text = "plan,calls,left\nbasic,3,no\npro,0,yes\nbasic,9,\npro,1,yes\nbasic,4,no\n";
    /// let table = tuidao_table::Reader::new().read_from(text.as_bytes())?;
    /// assert!(table.labels("left").is_err()); // line 4 has no label
    ///
    /// let (train, test) = table.drop_missing("left")?.train_test_stratified("left", 0.5, 7)?;
    /// let (x, y) = (train.features("left")?, train.labels("left")?);
    /// assert_eq!((x.nrows(), x.ncols(), y.len(), test.n_rows()), (2, 2, 2, 2));
    /// # Ok::<(), tuidao_table::Error>(())
    /// ```
    ///
    /// Fails if `target` is unknown, or the only column.
    pub fn features(&self, target: &str) -> Result<Matrix<'_>> {
        let target = self.column(target)?.name();
        if let Some(x) = self.indexed_features() {
            return x.as_matrix();
        }
        self.matrix(&Vec::from_iter(
            self.columns().iter().map(Column::name).filter(|&name| name != target),
        ))
    }

    /// A column as a classifier's labels. Fails, naming the line, on a gap, a fraction or a date.
    pub fn labels(&self, name: &str) -> Result<Vec<AnyLabel>> {
        self.read_target(name, Frame::labels)
    }

    /// A column as a regressor's targets. Fails, naming the line, on a gap or what is no number.
    pub fn targets(&self, name: &str) -> Result<Vec<f64>> {
        self.read_target(name, Frame::targets)
    }

    fn read_target<T>(
        &self,
        name: &str,
        read: fn(&Frame<'static>, &str) -> Result<T>,
    ) -> Result<T> {
        read(&Frame::from_matrix(&self.matrix(&[name])?)?, name).map_err(|mut why| {
            let Error::Input(input) = &mut why else { return why };
            let Some(row) = input.row.take() else { return why };
            let has_gap = self.column(name).is_ok_and(|column| column.values()[row].is_nan());
            let why = self.file_format.locate(why, self.line(row));
            if has_gap { why.with_remedy("leave such rows out with drop_missing") } else { why }
        })
    }

    /// A copy of the rows that have a value in this column. Fails if it is unknown, or none has.
    pub fn drop_missing(&self, name: &str) -> Result<Self> {
        let values = self.column(name)?.values();
        self.select_rows(&Vec::from_iter((0..values.len()).filter(|&row| !values[row].is_nan())))
    }

    /// Copies of the rows to fit on and of a random share `test_size` to hold out, with the same levels.
    ///
    /// Fails unless both get rows.
    pub fn train_test(&self, test_size: f64, seed: u64) -> Result<(Self, Self)> {
        self.parted(TrainTest::new(test_size).seed(seed).split(self.n_rows())?)
    }

    /// The same, with each class of `target` in equal shares. Fails also as [`labels`](Self::labels) does.
    pub fn train_test_stratified(
        &self,
        target: &str,
        test_size: f64,
        seed: u64,
    ) -> Result<(Self, Self)> {
        self.parted(TrainTest::new(test_size).seed(seed).split_stratified(&self.labels(target)?)?)
    }

    fn parted(&self, split: Split) -> Result<(Self, Self)> {
        Ok((self.select_rows(&split.train)?, self.select_rows(&split.test)?))
    }

    /// A copy of the given rows, with the same levels. Fails if there are none, or one does not exist.
    pub fn select_rows(&self, rows: &[usize]) -> Result<Self> {
        if let Some(row) = rows.iter().find(|&&row| row >= self.n_rows()) {
            return Err(Error::input(format!(
                "the table has {} rows, so no row {row}",
                self.n_rows()
            )));
        }
        if rows.is_empty() {
            return Err(Error::input("no row of the table is left"));
        }
        let select = |column: &Column| {
            let values = memory::collect(rows.iter().map(|&row| column.values[row]))?;
            Ok(Column {
                n_missing: values.iter().filter(|value| value.is_nan()).count(),
                values,
                name: column.name.clone(),
                format: column.format.clone(),
                levels: column.levels.clone(),
                notes: column.notes.clone(),
                ..*column
            })
        };
        let mut lines = LineNumbers::default();
        rows.iter().for_each(|&row| lines.push(self.line(row)));
        Ok(Self {
            columns: self.columns.iter().map(select).collect::<Result<_>>()?,
            indexed_features: self.indexed_features().map(|x| x.select_rows(rows)).transpose()?,
            lines,
            left_out: self.left_out.clone(),
            left_out_remedies: self.left_out_remedies.clone(),
            names: self.names.clone(),
            file_format: self.file_format.clone(),
            missing: self.missing.clone(),
            notes: self.notes.clone(),
            identifiers: self.identifiers.clone(),
            carried: self
                .carried
                .iter()
                .map(|it| it.select(rows.iter().copied().map(Some)))
                .collect(),
            ..*self
        })
    }
}
