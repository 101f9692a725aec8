//! Fitting one recipe to a problem, and comparing all that suit it.

use serde_json::{Value, json};
use tuidao_core::prelude::*;

use super::describe::{baseline_note, by_name, descending, describe_learned, score_text};
use super::model::Origin;
use super::plan::{Plan, Trained};
use super::report::number;
use super::tuning::Curves;
use super::{Algorithm, Evaluation, Problem, Recipe, Report, Score, TableModel};
use crate::workflow::Scores;
use crate::{Error, Result};

/// The columns whose importance the text lists.
const MOST_IMPORTANT: usize = 10;

impl Problem<'_> {
    /// Cross-validates `recipe`, with its preparing and tuning inside each fold, then fits it on all rows.
    ///
    /// # Errors
    /// If the recipe does not suit the task or has an option out of range, or if a fit fails.
    pub fn fit(&self, recipe: &Recipe) -> Result<Outcome<'_>> {
        self.refit(recipe, self.evaluate(recipe, true)?)
    }

    fn refit(&self, recipe: &Recipe, evaluation: Evaluation) -> Result<Outcome<'_>> {
        let plan = Plan { recipe, goal: &self.goal, monitor: self.monitor.clone() };
        let Trained { steps, tuned, curves } =
            plan.fit_weighted(&self.x, &self.rows, self.weights.as_deref())?;
        let tuned_text = tuned.map(|(name, value)| {
            let value = if value.fract() == 0.0 { value.to_string() } else { number(value) };
            format!("{name} = {value}, tuned")
        });
        let origin = Origin {
            target: Some(self.target.into()),
            n_rows: Some(self.n_rows()),
            settings: recipe.settings().into_iter().chain(tuned_text).collect(),
            folds: self.goal.describe_folds(self.splits.len()),
            scores: evaluation.scores.clone(),
        };
        let model = TableModel::new(self.layout.clone(), steps, origin)?;
        Ok(Outcome { problem: self, model, evaluation, tuned, curves })
    }

    /// Cross-validates every algorithm that suits the task, on the same folds, and ranks them.
    ///
    /// # Errors
    /// If none can be fitted, or the work is cancelled. One that fails is listed with its reason.
    pub fn compare(&self) -> Result<Comparison<'_>> {
        let (mut ranked, mut failed) = (Vec::new(), Vec::new());
        for algorithm in Algorithm::ALL.into_iter().filter(|algorithm| algorithm.suits(self.task()))
        {
            match self.evaluate(&Recipe::new(algorithm), false) {
                Ok(evaluation) => ranked.push(evaluation),
                Err(Error::Cancelled) => return Err(Error::Cancelled),
                Err(why) => failed.push((algorithm, why)),
            }
        }
        if ranked.is_empty() {
            return Err(failed.remove(0).1);
        }
        ranked.sort_by(|a, b| b.scores[0].mean.total_cmp(&a.scores[0].mean));
        Ok(Comparison { problem: self, ranked, failed })
    }

    fn begin_report(&self, title: String) -> Report {
        let mut report = Report::new(title);
        report.fact("task", self.task().to_string());
        report.fact("target", self.target);
        report.fact("rows", self.n_rows());
        report.fact("features", self.features());
        report.fact("folds", self.splits.len());
        report.fact("left_out", self.table.left_out().iter().cloned().collect::<Value>());
        report
    }

    fn end_report(&self, report: &mut Report) {
        report.heading("The data");
        report.paragraph(self.to_string());
        report.lines(self.table.to_string());
    }
}

/// A recipe, scored and then fitted on all rows.
#[derive(Debug)]
pub struct Outcome<'p> {
    pub(super) problem: &'p Problem<'p>,
    pub(super) model: TableModel,
    pub(super) evaluation: Evaluation,
    pub(super) tuned: Option<(&'static str, f64)>,
    pub(super) curves: Option<Curves>,
}

