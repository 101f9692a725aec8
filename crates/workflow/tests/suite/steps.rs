//! The min-max scaler, the imputer and the encoders.

use proptest::prelude::*;
use tuidao_contract::{Contract, EPOCH, Reference, assert_close, assert_error, seeded};
use tuidao_core::label::AnyLabel;
use tuidao_linear_models::Ridge;
use tuidao_trees::DecisionTreeRegressor;
use tuidao_workflow::prelude::*;
use tuidao_workflow::{
    Dropped, MinMaxScaler, OneHotEncoder, OrdinalEncoder, Pipeline, SimpleImputer, StandardScaler,
    Strategy as Fill,
};

const NAN: f64 = f64::NAN;

/// A colour that is blue, green, red or missing, and a size with a gap.
fn shirts() -> Matrix<'static> {
    let colours = ["blue", "green", "red"].map(|colour| AnyLabel::Text(colour.into()));
    let x = Matrix::from_rows(&[0.0, 1.0, 2.0, NAN, 2.0, 3.0, NAN, 8.0], 4, 2).unwrap();
    let x = x.with_names(["colour", "size"]).unwrap();
    let x = x.with_kinds([ColumnKind::Category, ColumnKind::Number]).unwrap();
    x.with_levels([colours.to_vec(), Vec::new()]).unwrap()
}

#[test]
fn contracts() {
    Contract::unsupervised(|monitor| MinMaxScaler::new().monitor(monitor))
        .needs_dense()
        .stored_as("min-max")
        .run();
    let imputer = |monitor| SimpleImputer::new().add_indicator(true).monitor(monitor);
    Contract::unsupervised(imputer)
        .depends_on_origin()
        .depends_on_units()
        .stored_as("imputer")
        .run();
    let one_hot = |monitor| OneHotEncoder::new().max_categories(3).monitor(monitor);
    Contract::unsupervised(one_hot).stored_as("one-hot").run();
    Contract::regressor(move |monitor| {
        Pipeline::new(one_hot(monitor).sparse_output(true), Ridge::new())
    })
    .run();
    let ordinal = OrdinalEncoder::new().unknown_value(-1.0);
    Contract::unsupervised(move |monitor| ordinal.clone().monitor(monitor))
        .stored_as("ordinal")
        .run();
    Contract::regressor(move |monitor| Pipeline::new(imputer(monitor), Ridge::new()))
        .depends_on_units()
        .run();
}

#[test]
fn every_step_agrees_with_scikit_learn() {
    let peer = Reference::new(include_str!("../reference/values.json"));
    let check =
        |name: &str, found: &[f64]| assert_close(found, &peer.at(&format!("/{name}")), 1e-14, name);
    let iris = tuidao_datasets::iris().x;
    let x = iris.map_with_location(|i, j, value| if (i + 3 * j) % 11 == 0 { NAN } else { value });
    let codes = x.map_with_location(|i, j, x| [x, iris[(i, j)]][j % 2].round_ties_even());
    let later = [[5.0, 9.0, NAN, 0.0], [8.0, 2.0, 7.0, 3.0]];

    for (name, encoder) in [
        ("one_hot", OneHotEncoder::new()),
        ("one_hot_frequent", OneHotEncoder::new().min_frequency(0.1)),
        ("one_hot_first_of_3", OneHotEncoder::new().max_categories(3).drop(Dropped::First)),
    ] {
        check(name, &encoder.fit(&codes).unwrap().outputs(later).unwrap());
    }
    let ordinal = OrdinalEncoder::new().unknown_value(-1.0).encoded_missing_value(-2.0);
    check("ordinal", &ordinal.fit(&codes).unwrap().outputs(later).unwrap());
    for (name, fill) in
        [("mean", Fill::Mean), ("median", Fill::Median), ("most_frequent", Fill::MostFrequent)]
    {
        check(name, SimpleImputer::new().strategy(fill).fit(&x).unwrap().statistics());
    }
    let scaler = MinMaxScaler::new().feature_range((-1.0, 2.0)).clip(true).fit(&x).unwrap();
    let filled = later.map(|row| row.map(|value| if value.is_nan() { 0.0 } else { value }));
    check("min_max", &scaler.outputs(filled).unwrap());
}

#[test]
fn names_kinds_and_gaps_pass_through_a_pipeline() {
    let (x, y) = (shirts(), [1.0, 2.0, 3.0, 4.0]);
    let prepare = Pipeline::new(OneHotEncoder::new(), SimpleImputer::new().add_indicator(true));
    let model = prepare.then(Ridge::new()).fit(&x, &y).unwrap();
    let names = ["colour = blue", "colour = red", "colour = (missing)", "size", "size is missing"];
    assert_eq!(model.last().schema().names().unwrap(), names);
    // Green was in no row of the fit, so it goes the way of missing.
    assert_eq!(model.step().outputs([[1.0, NAN]]).unwrap(), [0.0, 0.0, 1.0, 4.0, 1.0]);
    assert_eq!(model.predict_row(&[2.0, NAN]).unwrap(), model.predict(&x).unwrap()[1]);

    let tree =
        Pipeline::new(OrdinalEncoder::new(), DecisionTreeRegressor::new()).fit(&x, &y).unwrap();
    assert_eq!(tree.last().schema().kinds(), [ColumnKind::Number; 2]);
    assert_eq!(tree.predict_row(&[NAN, 8.0]).unwrap(), 4.0);

    let filled = Pipeline::new(SimpleImputer::new(), OneHotEncoder::new());
    assert_eq!(filled.fit(&x).unwrap().outputs([[NAN, NAN]]).unwrap(), [0.0, 1.0, 4.0]);
    assert_eq!(filled.fit([[5.0], [7.0]]).unwrap().outputs([[7.0]]).unwrap(), [0.0, 1.0]);
    let scaled = Pipeline::new(SimpleImputer::new(), StandardScaler::new());
    assert_error(scaled.fit(&x), &["\"colour\"", "OneHotEncoder"]);
}

