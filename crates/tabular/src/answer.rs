//! The sentences with which a report begins: what is predicted, and how well against the baseline.

use tuidao_core::digits::{percent, rounded};
use tuidao_core::metrics::Metric;
use tuidao_core::model::argmax;

use crate::decisions::{self, Ranking};
use crate::evaluation::Evaluation;
use crate::problem::Problem;
use crate::wording::{about, counted, digits_between, significant};

/// The tenths of fewer rows than this are too small to tell of.
const MIN_RANKED_ROWS: usize = 100;

pub(crate) fn what_is_predicted(problem: &Problem) -> String {
    let (target, classes) = (problem.target_name, &problem.target.classes);
    let what = match problem.positive {
        Some(class) => format!("whether {target} is {} or {}", classes[class], classes[1 - class]),
        None if classes.is_empty() => problem.prediction_name(),
        None => format!("which of {} values {target} has", classes.len()),
    };
    let (columns, rows) = (counted(problem.x.ncols(), "column"), counted(problem.n_rows(), "row"));
    format!(
        "The model predicts {what}, from {columns}. It learned from {rows}, and was tested on rows that it had not seen."
    )
}

/// A few short paragraphs.
pub(crate) fn how_well(problem: &Problem, evaluation: &Evaluation) -> Vec<String> {
    match problem.target.classes.is_empty() {
        true => of_quantities(problem, evaluation),
        false => of_classes(problem, evaluation),
    }
}

fn of_classes(problem: &Problem, evaluation: &Evaluation) -> Vec<String> {
    let (classes, rows, mut sentences) =
        (&problem.target.classes, &evaluation.held_out, Vec::new());
    let found = decisions::by_class(rows, classes.len());
    let commonest = argmax(&Vec::from_iter(found.iter().map(|class| class.actual)));
    if let Some((accuracy, baseline)) = evaluation.with_baseline("accuracy") {
        sentences.push(format!(
            "It is right for {} of the rows. The baseline, which always answers {}, is right for {}.",
            percent(accuracy), classes[commonest], percent(baseline)
        ));
    }
    let catches = |class: usize| {
        let (name, recall) = (&classes[class], found[class].recall()?);
        let when_named =
            found[class].precision().map_or(format!("It never answers {name}."), |precision| {
                format!("When it answers {name}, it is right {} of the time.", about(precision))
            });
        // The two shares add up to 100%, however they are rounded.
        let recall =
            if (0.1..=0.9).contains(&recall) { (100.0 * recall).round() / 100.0 } else { recall };
        Some(format!(
            "It finds {} of the rows where {} is {name}, and misses {}. {when_named}",
            about(recall),
            problem.target_name,
            about(1.0 - recall)
        ))
    };
    let Some(positive) = problem.positive else {
        let recall = |&class: &usize| found[class].recall().unwrap_or(1.0);
        let hardest = (0..classes.len())
            .min_by(|a, b| recall(a).total_cmp(&recall(b)))
            .filter(|it| recall(it) < 1.0);
        sentences.extend(hardest.and_then(|class| {
            Some(format!("The hardest value is {}. {}", classes[class], catches(class)?))
        }));
        return sentences;
    };
    sentences.extend(catches(positive));
    if positive == commonest {
        sentences.extend(catches(1 - positive));
    }
    let top = Ranking::of_classes(rows, Some(positive)).top(0.1);
    if let (Some(precision), true) =
        (top.precision(), rows.y.len() >= MIN_RANKED_ROWS && evaluation.beats_baseline)
    {
        sentences.push(format!(
            "Of the tenth of the rows that it rates highest, {} are {}, against {} of all rows.",
            about(precision),
            classes[positive],
            about(top.prevalence())
        ));
    }
    sentences
}

fn of_quantities(problem: &Problem, evaluation: &Evaluation) -> Vec<String> {
    let ranking = Ranking::of_rates(&evaluation.held_out);
    let pair = |a: f64, b: f64| [a, b].map(|value| significant(value, digits_between(a, b)));
    let mut sentences = Vec::new();
    if let Metric::Deviance { .. } = evaluation.metric {
        let (score, name) = (&evaluation.scores[0], problem.prediction_name());
        let gain = 1.0 - score.mean / score.baseline;
        sentences.push(format!(
            "Its error, measured as deviance, is {}% {} than that of the baseline, which predicts {} {name} for every row.",
            rounded(100.0 * gain.abs(), 2), if gain > 0.0 { "less" } else { "more" }, significant(ranking.top(1.0).prevalence(), 3)
        ));
        if let ([high, .., low], true) =
            (&ranking.bins(10)[..], problem.n_rows() >= MIN_RANKED_ROWS)
        {
            let [high, low] = pair(high.actual, low.actual);
            sentences.push(format!("The rows that it rates highest had {high} {name}, and those that it rates lowest had {low}."));
        }
        return sentences;
    }
    if let Some((error, baseline)) = evaluation.with_baseline("mae") {
        let ([error_text, baseline_text], mean) =
            (pair(error, baseline), ranking.top(1.0).prevalence());
        sentences.push(format!(
            "Its predictions are off by {error_text} on average. The baseline, which always answers the mean of {}, is off by {baseline_text}.",
            significant(mean, digits_between(mean, mean + baseline))
        ));
    }
    sentences.extend(evaluation.score("r2").map(|r2| {
        let share = if r2.mean > 0.0 { about(r2.mean) } else { "none".into() };
        format!("It explains {share} of the variation in {}.", problem.target_name)
    }));
    sentences
}
