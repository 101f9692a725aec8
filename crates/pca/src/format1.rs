//! The model as format 1 stored it. This struct is frozen.

use serde::Deserialize;
use tuidao_core::storage::format1::Schema;

#[derive(Deserialize)]
pub struct Pca {
    pub schema: Schema,
    pub mean: Vec<f64>,
    pub mean_remainder: Vec<f64>,
    pub scales: Vec<f64>,
    pub feature_variances: Vec<f64>,
    pub components: Vec<f64>,
    pub variances: Vec<f64>,
    pub noise_variance: f64,
    pub total_weight: f64,
    pub whiten: bool,
}
