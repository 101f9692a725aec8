//! What the box of a node says.

use std::collections::BTreeMap;

use tuidao_core::matrix::Schema;
use tuidao_core::tree::{Node, Rule, Split, Tree};

use super::layout::PlacedNode;
use crate::canvas::{Anchor, Area, Canvas};
use crate::number::{count, largest, percent, rounded, shared_digits};
use crate::style::{FRAME, Style};
use crate::text::{LINE_HEIGHT, Text, fit_names, widest, width, wrap};

/// The widest line of a box, and the margin around it.
const MAX_TEXT_WIDTH: f64 = 165.0;
const MARGIN: f64 = 5.0;
const SHARE_GAP: f64 = 6.0;
const MAX_SHARES: usize = 4;

/// A tree, and what is known of its nodes.
#[derive(Clone, Debug)]
pub struct TreeData<'a> {
    pub tree: &'a Tree,
    pub schema: &'a Schema,
    pub classes: Option<Vec<String>>,
    pub samples: Option<&'a [usize]>,
    /// The name of the impurity, and its value in each node.
    pub impurities: Option<(&'a str, &'a [f64])>,
}

struct Share {
    name: Text,
    share: f64,
    colour: &'static str,
}

pub struct NodeBox {
    condition: Vec<Text>,
    facts: Vec<Text>,
    shares: Vec<Share>,
}

/// The box of each node in `placed`.
pub fn node_boxes(data: &TreeData, placed: &[PlacedNode]) -> Vec<NodeBox> {
    let tree = data.tree;
    let value = |place: &PlacedNode| tree.mean_below(place.node);
    let is_regression = data.classes.is_none() && tree.width() == 1;
    let digits = 4 + shared_digits(placed.iter().map(|place| value(place)[0]));
    let split = |place: &PlacedNode| match tree.node(place.node) {
        Node::Branch { split, .. } => Some(split),
        Node::Leaf(_) => None,
    };
    let splits: Vec<Split> = placed.iter().filter_map(split).collect();
    let features =
        named(splits.iter().map(|split| split.feature), |j| data.schema.name(j), MAX_TEXT_WIDTH);
    let classes = named(
        placed.iter().flat_map(|place| largest_classes(&value(place))),
        |k| class_name(data.classes.as_ref().map_or(k.to_string(), |names| names[k].clone())),
        MAX_TEXT_WIDTH - SHARE_GAP - width("99.9%"),
    );

    let node_box = |place: &PlacedNode| {
        let mut facts = Vec::new();
        if let Some((name, impurities)) = data.impurities {
            let value = format!(" = {}", rounded(impurities[place.node], 3));
            facts.push(Text::fit(name, MAX_TEXT_WIDTH / 2.0).followed_by(&value));
        }
        facts.push(Text::whole(match data.samples {
            Some(samples) => format!("samples = {}", count(samples[place.node])),
            None => format!("cover = {}", rounded(tree.covers()[place.node], 3)),
        }));
        if is_regression {
            facts.push(Text::whole(format!("value = {}", rounded(value(place)[0], digits))));
        }
        let describe =
            |split: Split| condition(split, &features[&split.feature], data.schema, &splits);
        let shares = if is_regression { Vec::new() } else { shares(&value(place), &classes) };
        NodeBox { condition: split(place).map(describe).unwrap_or_default(), facts, shares }
    };
    placed.iter().map(node_box).collect()
}

/// The name of each of the `used` features or classes, shortened to fit `room`.
fn named(
    used: impl Iterator<Item = usize>,
    name: impl Fn(usize) -> String,
    room: f64,
) -> BTreeMap<usize, Text> {
    let names: BTreeMap<usize, String> = used.map(|i| (i, name(i))).collect();
    names.keys().copied().zip(fit_names(names.values(), room)).collect()
}

/// Beside its share, a bare number would not be read as a class.
fn class_name(label: String) -> String {
    if label.parse::<i32>().is_ok() { format!("class {label}") } else { label }
}

/// The classes that get a line of their own, from the largest down.
fn largest_classes(shares: &[f64]) -> Vec<usize> {
    let present = shares.iter().filter(|&&share| share > 0.0).count();
    // Shares that differ only by rounding keep the order of their classes.
    let rough = shares.iter().map(|&share| f64::from(share as f32));
    largest(rough, if present > MAX_SHARES { MAX_SHARES - 1 } else { present })
}

