//! Adapts the tree rows to libraries that take no missing values and give no probabilities.

use anyhow::Result;

use crate::contender::Race;

/// Row-major features, each NaN replaced by its column's median in the training rows.
pub struct TreeData {
    pub x: Vec<f32>,
    pub y: Vec<usize>,
    pub xt: Vec<f32>,
    pub columns: usize,
}

impl TreeData {
    pub fn load(race: &Race) -> Result<Self> {
        let (x, xt) = (race.load::<f32>("x")?, race.load::<f32>("xt")?);
        let columns = x.columns();
        let median = |j: usize| {
            let column = x[j..].iter().step_by(columns).copied();
            let mut known: Vec<f32> = column.filter(|value| !value.is_nan()).collect();
            known.sort_unstable_by(f32::total_cmp);
            known.get(known.len() / 2).copied().unwrap_or(0.0)
        };
        let medians: Vec<f32> = (0..columns).map(median).collect();
        let filled = |values: &[f32]| {
            let pairs = values.iter().zip(medians.iter().cycle());
            pairs.map(|(&value, &median)| if value.is_nan() { median } else { value }).collect()
        };
        let y = race.load::<i32>("y")?.iter().map(|&label| label as usize).collect();
        Ok(Self { x: filled(&x), y, xt: filled(&xt), columns })
    }

    /// Saves predicted labels as probabilities of 0 and 1.
    pub fn save_labels(&self, race: &Race, labels: impl IntoIterator<Item = usize>) -> Result<()> {
        let classes = self.y.iter().max().map_or(0, |last| last + 1);
        let one_hot = |label| (0..classes).map(move |class| f32::from(class == label));
        race.save("proba", &labels.into_iter().flat_map(one_hot).collect::<Vec<_>>())
    }
}
