//! Columns of doubles, and the arithmetic and look-ups on them that all models share.

use tuidao_core::matrix::Schema;

use crate::graph::{Graph, Tensor};
use crate::proto::{AttributeProto, DataType, TensorProto};

/// One column of a matrix of doubles. Selecting and reordering columns adds no node until they are used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Column {
    matrix: Tensor,
    width: usize,
    index: usize,
}

/// The columns of a `matrix` of the shape `[n, width]`.
pub fn columns_of(matrix: Tensor, width: usize) -> Vec<Column> {
    (0..width).map(|index| Column { matrix, width, index }).collect()
}

/// The same for a matrix of one column.
pub fn column_of(matrix: Tensor) -> Column {
    Column { matrix, width: 1, index: 0 }
}

/// An operation between a matrix and a constant for each of its columns.
#[derive(Clone, Copy, Debug)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Div,
}

impl Graph {
    /// One or more `columns`, side by side.
    pub fn matrix(&mut self, columns: &[Column]) -> Tensor {
        let part = |run: &[Column]| {
            let indices = || run.iter().map(|column| column.index);
            if indices().eq(0..run[0].width) {
                return run[0].matrix;
            }
            self.select(run[0].matrix, TensorProto::integers(indices().map(|j| j as i64)))
        };
        let parts = Vec::from_iter(columns.chunk_by(|a, b| a.matrix == b.matrix).map(part));
        self.concat(&parts)
    }

    /// `x` combined with `values`, of which there is one for each column or one for all.
    pub fn apply(&mut self, x: Tensor, operation: Arithmetic, values: &[f64]) -> Tensor {
        let neutral = f64::from(matches!(operation, Arithmetic::Mul | Arithmetic::Div));
        if values.iter().all(|&value| value == neutral) {
            return x;
        }
        let mut operand = self.constant(TensorProto::doubles(values));
        // ONNX Runtime's optimiser rounds a lone constant to f32, to drop it if it is then 0 or 1, or to
        // fuse it into a product. It leaves one alone whose shape is known only in the run.
        if values.len() == 1 {
            let shape = self.op("Shape", &[x]);
            operand = self.op("Expand", &[operand, shape]);
        }
        self.op(&format!("{operation:?}"), &[x, operand])
    }

    /// `x` times a matrix of `width` columns, whose `values` are given row after row.
    pub fn product(&mut self, x: Tensor, values: &[f64], width: usize) -> Tensor {
        let matrix = TensorProto::doubles(values).shaped(&[values.len() / width, width]);
        let matrix = self.constant(matrix);
        self.op("MatMul", &[x, matrix])
    }

    /// Whether each value of `x` is `Less`, `Equal` and so on, compared to `value`.
    pub fn compare(&mut self, x: Tensor, operator: &str, value: f64) -> Tensor {
        let value = self.number(value);
        self.op(operator, &[x, value])
    }

    /// `x` with `value` in the places where `flags` are true.
    pub fn replace(&mut self, x: Tensor, flags: Tensor, value: f64) -> Tensor {
        let value = self.number(value);
        self.op("Where", &[flags, value, x])
    }

    /// As [`f64::clamp`]. ONNX does not say what its own `Clip` makes of NaN.
    pub fn clamp(&mut self, x: Tensor, low: f64, high: f64) -> Tensor {
        let (is_below, is_above) = (self.compare(x, "Less", low), self.compare(x, "Greater", high));
        let x = self.replace(x, is_below, low);
        self.replace(x, is_above, high)
    }

    /// For each entry of `x`, the integer in `values` of the equal one of `keys`, or else `default`.
    pub fn encode(
        &mut self,
        x: Tensor,
        keys: TensorProto,
        values: impl IntoIterator<Item = i64>,
        default: i64,
    ) -> Tensor {
        let attributes = [
            AttributeProto::tensor("keys_tensor", keys),
            AttributeProto::tensor("values_tensor", TensorProto::integers(values)),
            AttributeProto::tensor("default_tensor", TensorProto::integers([default])),
        ];
        self.node("LabelEncoder", &[x], attributes)
    }

    /// The place of each row's value among m distinct finite `keys`, as a vector of integers. A gap has the
    /// place m, and any other value m + 1.
    pub fn places(&mut self, column: Column, keys: &[f64]) -> Tensor {
        let x =
            self.select(column.matrix, TensorProto::integers([column.index as i64]).shaped(&[]));
        let is_gap = self.op("IsNaN", &[x]);
        // Infinity stands for a gap, as runtimes differ in whether NaN can be a key.
        let (x, m) = (self.replace(x, is_gap, f64::INFINITY), keys.len() as i64);
        self.encode(x, TensorProto::doubles(&[keys, &[f64::INFINITY]].concat()), 0..=m, m + 1)
    }

    /// For each of `places`, that row of a `table` of `width` columns.
    pub fn look_up(&mut self, places: Tensor, table: &[f64], width: usize) -> Tensor {
        let table = TensorProto::doubles(table).shaped(&[table.len() / width, width]);
        let table = self.constant(table);
        self.op("Gather", &[table, places])
    }

    /// Makes a run fail if one of `places` is among the `refused`.
    pub fn refuse_places(&mut self, places: Tensor, refused: &[usize], reason: &str) {
        for &place in refused {
            let place = self.integer(place as i64);
            let flags = self.op("Equal", &[places, place]);
            self.refuse(flags, reason);
        }
    }

    /// The matrix of `columns`. A run fails if it has a gap.
    pub fn matrix_without_gaps(&mut self, columns: &[Column]) -> Tensor {
        let x = self.matrix(columns);
        let is_gap = self.op("IsNaN", &[x]);
        self.refuse(is_gap, "a number is missing, and the model takes no gaps");
        x
    }

    pub fn refuse_infinity(&mut self, x: Tensor, reason: &str) {
        let size = self.op("Abs", &[x]);
        let is_infinite = self.compare(size, "Equal", f64::INFINITY);
        self.refuse(is_infinite, reason);
    }

    /// Makes a run fail if a category that is given as codes has another number, as tuidao's check does.
    pub fn refuse_bad_codes(&mut self, columns: &[Column], schema: &Schema) {
        for j in schema.category_columns().filter(|&j| !schema.has_levels(j)) {
            let x = self.matrix(&columns[j..=j]);
            let whole = self.op("Floor", &[x]);
            let code = self.clamp(whole, 0.0, u32::MAX.into());
            let difference = self.op("Sub", &[x, code]);
            let distance = self.op("Abs", &[difference]);
            let is_bad = self.compare(distance, "Greater", 0.0);
            self.refuse(is_bad, format!("column {:?} has no category code", schema.name(j)));
        }
    }

    /// 1 where `flags` are true, and else 0.
    pub fn indicator(&mut self, flags: Tensor) -> Tensor {
        self.cast(flags, DataType::Double)
    }
}
