//! Named arrows from the origin, with labels that keep clear of each other.

use super::axes::Axes;
use crate::axis::Axis;
use crate::canvas::{Anchor, Area, Canvas, Point};
use crate::number::extent;
use crate::style::{FRAME, Style, TEXT_COLOUR};
use crate::text::{LINE_HEIGHT, Text, fit_names};

const MAX_NAME_WIDTH: f64 = 170.0;
/// From a tip to its label.
const GAP: f64 = 5.0;
/// What covering another label costs, in pixels from the tip: more than any distance in a plot.
const OVERLAP_COST: f64 = 1e4;
const SHAFT_STEPS: usize = 30;

#[derive(Clone, Debug)]
pub(crate) struct Arrow {
    pub name: String,
    pub tip: Point,
}

fn names(arrows: &[Arrow]) -> Vec<Text> {
    fit_names(arrows.iter().map(|arrow| &arrow.name), MAX_NAME_WIDTH)
}

/// How far the labels would reach past the two ends of the axis `x`.
pub fn overhang(arrows: &[Arrow], x: Axis) -> (f64, f64) {
    let ends = arrows.iter().zip(names(arrows)).map(|(arrow, name)| {
        x.offset(arrow.tip.0) + (name.width() + 2.0 * GAP).copysign(arrow.tip.0 + 0.0)
    });
    let (low, high) = extent(ends.chain([0.0, x.length]));
    (-low, high - x.length)
}

pub fn draw(canvas: &mut Canvas, axes: &Axes, arrows: &[Arrow]) {
    if arrows.is_empty() {
        return;
    }
    let origin = axes.place((0.0, 0.0));
    let tips: Vec<Point> = arrows.iter().map(|arrow| axes.place(arrow.tip)).collect();
    canvas.group("class=\"arrows\"", |canvas| {
        let style = Style { colour: TEXT_COLOUR, line_width: 1.2, ..Style::OTHER };
        canvas.lines(tips.iter().map(|&tip| [origin, tip]), style);
        canvas.lines(tips.iter().map(|&tip| head(origin, tip)), style);
    });

    let names = names(arrows);
    let shafts: Vec<Area> = tips.iter().flat_map(|&tip| shaft(origin, tip)).collect();
    let mut taken = Vec::new();
    let mut labels = Vec::new();
    for (&tip, name) in tips.iter().zip(&names) {
        let (room, anchor) = place(axes.area, origin, tip, name.width(), &taken, &shafts);
        taken.push(room);
        let at = (if anchor == Anchor::Start { room.left } else { room.right() }, room.centre().1);
        if (at.0 - tip.0).hypot(at.1 - tip.1) > 0.75 * LINE_HEIGHT {
            canvas.lines([[tip, at]], Style { colour: FRAME, dashes: "2 2", ..Style::OTHER });
        }
        labels.push((at, anchor, name));
    }
    canvas.group(r##"stroke="#fff" stroke-width="3" paint-order="stroke""##, |canvas| {
        labels.into_iter().for_each(|(at, anchor, name)| canvas.text(at, anchor, name));
    });
}

fn head(origin: Point, tip: Point) -> [Point; 3] {
    let back = (origin.1 - tip.1).atan2(origin.0 - tip.0);
    let barb = |turn: f64| (tip.0 + 7.0 * (back + turn).cos(), tip.1 + 7.0 * (back + turn).sin());
    [barb(0.4), tip, barb(-0.4)]
}

/// Points along an arrow, as areas to keep clear of.
fn shaft(origin: Point, tip: Point) -> impl Iterator<Item = Area> {
    (0..=SHAFT_STEPS).map(move |step| {
        let along = |from: f64, to: f64| from + (to - from) * step as f64 / SHAFT_STEPS as f64;
        Area { left: along(origin.0, tip.0), top: along(origin.1, tip.1), width: 0.0, height: 0.0 }
    })
}

/// The room of `width` that is nearest to `tip` and not `taken`; if possible, on its outer side and
/// clear of the `shafts`.
fn place(
    area: Area,
    origin: Point,
    tip: Point,
    width: f64,
    taken: &[Area],
    shafts: &[Area],
) -> (Area, Anchor) {
    let outward = if tip.0 >= origin.0 { Anchor::Start } else { Anchor::End };
    let wanted_top =
        tip.1 - LINE_HEIGHT / 2.0 + 6.0 * (tip.1 - origin.1).atan2((tip.0 - origin.0).abs()).sin();
    let mut candidates = Vec::new();
    for (anchor, wanted_left) in [(Anchor::Start, tip.0 + GAP), (Anchor::End, tip.0 - GAP - width)]
    {
        let left = wanted_left.clamp(area.left + 2.0, area.right() - 2.0 - width);
        for step in 0..((area.height - LINE_HEIGHT) / 2.0) as usize {
            let room = Area { left, top: area.top + 2.0 * step as f64, width, height: LINE_HEIGHT };
            let distance = (room.top - wanted_top).abs() + (left - wanted_left).abs() / 4.0;
            let detour = if anchor == outward { 0.0 } else { 2.0 * LINE_HEIGHT };
            let covers =
                |areas: &[Area]| f64::from(areas.iter().any(|&other| overlap(room, other)));
            let cost =
                OVERLAP_COST * covers(taken) + LINE_HEIGHT * covers(shafts) + distance + detour;
            candidates.push((cost, room, anchor));
        }
    }
    let best = candidates.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|(_, room, anchor)| (room, anchor)).expect("a plot is higher than a line")
}

fn overlap(a: Area, b: Area) -> bool {
    a.left < b.right() && b.left < a.right() && a.top < b.bottom() && b.top < a.bottom()
}
