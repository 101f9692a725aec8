//! Rows in a plane, coloured by cluster or class.

use std::collections::BTreeMap;

use tuidao_core::label::Label;
use tuidao_core::prelude::*;

use crate::chart::{Arrow, Mark, Series, StyleChoice};
use crate::number::{count, extent, largest, percent};
use crate::style::{N_SERIES_STYLES, Style};
use crate::{Chart, Error, Figure, Result, input, text};

const MAX_ARROWS: usize = 10;
/// How far towards the edge of the points the longest arrow reaches.
const REACH: f64 = 0.8;

/// Two columns of a table. If it has only one, the second is the row's number.
#[derive(Clone, Debug)]
struct Scatter {
    x: Vec<f64>,
    y: Vec<f64>,
    columns: [usize; 2],
    n_columns: usize,
}

impl Scatter {
    fn new(table: &Matrix) -> Self {
        Self::of_columns(table, [0, 1])
    }

    fn of_columns(table: &Matrix, columns: [usize; 2]) -> Self {
        let column = |j: usize| {
            let value = |i| if j < table.ncols() { table.get(i, j) } else { i as f64 };
            (0..table.nrows()).map(value).collect()
        };
        Self { x: column(columns[0]), y: column(columns[1]), columns, n_columns: table.ncols() }
    }

    fn check(&self, name: &str) -> Result<()> {
        input::not_empty(name, self.n_columns * self.x.len())?;
        let [x, y] = self.columns.map(|column| format!("column {column} of {name}"));
        input::columns(&[(&x, &self.x), (&y, &self.y)])
    }

    fn series(&self, name: &str, rows: &[usize], style: StyleChoice) -> Series {
        let [x, y] = [&self.x, &self.y].map(|all| Vec::from_iter(rows.iter().map(|&i| all[i])));
        Series { style, ..Series::new(Mark::Points, name, x, y) }
    }

    /// Adds a series for each of the largest groups, and a grey one for all the `others`.
    fn add(&self, mut chart: Chart, groups: &[Group], others: &str) -> Chart {
        let coloured = largest(groups.iter().map(|(_, rows)| rows.len() as f64), N_SERIES_STYLES);
        let mut grey = Vec::new();
        for (i, (name, rows)) in groups.iter().enumerate() {
            match coloured.contains(&i) {
                true => chart = chart.with(self.series(name, rows, StyleChoice::NextColour)),
                false => grey.extend(rows),
            }
        }
        if grey.is_empty() {
            return chart;
        }
        let name = format!("{} more", count(groups.len() - N_SERIES_STYLES));
        chart.notes.push(format!("Only the {N_SERIES_STYLES} largest {others} have colours."));
        chart.with(self.series(&name, &grey, StyleChoice::Fixed(Style::OTHER)))
    }
}

/// The name of a cluster or a class, and its rows.
type Group = (String, Vec<usize>);

fn rows_by_label<L: Ord>(labels: &[L]) -> BTreeMap<&L, Vec<usize>> {
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    labels.iter().enumerate().for_each(|(row, label)| rows.entry(label).or_default().push(row));
    rows
}

