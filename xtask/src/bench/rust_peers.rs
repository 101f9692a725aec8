//! Builds linfa and smartcore, which live in the separate project `xtask/rust-peers`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail};

use super::process;
use super::python::Bench;

pub const NAMES: [&str; 2] = ["linfa", "smartcore"];

/// The program that runs the Rust peers.
pub enum RustPeers {
    /// `rows` lists, for each peer, the rows that it can run.
    Built { program: PathBuf, rows: BTreeMap<String, Vec<String>> },
    /// Why it could not be built.
    Missing(String),
}

impl RustPeers {
    pub fn build(bench: &Bench) -> Self {
        Self::try_build(bench).unwrap_or_else(|error| Self::Missing(format!("{error:#}")))
    }

    fn try_build(bench: &Bench) -> Result<Self> {
        let (target, log) = (bench.folder.join("rust-peers"), bench.log("rust-peers"));
        eprintln!("Building linfa and smartcore in {}", target.display());
        let mut cargo = crate::cargo();
        cargo.args(["build", "--release", "--manifest-path", "xtask/rust-peers/Cargo.toml"]);
        process::logged(cargo.arg("--target-dir").arg(&target), &log, None)
            .context("cannot build xtask/rust-peers")?;
        let program = target.join(format!("release/rust-peers{}", std::env::consts::EXE_SUFFIX));
        let rows = serde_json::from_slice(&Command::new(&program).arg("rows").output()?.stdout)?;
        Ok(Self::Built { program, rows })
    }

    /// The peers to show on a row. Unbuilt, both are shown, as missing.
    pub fn on_row(&self, row: &str) -> Vec<&'static str> {
        let runs = |name: &&str| match self {
            Self::Built { rows, .. } => rows.get(*name).is_some_and(|r| r.iter().any(|r| r == row)),
            Self::Missing(_) => true,
        };
        NAMES.into_iter().filter(runs).collect()
    }

    pub fn command(&self, name: &str) -> Result<Command> {
        match self {
            Self::Built { program, .. } => {
                let mut command = Command::new(program);
                command.arg(name);
                Ok(command)
            }
            Self::Missing(why) => bail!("{why}"),
        }
    }
}
