//! A node's rows, prepared once for the search in every feature.
//!
//! A node's loss is its weight times its impurity. Each row becomes a [`Term`], and the loss of any
//! set of rows follows from sums of their terms.

use super::line::Term;
use crate::sample::{Criterion, Goal, Sample};

/// Gains that differ by less than this share of their scale are ties.
const ROUNDING: f64 = 1e-12;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Loss {
    /// Σ w(y − ȳ)². The Gini loss of two classes is twice this, with y = 0 or 1.
    #[default]
    Squares,
    /// The impurity of this many classes, which are numbered afresh in each node.
    Classes(Criterion, usize),
}

/// Weights, losses and gains are in the node's own units, in which squares stay in range.
#[derive(Default)]
pub struct Node {
    pub terms: Vec<Term>,
    pub kind: Loss,
    pub weight: f64,
    pub loss: f64,
    pub tolerance: f64,
    /// The node's weights over the user's.
    pub weight_scale: f64,
    /// The user's losses over the node's.
    pub loss_unit: f64,
    /// For each class, one more than its number in this node; all 0 between calls.
    numbers: Vec<u32>,
    /// The classes in this node, and their weights.
    pub classes: Vec<(u32, f64)>,
}

impl Node {
    /// Takes on `samples`. Returns false if they all have the same target.
    pub fn prepare(&mut self, samples: &[Sample], goal: Goal) -> bool {
        match goal {
            Goal::Numbers(y) => self.centre(samples, 1.0, |sample| y[sample.row as usize]),
            Goal::Classes { count: 2, criterion: Criterion::Gini, .. } => {
                self.centre(samples, 2.0, |sample| f64::from(sample.class))
            }
            Goal::Classes { count, criterion, .. } => {
                self.number_classes(samples, count);
                match (self.classes.len(), criterion) {
                    (1, _) => false,
                    (2, Criterion::Gini) => {
                        let first = samples[0].class;
                        self.centre(samples, 2.0, |sample| f64::from(sample.class != first))
                    }
                    _ => {
                        self.weigh_classes(criterion);
                        true
                    }
                }
            }
        }
    }

    /// Makes the terms (w, w(y − ȳ)). Subtracting one of the targets first removes any offset.
    fn centre(&mut self, samples: &[Sample], factor: f64, y: impl Fn(&Sample) -> f64) -> bool {
        let origin = y(&samples[0]);
        self.terms.resize(samples.len(), Term::default());
        let (mut weight, mut sum, mut reach) = (0.0, 0.0, 0);
        for (term, sample) in self.terms.iter_mut().zip(samples) {
            let offset = y(sample) - origin;
            *term = Term { weight: sample.weight, value: offset };
            weight += sample.weight;
            sum += sample.weight * offset;
            reach = offset.abs().to_bits().max(reach);
        }
        if reach == 0 {
            return false;
        }
        let (weight_scale, y_scale) = (safe_scale(weight), safe_scale(f64::from_bits(reach)));
        let (mean, mut loss) = (sum / weight, 0.0);
        for term in &mut self.terms {
            let (weight, deviation) = (term.weight * weight_scale, (term.value - mean) * y_scale);
            *term = Term { weight, value: weight * deviation };
            loss += term.value * deviation;
        }
        (self.kind, self.weight, self.loss) = (Loss::Squares, weight * weight_scale, loss);
        (self.tolerance, self.weight_scale) = (ROUNDING * loss, weight_scale);
        self.loss_unit = factor / (weight_scale * y_scale * y_scale);
        true
    }

    /// Makes the terms (w, class).
    fn number_classes(&mut self, samples: &[Sample], count: usize) {
        let Self { terms, numbers, classes, .. } = self;
        numbers.resize(count, 0);
        terms.clear();
        classes.clear();
        terms.extend(samples.iter().map(|sample| {
            let number = &mut numbers[sample.class as usize];
            if *number == 0 {
                classes.push((sample.class, 0.0));
                *number = classes.len() as u32;
            }
            classes[*number as usize - 1].1 += sample.weight;
            Term::of_class(sample.weight, *number as usize - 1)
        }));
        classes.iter().for_each(|&(class, _)| numbers[class as usize] = 0);
    }

    fn weigh_classes(&mut self, criterion: Criterion) {
        let total: f64 = self.classes.iter().map(|(_, weight)| weight).sum();
        let scale = safe_scale(total);
        if scale != 1.0 {
            self.terms.iter_mut().for_each(|term| term.weight *= scale);
        }
        let shares = self.classes.iter().map(|(_, weight)| [weight / total]);
        self.weight = total * scale;
        self.loss = self.weight * shares.map(|share| criterion.impurity(share)).sum::<f64>();
        // An entropy is a difference of sums that exceed the weight, however pure the node.
        let cancelled = if criterion == Criterion::Entropy { self.weight } else { 0.0 };
        self.tolerance = ROUNDING * self.loss + 64.0 * f64::EPSILON * cancelled;
        self.kind = Loss::Classes(criterion, self.classes.len());
        (self.weight_scale, self.loss_unit) = (scale, 1.0 / scale);
    }
}

/// A power of two that brings `size` near 1, or just 1 if it is of an ordinary size already.
fn safe_scale(size: f64) -> f64 {
    if (1e-12..1e12).contains(&size) {
        return 1.0;
    }
    let exponent = (size.to_bits() >> 52).clamp(2, 2044);
    f64::from_bits((2046 - exponent) << 52)
}
