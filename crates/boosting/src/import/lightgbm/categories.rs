//! Which columns are categories, and which of `pandas_categorical`'s lists belongs to which.
//!
//! The file lists the levels of each column that had a categorical dtype, in column order, but does
//! not name those columns. They are mostly LightGBM's categorical features. But an ordered
//! categorical is split as a number, and a column of integers may be declared a category. So a list
//! is given to a column only if all the alignments that suit `feature_infos` agree on it.

use serde_json::Value;
use tuidao_core::label::AnyLabel;
use tuidao_core::memory;

use crate::Result;
use crate::import::json::{self, Infinities};
use crate::import::refusal::refusal;

/// What the file says of one column.
#[derive(Clone, Copy)]
pub struct FeatureInfo {
    /// Whether LightGBM took it for a categorical feature.
    pub is_category: bool,
    /// The fewest levels that its values could be the codes of; `None` if they cannot be codes.
    least_levels: Option<usize>,
}

impl FeatureInfo {
    /// From `[min:max]` for a number, codes between colons for a category, or `none` if unused.
    fn parse(text: &str) -> Self {
        if text == "none" {
            return Self { is_category: false, least_levels: Some(0) };
        }
        let is_category = !text.starts_with('[');
        // A category lists −1 for its missing values.
        let values = text.trim_matches(['[', ']']).split(':');
        let mut codes =
            values.filter(|&value| !is_category || value != "-1").map(str::parse::<u32>);
        let least_levels =
            codes.try_fold(0, |least, code| Some(least.max(code.ok()? as usize + 1)));
        Self { is_category, least_levels }
    }
}

/// Each column's description, from the header's `feature_infos` and the text after the trees.
pub fn feature_infos(infos: &str, footer: &str) -> Vec<FeatureInfo> {
    let mut infos: Vec<_> = infos.split_ascii_whitespace().map(FeatureInfo::parse).collect();
    // The saved parameters also name the categories that were not used.
    let declared = footer.lines().find_map(|line| line.strip_prefix("[categorical_feature: "));
    for column in declared.unwrap_or_default().trim_end_matches(']').split(',') {
        if let Some(info) = column.parse().ok().and_then(|column: usize| infos.get_mut(column)) {
            info.is_category |= info.least_levels == Some(0);
        }
    }
    infos
}

/// The lists of levels in the text after the trees. None if the model was not fitted on a frame.
pub fn pandas_categorical(footer: &str) -> Result<Vec<Vec<AnyLabel>>> {
    let line = footer.lines().rev().find_map(|line| line.strip_prefix("pandas_categorical:"));
    let lists: Option<Vec<Vec<Value>>> =
        json::from_slice(line.unwrap_or("null").as_bytes(), Infinities::AS_LEVELS)
            .map_err(|why| refusal(format!("its pandas_categorical is damaged: {why}")))?;
    let levels = |list: &Vec<Value>| list.iter().map(json::level).collect::<Option<_>>();
    let lists = lists.iter().flatten().map(levels).collect::<Option<_>>();
    lists.ok_or_else(|| {
        refusal("a category that is not a number, boolean or string is not supported")
    })
}

/// The levels of each column: one of `lists` where that is certain, and else none.
pub fn align(lists: &[Vec<AnyLabel>], infos: &[FeatureInfo]) -> Result<Vec<Vec<AnyLabel>>> {
    // With lists to spare, every categorical feature has one. With too few, only those have one.
    let are_too_few = lists.len() < infos.iter().filter(|info| info.is_category).count();
    let may_lack = |column: usize| are_too_few || !infos[column].is_category;
    let may_have = |column: usize, list: usize| {
        let FeatureInfo { is_category, least_levels } = infos[column];
        (is_category || !are_too_few)
            && least_levels.is_some_and(|least| least <= lists[list].len())
    };
    let (n_columns, n_lists) = (infos.len(), lists.len());

    // Whether the columns from `column` on can have exactly the lists from `list` on.
    let state = |column: usize, list: usize| column * (n_lists + 1) + list;
    let mut can_finish: Vec<bool> = memory::zeros((n_columns + 1).saturating_mul(n_lists + 1))?;
    can_finish[state(n_columns, n_lists)] = true;
    for column in (0..n_columns).rev() {
        for list in 0..=n_lists {
            let without = may_lack(column) && can_finish[state(column + 1, list)];
            let with =
                list < n_lists && may_have(column, list) && can_finish[state(column + 1, list + 1)];
            can_finish[state(column, list)] = with || without;
        }
    }

    // Follow all alignments at once. `next_lists` holds the lists that any of them has reached.
    let (mut levels, mut next_lists) = (vec![Vec::new(); n_columns], vec![0]);
    for column in 0..n_columns {
        let goes_on = |list: usize| list <= n_lists && can_finish[state(column + 1, list)];
        let (mut without, mut with) = (next_lists.clone(), next_lists);
        without.retain(|&list| may_lack(column) && goes_on(list));
        with.retain(|&list| goes_on(list + 1) && may_have(column, list));
        if let ([], [first, others @ ..]) = (&without[..], &with[..])
            && others.iter().all(|&list| lists[list] == lists[*first])
        {
            levels[column].clone_from(&lists[*first]);
        }
        next_lists = without.into_iter().chain(with.iter().map(|list| list + 1)).collect();
        next_lists.sort_unstable();
        next_lists.dedup();
    }
    Ok(levels)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The number of levels that each column is given, from lists of the `lengths`.
    fn aligned(infos: &str, footer: &str, lengths: &[i128]) -> Vec<usize> {
        let list = |&length: &i128| (0..length).map(AnyLabel::Integer).collect();
        let lists: Vec<_> = lengths.iter().map(list).collect();
        align(&lists, &feature_infos(infos, footer)).unwrap().iter().map(Vec::len).collect()
    }

    #[test]
    fn a_list_goes_only_to_the_column_that_must_have_it() {
        // Plain categoricals, beside a column of 0 and 1.
        assert_eq!(aligned("[0:1] -1:2:0:1 [-2.5:3] -1:1:0", "", &[3, 2]), [0, 3, 0, 2]);
        // An ordered categorical, which only one number column can be.
        assert_eq!(aligned("[0:9] [0:3] -1:1:0", "", &[4, 2]), [0, 4, 2]);
        // One that either of two can be.
        assert_eq!(aligned("[0:1] [0:3] -1:1:0", "", &[4, 2]), [0, 0, 2]);
        // Integers that were declared a category.
        assert_eq!(aligned("-1:70:3 [0:1] -1:1:0", "", &[2]), [0, 0, 2]);
        // An unused categorical, beside a constant number.
        assert_eq!(aligned("none none -1:1:0", "[categorical_feature: 1,2]", &[1, 2]), [0, 1, 2]);
        assert_eq!(aligned("[0.5:1]", "", &[3]), [0]);
    }
}
