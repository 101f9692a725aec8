//! Finding duplicated rows, which would leak their target from one fold into another.
//!
//! Rows also repeat by chance, if the columns have few values. Such rows are separate observations,
//! and later rows will repeat them too, so they belong on both sides of a fold. Repeats count as
//! duplicates if both of these hold:
//!
//! 1. Rows with the same features have the same target far more often than rows at large.
//! 2. There are many more repeats than after shuffling each column on its own (a permutation test).

use std::collections::HashMap;

use rand::RngExt;
use rand::seq::SliceRandom;
use tuidao_core::prelude::*;
use tuidao_core::{Result, random};

/// Duplicates' targets disagree at most this share as often as those of two rows at random.
const MAX_DISAGREEMENT: f64 = 0.5;
/// The repeats must exceed those of chance by this many standard deviations.
const SIGNIFICANCE: f64 = 4.0;
/// More rows than this with the same features and different targets are a common case, such as all
/// zeros, and no duplicates.
const MAX_MIXED_GROUP: usize = 20;
/// From this many distinct numbers on, the gaps between them show the precision of a measurement.
const MIN_MEASURED_VALUES: usize = 20;
/// Columns that follow from another are looked for among at most this many, as it takes all pairs.
const MAX_PAIRED_COLUMNS: usize = 200;
/// The fewest groups that joining may leave: one for each of the usual five folds.
const MIN_MERGED_GROUPS: usize = 5;

/// Items numbered from 0 in order of first appearance, so that equal items have equal codes.
struct Codes {
    codes: Vec<usize>,
    n_distinct: usize,
}

impl Codes {
    fn of<K: std::hash::Hash + Eq>(items: impl Iterator<Item = K>) -> Self {
        let mut seen = HashMap::new();
        let code = |item| {
            let next = seen.len();
            *seen.entry(item).or_insert(next)
        };
        Self { codes: items.map(code).collect(), n_distinct: seen.len() }
    }

    /// The rows of each code.
    fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.n_distinct];
        self.codes.iter().enumerate().for_each(|(row, &code)| members[code].push(row));
        members
    }
}

/// The same bits for equal values, with all NaNs equal.
fn bits(value: f64) -> u64 {
    if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() }
}

fn column(x: &Matrix, j: usize) -> impl Iterator<Item = f64> {
    (0..x.nrows()).map(move |row| x.get(row, j))
}

/// Folds one more column into each row's hash. A collision would only put two rows in one fold.
fn add_column(hashes: &mut [u64], values: impl Iterator<Item = u64>) {
    hashes.iter_mut().zip(values).for_each(|(hash, value)| *hash = random::hash(*hash, &[value]));
}

/// A hash of each row, which equal rows share.
pub(crate) fn row_hashes(x: &Matrix, monitor: &Monitor) -> Result<Vec<u64>> {
    let mut hashes = vec![0; x.nrows()];
    if let Some(sparse) = x.sparse() {
        sparse.for_each(|row, j, value| add_stored(&mut hashes[row], j, value));
        return Ok(hashes);
    }
    for j in 0..x.ncols() {
        monitor.poll()?;
        add_column(&mut hashes, column(x, j).map(bits));
    }
    Ok(hashes)
}

/// Folds a stored value of a sparse row into its hash.
fn add_stored(hash: &mut u64, column: usize, value: f64) {
    if value != 0.0 {
        *hash = random::hash(*hash, &[column as u64, bits(value)]);
    }
}

/// For each row, the first row of which it is a duplicate, or else itself. `None` if there are no
/// duplicates. `y` holds targets or class indices.
pub(crate) fn find(x: &Matrix, y: &[f64], monitor: &Monitor) -> Result<Option<Vec<usize>>> {
    let patterns = Codes::of(row_hashes(x, monitor)?.into_iter());
    if patterns.n_distinct == x.nrows() {
        return Ok(None);
    }
    let mut repeated = patterns.members();
    let representatives: Vec<usize> = repeated.iter().map(|rows| rows[0]).collect();
    repeated.retain(|rows| rows.len() > 1);

    let within = |rows: &[usize]| disagreement(rows.iter().map(|&row| y[row]));
    let mean_within = repeated.iter().map(|rows| within(rows)).sum::<f64>() / repeated.len() as f64;
    if mean_within > MAX_DISAGREEMENT * disagreement(y.iter().copied()) {
        return Ok(None);
    }
    let by_chance = distinct_after_shuffling(x, &representatives, monitor)?;
    // The count of distinct rows varies at most as a Poisson count of them, or of their repeats.
    let deviation = (by_chance.min(x.nrows() - by_chance) as f64).sqrt();
    if by_chance as f64 - patterns.n_distinct as f64 <= SIGNIFICANCE * deviation {
        return Ok(None);
    }
    let mut originals: Vec<usize> = (0..x.nrows()).collect();
    for rows in repeated.iter().filter(|rows| rows.len() <= MAX_MIXED_GROUP || within(rows) == 0.0)
    {
        rows.iter().for_each(|&row| originals[row] = rows[0]);
    }
    Ok(Some(originals))
}

