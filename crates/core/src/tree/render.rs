//! A tree as text rules, and as a graph in the DOT language.

use super::layout::{Node, Tree};
use super::split::{Rule, Split};
use crate::label::printable;
use crate::matrix::{ColumnKind, Schema};

/// Deeper rules are numbered and not indented further, so that the text grows with the nodes alone.
const MAX_INDENT: usize = 40;

impl Tree {
    /// The tree as nested rules, one to a line, down to `max_depth` splits.
    ///
    /// `schema` names the features and categories, and `note(node)` says what a leaf, or a node at `max_depth`,
    /// predicts. A threshold is written exactly, or without its rounding error.
    ///
    /// ```
    /// use tuidao_core::matrix::{ColumnKind, Schema};
    /// use tuidao_core::tree::{Rule, Split, TreeBuilder};
    ///
    /// let mut stump = TreeBuilder::new(1);
    /// let split = Split { feature: 0, rule: Rule::Threshold(2.45), missing_left: false };
    /// let left = stump.branch(0, split, 150.0);
    /// stump.leaf(left, &[0.0], 50.0);
    /// stump.leaf(left + 1, &[1.0], 100.0);
    /// let schema = Schema::new(vec![ColumnKind::Number], Some(vec!["petal".into()]))?;
    /// let text = stump.finish()?.to_text(&schema, |node| format!("leaf {node}"), None);
    /// assert_eq!(text, "petal <= 2.45\n|   leaf 1\npetal > 2.45 or missing\n|   leaf 2\n");
    /// # Ok::<(), tuidao_core::Error>(())
    /// ```
    pub fn to_text(
        &self,
        schema: &Schema,
        note: impl Fn(usize) -> String,
        max_depth: Option<usize>,
    ) -> String {
        let mut text = String::new();
        let mut write = |depth: usize, line: &str| {
            text += &"|   ".repeat(depth.min(MAX_INDENT));
            if depth > MAX_INDENT {
                text += &format!("[{depth}] ");
            }
            text += &(printable(line) + "\n");
        };
        let mut stack = vec![(0, 0, None::<String>)];
        while let Some((node, depth, reached_by)) = stack.pop() {
            if let Some(rule) = reached_by {
                write(depth - 1, &rule);
            }
            match self.node(node) {
                Node::Branch { split, left } if max_depth != Some(depth) => {
                    let rule = |side| Some(split.condition(schema, side));
                    stack.push((left + 1, depth + 1, rule(false)));
                    stack.push((left, depth + 1, rule(true)));
                }
                Node::Branch { .. } => write(depth, &(note(node).replace('\n', ", ") + " ...")),
                Node::Leaf(_) => write(depth, &note(node).replace('\n', ", ")),
            }
        }
        text
    }

    /// The tree as a Graphviz graph, down to `max_depth` splits.
    ///
    /// `schema` names the features and categories, and `note(node)` gives further lines for any node's box.
    /// Whatever they hold is shown as plain text. A node whose children are left out is dashed.
    pub fn to_dot(
        &self,
        schema: &Schema,
        note: impl Fn(usize) -> String,
        max_depth: Option<usize>,
    ) -> String {
        let mut dot = String::from("digraph tree {\nordering=out;\nnode [shape=box];\n");
        let mut stack = vec![(0, 0)];
        while let Some((node, depth)) = stack.pop() {
            let (mut lines, mut style) = (Vec::new(), "");
            if let Node::Branch { split, left } = self.node(node) {
                lines.push(split.condition(schema, true));
                if max_depth == Some(depth) {
                    style = ", style=dashed";
                } else {
                    dot += &format!("{node} -> {left} [label=yes];\n");
                    dot += &format!("{node} -> {} [label=no];\n", left + 1);
                    stack.extend([(left + 1, depth + 1), (left, depth + 1)]);
                }
            }
            lines.extend(note(node).lines().map(String::from));
            dot += &format!("{node} [label={}{style}];\n", dot_label(&lines));
        }
        dot + "}\n"
    }
}

