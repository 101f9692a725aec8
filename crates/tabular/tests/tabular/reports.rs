//! What a report warns of, and what it says first.

use serde_json::Value;
use tuidao_table::Table;
use tuidao_tabular::{Algorithm, Experiment, Exploration, Recipe};

use crate::fits::{bundled, noise, parse};

fn warnings(table: &Table, experiment: Experiment) -> Vec<String> {
    let problem = experiment.on(table).unwrap();
    let outcome = problem.fit(&Recipe::new(Algorithm::Forest).n_estimators(20)).unwrap();
    let page = outcome.report().unwrap().to_html();
    let top = &page[..page.find("The model predicts").unwrap()];
    assert_eq!(top.matches("<strong>Warning").count(), outcome.warnings().len());
    outcome.warnings().into()
}

/// The one warning about `y`, beside four columns of noise that are called a to d.
#[track_caller]
fn warning(header: &str, row: impl Fn(u64) -> String) -> String {
    let others = |i| String::from_iter((0..4).map(|j| format!("{},", noise(i, j))));
    let found = warnings(
        &parse(&format!("a,b,c,d,{header}"), 300, |i| others(i) + &row(i)),
        Experiment::new("y"),
    );
    assert_eq!(found.len(), 1, "{found:?}");
    found[0].clone()
}

#[test]
fn columns_that_give_the_target_away_are_named() {
    let left = |i| noise(i, 0) + noise(i, 9) > 1.3;
    let gaps =
        warning("closed,y", |i| format!("{},{}", if left(i) { "2024-05-01" } else { "" }, left(i)));
    assert!(gaps.starts_with("\"closed\" alone gives \"y\" away"), "{gaps}");
    let nearly = warning("status,y", |i| format!("{},{}", left(i) != (i % 60 == 0), left(i)));
    assert!(nearly.starts_with("\"status\" alone"), "{nearly}");
    let twice = warning("p,q,y", |i| format!("{0},{0},{0}", left(i)));
    assert!(twice.contains("each give"), "{twice}");
    let part = |i, j| (1000.0 * noise(i, j)) as u64;
    let sum =
        warning("p,q,y", |i| format!("{},{},{}", part(i, 5), part(i, 6), part(i, 5) + part(i, 6)));
    assert!(
        ["\"p\"", "\"q\"", "together"].iter().all(|word| sum.contains(word))
            && !sum.contains("\"a\""),
        "{sum}"
    );
}

#[test]
fn row_numbers_codes_and_useless_models_are_named() {
    let numbers = warning("line,y", |i| format!("{},{}", 1001 + i, i / 100));
    assert!(numbers.starts_with("\"line\" looks like row numbers"), "{numbers}");
    let code = warning("level,y", |i| {
        format!("{},{}", if i % 20 == 0 { -9999.0 } else { noise(i, 7) }, noise(i, 0) + noise(i, 8))
    });
    assert!(
        code.starts_with("-9999 looks like a code") && code.contains("15 cells of \"level\""),
        "{code}"
    );
    assert!(
        warning("y", |i| (noise(i, 9) > 0.5).to_string()).contains("no better than the baseline")
    );
    assert!(warning("y", |i| noise(i, 9).to_string()).contains("no better than the baseline"));
}

#[test]
fn easy_problems_draw_no_warning() {
    for name in ["iris", "wine", "breast_cancer", "diabetes"] {
        let table = bundled(name);
        assert_eq!(
            warnings(&table, Experiment::new(table.columns().last().unwrap().name())),
            [""; 0],
            "{name}"
        );
    }
    let unsorted =
        parse("line,a,y", 300, |i| format!("{i},{},{}", noise(i, 0), noise(i, 0) + noise(i, 1)));
    assert_eq!(warnings(&unsorted, Experiment::new("y")), [""; 0]);
}

#[test]
fn the_answer_comes_first_and_the_settings_last() {
    // A fifth of the old customers leave, and four fifths of the new ones, who are a quarter of all.
    let table = parse("age,left", 400, |i| {
        let is_new = i % 4 == 0;
        format!(
            "{},{}",
            if is_new { 1 } else { 9 },
            if is_new == (i / 4 % 5 > 0) { "yes" } else { "no" }
        )
    });
    let problem = Experiment::new("left").on(&table).unwrap();
    let page = problem.fit(&Recipe::new(Algorithm::Tree)).unwrap().report().unwrap().to_html();
    let in_order = [
        "whether left is yes or no, from 1 column. It learned from 400 rows",
        "right for 80% of the rows. The baseline, which always answers no, is right for 65%",
        "finds 57% of the rows where left is yes, and misses 43%. When it answers yes, it is right 80%",
        "age: as it goes from 1 to 9, the chance of left = yes falls from 80% to 20%.",
        "Which columns matter",
        "What each threshold would catch",
        "Calibration",
        "Settings: ",
    ];
    let places =
        in_order.map(|words| page.find(words).unwrap_or_else(|| panic!("no {words:?} in {page}")));
    assert!(places.is_sorted());
}

#[test]
fn a_comparison_says_whether_its_winner_is_clear() {
    let ring = parse("a,b,y", 300, |i| {
        format!(
            "{},{},{}",
            noise(i, 0),
            noise(i, 1),
            (noise(i, 0) - 0.5).abs() + 0.3 * noise(i, 2) > 0.4
        )
    });
    let problem = Experiment::new("y").on(&ring).unwrap();
    let comparison = problem.compare().unwrap();
    let close = comparison.within_noise();
    assert!(!close.is_empty() && !close.contains(&Algorithm::Logistic), "{}", comparison.summary());
    let page = comparison.report().unwrap().to_html();
    assert!(
        page.contains(&format!("The winner is {}", comparison.ranked()[0].algorithm()))
            && page.contains("within noise")
    );
}

#[test]
fn clusters_are_described_in_their_columns_own_units() {
    let table = parse("income,same,plan,left", 6000, |i| match i % 4 {
        0 => format!("{},5,pro,{}", 90_000 + 2000 * (i % 8) - 4000, i % 8 == 0),
        _ => "30000,5,basic,false".into(),
    });
    let points = Exploration::new().on(&table).unwrap();
    let report = points.kmeans(Some(2)).unwrap().report().unwrap();
    let page = report.to_html();
    for words in [
        ": 1,500 rows (25%)",
        "income is high: 90,000 on average, against 45,000 overall.",
        "plan is pro for 100%, against 25% overall.",
        "left is true for 50%, against 13% overall.",
        "of 6,000 points",
    ] {
        assert!(page.contains(words), "no {words:?} in {report}");
    }
    assert_eq!(
        serde_json::from_str::<Value>(&report.to_json()).unwrap()["traits"][0]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}
