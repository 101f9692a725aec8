//! The command line, and the library settings that it stands for.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, Parser, Subcommand};
use tuidao::table::{DateOrder, Reader, Separator};
use tuidao::tabular::{Algorithm, Experiment, Exploration, Recipe, Task};

const EXAMPLES: &str = "\
Examples:
  tuidao compare iris.csv --target species
  tuidao fit forest iris.csv --target species --out iris.tuidao --report iris.html
  tuidao predict iris.tuidao new.csv --proba
  tuidao cluster kmeans iris.csv --out clusters.csv

Exit codes: 0 success, 1 a fault in the data or a file, 2 a wrong option, 130 interrupted.";

/// From a CSV or Parquet file to a scored, explained, saved model.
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
    /// Write a CSV row of predictions for each row of a table
    Predict {
        /// A saved model
        file: PathBuf,
        /// Add each class's probability
        #[arg(long)]
        proba: bool,
        /// Write to this file [default: standard output]
        #[arg(short, long, value_name = "CSV")]
        out: Option<PathBuf>,
        /// The index, 0 or 1, of the first column in a LIBSVM file, if the model has no column names
        #[arg(long, value_name = "INDEX")]
        first_index: Option<u64>,
        #[command(flatten)]
        data: InputOptions,
    },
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

/// A table, and how to read it.
#[derive(Args)]
#[command(next_help_heading = "Reading (found from the file, unless it is ambiguous)")]
pub struct InputOptions {
    /// A CSV, TSV, space-separated, Parquet or LIBSVM file, or - for standard input
    #[arg(value_name = "DATA", help_heading = None)]
    pub path: PathBuf,
    /// The first row is data; columns are named 1, 2, 3 and so on
    #[arg(long, conflicts_with = "header")]
    no_header: bool,
    /// The first row holds names, even if they look like data
    #[arg(long)]
    header: bool,
    /// A character, `tab` or `space`
    #[arg(long, value_name = "SEP")]
    separator: Option<Separator>,
    /// The decimal mark: `.` or `,`
    #[arg(long, value_name = "MARK")]
    decimal: Option<char>,
    /// Such as utf-8, gbk or windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The lines above the header
    #[arg(long, value_name = "N")]
    skip_rows: Option<usize>,
    /// The rows that make up the header; the first gives the names
    #[arg(long, value_name = "N", conflicts_with = "no_header")]
    header_rows: Option<usize>,
    /// Take the cells that a row lacks at its end for missing
    #[arg(long)]
    fill_short_rows: bool,
    /// Years of two digits lie in the hundred years from this one
    #[arg(long, value_name = "YEAR")]
    earliest_year: Option<i16>,
    /// dmy, mdy or ymd
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// One more mark of a missing cell; may be repeated
    #[arg(long, value_name = "MARK", allow_hyphen_values = true)]
    missing: Vec<String>,
}

impl InputOptions {
    pub fn reader(&self) -> Reader {
        let reader = Reader::new()
            .header((self.header || self.no_header).then_some(self.header))
            .separator(self.separator)
            .decimal(self.decimal)
            .skip_rows(self.skip_rows)
            .header_rows(self.header_rows)
            .fill_short_rows(self.fill_short_rows)
            .earliest_year(self.earliest_year)
            .date_order(self.date_order)
            .missing(&self.missing);
        self.encoding.iter().fold(reader, |reader, label| reader.encoding(label))
    }
}

/// A table to learn from, with its columns' types.
#[derive(Args)]
#[command(next_help_heading = "Columns (lists are separated by commas)")]
pub struct ColumnOptions {
    /// Leave these out
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    drop: Vec<String>,
    /// Read these as numbers
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    numbers: Vec<String>,
    /// Read these as categories
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    categories: Vec<String>,
    /// Read these as dates
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    dates: Vec<String>,
    #[command(flatten)]
    pub data: InputOptions,
}

impl ColumnOptions {
    pub fn reader(&self) -> Reader {
        let reader = self.data.reader().drop(&self.drop);
        reader.numbers(&self.numbers).categories(&self.categories).dates(&self.dates)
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
    /// Write each row's cluster or scores to this file, or - for standard output
    #[arg(short, long, value_name = "CSV")]
    pub out: Option<PathBuf>,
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
    pub fn exploration(&self) -> Exploration {
        let settings = Exploration::new().standardize(!self.no_standardize).one_hot(self.one_hot);
        settings.label(self.label.clone()).seed(self.reporting.seed).spelling(as_flag)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Model options")]
pub struct ModelOptions {
    /// ridge, lasso, poisson, gamma, tweedie: the penalty, on standardised columns [default: tuned]
    #[arg(long)]
    alpha: Option<f64>,
    /// logistic: the inverse penalty, on standardised columns; `inf` is none [default: tuned]
    #[arg(long, alias = "C")]
    c: Option<f64>,
    /// tweedie: the variance is in proportion to this power of the mean [default: 1.5]
    #[arg(long)]
    power: Option<f64>,
    /// logistic, poisson, gamma, tweedie: the L1 share of the penalty [default: 0]
    #[arg(long, value_name = "SHARE")]
    l1_ratio: Option<f64>,
    /// tree: the price of a leaf [default: tuned]
    #[arg(long, value_name = "ALPHA")]
    ccp_alpha: Option<f64>,
    /// tree, forest, boosting: the most splits from root to leaf [default: none; boosting tuned]
    #[arg(long, value_name = "N")]
    max_depth: Option<usize>,
    /// tree, forest: the fewest rows in a leaf [default: 1]
    #[arg(long, value_name = "N")]
    min_samples_leaf: Option<usize>,
    /// tree, forest, boosting: the share of the columns that a node looks at [default: all; √p of p in a
    /// classification forest; boosting tuned]
    #[arg(long, value_name = "SHARE")]
    max_features: Option<f64>,
    /// forest, boosting: the trees or rounds. Given them, boosting tunes nothing and has XGBoost's
    /// defaults [default: 100; boosting tuned]
    #[arg(long, value_name = "N")]
    n_estimators: Option<usize>,
    /// boosting: the factor on each leaf [default: tuned]
    #[arg(long, value_name = "RATE")]
    learning_rate: Option<f64>,
    /// boosting: the share of the rows that a round learns from [default: tuned]
    #[arg(long, value_name = "SHARE")]
    subsample: Option<f64>,
    /// boosting: the L2 penalty on leaves [default: tuned]
    #[arg(long, value_name = "LAMBDA")]
    reg_lambda: Option<f64>,
    /// classifiers: weigh every class the same, however rare
    #[arg(long)]
    balanced: bool,
    /// Any parameter of the model's Python class, with a value in JSON or a bare word; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value)]
    set: Vec<(String, String)>,
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().replace('-', "_"), value.trim().into()))
}

impl ModelOptions {
    pub fn recipe(&self, algorithm: Algorithm) -> Recipe {
        let recipe = Recipe::new(algorithm)
            .alpha(self.alpha)
            .c(self.c)
            .power(self.power)
            .l1_ratio(self.l1_ratio)
            .ccp_alpha(self.ccp_alpha)
            .max_depth(self.max_depth)
            .min_samples_leaf(self.min_samples_leaf)
            .max_features(self.max_features)
            .n_estimators(self.n_estimators)
            .learning_rate(self.learning_rate)
            .subsample(self.subsample)
            .reg_lambda(self.reg_lambda)
            .balanced(self.balanced);
        self.set.iter().fold(recipe, |recipe, (name, value)| recipe.set_text(name, value))
    }
}
