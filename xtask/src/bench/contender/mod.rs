//! One Rust contender's side of a race: its inputs, its settings, the clock and its results.
//!
//! `xtask/rust-peers` compiles this module too, so it uses nothing else of this crate.

mod array;
mod clock;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use array::{Array, Element, Part};
pub use clock::{Rules, Timing};

/// Runs one row: loads the inputs, times the work and saves the results.
pub type Entry = fn(&mut Race) -> Result<()>;

/// What every contender of a row is given.
#[derive(Clone, Deserialize, Serialize)]
pub struct Task {
    /// The row's name.
    pub row: String,
    /// The arrays, by the names that the row gives them.
    pub inputs: BTreeMap<String, Part>,
    /// The model's settings.
    pub settings: BTreeMap<String, serde_json::Value>,
}

/// One contender's orders.
#[derive(Deserialize, Serialize)]
pub struct Job {
    /// The work.
    #[serde(flatten)]
    pub task: Task,
    /// Who does it.
    pub contender: String,
    /// The number of threads, which rayon's global pool already has.
    pub threads: usize,
    /// How often to repeat the work.
    pub rules: Rules,
    /// The folder for the result arrays.
    pub results: PathBuf,
}

/// One contender's answer.
#[derive(Clone, Deserialize, Serialize)]
pub struct Reply {
    /// What the clock measured.
    #[serde(flatten)]
    pub timing: Timing,
    /// The version of the library that ran.
    pub version: String,
}

/// What an [`Entry`] works with.
///
/// ```
/// use xtask::bench::contender::Race;
///
/// fn ridge(race: &mut Race) -> anyhow::Result<()> {
///     let (x, y) = (race.load::<f64>("x")?, race.load::<f64>("y")?);
///     let alpha: f64 = race.setting("alpha")?;
///     let (coef, intercept) = race.time(|| fit(&x, x.rows(), x.columns(), &y, alpha))?;
///     race.save("coef", &coef)?;
///     race.save("intercept", &[intercept])
/// }
/// # fn fit(_: &[f64], _: usize, p: usize, _: &[f64], _: f64) -> anyhow::Result<(Vec<f64>, f64)> {
/// #     Ok((vec![0.0; p], 0.0))
/// # }
/// ```
pub struct Race {
    job: Job,
    timing: Option<Timing>,
}

impl Race {
    /// Loads the input that the row calls `name`, already cut to the rows that the race uses.
    pub fn load<T: Element>(&self, name: &str) -> Result<Array<T>> {
        let inputs = &self.job.task.inputs;
        let part = inputs
            .get(name)
            .with_context(|| format!("no input named {name}; the row has {:?}", inputs.keys()))?;
        Array::read(part).with_context(|| format!("input {name}, {}", part.path.display()))
    }

    /// The row's setting `name`, as `f64`, `usize`, `Vec<f64>` or the like.
    pub fn setting<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let all = &self.job.task.settings;
        let value = all
            .get(name)
            .with_context(|| format!("no setting named {name}; the row has {:?}", all.keys()))?;
        T::deserialize(value).with_context(|| format!("setting {name}"))
    }

    /// Times `work` repeatedly and returns its last result. Call it once, after loading the inputs.
    ///
    /// Input checks and any conversion of the data belong inside `work`.
    pub fn time<T, E: Into<anyhow::Error>>(
        &mut self,
        mut work: impl FnMut() -> Result<T, E>,
    ) -> Result<T> {
        ensure!(self.timing.is_none(), "a row times one piece of work");
        let (result, timing) = clock::measure(&self.job.rules, || work().map_err(Into::into))?;
        self.timing = Some(timing);
        Ok(result)
    }

    /// Hands a result to the scorer, which knows its shape. A matrix goes in row-major order.
    pub fn save<T: Element>(&self, name: &str, values: &[T]) -> Result<()> {
        let path = self.job.results.join(format!("{name}.npy"));
        npyz::to_file_1d(&path, values.iter().copied())
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Runs the job in the file `job` and writes `reply`. `find` gives a row's entry and its version.
pub fn serve(
    job: &Path,
    reply: &Path,
    find: impl Fn(&str) -> Option<(Entry, &'static str)>,
) -> Result<()> {
    let job: Job = serde_json::from_slice(&fs::read(job)?)?;
    let row = &job.task.row;
    let (entry, version) = find(row).with_context(|| format!("no entry for {row}"))?;
    let mut race = Race { job, timing: None };
    entry(&mut race)?;
    let timing = race.timing.context("the entry never called `Race::time`")?;
    Ok(fs::write(reply, serde_json::to_vec(&Reply { timing, version: version.into() })?)?)
}
