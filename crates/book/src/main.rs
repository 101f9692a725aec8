//! Runs the chapters that are named, or all. They save their figures under `figures/`.

use std::error::Error;

type Program = fn() -> Result<(), Box<dyn Error>>;

/// Each chapter's name and program, which `build.rs` takes from `docs/book`.
#[allow(clippy::needless_range_loop, reason = "the plain versions index as their formulas do")]
const CHAPTERS: &[(&str, Program)] = include!(concat!(env!("OUT_DIR"), "/chapters.rs"));

fn main() -> Result<(), Box<dyn Error>> {
    let names: Vec<String> = std::env::args().skip(1).collect();
    if names.is_empty() {
        return CHAPTERS.iter().try_for_each(|(_, program)| program());
    }
    names.iter().try_for_each(|name| match CHAPTERS.iter().find(|(own, _)| own == name) {
        Some((_, program)) => program(),
        None => Err(format!("docs/book has no chapter {name}.md").into()),
    })
}
