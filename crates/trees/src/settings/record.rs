//! The parameters as a map from name to value, with the names and values of the Python classes.
//!
//! The six estimators have different keys and defaults, which a derived form cannot say without six
//! copies of the fields. So the keys are listed here, each with the estimators that have it.

use std::fmt;

use serde::de::{self, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tuidao_core::label::ClassWeight;

use super::params::Params;

/// Lists each field that is written and read as it is, with the condition for having it.
macro_rules! plain_keys {
    ($params:ident; $($($field:ident),+ if $condition:expr;)+) => {
        fn plain_keys($params: &Params) -> Vec<&'static str> {
            let mut keys = Vec::new();
            $(if $condition {
                keys.extend([$(stringify!($field)),+]);
            })+
            keys
        }

        fn write_plain<M: SerializeMap>(params: &Params, key: &str, map: &mut M) -> Result<(), M::Error> {
            match key {
                $($(stringify!($field) => map.serialize_value(&params.$field),)+)+
                _ => unreachable!("{key} is not listed"),
            }
        }

        fn read_plain<'de, M: MapAccess<'de>>(params: &mut Params, key: &str, map: &mut M) -> Result<(), M::Error> {
            match key {
                $($(stringify!($field) => params.$field = map.next_value()?,)+)+
                _ => unreachable!("{key} is not listed"),
            }
            Ok(())
        }
    };
}

plain_keys! {
    params;
    n_estimators, first_tree, bootstrap, max_samples, oob_score if params.is_forest();
    quantiles if params.is_forest() && !params.is_classifier;
    balanced_subsample if params.is_forest() && params.is_classifier;
    criterion if params.is_classifier;
    splitter, ccp_cv if !params.is_forest();
    max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf, max_features,
    max_leaf_nodes, min_impurity_decrease, ccp_alpha if true;
}

fn keys(params: &Params) -> Vec<&'static str> {
    let class_weight = params.is_classifier.then_some("class_weight");
    plain_keys(params).into_iter().chain(class_weight).chain(["random_state"]).collect()
}

/// In a forest, `class_weight` may also be `"balanced_subsample"`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[serde(
    expecting = "expected none, \"balanced\", \"balanced_subsample\", or a map from label to factor"
)]
enum ForestClassWeight {
    BalancedSubsample,
    #[serde(untagged)]
    Other(ClassWeight),
}

impl Serialize for Params {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let only_subsample = self.balanced_subsample && self.class_weight == ClassWeight::Uniform;
        let mut keys = keys(self);
        // Python lacks these two, so they are written only where nothing else can say them.
        keys.retain(|&key| match key {
            "first_tree" => self.first_tree != 0,
            "balanced_subsample" => self.balanced_subsample && !only_subsample,
            _ => true,
        });
        let mut map = serializer.serialize_map(Some(keys.len()))?;
        for key in keys {
            map.serialize_key(key)?;
            match key {
                "random_state" => map.serialize_value(&self.seed),
                "class_weight" if only_subsample => {
                    map.serialize_value(&ForestClassWeight::BalancedSubsample)
                }
                "class_weight" => map.serialize_value(&self.class_weight),
                _ => write_plain(self, key, &mut map),
            }?;
        }
        map.end()
    }
}

impl Params {
    /// These defaults, with the values of a map in their place. An unknown key is an error.
    pub fn updated<'de, D: Deserializer<'de>>(self, deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Update(self))
    }
}

struct Update(Params);

impl<'de> Visitor<'de> for Update {
    type Value = Params;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map of settings")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Params, M::Error> {
        let Self(mut params) = self;
        let (keys, mut seen) = (keys(&params), Vec::new());
        while let Some(name) = map.next_key::<String>()? {
            let name = if name == "seed" { "random_state" } else { &name };
            let Some(&key) = keys.iter().find(|&&key| key == name) else {
                let known = keys.join("`, `");
                return Err(de::Error::custom(format!(
                    "unknown field `{name}`, expected one of `{known}`"
                )));
            };
            if seen.contains(&key) {
                return Err(de::Error::duplicate_field(key));
            }
            seen.push(key);
            match key {
                "random_state" => params.seed = map.next_value()?,
                "class_weight" if params.is_forest() => match map.next_value()? {
                    ForestClassWeight::BalancedSubsample => params.balanced_subsample = true,
                    ForestClassWeight::Other(weights) => params.class_weight = weights,
                },
                "class_weight" => params.class_weight = map.next_value()?,
                _ => read_plain(&mut params, key, &mut map)?,
            }
        }
        Ok(params)
    }
}