fn shares(shares: &[f64], names: &BTreeMap<usize, Text>) -> Vec<Share> {
    let listed = largest_classes(shares);
    let line = |&k: &usize| Share {
        name: names[&k].clone(),
        share: shares[k],
        colour: Style::series(k).colour,
    };
    let mut lines: Vec<Share> = listed.iter().map(line).collect();
    let others: Vec<_> =
        (0..shares.len()).filter(|k| shares[*k] > 0.0 && !listed.contains(k)).collect();
    if !others.is_empty() {
        let name = Text::whole(format!("{} more", count(others.len())));
        let share = others.iter().map(|&k| shares[k]).sum();
        lines.push(Share { name, share, colour: Style::OTHER.colour });
    }
    lines
}

/// The lines that say which rows go left. Their tooltip has the exact condition.
fn condition(split: Split, name: &Text, schema: &Schema, all: &[Split]) -> Vec<Text> {
    let exact = split.condition(schema, true);
    let is_number = schema.kinds()[split.feature] == tuidao_core::matrix::ColumnKind::Number;
    let rule = match split.rule {
        Rule::Threshold(threshold) if is_number && threshold < f64::MAX => {
            format!("≤ {}", rounded(threshold, threshold_digits(split.feature, threshold, all)))
        }
        _ => {
            let rule = &exact[schema.name(split.feature).len() + 1..];
            rule.strip_suffix(" or missing").unwrap_or(rule).into()
        }
    };
    let mut lines = vec![name.clone().followed_by(&format!(" {rule}"))];
    if lines[0].width() > MAX_TEXT_WIDTH {
        lines = vec![name.clone()];
        match split.rule {
            Rule::Threshold(_) if is_number => lines.push(Text::whole(rule)),
            _ => lines.extend(wrap(&rule, MAX_TEXT_WIDTH, 2)),
        }
    }
    lines.into_iter().map(|line| Text { tooltip: Some(exact.clone()), ..line }).collect()
}

/// Six digits or three decimals, or as many as set it apart from its feature's other thresholds.
fn threshold_digits(feature: usize, threshold: f64, all: &[Split]) -> usize {
    let before_point = (threshold.abs().log10() + 1.0) as usize;
    let least = (before_point + 3).clamp(6, 15);
    let differs = |digits: usize, split: &Split| match split.rule {
        Rule::Threshold(other) if split.feature == feature && other != threshold => {
            rounded(other, digits) != rounded(threshold, digits)
        }
        _ => true,
    };
    (least..17).find(|&digits| all.iter().all(|split| differs(digits, split))).unwrap_or(17)
}

impl NodeBox {
    pub fn width(&self) -> f64 {
        let share = |line: &Share| line.name.width() + SHARE_GAP + width(&percent(line.share));
        let lines = widest(self.condition.iter().chain(&self.facts));
        self.shares.iter().map(share).fold(lines, f64::max) + 2.0 * MARGIN
    }

    pub fn height(&self) -> f64 {
        (self.condition.len() + self.facts.len() + self.shares.len()) as f64 * LINE_HEIGHT + MARGIN
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Area, is_cut: bool) {
        canvas.group("class=\"node\"", |canvas| {
            let dashes = if is_cut { r#" stroke-dasharray="4 3""# } else { "" };
            canvas.rectangle(area, &format!(r#"rx="3" fill="none" stroke="{FRAME}"{dashes}"#));
            let mut y = area.top + (MARGIN + LINE_HEIGHT) / 2.0;
            if !self.condition.is_empty() {
                let height = self.condition.len() as f64 * LINE_HEIGHT + 1.0;
                let band = Area {
                    left: area.left + 1.0,
                    top: area.top + 1.0,
                    width: area.width - 2.0,
                    height,
                };
                canvas.rectangle(band, r##"rx="2" fill="#eee""##);
            }
            for line in self.condition.iter().chain(&self.facts) {
                canvas.text((area.centre().0, y), Anchor::Middle, line);
                y += LINE_HEIGHT;
            }
            for Share { name, share, colour } in &self.shares {
                let width = share.min(1.0) * (area.width - MARGIN);
                let bar =
                    Area { left: area.left + MARGIN / 2.0, top: y - 8.0, width, height: 16.0 };
                canvas.rectangle(bar, &format!(r#"fill="{colour}" fill-opacity=".4""#));
                canvas.text((area.left + MARGIN, y), Anchor::Start, name);
                canvas.text((area.right() - MARGIN, y), Anchor::End, &Text::whole(percent(*share)));
                y += LINE_HEIGHT;
            }
        });
    }
}