#[test]
fn a_gap_that_reaches_a_linear_model_is_named() {
    let model =
        Pipeline::new(MinMaxScaler::new(), Ridge::new()).fit([[0.0], [1.0]], &[0.0, 1.0]).unwrap();
    assert_error(model.predict([[NAN]]), &["NaN at row 0"]);
    assert_error(model.predict_row(&[NAN]), &["NaN at row 0"]);
}

#[test]
fn a_given_order_ranks_levels_that_the_fit_did_not_see() {
    let ordered = |order: &[&str]| OrdinalEncoder::new().order(0, order).fit(shirts());
    let encoder = ordered(&["red", "pink", "green", "blue"]).unwrap();
    assert_eq!(encoder.outputs([[0.0, 7.0], [1.0, 7.0]]).unwrap(), [3.0, 7.0, 2.0, 7.0]);
    assert_eq!(encoder.inverse_transform([[3.0, 7.0]]).unwrap().as_slice(), [0.0, 7.0]);
    assert_error(ordered(&["red"]), &["lacks", "blue"]);
    assert_error(ordered(&["red", "blue", "red"]), &["red", "twice"]);
    assert_error(encoder.check_known([[1.0, 0.0], [5.0, 0.0]]), &["row 1, column 0"]);
}

#[test]
fn unsound_settings_and_identifiers_are_refused() {
    assert_error(MinMaxScaler::new().feature_range((1.0, 1.0)).fit([[0.0]]), &["feature_range"]);
    assert_error(SimpleImputer::new().strategy(Fill::Constant(NAN)).fit([[0.0]]), &["fill_value"]);
    assert_error(OrdinalEncoder::new().unknown_value(0.0).fit([[5.0]]), &["unknown_value", "rank"]);
    assert_error(OneHotEncoder::new().columns(vec![1]).fit([[0.0]]), &["columns"]);
    let ids = DVector::from_fn(10_001, |i, _| i as f64);
    assert_error(OneHotEncoder::new().fit(ids), &["10001 categories", "max_categories"]);
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn weights_fill_as_repeated_rows_do(rows in prop::collection::vec((-4..4, 1..4usize), 1..20)) {
        let value = |value: i32| if value == 0 { NAN } else { EPOCH + f64::from(value) };
        let x: Vec<_> = rows.iter().map(|&(x, _)| [value(x)]).collect();
        let weights: Vec<f64> = rows.iter().map(|&(_, count)| count as f64).collect();
        let repeated: Vec<_> = rows.iter().flat_map(|&(x, count)| vec![[value(x)]; count]).collect();
        for fill in [Fill::Mean, Fill::Median, Fill::MostFrequent] {
            let imputer = SimpleImputer::new().strategy(fill);
            let found = imputer.fit_weighted(&x, Some(&weights))?;
            assert_close(found.statistics(), imputer.fit(&repeated)?.statistics(), 1e-15, "fills");
        }
    }

    #[test]
    fn scaling_and_encoding_can_be_undone(values in prop::collection::vec(-3..3, 6..30), first: bool) {
        let x = DMatrix::from_fn(values.len(), 2, |i, j| EPOCH * j as f64 + f64::from(values[i]));
        let scaler = MinMaxScaler::new().fit(&x)?;
        assert_close(scaler.inverse_transform(scaler.transform(&x)?)?.as_slice(), x.as_slice(), 1e-15, "scaled");
        let drop = if first { Dropped::First } else { Dropped::IfBinary };
        let one_hot = OneHotEncoder::new().columns(vec![1]).drop(drop).fit(&x)?;
        prop_assert_eq!(&one_hot.inverse_transform(one_hot.transform(&x)?)?, &x);
        let ordinal = OrdinalEncoder::new().fit(&x)?;
        prop_assert_eq!(&ordinal.inverse_transform(ordinal.transform(&x)?)?, &x);
    }
}

#[test]
fn steps_keep_sparse_rows_sparse() {
    let x =
        [[0.0, NAN, 3.0, NAN], [2.0, 0.0, 0.0, NAN], [0.0, 4.0, NAN, NAN], [7.0, 5.0, 0.0, NAN]];
    let rows = SparseRows::of(&x.as_matrix().unwrap()).unwrap();
    for strategy in [Fill::Mean, Fill::Median, Fill::MostFrequent] {
        let imputer =
            SimpleImputer::new().strategy(strategy).add_indicator(true).keep_empty_features(false);
        let steps = Pipeline::new(imputer, StandardScaler::new().with_mean(false));
        let z = steps.fit(&rows).unwrap().transform_to_matrix(&rows).unwrap();
        let expected = steps.fit(x).unwrap().transform(x).unwrap();
        assert!(z.is_sparse());
        assert_close(z.to_dmatrix().as_slice(), expected.as_slice(), 1e-12, "prepared rows");
    }
    let codes: Vec<[f64; 2]> = (0..20_000).map(|i| [f64::from(i), f64::from(i % 2)]).collect();
    let encoder = OneHotEncoder::new().sparse_output(true).fit(&codes).unwrap();
    let z = encoder.transform_to_matrix(&codes).unwrap();
    assert_eq!(
        (z.ncols(), z.n_stored(), z.get(77, 77), z.get(77, 20_001)),
        (20_002, 40_000, 1.0, 1.0)
    );
}
