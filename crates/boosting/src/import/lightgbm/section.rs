//! The `key=value` lines of LightGBM's text, in sections: a header, and then each tree.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::Result;
use crate::import::refusal::{parse, refusal, require};

#[derive(Default)]
pub struct Section<'a>(BTreeMap<&'a str, &'a str>);

impl<'a> Section<'a> {
    /// The header and the trees.
    pub fn split(text: &'a str) -> Result<(Self, Vec<Self>)> {
        let (mut header, mut trees) = (Self::default(), Vec::new());
        for (key, value) in text.lines().map(|line| line.split_once('=').unwrap_or((line, ""))) {
            if key == "Tree" {
                let number: usize = parse("Tree", value)?;
                require(number == trees.len(), "its trees are not numbered in order")?;
                trees.push(Self::default());
            }
            trees.last_mut().unwrap_or(&mut header).0.insert(key, value);
        }
        Ok((header, trees))
    }

    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.0.get(key).copied()
    }

    pub fn text(&self, key: &str) -> Result<&'a str> {
        self.get(key).ok_or_else(|| refusal(format!("it lacks {key}")))
    }

    pub fn number<T: FromStr>(&self, key: &str) -> Result<T> {
        parse(key, self.text(key)?)
    }

    pub fn list<T: FromStr>(&self, key: &str, len: usize) -> Result<Vec<T>> {
        let items = self.text(key)?.split_ascii_whitespace().map(|item| parse(key, item));
        let items: Vec<T> = items.collect::<Result<_>>()?;
        require(items.len() == len, &format!("a tree's {key} has the wrong length"))?;
        Ok(items)
    }
}
