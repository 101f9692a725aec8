//! What sets each cluster apart, in the columns' own units, and what each component stands for.
//!
//! A cluster's traits are its greatest standardised differences from all rows: in the mean of a
//! number, or in the share of one level of a category.

use tuidao_core::label::AnyLabel;
use tuidao_core::prelude::*;
use tuidao_pca::PcaModel;
use tuidao_table::{Column, ColumnType};

use crate::describe::{MAX_SHOWN_COLUMNS, descending, names};
use crate::target::{distinct, is_whole, label_of};
use crate::wording::{about, counted, digits_between, listed, value_text};

const MAX_TRAITS: usize = 4;
/// A difference of fewer standard deviations is not worth telling of.
const MIN_DIFFERENCE: f64 = 0.3;
/// A loading below this share of a component's largest is not named.
const MIN_LOADING: f64 = 0.5;

/// The mean of the values that are not missing; NaN if there are none.
pub(crate) fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let values: Vec<f64> = values.filter(|value| !value.is_nan()).collect();
    if values.is_empty() { f64::NAN } else { Weights::uniform(values.len()).mean(&values) }
}

/// The share of each class of a column, among all rows and in each cluster.
pub(crate) struct Shares {
    pub classes: Vec<AnyLabel>,
    pub overall: Vec<f64>,
    pub by_cluster: Vec<Vec<f64>>,
}

impl Shares {
    pub fn new(column: &Column, members: &[Vec<usize>]) -> Self {
        let (values, found) = (column.values(), distinct(column.values()));
        let shares = |rows: &mut dyn ExactSizeIterator<Item = usize>| {
            let (mut counts, n) = (vec![0.0; found.len()], rows.len().max(1) as f64);
            let present = rows.map(|row| values[row]).filter(|value| !value.is_nan());
            present.for_each(|value| counts[found.partition_point(|&other| other < value)] += 1.0);
            Vec::from_iter(counts.into_iter().map(|count| count / n))
        };
        let all_whole = found.iter().all(|&value| is_whole(value));
        Self {
            classes: found.iter().map(|&value| label_of(column, value, all_whole)).collect(),
            overall: shares(&mut (0..values.len())),
            by_cluster: members.iter().map(|rows| shares(&mut rows.iter().copied())).collect(),
        }
    }

    fn sentence(&self, name: &str, cluster: usize, class: usize) -> String {
        let (own, all) = (about(self.by_cluster[cluster][class]), about(self.overall[class]));
        format!("{name} is {} for {own}, against {all} overall.", self.classes[class])
    }

    /// Of two classes the rarer, so that clusters can be compared; of more, the cluster's commonest.
    pub fn of_label(&self, name: &str, cluster: usize) -> Option<String> {
        let class = match self.overall[..] {
            [first, second] => usize::from(second <= first),
            _ => *descending(&self.by_cluster[cluster]).first()?,
        };
        Some(self.sentence(name, cluster, class))
    }
}

fn is_flag(values: &[f64]) -> bool {
    values.iter().all(|&value| value == 0.0 || value == 1.0 || value.is_nan())
}

/// For each cluster, its traits among `columns` as sentences, from the most marked down.
pub(crate) fn traits(columns: &[&Column], members: &[Vec<usize>]) -> Vec<Vec<String>> {
    let mut found: Vec<Vec<(f64, String)>> = vec![Vec::new(); members.len()];
    for column in columns {
        let (name, values, column_type) = (column.name(), column.values(), column.column_type());
        if column_type == ColumnType::Category
            || (column_type == ColumnType::Number && is_flag(values))
        {
            let shares = Shares::new(column, members);
            for (cluster, own) in shares.by_cluster.iter().enumerate() {
                let excess = own
                    .iter()
                    .zip(&shares.overall)
                    .map(|(own, all)| (own - all) / (all * (1.0 - all)).sqrt());
                let excess: Vec<f64> =
                    excess.map(|it| if it.is_finite() { it } else { 0.0 }).collect();
                let class = descending(&excess).first().copied();
                found[cluster].extend(
                    class.map(|class| (excess[class], shares.sentence(name, cluster, class))),
                );
            }
            continue;
        }
        let all = mean(values.iter().copied());
        let deviation = mean(values.iter().map(|value| (value - all).powi(2))).sqrt();
        for (traits, rows) in found.iter_mut().zip(members) {
            let own = mean(rows.iter().map(|&row| values[row]));
            let text = |value: f64| match column_type {
                ColumnType::Date if (own - all).abs() > 10.0 * 86_400.0 => {
                    value_text((value / 86_400.0).floor() * 86_400.0, column_type, &[], 3)
                }
                _ => value_text(value, column_type, &[], digits_between(own, all)),
            };
            let words =
                if column_type == ColumnType::Date { ["early", "late"] } else { ["low", "high"] };
            let sentence = format!(
                "{name} is {}: {} on average, against {} overall.",
                words[usize::from(own > all)],
                text(own),
                text(all)
            );
            traits.push(((own - all).abs() / deviation, sentence));
        }
    }
    let most_marked = |mut traits: Vec<(f64, String)>| {
        traits.retain(|(difference, _)| *difference >= MIN_DIFFERENCE);
        traits.sort_by(|a, b| b.0.total_cmp(&a.0));
        // Columns that single out the very same rows make one point.
        traits.dedup_by_key(|(difference, _)| *difference);
        traits.into_iter().take(MAX_TRAITS).map(|(_, sentence)| sentence).collect()
    };
    found.into_iter().map(most_marked).collect()
}

/// A sentence on all components, and one on each of the first.
pub(crate) fn components(pca: &PcaModel) -> (String, Vec<String>) {
    let (shares, features, loadings) =
        (pca.explained_variance_ratio(), names(pca.schema()), pca.components());
    let describe = |k: usize| {
        let sizes: Vec<f64> = loadings.row(k).iter().map(|loading| loading.abs()).collect();
        let order = descending(&sizes);
        let main = || {
            order
                .iter()
                .take(MAX_TRAITS + 1)
                .filter(|&&j| sizes[j] >= MIN_LOADING * sizes[order[0]])
        };
        let side = |verb: &str, sign: f64| {
            let names = Vec::from_iter(
                main().filter(|&&j| sign * loadings[(k, j)] > 0.0).map(|&j| features[j].clone()),
            );
            (!names.is_empty()).then(|| format!(" It {verb} with {}.", listed(&names)))
        };
        let sides = [side("rises", 1.0), side("falls", -1.0)];
        format!(
            "PC{} holds {}.{}",
            k + 1,
            about(shares[k]),
            String::from_iter(sides.into_iter().flatten())
        )
    };
    let whole = format!(
        "{} can stand for {}, with {} of their variation.",
        counted(shares.len(), "component"),
        counted(features.len(), "column"),
        about(shares.iter().sum::<f64>().min(1.0))
    );
    (whole, (0..shares.len().min(MAX_SHOWN_COLUMNS)).map(describe).collect())
}
