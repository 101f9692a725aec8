//! The diagram of a decision tree: `layout` picks and places the nodes, and `boxes` fills them.

mod boxes;
mod layout;

use std::fmt::Display;

use tuidao_core::matrix::Schema;
use tuidao_core::tree::{Node, Tree};
use tuidao_core::{check, setters};

use crate::canvas::{Anchor, Area, Canvas};
use crate::figure::Drawing;
use crate::number::count;
use crate::style::{FRAME, Style, TEXT_COLOUR};
use crate::text::Text;
use crate::{Error, Figure, Result, input};
use boxes::{NodeBox, TreeData};
use layout::{MAX_BOXES, PlacedNode};

/// The room between boxes, across and down.
const SIBLING_GAP: f64 = 10.0;
const LEVEL_GAP: f64 = 34.0;

/// A decision tree, with each node's split, impurity, samples, and class shares or value.
///
/// A branch's shares or value are the mean of its leaves', weighted by their covers.
///
/// ```
/// use tuidao_core::matrix::{ColumnKind, Schema};
/// use tuidao_core::tree::{Rule, Split, TreeBuilder};
///
/// let mut stump = TreeBuilder::new(2);
/// let split = Split { feature: 0, rule: Rule::Threshold(2.45), missing_left: false };
/// let left = stump.branch(0, split, 150.0);
/// stump.leaf(left, &[1.0, 0.0], 50.0);
/// stump.leaf(left + 1, &[0.0, 1.0], 100.0);
/// let schema = Schema::new(vec![ColumnKind::Number], Some(vec!["petal".into()]))?;
///
/// let figure = tuidao_plot::TreeDiagram::new(&stump.finish()?, &schema)
///     .classes(&["setosa", "other"])
///     .samples(&[150, 50, 100])
///     .impurities("gini", &[0.444, 0.0, 0.0])
///     .figure()?;
/// assert!(figure.to_svg().contains("petal ≤ 2.45"));
/// # Ok::<(), tuidao_plot::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TreeDiagram<'a> {
    data: TreeData<'a>,
    max_depth: Option<usize>,
}

impl<'a> TreeDiagram<'a> {
    /// The diagram of `tree`, whose features and categories `schema` names.
    pub fn new(tree: &'a Tree, schema: &'a Schema) -> Self {
        let data = TreeData { tree, schema, classes: None, samples: None, impurities: None };
        Self { data, max_depth: Some(3) }
    }

    /// Names the classes whose shares the leaves hold. Without it, they are numbered.
    #[must_use]
    pub fn classes(mut self, classes: &[impl Display]) -> Self {
        self.data.classes = Some(classes.iter().map(ToString::to_string).collect());
        self
    }

    /// Gives the impurity of each node, and its name, such as `gini` or `variance`.
    #[must_use]
    pub fn impurities(mut self, name: &'a str, impurities: &'a [f64]) -> Self {
        self.data.impurities = Some((name, impurities));
        self
    }

    setters! {
        in data;
        /// The rows in each node. Without it, the node's cover is shown.
        samples: &'a [usize],
    }

    setters! {
        /// The most splits on a drawn path: 3 by default, or `None` for no limit. In any case, the
        /// diagram ends at the last level that keeps it within 255 nodes.
        max_depth: impl Into<Option<usize>>,
    }

    /// Draws the diagram.
    ///
    /// Fails if the schema or the classes do not suit the tree, or if there is not one count and
    /// one finite impurity for each node.
    pub fn figure(&self) -> Result<Figure> {
        self.check()?;
        let placed = layout::lay_out(self.data.tree, self.max_depth.unwrap_or(MAX_BOXES));
        let mut drawing = self.draw(&placed, &boxes::node_boxes(&self.data, &placed));
        if placed.len() > 1 {
            drawing.notes.push("Missing values follow the dots.".into());
        }
        if placed.len() < self.data.tree.n_nodes() {
            drawing.notes.push(format!(
                "Dashed nodes split further: {} of {} nodes are drawn, to depth {} of {}.",
                placed.len(),
                count(self.data.tree.n_nodes()),
                placed[placed.len() - 1].depth,
                count(self.data.tree.depth()),
            ));
        }
        Ok(Figure::new("Decision tree", "", "", drawing))
    }

    fn check(&self) -> Result<()> {
        let (tree, nodes) =
            (self.data.tree, ("the tree's list of nodes", self.data.tree.n_nodes()));
        tree.ensure_shape(self.data.schema.n_columns(), tree.width())
            .map_err(|why| Error::input(why).with_remedy("give the schema of its own model"))?;
        if let Some(classes) = &self.data.classes {
            input::same_length(("classes", classes.len()), ("a leaf", tree.width()))?;
        }
        if let Some(samples) = self.data.samples {
            input::same_length(("samples", samples.len()), nodes)?;
        }
        let Some((_, impurities)) = self.data.impurities else { return Ok(()) };
        input::same_length(("impurities", impurities.len()), nodes)?;
        check::finite("impurities", impurities)
    }

    fn draw(&self, placed: &[PlacedNode], node_boxes: &[NodeBox]) -> Drawing {
        let width = node_boxes.iter().map(NodeBox::width).fold(0.0, f64::max).ceil();
        // `tops[depth]` is where a level starts, and the last is where one more would.
        let mut tops = vec![2.0];
        for (place, node_box) in placed.iter().zip(node_boxes) {
            tops.resize(place.depth + 2, 0.0);
            let below = tops[place.depth] + node_box.height() + LEVEL_GAP;
            tops[place.depth + 1] = below.max(tops[place.depth + 1]);
        }
        let area = |i: usize| Area {
            left: 1.0 + placed[i].x * (width + SIBLING_GAP),
            top: tops[placed[i].depth],
            width,
            height: node_boxes[i].height(),
        };

        let mut canvas = Canvas::default();
        for (i, place) in placed.iter().enumerate() {
            let split = match self.data.tree.node(place.node) {
                Node::Branch { split, .. } => Some(split),
                Node::Leaf(_) => None,
            };
            if let (Some(left), Some(split)) = (place.left, split) {
                draw_edges(&mut canvas, area(i), [area(left), area(left + 1)], split.missing_left);
            }
            node_boxes[i].draw(&mut canvas, area(i), split.is_some() && place.left.is_none());
        }
        let width = (0..placed.len()).map(|i| area(i).right()).fold(0.0, f64::max) + 1.0;
        let height = tops[tops.len() - 1] - LEVEL_GAP + 2.0;
        Drawing { canvas, width, height, centre: (area(0).centre().0, height / 2.0), notes: vec![] }
    }
}

fn draw_edges(canvas: &mut Canvas, parent: Area, children: [Area; 2], missing_left: bool) {
    let (x, fork) = (parent.centre().0, children[0].top - LEVEL_GAP + 12.0);
    let [left, right] = children.map(|child| child.centre().0);
    let edge = |end: f64| [(x, parent.bottom()), (x, fork), (end, fork), (end, children[0].top)];
    canvas.rules([edge(left), edge(right)], FRAME);
    let dot = (if missing_left { left } else { right }, fork);
    canvas.markers(&[dot], 2.5, Style { colour: TEXT_COLOUR, ..Style::OTHER });
    canvas.text((left + 5.0, fork + 10.0), Anchor::Start, &Text::whole("yes"));
    canvas.text((right - 5.0, fork + 10.0), Anchor::End, &Text::whole("no"));
}
