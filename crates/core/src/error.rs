//! The one error type.
//!
//! An error carries its place and its remedy as fields. A program matches on those, and each front
//! end words the remedy in its own terms: a method in Rust, a keyword in Python, a flag in the command.

use std::fmt::{self, Write};
use std::path::PathBuf;

/// The result of anything in tuidao that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, where, and what to do about it.
///
/// ```
/// use tuidao_core::matrix::{Matrix, Missing};
/// use tuidao_core::Error;
///
/// let x = Matrix::from_rows(&[1.0, 2.0, 3.0, f64::NAN], 2, 2)?.with_names(["age", "income"])?;
/// match x.check_values(Missing::Refused) {
///     Err(Error::Input(bad)) => {
///         assert_eq!((bad.row, bad.column_name.as_deref()), (Some(1), Some("income")));
///     }
///     other => panic!("{other:?}"),
/// }
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range, or does not suit the data or another setting.
    #[error("{name} {problem}")]
    Parameter {
        /// The setting, as its method is named.
        name: &'static str,
        /// The rest of the sentence.
        problem: String,
    },
    /// The features, targets or weights cannot be used.
    #[error("{0}")]
    Input(Box<InputError>),
    /// An iterative fit has no optimum, or cannot reach it.
    #[error("{0}")]
    NotConverged(String),
    /// A [`Monitor`](crate::Monitor) stopped the work.
    #[error("the fit was cancelled")]
    Cancelled,
    /// The work needs more memory than the system gives.
    #[error("there is not enough memory: {:.0} MB more are needed", *bytes as f64 / 1e6)]
    OutOfMemory {
        /// The size of the allocation that failed.
        bytes: usize,
    },
    /// A stored model is damaged, of another kind, or from a newer release.
    #[error("cannot load the model: {0}")]
    Storage(String),
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The operating system's error.
        source: std::io::Error,
    },
}

/// Bad input, with as much of its place as is known.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct InputError {
    /// What is wrong, such as "x has NaN".
    pub problem: String,
    /// The row, from 0. In a stream or on a cluster, it counts within the batch or partition.
    pub row: Option<usize>,
    /// The line of a text file, from 1.
    pub line: Option<u64>,
    /// The column, from 0.
    pub column: Option<usize>,
    /// The column's name, if the table or the model has names.
    pub column_name: Option<String>,
    /// What to do about it.
    pub remedy: Option<Remedy>,
    /// What was being worked on, such as "fold 2" or "batch 7", outermost first.
    pub context: Vec<String>,
    /// Whether the table that `column` counts in has been asked for its name.
    is_name_looked_up: bool,
    /// Whether `problem` already has the column's name.
    is_name_in_problem: bool,
}

/// Advice that may name settings.
///
/// ```
/// use tuidao_core::Remedy;
///
/// let remedy = Remedy::new("give {}").setting("decimal", ",");
/// assert_eq!(remedy.to_string(), r#"give decimal(",")"#);
/// let flag = |name: &str, value: Option<&str>| format!("--{name} {}", value.unwrap_or_default());
/// assert_eq!(remedy.spelled(&flag), "give --decimal ,");
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Remedy {
    /// The advice, with `{}` in the place of each setting.
    pub advice: String,
    /// Each setting's name, as its method has it, and the value to give, if the advice says one.
    pub settings: Vec<(&'static str, Option<String>)>,
}

/// How a front end writes a setting, from its name and perhaps a value.
pub type Spelling<'a> = dyn Fn(&str, Option<&str>) -> String + 'a;

/// A setting as a call of its method.
#[doc(hidden)]
pub fn rust_spelling(name: &str, value: Option<&str>) -> String {
    match value {
        None => name.into(),
        Some(literal) if literal.parse::<f64>().is_ok() || literal.parse::<bool>().is_ok() => {
            format!("{name}({literal})")
        }
        Some(text) => format!("{name}({text:?})"),
    }
}

impl Remedy {
    /// `advice`, with a `{}` for each setting that follows.
    pub fn new(advice: impl Into<String>) -> Self {
        Self { advice: advice.into(), settings: Vec::new() }
    }

    /// Fills the next `{}` with a setting and its value.
    #[must_use]
    pub fn setting(mut self, name: &'static str, value: impl ToString) -> Self {
        self.settings.push((name, Some(value.to_string())));
        self
    }

    /// Fills the next `{}` with a setting's name alone.
    #[must_use]
    pub fn setting_name(mut self, name: &'static str) -> Self {
        self.settings.push((name, None));
        self
    }

    /// The advice, with its settings as `spell` writes them.
    pub fn spelled(&self, spell: &Spelling) -> String {
        let mut pieces = self.advice.splitn(self.settings.len() + 1, "{}");
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for ((name, value), piece) in self.settings.iter().zip(pieces) {
            text += &spell(name, value.as_deref());
            text += piece;
        }
        text
    }
}

impl From<&str> for Remedy {
    fn from(advice: &str) -> Self {
        Self::new(advice)
    }
}

impl From<String> for Remedy {
    fn from(advice: String) -> Self {
        Self::new(advice)
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled(&rust_spelling))
    }
}

