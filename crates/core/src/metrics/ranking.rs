//! Scores of an order: within queries, and of survival times.

use super::sums::{WeightedMean, paired};
use crate::{Error, Result, check};

/// The gain 2ʸ − 1 of a row of this relevance.
#[doc(hidden)]
pub fn gain(relevance: f64) -> f64 {
    relevance.exp2() - 1.0
}

/// The discount 1/log₂(2 + rank), where the first rank is 0.
#[doc(hidden)]
pub fn discount(rank: usize) -> f64 {
    1.0 / (2.0 + rank as f64).log2()
}

/// The normalised discounted cumulative gain, as a mean over the queries.
///
/// A query's rows, those of equal `qid`, are sorted by falling score. The first `k` each earn 2ʸ − 1 over
/// log₂(1 + rank), and their sum is divided by the best possible. Rows of equal score share their
/// gains, so their order in the input does not matter. As in XGBoost and LightGBM, a query with no
/// relevant row scores 1. A query weighs as its rows do on average.
pub fn ndcg<Q: Ord>(
    y: &[f64],
    scores: &[f64],
    qid: &[Q],
    k: Option<usize>,
    weights: Option<&[f64]>,
) -> Result<f64> {
    let weights = paired(y.len(), scores.len(), weights)?;
    check::one_per_row("qid", qid.len(), y.len())?;
    check::finite("y", y)?;
    check::finite("the prediction", scores)?;
    if let Some(row) = y.iter().position(|&relevance| relevance < 0.0) {
        return Err(Error::input("y has a negative relevance").at_row(row));
    }
    let mut order: Vec<usize> = (0..y.len()).filter(|&row| weights.get(row) > 0.0).collect();
    order.sort_by(|&a, &b| qid[a].cmp(&qid[b]));
    let (k, mut mean) = (k.unwrap_or(usize::MAX), WeightedMean::default());
    for query in order.chunk_by_mut(|&a, &b| qid[a] == qid[b]) {
        let mut cumulative_gain = |by: &[f64]| {
            query.sort_unstable_by(|&a, &b| by[b].total_cmp(&by[a]));
            let (mut rank, mut sum) = (0, 0.0);
            for tied in query.chunk_by(|&a, &b| by[a] == by[b]) {
                let discounts: f64 = (rank..k.min(rank + tied.len())).map(discount).sum();
                sum += discounts * tied.iter().map(|&row| gain(y[row])).sum::<f64>()
                    / tied.len() as f64;
                rank += tied.len();
            }
            sum
        };
        let (found, best) = (cumulative_gain(scores), cumulative_gain(y));
        let weight = query.iter().map(|&row| weights.get(row)).sum::<f64>() / query.len() as f64;
        mean.add(if best > 0.0 { found / best } else { 1.0 }, weight);
    }
    mean.value()
}

/// Harrell's concordance: of the pairs in which one row is known to have its event first, the share in
/// which it has the higher `risk`. Equal risks count half.
///
/// A negative value of `y` is a time at which the row was censored, as for `survival:cox`.
pub fn concordance(y: &[f64], risk: &[f64]) -> Result<f64> {
    paired(y.len(), risk.len(), None)?;
    check::finite("y", y)?;
    check::finite("the prediction", risk)?;
    let mut sorted = risk.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    // From the latest time back, a Fenwick tree counts the risks of the rows that outlast this one.
    let mut order: Vec<usize> = (0..y.len()).collect();
    order.sort_unstable_by(|&a, &b| y[b].abs().total_cmp(&y[a].abs()).then(y[a].total_cmp(&y[b])));
    let (mut tree, mut n_later, mut concordant, mut n_pairs) =
        (vec![0.0; y.len() + 1], 0.0, 0.0, 0.0);
    let count_first = |tree: &[f64], end: usize| -> f64 {
        std::iter::successors(Some(end), |&at| (at > 0).then(|| at & (at - 1)))
            .map(|at| tree[at])
            .sum()
    };
    let n_below = |row: usize| sorted.partition_point(|&other| other < risk[row]);
    for tied in order.chunk_by(|&a, &b| y[a] == y[b]) {
        for &row in tied.iter().filter(|&&row| y[row] > 0.0) {
            let up_to = sorted.partition_point(|&other| other <= risk[row]);
            concordant += (count_first(&tree, n_below(row)) + count_first(&tree, up_to)) / 2.0;
            n_pairs += n_later;
        }
        for &row in tied {
            let mut at = n_below(row) + 1;
            while at < tree.len() {
                tree[at] += 1.0;
                at += at & at.wrapping_neg();
            }
        }
        n_later += tied.len() as f64;
    }
    if n_pairs == 0.0 {
        return Err(Error::input("no row has its event before another row's time"));
    }
    Ok(concordant / n_pairs)
}