/// The share of the pairs of two or more `values` that differ.
fn disagreement(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<u64> = values.map(bits).collect();
    values.sort_unstable();
    let pairs = |count: usize| count as f64 * (count - 1) as f64;
    let agreeing: f64 = values.chunk_by(u64::eq).map(|equal| pairs(equal.len())).sum();
    1.0 - agreeing / pairs(values.len())
}

/// How many distinct rows `x` would have if its columns were independent.
///
/// `representatives` has one row of each distinct pattern.
fn distinct_after_shuffling(
    x: &Matrix,
    representatives: &[usize],
    monitor: &Monitor,
) -> Result<usize> {
    let mut hashes = vec![0; x.nrows()];
    for j in informative_columns(x, representatives) {
        monitor.poll()?;
        // The answer is a property of the table, so it does not follow the user's seed.
        let rng = &mut random::stream(random::DEFAULT_SEED, &[j as u64]);
        if let Some(sparse) = x.sparse() {
            let stored = sparse.columns()?.lane(j).iter();
            let rows = rand::seq::index::sample(rng, x.nrows(), stored.len());
            rows.iter()
                .zip(stored)
                .for_each(|(row, (_, value))| add_stored(&mut hashes[row], j, value));
            continue;
        }
        let mut values: Vec<f64> = column(x, j).collect();
        values.shuffle(rng);
        add_column(&mut hashes, values.iter().copied().map(bits));
        if x.kinds().is_none_or(|kinds| kinds[j] == ColumnKind::Number) {
            let n_unused = unused_values_per_value(values, representatives.len());
            add_column(&mut hashes, (0..x.nrows()).map(|_| rng.random_range(0..=n_unused)));
        }
    }
    Ok(Codes::of(hashes.into_iter()).n_distinct)
}

/// How many values a measurement could have taken between two neighbouring ones that it did take.
///
/// Shuffling alone would treat 200 measured numbers, each written three times, as the 200 levels of
/// a discrete column. It is 0 for values on a full grid, and for those that many patterns share.
fn unused_values_per_value(mut values: Vec<f64>, n_patterns: usize) -> u64 {
    values.retain(|value| !value.is_nan());
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    if values.len() < MIN_MEASURED_VALUES.max(n_patterns / 2 + 1) {
        return 0;
    }
    let mut gaps: Vec<f64> = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
    gaps.sort_unstable_by(f64::total_cmp);
    (gaps[gaps.len() / 2] / gaps[0] - 1.0).round() as u64
}

/// The columns of `x`, but for those that follow from another, as a region does from a city.
///
/// Shuffled apart, such columns would make combinations that cannot occur. Everything follows from
/// a column that tells most patterns apart, so such a column explains no other.
fn informative_columns(x: &Matrix, representatives: &[usize]) -> Vec<usize> {
    let mut kept: Vec<usize> = (0..x.ncols()).collect();
    if x.ncols() > MAX_PAIRED_COLUMNS {
        return kept;
    }
    for source in 0..x.ncols() {
        let levels = Codes::of(representatives.iter().map(|&row| bits(x.get(row, source))));
        if !kept.contains(&source) || 2 * levels.n_distinct > representatives.len() {
            continue;
        }
        let members = levels.members();
        let follows = |j: usize| {
            let value = |at: usize| bits(x.get(representatives[at], j));
            members.iter().all(|level| level.iter().all(|&at| value(at) == value(level[0])))
        };
        kept.retain(|&j| j == source || !follows(j));
    }
    kept
}

