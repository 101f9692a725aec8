//! Structs and JSON objects as training data and as requests, by the rule that files follow.

use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde_json::{Value, json};
use tuidao::boosting::{BoostingRegressor, FitOptions};
use tuidao::linear_models::Ridge;
use tuidao::matrix::ValueType;
use tuidao::prelude::*;
use tuidao::table::{Layout, Reader};
use tuidao::trees::DecisionTreeRegressor;
use tuidao::workflow::{
    HandleUnknown, OneHotEncoder, OrdinalEncoder, PermutationImportance, Pipeline, SimpleImputer,
    scoring,
};
use tuidao::{Error, Result};
use tuidao_contract::assert_error;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Contract {
    MonthToMonth,
    OneYear,
}

#[derive(Serialize)]
struct Customer {
    contract: Contract,
    postcode: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<u8>,
    paperless: bool,
    wait: Duration,
    joined: SystemTime,
    tags: Vec<String>,
    fee: f64,
}

fn customers() -> Vec<Customer> {
    let customer = |i: usize| Customer {
        contract: [Contract::MonthToMonth, Contract::OneYear][i % 2],
        postcode: ["02134", "10001", "94110"][i % 3],
        calls: (i % 5 < 4).then_some(i as u8 % 7),
        paperless: i % 4 == 2,
        wait: Duration::from_millis(1500 * i as u64),
        joined: SystemTime::UNIX_EPOCH + Duration::from_secs(86_400 * i as u64),
        tags: Vec::new(),
        fee: (10 * (i % 2) + i % 3) as f64,
    };
    (0..30).map(customer).collect()
}

fn features() -> Frame<'static> {
    Frame::from_records(customers()).unwrap().without(&["tags", "fee"]).unwrap()
}

fn fees() -> Vec<f64> {
    Frame::from_records(customers()).unwrap().targets("fee").unwrap()
}

/// The numbers that a model of [`features`] sees for a request with these fields changed.
fn read(changes: Value) -> Result<Vec<f64>> {
    let mut request = serde_json::to_value(&customers()[1]).unwrap();
    request.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let schema = features().as_matrix()?.schema()?;
    Ok(Frame::from_record(&request)?.as_matrix_like(&schema)?.to_dmatrix().as_slice().to_vec())
}

/// The numbers that a model fitted on the column `fitted` sees for the column `later`.
fn convert(fitted: Value, is_category: bool, later: Value) -> Result<Vec<f64>> {
    let column = |cells: Value| {
        Frame::from_records(cells.as_array().unwrap().iter().map(|cell| json!({ "c": cell })))
    };
    let fitted = column(fitted)?.categories(&["c"][..usize::from(is_category)])?;
    let schema = fitted.as_matrix()?.schema()?;
    let numbers = column(later)?.as_matrix_like(&schema)?.to_dmatrix();
    Ok(numbers.iter().map(|&number| if number.is_nan() { -1.0 } else { number }).collect())
}

#[test]
fn a_fit_records_what_each_column_was() {
    use ValueType::*;
    let model = DecisionTreeRegressor::new().fit(features(), &fees()).unwrap();
    let loaded = tuidao::AnyModel::from_bytes(&model.to_bytes().unwrap()).unwrap();
    let types: Vec<_> = (0..6).filter_map(|j| loaded.schema().value_type(j)).collect();
    assert_eq!(types, [Text, Text, Number, Bool, Duration, Date]);
    assert_eq!(loaded.schema().levels_of(0)[0].to_string(), "month-to-month");
    assert_eq!(loaded.outputs(Frame::from_records(customers()).unwrap()).unwrap(), fees());
}

#[test]
fn other_spellings_and_types_are_converted_exactly() {
    let expected = [1.0, 1.0, 1.0, 0.0, 1.5, 86_400.0];
    assert_eq!(read(json!({})).unwrap(), expected);
    let same = json!({"contract": "One-Year ", "postcode": 10001, "calls": "1", "paperless": "FALSE",
        "wait": "PT1.5S", "joined": "1970-01-02T01:00:00+01:00"});
    assert_eq!(read(same).unwrap(), expected);
    assert_eq!(read(json!({"paperless": 0, "wait": "0 days 00:00:01.5"})).unwrap(), expected);
    assert_eq!(read(json!({"postcode": 2134})).unwrap()[1], 0.0);

    let gaps = json!({"contract": "weekly", "postcode": 7, "calls": "?", "paperless": null,
        "wait": null, "joined": ""});
    assert!(read(gaps).unwrap().iter().all(|value| value.is_nan()));
}

