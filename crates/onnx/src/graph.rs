//! A graph under construction: its nodes and constants, and the checks that make a run fail.

use std::collections::HashSet;
use std::fmt::Display;

use prost::Message;
use tuidao_core::{Error, Result};

use crate::proto::{
    AttributeProto, DataType, GraphProto, ModelProto, NodeProto, OperatorSetIdProto,
    StringStringEntryProto, TensorProto, ValueInfoProto,
};

/// These three versions are those of ONNX 1.16, the first whose trees give `f64`.
const IR_VERSION: i64 = 10;
const OPSET: i64 = 21;
const ML_OPSET: i64 = 5;
const ML_DOMAIN: &str = "ai.onnx.ml";
const ML_OPERATORS: [&str; 2] = ["LabelEncoder", "TreeEnsemble"];

/// Protobuf's limit on a message.
pub const MAX_FILE_BYTES: usize = i32::MAX as usize;

/// The error for what has no exact graph.
pub fn unsupported(what: impl Display) -> Error {
    Error::input(format!("cannot export to ONNX: {what}"))
}

pub fn too_large() -> Error {
    unsupported("the model exceeds the 2 GB that one file can hold")
}

/// A value in the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tensor(usize);

pub struct Graph {
    /// What the names of inner tensors start with. No input's name does.
    prefix: String,
    /// The name of each [`Tensor`].
    names: Vec<String>,
    proto: GraphProto,
    metadata: Vec<StringStringEntryProto>,
    /// Scalars that are 0, and whose nodes fail on the rows that tuidao refuses.
    checks: Vec<Tensor>,
}

impl Graph {
    pub fn new(input_names: &[String]) -> Self {
        let underscores = |name: &String| name.bytes().take_while(|&byte| byte == b'_').count();
        let prefix = "_".repeat(1 + input_names.iter().map(underscores).max().unwrap_or(0));
        let proto = GraphProto { name: "tuidao".into(), ..GraphProto::default() };
        Self { prefix, names: Vec::new(), proto, metadata: Vec::new(), checks: Vec::new() }
    }

    fn named(&mut self, name: String) -> Tensor {
        self.names.push(name);
        Tensor(self.names.len() - 1)
    }

    fn inner(&mut self) -> Tensor {
        self.named(format!("{}{}", self.prefix, self.names.len()))
    }

    pub fn input(&mut self, info: ValueInfoProto) -> Tensor {
        let tensor = self.named(info.name.clone());
        self.proto.input.push(info);
        tensor
    }

    pub fn output(&mut self, tensor: Tensor, info: ValueInfoProto) -> Result<()> {
        if self.proto.input.iter().any(|input| input.name == info.name) {
            let problem = format!("the column {:?} has the name of an output", info.name);
            return Err(unsupported(problem).with_remedy("rename it and fit again"));
        }
        let output = self.named(info.name.clone());
        self.add_node("Identity", &[tensor], &[output], Vec::new());
        self.proto.output.push(info);
        Ok(())
    }

    pub fn add_metadata(&mut self, key: String, value: String) {
        self.metadata.push(StringStringEntryProto { key, value });
    }

    pub fn constant(&mut self, mut values: TensorProto) -> Tensor {
        let tensor = self.inner();
        values.name = self.names[tensor.0].clone();
        self.proto.initializer.push(values);
        tensor
    }

    pub fn number(&mut self, value: f64) -> Tensor {
        self.constant(TensorProto::doubles(&[value]).shaped(&[]))
    }

    pub fn integer(&mut self, value: i64) -> Tensor {
        self.constant(TensorProto::integers([value]).shaped(&[]))
    }

    fn add_node(
        &mut self,
        operator: &str,
        inputs: &[Tensor],
        outputs: &[Tensor],
        attribute: Vec<AttributeProto>,
    ) {
        let names = |tensors: &[Tensor]| tensors.iter().map(|t| self.names[t.0].clone()).collect();
        let (input, output) = (names(inputs), names(outputs));
        let domain = if ML_OPERATORS.contains(&operator) { ML_DOMAIN } else { "" }.into();
        let (name, op_type) = (format!("{operator}_{}", self.proto.node.len()), operator.into());
        self.proto.node.push(NodeProto { input, output, name, op_type, attribute, domain });
    }

    /// The output of an operator with `attributes`.
    pub fn node(
        &mut self,
        operator: &str,
        inputs: &[Tensor],
        attributes: impl Into<Vec<AttributeProto>>,
    ) -> Tensor {
        let output = self.inner();
        self.add_node(operator, inputs, &[output], attributes.into());
        output
    }

