//! Fitting one recipe to a problem, and comparing all that suit it.

use serde_json::{Value, json};
use tuidao_core::{Error, Result};
use tuidao_workflow::Scores;

use crate::algorithm::Algorithm;
use crate::describe::{baseline_note, by_name, descending, score_label, score_text};
use crate::effects::{self, Effect};
use crate::evaluation::Evaluation;
use crate::model::TableModel;
use crate::problem::Problem;
use crate::recipe::Recipe;
use crate::record::Provenance;
use crate::report::Report;
use crate::scores::{Score, is_clear_lead, oriented};
use crate::target::Task;
use crate::training::Tuning;
use crate::wording::{listed, number};
use crate::{answer, decision_report};

/// The columns whose importance the text lists.
const MAX_IMPORTANCES: usize = 10;

impl Problem<'_> {
    /// Cross-validates `recipe`, with its preparing and tuning inside each fold, then fits it on all rows.
    ///
    /// # Errors
    /// If the recipe does not suit the task or has an option out of range, or if a fit fails.
    pub fn fit(&self, recipe: &Recipe) -> Result<Outcome<'_>> {
        let evaluation = self.evaluate(recipe, self.deviance_power(recipe), true)?;
        let warnings = self.warnings(&evaluation)?;
        self.refit(recipe, evaluation, warnings)
    }

    fn refit(
        &self,
        recipe: &Recipe,
        evaluation: Evaluation,
        warnings: Vec<String>,
    ) -> Result<Outcome<'_>> {
        let trainer = self.trainer(recipe, self.monitor.clone());
        let (steps, tuning) = trainer.fit(&self.training_data()?)?;
        let tuned_text = tuning.chosen.map(|(name, value)| {
            let value = if value.fract() == 0.0 { value.to_string() } else { number(value) };
            format!("{name} = {value}, tuned")
        });
        let provenance = Provenance {
            target: Some(self.target_name.into()),
            n_rows: Some(self.n_rows()),
            choices: recipe.describe().into_iter().chain(tuned_text).collect(),
            folds: self.describe_folds(),
            scores: evaluation.scores.clone(),
            first_is_positive: self.positive == Some(0),
        };
        let model = TableModel::with_exposure(
            self.layout.clone(),
            self.layout_with_exposure.clone(),
            steps,
            provenance,
        )?;
        let effects = effects::of_main_features(self, &evaluation, model.pipeline())?;
        Ok(Outcome { problem: self, model, evaluation, tuning, effects, warnings })
    }

    /// Cross-validates every algorithm that suits the task, on the same folds, and ranks them.
    ///
    /// With an exposure, these are the ones that take it, and the Poisson deviance ranks them.
    ///
    /// # Errors
    /// If none can be fitted, or the work is cancelled. One that fails is listed with its reason.
    pub fn compare(&self) -> Result<Comparison<'_>> {
        let (mut ranked, mut failed) = (Vec::new(), Vec::new());
        let suits = |algorithm: &Algorithm| match self.offsets {
            Some(_) if *algorithm == Algorithm::Gamma => !self.target.y.contains(&0.0),
            Some(_) => algorithm.takes_exposure(),
            None => algorithm.suits(self.task()) && !algorithm.is_glm(),
        };
        let power = self.offsets.as_ref().map(|_| 1.0);
        for algorithm in Algorithm::ALL.into_iter().filter(suits) {
            match self.evaluate(&Recipe::new(algorithm), power, false) {
                Ok(evaluation) => ranked.push(evaluation),
                Err(Error::Cancelled) => return Err(Error::Cancelled),
                Err(why) => failed.push((algorithm, why)),
            }
        }
        if ranked.is_empty() {
            return Err(failed.remove(0).1);
        }
        let merit = |one: &Evaluation| oriented(one.metric, one.scores[0].mean);
        ranked.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
        Ok(Comparison { problem: self, warnings: self.warnings(&ranked[0])?, ranked, failed })
    }

    fn begin_report(&self, title: String) -> Report {
        let mut report = Report::new(title);
        report.json_field("task", self.task().to_string());
        report.json_field("target", self.target_name);
        report.json_field("rows", self.n_rows());
        report.json_field("features", self.features());
        report.json_field("folds", self.splits.len());
        report.json_field("left_out", self.table.left_out().iter().cloned().collect::<Value>());
        report
    }
}

