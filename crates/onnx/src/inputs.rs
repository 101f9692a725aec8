//! The inputs of a graph, and how their values become the numbers and codes that a model takes.
//!
//! An input gets its type from the first step that reads it. Which value is which level is never decided
//! here: each candidate goes through [`Schema::convert`], and the graph gets the table of the answers.

use std::collections::{BTreeMap, HashSet};

use tuidao_core::Result;
use tuidao_core::cell::text::{MISSING, trim};
use tuidao_core::cell::{LevelMatching, Value, ValueType};
use tuidao_core::label::AnyLabel;
use tuidao_core::matrix::Schema;

use crate::columns::{Column, column_of, columns_of};
use crate::graph::{Graph, Tensor, unsupported};
use crate::proto::{DataType, TensorProto, ValueInfoProto};

/// A column before a step has read it.
#[derive(Clone, Debug)]
pub enum Values {
    /// An input. If it is text, its gaps may have been filled.
    Input {
        index: usize,
        fill: Option<String>,
    },
    Numbers(Column),
}

#[derive(Clone)]
enum Declared {
    Numbers(Column),
    /// A vector of strings, and the one that stands for a gap.
    Text(Tensor, String),
}

pub struct Inputs<'a> {
    names: Vec<String>,
    declared: Vec<Option<Declared>>,
    is_f32: bool,
    /// The cells that the command was told are missing.
    missing_values: Vec<&'a str>,
}

/// Whether `column` is a category that is given as text, and not as numbers, booleans or times.
pub fn is_text(schema: &Schema, column: usize) -> bool {
    let levels = schema.levels_of(column);
    let has_text = || levels.iter().any(|level| matches!(level, AnyLabel::Text(_)));
    schema.has_levels(column)
        && matches!(schema.value_type(column), None | Some(ValueType::Text))
        && (levels.is_empty() || has_text())
}

/// What each level of a category that is not text stands for.
pub fn level_values(schema: &Schema, column: usize) -> Result<Vec<Value<'static>>> {
    let exact = |level: &AnyLabel| {
        let plain = Value::from(level).into_owned();
        let value = schema.value_type(column).and_then(|held| plain.convert(held)).unwrap_or(plain);
        if value.is_inexact() || !value.to_f64().is_finite() {
            let name = schema.name(column);
            let problem = format!("column {name:?} has the level {level}, which f64 cannot hold");
            return Err(unsupported(problem).with_remedy("give the column as text, and fit again"));
        }
        Ok(value)
    };
    schema.levels_of(column).iter().map(exact).collect()
}

/// The code of `value`, which is NaN for a gap; or `None` if the schema refuses it.
fn code_of(schema: &Schema, column: usize, value: Value) -> Option<f64> {
    schema.convert(column, &[value], true).ok().map(|converted| converted.numbers[0])
}

/// The code of a level that the fit did not see.
fn unseen_code(schema: &Schema, column: usize) -> f64 {
    match schema.matching(column) {
        LevelMatching::KeepingUnseen | LevelMatching::Exact => {
            schema.levels_of(column).len() as f64
        }
        LevelMatching::BySpelling | LevelMatching::Loose => f64::NAN,
    }
}

/// `text` in lower case, in upper case and capitalised.
fn letter_cases(text: &str) -> [String; 3] {
    let (first, rest) = text.split_at(text.chars().next().map_or(0, char::len_utf8));
    [text.to_lowercase(), text.to_uppercase(), first.to_uppercase() + &rest.to_lowercase()]
}

