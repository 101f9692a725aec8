//! The parts of a report that tell what held-out predictions of classes or rates are good for.

use serde_json::{Value, json};
use tuidao_core::Result;
use tuidao_core::digits::rounded;
use tuidao_plot::{Chart, Figure};

use crate::decisions::{self, Bin, Ranking, Selection};
use crate::describe::MAX_SHOWN_ROWS;
use crate::problem::Problem;
use crate::report::Report;
use crate::scores::HeldOutPredictions;
use crate::wording::percent;

/// Calibration is judged in groups of at least this many rows, and in at most ten.
const MIN_BIN_ROWS: usize = 30;

fn share_text(share: Option<f64>) -> String {
    share.map_or(String::new(), percent)
}

fn lift_text(selection: &Selection) -> String {
    selection.lift().map_or(String::new(), |lift| format!("{lift:.1}"))
}

/// Each tenth, and before them smaller round numbers down to half the share of a rare class.
fn thresholds(prevalence: f64) -> Vec<f64> {
    let small =
        [0.001, 0.002, 0.005, 0.01, 0.02, 0.05].into_iter().filter(|&cut| cut >= prevalence / 2.0);
    small.chain((1..10).map(|tenths| f64::from(tenths) / 10.0)).collect()
}

/// Adds `per_class` and, for two classes, `thresholds` to the JSON.
pub(crate) fn add_json(report: &mut Report, problem: &Problem, rows: &HeldOutPredictions) {
    let classes = &problem.target.classes;
    if classes.is_empty() {
        return;
    }
    let each = decisions::by_class(rows, classes.len()).into_iter().zip(classes).map(|(it, class)| {
        json!({"class": class.to_string(), "precision": it.precision(), "recall": it.recall(), "lift": it.lift()})
    });
    report.json_field("per_class", each.collect::<Value>());
    if let Some(positive) = problem.positive {
        let ranking = Ranking::of_classes(rows, Some(positive));
        let each = thresholds(ranking.top(1.0).prevalence()).into_iter().map(|threshold| {
            let it = ranking.at_least(threshold);
            json!({"threshold": threshold, "flagged": it.picked / it.total, "precision": it.precision(), "recall": it.recall(), "lift": it.lift()})
        });
        report.json_field("thresholds", each.collect::<Value>());
        report.json_field("positive", classes[positive].to_string());
    }
}

pub(crate) fn describe_classes(
    report: &mut Report,
    problem: &Problem,
    rows: &HeldOutPredictions,
) -> Result<()> {
    let classes = &problem.target.classes;
    report.heading("How well each class is found");
    report.paragraph(
        "Recall is the share of a class that the model finds. Precision is how often it is right when it \
         names the class. Lift is how many times better that is than picking rows at random.",
    );
    let row = |(it, class): (Selection, &_)| {
        vec![
            format!("{class}"),
            percent(it.prevalence()),
            share_text(it.recall()),
            share_text(it.precision()),
            lift_text(&it),
        ]
    };
    let table = decisions::by_class(rows, classes.len()).into_iter().zip(classes).map(row);
    report.truncated_table(
        [problem.target_name, "rows", "recall", "precision", "lift"],
        table.collect(),
        MAX_SHOWN_ROWS,
    );

    let ranking = Ranking::of_classes(rows, problem.positive);
    let class = problem.positive.map(|class| problem.class_name(class));
    if let Some(class) = &class {
        describe_thresholds(report, problem, &ranking, class)?;
    }
    let bins = ranking.bins((rows.y.len() / MIN_BIN_ROWS).clamp(2, 10));
    let gap: f64 = bins.iter().map(|bin| bin.share * (bin.predicted - bin.actual).abs()).sum();
    let what = class.as_ref().map_or("the predicted class".into(), String::clone);
    report.heading("Can the chances be taken at face value?");
    report.paragraph(format!(
        "Rows are grouped by the chance that the model gave to {what}. On average, that chance is {} percentage \
         points from the share that came true. Points above the line mean that the model says too little, and \
         points below it too much.",
        rounded(100.0 * gap, 2)
    ));
    report.figure(calibration(
        &bins,
        100.0,
        &format!("Predicted chance of {what}, in %"),
        "Came true, in %",
    )?);
    Ok(())
}

fn describe_thresholds(
    report: &mut Report,
    problem: &Problem,
    ranking: &Ranking,
    class: &str,
) -> Result<()> {
    report.heading("What each threshold would catch");
    report.paragraph(format!(
        "A row is flagged if its chance of {class} is at least the threshold. A lower one catches more of those \
         rows, and raises more false alarms. Predictions use 0.5, unless {} says otherwise.",
        (problem.spelling)("threshold", None)
    ));
    let row = |threshold: f64| {
        let it = ranking.at_least(threshold);
        vec![
            threshold.to_string(),
            percent(it.picked / it.total),
            share_text(it.recall()),
            share_text(it.precision()),
            lift_text(&it),
        ]
    };
    let header = ["threshold", "rows flagged", "caught", "flags right", "lift"];
    report.table(header, thresholds(ranking.top(1.0).prevalence()).into_iter().map(row));

    let shares: Vec<f64> = (0..=50).map(|step| f64::from(2 * step)).collect();
    let caught =
        shares.iter().map(|share| 100.0 * ranking.top(share / 100.0).recall().unwrap_or(0.0));
    let chart = Chart::new(
        "Working down from the highest chance",
        "Rows taken, in %",
        &format!("{class} caught, in %"),
    )
    .line("by the model", &shares, &caught.collect::<Vec<_>>())
    .line("at random", &[0.0, 100.0], &[0.0, 100.0]);
    report.figure(chart.figure()?);
    Ok(())
}

/// Counts and costs scatter too much to be judged row by row, so their rows are grouped.
pub(crate) fn describe_rates(
    report: &mut Report,
    problem: &Problem,
    rows: &HeldOutPredictions,
) -> Result<()> {
    let (bins, name) = (
        Ranking::of_rates(rows).bins((rows.y.len() / MIN_BIN_ROWS).clamp(2, 10)),
        problem.prediction_name(),
    );
    report.paragraph("Rows are grouped by their prediction. For a group on the line, the model is right on average.");
    report.figure(calibration(
        &bins,
        1.0,
        &format!("Predicted {name}"),
        &format!("Actual {name}"),
    )?);
    Ok(())
}

fn calibration(bins: &[Bin], scale: f64, x_label: &str, y_label: &str) -> Result<Figure> {
    let (x, y): (Vec<f64>, Vec<f64>) =
        bins.iter().map(|bin| (scale * bin.predicted, scale * bin.actual)).unzip();
    let ends = [f64::min, f64::max].map(|pick| x.iter().chain(&y).copied().fold(x[0], pick));
    Chart::new("Calibration", x_label, y_label)
        .marked_line("groups of rows", &x, &y)
        .line("exact", &ends, &ends)
        .figure()
}
