//! Class labels and category levels, as Python gives them.

use pyo3::prelude::*;
use pyo3::types::PyBool;
use tuidao::label::{AnyLabel, Label};

/// A `bool`, `int` or `str`.
pub struct PyLabel(pub AnyLabel);

impl FromPyObject<'_, '_> for PyLabel {
    type Error = PyErr;

    fn extract(value: Borrowed<PyAny>) -> PyResult<Self> {
        if value.is_instance_of::<PyBool>() {
            return value.extract().map(|value| Self(AnyLabel::Bool(value)));
        }
        value
            .extract()
            .map(AnyLabel::Integer)
            .or_else(|_| value.extract().map(AnyLabel::Text))
            .map(Self)
    }
}

/// A row's label. Python has sorted the labels, so comparing their indices is enough.
#[derive(Clone, Copy)]
pub struct Coded<'a>(pub u32, pub &'a AnyLabel);

impl Ord for Coded<'_> {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.0.cmp(&other.0)
    }
}

impl PartialOrd for Coded<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Coded<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Coded<'_> {}

impl Label for Coded<'_> {
    type Class = AnyLabel;

    fn to_class(&self) -> AnyLabel {
        self.1.clone()
    }
}