/// A recipe, scored and then fitted on all rows.
#[derive(Debug)]
pub struct Outcome<'p> {
    pub(crate) problem: &'p Problem<'p>,
    pub(crate) model: TableModel,
    pub(crate) evaluation: Evaluation,
    pub(crate) tuning: Tuning,
    pub(crate) effects: Vec<Effect>,
    warnings: Vec<String>,
}

impl Outcome<'_> {
    /// The whole pipeline, to [`save`](tuidao_core::storage::Stored::save) or to predict with.
    pub fn model(&self) -> &TableModel {
        &self.model
    }

    /// Its cross-validated scores.
    pub fn evaluation(&self) -> &Evaluation {
        &self.evaluation
    }

    /// Reasons to distrust the scores, each with its remedy: columns that give the target away, row
    /// numbers in a sorted file, a code that stands for a gap, or no gain on the baseline.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The warnings and the answer in sentences, and all of the JSON.
    pub(crate) fn answer(&self) -> Report {
        let (problem, evaluation) = (self.problem, &self.evaluation);
        let mut report = problem.begin_report(format!("Predicting {}", problem.target_name));
        report.json_field("model", evaluation.algorithm.name());
        report.json_field("tuned", self.tuning.chosen.into_iter().collect::<Value>());
        report.json_field("effects", self.effects.iter().map(Effect::to_json).collect::<Value>());
        if !evaluation.importances.is_empty() {
            let means = problem
                .features()
                .iter()
                .cloned()
                .zip(evaluation.importances.iter().map(Scores::mean));
            report.json_field("importances", means.collect::<Value>());
        }
        decision_report::add_json(&mut report, problem, &evaluation.held_out);

        report.warnings(&self.warnings);
        report.paragraph(answer::what_is_predicted(problem));
        report.list(answer::how_well(problem, evaluation));
        if !self.effects.is_empty() {
            report.heading("What drives the prediction, with the other columns held as they are");
            report.list(self.effects.iter().map(Effect::sentence).collect());
        }
        report
    }

    /// The answer in sentences, and then the scores, the columns that matter most and the settings.
    pub fn summary(&self) -> Report {
        let mut report = self.answer();
        self.model.describe_scores(&mut report);
        let (importances, features) = (&self.evaluation.importances, self.problem.features());
        if !importances.is_empty() {
            let name = &self.evaluation.scores[0].name;
            let means: Vec<f64> = importances.iter().map(Scores::mean).collect();
            let row = |j: usize| {
                vec![
                    features[j].clone(),
                    score_text(name, means[j]),
                    score_text(name, importances[j].std()),
                ]
            };
            report.heading(format!(
                "How much worse the held-out {name} gets when one column is shuffled"
            ));
            report.truncated_table(
                ["column", "mean", "std"],
                descending(&means).into_iter().map(row).collect(),
                MAX_IMPORTANCES,
            );
        }
        report.heading(format!("The model: {}", self.evaluation.algorithm.in_words()));
        self.model.describe_steps(&mut report);
        report
    }
}

/// The algorithms that suit a problem, from the best down.
#[derive(Debug)]
pub struct Comparison<'p> {
    pub(crate) problem: &'p Problem<'p>,
    pub(crate) ranked: Vec<Evaluation>,
    failed: Vec<(Algorithm, Error)>,
    warnings: Vec<String>,
}

impl<'p> Comparison<'p> {
    /// Each one's scores, by its first; of equally good algorithms the simpler comes first.
    pub fn ranked(&self) -> &[Evaluation] {
        &self.ranked
    }

