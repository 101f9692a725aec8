//! The list of checks.

use std::fmt::Debug;

use tuidao_core::prelude::*;

use crate::{Contract, Sample, bad_input, serving, storage};

impl<M: Model + Stored + Clone + Debug> Contract<M> {
    /// Runs every check, and panics at the first that fails.
    pub fn run(&self) {
        let sample = Sample::new(self.task, 120, 1);
        let model = self.fitted(&sample);
        self.check_layouts(&sample, &model);
        self.check_weights(&sample);
        self.check_weight_scales(&sample);
        self.check_weightless_classes(&sample);
        self.check_units(&sample, &model);
        self.check_sparse(&sample);
        self.check_threads();
        self.check_cancelling(&sample);
        self.check_bad_fits(&sample);
        bad_input::check_bad_predictions(&sample, &model, self.missing);
        self.check_names(&sample);
        self.check_frames(&sample, &model);
        serving::check_single_rows(&sample, &model);
        storage::check_round_trips(&sample, &model);
        let small = self.fitted(&Sample::new(self.task, 40, 2));
        storage::check_damage(&sample, &small);
        if let Some(fixture) = self.fixture {
            storage::check_fixtures(fixture, &sample.rows()[..6], &small);
        }
    }
}
