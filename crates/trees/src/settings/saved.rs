//! The settings that a model keeps, and those of a model that is made from others.

use tuidao_core::label::ClassWeight;
use tuidao_core::settings::SavedSettings;

use super::estimators::{Classification, DecisionTree, Forest, Regression, Task};
use super::params::{Algorithm, Params};

impl Params {
    /// These parameters, under the name of their estimator.
    pub fn saved(&self) -> SavedSettings {
        fn save<T: Task>(params: Params) -> SavedSettings {
            match params.algorithm {
                Algorithm::DecisionTree => SavedSettings::of(&DecisionTree::<T>::with(params)),
                Algorithm::RandomForest => SavedSettings::of(&Forest::<T, false>::with(params)),
                Algorithm::ExtraTrees => SavedSettings::of(&Forest::<T, true>::with(params)),
            }
        }
        if self.is_classifier {
            save::<Classification>(self.clone())
        } else {
            save::<Regression>(self.clone())
        }
    }

    fn from_saved(saved: &SavedSettings) -> Option<Self> {
        fn load<T: Task>(saved: &SavedSettings) -> Option<Params> {
            (saved.get::<DecisionTree<T>>().map(|tree| tree.params))
                .or_else(|_| saved.get::<Forest<T, false>>().map(|forest| forest.params))
                .or_else(|_| saved.get::<Forest<T, true>>().map(|forest| forest.params))
                .ok()
        }
        load::<Classification>(saved).or_else(|| load::<Regression>(saved))
    }
}

/// `saved` after a `change`. They are unknown if they were, or if the change gives `None`.
fn changed(saved: &SavedSettings, change: impl FnOnce(Params) -> Option<Params>) -> SavedSettings {
    Params::from_saved(saved)
        .and_then(change)
        .map_or(SavedSettings::UNKNOWN, |params| params.saved())
}

/// The settings of a tree that is pruned at `ccp_alpha`, after a fit that chose `searched_alpha`.
pub fn pruned_settings(
    tree: &SavedSettings,
    searched_alpha: Option<f64>,
    ccp_alpha: f64,
) -> SavedSettings {
    changed(tree, |params| {
        let ccp_alpha = searched_alpha.unwrap_or(params.ccp_alpha).max(ccp_alpha);
        Some(Params { ccp_alpha, ccp_cv: None, ..params })
    })
}

/// The settings of a forest's tree at `index`. Its draws and class weights were its row weights.
pub fn member_settings(forest: &SavedSettings, index: usize) -> SavedSettings {
    changed(forest, |params| {
        Some(Params {
            algorithm: Algorithm::DecisionTree,
            seed: params.tree_seed(index),
            class_weight: ClassWeight::Uniform,
            balanced_subsample: false,
            ..params
        })
    })
}

/// The settings of two forests as one. They are known if `second` goes on where `first` ends.
pub fn joined_settings(first: &SavedSettings, second: &SavedSettings) -> SavedSettings {
    changed(first, |first| {
        let second = Params::from_saved(second)?;
        let follows = second.tree_number(0) == first.tree_number(first.n_estimators);
        let (first_tree, n_estimators) =
            (first.first_tree, first.n_estimators.checked_add(second.n_estimators)?);
        let [first, second] = [first, second].map(|part| Params {
            first_tree,
            n_estimators,
            oob_score: false,
            ..part
        });
        (follows && first.saved() == second.saved()).then_some(first)
    })
}
