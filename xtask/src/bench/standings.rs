//! The results of one row, and the verdict on them.

use std::fmt::Write;

use serde::Deserialize;

use super::OURS;
use super::contender::Reply;

/// The scorer's judgement of one result.
#[derive(Deserialize)]
pub struct Quality {
    pub text: String,
    pub worse: bool,
}

/// A contender that ran and was scored.
pub struct Finish {
    /// The median over the runs.
    pub seconds: f64,
    pub runs: usize,
    pub peak_bytes: Option<u64>,
    pub version: String,
    pub quality: Quality,
}

impl Finish {
    /// `calls` is the number of calls that each of the reply's times covers.
    pub fn new(reply: Reply, calls: usize, quality: Quality) -> Self {
        let mut times = reply.timing.seconds;
        times.sort_by(f64::total_cmp);
        let runs = times.len();
        let seconds = times[(runs - 1) / 2].midpoint(times[runs / 2]) / calls as f64;
        Self { seconds, runs, peak_bytes: reply.timing.peak_bytes, version: reply.version, quality }
    }

    /// Three significant digits, in the unit that suits.
    pub fn time(&self) -> String {
        let (value, unit) = match self.seconds {
            seconds if seconds >= 1.0 => (seconds, "s"),
            seconds if seconds >= 1e-3 => (seconds * 1e3, "ms"),
            seconds => (seconds * 1e6, "µs"),
        };
        let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
        format!("{value:.decimals$} {unit}")
    }

    pub fn repeats(&self) -> String {
        if self.runs == 1 { "once".into() } else { format!("{} runs", self.runs) }
    }

    pub fn memory(&self) -> String {
        self.peak_bytes.map_or(String::new(), |bytes| format!("{:.1} MB", bytes as f64 / 1e6))
    }

    pub fn judgement(&self) -> String {
        format!("{}{}", self.quality.text, if self.quality.worse { " (worse)" } else { "" })
    }
}

/// What became of a contender.
pub enum Outcome {
    Finished(Finish),
    /// It could not be installed, or has no entry for the row.
    Missing(String),
    /// It crashed, ran out of time, or saved nothing that could be scored.
    Failed(String),
}

/// Every contender's outcome on one row.
pub struct Standings {
    pub row: String,
    pub expected_fastest: String,
    pub target: f64,
    pub outcomes: Vec<(String, Outcome)>,
}

impl Standings {
    pub fn outcome(&self, contender: &str) -> Option<&Outcome> {
        self.outcomes.iter().find(|(name, _)| name == contender).map(|(_, outcome)| outcome)
    }

    pub fn finish(&self, contender: &str) -> Option<&Finish> {
        match self.outcome(contender)? {
            Outcome::Finished(finish) => Some(finish),
            _ => None,
        }
    }

    /// The peer to beat. A worse result is no match for ours and does not count, except that the
    /// expected peer always does: the target was set against it.
    pub fn fastest_peer(&self) -> Option<(&str, &Finish)> {
        self.outcomes
            .iter()
            .filter_map(|(name, _)| Some((name.as_str(), self.finish(name)?)))
            .filter(|(name, _)| *name != OURS)
            .filter(|(name, finish)| !finish.quality.worse || *name == self.expected_fastest)
            .min_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds))
    }

    /// The fastest peer's time over ours.
    pub fn ratio(&self) -> Option<f64> {
        Some(self.fastest_peer()?.1.seconds / self.finish(OURS)?.seconds)
    }

    pub fn verdict(&self) -> &'static str {
        match (self.finish(OURS), self.finish(&self.expected_fastest)) {
            (None, _) => "no tuidao result",
            (Some(ours), _) if ours.quality.worse => "worse result",
            (_, None) => "unverified",
            _ if self.ratio().is_some_and(|ratio| ratio >= self.target) => "met",
            _ => "missed",
        }
    }

    /// The lines for the terminal. Targets hold for the full data, so `quick` gives no verdict.
    pub fn text(&self, quick: bool) -> String {
        let mut text = String::new();
        for (name, outcome) in &self.outcomes {
            let _ = match outcome {
                Outcome::Missing(why) => writeln!(text, "  {name:<20} missing: {why}"),
                Outcome::Failed(why) => writeln!(text, "  {name:<20} failed: {why}"),
                Outcome::Finished(finish) => writeln!(
                    text,
                    "  {:<20} {:>8} {:>8} {:>10}  {}",
                    format!("{name} {}", finish.version),
                    finish.time(),
                    finish.repeats(),
                    finish.memory(),
                    finish.judgement(),
                ),
            };
        }
        let mut summary = Vec::new();
        if let (Some(ratio), Some((peer, _))) = (self.ratio(), self.fastest_peer()) {
            summary.push(format!("ratio {ratio:.2}× against {peer}"));
        }
        if !quick {
            summary.push(format!("target {}×: {}", self.target, self.verdict()));
        }
        if !summary.is_empty() {
            let _ = writeln!(text, "  {}", summary.join(", "));
        }
        text
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::bench::contender::Timing;

    fn finish(seconds: &[f64], calls: usize, worse: bool) -> Finish {
        let timing = Timing { seconds: seconds.into(), peak_bytes: Some(2_500_000) };
        let quality = Quality { text: "AUC 0.9".into(), worse };
        Finish::new(Reply { timing, version: "1.0".into() }, calls, quality)
    }

    /// A row with a target of 2 against the peer `a`, from (name, seconds, worse).
    pub fn standings(row: &str, results: &[(&str, f64, bool)]) -> Standings {
        let outcome = |&(name, seconds, worse): &(&str, f64, bool)| {
            (name.to_owned(), Outcome::Finished(finish(&[seconds], 1, worse)))
        };
        let outcomes = results.iter().map(outcome).collect();
        Standings { row: row.into(), expected_fastest: "a".into(), target: 2.0, outcomes }
    }

    #[test]
    fn the_time_is_the_median_per_call() {
        assert_eq!(finish(&[9.0, 1.0, 2.0], 1, false).time(), "2.00 s");
        assert_eq!(finish(&[0.9, 0.1, 0.2, 0.3], 1, false).time(), "250 ms");
        assert_eq!(finish(&[0.014], 1000, false).time(), "14.0 µs");
    }

    #[test]
    fn the_ratio_is_against_whichever_peer_was_fastest() {
        let row = standings("r", &[(OURS, 1.0, false), ("a", 3.0, false), ("b", 1.5, false)]);
        assert_eq!((row.ratio(), row.verdict()), (Some(1.5), "missed"));
    }

    #[test]
    fn a_worse_peer_counts_only_if_it_is_the_expected_one() {
        let row = standings("r", &[(OURS, 1.0, false), ("a", 3.0, true), ("b", 1.5, true)]);
        assert_eq!((row.ratio(), row.verdict()), (Some(3.0), "met"));
    }

    #[test]
    fn speed_alone_does_not_meet_a_target() {
        let verdict = |results| standings("r", results).verdict();
        assert_eq!(verdict(&[(OURS, 1.0, true), ("a", 9.0, false)]), "worse result");
        assert_eq!(verdict(&[(OURS, 1.0, false), ("b", 9.0, false)]), "unverified");
        assert_eq!(verdict(&[("a", 9.0, false)]), "no tuidao result");
    }
}
