//! Repeats a piece of work, and measures its time and peak memory.
//!
//! `python/race/contender.py` times the Python peers by the same rules.

use std::fs;
use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

/// How often work is repeated. The driver sends the rules to every contender.
#[derive(Deserialize, Serialize)]
pub struct Rules {
    /// A first call shorter than this is a warm-up, and repeats go on until they have taken as long.
    pub short_seconds: f64,
    /// The fewest timed calls after a warm-up.
    pub short_runs: usize,
    /// The most timed calls.
    pub most_runs: usize,
    /// The timed calls of work that is not short.
    pub long_runs: usize,
    /// Work that is not short, and takes more seconds than this, is not repeated.
    pub once_above: Option<f64>,
}

/// What the clock measured.
#[derive(Clone, Deserialize, Serialize)]
pub struct Timing {
    /// The time of each timed call.
    pub seconds: Vec<f64>,
    /// How far the first call raised the resident size, where the system can tell.
    pub peak_bytes: Option<u64>,
}

pub(super) fn measure<T>(
    rules: &Rules,
    mut work: impl FnMut() -> Result<T>,
) -> Result<(T, Timing)> {
    let mut clocked = || {
        let start = Instant::now();
        let result = black_box(work());
        result.map(|result| (result, start.elapsed().as_secs_f64()))
    };
    // Writing 5 lowers the high-water mark to the present resident size.
    let before = fs::write("/proc/self/clear_refs", "5").ok().and_then(|()| high_water_mark());
    let (mut result, first) = clocked()?;
    let peak_bytes = before.and_then(|before| Some(high_water_mark()?.saturating_sub(before)));

    let short = first < rules.short_seconds;
    let mut seconds = if short { Vec::new() } else { vec![first] };
    let least = match rules.once_above {
        _ if short => rules.short_runs,
        Some(limit) if first > limit => 1,
        _ => rules.long_runs,
    };
    while seconds.len() < least
        || (seconds.iter().sum::<f64>() < rules.short_seconds && seconds.len() < rules.most_runs)
    {
        drop(result);
        let (next, time) = clocked()?;
        result = next;
        seconds.push(time);
    }
    Ok((result, Timing { seconds, peak_bytes }))
}

fn high_water_mark() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find(|line| line.starts_with("VmHWM:"))?;
    Some(1024 * line.split_whitespace().nth(1)?.parse::<u64>().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The number of calls made, and of those timed.
    fn counts(short_seconds: f64, once_above: Option<f64>) -> (usize, usize) {
        let rules = Rules { short_seconds, short_runs: 5, most_runs: 9, long_runs: 3, once_above };
        let mut calls = 0;
        let work = || {
            calls += 1;
            Ok(calls)
        };
        let (last, timing) = measure(&rules, work).unwrap();
        (last, timing.seconds.len())
    }

    #[test]
    fn short_work_is_warmed_up_and_repeated_more() {
        assert_eq!(counts(1e6, None), (10, 9));
        assert_eq!(counts(1e6, Some(-1.0)), (10, 9));
    }

    #[test]
    fn long_work_runs_three_times_unless_it_may_run_once() {
        assert_eq!(counts(0.0, None), (3, 3));
        assert_eq!(counts(0.0, Some(1e6)), (3, 3));
        assert_eq!(counts(0.0, Some(-1.0)), (1, 1));
    }
}