/// The rows of `x` in its first two columns, by cluster. A negative label is noise.
///
/// `centres` has a row for each cluster, in the columns of `x`. To see more than two columns, give
/// the rows and the centres as principal components. Fails if `x` is empty, a drawn value is not
/// finite, or the shapes differ.
///
/// ```
/// use tuidao_plot::prelude::*;
///
/// let x = [[0.0, 0.0], [0.0, 1.0], [5.0, 5.0], [5.0, 6.0], [9.0, 0.0]];
/// let centres = DMatrix::from_row_slice(2, 2, &[0.0, 0.5, 5.0, 5.5]);
/// tuidao_plot::clusters(&x, &[0, 0, 1, 1, -1], Some(&centres))?;
/// # Ok::<(), tuidao_plot::Error>(())
/// ```
pub fn clusters(
    x: impl AsMatrix,
    labels: &[i32],
    centres: Option<&DMatrix<f64>>,
) -> Result<Figure> {
    let x = x.as_matrix()?;
    let scatter = Scatter::new(&x);
    scatter.check("x")?;
    tuidao_core::check::one_per_row("labels", labels.len(), x.nrows())?;
    let (mut groups, mut noise) = (Vec::new(), Vec::new());
    for (&label, rows) in rows_by_label(labels) {
        if label < 0 { noise.extend(rows) } else { groups.push((format!("cluster {label}"), rows)) }
    }
    let schema = x.schema()?;
    let y_label = if x.ncols() == 1 { "Row".into() } else { schema.name(1) };
    let mut chart =
        scatter.add(Chart::new("Clusters", &schema.name(0), &y_label), &groups, "clusters");
    if !noise.is_empty() {
        chart = chart.with(scatter.series("noise", &noise, StyleChoice::Fixed(Style::NOISE)));
    }
    if let Some(centres) = centres {
        input::same_length(("a centre", centres.ncols()), ("a row of x", x.ncols()))?;
        let centres = Scatter::new(&centres.as_matrix()?);
        centres.check("centres")?;
        let all = Vec::from_iter(0..centres.x.len());
        chart = chart.with(match x.ncols() {
            1 => Series::new(Mark::Vertical, "centres", centres.x, []),
            _ => centres.series("centres", &all, StyleChoice::Fixed(Style::CENTRE)),
        });
    }
    if x.ncols() > 2 {
        chart.notes.push(format!("These are the first 2 of {} columns.", count(x.ncols())));
    }
    chart.figure()
}

/// The rows in two of their principal components, on one scale, with classes and loadings.
///
/// ```
/// let scores = [[-2.0, 0.3], [-1.0, -0.3], [1.0, -0.2], [2.0, 0.2]];
/// let figure = tuidao_plot::PcaScores::new(&scores)?
///     .classes(&["a", "a", "b", "b"])
///     .shares(&[0.97, 0.03])
///     .loadings(&[[0.8, 0.6], [-0.6, 0.8]], &["length", "width"])?
///     .figure()?;
/// # Ok::<(), tuidao_plot::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct PcaScores {
    scatter: Scatter,
    groups: Option<Vec<Group>>,
    shares: Vec<f64>,
    loadings: Vec<Arrow>,
}

impl PcaScores {
    /// Takes a row for each sample and a column for each component. One component alone is drawn
    /// against the row's number.
    ///
    /// Fails if `scores` is empty, or its first two columns are not finite.
    pub fn new(scores: impl AsMatrix) -> Result<Self> {
        Self::of(Scatter::new(&scores.as_matrix()?))
    }

    /// The same, but it draws these two `components`, which count from 0, and not the first two.
    ///
    /// Fails also unless they are two different columns of `scores`.
    pub fn of_components(scores: impl AsMatrix, components: [usize; 2]) -> Result<Self> {
        let (scores, [a, b]) = (scores.as_matrix()?, components);
        let wanted = format!("two different numbers below {}", scores.ncols());
        let is_valid = a != b && a.max(b) < scores.ncols();
        tuidao_core::check::require("components", format!("({a}, {b})"), is_valid, &wanted)?;
        Self::of(Scatter::of_columns(&scores, components))
    }

    fn of(scatter: Scatter) -> Result<Self> {
        scatter.check("scores")?;
        Ok(Self { scatter, groups: None, shares: Vec::new(), loadings: Vec::new() })
    }

    /// Colours each row by its class.
    #[must_use]
    pub fn classes(self, classes: &[impl Label]) -> Self {
        let groups = rows_by_label(classes).into_iter();
        let groups =
            groups.map(|(class, rows)| (text::name(&class.to_class().to_string()).into(), rows));
        Self { groups: Some(groups.collect()), ..self }
    }

