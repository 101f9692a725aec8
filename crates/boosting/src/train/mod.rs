//! Newton boosting:  min Σᵢ wᵢ ℓ(yᵢ, zᵢ) + Σ_leaves (γ/2 + λv²/2 + α|v|),  z = base + Σ trees.
//!
//! Each round expands the loss to second order around the present scores, grows the tree that
//! lowers that quadratic most, and adds it, shrunk by the learning rate. With several classes,
//! targets or quantiles a round has a tree for each. Start at `rounds`.
//!
//! | Stage | Files |
//! |---|---|
//! | The rounds | `plan`, `weighting`, `initial`, `rounds`, `early_stopping`, `evaluation` |
//! | One tree | `grower`, `best_first`, `splitter`, `gain`, `sampling`, `interactions`, `finalize`, `root_search` |
//! | Where the rows are | `backend`, `in_memory`, `local`, `partition`, `shards`, `replicas` |
//! | Features and their bins | `features`, `binning`, `outlying_bins`, `binned`, `bundles` |
//! | Gradient histograms | `gradients`, `fixed_point`, `histogram`, `histogram_builder` |
//! | The same for sparse columns | `sparse_codes`, `sparse_histogram` |
//! | Kernels | `accumulate`, `screen`, `byte_set` |

mod accumulate;
mod backend;
mod best_first;
mod binned;
mod binning;
mod bundles;
mod byte_set;
mod early_stopping;
mod evaluation;
mod features;
mod finalize;
mod fixed_point;
mod gain;
mod gradients;
mod grower;
mod histogram;
mod histogram_builder;
mod in_memory;
mod initial;
mod interactions;
mod local;
mod outlying_bins;
mod partition;
mod plan;
mod replicas;
mod root_search;
mod rounds;
mod sampling;
mod screen;
mod shards;
mod sparse_codes;
mod sparse_histogram;
mod splitter;
mod weighting;

pub use backend::{
    Command, DataStats, DrawnRows, GrowTree, SumQuery, TrainingBackend, add_up, merge_all,
};
pub use binned::BinLayout;
pub use binning::{Bins, RowWeights, ValueCounts};
pub use early_stopping::EarlyStopping;
pub use evaluation::{area_under_curve, check_auc};
pub use fixed_point::FixedPointUnits;
pub use histogram::{BIN_BYTES, GroupHistogram, Histogram, PendingHistogram, build};
pub use in_memory::in_memory;
pub use local::LocalData;
pub use partition::{Partition, RowExtras, in_set};
pub use plan::{ClassFactors, TrainingPlan};
pub use rounds::{boost, boost_weighted};
pub use shards::Shard;
pub use weighting::Weighting;