impl<'a> Inputs<'a> {
    /// Fails unless the `names` are distinct and not empty.
    pub fn new(names: Vec<String>, is_f32: bool, missing_values: &'a [String]) -> Result<Self> {
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|&name| name.is_empty() || !seen.insert(name)) {
            let problem = format!("the column name {name:?} is empty or repeated");
            return Err(unsupported(problem).with_remedy("rename the column and fit again"));
        }
        let missing_values = missing_values.iter().map(|mark| trim(mark)).collect();
        Ok(Self { declared: vec![None; names.len()], names, is_f32, missing_values })
    }

    /// Declares one input, `X`, for all columns.
    pub fn declare_matrix(&mut self, graph: &mut Graph) {
        let x = self.declare_numbers(graph, "X", self.names.len());
        let columns = columns_of(x, self.names.len()).into_iter();
        self.declared = columns.map(|column| Some(Declared::Numbers(column))).collect();
    }

    fn declare_numbers(&self, graph: &mut Graph, name: &str, width: usize) -> Tensor {
        let data_type = if self.is_f32 { DataType::Float } else { DataType::Double };
        let mut x = graph.input(ValueInfoProto::rows(name, data_type, Some(width)));
        // Widening is exact, so each f32 value goes the way that tuidao sends it.
        if self.is_f32 {
            x = graph.cast(x, DataType::Double);
        }
        for mark in self.missing_values.iter().filter_map(|mark| mark.parse().ok()) {
            let is_mark = graph.compare(x, "Equal", mark);
            x = graph.replace(x, is_mark, f64::NAN);
        }
        graph.refuse_infinity(x, &format!("input {name:?} has infinity"));
        x
    }

    fn mixed_types(name: &str) -> tuidao_core::Error {
        unsupported(format!("column {name:?} is text in one step and a number in another"))
    }

    /// `values` as numbers.
    pub fn numbers(&mut self, graph: &mut Graph, values: &Values) -> Result<Column> {
        let index = match *values {
            Values::Numbers(column) => return Ok(column),
            Values::Input { index, .. } => index,
        };
        match self.declared[index] {
            Some(Declared::Numbers(column)) => Ok(column),
            Some(Declared::Text(..)) => Err(Self::mixed_types(&self.names[index])),
            None => {
                let column = column_of(self.declare_numbers(graph, &self.names[index], 1));
                self.declared[index] = Some(Declared::Numbers(column));
                Ok(column)
            }
        }
    }

    /// The strings of `values`, which are `column` of `schema`, and the one that stands for a gap.
    pub fn text(
        &mut self,
        graph: &mut Graph,
        values: &Values,
        (schema, column): (&Schema, usize),
    ) -> Result<(Tensor, String)> {
        let &Values::Input { index, .. } = values else {
            return Err(Self::mixed_types(&schema.name(column)));
        };
        let name = &self.names[index];
        let declare = || {
            // Strings have no null. The empty one stands in for it, unless that is a level.
            let levels = HashSet::<String>::from_iter(
                schema.levels_of(column).iter().map(AnyLabel::to_string),
            );
            let mut marks = (0..).map(|count| "<NA>".repeat(count));
            let gap = marks.find(|mark| !levels.contains(mark)).expect("the levels are finite");
            let mut info = ValueInfoProto::rows(name, DataType::String, Some(1));
            info.doc_string = format!("A missing value is {gap:?}.");
            let strings = graph.input(info);
            Declared::Text(graph.on_second_axis("Squeeze", strings), gap)
        };
        match self.declared[index].get_or_insert_with(declare) {
            Declared::Text(strings, gap) => Ok((*strings, gap.clone())),
            Declared::Numbers(_) => Err(Self::mixed_types(name)),
        }
    }

    /// The numbers and codes of a table with the columns of `schema`.
    pub fn read(
        &mut self,
        graph: &mut Graph,
        table: &[Values],
        schema: &Schema,
    ) -> Result<Vec<Column>> {
        let read = |(j, values): (usize, &Values)| {
            if self.is_f32 && schema.value_type(j) == Some(ValueType::Date) {
                let problem =
                    format!("column {:?} has dates, which f32 rounds to minutes", schema.name(j));
                return Err(unsupported(problem).with_remedy("export it with f64 inputs"));
            }
            if is_text(schema, j) {
                return self.text_codes(graph, values, (schema, j));
            }
            let numbers = self.numbers(graph, values)?;
            match schema.has_levels(j) {
                true => self.number_codes(graph, numbers, (schema, j)),
                false => Ok(numbers),
            }
        };
        table.iter().enumerate().map(read).collect()
    }

    fn text_codes(
        &mut self,
        graph: &mut Graph,
        values: &Values,
        (schema, column): (&Schema, usize),
    ) -> Result<Column> {
        let (strings, gap) = self.text(graph, values, (schema, column))?;
        let unseen = unseen_code(schema, column);
        let code = |text: &str| code_of(schema, column, Value::Text(text.into())).unwrap_or(unseen);
        let levels = Vec::from_iter(schema.levels_of(column).iter().map(AnyLabel::to_string));
        let spellings = levels.iter().flat_map(|level| letter_cases(level));
        let others = spellings.chain(MISSING.map(String::from));
        let mut codes = BTreeMap::from_iter(others.map(|text| (text.clone(), code(&text))));
        codes.extend(levels.into_iter().zip((0..).map(f64::from)));
        codes.extend(self.missing_values.iter().map(|&mark| (mark.into(), f64::NAN)));
        codes.retain(|_, code| code.to_bits() != unseen.to_bits());
        let fill = if let Values::Input { fill, .. } = values { fill.as_deref() } else { None };
        codes.insert(gap, fill.map_or(f64::NAN, code));

        let (keys, mut table): (Vec<String>, Vec<f64>) = codes.into_iter().unzip();
        let n_keys = table.len() as i64;
        let places = graph.encode(strings, TensorProto::strings(keys), 0..n_keys, n_keys);
        table.push(unseen);
        Ok(column_of(graph.look_up(places, &table, 1)))
    }

    fn number_codes(
        &self,
        graph: &mut Graph,
        numbers: Column,
        (schema, column): (&Schema, usize),
    ) -> Result<Column> {
        let (mut codes, unseen) = (BTreeMap::new(), unseen_code(schema, column));
        for (level, code) in level_values(schema, column)?.into_iter().zip((0..).map(f64::from)) {
            let wide = level.to_f64() + 0.0;
            codes.insert(wide.to_bits(), code);
            // tuidao takes a decimal such as 0.1 for the same level in either width of float.
            let narrow = f64::from(wide as f32);
            let decimal = (wide as f32).to_string().parse().unwrap_or(wide);
            let is_level = |other: &f64| {
                Value::number(*other).and_then(|other| code_of(schema, column, other)) == Some(code)
            };
            let others = [narrow, decimal].into_iter().filter(is_level);
            codes.extend(others.map(|other| (other.to_bits(), code)));
            if self.is_f32 && codes.get(&narrow.to_bits()) != Some(&code) {
                let name = schema.name(column);
                let problem =
                    format!("column {name:?} has the level {wide}, which f32 cannot hold");
                return Err(unsupported(problem).with_remedy("export it with f64 inputs"));
            }
        }
        let keys = Vec::from_iter(codes.keys().map(|&bits| f64::from_bits(bits)));
        let table = Vec::from_iter(codes.into_values().chain([f64::NAN, unseen]));
        let places = graph.places(numbers, &keys);
        Ok(column_of(graph.look_up(places, &table, 1)))
    }
}
