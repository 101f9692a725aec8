//! Scores against those that `reference/make.py` took from scikit-learn.

use tuidao_contract::{EPOCH, Reference, assert_close, assert_error};
use tuidao_core::label::Classes;
use tuidao_core::matrix::Matrix;
use tuidao_core::metrics::*;

#[test]
fn scikit_learn_agrees() {
    let reference = Reference::new(include_str!("../reference/values.json"));
    let check = |name: &str, found: &[f64]| {
        assert_close(found, &reference.at(&format!("/{name}")), 1e-13, name)
    };
    let [w, truth, fitted, p] =
        ["/w", "/number/0", "/number/1", "/probabilities"].map(|path| reference.at(path));
    let [y, guess] = ["/y", "/guess"]
        .map(|path| reference.at(path).iter().map(|&label| label as u8).collect::<Vec<_>>());
    let w = Some(&w[..]);

    check("mse", &[mean_squared_error(&truth, &fitted, w).unwrap()]);
    check("mae", &[mean_absolute_error(&truth, &fitted, w).unwrap()]);
    check("r2", &[r2(&truth, &fitted, w).unwrap()]);
    check("accuracy", &[accuracy(&y, &guess, w).unwrap()]);
    check(
        "confusion",
        ConfusionMatrix::new(&y, &guess, w).unwrap().counts().transpose().as_slice(),
    );
    for (name, average) in
        [("one", Average::Class(1)), ("macro", Average::Macro), ("weighted", Average::Weighted)]
    {
        check(name, &[precision, recall, f1].map(|score| score(&y, &guess, average, w).unwrap()));
    }
    let classes = Classes::new(vec![0, 1, 2]).unwrap();
    check("log_loss", &[log_loss(&y, Matrix::from_rows(&p, 30, 3).unwrap(), &classes, w).unwrap()]);
    check(
        "roc_auc",
        &[roc_auc(&y.iter().map(|&y| y == 1).collect::<Vec<_>>(), &truth, w).unwrap()],
    );
    check("adjusted_rand", &[adjusted_rand(&y, &guess).unwrap()]);
}

#[test]
fn r2_ignores_an_offset_and_knows_a_constant() {
    assert_eq!(r2(&[EPOCH, EPOCH + 4.0], &[EPOCH + 1.0, EPOCH + 3.0], None).unwrap(), 0.75);
    assert_eq!(r2(&[0.1; 7], &[0.1; 7], None).unwrap(), 1.0);
    assert_eq!(r2(&[0.1; 7], &[0.2; 7], None).unwrap(), 0.0);
}

#[test]
fn bad_input_is_named() {
    assert_error(r2::<f64>(&[], &[], None), &["empty"]);
    assert_error(accuracy(&[1, 2], &[1], None), &["1 values for 2 rows"]);
    assert_error(mean_squared_error(&[1.0], &[f64::NAN], None), &["NaN at row 0"]);
    assert_error(roc_auc(&[1, 1], &[0.1, 0.2], None), &["one class"]);
    assert_error(f1(&["a", "b"], &["a", "b"], Average::Class("c"), None), &["c is not a class"]);
    assert_error(
        log_loss(&[0], [[0.5, 1.5]], &Classes::new(vec![0, 1]).unwrap(), None),
        &["row 0"],
    );
}

#[test]
fn the_roc_curve_steps_once_for_tied_scores() {
    let curve = roc_curve(&[0, 0, 1, 1], &[0.1, 0.4, 0.4, 0.8], None).unwrap();
    assert_eq!(curve, [(0.0, 0.0), (0.0, 0.5), (0.5, 1.0), (1.0, 1.0)]);
}

#[test]
fn merged_batches_score_as_all_rows_do() {
    let reference = Reference::new(include_str!("../reference/values.json"));
    let [w, truth, fitted, y, guess, p] =
        ["/w", "/number/0", "/number/1", "/y", "/guess", "/probabilities"]
            .map(|at| reference.at(at));
    let is_one: Vec<f64> = y.iter().map(|&y| f64::from(y == 1.0)).collect();
    let peer = |name: &str| reference.at(&format!("/{name}"))[0];
    for (name, y, outputs, expected) in [
        ("r2", &truth, &fitted, peer("r2")),
        ("rmse", &truth, &fitted, peer("mse").sqrt()),
        ("mae", &truth, &fitted, peer("mae")),
        ("accuracy", &y, &guess, peer("accuracy")),
        ("error", &y, &guess, 1.0 - peer("accuracy")),
        // The macro average of the recalls, less a fourth class that is only ever predicted.
        ("balanced_accuracy", &y, &guess, reference.at("/macro")[1] * 4.0 / 3.0),
        ("log_loss", &y, &p, peer("log_loss")),
        ("roc_auc", &is_one, &truth, peer("roc_auc")),
    ] {
        let (metric, width) = (name.parse::<Metric>().unwrap(), outputs.len() / y.len());
        let mut all = Accumulator::new(metric);
        all.add(&y[..2], &outputs[..2 * width], Some(&[0.0; 2])).unwrap();
        assert_error(all.score(), &["weight is zero"]);
        for rows in [0..0, 0..1, 1..12, 12..30] {
            let (mut batch, outputs) = (Accumulator::new(metric), &outputs[rows.start * width..]);
            batch.add(&y[rows.clone()], &outputs[..rows.len() * width], Some(&w[rows])).unwrap();
            all.merge(&batch).unwrap();
        }
        assert_close(&[all.score().unwrap()], &[expected], 1e-13, metric.name());
        assert_eq!(metric.name(), name);
    }
}

#[test]
fn merged_r2_loses_nothing_to_an_offset() {
    let mut all = Accumulator::new(Metric::R2);
    for (y, predicted) in [([0.0, 0.25], [0.0, 0.25]), ([0.5, 0.75], [0.5, 0.5])] {
        all.add(&y.map(|y| y + EPOCH), &predicted.map(|y| y + EPOCH), None).unwrap();
    }
    assert_close(&[all.score().unwrap()], &[0.8], 1e-15, "R²");
}

#[test]
fn one_answer_for_all_rows_has_the_balanced_accuracy_of_chance() {
    assert_eq!(balanced_accuracy(&["no", "no", "no", "yes"], &["no"; 4], None).unwrap(), 0.5);
    assert_eq!(log_loss_of_true_class(&[0.5, 0.0], Some(&[1.0, 0.0])).unwrap(), 2f64.ln());
}

#[test]
fn outputs_must_suit_the_metric() {
    assert_error(Metric::Rmse.score(&[0.0], &[0.5, 0.5], None), &["rmse", "2 predicted"]);
    assert_error(Metric::LogLoss.score(&[2.0], &[0.5, 0.5], None), &["index of a class", "row 0"]);
    assert_error(Metric::LogLoss.score(&[0.0], &[1.5, 0.5], None), &["outside 0 to 1"]);
    assert_error("f7".parse::<Metric>(), &["f7", "rmse"]);
    assert_error(Accumulator::new(Metric::R2).merge(&Accumulator::new(Metric::Mae)), &["merged"]);
}
