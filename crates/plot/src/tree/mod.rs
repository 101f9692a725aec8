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
use crate::style::{FRAME, INK, Style};
use crate::text::Text;
use crate::{Error, Figure, Result, input};
use boxes::Content;
use layout::{MOST_BOXES, Slot};

/// The room between boxes, across and down.
const GAP: f64 = 10.0;
const DROP: f64 = 34.0;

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
    tree: &'a Tree,
    schema: &'a Schema,
    classes: Option<Vec<String>>,
    samples: Option<&'a [usize]>,
    impurities: Option<(&'a str, &'a [f64])>,
    max_depth: Option<usize>,
}

impl<'a> TreeDiagram<'a> {
    /// The diagram of `tree`, whose features and categories `schema` names.
    pub fn new(tree: &'a Tree, schema: &'a Schema) -> Self {
        Self { tree, schema, classes: None, samples: None, impurities: None, max_depth: Some(3) }
    }

    /// Names the classes whose shares the leaves hold. Without it, they are numbered.
    #[must_use]
    pub fn classes(self, classes: &[impl Display]) -> Self {
        Self { classes: Some(classes.iter().map(ToString::to_string).collect()), ..self }
    }

    /// Gives the impurity of each node, and its name, such as `gini` or `variance`.
    #[must_use]
    pub fn impurities(self, name: &'a str, impurities: &'a [f64]) -> Self {
        Self { impurities: Some((name, impurities)), ..self }
    }

    setters! {
        /// The rows in each node. Without it, the node's cover is shown.
        samples: &'a [usize],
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
        let slots = layout::lay_out(self.tree, self.max_depth.unwrap_or(MOST_BOXES));
        let mut drawing = self.draw(&slots, &boxes::contents(self, &slots));
        if slots.len() > 1 {
            drawing.notes.push("Missing values follow the dots.".into());
        }
        if slots.len() < self.tree.n_nodes() {
            drawing.notes.push(format!(
                "Dashed nodes split further: {} of {} nodes are drawn, to depth {} of {}.",
                slots.len(),
                count(self.tree.n_nodes()),
                slots[slots.len() - 1].depth,
                count(self.tree.depth()),
            ));
        }
        Ok(Figure::new("Decision tree", "", "", drawing))
    }

    fn check(&self) -> Result<()> {
        let (tree, nodes) = (self.tree, ("the tree's list of nodes", self.tree.n_nodes()));
        tree.ensure_shape(self.schema.n_columns(), tree.width())
            .map_err(|why| Error::input(format!("{why}; give the schema of its own model")))?;
        if let Some(classes) = &self.classes {
            input::same_length(("classes", classes.len()), ("a leaf", tree.width()))?;
        }
        if let Some(samples) = self.samples {
            input::same_length(("samples", samples.len()), nodes)?;
        }
        let Some((_, impurities)) = self.impurities else { return Ok(()) };
        input::same_length(("impurities", impurities.len()), nodes)?;
        check::finite("impurities", impurities)
    }

    fn draw(&self, slots: &[Slot], contents: &[Content]) -> Drawing {
        let width = contents.iter().map(Content::width).fold(0.0, f64::max).ceil();
        // `tops[depth]` is where a level starts, and the last is where one more would.
        let mut tops = vec![2.0];
        for (slot, content) in slots.iter().zip(contents) {
            tops.resize(slot.depth + 2, 0.0);
            let below = tops[slot.depth] + content.height() + DROP;
            tops[slot.depth + 1] = below.max(tops[slot.depth + 1]);
        }
        let area = |i: usize| Area {
            left: 1.0 + slots[i].x * (width + GAP),
            top: tops[slots[i].depth],
            width,
            height: contents[i].height(),
        };

        let mut canvas = Canvas::default();
        for (i, slot) in slots.iter().enumerate() {
            let split = match self.tree.node(slot.node) {
                Node::Branch { split, .. } => Some(split),
                Node::Leaf(_) => None,
            };
            if let (Some(left), Some(split)) = (slot.left, split) {
                draw_edges(&mut canvas, area(i), [area(left), area(left + 1)], split.missing_left);
            }
            contents[i].draw(&mut canvas, area(i), split.is_some() && slot.left.is_none());
        }
        let width = (0..slots.len()).map(|i| area(i).right()).fold(0.0, f64::max) + 1.0;
        let height = tops[tops.len() - 1] - DROP + 2.0;
        Drawing { canvas, width, height, centre: (area(0).centre().0, height / 2.0), notes: vec![] }
    }
}

fn draw_edges(canvas: &mut Canvas, parent: Area, children: [Area; 2], missing_left: bool) {
    let (x, fork) = (parent.centre().0, children[0].top - DROP + 12.0);
    let [left, right] = children.map(|child| child.centre().0);
    let edge = |end: f64| [(x, parent.bottom()), (x, fork), (end, fork), (end, children[0].top)];
    canvas.rules([edge(left), edge(right)], FRAME);
    let dot = (if missing_left { left } else { right }, fork);
    canvas.markers(&[dot], 2.5, Style { colour: INK, ..Style::OTHER });
    canvas.text((left + 5.0, fork + 10.0), Anchor::Start, &Text::whole("yes"));
    canvas.text((right - 5.0, fork + 10.0), Anchor::End, &Text::whole("no"));
}
