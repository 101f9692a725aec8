//! Every split of a tree equals the best that brute force finds in its node.

use proptest::prelude::*;
use rand::RngExt;
use tuidao_contract::seeded;
use tuidao_trees::prelude::*;
use tuidao_trees::*;

#[derive(Debug)]
struct Case {
    x: Vec<[f64; 3]>,
    kinds: [ColumnKind; 3],
    y: Vec<f64>,
    weights: Vec<f64>,
    /// `None` for regression.
    criterion: Option<Criterion>,
    min_rows: usize,
    min_fraction: f64,
}

impl Case {
    /// `levels` bounds each column's distinct values; 0 classes is regression.
    fn new(n: usize, levels: [u32; 3], classes: u32, seed: u64) -> Self {
        let rng = &mut tuidao_core::random::stream(seed, &[]);
        let gaps = [0.0, 0.3, [0.0, 0.05][rng.random_range(0..2)]];
        let mut cell = |j: usize| match rng.random_bool(gaps[j]) {
            true => f64::NAN,
            false => f64::from(rng.random_range(0..levels[j])),
        };
        let x: Vec<[f64; 3]> = (0..n).map(|_| std::array::from_fn(&mut cell)).collect();
        let mut y: Vec<f64> = match classes {
            0 => (0..n).map(|_| f64::from(rng.random_range(-20..20)) / 7.0).collect(),
            _ => (0..n).map(|_| f64::from(rng.random_range(0..classes))).collect(),
        };
        let choices =
            [[1.0; 4], [0.0, 1.0, 2.0, 3.0], [0.0, 0.1, 0.7, 31.4]][rng.random_range(0..3)];
        let mut weights: Vec<f64> = (0..n).map(|_| choices[rng.random_range(0..4)]).collect();
        y[..2].copy_from_slice(&[0.0, 1.0]);
        weights[..2].fill(1.0);
        let criterion = [Criterion::Gini, Criterion::Entropy][rng.random_range(0..2)];
        let (criterion, kinds) = ((classes > 0).then_some(criterion), [ColumnKind::Number; 3]);
        Self { x, kinds, y, weights, criterion, min_rows: 1, min_fraction: 0.0 }
    }

    fn fit(&self, splitter: Splitter) -> Result<Cart> {
        fn limited<T>(case: &Case, splitter: Splitter) -> DecisionTree<T>
        where
            DecisionTree<T>: Default,
        {
            let tree = DecisionTree::new().splitter(splitter).min_samples_leaf(case.min_rows);
            tree.min_weight_fraction_leaf(case.min_fraction)
        }
        let (x, weights) = (self.x.as_matrix()?.with_kinds(self.kinds)?, Some(&self.weights[..]));
        let Some(criterion) = self.criterion else {
            let tree: DecisionTreeRegressor = limited(self, splitter);
            return Ok(tree.fit_weighted(x, &self.y, weights)?.tree().clone());
        };
        let labels: Vec<u8> = self.y.iter().map(|&y| y as u8).collect();
        let tree = limited(self, splitter).criterion(criterion);
        Ok(tree.fit_weighted(x, &labels, weights)?.tree().clone())
    }

    fn weight(&self, rows: &[usize]) -> f64 {
        rows.iter().map(|&i| self.weights[i]).sum()
    }

    /// Weight times impurity, by the definition.
    fn loss(&self, rows: &[usize]) -> f64 {
        let total = self.weight(rows);
        let mean = |f: &dyn Fn(f64) -> f64| {
            rows.iter().map(|&i| self.weights[i] * f(self.y[i])).sum::<f64>() / total
        };
        let shares =
            || (0..11).map(|k| mean(&|y| f64::from(y == f64::from(k)))).filter(|&p| p > 0.0);
        let centre = mean(&|y| y);
        total
            * match self.criterion {
                None => mean(&|y| (y - centre).powi(2)),
                Some(Criterion::Gini) => shares().map(|p| p * (1.0 - p)).sum(),
                Some(Criterion::Entropy) => shares().map(|p| -p * p.log2()).sum(),
            }
    }

    fn sides(&self, rows: &[usize], j: usize, left: impl Fn(f64) -> bool) -> [Vec<usize>; 2] {
        let (left, right) = rows.iter().partition(|&&i| left(self.x[i][j]));
        [left, right]
    }

