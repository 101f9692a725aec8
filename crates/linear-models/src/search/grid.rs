//! Candidates with their losses: which is best, and whether the grid has ended too early.

use tuidao_core::Result;
use tuidao_core::model::argmax;

use crate::model::AlphaSearch;

/// A loss that falls by a smaller share than this in a decade of α has levelled out.
const NEGLIGIBLE_GAIN: f64 = 1e-4;

/// From ridge's default start, so many more values reach 10^±49, which covers any units of x and of
/// the weights.
const MAX_FURTHER: usize = 48;

/// Values of α, or of C, for one L1 share, in order of size.
#[derive(Default)]
pub(super) struct Grid {
    pub l1_ratio: f64,
    pub alphas: Vec<f64>,
    /// For each α, the loss in each fold.
    pub losses: Vec<Vec<f64>>,
}

fn mean(folds: &[f64]) -> f64 {
    folds.iter().sum::<f64>() / folds.len() as f64
}

impl Grid {
    pub fn reverse(&mut self) {
        self.alphas.reverse();
        self.losses.reverse();
    }

    /// Goes on from the last α, by the ratio of the last two and `count` at a time, while it
    /// [ends too early](Self::ends_too_early) and there are `losses`.
    pub fn extend(
        &mut self,
        count: usize,
        losses: impl Fn(&[f64]) -> Result<Option<Vec<Vec<f64>>>>,
    ) -> Result<()> {
        for _ in 0..MAX_FURTHER / count {
            let &[.., before, last] = &self.alphas[..] else { break };
            let further = (1..=count as i32).map(|k| last * (last / before).powi(k));
            let further: Vec<f64> = further.filter(|alpha| alpha.is_normal()).collect();
            if further.is_empty() || !self.ends_too_early() {
                break;
            }
            let Some(losses) = losses(&further)? else { break };
            self.losses.extend(losses);
            self.alphas.extend(further);
        }
        Ok(())
    }

    /// Whether the last α is the best, and the loss may fall further beyond it.
    ///
    /// A small gain that is growing counts too, as penalties that are all far too weak, or far too
    /// strong, differ little among themselves.
    pub fn ends_too_early(&self) -> bool {
        let means: Vec<f64> = self.losses.iter().map(|folds| mean(folds)).collect();
        let last = means.len() - 1;
        if last == 0 || means[..last].iter().any(|&loss| loss <= means[last]) {
            return false;
        }
        let gain_per_decade = |k: usize| {
            (means[k - 1] - means[k]) / (self.alphas[k] / self.alphas[k - 1]).log10().abs()
        };
        let gain = gain_per_decade(last);
        gain > NEGLIGIBLE_GAIN * means[last] || last == 1 || gain > gain_per_decade(last - 1)
    }
}

/// The candidates of all `grids`. Of equally good ones, the first is the best.
///
/// `score` turns a mean loss into a score.
pub(super) fn choose(grids: Vec<Grid>, score: impl Fn(f64) -> f64) -> AlphaSearch {
    let (mut alphas, mut l1_ratios, mut losses) = (Vec::new(), Vec::new(), Vec::new());
    for grid in grids {
        alphas.extend(grid.alphas);
        losses.extend(grid.losses);
        l1_ratios.resize(alphas.len(), grid.l1_ratio);
    }
    let best = argmax(&losses.iter().map(|folds| -mean(folds)).collect::<Vec<f64>>());
    AlphaSearch { best_score: score(mean(&losses[best])), alphas, l1_ratios, losses, best }
}
