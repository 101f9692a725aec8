//! The messages of `onnx.proto` that an export writes, with only the fields that it fills.
//!
//! The names and numbers are ONNX's. They are declared here so that a build needs no `protoc`.

use prost::Message;

/// `TensorProto.DataType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataType {
    Float = 1,
    Uint8 = 2,
    Int64 = 7,
    String = 8,
    Bool = 9,
    Double = 11,
}

#[derive(Message)]
pub struct ModelProto {
    #[prost(int64, tag = 1)]
    pub ir_version: i64,
    #[prost(string, tag = 2)]
    pub producer_name: String,
    #[prost(string, tag = 3)]
    pub producer_version: String,
    #[prost(message, required, tag = 7)]
    pub graph: GraphProto,
    #[prost(message, repeated, tag = 8)]
    pub opset_import: Vec<OperatorSetIdProto>,
    #[prost(message, repeated, tag = 14)]
    pub metadata_props: Vec<StringStringEntryProto>,
}

#[derive(Message)]
pub struct OperatorSetIdProto {
    #[prost(string, required, tag = 1)]
    pub domain: String,
    #[prost(int64, tag = 2)]
    pub version: i64,
}

#[derive(Message)]
pub struct StringStringEntryProto {
    #[prost(string, required, tag = 1)]
    pub key: String,
    #[prost(string, required, tag = 2)]
    pub value: String,
}

#[derive(Message)]
pub struct GraphProto {
    #[prost(message, repeated, tag = 1)]
    pub node: Vec<NodeProto>,
    #[prost(string, tag = 2)]
    pub name: String,
    #[prost(message, repeated, tag = 5)]
    pub initializer: Vec<TensorProto>,
    #[prost(message, repeated, tag = 11)]
    pub input: Vec<ValueInfoProto>,
    #[prost(message, repeated, tag = 12)]
    pub output: Vec<ValueInfoProto>,
}

#[derive(Message)]
pub struct NodeProto {
    #[prost(string, repeated, tag = 1)]
    pub input: Vec<String>,
    #[prost(string, repeated, tag = 2)]
    pub output: Vec<String>,
    #[prost(string, tag = 3)]
    pub name: String,
    #[prost(string, tag = 4)]
    pub op_type: String,
    #[prost(message, repeated, tag = 5)]
    pub attribute: Vec<AttributeProto>,
    #[prost(string, tag = 7)]
    pub domain: String,
}

#[derive(Message)]
pub struct AttributeProto {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(int64, optional, tag = 3)]
    i: Option<i64>,
    #[prost(message, optional, tag = 5)]
    t: Option<TensorProto>,
    #[prost(int64, repeated, tag = 8)]
    ints: Vec<i64>,
    /// `AttributeType`: 2 for `i`, 4 for `t` and 7 for `ints`.
    #[prost(int32, tag = 20)]
    r#type: i32,
}

impl AttributeProto {
    pub fn int(name: &str, value: i64) -> Self {
        Self { name: name.into(), i: Some(value), r#type: 2, ..Self::default() }
    }

    pub fn tensor(name: &str, value: TensorProto) -> Self {
        Self { name: name.into(), t: Some(value), r#type: 4, ..Self::default() }
    }

    pub fn ints(name: &str, ints: Vec<i64>) -> Self {
        Self { name: name.into(), ints, r#type: 7, ..Self::default() }
    }
}

#[derive(Message)]
pub struct TensorProto {
    #[prost(int64, repeated, tag = 1)]
    dims: Vec<i64>,
    #[prost(int32, tag = 2)]
    data_type: i32,
    #[prost(string, repeated, tag = 6)]
    string_data: Vec<String>,
    #[prost(string, tag = 8)]
    pub name: String,
    /// Little-endian, in row-major order.
    #[prost(bytes, tag = 9)]
    raw_data: Vec<u8>,
}

/// Each of these makes a vector, which [`shaped`](Self::shaped) can give other dimensions.
impl TensorProto {
    fn raw<const N: usize>(data_type: DataType, values: impl Iterator<Item = [u8; N]>) -> Self {
        let raw_data = Vec::from_iter(values).into_flattened();
        let dims = vec![(raw_data.len() / N) as i64];
        Self { dims, data_type: data_type as i32, raw_data, ..Self::default() }
    }

    pub fn doubles(values: &[f64]) -> Self {
        Self::raw(DataType::Double, values.iter().map(|value| value.to_le_bytes()))
    }

    /// `values`, rounded to `f32`.
    pub fn floats(values: &[f64]) -> Self {
        Self::raw(DataType::Float, values.iter().map(|&value| (value as f32).to_le_bytes()))
    }

    pub fn integers(values: impl IntoIterator<Item = i64>) -> Self {
        Self::raw(DataType::Int64, values.into_iter().map(i64::to_le_bytes))
    }

    /// `data_type` is `Uint8` or `Bool`.
    pub fn bytes(data_type: DataType, values: impl IntoIterator<Item = u8>) -> Self {
        Self::raw(data_type, values.into_iter().map(|byte| [byte]))
    }

    pub fn strings(string_data: Vec<String>) -> Self {
        let (dims, data_type) = (vec![string_data.len() as i64], DataType::String as i32);
        Self { dims, data_type, string_data, ..Self::default() }
    }

    pub fn shaped(self, dims: &[usize]) -> Self {
        Self { dims: dims.iter().map(|&len| len as i64).collect(), ..self }
    }
}

#[derive(Message)]
pub struct ValueInfoProto {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(message, required, tag = 2)]
    r#type: TypeProto,
    #[prost(string, tag = 3)]
    pub doc_string: String,
}

impl ValueInfoProto {
    /// A tensor of any number of rows: `[n, width]`, or without a width `[n]`.
    pub fn rows(name: &str, data_type: DataType, width: Option<usize>) -> Self {
        let rows = Dimension { dim_value: None, dim_param: Some("n".into()) };
        let columns = width.map(|len| Dimension { dim_value: Some(len as i64), dim_param: None });
        let shape = TensorShapeProto { dim: [rows].into_iter().chain(columns).collect() };
        let tensor_type = TensorType { elem_type: data_type as i32, shape };
        Self { name: name.into(), r#type: TypeProto { tensor_type }, doc_string: String::new() }
    }
}

#[derive(Message)]
struct TypeProto {
    #[prost(message, required, tag = 1)]
    tensor_type: TensorType,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = 1)]
    elem_type: i32,
    #[prost(message, required, tag = 2)]
    shape: TensorShapeProto,
}

#[derive(Message)]
struct TensorShapeProto {
    #[prost(message, repeated, tag = 1)]
    dim: Vec<Dimension>,
}

#[derive(Message)]
struct Dimension {
    #[prost(int64, optional, tag = 1)]
    dim_value: Option<i64>,
    #[prost(string, optional, tag = 2)]
    dim_param: Option<String>,
}
