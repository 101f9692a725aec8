//! The reader, on files as people save them.

mod batches;
mod carried;
mod cells;
mod columns;
mod files;
mod format1;
mod large;
mod libsvm;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "workbooks")]
mod workbooks;

use tuidao_table::{Reader, Table};

#[track_caller]
fn read(text: impl AsRef<[u8]>) -> Table {
    Reader::new().read_from(text.as_ref()).unwrap()
}

/// A column's cells, joined by bars: levels by name, and a missing cell as nothing.
#[track_caller]
fn cells(table: &Table, name: &str) -> String {
    let column = table.column(name).unwrap();
    let cell = |&value: &f64| match column.levels() {
        _ if value.is_nan() => String::new(),
        [] => value.to_string(),
        levels => levels[value as usize].to_string(),
    };
    column.values().iter().map(cell).collect::<Vec<_>>().join("|")
}

fn names(table: &Table) -> Vec<&str> {
    table.columns().iter().map(|column| column.name()).collect()
}

#[track_caller]
fn assert_says(error: &tuidao_table::Error, words: &[&str]) {
    let message = error.to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}

#[track_caller]
fn assert_refused(text: impl AsRef<[u8]>, words: &[&str]) {
    assert_says(&Reader::new().read_from(text.as_ref()).unwrap_err(), words);
}

/// A file whose column "x" has these cells, beside a column of text.
fn file_of(separator: char, cells: impl IntoIterator<Item: std::fmt::Display>) -> String {
    let rows = cells.into_iter().map(|cell| format!("\"{cell}\"{separator}same\n"));
    format!("x{separator}other\n{}", rows.collect::<String>())
}
