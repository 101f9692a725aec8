//! Contributions, reasons and thresholds.

use tuidao_contract::{assert_close, assert_error};
use tuidao_core::prelude::*;
use tuidao_linear_models::{PoissonRegressor, Ridge};
use tuidao_models::AnyModel;
use tuidao_pca::Pca;
use tuidao_table::{OutputFormat, Reader, Table};
use tuidao_tabular::{Algorithm, Experiment, PredictOptions, Recipe, Result, TableModel};
use tuidao_workflow::Pipeline;

use crate::fits::{noise, parse};

/// A category of many levels, a number with gaps, and a `y` from 0 to below `n_values`.
fn shops(n_values: u64) -> Table {
    parse("shop,size,y", 400, |i| {
        let size = if i % 9 == 0 { String::new() } else { noise(i, 0).to_string() };
        let share = (noise(i % 40, 5) + noise(i, 0) + noise(i, 1)) / 3.0;
        format!("s{},{size},{}", i % 40, (share * n_values as f64) as u64)
    })
}

fn rows(model: &TableModel, text: &str, options: PredictOptions) -> Result<String> {
    let (mut batches, mut out) =
        (Reader::new().batches_from(text.as_bytes(), model.layout())?, Vec::new());
    model.write_rows(&mut batches, &options, &mut *OutputFormat::Csv.writer(&mut out))?;
    Ok(String::from_utf8(out).unwrap())
}

#[test]
fn contributions_add_up_to_the_score_of_every_model() {
    use Algorithm::*;
    for (n_values, positive) in [(2, None), (2, Some("0".to_owned())), (3, None), (100, None)] {
        let table = shops(n_values);
        let (problem, x) = (
            Experiment::new("y").folds(2).positive(positive).on(&table).unwrap(),
            table.features("y").unwrap(),
        );
        for algorithm in Algorithm::ALL
            .into_iter()
            .filter(|it| it.task().is_none_or(|task| task == problem.task()))
        {
            let n_estimators = matches!(algorithm, Forest | Boosting).then_some(5);
            let model = problem
                .fit(&Recipe::new(algorithm).n_estimators(n_estimators))
                .unwrap()
                .model()
                .clone();
            let (found, outputs) = (model.contributions(&x).unwrap(), model.outputs(&x).unwrap());
            let z = model.pipeline().last_input(&x).unwrap();
            let raw = match model.pipeline().last() {
                AnyModel::Logistic(model) => model.decision_function(&z).unwrap(),
                AnyModel::BoostingClassifier(model) => model.booster().raw_scores(&z).unwrap(),
                _ => DMatrix::zeros(0, 0),
            };
            for (row, outputs) in outputs.chunks(outputs.len() / 400).enumerate() {
                let class = found.class(row).unwrap_or(0);
                let expected = match (algorithm, outputs) {
                    (Poisson | Gamma | Tweedie, [mean]) => mean.ln(),
                    (Logistic | Boosting, [_, _]) => (outputs[class] / outputs[1 - class]).ln(),
                    (Logistic | Boosting, [_, _, _]) => raw[(row, class)],
                    _ => outputs[class],
                };
                assert_close(
                    &[found.base(row) + found.of(row).iter().sum::<f64>()],
                    &[expected],
                    1e-8,
                    algorithm.name(),
                );
            }
        }
    }
}

#[test]
fn a_linear_reason_is_the_distance_from_the_mean() {
    let table = parse("colour,year,price", 60, |i| {
        format!(
            "{},{},{}",
            ["red", "blue"][i as usize % 2],
            2000 + i % 5,
            10 * (i % 5) + 50 * (1 - i % 2)
        )
    });
    let problem =
        Experiment::new("price").task(tuidao_tabular::Task::Regression).on(&table).unwrap();
    let model = problem.fit(&Recipe::new(Algorithm::Linear)).unwrap().model().clone();
    let text = rows(&model, "year,colour\n2001,red\n2012,blue\n", PredictOptions::new().explain(9))
        .unwrap();
    let reasons = Vec::from_iter(text.lines().map(|line| line.split_once(',').unwrap().1));
    assert_eq!(
        reasons,
        [
            "reason 1,reason 2",
            "colour = red raises price (+25),year = 2001 lowers price (-10)",
            "year = 2012 raises price (+100),colour = blue lowers price (-25)",
        ]
    );
}

#[test]
fn a_model_saved_without_a_table_is_explained_or_refused_by_name() {
    let table = shops(100);
    let (x, y) = (table.matrix(&["shop"]).unwrap(), table.targets("y").unwrap());
    let opened = |bytes: Result<Vec<u8>>| TableModel::from_bytes(&bytes.unwrap()).unwrap();
    let model = opened(PoissonRegressor::new().fit(&x, &y).unwrap().to_bytes());
    let found = model.contributions(&x).unwrap();
    let scores = Vec::from_iter((0..400).map(|row| (found.base(row) + found.of(row)[0]).exp()));
    assert_close(&scores, &model.outputs(&x).unwrap(), 1e-10, "levels as terms");

    let x = [[0.0, 1.0], [1.0, 3.0], [2.0, 2.0]];
    let mixed = opened(Pipeline::new(Pca::new(), Ridge::new()).fit(x, &y[..3]).unwrap().to_bytes());
    assert_error(mixed.contributions(x), &["cannot trace", "pca"]);
}

#[test]
fn a_threshold_cuts_the_probability_of_the_positive_class() {
    // One in four of the left rows is "bad", and three in four of the right ones.
    let table = parse("side,y", 160, |i| {
        format!(
            "{},{}",
            ["left", "right"][i as usize % 2],
            if i / 2 % 4 <= 2 * (i % 2) { "bad" } else { "good" }
        )
    });
    let predicted = |positive: Option<&str>, threshold: f64| {
        let problem = Experiment::new("y").positive(positive.map(String::from)).on(&table)?;
        let bytes =
            problem.fit(&Recipe::new(Algorithm::Tree).ccp_alpha(0.0))?.model().to_bytes()?;
        rows(
            &TableModel::from_bytes(&bytes)?,
            "side\nleft\nright\n",
            PredictOptions::new().threshold(threshold),
        )
    };
    assert_eq!(predicted(None, 0.25).unwrap(), "y\ngood\ngood\n");
    assert_eq!(predicted(None, 0.26).unwrap(), "y\ngood\nbad\n");
    assert_eq!(predicted(Some("Bad"), 0.25).unwrap(), "y\nbad\nbad\n");
    assert_error(predicted(None, 30.0), &["threshold", "from 0 to 1"]);
    assert_error(predicted(Some("ugly"), 0.5), &["bad or good"]);
}
