//! The Parquet library's errors and panics, as this crate's errors.

use std::panic::{AssertUnwindSafe, catch_unwind};

use parquet::errors::ParquetError;
use tuidao_core::{Error, Result};

/// Calls the Parquet library, which panics on some damaged files.
pub fn catch_damage<T>(call: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    let result =
        catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(damaged("its data is inconsistent")));
    result.map_err(|error| {
        let why = match error {
            ParquetError::General(why) => why,
            ParquetError::External(source) => match source.downcast::<Error>() {
                Ok(ours) => return *ours,
                Err(other) => other.to_string(),
            },
            other => other.to_string(),
        };
        Error::input(format!(
            "cannot read the Parquet file, which may be damaged or cut short: {why}"
        ))
    })
}

pub fn damaged(why: &str) -> ParquetError {
    ParquetError::General(why.to_owned())
}

/// Carries an error of ours through the library, to [`catch_damage`].
pub fn external(error: Error) -> ParquetError {
    ParquetError::External(Box::new(error))
}
