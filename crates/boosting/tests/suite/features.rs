//! Categories of many levels, pairs of columns, and bins for outliers.

use tuidao_boosting::prelude::*;
use tuidao_boosting::*;
use tuidao_contract::{assert_close, assert_error, first_columns, shops, uniform};

fn named() -> BoostingRegressor {
    BoostingRegressor::new().n_estimators(40).max_depth(4)
}

#[test]
fn many_levels_help_if_they_matter_and_else_cost_little() -> Result<()> {
    for settings in [named(), BoostingRegressor::new()] {
        for (size, columns, margin) in [(0.0, 2, -0.02), (2.0, 3, 0.03)] {
            let ((x, y), (later, truth)) = (shops(0..3000, size), shops(3000..6000, size));
            let plain = settings.fit(first_columns(&x, columns), &y)?;
            let plain = plain.score(first_columns(&later, columns), &truth)?;
            let found = settings.fit(&x, &y)?.score(&later, &truth)?;
            assert!(found > plain + margin, "{size}: {found} {plain}");
        }
    }
    Ok(())
}

#[test]
fn a_continued_fit_keeps_the_statistics_of_its_earlier_trees() -> Result<()> {
    let ((x, y), (other_x, other_y)) = (shops(0..2000, 2.0), shops(2000..4000, 2.0));
    let settings = |rounds| named().feature_pairs([[0, 1]]).n_estimators(rounds);
    let (start, longer) = (settings(6).fit(&x, &y)?, settings(10).fit(&x, &y)?);
    let go_on =
        |x, y| named().n_estimators(4).fit_with(x, y, FitOptions::new().continue_from(&start));
    assert_close(&go_on(&x, &y)?.predict(&x)?, &longer.predict(&x)?, 1e-12, "the same rows");

    let (moved, (later, truth)) = (go_on(&other_x, &other_y)?, shops(4000..8000, 2.0));
    assert_eq!(moved.first_rounds(6)?.predict(&later)?, start.predict(&later)?);
    assert!(moved.score(&later, &truth)? > longer.score(&later, &truth)?);
    Ok(())
}

#[test]
fn a_pair_finds_what_neither_column_shows() -> Result<()> {
    let cells = |i| [0, 1].map(|k| (20.0 * uniform(i, k)).floor());
    let rows = Vec::from_iter((0..4000).map(cells));
    let table = Vec::from_iter(rows.iter().map(|&[a, b]| uniform((20.0 * a + b) as usize, 2)));
    let diagonal = Vec::from_iter(rows.iter().map(|&[a, b]| f64::from(a > b + 4.0)));
    let stumps = named().max_depth(1);
    for (kind, y) in [(ColumnKind::Category, table), (ColumnKind::Number, diagonal)] {
        let settings = stumps.clone().feature_types([kind; 2]);
        assert!(settings.fit(&rows, &y)?.score(&rows, &y)? < 0.7);
        let paired = settings.feature_pairs([[0, 1]]).fit(&rows, &y)?;
        assert!(paired.score(&rows, &y)? > 0.95);
        let shares = paired.booster().importance_shares(Importance::TotalGain);
        assert_close(&shares, &[0.5, 0.5], 0.01, "shares");
    }
    let (x, y) = shops(0..50, 1.0);
    for pair in [[0, 0], [0, 2], [0, 3]] {
        assert_error(named().feature_pairs([pair]).fit(&x, &y), &["feature_pairs"]);
    }
    let constrained = named().feature_pairs([[0, 1]]).monotone_constraints([1, 0, 0]);
    assert_error(constrained.fit(&x, &y), &["feature_pairs", "monotone"]);
    Ok(())
}

#[test]
fn a_rare_far_value_and_a_long_tail_get_bins() -> Result<()> {
    let n = 20_000;
    for far in [-9999.0, -1.0, 1e300] {
        let x = Vec::from_iter((0..n).map(|i| [if i < 20 { far } else { uniform(i, 0) }]));
        let y = Vec::from_iter((0..n).map(|i| 100.0 * f64::from(i < 20)));
        let found = named().fit(&x, &y)?.predict([[far], [0.0], [1.0]])?;
        assert_close(&found, &[100.0, 0.0, 0.0], 1e-3, "far value");
    }
    let y = Vec::from_iter((0..n).map(|i| uniform(i, 0).powf(-0.6)));
    let x = Vec::from_iter(y.iter().map(|&y| [3.0 * y]));
    assert!(named().fit(&x, &y)?.score(&x, &y)? > 0.99);
    Ok(())
}
