//! From grown nodes to a fitted tree: ranks become thresholds, and samples become leaf values.

use tuidao_core::Result;
use tuidao_core::tree::{Rule, Split};

use super::grower::Grower;
use super::nodes::{Branch, GrowingNode};
use crate::cart::{Cart, CartBuilder};
use crate::ranks::MISSING;
use crate::sample::{Sample, Targets, total_weight};
use crate::split::RankRule;

impl Grower<'_> {
    /// Numbers the nodes depth first, so the tree does not show in which order it grew.
    pub(super) fn finish(&self, nodes: &[GrowingNode], samples: &[Sample]) -> Result<Cart> {
        let samples_of = |grown: &GrowingNode| &samples[grown.start as usize..grown.end as usize];
        let mut covers = vec![0.0; nodes.len()];
        for (index, grown) in nodes.iter().enumerate().rev() {
            covers[index] = match grown.branch {
                Some(Branch { left, .. }) => covers[left as usize] + covers[left as usize + 1],
                None => total_weight(samples_of(grown)),
            };
        }
        let criterion = match self.targets {
            Targets::Values(_) | Targets::Several { .. } => None,
            Targets::Classes { criterion, .. } => Some(criterion),
        };
        let mut cart = CartBuilder::new(self.targets.width(), criterion);
        let (mut values, mut codes) = (Vec::new(), Vec::new());
        let mut class_weights = vec![0.0; self.targets.width()];
        let mut stack = vec![(0, 0)];
        while let Some((index, node)) = stack.pop() {
            let (grown, cover) = (&nodes[index], covers[index]);
            if let Some(branch) = &grown.branch {
                let left = branch.left as usize;
                // Sums of equal weights may differ in their last bits, and still tie.
                let left_is_heavier = covers[left] > covers[left + 1] * (1.0 + 1e-12);
                let left_has_more_rows =
                    samples_of(&nodes[left]).len() > samples_of(&nodes[left + 1]).len();
                let split = self.split(branch, left_has_more_rows, left_is_heavier, &mut codes);
                let child = cart.branch(node, split, cover);
                stack.extend([(left + 1, child + 1), (left, child)]);
            } else {
                let variance = self.leaf(samples_of(grown), cover, &mut class_weights, &mut values);
                cart.leaf(node, &values, cover, grown.end - grown.start, variance);
            }
        }
        cart.finish()
    }

    /// Where the node had no missing values, they will go to the side with more rows, as in
    /// scikit-learn. At a split of categories they go, with unseen codes, to the heavier side.
    fn split<'c>(
        &self,
        branch: &Branch,
        left_has_more_rows: bool,
        left_is_heavier: bool,
        codes: &'c mut Vec<u32>,
    ) -> Split<'c> {
        let feature = branch.feature as usize;
        let column = &self.ranks.columns[feature];
        let (threshold, missing_left) = match branch.rule {
            RankRule::Between { above: MISSING, .. } => (f64::MAX, Some(false)),
            RankRule::Between { below, above, missing_left } => {
                (column.midpoint(below, above), missing_left)
            }
            RankRule::Threshold { threshold, missing_left, .. } => (threshold, missing_left),
            RankRule::Categories(ref sides) => {
                let [left, right] = [0, 1].map(|side| sides[side][0] == MISSING);
                let missing_left = left || (left_is_heavier && !right);
                let listed = &sides[usize::from(missing_left)];
                codes.clear();
                codes.extend(listed.iter().map(|&rank| column.values[rank as usize] as u32));
                let rule = Rule::Categories { codes, left: !missing_left };
                return Split { feature, rule, missing_left };
            }
        };
        let missing_left = missing_left.unwrap_or(left_has_more_rows);
        Split { feature, rule: Rule::Threshold(threshold), missing_left }
    }

    /// Writes a leaf's means, or the shares of its classes. Returns the targets' mean variance, or 0 for classes.
    ///
    /// `class_weights` is a buffer that is all 0 before and after.
    fn leaf(
        &self,
        samples: &[Sample],
        cover: f64,
        class_weights: &mut [f64],
        values: &mut Vec<(usize, f64)>,
    ) -> f64 {
        values.clear();
        let Some(y) = self.targets.numbers() else {
            for sample in samples {
                let class = sample.class as usize;
                if class_weights[class] == 0.0 && sample.weight > 0.0 {
                    values.push((class, 0.0));
                }
                class_weights[class] += sample.weight;
            }
            values.sort_unstable_by_key(|&(class, _)| class);
            for (class, share) in values {
                *share = std::mem::take(&mut class_weights[*class]) / cover;
            }
            return 0.0;
        };
        let width = self.targets.width();
        let variance = |k: usize| {
            let target = |sample: &Sample| y[sample.row as usize * width + k];
            let origin = target(&samples[0]);
            let offsets = || samples.iter().map(|s| (s.weight / cover, target(s) - origin));
            let mean: f64 = offsets().map(|(share, offset)| share * offset).sum();
            values.push((k, origin + mean));
            offsets().map(|(share, offset)| share * (offset - mean).powi(2)).sum::<f64>()
        };
        (0..width).map(variance).sum::<f64>() / width as f64
    }
}
