//! The steps as format 1 stored them. These structs are frozen.

use serde::Deserialize;
use tuidao_core::storage::format1::Schema;

#[derive(Deserialize)]
pub struct Scaler {
    pub schema: Schema,
    pub mean: Vec<f64>,
    pub mean_remainder: Vec<f64>,
    pub scales: Vec<f64>,
    pub variances: Vec<f64>,
    pub total_weight: f64,
    pub with_mean: bool,
    pub with_std: bool,
}

#[derive(Deserialize)]
pub struct MinMax {
    pub schema: Schema,
    pub min: Vec<f64>,
    pub max: Vec<f64>,
    pub range: (f64, f64),
    pub clip: bool,
}

#[derive(Deserialize)]
pub struct Imputer {
    pub schema: Schema,
    pub fills: Vec<f64>,
    pub indicated: Vec<usize>,
}

#[derive(Deserialize)]
pub struct Categories {
    pub schema: Schema,
    pub values: Vec<Option<Vec<f64>>>,
    pub has_gaps: Vec<bool>,
}

#[derive(Deserialize)]
pub struct OneHot {
    pub categories: Categories,
    pub blocks: Vec<Option<Block>>,
}

#[derive(Deserialize)]
pub struct Block {
    pub frequent: Vec<usize>,
    pub pooled: bool,
    pub dropped: bool,
}

#[derive(Deserialize)]
pub struct Ordinal {
    pub categories: Categories,
    pub ranks: Vec<Option<Vec<(f64, usize)>>>,
    pub unknown: Option<f64>,
    pub missing: Option<f64>,
}
