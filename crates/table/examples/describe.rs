//! Says how a file is read, and prints its first rows: `describe FILE [--no-header]`.

use std::process::ExitCode;

use tuidao_table::{Column, Reader};

fn cell(column: &Column, row: usize) -> String {
    let value = column.values()[row];
    let level = column.levels().get(value as usize).filter(|_| !value.is_nan());
    level.map_or_else(|| value.to_string(), ToString::to_string)
}

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    let path = arguments.next().unwrap_or_default();
    let header = arguments.any(|argument| argument == "--no-header").then_some(false);
    match Reader::new().header(header).read(path) {
        Ok(table) => {
            eprintln!("{table}");
            for row in 0..table.n_rows().min(20) {
                let cells: Vec<String> =
                    table.columns().iter().map(|column| cell(column, row)).collect();
                println!("{}", cells.join("\t"));
            }
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