    /// The best algorithm, fitted on all rows. Fails if that fit does.
    pub fn fit_best(&self) -> Result<Outcome<'p>> {
        let best = &self.ranked[0];
        self.problem.refit(&Recipe::new(best.algorithm), best.clone(), self.warnings.clone())
    }

    /// The [warnings](Outcome::warnings) about the best algorithm.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The other algorithms over which the lead of the best is within noise, by a paired test on the folds.
    pub fn within_noise(&self) -> Vec<Algorithm> {
        let is_close =
            |other: &&Evaluation| !is_clear_lead(&self.ranked[0].by_fold, &other.by_fold);
        self.ranked[1..].iter().filter(is_close).map(Evaluation::algorithm).collect()
    }

    fn verdict(&self) -> String {
        let (best, close) = (&self.ranked[0], self.within_noise());
        let score = |one: &Evaluation| score_text(&one.scores[0].name, one.scores[0].mean);
        let mut text = format!(
            "The winner is {} ({}), with {} as its {}",
            best.algorithm,
            best.algorithm.in_words(),
            score(best),
            score_label(&best.scores[0].name)
        );
        let Some(second) = self.ranked.get(1) else { return text + "." };
        text += &format!(", against {} for {}. ", score(second), second.algorithm);
        if close.is_empty() {
            return text
                + "Its lead is clear: it is more than the noise between the folds of the test.";
        }
        let names = listed(&Vec::from_iter(close.iter().map(Algorithm::to_string)));
        let simplest =
            Algorithm::ALL.into_iter().find(|it| *it == best.algorithm || close.contains(it));
        let simplest = simplest.unwrap_or(best.algorithm);
        text + &format!(
            "Its lead over {names} is within noise, so other rows could change the order. The simplest of these is {simplest}."
        )
    }

    /// The winner and how well it does, and then the ranking.
    pub fn summary(&self) -> Report {
        let (problem, best) = (self.problem, &self.ranked[0].scores);
        let mut report =
            problem.begin_report(format!("Which model predicts {} best", problem.target_name));
        report.warnings(&self.warnings);
        report.paragraph(self.verdict());
        report.paragraph(answer::what_is_predicted(problem));
        report.list(answer::how_well(problem, &self.ranked[0]));
        report.json_field("winner", self.ranked[0].algorithm.name());
        report.json_field(
            "within_noise",
            self.within_noise().into_iter().map(Algorithm::name).collect::<Value>(),
        );
        let row = |name: &str, scores: &[Score], value: fn(&Score) -> f64, std: f64| {
            let mut cells: Vec<String> =
                scores.iter().map(|score| score_text(&score.name, value(score))).collect();
            cells.insert(1, score_text(&scores[0].name, std));
            [vec![name.into()], cells].concat()
        };
        let ranked = self.ranked.iter().map(|evaluation| {
            row(
                evaluation.algorithm.name(),
                &evaluation.scores,
                |s| s.mean,
                evaluation.scores[0].std,
            )
        });
        let mut baseline = row("baseline", best, |score| score.baseline, 0.0);
        baseline[2].clear();
        let header = ["model", &best[0].name, "std"]
            .into_iter()
            .chain(best[1..].iter().map(|score| &*score.name));
        report.heading(format!("Mean scores on held-out rows, over {}", problem.describe_folds()));
        report.table(header, ranked.chain([baseline]));
        report.paragraph(baseline_note(
            problem.task() == Task::Classification,
            problem.offsets.is_some(),
        ));
        for (algorithm, why) in &self.failed {
            report.paragraph(format!(
                "{algorithm} could not be fitted: {}",
                why.spelled(&problem.spelling)
            ));
        }

        let entry = |evaluation: &Evaluation| {
            let (means, stds) =
                (by_name(&evaluation.scores, |s| s.mean), by_name(&evaluation.scores, |s| s.std));
            json!({"model": evaluation.algorithm.name(), "cv": means, "cv_std": stds})
        };
        report.json_field("ranking", self.ranked.iter().map(entry).collect::<Value>());
        report.json_field("baseline", by_name(best, |score| score.baseline));
        let failures = self
            .failed
            .iter()
            .map(|(algorithm, why)| (algorithm.name(), why.spelled(&problem.spelling)));
        report.json_field("failed", failures.collect::<Value>());
        report
    }
}
