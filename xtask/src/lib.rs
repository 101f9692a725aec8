//! The repository's own commands, run as `cargo xtask COMMAND`.

pub mod bench;
mod dependencies;
pub mod figures;
mod imports;
mod links;
pub mod tidy;

use std::path::Path;
use std::process::Command;

/// The root of the checkout that this binary was built from.
fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the workspace")
}

/// The cargo that started this process, or else the one on the path, run from the root.
fn cargo() -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(workspace_root());
    command
}
