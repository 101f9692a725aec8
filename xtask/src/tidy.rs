//! The checks of the repository that no compiler makes.

use anyhow::{Result, ensure};

use crate::{dependencies, links};

/// Checks the dependency rule and the docs' links. The error lists every fault.
pub fn run() -> Result<()> {
    let found = [dependencies::check()?, links::check(crate::workspace_root())?].concat();
    ensure!(found.is_empty(), "the repository is not tidy:\n  {}", found.join("\n  "));
    println!("The dependency rule holds, and every link leads somewhere.");
    Ok(())
}
