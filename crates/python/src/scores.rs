//! Scores of rows that lie on many workers.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use tuidao_core::metrics::Accumulator;
use tuidao_core::stream::message;

use crate::run::to_python;

/// The mergeable state of a metric over some rows.
#[pyclass(module = "tuidao._tuidao")]
struct Score(Accumulator);

#[pymethods]
impl Score {
    /// `y` holds targets or class codes, and `outputs` predictions of the same kind.
    #[new]
    #[pyo3(signature = (metric = "loss", y = None, outputs = None, weights = None))]
    fn new(
        metric: &str,
        y: Option<PyReadonlyArray1<f64>>,
        outputs: Option<PyReadonlyArray1<f64>>,
        weights: Option<PyReadonlyArray1<f64>>,
    ) -> PyResult<Self> {
        let [y, outputs, weights] =
            [y, outputs, weights].map(|array| array.map(|array| array.as_array().to_vec()));
        let (y, outputs) = (y.unwrap_or_default(), outputs.unwrap_or_default());
        let mut accumulator = Accumulator::new(metric.parse().map_err(to_python)?);
        accumulator.add(&y, &outputs, weights.as_deref()).map_err(to_python)?;
        Ok(Self(accumulator))
    }

    /// The state of the rows of both.
    fn merged(&self, other: &Self) -> PyResult<Self> {
        let mut both = self.0.clone();
        both.merge(&other.0).map(|()| Self(both)).map_err(to_python)
    }

    fn value(&self) -> PyResult<f64> {
        self.0.score().map_err(to_python)
    }

    fn __getstate__(&self) -> PyResult<Vec<u8>> {
        message::encode("score", &self.0).map_err(to_python)
    }

    fn __setstate__(&mut self, state: &[u8]) -> PyResult<()> {
        self.0 = message::decode("score", state).map_err(to_python)?;
        Ok(())
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Score>()
}
