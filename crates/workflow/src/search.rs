//! Grid and random search: cross-validate many settings, and fit the best on all rows.

use std::collections::BTreeSet;
use std::fmt::{self, Debug};
use std::ops::RangeInclusive;

use rand::RngExt;
use tuidao_core::model::argmax;
use tuidao_core::prelude::*;
use tuidao_core::{check, random};

use crate::{CrossValidation, Error, HeldOut, Result, Scores};

/// Each candidate is a fit in every fold, so more than this would not end.
const MAX_CANDIDATES: usize = 1_000_000;

/// One choice of settings.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Candidate<S> {
    /// The settings.
    pub settings: S,
    /// The name and value of each parameter that is searched.
    pub parameters: Vec<(&'static str, String)>,
}

impl<S> fmt::Display for Candidate<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each = self.parameters.iter().map(|(name, value)| format!("{name} = {value}"));
        f.write_str(&each.collect::<Vec<_>>().join(", "))
    }
}

/// Sets a parameter to its value at a place, and gives that value as text.
type Setter<'a, S> = Box<dyn Fn(S, f64) -> (S, String) + 'a>;

struct Axis<'a, S> {
    name: &'static str,
    /// A list's places are its indices; a range has no count, and places from 0 to 1.
    count: Option<usize>,
    is_sound: bool,
    set: Setter<'a, S>,
}

/// Settings, and the values that some of their parameters may take.
///
/// ```
/// use tuidao_linear_models::Ridge;
/// use tuidao_workflow::{CrossValidation, SearchSpace, prelude::*, scoring};
///
/// let data = tuidao_datasets::diabetes();
/// let space = SearchSpace::new(Ridge::new())
///     .among("alpha", [1.0, 1e6], Ridge::alpha)
///     .among("standardize", [false, true], Ridge::standardize);
/// let folds = CrossValidation::new(split::KFold::new(5).split(data.y.len())?);
/// let search = folds.search(space.grid()?, &data.x, &data.y, scoring::r2)?;
/// assert_eq!(search.candidates[search.best].parameters[0].1, "1.0");
/// assert!(search.model.score(&data.x, &data.y)? > 0.5);
/// # Ok::<(), tuidao_workflow::Error>(())
/// ```
pub struct SearchSpace<'a, S> {
    base: S,
    axes: Vec<Axis<'a, S>>,
}

impl<'a, S: Clone> SearchSpace<'a, S> {
    /// The settings that all candidates share.
    pub fn new(base: S) -> Self {
        Self { base, axes: Vec::new() }
    }

    /// Adds a parameter that `set` sets to one of `values`.
    #[must_use]
    pub fn among<V: Clone + Debug + 'a>(
        mut self,
        name: &'static str,
        values: impl IntoIterator<Item = V>,
        set: impl Fn(S, V) -> S + 'a,
    ) -> Self {
        let values: Vec<V> = values.into_iter().collect();
        let (count, is_sound) = (Some(values.len()), !values.is_empty());
        let set = Box::new(move |settings, place: f64| {
            let value = &values[place as usize];
            (set(settings, value.clone()), format!("{value:?}"))
        });
        self.axes.push(Axis { name, count, is_sound, set });
        self
    }

    /// Adds a parameter that a random search draws evenly from `range`.
    #[must_use]
    pub fn uniform(
        self,
        name: &'static str,
        range: RangeInclusive<f64>,
        set: impl Fn(S, f64) -> S + 'a,
    ) -> Self {
        self.drawn(name, range.into_inner(), |value| value, set)
    }

    /// Adds a parameter whose logarithm a random search draws evenly, as suits a penalty.
    #[must_use]
    pub fn log_uniform(
        self,
        name: &'static str,
        range: RangeInclusive<f64>,
        set: impl Fn(S, f64) -> S + 'a,
    ) -> Self {
        self.drawn(name, (range.start().ln(), range.end().ln()), f64::exp, set)
    }

    fn drawn(
        mut self,
        name: &'static str,
        (low, high): (f64, f64),
        finish: fn(f64) -> f64,
        set: impl Fn(S, f64) -> S + 'a,
    ) -> Self {
        let set = Box::new(move |settings, place: f64| {
            let value = finish(low + (high - low) * place);
            (set(settings, value), format!("{value:?}"))
        });
        let is_sound = low <= high && (high - low).is_finite();
        self.axes.push(Axis { name, count: None, is_sound, set });
        self
    }

    /// Every combination; the parameter added last changes fastest.
    ///
    /// Fails on a range, an empty list, or more than a million combinations.
    pub fn grid(&self) -> Result<Vec<Candidate<S>>> {
        let size = self.size()?;
        if let Some(axis) = self.axes.iter().find(|axis| axis.count.is_none()) {
            return Err(Error::parameter(
                axis.name,
                "is a range, but a grid needs a list of values",
            ));
        }
        check_count(size)?;
        let candidate = |mut number: usize| {
            let mut places = vec![0.0; self.axes.len()];
            for (place, axis) in places.iter_mut().zip(&self.axes).rev() {
                let count = axis.count.unwrap_or(1);
                (*place, number) = ((number % count) as f64, number / count);
            }
            self.candidate(&places)
        };
        Ok((0..size).map(candidate).collect())
    }

    /// `n_iter` different candidates drawn at random, or the whole grid if that is no larger.
    ///
    /// Fails on an empty list, an unsound range, or more than a million candidates.
    pub fn random(&self, n_iter: usize, seed: u64) -> Result<Vec<Candidate<S>>> {
        if self.size()? <= n_iter.min(MAX_CANDIDATES) {
            return self.grid();
        }
        check_count(n_iter)?;
        let (rng, mut drawn) = (&mut random::stream(seed, &[]), BTreeSet::new());
        let mut candidates = Vec::new();
        while candidates.len() < n_iter {
            let place = |axis: &Axis<S>| match axis.count {
                Some(count) => rng.random_range(0..count) as f64,
                None => rng.random(),
            };
            let places: Vec<f64> = self.axes.iter().map(place).collect();
            if drawn.insert(places.iter().map(|place| place.to_bits()).collect::<Vec<_>>()) {
                candidates.push(self.candidate(&places));
            }
        }
        Ok(candidates)
    }

    /// The number of combinations, which a range makes as large as can be.
    fn size(&self) -> Result<usize> {
        if let Some(axis) = self.axes.iter().find(|axis| !axis.is_sound) {
            let problem =
                "needs some values, or a finite rising range that is positive for logarithms";
            return Err(Error::parameter(axis.name, problem));
        }
        Ok(self
            .axes
            .iter()
            .fold(1, |size, axis| axis.count.unwrap_or(usize::MAX).saturating_mul(size)))
    }

    fn candidate(&self, places: &[f64]) -> Candidate<S> {
        let (mut settings, mut parameters) = (self.base.clone(), Vec::new());
        for (axis, &place) in self.axes.iter().zip(places) {
            let value;
            (settings, value) = (axis.set)(settings, place);
            parameters.push((axis.name, value));
        }
        Candidate { settings, parameters }
    }
}

