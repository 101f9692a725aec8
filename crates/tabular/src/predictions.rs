//! Predictions as CSV.

use std::borrow::Cow;
use std::io::Write;

use tuidao_core::model::argmax;
use tuidao_core::{Error, Result};
use tuidao_models::AnyModel;
use tuidao_table::Batches;

use crate::model::TableModel;

/// `text`, behind an apostrophe if a spreadsheet would otherwise run it as a formula.
fn escape_formula(text: &str) -> Cow<'_, str> {
    let opens_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    let is_harmless = text.len() == 1 || text.parse::<f64>().is_ok_and(f64::is_finite);
    if opens_formula && !is_harmless { format!("'{text}").into() } else { text.into() }
}

/// Writes a model's outputs as rows of CSV.
pub(crate) struct PredictionWriter<W: Write> {
    csv: csv::Writer<W>,
    /// As they are written; empty unless the model is a classifier.
    classes: Vec<String>,
    /// Whether the outputs themselves are written, and not only the class.
    writes_numbers: bool,
    /// Whether they are cluster numbers, which get no decimal point.
    writes_integers: bool,
    /// The buffer for one number's text.
    cell: Vec<u8>,
}

impl<W: Write> PredictionWriter<W> {
    /// Writes the header.
    pub fn new(model: &TableModel, probabilities: bool, out: W) -> Result<Self> {
        let (last, classes) = (model.pipeline().last(), model.classes().unwrap_or_default());
        if probabilities && classes.is_empty() {
            return Err(Error::parameter(
                "proba",
                format!("needs a classifier, but the model is a {}", last.kind()),
            ));
        }
        let numbered = |stem: &str| (1..=last.n_outputs()).map(|k| format!("{stem}{k}")).collect();
        let clusters = matches!(last, AnyModel::KMeans(_) | AnyModel::Dbscan(_));
        let mut header: Vec<String> = match last {
            _ if clusters => vec!["cluster".into()],
            AnyModel::Pca(_) => numbered("PC"),
            _ if classes.is_empty() && last.n_outputs() > 1 => numbered("output"),
            _ => vec![model.provenance().target.clone().unwrap_or_else(|| "prediction".into())],
        };
        header.extend(classes.iter().filter(|_| probabilities).map(|class| format!("p({class})")));
        let mut writer = Self {
            csv: csv::Writer::from_writer(out),
            classes: classes
                .iter()
                .map(|class| escape_formula(&class.to_string()).into())
                .collect(),
            writes_numbers: probabilities || classes.is_empty(),
            writes_integers: clusters,
            cell: Vec::new(),
        };
        writer
            .csv
            .write_record(header.iter().map(|name| escape_formula(name).into_owned()))
            .map_err(write_error)?;
        Ok(writer)
    }

    pub fn write_row(&mut self, outputs: &[f64]) -> Result<()> {
        if let Some(class) = self.classes.get(argmax(outputs)) {
            self.csv.write_field(class).map_err(write_error)?;
        }
        for value in outputs.iter().filter(|_| self.writes_numbers) {
            self.cell.clear();
            match value {
                _ if self.writes_integers => write!(self.cell, "{value}"),
                _ if value.is_nan() => Ok(()),
                _ => write!(self.cell, "{value:?}"),
            }
            .map_err(write_error)?;
            self.csv.write_field(&self.cell).map_err(write_error)?;
        }
        self.csv.write_record(None::<&[u8]>).map_err(write_error)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.csv.flush().map_err(write_error)
    }
}

fn write_error(error: impl Into<csv::Error>) -> Error {
    let source = match error.into().into_kind() {
        csv::ErrorKind::Io(source) => source,
        other => std::io::Error::other(format!("{other:?}")),
    };
    Error::Io { path: "the output".into(), source }
}

impl TableModel {
    /// Writes CSV with a header and a row for each row of `batches`, in bounded memory.
    ///
    /// The prediction comes first, and with `probabilities` a column `p(CLASS)` follows for each
    /// class. A name or label that a spreadsheet would run as a formula gets a leading apostrophe.
    /// Returns the number of rows.
    ///
    /// # Errors
    /// If a row cannot be read or predicted, if writing fails, or if a model that has no classes is
    /// asked for probabilities.
    pub fn write_predictions(
        &self,
        batches: &mut Batches,
        probabilities: bool,
        out: impl Write,
    ) -> Result<usize> {
        let (mut writer, mut count) = (PredictionWriter::new(self, probabilities, out)?, 0);
        for batch in batches {
            let batch = batch?;
            let x = batch.matrix()?;
            let written = self.split_exposure(&x).and_then(|(features, exposures)| {
                let mut exposures = exposures.into_iter().flatten();
                self.pipeline().for_each_row(&features, |outputs| match exposures.next() {
                    Some(exposure) => writer.write_row(&[outputs[0] * exposure]),
                    None => writer.write_row(outputs),
                })
            });
            written.map_err(|mut why| {
                // The model names a row and column of the batch, and the user needs the file's.
                if let Error::Input(input) = &mut why {
                    input.line = input.row.take().map(|row| batch.line(row) as u64);
                    input.column = input.column.filter(|_| input.column_name.is_none());
                }
                why
            })?;
            writer.flush()?;
            count += x.nrows();
        }
        writer.flush().map(|()| count)
    }
}

#[cfg(test)]
mod tests {
    use super::escape_formula;

    #[test]
    fn only_formulas_are_changed() {
        for formula in ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =A1", "\tx", "-inf"] {
            assert_eq!(escape_formula(formula), format!("'{formula}"));
        }
        for plain in ["-1", "+2.5", "-", "<=50K", "a=b", "是"] {
            assert_eq!(escape_formula(plain), plain);
        }
    }
}
