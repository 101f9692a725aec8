//! The `tuidao` command. It parses arguments and places output; `tuidao::tabular` does the work.

mod arguments;
mod commands;
mod files;
mod terminal;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use tuidao::Error;

use crate::arguments::Arguments;
use crate::terminal::Terminal;

fn main() -> ExitCode {
    let Arguments { command, quiet, threads } = Arguments::parse();
    let terminal = Terminal::new(quiet);
    let result = files::guard_against_signals(&terminal).and_then(|()| {
        if let Some(threads) = threads {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global();
            pool.map_err(|why| Error::parameter("threads", format!("cannot be started: {why}")))?;
        }
        commands::run(command, &terminal)
    });
    terminal.clear();
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever reads the output has all that they want, as `head` does.
        Err(Error::Io { source, .. }) if source.kind() == ErrorKind::BrokenPipe => {
            ExitCode::SUCCESS
        }
        Err(Error::Parameter { name, problem }) => {
            terminal.error(format!("{} {problem}", as_option(name)));
            ExitCode::from(2)
        }
        Err(error) => {
            terminal.error(error);
            ExitCode::FAILURE
        }
    }
}

/// The library's name for a setting as the command's option, where there is one.
fn as_option(setting: &str) -> String {
    fn has(command: &clap::Command, long: &str) -> bool {
        command.get_arguments().any(|argument| argument.get_long() == Some(long))
            || command.get_subcommands().any(|inner| has(inner, long))
    }
    let long = setting.replace("colsample_bynode", "max_features").replace('_', "-");
    if has(&Arguments::command(), &long) { format!("--{long}") } else { setting.into() }
}
