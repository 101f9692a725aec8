//! Settings that are a count or a share. In a settings file, `5` is a count and `0.5` or `1.0` a share.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use tuidao_core::{Result, check};

/// A number of rows: `5` is a count, and `0.1` a share.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a whole number that is not negative, or a share")]
pub enum RowCount {
    /// This many.
    Count(usize),
    /// This share.
    Share(f64),
}

/// How many of p features a node looks at: `5` is a count, and `0.5` a share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MaxFeatures {
    /// p.
    All,
    /// √p, rounded down.
    Sqrt,
    /// log₂ p, rounded down.
    Log2,
    /// This many, or all if there are fewer.
    Count(usize),
    /// This share of p, rounded down.
    Share(f64),
}

macro_rules! from_count_or_share {
    ($($amount:ty),+) => {$(
        impl From<usize> for $amount {
            fn from(count: usize) -> Self {
                Self::Count(count)
            }
        }

        impl From<f64> for $amount {
            fn from(share: f64) -> Self {
                Self::Share(share)
            }
        }
    )+};
}

from_count_or_share!(RowCount, MaxFeatures);

impl RowCount {
    /// The count for `n` rows. A given count must be at least `least`, and a share is raised to it.
    pub(super) fn of(
        self,
        name: &'static str,
        n: usize,
        least: usize,
        round: fn(f64) -> f64,
    ) -> Result<usize> {
        match self {
            Self::Count(count) => check::at_least(name, count, least).map(|()| count),
            Self::Share(share) => {
                check::share(name, share).map(|()| (round(share * n as f64) as usize).max(least))
            }
        }
    }
}

impl MaxFeatures {
    /// The count for `p` features, which is at least 1. Fails on a count or share out of range.
    pub fn of(self, p: usize) -> Result<usize> {
        let count = match self {
            Self::All => p,
            Self::Sqrt => p.isqrt(),
            Self::Log2 => p.max(1).ilog2() as usize,
            Self::Count(count) => RowCount::Count(count).of("max_features", p, 1, f64::floor)?,
            Self::Share(share) => RowCount::Share(share).of("max_features", p, 1, f64::floor)?,
        };
        Ok(count.min(p).max(1))
    }
}

/// How [`MaxFeatures`] is written.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a count, a share, \"sqrt\", \"log2\", or none for all")]
enum Written {
    Amount(RowCount),
    Word(String),
}

impl Serialize for MaxFeatures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            // TOML leaves out a none, which would read back as a forest's default.
            Self::All if serializer.is_human_readable() => serializer.serialize_str("all"),
            Self::All => serializer.serialize_none(),
            Self::Sqrt => serializer.serialize_str("sqrt"),
            Self::Log2 => serializer.serialize_str("log2"),
            Self::Count(count) => count.serialize(serializer),
            Self::Share(share) => share.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for MaxFeatures {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Option::deserialize(deserializer)? {
            None => Ok(Self::All),
            Some(Written::Amount(RowCount::Count(count))) => Ok(Self::Count(count)),
            Some(Written::Amount(RowCount::Share(share))) => Ok(Self::Share(share)),
            Some(Written::Word(word)) => match &word[..] {
                "all" => Ok(Self::All),
                "sqrt" => Ok(Self::Sqrt),
                "log2" => Ok(Self::Log2),
                _ => Err(de::Error::unknown_variant(&word, &["sqrt", "log2", "all"])),
            },
        }
    }
}
