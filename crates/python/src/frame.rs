//! Python's `Frame`, whose parts are blocks of NumPy, arrays of objects or Arrow tables.

use arrow_array::RecordBatch;
use numpy::{PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use tuidao::Result;
use tuidao_core::frame::{Column, Frame, Unit};
use tuidao_core::matrix::{Array, Validity};

use crate::arrow::ArrowTable;
use crate::objects;

/// Python's `Part`.
#[derive(FromPyObject)]
struct PyPart<'py>(
    /// The places of its columns in the frame.
    Vec<usize>,
    /// An `ArrowTable`, or an array with a row for each column; for a category, its levels.
    Bound<'py, PyAny>,
    /// NumPy's letter for the kind of the values, and for times the nanoseconds in a tick.
    (char, i128),
    /// For each column, a bit for each value that is present.
    Option<PyReadonlyArray2<'py, u8>>,
    /// A category's codes.
    Option<PyReadonlyArray1<'py, i64>>,
);

macro_rules! block {
    ($($variant:ident($type:ty)),+) => {
        /// Columns of one type, each of which is adjacent in memory.
        enum Block<'py> {
            $($variant(PyReadonlyArray2<'py, $type>),)+
        }

        impl<'py> Block<'py> {
            fn new(values: &Bound<'py, PyAny>) -> PyResult<Self> {
                $(if let Ok(array) = values.cast::<PyArray2<$type>>() {
                    return Ok(Self::$variant(array.try_readonly()?));
                })+
                Err(PyValueError::new_err("X has numbers of a type that is not supported"))
            }

            fn array<'a>(&'a self, column: usize, validity: Option<Validity<'a>>) -> Array<'a> {
                match self {
                    $(Self::$variant(block) => Array::default().with_chunk(lane(block, column), validity),)+
                }
            }
        }
    };
}

block!(
    F64(f64),
    I64(i64),
    F32(f32),
    U8(u8),
    I32(i32),
    I16(i16),
    I8(i8),
    U16(u16),
    U32(u32),
    U64(u64)
);

fn lane<'a, T: numpy::Element>(block: &'a PyReadonlyArray2<T>, index: usize) -> &'a [T] {
    let lane = block.as_array().index_axis_move(numpy::ndarray::Axis(0), index);
    lane.to_slice().expect("Python has made each lane adjacent")
}

enum Part<'py> {
    Numbers(Block<'py>, Unit, Option<PyReadonlyArray2<'py, u8>>),
    /// Objects, which only the holder of the GIL can read.
    Read(Vec<Column<'static>>),
    Arrow(Bound<'py, ArrowTable>),
}

/// Which columns count as categories though their source does not say so.
#[derive(Clone, Copy)]
enum Declared {
    None,
    /// Those whose values would change as numbers: text, long integers and nanoseconds.
    Inexact,
    /// Those, and columns of nothing but gaps, whose later values may be of any type.
    InexactOrEmpty,
    All,
}

pub struct PyFrame<'py> {
    shape: (usize, usize),
    parts: Vec<(Vec<usize>, Part<'py>)>,
    declared: Declared,
}

impl<'py> PyFrame<'py> {
    pub fn new(frame: &Bound<'py, PyAny>) -> PyResult<Self> {
        let py = frame.py();
        let name = |j: usize| {
            let label = frame.getattr("labels").and_then(|labels| labels.get_item(j));
            label.map_or_else(|_| j.to_string(), |label| format!("{label:?}"))
        };
        let part = |PyPart(positions, values, (kind, tick), validity, codes)| {
            let part = if let Some(codes) = codes {
                let levels: PyReadonlyArray1<Py<PyAny>> = values.extract()?;
                let (codes, name) = (codes.as_array(), || name(positions[0]));
                Part::Read(vec![objects::category(
                    py,
                    name,
                    codes.iter().copied(),
                    levels.as_slice()?,
                )?])
            } else if let Ok(table) = values.cast::<ArrowTable>() {
                Part::Arrow(table.clone())
            } else if kind == 'O' {
                let cells: PyReadonlyArray2<Py<PyAny>> = values.extract()?;
                let cells = cells.as_array();
                let columns = cells.outer_iter().zip(&positions);
                let columns =
                    columns.map(|(cells, &j)| objects::column(py, || name(j), cells.iter()));
                Part::Read(columns.collect::<PyResult<_>>()?)
            } else {
                let unit = match kind {
                    'b' => Unit::Bool,
                    'M' => Unit::Date(tick),
                    'm' => Unit::Duration(tick),
                    _ => Unit::Number,
                };
                Part::Numbers(Block::new(&values)?, unit, validity)
            };
            Ok((positions, part))
        };
        let parts: Vec<PyPart> = frame.getattr(intern!(py, "parts"))?.extract()?;
        let declared = frame.getattr(intern!(py, "declared"))?.extract::<Option<String>>()?;
        Ok(Self {
            shape: frame.getattr(intern!(py, "shape"))?.extract()?,
            parts: parts.into_iter().map(part).collect::<PyResult<_>>()?,
            declared: match declared.as_deref() {
                None => Declared::None,
                Some("all") => Declared::All,
                Some("inexact") => Declared::Inexact,
                Some(_) => Declared::InexactOrEmpty,
            },
        })
    }

    pub fn view(&self) -> FrameView<'_> {
        let (mut columns, mut tables) = (vec![None; self.shape.1], Vec::new());
        for (positions, part) in &self.parts {
            match part {
                Part::Arrow(table) => tables.push((&positions[..], &table.get().0[..])),
                Part::Read(read) => {
                    positions.iter().zip(read).for_each(|(&j, c)| columns[j] = Some(c.clone()))
                }
                Part::Numbers(block, unit, validity) => {
                    for (k, &j) in positions.iter().enumerate() {
                        let validity = validity
                            .as_ref()
                            .map(|bits| Validity { bits: lane(bits, k), offset: 0 });
                        columns[j] = Some(Column::of_array(block.array(k, validity), *unit));
                    }
                }
            }
        }
        FrameView { n_rows: self.shape.0, columns, tables, declared: self.declared }
    }
}

/// A [`PyFrame`] that can be used without the GIL.
pub struct FrameView<'a> {
    pub n_rows: usize,
    /// `None` where one of `tables` has the column. Those are read later, on the working threads.
    columns: Vec<Option<Column<'a>>>,
    tables: Vec<(&'a [usize], &'a [RecordBatch])>,
    declared: Declared,
}

impl<'a> FrameView<'a> {
    pub fn frame(&self, names: Option<&[String]>) -> Result<Frame<'a>> {
        let mut columns = self.columns.clone();
        for &(positions, batches) in &self.tables {
            let frame = Frame::from_arrow(batches)?;
            positions
                .iter()
                .zip(frame.columns())
                .for_each(|(&j, column)| columns[j] = Some(column.clone()));
        }
        let declare = |column: Column<'a>| {
            let is_category = match self.declared {
                Declared::None => false,
                Declared::Inexact => column.has_inexact_values(),
                Declared::InexactOrEmpty => column.has_inexact_values() || column.is_all_gaps(),
                Declared::All => true,
            };
            if is_category { column.declared_category() } else { column }
        };
        let columns =
            columns.into_iter().map(|column| declare(column.expect("the parts cover the frame")));
        Ok(Frame::new(names.map(Vec::from), columns.collect(), self.n_rows))
    }
}
