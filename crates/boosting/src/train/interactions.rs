//! Interaction constraints, as in XGBoost: the columns on a path from the root must lie in one of the
//! given lists, unless they are all one column. A derived feature counts as the columns behind it.

use tuidao_core::derived::DerivedFeatures;

pub struct Interactions<'a> {
    lists: &'a [Vec<usize>],
    n_columns: usize,
    /// The columns behind each derived feature of the fit.
    sources: Vec<Vec<usize>>,
}

impl<'a> Interactions<'a> {
    /// `numbers` has the number of each feature of the fit in a model with `derived` after its `n_columns`.
    pub fn new(
        lists: &'a [Vec<usize>],
        derived: &DerivedFeatures,
        numbers: &[usize],
        n_columns: usize,
    ) -> Option<Self> {
        let all = Vec::from_iter(derived.source_of_each());
        let sources = numbers[n_columns..].iter().map(|number| all[number - n_columns].to_vec());
        (!lists.is_empty()).then(|| Self { lists, n_columns, sources: sources.collect() })
    }

    /// The rising features that may follow splits on the features of `path`.
    pub fn allowed_after(&self, path: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut used = Vec::new();
        for feature in path {
            match feature.checked_sub(self.n_columns) {
                Some(derived) => used.extend(&self.sources[derived]),
                None => used.push(feature),
            }
        }
        let open =
            Vec::from_iter(self.lists.iter().filter(|it| used.iter().all(|j| it.contains(j))));
        let fits = |columns: &Vec<usize>| {
            open.iter().copied().chain([&used]).any(|list| columns.iter().all(|j| list.contains(j)))
        };
        let derived =
            (self.n_columns..).zip(&self.sources).filter(|(_, it)| fits(it)).map(|pair| pair.0);
        let mut allowed =
            Vec::from_iter(open.iter().copied().flatten().chain(&used).copied().chain(derived));
        allowed.sort_unstable();
        allowed
    }
}