    /// The same with no attributes.
    pub fn op(&mut self, operator: &str, inputs: &[Tensor]) -> Tensor {
        self.node(operator, inputs, [])
    }

    pub fn cast(&mut self, x: Tensor, to: DataType) -> Tensor {
        self.node("Cast", &[x], [AttributeProto::int("to", to as i64)])
    }

    /// `Squeeze` or `Unsqueeze`, on the axis after the rows.
    pub fn on_second_axis(&mut self, operator: &str, x: Tensor) -> Tensor {
        let axes = self.constant(TensorProto::integers([1]));
        self.op(operator, &[x, axes])
    }

    /// The given places of the axis after the rows.
    pub fn select(&mut self, x: Tensor, places: TensorProto) -> Tensor {
        let places = self.constant(places);
        self.node("Gather", &[x, places], [AttributeProto::int("axis", 1)])
    }

    /// One or more tensors, joined along the axis after the rows.
    pub fn concat(&mut self, parts: &[Tensor]) -> Tensor {
        match parts {
            [only] => *only,
            _ => self.node("Concat", parts, [AttributeProto::int("axis", 1)]),
        }
    }

    /// Each row of `x`, which has `width` columns, in rising order.
    pub fn sorted(&mut self, x: Tensor, width: usize) -> Tensor {
        // ONNX Runtime 1.23 crashes in `TopK` on a batch of no rows, so one is added, and dropped again.
        let one_more_row = self.constant(TensorProto::integers([0, 0, 1, 0]));
        let x = self.op("Pad", &[x, one_more_row]);
        let [count, start, end] =
            [width as i64, 0, -1].map(|it| self.constant(TensorProto::integers([it])));
        let (values, places) = (self.inner(), self.inner());
        let smallest_first = vec![AttributeProto::int("largest", 0)];
        self.add_node("TopK", &[x, count], &[values, places], smallest_first);
        self.op("Slice", &[values, start, end])
    }

    /// Makes a run fail if any of `flags` is true. The runtime's error quotes the `reason`.
    ///
    /// ONNX has no assertion, so this takes entry i of a list of one, where i counts the flags.
    pub fn refuse(&mut self, flags: Tensor, reason: impl Display) {
        let flags = self.cast(flags, DataType::Int64);
        let count = self.node("ReduceSum", &[flags], [AttributeProto::int("keepdims", 0)]);
        let list = self.constant(TensorProto::doubles(&[0.0]));
        let check = self.op("Gather", &[list, count]);
        self.checks.push(check);
        let node = self.proto.node.last_mut().expect("it was just added");
        node.name = format!("check {}: {reason}", self.checks.len());
    }

    /// The doubles `x`, made to depend on all checks so far, which a runtime would else leave out.
    pub fn checked(&mut self, x: Tensor) -> Tensor {
        let zero = self.checks.clone().into_iter().reduce(|a, b| self.op("Add", &[a, b]));
        zero.map_or(x, |zero| self.op("Add", &[x, zero]))
    }

    /// The file, with its inputs in the order of `place_of` their names.
    pub fn into_bytes(self, place_of: impl Fn(&str) -> usize) -> Result<Vec<u8>> {
        let mut graph = self.proto;
        graph.input.sort_by_cached_key(|input| place_of(&input.name));
        remove_unused(&mut graph);
        let opsets = [("", OPSET), (ML_DOMAIN, ML_OPSET)].into_iter();
        let opset_import = opsets
            .filter(|(domain, _)| graph.node.iter().any(|node| node.domain == *domain))
            .map(|(domain, version)| OperatorSetIdProto { domain: domain.into(), version })
            .collect();
        let model = ModelProto {
            ir_version: IR_VERSION,
            producer_name: "tuidao".into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            graph,
            opset_import,
            metadata_props: self.metadata,
        };
        if model.encoded_len() > MAX_FILE_BYTES {
            return Err(too_large());
        }
        Ok(model.encode_to_vec())
    }
}

/// Drops the nodes and constants that no output needs, such as features on which no tree splits.
fn remove_unused(graph: &mut GraphProto) {
    let mut needed: HashSet<String> = graph.output.iter().map(|info| info.name.clone()).collect();
    graph.node.reverse();
    graph.node.retain(|node| {
        let is_needed = node.output.iter().any(|name| needed.contains(name));
        needed.extend(node.input.iter().filter(|_| is_needed).cloned());
        is_needed
    });
    graph.node.reverse();
    graph.initializer.retain(|constant| needed.contains(&constant.name));
}
