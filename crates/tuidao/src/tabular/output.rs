//! Predictions as CSV.

use std::borrow::Cow;
use std::io::Write;

use tuidao_core::model::argmax;

use super::TableModel;
use crate::table::Batches;
use crate::{AnyModel, Error, Result};

/// `text`, behind an apostrophe if a spreadsheet would otherwise run it as a formula.
fn inert(text: &str) -> Cow<'_, str> {
    let opens_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    let is_harmless = text.len() == 1 || text.parse::<f64>().is_ok_and(f64::is_finite);
    if opens_formula && !is_harmless { format!("'{text}").into() } else { text.into() }
}

/// Writes a model's outputs as rows of CSV.
pub(super) struct Rows<W: Write> {
    csv: csv::Writer<W>,
    /// As they are written; empty unless the model is a classifier.
    classes: Vec<String>,
    width: usize,
    /// Whether the outputs themselves are written, and whether as integers.
    numbers: bool,
    clusters: bool,
}

impl<W: Write> Rows<W> {
    /// Writes the header.
    pub fn new(model: &TableModel, probabilities: bool, out: W) -> Result<Self> {
        let (last, classes) = (model.chain().last(), model.classes().unwrap_or_default());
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
            _ => vec![model.origin().target.clone().unwrap_or_else(|| "prediction".into())],
        };
        header.extend(classes.iter().filter(|_| probabilities).map(|class| format!("p({class})")));
        let mut rows = Self {
            csv: csv::Writer::from_writer(out),
            classes: classes.iter().map(|class| inert(&class.to_string()).into()).collect(),
            width: last.n_outputs(),
            numbers: probabilities || classes.is_empty(),
            clusters,
        };
        rows.csv
            .write_record(header.iter().map(|name| inert(name).into_owned()))
            .map_err(unwritten)?;
        Ok(rows)
    }

    pub fn write(&mut self, outputs: &[f64]) -> Result<()> {
        let mut cell = Vec::new();
        for row in outputs.chunks(self.width) {
            if let Some(class) = self.classes.get(argmax(row)) {
                self.csv.write_field(class).map_err(unwritten)?;
            }
            for value in row.iter().filter(|_| self.numbers) {
                cell.clear();
                match value {
                    _ if self.clusters => write!(cell, "{value}"),
                    _ if value.is_nan() => Ok(()),
                    _ => write!(cell, "{value:?}"),
                }
                .map_err(unwritten)?;
                self.csv.write_field(&cell).map_err(unwritten)?;
            }
            self.csv.write_record(None::<&[u8]>).map_err(unwritten)?;
        }
        self.csv.flush().map_err(unwritten)
    }
}

fn unwritten(error: impl Into<csv::Error>) -> Error {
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
        let (mut rows, mut count) = (Rows::new(self, probabilities, out)?, 0);
        for batch in batches {
            let batch = batch?;
            let x = batch.matrix()?;
            // The model would name a row of the batch, and the user needs the line of the file.
            let outputs = self.outputs(&x).map_err(|whole| {
                let alone = |row| x.select_rows(&[row]).and_then(|row| self.outputs(row)).err();
                let found = (0..x.nrows()).find_map(|row| Some((batch.line(row), alone(row)?)));
                found.map_or(whole, |(line, why)| {
                    Error::input(format!("line {line} cannot be predicted: {why}"))
                })
            })?;
            rows.write(&outputs)?;
            count += x.nrows();
        }
        rows.write(&[]).map(|()| count)
    }
}

#[cfg(test)]
mod tests {
    use super::inert;

    #[test]
    fn only_formulas_are_changed() {
        for formula in ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =A1", "\tx", "-inf"] {
            assert_eq!(inert(formula), format!("'{formula}"));
        }
        for plain in ["-1", "+2.5", "-", "<=50K", "a=b", "是"] {
            assert_eq!(inert(plain), plain);
        }
    }
}