    /// Puts each component's share of the variance in the label of its axis.
    #[must_use]
    pub fn shares(self, shares: &[f64]) -> Self {
        Self { shares: shares.to_vec(), ..self }
    }

    /// Adds arrows for the ten features that load most on the two components.
    ///
    /// `components` has a row for each component and a column for each of `names`. Fails if it has
    /// not, or the rows that are drawn are not finite.
    pub fn loadings(self, components: impl AsMatrix, names: &[impl AsRef<str>]) -> Result<Self> {
        let components = components.as_matrix()?;
        let [a, b] = self.scatter.columns;
        let (n_drawn, n_given) = (self.scatter.n_columns.min(a.max(b) + 1), components.nrows());
        if n_given < n_drawn {
            return Err(Error::input(format!(
                "components has {n_given} rows, but {n_drawn} are drawn"
            ))
            .with_remedy("give a row for each"));
        }
        input::same_length(("names", names.len()), ("a component", components.ncols()))?;
        let [x, y] = [a, b].map(|i| {
            let loading = |j| if i < n_drawn { components.get(i, j) } else { 0.0 };
            Vec::from_iter((0..names.len()).map(loading))
        });
        input::columns(&[(&format!("component {a}"), &x), (&format!("component {b}"), &y)])?;
        let arrow = |j: usize| Arrow { name: names[j].as_ref().into(), tip: (x[j], y[j]) };
        Ok(Self { loadings: (0..names.len()).map(arrow).collect(), ..self })
    }

    /// Draws the figure. Fails if there is not one class for each row, or the shares are not
    /// parts of one whole.
    pub fn figure(&self) -> Result<Figure> {
        let Self { scatter, shares, .. } = self;
        input::shares(shares)?;
        let label = |i: usize| match shares.get(i) {
            _ if i >= scatter.n_columns => "Row".into(),
            Some(&share) => format!("PC{} ({} of the variance)", i + 1, percent(share)),
            None => format!("PC{}", i + 1),
        };
        let [x_label, y_label] = scatter.columns.map(label);
        let chart = Chart::new("PCA scores", &x_label, &y_label).same_scale(scatter.n_columns > 1);
        let mut chart = match &self.groups {
            None => chart.points("", &scatter.x, &scatter.y),
            Some(groups) => {
                let n_labels = groups.iter().map(|(_, rows)| rows.len()).sum();
                tuidao_core::check::one_per_row("classes", n_labels, scatter.x.len())?;
                scatter.add(chart, groups, "classes")
            }
        };
        if !self.loadings.is_empty() {
            self.add_arrows(&mut chart);
        }
        chart.figure()
    }

    fn add_arrows(&self, chart: &mut Chart) {
        if self.scatter.n_columns == 1 {
            return chart.notes.push("Loadings need two components, and are not drawn.".into());
        }
        let size = |(x, y): (f64, f64)| x.abs().max(y.abs());
        let length = |arrow: &Arrow| arrow.tip.0.hypot(arrow.tip.1);
        let drawn = largest(self.loadings.iter().map(length), MAX_ARROWS);
        let longest =
            self.loadings.iter().map(|arrow| size(arrow.tip)).fold(f64::MIN_POSITIVE, f64::max);
        let cloud = size(extent(self.scatter.x.iter().chain(&self.scatter.y).copied()));
        let reach = if cloud > 0.0 { REACH * cloud } else { 1.0 };
        for Arrow { name, tip: (x, y) } in drawn.iter().map(|&j| self.loadings[j].clone()) {
            chart.arrows.push(Arrow { name, tip: (x / longest * reach, y / longest * reach) });
        }
        chart.notes.push(match self.loadings.len() {
            ..=MAX_ARROWS => "Arrows are loadings, stretched by one factor.".into(),
            all => format!(
                "Arrows are the {MAX_ARROWS} largest of {} loadings, stretched by one factor.",
                count(all)
            ),
        });
    }
}
