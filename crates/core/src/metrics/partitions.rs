//! Agreement between two clusterings.

use super::sums::paired;
use crate::Result;

/// The adjusted Rand index: 1 for the same partition under any names, about 0 for unrelated ones.
///
/// Of all N pairs of rows, let A be together in `a`, B in `b` and T in both. By chance alone T
/// would be AB / N, and it is at most (A + B) / 2, so the index is
/// (T − AB/N) / ((A + B)/2 − AB/N).
pub fn adjusted_rand<A: Ord, B: Ord>(a: &[A], b: &[B]) -> Result<f64> {
    paired(a.len(), b.len(), None)?;
    let (in_a, in_b) = (pairs_together(a.iter()), pairs_together(b.iter()));
    let in_both = pairs_together(a.iter().zip(b));
    if in_a == in_both && in_b == in_both {
        return Ok(1.0);
    }
    let all = pairs_among(a.len());
    let above_chance = 2 * (in_both * all - in_a * in_b);
    Ok(above_chance as f64 / ((in_a + in_b) * all - 2 * in_a * in_b) as f64)
}

fn pairs_together<K: Ord>(keys: impl Iterator<Item = K>) -> i128 {
    let mut keys: Vec<K> = keys.collect();
    keys.sort_unstable();
    keys.chunk_by(K::eq).map(|group| pairs_among(group.len())).sum()
}

fn pairs_among(n: usize) -> i128 {
    n as i128 * (n as i128 - 1) / 2
}
