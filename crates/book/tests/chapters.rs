//! Holds the book to what its programs do. Their own assertions compare each plain version with
//! the tuned one.

#[path = "../src/chapter.rs"]
mod chapter;

use std::fs;
use std::path::Path;
use std::process::Command;

use chapter::{Chapter, END_OF_OUTPUT, Line, stems};

/// The sections whose prose reports runs.
const REPORTS: [&str; 2] = ["## Worked example", "## How it fails"];

/// What is wrong with a run of `chapter` in `folder`.
fn faults(chapter: &Chapter, folder: &Path) -> Vec<String> {
    let mut program = Command::new(env!("CARGO_BIN_EXE_tuidao-book"));
    let run = program.arg(&chapter.name).current_dir(folder).output().unwrap();
    if !run.status.success() {
        return vec![format!(
            "{}.md fails: {}",
            chapter.name,
            String::from_utf8_lossy(&run.stderr)
        )];
    }
    let mut shown: Vec<(usize, String)> = Vec::new();
    for (number, line) in (1..).zip(chapter.lines()) {
        match line {
            Line::Open("output") => shown.push((number, String::new())),
            Line::Code("output", text) => shown.last_mut().unwrap().1 += &format!("{text}\n"),
            _ => {}
        }
    }
    // Nothing may be printed after the last block.
    shown.push((chapter.lines().count(), String::new()));
    let printed = String::from_utf8(run.stdout).unwrap();
    let pairs = shown.iter().zip(printed.split(END_OF_OUTPUT));
    pairs
        .filter(|((_, shown), printed)| shown != printed)
        .map(|((line, _), printed)| format!("{}.md:{line} should show:\n{printed}", chapter.name))
        .collect()
}

#[test]
fn chapters_pass_their_assertions_print_what_they_show_and_draw_every_figure() {
    let folder = tempfile::tempdir().unwrap();
    let figures = folder.path().join("figures");
    fs::create_dir(&figures).unwrap();
    let found: Vec<_> = Chapter::all().iter().flat_map(|c| faults(c, folder.path())).collect();
    assert!(found.is_empty(), "{}", found.join("\n"));
    assert_eq!(stems(&figures, ".svg"), stems(&chapter::folder().join("figures"), ".svg"));
}

fn numbers(text: &str) -> impl Iterator<Item = &str> {
    let runs = text.split(|c: char| !c.is_ascii_digit() && c != '.');
    runs.map(|run| run.trim_matches('.').trim_end_matches(".0")).filter(|number| number.len() > 1)
}

#[test]
fn numbers_quoted_from_a_run_stand_in_its_code_or_output() {
    for chapter in Chapter::all() {
        let (mut known, mut quoted, mut is_report) = (Vec::new(), Vec::new(), false);
        for line in chapter.lines() {
            match line {
                Line::Code("rust" | "output", text) => known.extend(numbers(text)),
                Line::Prose(text) if text.starts_with("## ") => is_report = REPORTS.contains(&text),
                Line::Prose(text) if is_report => quoted.extend(numbers(text)),
                _ => {}
            }
        }
        quoted.retain(|number| !known.contains(number));
        assert!(quoted.is_empty(), "no run of {}.md gives {quoted:?}", chapter.name);
    }
}

#[test]
fn no_block_escapes_the_run_by_its_language() {
    for chapter in Chapter::all() {
        for line in chapter.lines() {
            if let Line::Open(language) = line {
                let is_known = ["rust", "output", "text", "sh"].contains(&language);
                assert!(is_known, "{}.md has a block in {language:?}", chapter.name);
            }
        }
    }
}