impl InputError {
    fn spelled(&self, spell: &Spelling) -> String {
        let name = self.column_name.as_ref().filter(|_| !self.is_name_in_problem);
        let column = match (self.column, name) {
            (Some(column), Some(name)) => Some(format!("column {column} ({name:?})")),
            (Some(column), None) => Some(format!("column {column}")),
            (None, Some(name)) => Some(format!("column {name:?}")),
            (None, None) => None,
        };
        let line = self.line.map(|line| format!("line {line}"));
        let row = self.row.map(|row| format!("row {row}"));
        let preposition = if line.is_some() || row.is_some() { "at" } else { "in" };
        let place: Vec<String> = [line, row, column].into_iter().flatten().collect();

        let mut text: String = self.context.iter().flat_map(|part| [part, ": "]).collect();
        text += &self.problem;
        if !place.is_empty() {
            _ = write!(text, " {preposition} {}", place.join(", "));
        }
        if let Some(remedy) = &self.remedy {
            _ = write!(text, "; {}", remedy.spelled(spell));
        }
        text
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled(&rust_spelling))
    }
}

impl Error {
    /// An [`Error::Parameter`] that reads "`name` `problem`".
    pub fn parameter(name: &'static str, problem: impl Into<String>) -> Self {
        Self::Parameter { name, problem: problem.into() }
    }

    /// An [`Error::Input`]. The methods below add its place and remedy, and leave other errors alone.
    pub fn input(problem: impl Into<String>) -> Self {
        Self::Input(Box::new(InputError { problem: problem.into(), ..InputError::default() }))
    }

    /// The error for finite input whose sums or products leave the range of `f64`.
    pub fn overflow() -> Self {
        Self::input("the values of x, y or the weights are so large that sums overflow")
            .with_remedy("rescale them")
    }

    fn edit(mut self, change: impl FnOnce(&mut InputError)) -> Self {
        if let Self::Input(input) = &mut self {
            change(input);
        }
        self
    }

    /// Sets the row.
    #[must_use]
    pub fn at_row(self, row: usize) -> Self {
        self.edit(|input| input.row = Some(row))
    }

    /// Sets the line of a text file.
    #[must_use]
    pub fn at_line(self, line: u64) -> Self {
        self.edit(|input| input.line = Some(line))
    }

    /// Sets the column.
    #[must_use]
    pub fn at_column(self, column: usize) -> Self {
        self.edit(|input| input.column = Some(column))
    }

    /// Sets the column's name.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        self.edit(|input| input.column_name = Some(name.into()))
    }

    /// Sets the column's name, which the problem already has, so that the message does not repeat it.
    #[must_use]
    pub(crate) fn about(self, name: &str) -> Self {
        self.named(name).edit(|input| input.is_name_in_problem = true)
    }

    /// Sets the remedy.
    #[must_use]
    pub fn with_remedy(self, remedy: impl Into<Remedy>) -> Self {
        self.edit(|input| input.remedy = Some(remedy.into()))
    }

    /// Looks the column up in `names`. Only the first call counts, as a column of a pipeline's later
    /// step is not the column of that number in the pipeline's input.
    #[must_use]
    pub fn with_column_names(self, names: Option<&[String]>) -> Self {
        self.edit(|input| {
            if !std::mem::replace(&mut input.is_name_looked_up, true) && input.column_name.is_none()
            {
                input.column_name = input.column.and_then(|column| names?.get(column).cloned());
            }
        })
    }

    /// Renumbers the row, from a selection of rows to the table that they were taken from.
    #[must_use]
    pub fn map_row(self, original: impl FnOnce(usize) -> usize) -> Self {
        self.edit(|input| input.row = input.row.map(original))
    }

    /// Says what was being worked on, for bad input or a fit that does not converge.
    #[must_use]
    pub fn within(self, context: impl Into<String>) -> Self {
        match self {
            Self::NotConverged(why) => Self::NotConverged(format!("{}: {why}", context.into())),
            other => other.edit(|input| input.context.insert(0, context.into())),
        }
    }

    /// The message, with settings as `spell` writes them.
    pub fn spelled(&self, spell: &Spelling) -> String {
        match self {
            Self::Parameter { name, problem } => format!("{} {problem}", spell(name, None)),
            Self::Input(input) => input.spelled(spell),
            other => other.to_string(),
        }
    }
}
