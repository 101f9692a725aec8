//! Reading texts and data back from a figure.

use roxmltree::{Document, Node};
use tuidao_plot::{Figure, Result};

pub type Point = (f64, f64);

pub struct Svg(Document<'static>);

pub fn read(figure: Result<Figure>) -> Svg {
    Svg(Document::parse(figure.unwrap().to_svg().leak()).unwrap())
}

pub fn number(node: Node, attribute: &str) -> f64 {
    node.attribute(attribute).unwrap().parse().unwrap()
}

pub fn tagged<'a>(node: Node<'a, 'static>, tag: &str) -> Vec<Node<'a, 'static>> {
    node.descendants().filter(|node| node.has_tag_name(tag)).collect()
}

pub fn contents(node: Node<'_, 'static>, tag: &str) -> Vec<String> {
    tagged(node, tag).iter().map(|node| node.text().unwrap_or_default().into()).collect()
}

/// The points of a line, or the centres of markers.
pub fn vertices(path: Node) -> Vec<Point> {
    let point = |command: &str| {
        let (x, y) = command.split('m').next().unwrap().split_once(' ').unwrap();
        (x.parse().unwrap(), y.parse().unwrap())
    };
    path.attribute("d").unwrap().split(['M', 'L']).skip(1).map(point).collect()
}

impl Svg {
    pub fn root(&self) -> Node<'_, 'static> {
        self.0.root_element()
    }

    pub fn bytes(&self) -> usize {
        self.0.input_text().len()
    }

    pub fn all(&self, class: &str) -> Vec<Node<'_, 'static>> {
        self.0.descendants().filter(|node| node.attribute("class") == Some(class)).collect()
    }

    pub fn texts(&self, class: &str) -> Vec<String> {
        self.all(class).into_iter().flat_map(|group| contents(group, "text")).collect()
    }

    pub fn notes(&self) -> String {
        self.texts("notes").join(" ")
    }

    /// The value and the pixel of each tick on the axis `x` or `y`.
    pub fn ticks(&self, axis: &str) -> Vec<Point> {
        let class = format!("{axis}-ticks");
        let ends = vertices(tagged(self.all(&class)[0], "path")[0]);
        let pixels = ends.into_iter().step_by(2).map(|(x, y)| if axis == "x" { x } else { y });
        let values = self.texts(&class).into_iter().map(|text| text.replace('−', "-").parse());
        values.map(|value| value.unwrap()).zip(pixels).collect()
    }

    /// Where the outermost ticks put `value`, on an axis that is even in `scale`.
    pub fn pixel_on(&self, axis: &str, value: f64, scale: fn(f64) -> f64) -> f64 {
        let ticks = self.ticks(axis);
        let (first, last) = (ticks[0], ticks[ticks.len() - 1]);
        let from_first = |value: f64| scale(value) / 2.0 - scale(first.0) / 2.0;
        first.1 + from_first(value) / from_first(last.0) * (last.1 - first.1)
    }

    pub fn pixel(&self, axis: &str, value: f64) -> f64 {
        self.pixel_on(axis, value, |value| value)
    }

    pub fn place(&self, (x, y): Point) -> Point {
        (self.pixel("x", x), self.pixel("y", y))
    }

    pub fn group(&self, name: &str) -> Node<'_, 'static> {
        let mut all = self.all("series").into_iter();
        all.find(|&series| contents(series, "title") == [name]).expect(name)
    }

    /// The pixels of a series.
    pub fn series(&self, name: &str) -> Vec<Point> {
        vertices(tagged(self.group(name), "path")[0])
    }

    #[track_caller]
    pub fn assert_shows(&self, name: &str, data: &[Point]) {
        let drawn = self.series(name);
        assert_eq!(drawn.len(), data.len(), "{name}");
        for (drawn, expected) in drawn.into_iter().zip(data.iter().map(|&point| self.place(point)))
        {
            assert_near(drawn.0, expected.0);
            assert_near(drawn.1, expected.1);
        }
    }
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() < 0.5, "at pixel {found}, not {expected}");
}
