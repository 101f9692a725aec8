//! The checks of the repository that no compiler makes.

use anyhow::{Result, ensure};

use crate::{dependencies, imports, links};

/// Checks the dependency rule, the files' imports and the docs' links. The error lists every fault.
pub fn run() -> Result<()> {
    let root = crate::workspace_root();
    let found = [dependencies::check()?, imports::check(root)?, links::check(root)?].concat();
    ensure!(found.is_empty(), "the repository is not tidy:\n  {}", found.join("\n  "));
    println!(
        "The dependency rule holds, no imports run in a circle, and every link leads somewhere."
    );
    Ok(())
}
