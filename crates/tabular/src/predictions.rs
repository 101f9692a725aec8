//! Rows of results: the prediction, any probabilities, the carried columns, and the reasons.

use std::collections::HashSet;
use std::io::Write;

use tuidao_core::cell::spelling::fold;
use tuidao_core::model::argmax;
use tuidao_core::prelude::*;
use tuidao_core::{Error, Result, blocks, check, setters};
use tuidao_models::AnyModel;
use tuidao_table::{
    Batch, Batches, CarriedColumn, Cell, CellType, ColumnType, OutputFormat, RowWriter,
};

use crate::attribution::Attribution;
use crate::contributions::{Contributions, block_len};
use crate::model::TableModel;
use crate::wording::{significant, value_text};

/// What [`TableModel::write_rows`] writes besides the prediction.
#[derive(Clone, Debug, Default)]
pub struct PredictOptions {
    proba: bool,
    threshold: Option<f64>,
    explain: usize,
    contributions: bool,
}

impl PredictOptions {
    /// The prediction alone.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Whether to add a column `p(CLASS)` for each class. Default: false.
        proba: bool,
        /// Of two classes, predict the [positive](TableModel::positive_class) one where its probability
        /// is at least this. Default: the more probable class.
        threshold: impl Into<Option<f64>>,
        /// How many columns `reason 1`, `reason 2` and so on to add, up to one for each feature. Each names
        /// a feature that moved the row most, with its value and its direction. Default: 0.
        explain: usize,
        /// Whether to add all [`Contributions`] as numbers: `base`, and `contribution(NAME)` for each
        /// feature. Default: false.
        contributions: bool,
    }
}

/// Turns a model's outputs into rows of results.
pub(crate) struct ResultWriter<'a> {
    model: &'a TableModel,
    options: PredictOptions,
    out: &'a mut dyn RowWriter,
    /// Each class as text, and as integers if all are.
    classes: Vec<String>,
    integer_classes: Option<Vec<i64>>,
    gives_clusters: bool,
    features: Vec<(&'a str, ColumnType)>,
}

impl<'a> ResultWriter<'a> {
    /// Checks the options, and writes the header.
    pub fn begin(
        model: &'a TableModel,
        options: &PredictOptions,
        carried: &[&str],
        out: &'a mut dyn RowWriter,
    ) -> Result<Self> {
        let (last, classes) = (model.pipeline().last(), model.classes().unwrap_or_default());
        if options.proba && classes.is_empty() {
            let problem = format!("needs a classifier, but the model is a {}", last.kind());
            return Err(Error::parameter("proba", problem));
        }
        if let Some(threshold) = options.threshold {
            check::require(
                "threshold",
                threshold,
                (0.0..=1.0).contains(&threshold),
                "from 0 to 1",
            )?;
            if classes.len() != 2 {
                return Err(Error::parameter("threshold", "needs a model of two classes"));
            }
        }
        let integer = |class: &AnyLabel| match *class {
            AnyLabel::Integer(value) => value.try_into().ok(),
            _ => None,
        };
        let features = Vec::from_iter(model.feature_layout().columns());
        let writer = Self {
            model,
            options: options.clone().explain(options.explain.min(features.len())),
            out,
            classes: classes.iter().map(ToString::to_string).collect(),
            integer_classes: classes.iter().map(integer).collect(),
            gives_clusters: matches!(last, AnyModel::KMeans(_) | AnyModel::Dbscan(_)),
            features,
        };
        writer.out.begin(&writer.header(carried)).map(|()| writer)
    }

    fn target(&self) -> &str {
        self.model.provenance().target.as_deref().unwrap_or("prediction")
    }

    fn header(&self, carried: &[&str]) -> Vec<(String, CellType)> {
        let (last, options) = (self.model.pipeline().last(), &self.options);
        let numbered = |stem: &'static str, count: usize, cell_type: CellType| {
            (1..=count).map(move |k| (format!("{stem}{k}"), cell_type))
        };
        let mut columns: Vec<(String, CellType)> = match last {
            _ if self.gives_clusters => vec![("cluster".into(), CellType::Integer)],
            AnyModel::Pca(_) => numbered("PC", last.n_outputs(), CellType::Number).collect(),
            _ if !self.classes.is_empty() => {
                let cell_type =
                    if self.integer_classes.is_some() { CellType::Integer } else { CellType::Text };
                vec![(self.target().into(), cell_type)]
            }
            _ if last.n_outputs() > 1 => {
                numbered("output", last.n_outputs(), CellType::Number).collect()
            }
            _ => vec![(self.target().into(), CellType::Number)],
        };
        let probabilities = self.classes.iter().filter(|_| options.proba);
        columns.extend(probabilities.map(|class| (format!("p({class})"), CellType::Number)));