fn check_count(count: usize) -> Result<()> {
    let holds = (1..=MAX_CANDIDATES).contains(&count);
    check::require("the number of candidates", count, holds, "from 1 to a million")
}

/// What a search tried, and what it chose.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Search<S, M> {
    /// The candidates.
    pub candidates: Vec<Candidate<S>>,
    /// Each one's score in each fold. The best of many is flattered by the choice; judge it on
    /// rows that the search has not seen.
    pub scores: Vec<Scores>,
    /// The candidate with the highest mean score; of equally good ones, the first.
    pub best: usize,
    /// That candidate, fitted on all rows.
    pub model: M,
}

impl CrossValidation {
    /// Scores every candidate in every fold, in parallel, and fits the best on all rows.
    ///
    /// A candidate that cannot be fitted, or scores NaN, fails the search and is named.
    pub fn search<Y: Clone + Send + Sync, S: Fit<Y, Model: Model> + Sync>(
        &self,
        candidates: Vec<Candidate<S>>,
        x: impl AsMatrix,
        y: &[Y],
        score: impl Fn(&S::Model, &HeldOut<Y>) -> Result<f64> + Sync,
    ) -> Result<Search<S, S::Model>> {
        self.search_data(candidates, &TrainingData::new(&x, y)?, score)
    }

    /// The same for [`TrainingData`], as in [`score_data`](Self::score_data).
    pub fn search_data<Y: Clone + Send + Sync, S: Fit<Y, Model: Model> + Sync>(
        &self,
        candidates: Vec<Candidate<S>>,
        data: &TrainingData<Y>,
        score: impl Fn(&S::Model, &HeldOut<Y>) -> Result<f64> + Sync,
    ) -> Result<Search<S, S::Model>> {
        check_count(candidates.len())?;
        let data = &self.weighted(data)?;
        let named = candidates.iter().map(|one| (&one.settings, format!("with {one}, ")));
        let by_fold = self.run(&named.collect::<Vec<_>>(), data, |model, rows| {
            let score = Some(score(&model, rows)?).filter(|score| !score.is_nan());
            score.ok_or_else(|| Error::input("the score is NaN"))
        })?;
        let of_candidate = |at: usize| Scores(by_fold.iter().map(|fold| fold[at]).collect());
        let scores: Vec<Scores> = (0..candidates.len()).map(of_candidate).collect();
        let best = argmax(&scores.iter().map(Scores::mean).collect::<Vec<_>>());
        let model = candidates[best].settings.fit_data(data)?;
        Ok(Search { candidates, scores, best, model })
    }
}
