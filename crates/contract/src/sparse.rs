//! A sparse table gives the model of the dense one.

use std::fmt::Debug;

use rand::RngExt;
use tuidao_core::prelude::*;
use tuidao_core::random;

use crate::{Contract, EPOCH, Sample, assert_close, assert_error};

/// The two tables are solved by different methods, each to its own tolerance.
const TOLERANCE: f64 = 1e-6;

impl Sample {
    /// These rows with about half of the values in three columns made 0, and with weights.
    fn thinned(&self) -> Self {
        let rng = &mut random::stream(5, &[]);
        let x =
            self.x.map_with_location(|_, j, v| if j > 0 && rng.random_bool(0.6) { 0.0 } else { v });
        let weights = (0..self.y.len()).map(|i| [1.0, 0.0, 2.0, 0.5, 3.0][i % 5]).collect();
        Self { x, y: self.y.clone(), weights: Some(weights) }
    }

    /// With further columns up to `width`, which are mostly 0.
    fn widened(&self, width: usize) -> Self {
        let rng = &mut random::stream(6, &[]);
        let x = DMatrix::from_fn(self.y.len(), width, |i, j| match j < self.x.ncols() {
            true => self.x[(i, j)],
            false if rng.random_bool(0.08) => f64::from(rng.random_range(-900..1500)) / 1024.0,
            false => 0.0,
        });
        Self { x, ..self.clone() }
    }
}

impl<M: Model + Stored + Clone + Debug> Contract<M> {
    pub(crate) fn check_sparse(&self, sample: &Sample) {
        let thin = sample.thinned();
        if !self.takes_sparse {
            let x = SparseRows::of(&thin.x.as_matrix().unwrap()).unwrap();
            return assert_error(self.try_fit(x, &thin.y, None), &["sparse"]);
        }
        self.compare_sparse(&Sample { weights: None, ..thin.clone() }, "sparse").expect("no fit");
        self.compare_sparse(&thin, "sparse with weights").expect("no fit");
        // Above the size from which solvers use products alone. Not every setting suits such a table.
        let wide = Sample::new(self.task, 1500, 4).thinned().widened(300);
        self.compare_sparse(&wide, "wide and sparse");
        if self.ignores_shifts {
            for (sample, what) in [(thin, "sparse with an offset"), (wide, "wide with an offset")] {
                self.compare_sparse(&sample.map_x(|v, j| if j == 0 { v + EPOCH } else { v }), what);
            }
        }
    }

    /// `None` if the table cannot be fitted, dense or sparse.
    fn compare_sparse(&self, sample: &Sample, what: &str) -> Option<()> {
        let (y, weights, (n, p)) = (&sample.y, sample.weights.as_deref(), sample.x.shape());
        let rows = SparseRows::of(&sample.x.as_matrix().unwrap()).unwrap();
        let Ok(dense) = self.try_fit(&sample.x, y, weights) else {
            assert!(self.try_fit(&rows, y, weights).is_err(), "only {what} is fitted");
            return None;
        };
        let columns = SparseRows::of(&sample.x.transpose().as_matrix().unwrap()).unwrap();
        let by_columns = Matrix::from_csc(&columns.indptr, &columns.indices, &columns.values, n, p);
        let expected = dense.outputs(&sample.x).unwrap();
        for x in [rows.as_matrix().unwrap(), by_columns.unwrap()] {
            assert_close(
                &dense.outputs(&x).unwrap(),
                &expected,
                1e-9,
                &format!("predicting {what}"),
            );
            let model = self.try_fit(&x, y, weights).unwrap_or_else(|why| panic!("{what}: {why}"));
            assert_close(
                &model.outputs(&x).unwrap(),
                &expected,
                self.tolerance.max(TOLERANCE),
                what,
            );
        }
        let (batch, mut out) = (dense.outputs(&rows).unwrap(), vec![0.0; dense.n_outputs()]);
        for (row, expected) in rows.indptr.windows(2).zip(batch.chunks(out.len())).take(50) {
            let stored = row[0]..row[1];
            let (indices, values) = (&rows.indices[stored.clone()], &rows.values[stored]);
            dense.outputs_sparse_row(indices, values, &mut out).unwrap();
            assert_eq!(out, expected, "one row of {what} differs from the batch");
        }
        assert_error(dense.outputs_sparse_row(&[p as u32], &[1.0], &mut out), &["index"]);
        Some(())
    }
}