#[test]
fn a_value_of_another_type_is_refused_by_name() {
    let wrong = [
        ("contract", json!(1)),
        ("contract", json!(true)),
        ("calls", json!("many")),
        ("calls", json!([1])),
        ("calls", json!({"value": 1})),
        ("paperless", json!(2)),
        ("wait", json!(1500)),
        ("wait", json!("-1 day, 23:00:00")),
        ("joined", json!(86_400)),
        ("joined", json!("02/01/1970")),
    ];
    for (field, value) in wrong {
        let Err(Error::Input(bad)) = read(json!({ field: value })) else { panic!("{field}") };
        assert_eq!((bad.column_name.as_deref(), bad.row), (Some(field), Some(0)), "{bad}");
    }
}

#[test]
fn an_absent_field_is_named() {
    let schema =
        features().select(&["calls", "wait"]).unwrap().as_matrix().unwrap().schema().unwrap();
    let (whole, partial) = (json!({"calls": 1, "wait": null}), json!({"wait": null, "cals": 1}));
    for (records, row) in [(vec![&partial], None), (vec![&whole, &partial, &whole], Some(1))] {
        let frame = Frame::from_records(records).unwrap();
        let Err(Error::Input(bad)) = frame.as_matrix_like(&schema) else { panic!() };
        assert_eq!((bad.column_name.as_deref(), bad.row), (Some("calls"), row), "{bad}");
    }
    assert_error(Frame::from_records([[1.0]]), &["no struct or map", "row 0"]);
    assert_error(Frame::from_records(customers()).unwrap().as_matrix(), &["a list", "\"tags\""]);
}

#[test]
fn codes_are_not_taken_for_unseen_levels() {
    let (tens, ones) = (json!([10, 20, 30]), json!([1, 2, 3]));
    assert_eq!(
        convert(tens.clone(), true, json!(["20", "30.0", 99, 0])).unwrap(),
        [1.0, 2.0, -1.0, -1.0]
    );
    assert_eq!(convert(ones.clone(), true, json!([0, 1])).unwrap(), [-1.0, 0.0]);
    assert_error(convert(tens.clone(), true, json!([0, 1, -1])), &["codes", "\"c\""]);
    assert_error(convert(ones, true, json!([0, 1, 2])), &["codes"]);
    assert_error(convert(tens, true, json!([10, "ten"])), &["numbers", "\"ten\"", "row 1"]);
    assert_error(convert(json!(["010", "10"]), false, json!([10])), &["several"]);
}

#[test]
fn long_integers_stay_apart() {
    let ids = json!([1u64 << 60, (1u64 << 60) + 1]);
    assert_eq!(convert(ids.clone(), true, ids).unwrap(), [0.0, 1.0]);
}

#[test]
fn text_is_a_category_unless_it_can_only_be_a_quantity() {
    let itself = |cells: Value| convert(cells.clone(), false, cells).unwrap();
    assert_eq!(itself(json!(["29.85", " ", "7"])), [29.85, -1.0, 7.0]);
    assert_eq!(itself(json!(["1970-01-03", null, "1970-01-01 00:01"])), [172_800.0, -1.0, 60.0]);
    assert_eq!(itself(json!(["7", "30"])), [1.0, 0.0]);
    assert_eq!(itself(json!(["1.1", "1.10", "2.0"])), [0.0, 1.0, 2.0]);
    assert_eq!(itself(json!(["07.1", "8.5"])), [0.0, 1.0]);
    assert_eq!(itself(json!([1, "1", "a", "A"])), [0.0, 0.0, 2.0, 1.0]);
    // A model has learned nothing of a column that had no value.
    assert_eq!(convert(json!([null]), false, json!(["a"])).unwrap(), [-1.0]);
}

#[test]
fn a_file_and_a_request_are_read_alike() {
    let schema = features().as_matrix().unwrap().schema().unwrap();
    let read_file = |row: &str| {
        let text = format!("Joined,wait,paperless,calls,postcode,contract\n{row}\n");
        let batch =
            Reader::new().batches_from(text.as_bytes(), &Layout::from_schema(&schema))?.next();
        Ok::<_, Error>(batch.unwrap()?.matrix()?.to_dmatrix().as_slice().to_vec())
    };
    let found = read_file("1970-01-02,0 days 00:00:01.500000,False,1,10001.0,ONE-YEAR").unwrap();
    assert_eq!(found, read(json!({})).unwrap());
    assert_error(
        read_file("1970-01-02,1500,False,1,10001,one-year"),
        &["durations", "line 2", "wait"],
    );
    assert_error(read_file("86400,PT1S,False,1,10001,one-year"), &["line 2", "joined"]);
}

