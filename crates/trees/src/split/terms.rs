//! A node's rows, prepared once for the search in every feature.
//!
//! A node's loss is its weight times its impurity. Each row becomes a [`Term`], and the loss of any
//! set of rows follows from sums of their terms.

use crate::sample::{Criterion, Sample, Targets, total_weight};

/// Gains that differ by less than this share of their scale are ties.
const TIE_TOLERANCE: f64 = 1e-12;

/// A row's part in the sums of a loss, or that of several rows with one key.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Term {
    pub weight: f64,
    /// w(y − ȳ), or the bits of a number: of a class, or of a row of [`NodeTerms::deviations`].
    pub value: f64,
}

impl Term {
    #[inline(always)]
    pub fn of_class(weight: f64, class: usize) -> Self {
        Self { weight, value: f64::from_bits(class as u64) }
    }

    #[inline(always)]
    pub fn class(self) -> usize {
        self.value.to_bits() as usize
    }
}

impl std::ops::AddAssign for Term {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = Self { weight: self.weight + other.weight, value: self.value + other.value };
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Loss {
    /// Σ w(y − ȳ)². The Gini loss of two classes is twice this, with y = 0 or 1.
    #[default]
    Squares,
    /// The sum of that over this many targets.
    Several(usize),
    /// The impurity of this many classes, which are numbered afresh in each node.
    Classes(Criterion, usize),
}

/// A node's terms and totals. Weights and targets are rescaled by powers of two where needed, so
/// that their squares neither overflow nor underflow.
#[derive(Default)]
pub struct NodeTerms {
    pub terms: Vec<Term>,
    /// With several targets, w(y − ȳ) for each of them, row after row.
    pub deviations: Vec<f64>,
    pub kind: Loss,
    pub weight: f64,
    pub loss: f64,
    pub tolerance: f64,
    /// The factor from the user's weights to the rescaled ones.
    pub weight_scale: f64,
    /// The factor from rescaled losses back to the user's.
    pub loss_unit: f64,
    /// For each class, one more than its number in this node; all 0 between calls.
    numbers: Vec<u32>,
    /// The classes in this node, and their weights.
    pub classes: Vec<(u32, f64)>,
    /// The number of rows of each.
    pub class_counts: Vec<usize>,
}

impl NodeTerms {
    /// Takes all but the terms from `other`.
    pub fn copy_totals(&mut self, other: &Self) {
        let Self { kind, weight, loss, tolerance, weight_scale, loss_unit, .. } = *other;
        (self.kind, self.weight, self.loss, self.tolerance) = (kind, weight, loss, tolerance);
        (self.weight_scale, self.loss_unit) = (weight_scale, loss_unit);
        self.classes.clone_from(&other.classes);
    }

    /// Fills in `class_counts`, which only sparse features need.
    pub fn count_classes(&mut self) {
        self.class_counts.clear();
        if let Loss::Classes(_, count) = self.kind {
            self.class_counts.resize(count, 0);
            self.terms.iter().for_each(|term| self.class_counts[term.class()] += 1);
        }
    }

