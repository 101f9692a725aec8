//! The dependency rule, which lets each family be used alone.
//!
//! - Core depends on no workspace crate.
//! - The five families, workflow, table and plot depend on no workspace crate but core.
//! - Models stands on those, onnx and tabular on models, and the umbrella crate on all; never the reverse.
//! - The umbrella crate only re-exports, so it depends on no outside crate.
//! - Dev-dependencies are exempt, but within the workspace they are path-only: a version would
//!   make publishing circular.
//! - Trees and boosting, each built alone, do not build faer.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

const CORE: &str = "tuidao-core";
const ONLY_CORE: [&str; 8] = [
    "tuidao-linear-models",
    "tuidao-trees",
    "tuidao-boosting",
    "tuidao-clustering",
    "tuidao-pca",
    "tuidao-workflow",
    "tuidao-table",
    "tuidao-plot",
];
const UMBRELLA: &str = "tuidao";
/// Each of these may use the ones before it, and the crates above.
const LAYERS: [&str; 4] = ["tuidao-models", "tuidao-onnx", "tuidao-tabular", UMBRELLA];
const WITHOUT_FAER: [&str; 2] = ["tuidao-trees", "tuidao-boosting"];

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    /// `dev`, `build`, or none for a normal dependency.
    kind: Option<String>,
    /// `*` where the manifest gives no version.
    req: String,
    path: Option<String>,
}

/// Every violation in the workspace.
pub fn check() -> Result<Vec<String>> {
    let metadata = cargo_output(&["metadata", "--no-deps", "--format-version", "1"])?;
    let metadata: Metadata = serde_json::from_str(&metadata)?;
    let mut found = violations(&metadata.packages);
    for name in WITHOUT_FAER {
        // One package at a time: features unified across the workspace would hide the answer.
        let tree = cargo_output(&["tree", "-p", name, "-e", "normal,build", "--prefix", "none"])?;
        if lists_faer(&tree) {
            found.push(format!("{name} builds faer; see `cargo tree -p {name} -i faer`"));
        }
    }
    Ok(found)
}

fn cargo_output(arguments: &[&str]) -> Result<String> {
    let output = crate::cargo().args(arguments).output().context("cannot run cargo")?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`cargo {}` failed:\n{errors}", arguments.join(" "));
    Ok(String::from_utf8(output.stdout)?)
}

fn violations(packages: &[Package]) -> Vec<String> {
    let is_member = |name: &str| packages.iter().any(|package| package.name == name);
    let layer = |name: &str| LAYERS.iter().position(|&layer| layer == name);
    let mut found = Vec::new();
    // A renamed crate must not slip out from under the rule.
    for name in ONLY_CORE.into_iter().chain([CORE]).chain(LAYERS).filter(|name| !is_member(name)) {
        found.push(format!("{name} is named by the rule but is not in the workspace"));
    }
    for Package { name, dependencies } in packages {
        for dependency in dependencies.iter().filter(|dependency| is_member(&dependency.name)) {
            let other = &dependency.name;
            if dependency.kind.as_deref() == Some("dev") {
                if dependency.path.is_none() || dependency.req != "*" {
                    found.push(format!(
                        "{name} must give its dev-dependency {other} a path and no version"
                    ));
                }
            } else if name == CORE {
                found.push(format!("{name} depends on {other}, but may use no workspace crate"));
            } else if ONLY_CORE.contains(&name.as_str()) && other != CORE {
                found.push(format!("{name} depends on {other}; move what they share to {CORE}"));
            } else if layer(name).is_some() && layer(other) > layer(name) {
                found.push(format!("{name} depends on {other}, which stands above it"));
            }
        }
        let outside = dependencies.iter().filter(|one| one.kind.is_none() && !is_member(&one.name));
        for Dependency { name: other, .. } in outside.filter(|_| name == UMBRELLA) {
            found.push(format!("{name} depends on {other}, but should only re-export"));
        }
    }
    found
}

fn lists_faer(tree: &str) -> bool {
    tree.lines().any(|line| line.split_whitespace().next() == Some("faer"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The violations of a bare workspace after adding the edge `from` → `to`.
    fn with_edge(from: &str, to: &str, kind: Option<&str>, req: &str) -> Vec<String> {
        let edge = || Dependency {
            name: to.into(),
            kind: kind.map(Into::into),
            req: req.into(),
            path: Some("..".into()),
        };
        let package = |name: &str| Package {
            name: name.into(),
            dependencies: if name == from { vec![edge()] } else { Vec::new() },
        };
        violations(
            &ONLY_CORE.into_iter().chain([CORE]).chain(LAYERS).map(package).collect::<Vec<_>>(),
        )
    }

    #[test]
    fn a_family_may_use_core_and_outside_crates() {
        assert!(with_edge("tuidao-pca", CORE, None, "^0.1.0").is_empty());
        assert!(with_edge("tuidao-pca", "rayon", None, "^1").is_empty());
    }

    #[test]
    fn a_crate_under_the_rule_may_not_use_another_of_the_workspace() {
        for name in ONLY_CORE {
            for kind in [None, Some("build")] {
                let found = with_edge(name, "tuidao", kind, "^0.1.0");
                assert_eq!(found.len(), 1);
                assert!(found[0].starts_with(&format!("{name} depends on tuidao;")));
            }
        }
    }

    #[test]
    fn core_may_use_no_crate_of_the_workspace() {
        assert_eq!(with_edge(CORE, "tuidao-trees", None, "^0.1.0").len(), 1);
    }

    #[test]
    fn the_umbrella_crate_may_use_any() {
        assert!(with_edge("tuidao", "tuidao-trees", None, "^0.1.0").is_empty());
    }

    #[test]
    fn the_umbrella_crate_may_use_no_outside_crate() {
        assert!(with_edge(UMBRELLA, "csv", None, "^1")[0].ends_with("only re-export"));
        assert!(with_edge(UMBRELLA, "csv", Some("dev"), "^1").is_empty());
    }

    #[test]
    fn a_layer_may_use_only_those_below() {
        assert!(with_edge("tuidao-tabular", "tuidao-models", None, "^0.1.0").is_empty());
        assert_eq!(with_edge("tuidao-models", "tuidao-tabular", None, "^0.1.0").len(), 1);
    }

    #[test]
    fn dev_dependencies_are_free_but_path_only() {
        assert!(with_edge("tuidao-boosting", "tuidao-trees", Some("dev"), "*").is_empty());
        let found = with_edge("tuidao", "tuidao-trees", Some("dev"), "^0.1.0");
        assert!(found[0].contains("a path and no version"));
    }

    #[test]
    fn a_crate_that_the_rule_names_must_exist() {
        assert_eq!(violations(&[]).len(), ONLY_CORE.len() + 1 + LAYERS.len());
    }

    #[test]
    fn faer_is_found_by_its_whole_name() {
        assert!(lists_faer("tuidao-trees v0.1.0\nfaer v0.24.0\n"));
        assert!(!lists_faer("tuidao-trees v0.1.0 (/home/faer)\nfaerie v1.0.0\n"));
    }
}
