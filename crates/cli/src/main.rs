//! The `tuidao` command. It parses arguments and places output; `tuidao::tabular` does the work.

mod arguments;
mod commands;
mod export;
mod files;
mod input_options;
mod model_options;
mod terminal;

use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::Mutex;

use clap::Parser;
use tuidao::Error;

use crate::arguments::{Arguments, as_flag};
use crate::terminal::Terminal;

/// Prints a panic only if it ends `work`. The table readers turn those of their libraries, on damaged
/// files, into errors.
fn with_quiet_panics<T>(work: impl FnOnce() -> T) -> T {
    static LATEST: Mutex<String> = Mutex::new(String::new());
    panic::set_hook(Box::new(|panic| {
        if let Ok(mut latest) = LATEST.lock() {
            *latest = panic.to_string();
        }
    }));
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        if let Ok(latest) = LATEST.lock() {
            eprintln!("tuidao {latest}");
        }
        panic::resume_unwind(payload)
    })
}

fn main() -> ExitCode {
    let Arguments { command, quiet, threads } = Arguments::parse();
    let terminal = Terminal::new(quiet);
    let result = files::guard_against_signals(&terminal).and_then(|()| {
        if let Some(threads) = threads {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global();
            pool.map_err(|why| Error::parameter("threads", format!("cannot be started: {why}")))?;
        }
        with_quiet_panics(|| commands::run(command, &terminal))
    });
    terminal.clear();
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            terminal.error(error.spelled(&as_flag));
            ExitCode::from(if matches!(error, Error::Parameter { .. }) { 2 } else { 1 })
        }
    }
}