    /// Computes the terms of `samples`. Returns false if they all have the same target.
    pub fn prepare(&mut self, samples: &[Sample], targets: Targets) -> bool {
        match targets {
            Targets::Values(y) => self.centre(samples, 1.0, |sample| y[sample.row as usize]),
            Targets::Several { values, width } => self.centre_several(samples, values, width),
            Targets::Classes { count: 2, criterion: Criterion::Gini, .. } => {
                self.centre(samples, 2.0, |sample| f64::from(sample.class))
            }
            Targets::Classes { count, criterion, .. } => {
                self.number_classes(samples, count);
                match (self.classes.len(), criterion) {
                    (1, _) => false,
                    (2, Criterion::Gini) => {
                        let first = samples[0].class;
                        self.centre(samples, 2.0, |sample| f64::from(sample.class != first))
                    }
                    _ => {
                        self.sum_class_loss(criterion);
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
        let (mut weight, mut sum, mut largest_offset) = (0.0, 0.0, 0);
        for (term, sample) in self.terms.iter_mut().zip(samples) {
            let offset = y(sample) - origin;
            *term = Term { weight: sample.weight, value: offset };
            weight += sample.weight;
            sum += sample.weight * offset;
            largest_offset = offset.abs().to_bits().max(largest_offset);
        }
        if largest_offset == 0 {
            return false;
        }
        let (weight_scale, y_scale) =
            (safe_scale(weight), safe_scale(f64::from_bits(largest_offset)));
        let (mean, mut loss) = (sum / weight, 0.0);
        for term in &mut self.terms {
            let (weight, deviation) = (term.weight * weight_scale, (term.value - mean) * y_scale);
            *term = Term { weight, value: weight * deviation };
            loss += term.value * deviation;
        }
        (self.kind, self.weight, self.loss) = (Loss::Squares, weight * weight_scale, loss);
        (self.tolerance, self.weight_scale) = (TIE_TOLERANCE * loss, weight_scale);
        self.loss_unit = factor / (weight_scale * y_scale * y_scale);
        true
    }

    /// Makes the terms (w, place) and their deviations. The user's loss is the mean over the targets.
    fn centre_several(&mut self, samples: &[Sample], values: &[f64], width: usize) -> bool {
        let targets = |sample: &Sample| &values[sample.row as usize * width..][..width];
        let (origin, weight) = (targets(&samples[0]), total_weight(samples));
        let (mut means, mut largest_offset) = (vec![0.0; width], 0.0_f64);
        self.deviations.resize(samples.len() * width, 0.0);
        for (offsets, sample) in self.deviations.chunks_exact_mut(width).zip(samples) {
            let share = sample.weight / weight;
            for (k, y) in targets(sample).iter().enumerate() {
                offsets[k] = y - origin[k];
                means[k] += share * offsets[k];
                largest_offset = largest_offset.max(offsets[k].abs());
            }
        }
        if largest_offset == 0.0 {
            return false;
        }
        let (weight_scale, y_scale, mut loss) =
            (safe_scale(weight), safe_scale(largest_offset), 0.0);
        self.terms.clear();
        for (offsets, sample) in self.deviations.chunks_exact_mut(width).zip(samples) {
            let weight = sample.weight * weight_scale;
            self.terms.push(Term::of_class(weight, self.terms.len()));
            for (offset, mean) in offsets.iter_mut().zip(&means) {
                let deviation = (*offset - mean) * y_scale;
                *offset = weight * deviation;
                loss += *offset * deviation;
            }
        }
        (self.kind, self.weight, self.loss) = (Loss::Several(width), weight * weight_scale, loss);
        (self.tolerance, self.weight_scale) = (TIE_TOLERANCE * loss, weight_scale);
        self.loss_unit = 1.0 / (width as f64 * weight_scale * y_scale * y_scale);
        true
    }

    /// The deviations of `term` in each of `width` targets.
    #[inline(always)]
    pub fn deviations_of(&self, term: Term, width: usize) -> &[f64] {
        &self.deviations[term.class() * width..][..width]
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

    fn sum_class_loss(&mut self, criterion: Criterion) {
        let total: f64 = self.classes.iter().map(|(_, weight)| weight).sum();
        let scale = safe_scale(total);
        if scale != 1.0 {
            self.terms.iter_mut().for_each(|term| term.weight *= scale);
        }
        let shares = self.classes.iter().map(|(_, weight)| [weight / total]);
        self.weight = total * scale;
        self.loss = self.weight * shares.map(|share| criterion.impurity(share)).sum::<f64>();
        // Entropy subtracts sums of the size of the weight, so its rounding error does not shrink
        // with the loss.
        let cancelled = if criterion == Criterion::Entropy { self.weight } else { 0.0 };
        self.tolerance = TIE_TOLERANCE * self.loss + 64.0 * f64::EPSILON * cancelled;
        self.kind = Loss::Classes(criterion, self.classes.len());
        (self.weight_scale, self.loss_unit) = (scale, 1.0 / scale);
    }
}

/// A power of two that brings `size` near 1, or just 1 if it is of an ordinary size already.
fn safe_scale(size: f64) -> f64 {
    if (1e-12..1e12).contains(&size) {
        return 1.0;
    }
    // Mirroring the exponent about its bias, 1023, gives the reciprocal.
    let exponent = (size.to_bits() >> 52).clamp(2, 2044);
    f64::from_bits((2046 - exponent) << 52)
}
