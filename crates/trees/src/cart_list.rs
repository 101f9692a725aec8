//! The stored form of a list of [`Cart`]s, for `#[serde(with = "cart_list")]`.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use tuidao_core::tree::list;
use tuidao_core::{Result, memory};

use crate::cart::Cart;
use crate::sample::Criterion;

#[derive(Serialize, Deserialize)]
struct Record {
    structure: list::Record,
    /// For each tree; none in regression.
    criteria: Vec<Option<Criterion>>,
    /// For each leaf, tree after tree.
    leaf_rows: Vec<u32>,
    /// For each leaf of a regression tree.
    #[serde(with = "tuidao_core::storage::array")]
    leaf_variances: Vec<f64>,
}

fn concatenated<T: Copy>(carts: &[Cart], field: fn(&Cart) -> &[T]) -> Result<Vec<T>> {
    let mut all = memory::with_capacity(carts.iter().map(|cart| field(cart).len()).sum())?;
    carts.iter().for_each(|cart| all.extend_from_slice(field(cart)));
    Ok(all)
}

fn record_of(carts: &[Cart]) -> Result<Record> {
    Ok(Record {
        structure: list::Record::of(carts.iter().map(Cart::structure))?,
        criteria: carts.iter().map(Cart::criterion).collect(),
        leaf_rows: concatenated(carts, |cart| &cart.rows)?,
        leaf_variances: concatenated(carts, |cart| &cart.variances)?,
    })
}

pub fn serialize<S: Serializer>(carts: &[Cart], serializer: S) -> Result<S::Ok, S::Error> {
    record_of(carts).map_err(ser::Error::custom)?.serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Cart>, D::Error> {
    let Record { structure, criteria, leaf_rows, leaf_variances } =
        Record::deserialize(deserializer)?;
    let trees = structure.deserialize_trees::<D::Error>()?;
    let (mut rows, mut variances) = (&leaf_rows[..], &leaf_variances[..]);
    let has_criteria = criteria.len() == trees.len();
    let carts: Option<Vec<Cart>> = (trees.into_iter().zip(criteria))
        .map(|(tree, criterion)| {
            let n_variances = if criterion.is_none() { tree.n_leaves() } else { 0 };
            let (rows, variances) =
                (rows.split_off(..tree.n_leaves())?, variances.split_off(..n_variances)?);
            Some(Cart { tree, criterion, rows: rows.to_vec(), variances: variances.to_vec() })
        })
        .collect();
    let carts = carts.filter(|_| has_criteria && rows.is_empty() && variances.is_empty());
    carts.ok_or_else(|| de::Error::custom("its leaves and their statistics differ in number"))
}

impl Serialize for Cart {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize(std::slice::from_ref(self), serializer)
    }
}

impl<'de> Deserialize<'de> for Cart {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let one = <[Self; 1]>::try_from(deserialize(deserializer)?);
        one.map(|[cart]| cart).map_err(|carts| de::Error::invalid_length(carts.len(), &"one tree"))
    }
}
