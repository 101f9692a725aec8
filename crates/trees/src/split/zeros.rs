//! A node's terms in a sparse feature, where all rows at zero count as one.
//!
//! No cut can part rows of one value. So the zeros become one term, or one for each class, whose sums
//! are the node's less those of the stored rows. The search then costs only the stored values.

use super::terms::{Loss, NodeTerms, Term};

/// Sums that keep less than this share of the node's have lost too many digits.
const CANCELLED: f64 = 1e-3;

#[derive(Default)]
pub struct MergedZeros {
    pub node: NodeTerms,
    /// The weight and the number of the stored rows of each class.
    stored: Vec<(f64, usize)>,
}

impl MergedZeros {
    /// Takes the terms of `whole` at the places of `entries`, and merges the others into at least
    /// `min_rows` terms, if they are so many. Returns a bound on the gain of any split: that of giving
    /// each stored row a leaf. `None` if the merged sums would not be exact enough.
    pub fn merge(
        &mut self,
        whole: &NodeTerms,
        entries: &[[u32; 2]],
        min_rows: usize,
    ) -> Option<f64> {
        let terms = &mut self.node.terms;
        terms.clear();
        terms.extend(entries.iter().map(|entry| whole.terms[entry[0] as usize]));
        let bound = match whole.kind {
            Loss::Squares => {
                let (mut zeros, mut bound) = (Term { weight: whole.weight, value: 0.0 }, 0.0);
                for term in &*terms {
                    zeros += Term { weight: -term.weight, value: -term.value };
                    bound += term.value * (term.value / term.weight);
                }
                terms.push(zeros);
                (zeros.weight > CANCELLED * whole.weight)
                    .then(|| bound + zeros.value * (zeros.value / zeros.weight))?
            }
            Loss::Several(width) => {
                let (deviations, zeros) = (&mut self.node.deviations, &mut vec![0.0; width]);
                let gain =
                    |sums: &[f64], weight| sums.iter().map(|s| s * (s / weight)).sum::<f64>();
                let (mut weight, mut bound) = (whole.weight, 0.0);
                deviations.clear();
                for (place, term) in terms.iter_mut().enumerate() {
                    let own = whole.deviations_of(*term, width);
                    zeros.iter_mut().zip(own).for_each(|(sum, part)| *sum -= part);
                    (weight, bound) = (weight - term.weight, bound + gain(own, term.weight));
                    deviations.extend(own);
                    *term = Term::of_class(term.weight, place);
                }
                terms.push(Term::of_class(weight, entries.len()));
                deviations.extend(&*zeros);
                (weight > CANCELLED * whole.weight).then(|| bound + gain(zeros, weight))?
            }
            Loss::Classes(criterion, count) => {
                self.stored.clear();
                self.stored.resize(count, (0.0, 0));
                for term in &*terms {
                    let (weight, n_rows) = &mut self.stored[term.class()];
                    (*weight, *n_rows) = (*weight + term.weight, *n_rows + 1);
                }
                for (class, &(stored, n_rows)) in self.stored.iter().enumerate() {
                    let total = whole.classes[class].1 * whole.weight_scale;
                    if n_rows < whole.class_counts[class] {
                        terms.push(Term::of_class(
                            (stored < (1.0 - CANCELLED) * total).then_some(total - stored)?,
                            class,
                        ));
                    }
                }
                let zeros = || terms[entries.len()..].iter().map(|term| term.weight);
                let weight: f64 = zeros().sum();
                whole.loss - weight * criterion.impurity(zeros().map(|part| part / weight))
            }
        };
        // The limit on a leaf counts terms, so the first is cut into as many as that needs.
        let n_wanted = min_rows.min(whole.terms.len() - entries.len());
        let n_parts = (n_wanted + entries.len() + 1).saturating_sub(terms.len()).max(1);
        let first = &mut terms[entries.len()];
        first.weight /= n_parts as f64;
        let sums = match whole.kind {
            Loss::Squares => std::slice::from_mut(&mut first.value),
            Loss::Several(width) => &mut self.node.deviations[entries.len() * width..],
            Loss::Classes(..) => &mut [],
        };
        sums.iter_mut().for_each(|sum| *sum /= n_parts as f64);
        let part = *first;
        terms.extend(std::iter::repeat_n(part, n_parts - 1));
        self.node.copy_totals(whole);
        Some(bound)
    }
}
