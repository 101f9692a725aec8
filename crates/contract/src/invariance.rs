//! Changes to the input that must not change the model.

use std::fmt::Debug;
use std::ops::ControlFlow;

use tuidao_core::Error;
use tuidao_core::prelude::*;

use crate::{Contract, EPOCH, Sample, Task, assert_close};

impl<M: Model + Stored + Clone + Debug> Contract<M> {
    pub(crate) fn check_layouts(&self, sample: &Sample, model: &M) {
        let expected = model.outputs(&sample.x).unwrap();
        let (n, p) = sample.x.shape();
        let (rows, by_rows) = (sample.rows(), sample.x.transpose());
        let (narrow, narrow_by_rows) = (sample.x.map(|v| v as f32), by_rows.map(|v| v as f32));
        let padded = sample.x.clone().insert_rows(0, 3, f64::NAN);
        let window = padded.rows(3, n);
        let layouts = [
            ("row-major", Matrix::from_rows(by_rows.as_slice(), n, p)),
            ("a list of rows", rows.as_matrix()),
            ("f32", narrow.as_matrix()),
            ("row-major f32", Matrix::from_rows(narrow_by_rows.as_slice(), n, p)),
            ("a window", window.as_matrix()),
        ];
        for (layout, x) in layouts {
            let x = x.unwrap();
            assert_eq!(model.outputs(&x).unwrap(), expected, "predicting from {layout}");
            let refitted = self.try_fit(&x, &sample.y, None).unwrap();
            assert_close(&refitted.outputs(&x).unwrap(), &expected, self.tolerance, layout);
        }
    }

    pub(crate) fn check_weights(&self, sample: &Sample) {
        let n = sample.y.len();
        // A fit that draws rows must still ignore what a row of weight 0 holds.
        let count = |i: usize| [1, 0, 2, 1, 3, 0, 1][i % 7];
        let weights = Some((0..n).map(|i| count(i) as f64).collect());
        let weighted = Sample { weights, ..sample.clone() };
        let mut spoiled = weighted.clone();
        for i in (0..n).filter(|&i| count(i) == 0) {
            spoiled.x.row_mut(i).apply(|value| *value = 1e6 - 3.0 * *value);
            // A label on a row of weight 0 is still a class, so it must be one of the others.
            spoiled.y[i] = if self.task == Task::Regression { 1e6 } else { sample.y[0] };
        }
        let expected = self.fitted(&weighted).outputs(&sample.x).unwrap();
        let found = self.fitted(&spoiled).outputs(&sample.x).unwrap();
        assert_close(&found, &expected, self.tolerance, "other values in rows of weight 0");
        if !self.draws_rows {
            let rows: Vec<usize> = (0..n).flat_map(|i| vec![i; count(i)]).collect();
            let found = self.fitted(&sample.select(&rows)).outputs(&sample.x).unwrap();
            assert_close(&found, &expected, self.tolerance, "repeated rows for weights");
        }
    }

    /// A penalty may mean more beside small weights, but no scale of them may fail the fit.
    pub(crate) fn check_weight_scales(&self, sample: &Sample) {
        for scale in [1e-8, 1.0 / sample.y.len() as f64, 1e8] {
            let weights = (0..sample.y.len()).map(|i| scale * [0.5, 1.0, 1.5][i % 3]).collect();
            self.fitted(&Sample { weights: Some(weights), ..sample.clone() });
        }
    }

    /// A class whose rows all weigh 0 keeps its output, which is 0.
    pub(crate) fn check_weightless_classes(&self, sample: &Sample) {
        let Task::Classification(n_classes) = self.task else { return };
        let weights = Some(sample.y.iter().map(|&class| f64::from(class != 0.0)).collect());
        let model = self.fitted(&Sample { weights, ..sample.clone() });
        assert_eq!(model.n_outputs(), n_classes);
        let outputs = model.outputs(&sample.x).unwrap();
        assert!(
            outputs.chunks(n_classes).all(|row| row[0] < 1e-12),
            "a class of weight 0 is predicted"
        );
    }

    pub(crate) fn check_units(&self, sample: &Sample, model: &M) {
        let expected = model.outputs(&sample.x).unwrap();
        let outputs = |changed: Sample| self.fitted(&changed).outputs(&changed.x).unwrap();
        let nano = 0.5f64.powi(30);
        if self.ignores_shifts {
            let shifted = sample.map_x(|value, j| value + [EPOCH, 0.0, -EPOCH, 1024.0][j]);
            assert_close(&outputs(shifted), &expected, self.tolerance, "shifted features");
        }
        if self.ignores_units {
            let offset = if self.ignores_shifts { EPOCH } else { 0.0 };
            let mixed = sample.map_x(|v, j| [v + offset, v * nano, v / nano, v * nano * nano][j]);
            assert_close(&outputs(mixed), &expected, self.tolerance, "features in mixed units");
        }
        if self.follows_target {
            // A prediction near the epoch is itself only known to 2⁻²².
            for (scale, shift, floor) in
                [(nano, 0.0, 0.0), (1.0 / nano, 0.0, 0.0), (1.0, EPOCH, 1e-6)]
            {
                let y = sample.y.iter().map(|y| y * scale + shift).collect();
                let found = outputs(Sample { y, ..sample.clone() });
                let found: Vec<f64> = found.iter().map(|y| (y - shift) / scale).collect();
                let what = format!("the target times {scale:e} plus {shift:e}");
                assert_close(&found, &expected, self.tolerance.max(floor), &what);
            }
        }
    }

    pub(crate) fn check_threads(&self) {
        // Enough rows for several blocks, and values whose sums round.
        let mut sample = Sample::new(self.task, 70_000, 3).map_x(|value, _| value * 1.1);
        if self.task == Task::Regression {
            sample.y.iter_mut().for_each(|y| *y *= 1.1);
        }
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                let model = self.fitted(&sample);
                (model.to_bytes().unwrap(), model.outputs(&sample.x).unwrap())
            })
        });
        assert!(one == three, "the number of threads changed the bits");
    }

    pub(crate) fn check_cancelling(&self, sample: &Sample) {
        let stop = Monitor::new(|_| ControlFlow::Break(()));
        let result = (self.fit)(stop, &sample.x.as_matrix().unwrap(), &sample.y, None);
        assert!(matches!(result, Err(Error::Cancelled)), "the fit was not cancelled");
    }
}
