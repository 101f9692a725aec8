//! The command line, and the library settings that it stands for.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, Parser, Subcommand};
use tuidao::table::Reader;
use tuidao::tabular::{Algorithm, Experiment, Exploration, PredictOptions, Task};

use crate::input_options::{ColumnOptions, InputOptions};
use crate::model_options::ModelOptions;

const EXAMPLES: &str = "\
Examples:
  tuidao compare iris.csv --target species
  tuidao fit forest iris.csv --target species --out iris.tuidao --report iris.html
  tuidao predict iris.tuidao new.xlsx --proba --explain 3 --out scored.xlsx
  tuidao cluster kmeans iris.csv --out clusters.csv

Exit codes: 0 success, 1 a fault in the data or a file, 2 a wrong option, 130 interrupted.";

/// From a CSV, Excel or Parquet file to a scored, explained, saved model.
#[derive(Parser)]
#[command(name = "tuidao", version, after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print no notes and no progress bar
    #[arg(short, long, global = true, help_heading = "General")]
    pub quiet: bool,
    /// The threads to use; they never change a result [default: all cores]
    #[arg(long, global = true, value_name = "N", help_heading = "General")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
}

/// A setting of the library as the command's flag, where it has one.
pub fn as_flag(setting: &str, value: Option<&str>) -> String {
    fn has(command: &clap::Command, long: &str) -> bool {
        command.get_arguments().any(|argument| argument.get_long() == Some(long))
            || command.get_subcommands().any(|inner| has(inner, long))
    }
    let long = match setting {
        "colsample_bynode" => "max-features".into(),
        _ => setting.to_lowercase().replace('_', "-"),
    };
    let command = Arguments::command();
    match value {
        Some("false") if has(&command, &format!("no-{long}")) => format!("--no-{long}"),
        None if !has(&command, &long) => setting.into(),
        Some(value) if !has(&command, &long) => format!("--set {setting}={value}"),
        None | Some("true") => format!("--{long}"),
        Some(value) => format!("--{long} {}", shell_word(value)),
    }
}

/// `text`, in quotes if a shell would split or expand it.
fn shell_word(text: &str) -> String {
    let is_plain =
        !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || ".,-_/".contains(c));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

#[derive(Subcommand)]
pub enum Command {
    /// Score a model by cross-validation, fit it on all rows, and save it
    Fit {
        /// The kind of model
        #[arg(ignore_case = true)]
        #[arg(value_parser = PossibleValuesParser::new(Algorithm::ALL.map(Algorithm::name)).try_map(|name| name.parse::<Algorithm>()))]
        model: Algorithm,
        #[command(flatten)]
        supervised: SupervisedOptions,
        #[command(flatten)]
        options: Box<ModelOptions>,
    },
    /// Rank all suitable models by cross-validation; --out saves the best
    Compare(SupervisedOptions),
    /// Write a row of predictions for each row of a table, with its identifiers
    Predict(PredictArguments),
    /// Group similar rows
    #[command(subcommand)]
    Cluster(Clustering),
    /// Find principal components
    Pca {
        /// How many to keep
        #[arg(long, value_name = "N", conflicts_with = "variance")]
        components: Option<usize>,
        /// Keep the fewest that hold this share of the variance [default: 0.9]
        #[arg(long, value_name = "SHARE")]
        variance: Option<f64>,
        #[command(flatten)]
        unsupervised: UnsupervisedOptions,
    },
    /// Write a saved model as an ONNX file
    Export {
        /// A saved model, or a model file of XGBoost or LightGBM
        file: PathBuf,
        /// Write to this file
        #[arg(short, long, value_name = "FILE.onnx")]
        out: PathBuf,
        /// Take numbers as 32-bit floats; the arithmetic stays in 64 bits
        #[arg(long)]
        f32_input: bool,
    },
    /// Describe a saved model
    Show {
        /// A saved model
        file: PathBuf,
        /// Write one JSON object instead of text
        #[arg(long)]
        json: bool,
    },
}

#[derive(Subcommand)]
pub enum Clustering {
    /// A number of round clusters
    Kmeans {
        /// The number of clusters [default: chosen from the elbow curve]
        #[arg(short, long, value_name = "N")]
        k: Option<usize>,
        #[command(flatten)]
        unsupervised: UnsupervisedOptions,
    },
    /// Clusters of any shape and one density, among noise
    Dbscan {
        /// Rows at most this far apart are neighbours, after standardising [default: chosen from
        /// the k-distance curve]
        #[arg(long, value_name = "E")]
        eps: Option<f64>,
        /// The neighbours, itself included, that make a row a core point [default: 5]
        #[arg(long, value_name = "N")]
        min_samples: Option<usize>,
        #[command(flatten)]
        unsupervised: UnsupervisedOptions,
    },
}

