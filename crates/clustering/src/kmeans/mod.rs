//! K-Means: k centres that minimise the *inertia*  Σᵢ wᵢ minⱼ ‖xᵢ − cⱼ‖².
//!
//! A default fit has three stages, which `fit` joins. `seeding` is greedy k-means++. `breathing`
//! searches for a better arrangement, on a `coreset` if the rows are many. `lloyd` then descends to
//! the nearby optimum on all rows, helped by `hartigan` if they are few. A `wide` table is first
//! fitted in the span of its rows.
//!
//! Lloyd's algorithm reaches the rows through a `backend`: `in_memory`, or `remote`, which sends a
//! `request` for each pass.

mod assign;
mod backend;
mod breathing;
mod coreset;
mod elbow;
mod elkan;
mod fit;
mod hartigan;
mod in_memory;
mod init;
mod lloyd;
mod mini_batch;
mod model;
mod potential;
mod remote;
mod request;
mod sampling;
mod seeding;
mod settings;
mod sums;
mod tile;
mod wide;

pub use elbow::Elbow;
pub use init::Init;
pub use mini_batch::MiniBatchKMeans;
pub use model::KMeansModel;
pub use request::KMeansRequest;
pub use settings::KMeans;
pub(crate) use sums::ClusterSums;
