//! Records a row's standings in the two tables of `docs/benchmarks.md`.
//!
//! Each line names its row and carries its own hardware or version, so lines from different runs
//! can stand side by side.

use std::fs;

use anyhow::{Context, Result};

use super::OURS;
use super::standings::{Finish, Outcome, Standings};

/// Replaces this row's lines and keeps the others. `order` lists every row that exists.
pub fn record(standings: &Standings, machine: &str, order: &[&str]) -> Result<()> {
    let path = crate::workspace_root().join("docs/benchmarks.md");
    let context = || format!("cannot update {}", path.display());
    let page = fs::read_to_string(&path).with_context(context)?;
    let page = updated(&page, standings, machine, order).with_context(context)?;
    fs::write(&path, page).with_context(context)
}

/// The processor, its widest vector instructions, and the threads in use.
pub fn machine(threads: usize) -> String {
    let info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let field = |name| info.lines().find(|line| line.starts_with(name))?.split_once(':');
    let processor = field("model name").map(|(_, model)| model.trim().to_owned()).or_else(|| {
        let mut sysctl = std::process::Command::new("sysctl");
        let output = sysctl.args(["-n", "machdep.cpu.brand_string"]).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    });
    let has = |flag| field("flags").is_some_and(|(_, all)| all.split(' ').any(|f| f == flag));
    let vectors = [("avx512f", ", AVX-512"), ("avx2", ", AVX2")].into_iter().find(|v| has(v.0));
    // A virtual machine may name only the brand. The family and model then tell the generation.
    let model = field("cpu family").zip(field("model")).map(|((_, family), (_, model))| {
        format!(" (family {}, model {})", family.trim(), model.trim())
    });
    format!(
        "{}{}{}, {threads} thread{}",
        processor.as_deref().unwrap_or(std::env::consts::ARCH),
        model.unwrap_or_default(),
        vectors.map_or("", |(_, name)| name),
        if threads == 1 { "" } else { "s" },
    )
}

fn updated(page: &str, standings: &Standings, machine: &str, order: &[&str]) -> Result<String> {
    let row = &standings.row;
    let summary = [
        standings.finish(OURS).map(Finish::time).unwrap_or_default(),
        standings.fastest_peer().map(|(n, f)| format!("{n} {}", f.time())).unwrap_or_default(),
        standings.ratio().map(|ratio| format!("{ratio:.2}×")).unwrap_or_default(),
        format!("{}×", standings.target),
        standings.verdict().to_owned(),
        machine.to_owned(),
    ];
    let page = replace(page, "summary", row, vec![line(row, &summary)], order)?;

    let details = standings.outcomes.iter().map(|(name, outcome)| {
        let absent = |word: &str| [name, word, "", "", ""].map(str::to_owned);
        let cells = match outcome {
            Outcome::Missing(_) => absent("missing"),
            Outcome::Failed(why) if why.starts_with("stopped after") => absent(why),
            Outcome::Failed(_) => absent("failed"),
            Outcome::Finished(f) => {
                [format!("{name} {}", f.version), f.time(), f.repeats(), f.memory(), f.judgement()]
            }
        };
        line(row, &cells)
    });
    replace(&page, "details", row, details.collect(), order)
}

fn line(row: &str, cells: &[String]) -> String {
    format!("| `{row}` | {} |", cells.join(" | "))
}

/// Swaps the lines of `row` in the table between the markers named `table`.
fn replace(page: &str, table: &str, row: &str, new: Vec<String>, order: &[&str]) -> Result<String> {
    let (open, close) = (format!("<!-- {table}:start -->"), format!("<!-- {table}:end -->"));
    let (before, rest) = page.split_once(&open).with_context(|| format!("{open} is gone"))?;
    let (body, after) = rest.split_once(&close).with_context(|| format!("{close} is gone"))?;

    fn row_of(line: &str) -> Option<&str> {
        Some(line.strip_prefix("| `")?.split_once('`')?.0)
    }
    let old = body.trim().lines();
    let mut lines: Vec<&str> = old.clone().filter(|line| row_of(line).is_none()).collect();
    for &name in order {
        if name == row {
            lines.extend(new.iter().map(String::as_str));
        } else {
            lines.extend(old.clone().filter(|line| row_of(line) == Some(name)));
        }
    }
    Ok(format!("{before}{open}\n\n{}\n\n{close}{after}", lines.join("\n")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::standings::tests::standings;

    const PAGE: &str = "top\n<!-- summary:start -->\n| Row |\n|---|\n<!-- summary:end -->\n\
                        <!-- details:start -->\n| Row |\n|---|\n<!-- details:end -->\nbottom\n";

    fn with(page: &str, row: &str, seconds: f64) -> String {
        let results = standings(row, &[(OURS, seconds, false), ("a", 6.0, true)]);
        updated(page, &results, "chip", &["pca", "pca-tall"]).unwrap()
    }

    #[test]
    fn a_run_replaces_its_own_lines_and_keeps_the_rest_in_order() {
        let page = with(&with(&with(PAGE, "pca-tall", 2.0), "pca", 1.0), "pca", 4.0);
        assert_eq!(page, with(&with(PAGE, "pca", 4.0), "pca-tall", 2.0));
        assert!(page.starts_with("top\n") && page.ends_with("\nbottom\n"));
        assert!(page.contains(
            "|---|\n| `pca` | 4.00 s | a 6.00 s | 1.50× | 2× | missed | chip |\n\
             | `pca-tall` | 2.00 s | a 6.00 s | 3.00× | 2× | met | chip |\n"
        ));
        assert!(page.contains("| `pca` | a 1.0 | 6.00 s | once | 2.5 MB | AUC 0.9 (worse) |\n"));
    }

    #[test]
    fn a_page_without_markers_is_refused() {
        assert!(updated("text", &standings("pca", &[]), "chip", &["pca"]).is_err());
    }

    #[test]
    fn the_real_page_has_its_markers() {
        let page = fs::read_to_string(crate::workspace_root().join("docs/benchmarks.md")).unwrap();
        assert!(with(&page, "pca", 1.0).contains("| 6.00× | 2× | met | chip |"));
    }
}
