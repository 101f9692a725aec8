//! Clustering: K-Means, mini-batch K-Means and DBSCAN, with help in choosing k and ε.
//!
//! ```
//! use tuidao_clustering::{Dbscan, KMeans, prelude::*};
//!
//! let x = [[0.0], [1.0], [2.0], [10.0], [11.0], [12.0]];
//! let kmeans = KMeans::new().n_clusters(2).fit(&x)?;
//! assert_eq!(kmeans.inertia(), 4.0);
//! assert_eq!(kmeans.predict_row(&[9.0])?, kmeans.labels()[3]);
//!
//! let dbscan = Dbscan::new().eps(1.0).min_samples(3).fit(&x)?;
//! assert_eq!(dbscan.labels(), [0, 0, 0, 1, 1, 1]);
//! assert_eq!(dbscan.predict_row(&[6.0])?, -1);
//! # Ok::<(), tuidao_clustering::Error>(())
//! ```

mod dbscan;
mod distance;
mod format1;
mod gemm_distance;
mod kmeans;
mod lanes;
mod points;
mod scores;
mod sparse_distance;
mod varint_array;

pub use dbscan::{Dbscan, DbscanModel, KDistances, Metric};
pub use kmeans::{Elbow, Init, KMeans, KMeansModel, KMeansRequest, MiniBatchKMeans};
pub use scores::{
    calinski_harabasz, calinski_harabasz_finite, davies_bouldin, davies_bouldin_finite,
    sampled_silhouette, silhouette, silhouette_samples,
};
pub use tuidao_core::{Error, Result, prelude};