/// Joins the `groups` that share a duplicate, unless too few would be left to make folds of.
pub(crate) fn merge_groups(groups: &[f64], originals: &[usize]) -> Option<Vec<usize>> {
    // Union-find over the groups, with path halving.
    fn root(parents: &mut [usize], mut at: usize) -> usize {
        while parents[at] != at {
            parents[at] = parents[parents[at]];
            at = parents[at];
        }
        at
    }
    let Codes { codes, n_distinct } = Codes::of(groups.iter().copied().map(bits));
    let mut parents: Vec<usize> = (0..n_distinct).collect();
    for (row, &original) in originals.iter().enumerate() {
        let joined = root(&mut parents, codes[row]);
        parents[joined] = root(&mut parents, codes[original]);
    }
    let merged = Codes::of(codes.iter().map(|&group| root(&mut parents, group)));
    (merged.n_distinct >= n_distinct.min(MIN_MERGED_GROUPS)).then_some(merged.codes)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A number below `levels` that nothing but its keys predicts.
    fn draw(row: usize, column: usize, levels: u64) -> f64 {
        (random::hash(5, &[row as u64, column as u64]) % levels) as f64
    }

    fn duplicates(
        shape: (usize, usize),
        cell: impl Fn(usize, usize) -> f64,
        target: impl Fn(usize) -> f64,
    ) -> Option<Vec<usize>> {
        let x = DMatrix::from_fn(shape.0, shape.1, cell);
        let y: Vec<f64> = (0..shape.0).map(target).collect();
        find(&x.as_matrix().unwrap(), &y, &Monitor::default()).unwrap()
    }

    #[test]
    fn rows_written_several_times_are_duplicates() {
        for (width, levels, times) in [(4, 1 << 30, 3), (1, 1 << 30, 2), (10, 2, 3), (20, 2, 10)] {
            let cell = |row, j| draw(row % 200, j, levels);
            let found = duplicates((200 * times, width), cell, |row| draw(row % 200, 99, 2));
            let found = found.unwrap_or_else(|| panic!("{width} columns of {levels} levels"));
            assert!((200..found.len()).all(|row| found[row] == found[row % 200]));
        }
    }

    #[test]
    fn an_oversampled_class_is_duplicates() {
        let source = |row: usize| if row < 300 { row } else { row % 5 };
        let cell = |row, j| draw(source(row), j, 1000);
        let found = duplicates((600, 3), cell, |row| f64::from(source(row) < 5)).unwrap();
        assert_eq!(found, (0..600).map(source).collect::<Vec<_>>());
    }

    #[test]
    fn repeats_of_discrete_columns_are_chance() {
        for (width, levels) in [(1, 5), (1, 100), (3, 4), (4, 6), (10, 2)] {
            let cell = |row, j| draw(row, j, levels);
            let exact = |row| (0..width).map(|j| cell(row, j) * (j + 1) as f64).sum();
            assert_eq!(duplicates((1000, width), cell, exact), None, "{width} of {levels}");
            assert_eq!(duplicates((1000, width), cell, |row| draw(row, 99, 2)), None);
        }
    }

    #[test]
    fn repeats_of_dependent_columns_are_chance() {
        // A plan, a city, and two facts about the city.
        let city = |row| draw(row, 1, 20) as usize;
        let cell = |row, j| match j {
            0 => draw(row, 0, 3),
            1 => city(row) as f64,
            _ => draw(city(row), j, 100_000),
        };
        let price = |row| draw(city(row), 10 + cell(row, 0) as usize, 1000);
        assert_eq!(duplicates((1000, 4), cell, price), None);
        // Replicated measurements at the same settings differ in their targets.
        assert_eq!(duplicates((600, 3), |row, j| draw(row % 50, j, 1000), |row| row as f64), None);
    }

    #[test]
    fn groups_that_share_a_duplicate_are_joined() {
        let groups = [7.0, 8.0, 8.0, 9.0, 1.0, 2.0, 3.0, 4.0];
        let merged = merge_groups(&groups, &[0, 0, 2, 2, 4, 5, 6, 7]);
        assert_eq!(merged.unwrap(), [0, 0, 0, 0, 1, 2, 3, 4]);
        assert_eq!(merge_groups(&groups, &[0; 8]), None);
    }
}
