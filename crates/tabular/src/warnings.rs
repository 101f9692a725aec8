//! Reasons to distrust a score: leakage, row numbers, codes for gaps, and no gain on the baseline.

use std::collections::HashSet;

use tuidao_core::cell::text::quoted;
use tuidao_core::{Remedy, Result};
use tuidao_table::{Column, ColumnType};

use crate::evaluation::Evaluation;
use crate::folds::FoldScheme;
use crate::gap_codes;
use crate::leakage::{self, Leak};
use crate::problem::Problem;
use crate::target::{Task, distinct, is_whole};
use crate::wording::listed;

/// With fewer rows, a run of whole numbers is as likely a dose or a year.
const MIN_NUMBERED_ROWS: usize = 30;
/// The file counts as sorted if a row's place explains this share of the target's variance.
const SORTED_SHARE: f64 = 0.3;

impl Problem<'_> {
    /// What casts doubt on `evaluation`, as sentences with their remedy.
    pub(crate) fn warnings(&self, evaluation: &Evaluation) -> Result<Vec<String>> {
        let features: HashSet<&str> = self.features().iter().map(String::as_str).collect();
        let is_used = |column: &&Column| {
            let is_quantity = column.name() == self.target_name && self.task() == Task::Regression;
            is_quantity || features.contains(column.name())
        };
        let columns: Vec<&Column> = self.table.columns().iter().filter(is_used).collect();
        let counters: Vec<&str> =
            columns.iter().filter(|it| self.numbers_sorted_rows(it)).map(|it| it.name()).collect();
        let (target, mut warnings) = (quoted(self.target_name), Vec::new());

        if let Some(Leak { features, is_joint }) = leakage::find(self, evaluation)? {
            let mut names: Vec<&str> = features.iter().map(|&j| &*self.features()[j]).collect();
            names.retain(|name| !counters.contains(name));
            let (verb, they_are, them) = match names.len() {
                1 => ("alone gives", "it is", "it"),
                _ => (if is_joint { "together give" } else { "each give" }, "they are", "them"),
            };
            let remedy = Remedy::new("{}").setting("drop", names.join(",")).spelled(&self.spelling);
            warnings.extend((!names.is_empty()).then(|| format!(
                "{} {verb} {target} away, so the scores may be too good to be true. If {they_are} worked out from \
                 {target}, or not known until it is, leave {them} out with {remedy}.",
                listed(&Vec::from_iter(names.iter().map(|name| quoted(name)))),
            )));
        }
        for name in counters {
            let remedy = Remedy::new("Leave it out with {}; if it is a time, give {}.");
            warnings.push(format!(
                "{} looks like row numbers, and {target} follows their order. The model can learn where a row \
                 stands in the file, which says nothing of new rows. {}",
                quoted(name),
                remedy.setting("drop", name).setting("order_by", name).spelled(&self.spelling)
            ));
        }
        warnings.extend(gap_codes::warnings(columns.into_iter(), self.spelling));
        if !evaluation.beats_baseline {
            warnings.push(format!(
                "The model is no better than the baseline, which ignores the columns: any lead is within noise. \
                 The columns may say little about {target}, or the rows may be too few."
            ));
        }
        Ok(warnings)
    }

    /// Whether `column` is a feature that counts the rows, and the target follows that count.
    fn numbers_sorted_rows(&self, column: &Column) -> bool {
        let is_time = matches!(&self.scheme, FoldScheme::Ordered(name) if name == column.name());
        if column.column_type() != ColumnType::Number
            || is_time
            || column.name() == self.target_name
        {
            return false;
        }
        let (values, n) = (column.values(), self.n_rows());
        let present = || values.iter().filter(|value| !value.is_nan());
        let (low, high) =
            present().fold((f64::MAX, f64::MIN), |(low, high), &v| (low.min(v), high.max(v)));
        let n_present = values.len() - column.n_missing();
        // Some rows may have been deleted since they were numbered.
        let is_dense = (n_present as f64..=2.0 * n_present as f64).contains(&(high - low + 1.0));
        if n < MIN_NUMBERED_ROWS
            || 10 * column.n_missing() > values.len()
            || !is_dense
            || !present().all(|&value| is_whole(value))
            || distinct(values).len() < n_present
        {
            return false;
        }
        let mut order: Vec<usize> = (0..n).collect();
        order.sort_by(|&a, &b| values[self.rows[a]].total_cmp(&values[self.rows[b]]));
        let y: Vec<f64> = order.iter().map(|&row| self.target.y[row]).collect();
        share_between_stretches(&y, self.task()) >= SORTED_SHARE
    }
}

/// The share of the variance of `y`, or of its Gini impurity, that lies between stretches of it
/// (the correlation ratio, adjusted for their number).
fn share_between_stretches(y: &[f64], task: Task) -> f64 {
    let sum_of_squares = |y: &[f64]| {
        let (n, mut sorted) = (y.len() as f64, y.to_vec());
        if task == Task::Regression {
            let mean = y.iter().sum::<f64>() / n;
            return y.iter().map(|y| (y - mean).powi(2)).sum();
        }
        sorted.sort_unstable_by(f64::total_cmp);
        n - sorted.chunk_by(f64::eq).map(|class| (class.len() as f64).powi(2) / n).sum::<f64>()
    };
    let stretches = y.chunks((y.len() / 100).max(10));
    let within =
        stretches.clone().map(sum_of_squares).sum::<f64>() / (y.len() - stretches.len()) as f64;
    1.0 - within / (sum_of_squares(y) / (y.len() - 1) as f64)
}
