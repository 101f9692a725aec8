//! What acting on the held-out predictions would achieve: precision, recall, lift and calibration.
//!
//! Every share counts the rows by their weights.

use crate::scores::HeldOutPredictions;

/// Some rows that are picked for a class, by weight.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Selection {
    pub picked: f64,
    /// Those of the picked rows that have the class.
    pub hits: f64,
    /// All rows of the class, and all rows.
    pub actual: f64,
    pub total: f64,
}

impl Selection {
    /// `None` if nothing is picked.
    pub fn precision(&self) -> Option<f64> {
        (self.picked > 0.0).then(|| self.hits / self.picked)
    }

    /// `None` if no row has the class.
    pub fn recall(&self) -> Option<f64> {
        (self.actual > 0.0).then(|| self.hits / self.actual)
    }

    /// How many times as common the class is among the picked rows as among all.
    pub fn lift(&self) -> Option<f64> {
        Some(self.precision()? / self.prevalence()).filter(|lift| lift.is_finite())
    }

    pub fn prevalence(&self) -> f64 {
        self.actual / self.total
    }
}

/// For each class, the rows for which it is predicted.
pub(crate) fn by_class(rows: &HeldOutPredictions, n_classes: usize) -> Vec<Selection> {
    let mut classes =
        vec![Selection { total: rows.weights.iter().sum(), ..Selection::default() }; n_classes];
    for ((&y, &weight), prediction) in rows.y.iter().zip(&rows.weights).zip(&rows.predictions) {
        classes[y as usize].actual += weight;
        classes[prediction.value as usize].picked += weight;
        classes[y as usize].hits += if y == prediction.value { weight } else { 0.0 };
    }
    classes
}

/// Rows of one predicted score, with their weight and the weighted sum of what happened.
#[derive(Clone, Copy, Debug)]
struct Tie {
    score: f64,
    weight: f64,
    outcome: f64,
}

/// A group of rows with similar scores: its mean score and its mean outcome.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bin {
    pub predicted: f64,
    pub actual: f64,
    pub share: f64,
}

/// Held-out rows from the highest score down.
pub(crate) struct Ranking {
    ties: Vec<Tie>,
    weight: f64,
    outcome: f64,
}

impl Ranking {
    /// By the probability of the `positive` one of two classes, or else by that of the predicted class.
    pub fn of_classes(rows: &HeldOutPredictions, positive: Option<usize>) -> Self {
        Self::new((0..rows.y.len()).map(|row| {
            let (predicted, weight) = (rows.predictions[row], rows.weights[row]);
            let class = positive.map_or(predicted.value, |class| class as f64);
            let score =
                if class == predicted.value { predicted.rate } else { 1.0 - predicted.rate };
            Tie { score, weight, outcome: if rows.y[row] == class { weight } else { 0.0 } }
        }))
    }

    /// By the prediction for an exposure of 1. A row weighs as much as its exposure.
    pub fn of_rates(rows: &HeldOutPredictions) -> Self {
        Self::new((0..rows.y.len()).map(|row| {
            let (predicted, weight) = (rows.predictions[row], rows.weights[row]);
            let exposure =
                if predicted.rate == 0.0 { 1.0 } else { predicted.value / predicted.rate };
            Tie { score: predicted.rate, weight: weight * exposure, outcome: weight * rows.y[row] }
        }))
    }

    fn new(rows: impl Iterator<Item = Tie>) -> Self {
        let mut ties: Vec<Tie> = rows.collect();
        ties.sort_by(|a, b| b.score.total_cmp(&a.score));
        ties.dedup_by(|next, kept| {
            if next.score == kept.score {
                (kept.weight, kept.outcome) =
                    (kept.weight + next.weight, kept.outcome + next.outcome);
            }
            next.score == kept.score
        });
        let (weight, outcome) =
            (ties.iter().map(|it| it.weight).sum(), ties.iter().map(|it| it.outcome).sum());
        Self { ties, weight, outcome }
    }

    fn nothing(&self) -> Selection {
        Selection { actual: self.outcome, total: self.weight, ..Selection::default() }
    }

    /// The rows whose score is at least `threshold`.
    pub fn at_least(&self, threshold: f64) -> Selection {
        let ties = self.ties.iter().take_while(|tie| tie.score >= threshold);
        ties.fold(self.nothing(), |sum, tie| Selection {
            picked: sum.picked + tie.weight,
            hits: sum.hits + tie.outcome,
            ..sum
        })
    }

    /// The `share` of the rows with the highest scores. Rows of one score count in proportion.
    pub fn top(&self, share: f64) -> Selection {
        self.ties.iter().fold(self.nothing(), |sum, tie| {
            let taken = (share * self.weight - sum.picked).clamp(0.0, tie.weight);
            Selection {
                picked: sum.picked + taken,
                hits: sum.hits + tie.outcome * taken / tie.weight,
                ..sum
            }
        })
    }

    /// Up to `count` groups of about equal weight, from the highest scores down.
    pub fn bins(&self, count: usize) -> Vec<Bin> {
        let (mut sums, mut above) = (vec![(0.0, 0.0, 0.0); count], 0.0);
        for tie in &self.ties {
            let sum = &mut sums[(((above + tie.weight / 2.0) / self.weight * count as f64)
                as usize)
                .min(count - 1)];
            *sum = (sum.0 + tie.weight, sum.1 + tie.weight * tie.score, sum.2 + tie.outcome);
            above += tie.weight;
        }
        let bin = |(weight, score, outcome): (f64, f64, f64)| Bin {
            predicted: score / weight,
            actual: outcome / weight,
            share: weight / self.weight,
        };
        sums.into_iter().filter(|sum| sum.0 > 0.0).map(bin).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scores::Prediction;

    #[test]
    fn selections_and_bins_are_those_counted_by_hand() {
        let predictions = [0.9, 0.7, 0.7, 0.2].map(|p: f64| Prediction {
            value: f64::from(p > 0.5),
            rate: p.max(1.0 - p),
            ..Prediction::default()
        });
        let rows = HeldOutPredictions::new(
            &[1.0, 0.0, 1.0, 0.0],
            Some(&[1.0, 1.0, 2.0, 4.0]),
            predictions.into(),
        );
        let ranking = Ranking::of_classes(&rows, Some(1));
        for picked in [by_class(&rows, 2)[1], ranking.at_least(0.7)] {
            assert_eq!(
                [picked.precision(), picked.recall(), picked.lift()],
                [0.75, 1.0, 2.0].map(Some)
            );
        }
        assert_eq!(ranking.top(0.25).hits, 1.0 + 2.0 / 3.0);
        assert_eq!(ranking.at_least(0.95).precision(), None);
        let bins = ranking.bins(2);
        assert!(
            (bins[0].predicted - 0.75).abs() < 1e-15
                && (bins[0].actual, bins[1].actual) == (0.75, 0.0)
        );
        assert_eq!(Ranking::of_classes(&rows, Some(0)).at_least(0.5).recall(), Some(0.8));
    }
}
