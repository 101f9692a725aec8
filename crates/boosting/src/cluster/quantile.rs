//! Distributed selection: the exact weighted quantile of values that lie on many workers.
//!
//! Each worker sorts its values within a bracket, and summarises them as runs: first, last and
//! weight. The weight up to t is at least that of the runs that end by t, and at most that of those
//! that start by t. So the quantile lies between the places where the two bounds reach it, which is
//! the next bracket. It holds a few runs of each worker, and soon every run is one value.

use serde::{Deserialize, Serialize};
use tuidao_core::quantile::{TIE_TOLERANCE, weighted};

use crate::train::ValueCounts;

/// The most runs of one worker within a bracket.
const MAX_RUNS: usize = 256;

/// The least and the greatest value that the quantile may be.
pub type Bracket = [f64; 2];
pub const WHOLE_LINE: Bracket = [f64::NEG_INFINITY, f64::INFINITY];

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Run {
    first: f64,
    last: f64,
    weight: f64,
}

/// The runs of `pairs` of a value and a positive weight.
///
/// The values below the bracket become one run, at the greatest of them; those above, at the least.
pub fn summarise(pairs: &[(f64, f64)], [low, high]: Bracket) -> Vec<Run> {
    let ([mut below, mut above], mut within) = (WHOLE_LINE.map(|end| (end, 0.0)), Vec::new());
    for &(value, weight) in pairs {
        if value < low {
            below = (below.0.max(value), below.1 + weight);
        } else if value > high {
            above = (above.0.min(value), above.1 + weight);
        } else {
            within.push((value, weight));
        }
    }
    let ValueCounts(within) = ValueCounts::of_pairs(within);
    let run = |pairs: &[(f64, f64)]| Run {
        first: pairs[0].0,
        last: pairs[pairs.len() - 1].0,
        weight: pairs.iter().map(|pair| pair.1).sum(),
    };
    let runs = within.chunks(within.len().div_ceil(MAX_RUNS).max(1)).map(run);
    runs.chain([run(&[below]), run(&[above])]).filter(|run| run.weight > 0.0).collect()
}

/// What is known of a quantile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Estimate {
    Exact(f64),
    Within(Bracket),
}

/// What all workers' `runs` tell of the `alpha`-quantile.
pub fn refine(mut runs: Vec<Run>, alpha: f64) -> Estimate {
    if runs.iter().all(|run| run.first == run.last) {
        let mut pairs: Vec<_> = runs.iter().map(|run| (run.first, run.weight)).collect();
        return Estimate::Exact(weighted(&mut pairs, alpha));
    }
    let wanted = alpha * runs.iter().map(|run| run.weight).sum::<f64>() * (1.0 - TIE_TOLERANCE);
    let ends: [fn(&Run) -> f64; 2] = [|run| run.first, |run| run.last];
    Estimate::Within(ends.map(|end| {
        runs.sort_by(|a, b| end(a).total_cmp(&end(b)));
        let mut sum = 0.0;
        let short = runs.iter().take_while(|run| {
            sum += run.weight;
            sum < wanted
        });
        end(&runs[short.count().min(runs.len() - 1)])
    }))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(tuidao_contract::seeded(100))]

        #[test]
        fn it_finds_the_quantile_of_all_values_in_few_steps(
            workers in prop::collection::vec(prop::collection::vec((-5000..5000, 1..4), 0..2000), 1..5),
            tenths in 1..10,
        ) {
            let pair = |&(value, weight): &(i32, i32)| (f64::from(value), f64::from(weight));
            let workers: Vec<Vec<_>> = workers.iter().map(|w| w.iter().map(pair).collect()).collect();
            let (alpha, mut found) = (f64::from(tenths) / 10.0, Estimate::Within(WHOLE_LINE));
            for _ in 0..3 {
                let Estimate::Within(bracket) = found else { break };
                found = refine(workers.iter().flat_map(|pairs| summarise(pairs, bracket)).collect(), alpha);
            }
            prop_assert_eq!(found, Estimate::Exact(weighted(&mut workers.concat(), alpha)));
        }
    }
}
