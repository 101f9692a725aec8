//! Runs one row: each contender in turn, then the scorer.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;

use super::contender::{Job, Reply, Rules, Task};
use super::python::{Bench, Catalogue, Row};
use super::rust_peers::{self, RustPeers};
use super::standings::{Finish, Outcome, Quality, Standings};
use super::{OURS, Options, ours, process};

/// Between them these size every thread pool that a contender does not size by argument.
const THREAD_VARIABLES: [&str; 7] = [
    "RAYON_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "PARLAY_NUM_THREADS",
];

/// A peer that is not expected to be fastest runs only once if it takes more seconds than this.
const VERY_SLOW: f64 = 10.0;

#[derive(Deserialize)]
struct Scores {
    qualities: BTreeMap<String, Quality>,
    failures: BTreeMap<String, String>,
}

/// What all the rows of a run share.
pub struct Heat<'a> {
    pub bench: &'a Bench,
    pub catalogue: &'a Catalogue,
    pub rust_peers: Option<RustPeers>,
    pub options: &'a Options,
    pub threads: usize,
}

impl Heat<'_> {
    pub fn run(&self, row: &Row, task: &Task) -> Result<Standings> {
        let scratch = tempfile::tempdir()?;
        let mut replies = Vec::new();
        let mut results: BTreeMap<&str, PathBuf> = BTreeMap::new();
        for name in self.contenders(row) {
            let folder = scratch.path().join(name);
            let reply = match self.command(row, name) {
                Ok(command) => self
                    .contend(command, row, task, name, &folder)
                    .map_err(|error| Outcome::Failed(format!("{error:#}"))),
                Err(error) => Err(Outcome::Missing(format!("{error:#}"))),
            };
            if reply.is_ok() {
                results.insert(name, folder);
            }
            replies.push((name, reply));
        }

        let mut scores: Scores = self
            .bench
            .ask("score", &json!({ "task": task, "results": results }))
            .with_context(|| format!("cannot score {}", row.name))?;
        let calls = row.per_row_of.as_ref().map_or(1, |input| task.inputs[input].rows);
        let outcomes = replies.into_iter().map(|(name, reply)| {
            let outcome = match (reply, scores.qualities.remove(name)) {
                (Ok(reply), Some(quality)) => Outcome::Finished(Finish::new(reply, calls, quality)),
                (Ok(_), None) => Outcome::Failed(scores.failures.remove(name).unwrap_or_default()),
                (Err(outcome), _) => outcome,
            };
            (name.to_owned(), outcome)
        });
        Ok(Standings {
            row: row.name.clone(),
            expected_fastest: row.fastest.clone(),
            target: row.target,
            outcomes: outcomes.collect(),
        })
    }

    fn contenders<'a>(&'a self, row: &'a Row) -> Vec<&'a str> {
        let Options { only, fastest, .. } = self.options;
        let mut names: Vec<&str> = vec![OURS];
        names.extend(row.peers.iter().map(String::as_str));
        names.extend(self.rust_peers.iter().flat_map(|peers| peers.on_row(&row.name)));
        names.retain(|&name| only.is_empty() || only.iter().any(|wanted| wanted == name));
        names.retain(|&name| !fastest || name == OURS || name == row.fastest);
        names
    }

    /// The command that runs a contender, or why there is none.
    fn command(&self, row: &Row, name: &str) -> Result<Command> {
        let library = |name: &str| {
            let library = self.catalogue.libraries.get(name);
            library.with_context(|| format!("{name} is not in libraries.py"))
        };
        if name == OURS && row.through_python {
            return self.bench.package(library(&row.fastest)?);
        }
        if name == OURS {
            ensure!(ours::find(&row.name).is_some(), "no entry in xtask/src/bench/ours");
            let mut command = Command::new(std::env::current_exe()?);
            command.arg("contend");
            return Ok(command);
        }
        if let Some(peers) = self.rust_peers.as_ref().filter(|_| rust_peers::NAMES.contains(&name))
        {
            return peers.command(name);
        }
        let needs = row.needs.get(name).map(|other| library(other)).transpose()?;
        self.bench.peer(library(name)?, needs)
    }

    fn contend(
        &self,
        mut command: Command,
        row: &Row,
        task: &Task,
        name: &str,
        results: &Path,
    ) -> Result<Reply> {
        let once_above = if self.options.once {
            Some(0.0)
        } else {
            (name != OURS && name != row.fastest).then_some(VERY_SLOW)
        };
        let job = Job {
            task: task.clone(),
            contender: name.into(),
            threads: self.threads,
            rules: Rules {
                short_seconds: 1.0,
                short_runs: 5,
                most_runs: 101,
                long_runs: 3,
                once_above,
            },
            results: results.into(),
        };
        fs::create_dir(results)?;
        command.envs(THREAD_VARIABLES.map(|variable| (variable, self.threads.to_string())));
        let log = self.bench.log(&format!("{}-{name}", row.name));
        let usual = if rust_peers::NAMES.contains(&name) { 60 } else { 900 };
        let limit = Duration::from_secs(self.options.limit.unwrap_or(usual));
        let reply: Reply = process::exchange(&mut command, &job, &log, Some(limit))?;
        ensure!(!reply.timing.seconds.is_empty(), "it timed nothing");
        Ok(reply)
    }
}
