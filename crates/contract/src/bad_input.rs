//! Bad input gives an error that names the cause, and odd input never panics.

use std::fmt::Debug;

use tuidao_core::Error;
use tuidao_core::matrix::Missing;
use tuidao_core::prelude::*;

use crate::{Contract, Sample, Task, assert_error};

const PLACE: &str = "row 41, column 3";

fn with_value(x: &DMatrix<f64>, value: f64) -> DMatrix<f64> {
    let mut x = x.clone();
    x[(41, 3)] = value;
    x
}

impl<M: Model + Stored + Clone + Debug> Contract<M> {
    pub(crate) fn check_bad_fits(&self, sample: &Sample) {
        let (x, y, n) = (&sample.x, &sample.y, sample.y.len());
        assert_error(self.try_fit(DMatrix::<f64>::zeros(0, 4), &[], None), &["empty"]);
        assert_error(self.try_fit(DMatrix::<f64>::zeros(n, 0), y, None), &["empty"]);
        let mut ragged = sample.rows();
        ragged[7].pop();
        assert_error(self.try_fit(ragged, y, None), &["ragged", "row 7"]);
        assert_error(self.try_fit(with_value(x, f64::NEG_INFINITY), y, None), &["infinity", PLACE]);
        match self.missing {
            Missing::Refused => {
                assert_error(self.try_fit(with_value(x, f64::NAN), y, None), &["NaN", PLACE])
            }
            Missing::Allowed => drop(self.try_fit(with_value(x, f64::NAN), y, None).unwrap()),
        }

        let mut weights = vec![1.0; n];
        assert_error(self.try_fit(x, y, Some(&weights[1..])), &["sample_weight", "119 values"]);
        for (weight, cause) in [(-1.0, "negative"), (f64::NAN, "NaN")] {
            weights[5] = weight;
            assert_error(self.try_fit(x, y, Some(&weights)), &[cause, "row 5"]);
        }
        assert_error(self.try_fit(x, y, Some(&vec![0.0; n])), &["weight", "zero"]);

        if self.task != Task::Unsupervised {
            assert_error(self.try_fit(x, &y[1..], None), &["y has 119 values"]);
        }
        match self.task {
            Task::Regression => {
                let mut y = y.clone();
                y[9] = f64::NAN;
                assert_error(self.try_fit(x, &y, None), &["y has NaN at row 9"]);
            }
            Task::Classification(_) => {
                assert_error(self.try_fit(x, &vec![1.0; n], None), &["one class"])
            }
            Task::Unsupervised => {}
        }
        self.check_odd_fits(sample);
    }

    /// Each of these may be refused. But a model that comes back must load again.
    fn check_odd_fits(&self, sample: &Sample) {
        let weighted =
            |weight| Sample { weights: Some(vec![weight; sample.y.len()]), ..sample.clone() };
        let scaled_y = |scale: f64| Sample {
            y: sample.y.iter().map(|y| y * scale).collect(),
            ..sample.clone()
        };
        let mut odd = vec![
            sample.select(&[0]),
            sample.select(&[0, 1, 2]),
            sample.select(&[5, 5, 5, 6, 6, 6]),
            sample.map_x(|_, _| 0.7),
            sample.map_x(|value, _| value * 1e307),
            sample.map_x(|value, _| value * 1e150),
            sample.map_x(|value, _| value * 1e-300),
            weighted(1e-300),
            weighted(1e300),
        ];
        if self.task == Task::Regression {
            odd.extend([0.0, 1e-300, 1e300].map(scaled_y));
        }
        for Sample { x, y, weights } in &odd {
            if let Ok(model) = self.try_fit(x, y, weights.as_deref()) {
                let loaded =
                    M::from_bytes(&model.to_bytes().unwrap()).expect("an odd fit did not load");
                assert_eq!(loaded.outputs(x).ok(), model.outputs(x).ok());
            }
        }
    }

    pub(crate) fn check_names(&self, sample: &Sample) {
        let named = |names: [&str; 4]| sample.x.as_matrix().unwrap().with_names(names).unwrap();
        let model = self.try_fit(named(["a", "b", "c", "d"]), &sample.y, None).unwrap();
        let model = M::from_bytes(&model.to_bytes().unwrap()).unwrap();
        assert_eq!(model.schema().names().unwrap(), ["a", "b", "c", "d"]);
        assert_eq!(
            model.outputs(named(["a", "b", "c", "d"])).unwrap(),
            model.outputs(&sample.x).unwrap()
        );
        let infinite = with_value(&sample.x, f64::INFINITY);
        let infinite_named =
            infinite.as_matrix().unwrap().with_names(["a", "b", "c", "d"]).unwrap();
        for error in
            [model.outputs(&infinite).err(), self.try_fit(infinite_named, &sample.y, None).err()]
        {
            let Some(Error::Input(bad)) = error else { panic!("infinity gave {error:?}") };
            assert_eq!((bad.row, bad.column_name.as_deref()), (Some(41), Some("d")), "{bad}");
        }
        assert_error(model.outputs(named(["a", "c", "b", "d"])), &["column 1", "\"c\"", "\"b\""]);
    }
}

pub(crate) fn check_bad_predictions<M: Model>(sample: &Sample, model: &M, missing: Missing) {
    let mut out = vec![0.0; model.n_outputs()];
    assert_error(model.outputs(sample.x.columns(0, 3)), &["3 columns", "4"]);
    assert_error(model.outputs_row(&[0.0; 5], &mut out), &["5 columns", "4"]);
    assert_error(model.outputs_row(&[0.0; 4], &mut []), &["room"]);
    assert_error(model.outputs(with_value(&sample.x, f64::INFINITY)), &["infinity", PLACE]);
    match missing {
        Missing::Refused => {
            assert_error(model.outputs(with_value(&sample.x, f64::NAN)), &["NaN", PLACE])
        }
        Missing::Allowed => model.outputs_row(&[f64::NAN; 4], &mut out).unwrap(),
    }
    assert!(model.outputs(DMatrix::<f64>::zeros(0, 4)).unwrap().is_empty());
}
