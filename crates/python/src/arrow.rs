//! Frames that offer Arrow's C stream interface, such as those of polars and pyarrow.

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchReader};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

/// The batches of a stream, which are one or more. They share the frame's memory.
#[pyclass(frozen, module = "tuidao._tuidao")]
pub struct ArrowTable(pub Vec<RecordBatch>);

#[pymethods]
impl ArrowTable {
    #[new]
    #[expect(unsafe_code)]
    fn new(frame: &Bound<PyAny>) -> PyResult<Self> {
        let capsule = frame.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
        let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
        // SAFETY: By Arrow's PyCapsule interface, a capsule of this name holds a valid stream. This
        // moves it out and leaves a released one, which the capsule's destructor then skips.
        let stream = unsafe { FFI_ArrowArrayStream::from_raw(stream.as_ptr().cast()) };
        let read = || {
            let reader = RecordBatchStreamReader::try_new(stream)?;
            let empty = RecordBatch::new_empty(reader.schema());
            let batches = reader.collect::<Result<Vec<_>, _>>()?;
            Ok(Self(if batches.is_empty() { vec![empty] } else { batches }))
        };
        read().map_err(|why: arrow_schema::ArrowError| {
            PyValueError::new_err(format!("cannot read X through Arrow: {why}"))
        })
    }

    #[getter]
    fn names(&self) -> Vec<&String> {
        self.0[0].schema_ref().fields().iter().map(|field| field.name()).collect()
    }

    #[getter]
    fn n_rows(&self) -> usize {
        self.0.iter().map(RecordBatch::num_rows).sum()
    }
}
