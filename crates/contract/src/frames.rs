//! A frame gives the model that its numbers give, and its columns are matched by name.

use std::collections::BTreeMap;

use tuidao_core::prelude::*;

use crate::{Contract, Sample, assert_close, assert_error};

const NAMES: [&str; 4] = ["d", "c", "b", "a"];

impl<M: Model + Stored + Clone + std::fmt::Debug> Contract<M> {
    pub(crate) fn check_frames(&self, sample: &Sample, model: &M) {
        // A map has its fields in another order than `NAMES`.
        let record = |row: &Vec<f64>| BTreeMap::from_iter(NAMES.into_iter().zip(row.clone()));
        let records = Frame::from_records(sample.rows().iter().map(record)).unwrap();
        let x = records.select(&NAMES).unwrap();
        let fitted = self.try_fit(&x, &sample.y, sample.weights.as_deref()).unwrap();
        let fitted = M::from_bytes(&fitted.to_bytes().unwrap()).unwrap();

        // A frame states the kinds of its columns, and so an encoder leaves its numbers alone.
        let numbers = sample.x.as_matrix().unwrap().with_kinds([ColumnKind::Number; 4]).unwrap();
        let plain = self.try_fit(&numbers, &sample.y, sample.weights.as_deref()).unwrap();
        let outputs = fitted.outputs(&records).unwrap();
        assert_close(&outputs, &plain.outputs(&sample.x).unwrap(), self.tolerance, "a frame");
        assert_eq!(outputs, fitted.outputs(&sample.x).unwrap());
        assert_error(fitted.outputs(records.without(&["c"]).unwrap()), &["no column \"c\""]);
        assert_error(model.outputs(&records), &["no column names"]);

        let none = Frame::from_records([0; 0]).unwrap();
        assert!(fitted.outputs(none).unwrap().is_empty());
        assert!(fitted.outputs(Vec::<Vec<f64>>::new()).unwrap().is_empty());
    }
}
