//! What the box of a node says.

use std::collections::BTreeMap;

use tuidao_core::matrix::Schema;
use tuidao_core::tree::{Node, Rule, Split};

use super::TreeDiagram;
use super::layout::Slot;
use crate::canvas::{Anchor, Area, Canvas};
use crate::number::{count, largest, percent, rounded, shared_digits};
use crate::style::{FRAME, Style};
use crate::text::{LINE, Text, fit_names, widest, width, wrap};

/// The widest line of a box, and the margin around it.
const ROOM: f64 = 165.0;
const MARGIN: f64 = 5.0;
const SHARE_GAP: f64 = 6.0;
const MOST_SHARES: usize = 4;

struct Share {
    name: Text,
    share: f64,
    colour: &'static str,
}

pub struct Content {
    question: Vec<Text>,
    facts: Vec<Text>,
    shares: Vec<Share>,
}

/// The content of each of `slots`.
pub fn contents(diagram: &TreeDiagram, slots: &[Slot]) -> Vec<Content> {
    let tree = diagram.tree;
    let value = |slot: &Slot| tree.mean_below(slot.node);
    let is_regression = diagram.classes.is_none() && tree.width() == 1;
    let digits = 4 + shared_digits(slots.iter().map(|slot| value(slot)[0]));
    let split = |slot: &Slot| match tree.node(slot.node) {
        Node::Branch { split, .. } => Some(split),
        Node::Leaf(_) => None,
    };
    let splits: Vec<Split> = slots.iter().filter_map(split).collect();
    let features =
        named(splits.iter().map(|split| split.feature), |j| diagram.schema.name(j), ROOM);
    let classes = named(
        slots.iter().flat_map(|slot| leading(&value(slot))),
        |k| class_name(diagram.classes.as_ref().map_or(k.to_string(), |own| own[k].clone())),
        ROOM - SHARE_GAP - width("99.9%"),
    );

    let content = |slot: &Slot| {
        let mut facts = Vec::new();
        if let Some((name, impurities)) = diagram.impurities {
            let value = format!(" = {}", rounded(impurities[slot.node], 3));
            facts.push(Text::fit(name, ROOM / 2.0).followed_by(&value));
        }
        facts.push(Text::whole(match diagram.samples {
            Some(samples) => format!("samples = {}", count(samples[slot.node])),
            None => format!("cover = {}", rounded(tree.covers()[slot.node], 3)),
        }));
        if is_regression {
            facts.push(Text::whole(format!("value = {}", rounded(value(slot)[0], digits))));
        }
        let ask = |own: Split| question(own, &features[&own.feature], diagram.schema, &splits);
        let shares = if is_regression { Vec::new() } else { shares(&value(slot), &classes) };
        Content { question: split(slot).map(ask).unwrap_or_default(), facts, shares }
    };
    slots.iter().map(content).collect()
}

/// The fitted name of each of the `used` features or classes.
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
fn leading(shares: &[f64]) -> Vec<usize> {
    let present = shares.iter().filter(|&&share| share > 0.0).count();
    // Shares that differ only by rounding keep the order of their classes.
    let rough = shares.iter().map(|&share| f64::from(share as f32));
    largest(rough, if present > MOST_SHARES { MOST_SHARES - 1 } else { present })
}

fn shares(shares: &[f64], names: &BTreeMap<usize, Text>) -> Vec<Share> {
    let own = leading(shares);
    let line = |&k: &usize| Share {
        name: names[&k].clone(),
        share: shares[k],
        colour: Style::series(k).colour,
    };
    let mut lines: Vec<Share> = own.iter().map(line).collect();
    let others: Vec<_> =
        (0..shares.len()).filter(|k| shares[*k] > 0.0 && !own.contains(k)).collect();
    if !others.is_empty() {
        let name = Text::whole(format!("{} more", count(others.len())));
        let share = others.iter().map(|&k| shares[k]).sum();
        lines.push(Share { name, share, colour: Style::OTHER.colour });
    }
    lines
}

/// The lines that say which rows go left. Their tooltip has the exact condition.
fn question(split: Split, name: &Text, schema: &Schema, all: &[Split]) -> Vec<Text> {
    let exact = split.condition(schema, true);
    let rule = match split.rule {
        Rule::Threshold(threshold) if threshold < f64::MAX => {
            format!("≤ {}", rounded(threshold, threshold_digits(split.feature, threshold, all)))
        }
        _ => {
            let rule = &exact[schema.name(split.feature).len() + 1..];
            rule.strip_suffix(" or missing").unwrap_or(rule).into()
        }
    };
    let mut lines = vec![name.clone().followed_by(&format!(" {rule}"))];
    if lines[0].width() > ROOM {
        lines = vec![name.clone()];
        match split.rule {
            Rule::Threshold(_) => lines.push(Text::whole(rule)),
            Rule::Categories { .. } => lines.extend(wrap(&rule, ROOM, 2)),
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

impl Content {
    pub fn width(&self) -> f64 {
        let share = |line: &Share| line.name.width() + SHARE_GAP + width(&percent(line.share));
        let lines = widest(self.question.iter().chain(&self.facts));
        self.shares.iter().map(share).fold(lines, f64::max) + 2.0 * MARGIN
    }

    pub fn height(&self) -> f64 {
        (self.question.len() + self.facts.len() + self.shares.len()) as f64 * LINE + MARGIN
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Area, is_cut: bool) {
        canvas.group("class=\"node\"", |canvas| {
            let dashes = if is_cut { r#" stroke-dasharray="4 3""# } else { "" };
            canvas.rectangle(area, &format!(r#"rx="3" fill="none" stroke="{FRAME}"{dashes}"#));
            let mut y = area.top + (MARGIN + LINE) / 2.0;
            if !self.question.is_empty() {
                let height = self.question.len() as f64 * LINE + 1.0;
                let band = Area {
                    left: area.left + 1.0,
                    top: area.top + 1.0,
                    width: area.width - 2.0,
                    height,
                };
                canvas.rectangle(band, r##"rx="2" fill="#eee""##);
            }
            for line in self.question.iter().chain(&self.facts) {
                canvas.text((area.centre().0, y), Anchor::Middle, line);
                y += LINE;
            }
            for Share { name, share, colour } in &self.shares {
                let width = share.min(1.0) * (area.width - MARGIN);
                let bar =
                    Area { left: area.left + MARGIN / 2.0, top: y - 8.0, width, height: 16.0 };
                canvas.rectangle(bar, &format!(r#"fill="{colour}" fill-opacity=".4""#));
                canvas.text((area.left + MARGIN, y), Anchor::Start, name);
                canvas.text((area.right() - MARGIN, y), Anchor::End, &Text::whole(percent(*share)));
                y += LINE;
            }
        });
    }
}
