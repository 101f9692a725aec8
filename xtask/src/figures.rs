//! The book's figures, which its chapters draw as they run.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};

/// Runs every chapter in the book's folder, where it overwrites its figures.
pub fn run() -> Result<()> {
    let mut cargo = crate::cargo();
    cargo.args(["run", "--quiet", "--package", "tuidao-book"]).stdout(Stdio::null());
    let status = cargo.current_dir(crate::workspace_root().join("docs/book")).status();
    ensure!(status.context("cannot run cargo")?.success(), "the chapters did not run to their end");
    println!("The figures are in docs/book/figures.");
    Ok(())
}
