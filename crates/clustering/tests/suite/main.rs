//! The crate's tests. They are one program, so that the code they share is compiled once.

mod agreement;
mod contract;
mod dbscan;
mod kmeans;
mod sampled_silhouette;
mod settings;
