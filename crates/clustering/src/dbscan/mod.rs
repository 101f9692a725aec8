//! DBSCAN: clusters are the connected regions of high density.
//!
//! Two points are *neighbours* if they are at most ε apart, and each is its own. A point is *core*
//! if its neighbours weigh at least `min_samples`. Core points that are neighbours share a cluster.
//! Any other point is a *border* point of a core neighbour's cluster, or else *noise*.
//!
//! Lists of neighbours can take memory quadratic in the points, so none is made. Instead `density`,
//! `link` and `border` each walk one `kd_tree`, and skip what cannot change their own answer.

mod border;
mod density;
mod index;
mod k_distances;
mod kd_tree;
mod link;
mod metric;
mod model;
mod neighbours;
mod settings;
mod union_find;

pub use k_distances::KDistances;
pub use metric::Metric;
pub use model::DbscanModel;
pub use settings::Dbscan;
