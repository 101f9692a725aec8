//! The one error type.

use std::path::PathBuf;

/// The result of anything in tuidao that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, where, and what to do about it.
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
    Input(String),
    /// An iterative fit has no optimum, or cannot reach it.
    #[error("{0}")]
    NotConverged(String),
    /// A [`Monitor`](crate::Monitor) stopped the fit.
    #[error("the fit was cancelled")]
    Cancelled,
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

impl Error {
    /// An [`Error::Parameter`] that reads "`name` `problem`".
    pub fn parameter(name: &'static str, problem: impl Into<String>) -> Self {
        Self::Parameter { name, problem: problem.into() }
    }

    /// An [`Error::Input`].
    pub fn input(message: impl Into<String>) -> Self {
        Self::Input(message.into())
    }

    /// The error for finite input whose sums or products leave the range of `f64`.
    pub fn overflow() -> Self {
        Self::input(
            "the values of x, y or the weights are so large that sums overflow; rescale them",
        )
    }
}
