//! Classes whose rows all weigh 0. The solvers fit the other, active classes as if those rows were not
//! there. The model still has every class, and gives an inactive one the probability 0.

use tuidao_core::Weights;
use tuidao_core::label::class_totals;

use crate::affine::Affine;

/// How far an inactive class's score lies below the mean of the others. Its exponential underflows to
/// exactly 0, and yet scores and intercepts stay finite.
const INACTIVE_MARGIN: f64 = 1000.0;

pub(super) struct ActiveClasses {
    /// The classes that have weight, in order. There is at least one.
    indices: Vec<usize>,
    n_classes: usize,
}

impl ActiveClasses {
    /// From each class's Σw.
    pub fn new(totals: &[f64]) -> Self {
        Self {
            indices: (0..totals.len()).filter(|&k| totals[k] > 0.0).collect(),
            n_classes: totals.len(),
        }
    }

    /// Finds the active classes of `y`, and replaces each class by its [`position`](Self::position).
    pub fn renumber(y: &mut [u32], n_classes: usize, weights: &Weights) -> Self {
        if weights.n_positive() == y.len() {
            return Self { indices: (0..n_classes).collect(), n_classes };
        }
        let active = Self::new(&class_totals(y, n_classes, weights));
        y.iter_mut().for_each(|class| *class = active.position(*class as usize));
        active
    }

    pub fn len(&self) -> usize {
        self.indices.len()
    }

    pub fn indices(&self) -> &[usize] {
        &self.indices
    }

    /// The place of `class` among the active ones. An inactive one gets 0, as its rows do not count.
    pub fn position(&self, class: usize) -> u32 {
        self.indices.binary_search(&class).unwrap_or(0) as u32
    }

    /// The scores of all classes, from those of the active ones. A lone active class has one score.
    pub fn expand_scores(&self, mut scores: Vec<Affine>) -> Vec<Affine> {
        if self.len() == self.n_classes {
            return scores;
        }
        let zero = Affine::constant(&scores[0].centre, 0.0);
        if self.n_classes == 2 {
            let sign = if self.indices == [1] { 1.0 } else { -1.0 };
            return vec![Affine::constant(&zero.centre, sign * INACTIVE_MARGIN)];
        }
        if self.len() == 2 {
            // The log odds become two scores that sum to zero.
            scores = [-0.5, 0.5].map(|half| zero.plus(half, &scores[0])).into();
        }
        let share = 1.0 / scores.len() as f64;
        let mut inactive = scores.iter().fold(zero, |mean, score| mean.plus(share, score));
        inactive.add_constant(-INACTIVE_MARGIN);
        let mut all = vec![inactive; self.n_classes];
        self.indices.iter().zip(scores).for_each(|(&class, score)| all[class] = score);
        all
    }

    /// The inverse of [`expand_scores`](Self::expand_scores), for two active classes or more.
    pub fn select_scores(&self, scores: &[Affine]) -> Vec<Affine> {
        match self.indices[..] {
            _ if self.len() == self.n_classes => scores.to_vec(),
            [first, second] => vec![scores[second].plus(-1.0, &scores[first])],
            _ => self.indices.iter().map(|&class| scores[class].clone()).collect(),
        }
    }
}