impl Outcome<'_> {
    /// The whole pipeline, to [`save`](Stored::save) or to predict with.
    pub fn model(&self) -> &TableModel {
        &self.model
    }

    /// Its cross-validated scores.
    pub fn evaluation(&self) -> &Evaluation {
        &self.evaluation
    }

    /// The settings, the scores and the columns that matter most.
    pub fn summary(&self) -> Report {
        let (problem, algorithm) = (self.problem, self.evaluation.algorithm);
        let mut report =
            problem.begin_report(format!("{algorithm}: {} of {}", problem.task(), problem.target));
        report.fact("model", algorithm.name());
        report.fact("tuned", self.tuned.into_iter().collect::<Value>());
        self.model.describe_steps(&mut report);
        self.model.describe_scores(&mut report);

        let (falls, features) = (&self.evaluation.importances, problem.features());
        if !falls.is_empty() {
            let (name, means) = (
                &self.evaluation.scores[0].name,
                falls.iter().map(Scores::mean).collect::<Vec<_>>(),
            );
            let row = |j: usize| {
                vec![
                    features[j].clone(),
                    score_text(name, means[j]),
                    score_text(name, falls[j].std()),
                ]
            };
            report.heading(format!("The fall in held-out {name} when one column is shuffled"));
            report.top(
                ["column", "mean", "std"],
                descending(&means).into_iter().map(row).collect(),
                MOST_IMPORTANT,
            );
            report.fact("importances", features.iter().cloned().zip(means).collect::<Value>());
        }
        report
    }

    /// The summary, with the figures that suit the model, what it learned and how the table was read.
    ///
    /// Fails only if a figure's own fit does, such as the lasso's path.
    pub fn report(&self) -> Result<Report> {
        let mut report = self.summary();
        self.draw(&mut report)?;
        describe_learned(&mut report, self.model.chain().last());
        self.problem.end_report(&mut report);
        Ok(report)
    }
}

/// The algorithms that suit a problem, from the best down.
#[derive(Debug)]
pub struct Comparison<'p> {
    pub(super) problem: &'p Problem<'p>,
    pub(super) ranked: Vec<Evaluation>,
    failed: Vec<(Algorithm, Error)>,
}

impl<'p> Comparison<'p> {
    /// Each one's scores, by its first; of equally good algorithms the simpler comes first.
    pub fn ranked(&self) -> &[Evaluation] {
        &self.ranked
    }

    /// The best algorithm, fitted on all rows. Fails if that fit does.
    pub fn fit_best(&self) -> Result<Outcome<'p>> {
        self.problem.refit(&Recipe::new(self.ranked[0].algorithm), self.ranked[0].clone())
    }

    /// The ranking.
    pub fn summary(&self) -> Report {
        let (problem, best) = (self.problem, &self.ranked[0].scores);
        let mut report = problem.begin_report(format!(
            "Models for the {} of {}",
            problem.task(),
            problem.target
        ));
        let row = |name: &str, scores: &[Score], value: fn(&Score) -> f64, std: f64| {
            let mut cells: Vec<String> =
                scores.iter().map(|score| score_text(&score.name, value(score))).collect();
            cells.insert(1, score_text(&scores[0].name, std));
            [vec![name.into()], cells].concat()
        };
        let ranked = self
            .ranked
            .iter()
            .map(|one| row(one.algorithm.name(), &one.scores, |s| s.mean, one.scores[0].std));
        let mut baseline = row("baseline", best, |score| score.baseline, 0.0);
        baseline[2].clear();
        let header = ["model", &best[0].name, "std"]
            .into_iter()
            .chain(best[1..].iter().map(|score| &*score.name));
        report.heading(format!(
            "Mean scores on held-out rows, over {}",
            problem.goal.describe_folds(problem.splits.len())
        ));
        report.table(header, ranked.chain([baseline]));
        report.paragraph(baseline_note(problem.goal.classifies()));
        for (algorithm, why) in &self.failed {
            report.paragraph(format!("{algorithm} could not be fitted: {why}"));
        }

        let entry = |one: &Evaluation| {
            let (means, stds) = (by_name(&one.scores, |s| s.mean), by_name(&one.scores, |s| s.std));
            json!({"model": one.algorithm.name(), "cv": means, "cv_std": stds})
        };
        report.fact("ranking", self.ranked.iter().map(entry).collect::<Value>());
        report.fact("baseline", by_name(best, |score| score.baseline));
        let failures =
            self.failed.iter().map(|(algorithm, why)| (algorithm.name(), why.to_string()));
        report.fact("failed", failures.collect::<Value>());
        report
    }

    /// The summary, with figures and how the table was read. Fails if a figure cannot be drawn.
    pub fn report(&self) -> Result<Report> {
        let mut report = self.summary();
        self.draw(&mut report)?;
        self.problem.end_report(&mut report);
        Ok(report)
    }
}
