//! Boosting for an order within queries.

use std::collections::HashMap;

use tuidao_core::fit::targets;
use tuidao_core::matrix::Float;
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::split::Grouping;
use tuidao_core::{check, setters};

use crate::booster::BoostingRegressorModel;
use crate::coupled::LambdaRank;
use crate::objective::ResolvedObjective;
use crate::options::FitOptions;
use crate::settings::{BoostingRanker, RankObjective};
use crate::train::TrainingPlan;
use crate::{Error, Result};

impl BoostingRanker {
    setters! {
        /// The loss. Default: [`RankObjective::Ndcg`].
        objective: RankObjective,
        /// A pair of rows counts if one of them is among so many at the top of its query. Default: 32.
        lambdarank_num_pair_per_sample: usize,
        /// Whether a query's gradients are damped to the logarithm of their sum, so that long queries do
        /// not dominate. Default: true.
        lambdarank_normalization: bool,
        /// Whether a pair counts less the further apart its scores are. Default: true.
        lambdarank_score_normalization: bool,
    }

    /// Fits with validation sets, each with its [`qid`](FitOptions::eval_qid), or a model to go on from.
    ///
    /// Fails as [`fit_data`](Fit::fit_data) does, or if one of those does not suit the data.
    pub fn fit_data_with<T: Float>(
        &self,
        data: &TrainingData<T>,
        options: FitOptions<T, BoostingRegressorModel>,
    ) -> Result<BoostingRegressorModel> {
        let Grouping::Groups(queries) = data.grouping() else {
            let error = Error::input("a ranker needs each row's query");
            return Err(error.with_remedy("give the qid as the groups of a TrainingData"));
        };
        let (y, mut first) = (targets(data.y())?, HashMap::new());
        if queries.iter().zip(&*y).all(|(query, y)| *first.entry(query).or_insert(y) == y) {
            let error = Error::input("no query has rows of different relevance");
            return Err(error.with_remedy("check that the rows to compare share their qid"));
        }
        let (params, n_top) = (self.params(), self.lambdarank_num_pair_per_sample);
        check::at_least("lambdarank_num_pair_per_sample", n_top, 1)?;
        let lambda_rank = LambdaRank {
            follows_ndcg: self.objective == RankObjective::Ndcg,
            n_top,
            normalises_queries: self.lambdarank_normalization,
            normalises_scores: self.lambdarank_score_normalization,
        };
        let objective = ResolvedObjective::ranking(lambda_rank, params.named.max_delta_step)?;
        let (saved, start) =
            (SavedSettings::of(self), options.start.map(BoostingRegressorModel::booster));
        let plan = TrainingPlan::new(params, saved, objective, data.x(), options.n_sets(), start)?;
        BoostingRegressorModel::new(options.train(plan, data, y, targets)?)
    }
}

/// The queries are the [groups](TrainingData::with_groups) of the data, so only `fit_data` can succeed.
impl<T: Float> Fit<T> for BoostingRanker {
    type Model = BoostingRegressorModel;

    fn fit_data(&self, data: &TrainingData<T>) -> Result<Self::Model> {
        self.fit_data_with(data, FitOptions::new())
    }
}
