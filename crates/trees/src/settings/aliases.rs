//! The six estimators, under scikit-learn's names.

use super::estimators::{Classification, DecisionTree, Forest, Regression};

/// A tree that predicts a class.
///
/// ```
/// use tuidao_trees::{DecisionTreeClassifier, prelude::*};
///
/// let x = [[1.0], [2.0], [4.0], [f64::NAN]];
/// let tree = DecisionTreeClassifier::new().max_depth(3).fit(&x, &["low", "low", "high", "low"])?;
/// assert_eq!(tree.predict(&[[3.5], [f64::NAN]])?, ["high", "low"]);
/// assert!(tree.to_text(None).starts_with("x0 <= 3.0 or missing"));
/// # Ok::<(), tuidao_trees::Error>(())
/// ```
pub type DecisionTreeClassifier = DecisionTree<Classification>;

/// A tree that predicts a number, and splits where the squared error falls most.
///
/// ```
/// use tuidao_trees::{DecisionTreeRegressor, prelude::*};
///
/// let x = [[1.0], [2.0], [8.0], [9.0]];
/// let stump = DecisionTreeRegressor::new().max_depth(1).fit(&x, &[1.0, 3.0, 10.0, 12.0])?;
/// assert_eq!(stump.predict_row(&[8.5])?, 11.0);
/// # Ok::<(), tuidao_trees::Error>(())
/// ```
pub type DecisionTreeRegressor = DecisionTree<Regression>;

/// The mean class shares of trees, each grown on a bootstrap with √p features at a node.
///
/// ```
/// use tuidao_trees::{RandomForestClassifier, prelude::*};
///
/// let (train, test) = tuidao_datasets::wine().train_test(0.25, 7)?;
/// let forest = RandomForestClassifier::new().n_estimators(50).fit(&train.x, &train.y)?;
/// assert!(forest.score(&test.x, &test.y)? > 0.9);
/// # Ok::<(), tuidao_trees::Error>(())
/// ```
pub type RandomForestClassifier = Forest<Classification, false>;

/// The mean of regression trees, each grown on a bootstrap.
///
/// ```
/// use tuidao_trees::{RandomForestRegressor, prelude::*};
///
/// let x: Vec<[f64; 1]> = (0..100).map(|i| [f64::from(i / 50)]).collect();
/// let y: Vec<f64> = (0..100).map(f64::from).collect();
/// let forest = RandomForestRegressor::new().quantiles(true).oob_score(true).fit(&x, &y)?;
/// assert!(forest.out_of_bag().is_some_and(|held_out| held_out.score() > 0.7));
/// assert_eq!(forest.predict_quantiles(&[[1.0]], &[0.0, 1.0])?.as_slice(), [50.0, 99.0]);
/// # Ok::<(), tuidao_trees::Error>(())
/// ```
pub type RandomForestRegressor = Forest<Regression, false>;

/// A forest of classifiers in which each feature offers one random split, with no bootstrap.
///
/// ```
/// use tuidao_trees::{ExtraTreesClassifier, prelude::*};
///
/// let (train, test) = tuidao_datasets::wine().train_test(0.25, 7)?;
/// let forest = ExtraTreesClassifier::new().n_estimators(50).fit(&train.x, &train.y)?;
/// assert!(forest.score(&test.x, &test.y)? > 0.9);
/// # Ok::<(), tuidao_trees::Error>(())
/// ```
pub type ExtraTreesClassifier = Forest<Classification, true>;

/// A forest of regressors in which each feature offers one random split, with no bootstrap.
///
/// ```
/// use tuidao_trees::{ExtraTreesRegressor, prelude::*};
///
/// let (train, test) = tuidao_datasets::diabetes().train_test(0.25, 7)?;
/// let forest = ExtraTreesRegressor::new().min_samples_leaf(5).fit(&train.x, &train.y)?;
/// assert!(forest.score(&test.x, &test.y)? > 0.3);
/// # Ok::<(), tuidao_trees::Error>(())
/// ```
pub type ExtraTreesRegressor = Forest<Regression, true>;