#[test]
fn a_layout_reads_a_frame_as_it_read_its_file() {
    let text = "price;day;n;kind\n$1.200,50;29.02.2024;-999;a\n$3,25;01.03.2024;4;b\n";
    let table = Reader::new().missing(["-999"]).read_from(text.as_bytes()).unwrap();
    let names = ["price", "day", "n", "kind"];
    let (layout, expected) = (table.layout(&names).unwrap(), table.matrix(&names).unwrap());
    let records = [
        json!({"Price": "$1.200,50", "day": "29.02.2024", "n": -999, "kind": "a", "other": []}),
        json!({"Price": 3.25, "day": "01.03.2024", "n": "4", "kind": "b", "other": []}),
    ];
    let frame = Frame::from_records(&records).unwrap();
    let found = layout.read(&frame).unwrap().to_dmatrix();
    assert_eq!(format!("{found:?}"), format!("{:?}", expected.to_dmatrix()));
    let euros =
        Frame::from_record(&json!({"price": "3 €", "day": null, "n": 1, "kind": "a"})).unwrap();
    assert_error(layout.read(&euros), &["unit", "price"]);
}

#[test]
fn a_table_with_other_levels_is_recoded() {
    let read = |text: &str| Reader::new().read_from(text.as_bytes()).unwrap();
    let (train, later) = (read("c,y\nant,1\nbee,2\ncat,4\n"), read("c,y\ncat,4\nbee,2\n"));
    let (x, y) = (train.features("y").unwrap(), train.targets("y").unwrap());
    let (later_x, later_y) = (later.features("y").unwrap(), later.targets("y").unwrap());
    let tree = DecisionTreeRegressor::new().fit(&x, &y).unwrap();
    assert_eq!(tree.predict(&later_x).unwrap(), later_y);

    // Two rows either swap, which gives R² = −3, or stay.
    let falls = PermutationImportance::new().measure(&tree, &later_x, &later_y, None, scoring::r2);
    assert!(falls.unwrap()[0].0.iter().all(|fall| [0.0, 4.0].contains(fall)));

    let settings = BoostingRegressor::new().n_estimators(40).reg_lambda(0.0);
    let booster =
        settings.fit_with(&x, &y, FitOptions::new().eval_set(&later_x, &later_y)).unwrap();
    assert!(booster.booster().history()[0].values[39] < 1e-3);
    let more = settings.fit_with(&later_x, &later_y, FitOptions::new().continue_from(&booster));
    assert!(more.unwrap().score(&x, &y).unwrap() > 0.999);
}

#[test]
fn a_table_gives_no_label_for_a_gap() {
    let table = Reader::new().read_from("x,y\n1.5,no\n2.5,\n3.5,yes\n4.5,no\n".as_bytes()).unwrap();
    assert_error(table.labels("y"), &["missing", "line 3", "drop_missing"]);
    assert_error(table.labels("x"), &["1.5", "line 2"]);
    assert_error(table.targets("y"), &["line 3"]);
    let (train, test) = table.drop_missing("y").unwrap().train_test(0.3, 0).unwrap();
    let mut lines = [train.line(0), train.line(1), test.line(0)];
    lines.sort_unstable();
    assert_eq!(
        (lines, train.n_rows(), test.column("y").unwrap().levels().len()),
        ([2, 4, 5], 2, 2)
    );
}

#[test]
fn a_model_that_needs_numbers_names_the_column_and_the_encoder() {
    assert_error(Ridge::new().fit(features(), &fees()), &["\"contract\"", "OneHotEncoder"]);
    let steps = Pipeline::new(OneHotEncoder::new(), SimpleImputer::new());
    let model = steps.then(Ridge::new().alpha(1e-9)).fit(features(), &fees()).unwrap();
    assert!(model.score(Frame::from_records(customers()).unwrap(), &fees()).unwrap() > 0.999);
}

#[test]
fn steps_tell_an_unseen_level_from_a_gap() {
    let sizes = |cells: Value| {
        Frame::from_records(cells.as_array().unwrap().iter().map(|cell| json!({ "size": cell })))
            .unwrap()
    };
    let (x, later) =
        (sizes(json!(["small", "large", null])), sizes(json!(["huge", null, "Small"])));
    let one_hot =
        |treatment| OneHotEncoder::new().handle_unknown(treatment).fit(&x)?.outputs(&later);
    assert_eq!(one_hot(HandleUnknown::Ignore).unwrap(), [0, 0, 0, 0, 0, 1, 0, 0, 0].map(f64::from));
    assert_eq!(one_hot(HandleUnknown::Auto).unwrap(), [0, 0, 1, 0, 0, 1, 0, 1, 0].map(f64::from));
    assert_error(one_hot(HandleUnknown::Error), &["unknown", "row 0", "size"]);

    let ordinal =
        OrdinalEncoder::new().order(0, ["small", "large", "huge"]).encoded_missing_value(9.0);
    assert_eq!(ordinal.fit(&x).unwrap().outputs(&later).unwrap(), [2.0, 9.0, 0.0]);
    let imputer = SimpleImputer::new().fill_level("not given").fit(&x).unwrap();
    assert_eq!(imputer.outputs(&x).unwrap(), [1.0, 0.0, 2.0]);
    assert_eq!(imputer.output_schema().unwrap().levels_of(0)[2].to_string(), "not given");
}
