//! linfa and smartcore as contenders, started by `cargo xtask bench --rust-peers`.
//!
//! `rust-peers rows` lists the rows of each peer, and `rust-peers PEER JOB REPLY` runs one.

#[path = "../../src/bench/contender/mod.rs"]
mod contender;
mod linfa_rows;
mod smartcore_rows;
mod tree_data;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};

use contender::Entry;

/// A row's name, the crate that does its work, and its function.
type Rows = &'static [(&'static str, &'static str, Entry)];

fn main() -> Result<()> {
    let peers = BTreeMap::from([("linfa", linfa_rows::ROWS), ("smartcore", smartcore_rows::ROWS)]);
    match std::env::args().skip(1).collect::<Vec<_>>().as_slice() {
        [command] if command == "rows" => {
            let names = |rows: Rows| rows.iter().map(|row| row.0).collect::<Vec<_>>();
            let all: BTreeMap<_, _> = peers.into_iter().map(|(k, rows)| (k, names(rows))).collect();
            Ok(serde_json::to_writer(std::io::stdout(), &all)?)
        }
        [peer, job, reply] => {
            let rows = peers.get(peer.as_str()).with_context(|| format!("no peer named {peer}"))?;
            contender::serve(job.as_ref(), reply.as_ref(), |name| {
                let &(_, package, entry) = rows.iter().find(|row| row.0 == name)?;
                Some((entry, locked_version(package)?))
            })
        }
        _ => bail!("usage: rust-peers rows | rust-peers PEER JOB REPLY"),
    }
}

/// The version of `package` that this program was built with.
fn locked_version(package: &str) -> Option<&'static str> {
    let name = format!("name = \"{package}\"");
    let mut lines = include_str!("../Cargo.lock").lines().skip_while(|line| *line != name);
    lines.nth(1)?.split('"').nth(1)
}
