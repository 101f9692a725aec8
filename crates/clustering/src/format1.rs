//! The models as format 1 stored them. No field or variant may ever be added, removed or moved.

use serde::Deserialize;
use tuidao_core::storage::format1::Schema;

#[derive(Deserialize)]
pub struct KMeans {
    pub schema: Schema,
    pub centres: Vec<f64>,
    pub weights: Vec<f64>,
    pub labels: Vec<i32>,
    pub inertia: f64,
    pub n_iter: usize,
    pub n_steps: usize,
    pub converged: bool,
}

#[derive(Deserialize)]
pub struct Dbscan {
    pub schema: Schema,
    pub eps: f64,
    pub metric: Metric,
    pub labels: Vec<i32>,
    pub core_rows: Vec<usize>,
    pub components: Vec<f64>,
}

#[derive(Deserialize)]
pub enum Metric {
    Euclidean,
    Manhattan,
    Cosine,
    Haversine,
}
