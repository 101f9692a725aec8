//! The settings `init` and `n_init`, and their spelling in scikit-learn and in files.

use serde::{Deserialize, Serialize};
use tuidao_core::prelude::DMatrix;

/// Where the centres start. In a file it is `"k-means++"`, `"random"` or a list of centres.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "InitRecord", into = "InitRecord")]
pub enum Init {
    /// At rows that are far apart, by greedy k-means++.
    #[default]
    KMeansPlusPlus,
    /// At rows drawn in proportion to their weights.
    Random,
    /// At the rows of this matrix. No search follows.
    Centers(DMatrix<f64>),
}

impl From<DMatrix<f64>> for Init {
    fn from(centers: DMatrix<f64>) -> Self {
        Self::Centers(centers)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "init must be \"k-means++\", \"random\" or a list of centres")]
enum InitRecord {
    Name(String),
    Centers(Vec<Vec<f64>>),
}

impl From<Init> for InitRecord {
    fn from(init: Init) -> Self {
        match init {
            Init::KMeansPlusPlus => Self::Name("k-means++".into()),
            Init::Random => Self::Name("random".into()),
            Init::Centers(centres) => {
                Self::Centers(centres.row_iter().map(|row| row.iter().copied().collect()).collect())
            }
        }
    }
}

impl TryFrom<InitRecord> for Init {
    type Error = String;

    fn try_from(record: InitRecord) -> Result<Self, String> {
        match record {
            InitRecord::Name(name) => match &name[..] {
                "k-means++" => Ok(Self::KMeansPlusPlus),
                "random" => Ok(Self::Random),
                _ => Err(format!(
                    "init must be \"k-means++\", \"random\" or centres, but is {name:?}"
                )),
            },
            InitRecord::Centers(rows) => {
                let width = rows.first().map_or(0, Vec::len);
                if rows.iter().any(|row| row.len() != width) {
                    return Err("the centres in init must all have the same length".into());
                }
                Ok(DMatrix::from_fn(rows.len(), width, |i, j| rows[i][j]).into())
            }
        }
    }
}

/// How many seedings to fit from.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "n_init must be \"auto\" or a positive integer")]
pub enum NInit {
    Count(usize),
    Auto(Auto),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Auto {
    Auto,
}

impl From<usize> for NInit {
    fn from(count: usize) -> Self {
        Self::Count(count)
    }
}

impl NInit {
    /// The number. As in scikit-learn, `"auto"` is `if_random` for random rows, and else 1.
    pub fn count(self, init: &Init, if_random: usize) -> usize {
        match (self, init) {
            (Self::Count(count), _) => count,
            (Self::Auto(_), Init::Random) => if_random,
            (Self::Auto(_), _) => 1,
        }
    }
}