    /// The summed loss of two sides, if both are large enough.
    fn loss_after(&self, sides: &[Vec<usize>; 2]) -> Option<f64> {
        let least = self.min_fraction * self.weights.iter().sum::<f64>();
        let allowed =
            sides.iter().all(|side| side.len() >= self.min_rows && self.weight(side) >= least);
        allowed.then(|| self.loss(&sides[0]) + self.loss(&sides[1]))
    }

    fn least_loss(&self, rows: &[usize]) -> Option<f64> {
        let mut all = Vec::new();
        for j in 0..3 {
            if self.kinds[j] == ColumnKind::Category {
                let bit = |value: f64| if value.is_nan() { 5 } else { value as u32 };
                all.extend(
                    (0..64).map(|set| self.sides(rows, j, |value| set >> bit(value) & 1 == 1)),
                );
                continue;
            }
            for threshold in rows.iter().map(|&i| self.x[i][j]) {
                all.push(self.sides(rows, j, |value| value <= threshold));
                all.push(self.sides(rows, j, |value| value <= threshold || value.is_nan()));
            }
        }
        all.iter().filter_map(|sides| self.loss_after(sides)).reduce(f64::min)
    }

    /// Checks each node's statistics and limits, and, if `exact`, that its split is the best.
    fn check(&self, splitter: Splitter, exact: bool) {
        let cart = self.fit(splitter).unwrap();
        let (tree, statistics) = (cart.structure(), cart.statistics());
        let close = |a: f64, b: f64| assert!((a - b).abs() < 1e-8, "{a} is not {b}");
        let mut stack =
            vec![(0, (0..self.y.len()).filter(|&i| self.weights[i] > 0.0).collect::<Vec<_>>())];
        while let Some((node, rows)) = stack.pop() {
            assert_eq!(statistics.rows[node], rows.len());
            close(statistics.weights[node], self.weight(&rows));
            close(statistics.impurities[node] * self.weight(&rows), self.loss(&rows));
            let Node::Branch { split, left } = tree.node(node) else {
                let pure = rows.iter().all(|&i| self.y[i] == self.y[rows[0]]);
                assert!(
                    !exact || pure || self.least_loss(&rows).is_none(),
                    "a leaf could be split"
                );
                continue;
            };
            let sides = self.sides(&rows, split.feature, |value| split.goes_left(value));
            let after = self.loss_after(&sides).expect("a side is too small");
            close(statistics.gains[node], self.loss(&rows) - after);
            if exact {
                close(after, self.least_loss(&rows).unwrap());
            }
            if self.kinds[split.feature] == ColumnKind::Category {
                assert_eq!(split.goes_left(1e6), split.missing_left, "an unseen code");
            }
            stack.extend([left, left + 1].into_iter().zip(sides));
        }
    }
}

fn levels() -> impl Strategy<Value = [u32; 3]> {
    prop::array::uniform3(prop::sample::select(vec![1, 2, 5, 20, 150, 100_000]))
}

proptest! {
    #![proptest_config(seeded(250))]

    #[test]
    fn thresholds_are_the_best(
        n in prop_oneof![3 => 2..60usize, 1 => 130..300usize],
        levels in levels(),
        classes in prop::sample::select(vec![0, 2, 3, 5, 11]),
        min_rows in prop::sample::select(vec![1, 1, 2, 9]),
        min_fraction in prop::sample::select(vec![0.0, 0.0, 0.0731]),
        seed: u64,
    ) {
        let case = Case { min_rows, min_fraction, ..Case::new(n, levels, classes, seed) };
        case.check(Splitter::Best, true);
    }

    #[test]
    fn subsets_are_the_best(n in 2..120usize, classes in prop::sample::select(vec![0, 2]), seed: u64) {
        let kinds = [ColumnKind::Category, ColumnKind::Category, ColumnKind::Number];
        Case { kinds, ..Case::new(n, [5, 5, 3], classes, seed) }.check(Splitter::Best, true);
    }

    #[test]
    fn any_split_keeps_the_limits_and_routes_its_own_rows(
        n in 2..300usize,
        levels in levels(),
        classes in prop::sample::select(vec![0, 2, 5]),
        min_rows in 1..4usize,
        splitter in prop::sample::select(vec![Splitter::Best, Splitter::Random]),
        seed: u64,
    ) {
        let kinds = [ColumnKind::Number, ColumnKind::Category, ColumnKind::Number];
        // More levels would not be split into subsets.
        let levels = [levels[0], levels[1].min(12), levels[2]];
        Case { kinds, min_rows, ..Case::new(n, levels, classes, seed) }.check(splitter, false);
    }
}