/// A saved model, and the rows to predict.
#[derive(Args)]
pub struct PredictArguments {
    /// A saved model
    pub file: PathBuf,
    /// Add each class's probability
    #[arg(long)]
    proba: bool,
    /// Of two classes, predict the positive one if its probability is at least this [default: 0.5]
    #[arg(long, value_name = "P")]
    threshold: Option<f64>,
    /// Add the N columns that moved each row most, with their values and direction
    #[arg(long, value_name = "N")]
    explain: Option<usize>,
    /// Add every column's contribution as a number; with the base they add up to the score
    #[arg(long)]
    contributions: bool,
    /// Copy these columns to the result, besides the identifiers
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    keep: Vec<String>,
    /// Write to this .csv, .tsv, .xlsx or .parquet file [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// The index, 0 or 1, of the first column in a LIBSVM file, if the model has no column names
    #[arg(long, value_name = "INDEX")]
    first_index: Option<u64>,
    #[command(flatten)]
    pub data: InputOptions,
}

impl PredictArguments {
    pub fn reader(&self) -> Reader {
        self.data.reader().first_index(self.first_index).carry_identifiers(true).carry(&self.keep)
    }

    pub fn options(&self) -> PredictOptions {
        let options = PredictOptions::new().proba(self.proba).threshold(self.threshold);
        options.explain(self.explain.unwrap_or(0)).contributions(self.contributions)
    }
}

/// How results are shown.
#[derive(Args)]
pub struct ReportOptions {
    /// Write one self-contained page of scores and figures
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Write one JSON object instead of text
    #[arg(long)]
    pub json: bool,
    /// The seed of all that is drawn at random
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

/// A table with a target.
#[derive(Args)]
pub struct SupervisedOptions {
    /// The column to predict; a LIBSVM file needs none
    #[arg(short, long, value_name = "COLUMN")]
    pub target: Option<String>,
    /// classification or regression [default: guessed from the target]
    #[arg(long)]
    pub task: Option<Task>,
    /// Of two classes, the one that the report, thresholds and reasons are about [default: the second]
    #[arg(long, value_name = "CLASS", allow_hyphen_values = true)]
    positive: Option<String>,
    /// Save the whole pipeline to this file
    #[arg(short, long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub reporting: ReportOptions,
    /// The folds of the cross-validation
    #[arg(long, value_name = "N", default_value_t = 5)]
    folds: usize,
    /// Keep rows that agree in this column in one fold, such as those of one patient
    #[arg(long, value_name = "COLUMN", conflicts_with = "order_by")]
    group_by: Option<String>,
    /// Fit each fold on the past of this column, and score it on what follows
    #[arg(long, value_name = "COLUMN")]
    order_by: Option<String>,
    /// Weigh each row by this column
    #[arg(long, value_name = "COLUMN")]
    weight_by: Option<String>,
    /// poisson, gamma, tweedie, boosting: the target is in proportion to this column, such as years insured
    #[arg(long, value_name = "COLUMN")]
    exposure: Option<String>,
    #[command(flatten)]
    pub columns: ColumnOptions,
}

impl SupervisedOptions {
    pub fn experiment(&self) -> Experiment {
        Experiment::new(self.target.as_deref().unwrap_or("label"))
            .task(self.task)
            .positive(self.positive.clone())
            .folds(self.folds)
            .group_by(self.group_by.clone())
            .order_by(self.order_by.clone())
            .weight_by(self.weight_by.clone())
            .exposure(self.exposure.clone())
            .seed(self.reporting.seed)
            .spelling(as_flag)
    }
}

/// A table with no target.
#[derive(Args)]
pub struct UnsupervisedOptions {
    /// Write each row's cluster or scores to this .csv, .tsv, .xlsx or .parquet file, or - for
    /// standard output
    #[arg(short, long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Copy these columns to --out, besides the identifiers
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "out")]
    keep: Vec<String>,
    /// Save the whole pipeline, for `predict`
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    #[command(flatten)]
    pub reporting: ReportOptions,
    /// Keep the columns' own units
    #[arg(long)]
    no_standardize: bool,
    /// Let category columns count too
    #[arg(long)]
    one_hot: bool,
    /// A column of known classes, to colour by and to compare with; it is not a feature
    #[arg(long, value_name = "COLUMN")]
    pub label: Option<String>,
    #[command(flatten)]
    pub columns: ColumnOptions,
}

impl UnsupervisedOptions {
    pub fn reader(&self) -> Reader {
        self.columns
            .reader()
            .keep(&self.label)
            .carry_identifiers(self.out.is_some())
            .carry(&self.keep)
    }

    pub fn exploration(&self) -> Exploration {
        let settings = Exploration::new().standardize(!self.no_standardize).one_hot(self.one_hot);
        settings.label(self.label.clone()).seed(self.reporting.seed).spelling(as_flag)
    }
}
