//! The command line of `cargo xtask`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use xtask::{bench, figures, tidy};

/// Benchmarks and repository checks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Race tuidao against its fastest peers.
    Bench(bench::Options),
    /// Draw the figures of the book anew.
    Figures,
    /// Check the dependency rule between the crates, and the links of the docs.
    Tidy,
    /// Run tuidao's side of one race; `bench` starts this in a process of its own.
    #[command(hide = true)]
    Contend { job: PathBuf, reply: PathBuf },
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Bench(options) => bench::run(&options),
        Task::Figures => figures::run(),
        Task::Tidy => tidy::run(),
        Task::Contend { job, reply } => bench::contender::serve(&job, &reply, |row| {
            Some((bench::ours::find(row)?, env!("CARGO_PKG_VERSION")))
        }),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