        let mut last_columns = Vec::from_iter(numbered("reason ", options.explain, CellType::Text));
        if options.contributions {
            let names = self.features.iter().map(|(name, _)| format!("contribution({name})"));
            last_columns.extend(
                ["base".into()].into_iter().chain(names).map(|name| (name, CellType::Number)),
            );
        }
        let mut taken: HashSet<String> =
            columns.iter().chain(&last_columns).map(|it| fold(&it.0)).collect();
        for &name in carried {
            let is_quantity = |(other, column_type)| {
                column_type == ColumnType::Number && fold(other) == fold(name)
            };
            let is_quantity = self.model.layout().columns().any(is_quantity)
                || (self.classes.is_empty() && fold(self.target()) == fold(name));
            let mut name = name.to_owned();
            while !taken.insert(fold(&name)) {
                name += " (input)";
            }
            columns.push((name, if is_quantity { CellType::NumericText } else { CellType::Text }));
        }
        [columns, last_columns].concat()
    }

    /// Writes the row whose `outputs` these are, with that `row` of `carried`, and `further` cells.
    pub fn write_row(
        &mut self,
        outputs: &[f64],
        carried: &[CarriedColumn],
        row: usize,
        further: &[Cell],
    ) -> Result<()> {
        let mut cells = Vec::with_capacity(1 + outputs.len() + carried.len() + further.len());
        if !self.classes.is_empty() {
            let class = match self.options.threshold.zip(self.model.positive_class()) {
                Some((threshold, positive)) if outputs[positive] >= threshold => positive,
                Some((_, positive)) => 1 - positive,
                None => argmax(outputs),
            };
            let integer = self.integer_classes.as_ref().map(|all| Cell::Integer(all[class]));
            cells.push(integer.unwrap_or(Cell::Text(&self.classes[class])));
        }
        if self.gives_clusters {
            cells.push(Cell::Integer(outputs[0] as i64));
        } else if self.options.proba || self.classes.is_empty() {
            cells.extend(outputs.iter().copied().map(Cell::Number));
        }
        cells.extend(carried.iter().map(|column| Cell::Text(column.get(row))));
        cells.extend_from_slice(further);
        self.out.write_row(&cells)
    }

    /// Such as "tenure = 2 raises p(Yes) (+0.84)".
    fn reason(&self, found: &Contributions, x: &Matrix, row: usize, feature: usize) -> String {
        let ((name, column_type), value) = (self.features[feature], x.get(row, feature));
        let fact = match column_type {
            ColumnType::Category if value.is_nan() => "missing or new".into(),
            _ => value_text(value, column_type, self.model.layout().schema().levels_of(feature), 7),
        };
        let amount = found.of(row)[feature];
        let (verb, sign) = if amount > 0.0 { ("raises", '+') } else { ("lowers", '-') };
        let subject = match found.class(row) {
            Some(class) => format!("p({})", self.classes[class]),
            None if self.model.pipeline().last().n_outputs() > 1 => "output1".into(),
            None => self.target().into(),
        };
        format!("{name} = {fact} {verb} {subject} ({sign}{})", significant(amount.abs(), 2))
    }

    fn write_batch(&mut self, batch: &Batch, attribution: Option<&Attribution>) -> Result<()> {
        let (model, x) = (self.model, batch.matrix()?);
        let (features, exposures) = model.split_exposure(&x)?;
        let write =
            |writer: &mut Self, outputs: &[f64], row: usize, further: &[Cell]| match &exposures {
                Some(exposures) => {
                    writer.write_row(&[outputs[0] * exposures[row]], batch.carried(), row, further)
                }
                None => writer.write_row(outputs, batch.carried(), row, further),
            };
        let Some(attribution) = attribution else {
            let mut row = 0;
            return model.pipeline().for_each_row(&features, |outputs| {
                row += 1;
                write(self, outputs, row - 1, &[])
            });
        };
        for rows in blocks::ranges(0..x.nrows(), block_len(attribution)) {
            let (block, in_batch) = (features.slice_rows(rows.clone()), |why: Error| {
                why.map_row(|row| rows.start + row)
            });
            let outputs = model.pipeline().outputs(&block).map_err(in_batch)?;
            let found = model.explain(attribution, &block, &outputs).map_err(in_batch)?;
            for (row, outputs) in
                outputs.chunks_exact(model.pipeline().last().n_outputs()).enumerate()
            {
                let largest = found.largest(row, self.options.explain).into_iter();
                let mut reasons =
                    Vec::from_iter(largest.map(|j| self.reason(&found, &block, row, j)));
                reasons.resize(self.options.explain, String::new());
                let mut further = Vec::from_iter(reasons.iter().map(|reason| Cell::Text(reason)));
                if self.options.contributions {
                    further.push(Cell::Number(found.base(row)));
                    further.extend(found.of(row).iter().copied().map(Cell::Number));
                }
                write(self, outputs, rows.start + row, &further)?;
            }
        }
        Ok(())
    }
}

impl TableModel {
    /// Writes a header and a row for each row of `batches`, in bounded memory, and counts the rows.
    ///
    /// The prediction comes first, then any probabilities, the columns that the reader
    /// [carries](tuidao_table::Reader::carry), and any reasons and contributions.
    ///
    /// # Errors
    /// If a row cannot be read or predicted, if writing fails, or if an option does not suit the model.
    pub fn write_rows(
        &self,
        batches: &mut Batches,
        options: &PredictOptions,
        out: &mut dyn RowWriter,
    ) -> Result<usize> {
        let explains = options.explain > 0 || options.contributions;
        let attribution = explains.then(|| Attribution::new(self.pipeline())).transpose()?;
        let (mut writer, mut count) =
            (ResultWriter::begin(self, options, &batches.carried_names(), out)?, 0);
        for batch in batches {
            let batch = batch?;
            writer.write_batch(&batch, attribution.as_ref()).map_err(|mut why| {
                // The model names a row and column of the batch, and the user needs the file's.
                if let Error::Input(input) = &mut why {
                    input.line = input.row.take().map(|row| batch.line(row) as u64);
                    input.column = input.column.filter(|_| input.column_name.is_none());
                }
                why
            })?;
            writer.out.flush()?;
            count += batch.n_rows();
        }
        out.finish().map(|()| count)
    }

    /// [`write_rows`](Self::write_rows) as CSV, with or without `probabilities`.
    pub fn write_predictions(
        &self,
        batches: &mut Batches,
        probabilities: bool,
        out: impl Write,
    ) -> Result<usize> {
        let options = PredictOptions::new().proba(probabilities);
        self.write_rows(batches, &options, &mut *OutputFormat::Csv.writer(out))
    }
}
