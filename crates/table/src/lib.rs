//! CSV and Parquet files as named, typed columns.