impl Split<'_> {
    /// What holds for the rows that go to the `left` or the right.
    pub fn condition(&self, schema: &Schema, left: bool) -> String {
        let (name, takes_missing) = (schema.name(self.feature), self.missing_left == left);
        let levels = schema.levels_of(self.feature);
        let rule = match self.rule {
            Rule::Threshold(f64::MAX) if !self.missing_left => {
                return format!("{name} is {}missing", if left { "not " } else { "" });
            }
            Rule::Threshold(threshold) => {
                // A threshold on a category's codes cuts the list of its levels.
                let is_code =
                    schema.kinds()[self.feature] == ColumnKind::Category && threshold >= 0.0;
                let last = levels.get(threshold as usize).filter(|_| is_code);
                let shown =
                    if last.is_some() { threshold } else { without_rounding_error(threshold) };
                // A value equal to the number shown must be sent to its true side.
                let signs = if shown > threshold { ["<", ">="] } else { ["<=", ">"] };
                let last = last.map_or(format!("{shown:?}"), ToString::to_string);
                format!("{} {last}", signs[usize::from(!left)])
            }
            Rule::Categories { codes, left: listed_left } => {
                let level = |&code: &u32| {
                    levels.get(code as usize).map_or(code.to_string(), ToString::to_string)
                };
                let codes: Vec<String> = codes.iter().map(level).collect();
                let not = if listed_left == left { "" } else { "not " };
                format!("{not}in {{{}}}", codes.join(", "))
            }
        };
        format!("{name} {rule}{}", if takes_missing { " or missing" } else { "" })
    }
}

/// The decimal of up to 12 digits from which `value` differs only in its last two bits, or else `value`.
///
/// The midpoint of 93.65 and 93.7 is 93.67500000000001 in binary. No number of up to 15 digits lies
/// between that and 93.675, so both make the same rule.
fn without_rounding_error(value: f64) -> f64 {
    let short = format!("{value:.11e}").parse().unwrap_or(value);
    if short.to_bits().abs_diff(value.to_bits()) <= 2 { short } else { value }
}

/// A quoted label. Graphviz reads `\N` and `&lt;` inside quotes, so both are escaped too.
fn dot_label(lines: &[String]) -> String {
    // Graphviz refuses a quoted string of 16 kB, but joins shorter ones with `+`.
    const PIECE: usize = 1000;
    let text = lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n");
    let mut label = String::from('"');
    for (at, c) in text.chars().enumerate() {
        if at % PIECE == PIECE - 1 {
            label += "\" + \"";
        }
        match c {
            '\n' => label += "\\n",
            '&' => label += "&amp;",
            '"' | '\\' => label.extend(['\\', c]),
            _ => label.push(c),
        }
    }
    label + "\""
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::label::AnyLabel;
    use crate::matrix::Matrix;
    use crate::tree::TreeBuilder;

    fn schema(first_name: &str, n_levels: usize) -> Schema {
        let levels =
            ["a", "b", "c", "d", "e"][..n_levels].iter().map(|&level| AnyLabel::Text(level.into()));
        let x = Matrix::from_rows(&[0.0; 2], 1, 2).and_then(|x| x.with_names([first_name, "x1"]));
        x.and_then(|x| x.with_levels([levels.collect(), Vec::new()])?.schema()).unwrap()
    }

    fn two_splits() -> Tree {
        let mut tree = TreeBuilder::new(1);
        let rule = Rule::Categories { codes: &[1, 4], left: false };
        tree.branch(0, Split { feature: 0, rule, missing_left: true }, 3.0);
        let rule = Rule::Threshold(f64::MAX);
        tree.branch(1, Split { feature: 1, rule, missing_left: false }, 2.0);
        (2..5).for_each(|node| tree.leaf(node, &[0.0], 1.0));
        tree.finish().unwrap()
    }

    #[test]
    fn rules_tell_of_categories_and_missing_values() {
        let text = |depth| two_splits().to_text(&schema("x0", 0), |i| format!("#{i}"), depth);
        assert_eq!(
            text(None),
            "x0 not in {1, 4} or missing\n|   x1 is not missing\n|   |   #3\n\
             |   x1 is missing\n|   |   #4\nx0 in {1, 4}\n|   #2\n"
        );
        assert_eq!(text(Some(0)), "#0 ...\n");
        assert!(
            two_splits()
                .to_text(&schema("x0", 5), |_| String::new(), None)
                .contains("x0 in {b, e}")
        );
    }

    #[test]
    fn a_threshold_is_short_and_sends_its_own_number_the_right_way() {
        let rule = |threshold| {
            let split = Split { feature: 1, rule: Rule::Threshold(threshold), missing_left: false };
            split.condition(&schema("x0", 0), true)
        };
        assert_eq!(rule(93.675f64.next_up()), "x1 <= 93.675");
        assert_eq!(rule(93.675f64.next_down()), "x1 < 93.675");
        assert_eq!(rule(2.449999988079071), "x1 <= 2.449999988079071");
    }

    #[test]
    fn names_stay_text_in_dot() {
        let dot = two_splits().to_dot(&schema("\"]; \\N &lt;\n长", 0), |_| "a\nb".into(), Some(0));
        let label = r#""\"]; \\N &amp;lt;\\n长 not in {1, 4} or missing\na\nb""#;
        assert!(dot.ends_with(&format!("\n0 [label={label}, style=dashed];\n}}\n")), "{dot}");
    }
}
