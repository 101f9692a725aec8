//! `cargo xtask bench`: races tuidao against its peers, as `docs/benchmarks.md` describes.
//!
//! The Python files in `xtask/python/race/rows` declare the rows. For each row this driver starts
//! every contender in a process of its own, has one scorer judge the arrays that they saved, and
//! reports the standings.

pub mod contender;
mod heat;
pub mod ours;
mod page;
mod process;
mod python;
mod rust_peers;
mod standings;

use std::num::NonZeroUsize;

use anyhow::{Result, bail, ensure};

use heat::Heat;
use python::{Bench, Catalogue, Row};
use rust_peers::RustPeers;
use standings::Outcome;

/// tuidao's name among the contenders.
const OURS: &str = "tuidao";

/// The command line of `cargo xtask bench`.
#[derive(clap::Args)]
pub struct Options {
    /// The rows to run [default: all]
    #[arg(value_name = "ROW")]
    rows: Vec<String>,
    /// List the rows and their peers
    #[arg(long, exclusive = true)]
    list: bool,
    /// Run the sweep of shapes in place of the rows; any ROW is then a pattern for its cases
    #[arg(long, conflicts_with_all = ["quick", "only", "fastest", "rust_peers", "once", "threads", "limit"])]
    shapes: bool,
    /// Use only the first part of each data set, a tenth for most rows
    #[arg(long)]
    quick: bool,
    /// Run just these contenders, such as tuidao or tuidao,sklearn
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    only: Vec<String>,
    /// Run just tuidao and the peer expected to be fastest
    #[arg(long, conflicts_with = "only")]
    fastest: bool,
    /// Also build and race linfa and smartcore
    #[arg(long, conflicts_with = "fastest")]
    rust_peers: bool,
    /// Do not repeat work that takes over a second
    #[arg(long)]
    once: bool,
    /// Threads for every contender [default: all]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Stop a contender after this long, loading and repeats included [default: 900, Rust peers 60]
    #[arg(long, value_name = "SECONDS")]
    limit: Option<u64>,
    /// Record the rows that were run in docs/benchmarks.md
    #[arg(long, conflicts_with_all = ["quick", "only", "once"])]
    write: bool,
}

/// Runs the races. A missed target or a failed peer is reported; only tuidao's failure is an error.
pub fn run(options: &Options) -> Result<()> {
    ensure!(!cfg!(debug_assertions), "this is a debug build; run `cargo xtask bench`");
    let bench = Bench::open()?;
    let catalogue = bench.catalogue()?;
    if options.list {
        for row in &catalogue.rows {
            println!("{:<20} {} ({})", row.name, row.work, row.peers.join(", "));
        }
        return Ok(());
    }
    if options.shapes {
        ensure!(!options.write || options.rows.is_empty(), "--write records only the whole sweep");
        return bench.sweep_shapes(&catalogue, &options.rows, options.write);
    }
    let rows = select(&catalogue, options)?;
    let threads = options.threads.map_or_else(std::thread::available_parallelism, Ok)?.get();
    let machine = page::machine(threads);
    println!("{machine}{}", if options.quick { "; quick data, so no verdicts" } else { "" });

    let rust_peers = options.rust_peers.then(|| RustPeers::build(&bench));
    let heat = Heat { bench: &bench, catalogue: &catalogue, rust_peers, options, threads };
    let mut failed = Vec::new();
    for row in rows {
        println!("\n{}: {}", row.name, row.work);
        let task = match bench.prepare(row, options.quick) {
            Ok(task) => task,
            Err(error) => {
                println!("  skipped, no data: {error:#}");
                continue;
            }
        };
        let standings = heat.run(row, &task)?;
        print!("{}", standings.text(options.quick));
        if matches!(standings.outcome(OURS), Some(Outcome::Failed(_))) {
            failed.push(row.name.as_str());
        }
        if options.write {
            let order: Vec<&str> = catalogue.rows.iter().map(|row| row.name.as_str()).collect();
            page::record(&standings, &machine, &order)?;
        }
    }
    ensure!(failed.is_empty(), "tuidao failed on {}", failed.join(", "));
    Ok(())
}

/// The rows to run, once the names on the command line have been checked.
fn select<'a>(catalogue: &'a Catalogue, options: &Options) -> Result<Vec<&'a Row>> {
    let peers = catalogue.libraries.keys().map(String::as_str);
    let contenders: Vec<&str> = [OURS].into_iter().chain(peers).chain(rust_peers::NAMES).collect();
    if let Some(name) = options.only.iter().find(|name| rust_peers::NAMES.contains(&name.as_str()))
    {
        ensure!(options.rust_peers, "{name} runs only with --rust-peers");
    }
    if let Some(name) = options.only.iter().find(|name| !contenders.contains(&name.as_str())) {
        bail!("no contender is named {name}; there are {}", contenders.join(", "));
    }
    let names: Vec<&str> = catalogue.rows.iter().map(|row| row.name.as_str()).collect();
    if let Some(name) = options.rows.iter().find(|name| !names.contains(&name.as_str())) {
        bail!("no row is named {name}; there are {}", names.join(", "));
    }
    let wanted = |row: &&Row| options.rows.is_empty() || options.rows.contains(&row.name);
    Ok(catalogue.rows.iter().filter(wanted).collect())
}
