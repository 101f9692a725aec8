//! One row at a time: the same bits as in a batch, with no allocation.

use tuidao_core::prelude::*;

use crate::{Sample, allocations};

pub(crate) fn check_single_rows(sample: &Sample, model: &impl Model) {
    let (batch, rows) = (model.outputs(&sample.x).unwrap(), sample.rows());
    let mut out = vec![f64::NAN; model.n_outputs()];
    // A thread's first call may set up buffers that it then keeps.
    model.outputs_row(&rows[0], &mut out).unwrap();
    for (row, expected) in rows.iter().zip(batch.chunks(model.n_outputs())) {
        let before = allocations::count();
        model.outputs_row(row, &mut out).unwrap();
        assert_eq!(allocations::count(), before, "predicting one row allocated");
        assert_eq!(out, expected, "one row differs from the batch");
    }
}
