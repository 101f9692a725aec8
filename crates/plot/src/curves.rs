//! Charts that follow a quantity along iterations, penalties, thresholds or ranks.

use tuidao_core::check;

use crate::chart::{Mark, Series};
use crate::number::{count, extent, largest, rounded, shared_digits};
use crate::{Chart, Figure, Result, input, text};

/// A loss that spans a larger ratio than this gets a logarithmic axis.
const WIDE_RATIO: f64 = 1000.0;
/// More shares than this are a line, as their columns would be too thin.
const MAX_COLUMNS: usize = 64;

/// `len` numbers, from `first` up.
fn sequence(first: usize, len: usize) -> Vec<f64> {
    (first..first + len).map(|i| i as f64).collect()
}

/// Named losses against the iteration, from 0.
///
/// The axis is logarithmic if the losses are positive and span more than a factor of 1,000. Fails
/// if there is no curve, or one is empty or not finite.
///
/// ```
/// tuidao_plot::loss_curve(&[("training", [0.7, 0.3, 0.1]), ("validation", [0.7, 0.4, 0.5])])?;
/// # Ok::<(), tuidao_plot::Error>(())
/// ```
pub fn loss_curve(curves: &[(impl AsRef<str>, impl AsRef<[f64]>)]) -> Result<Figure> {
    input::not_empty("curves", curves.len())?;
    let (low, high) = extent(curves.iter().flat_map(|(_, losses)| losses.as_ref()).copied());
    let is_wide = low > 0.0 && high > WIDE_RATIO * low;
    let mut chart = Chart::new("Loss curve", "Iteration", "Loss").log_y(is_wide);
    for (name, losses) in curves {
        let (name, losses) = (name.as_ref(), losses.as_ref());
        input::columns(&[(&format!("the loss curve {name:?}"), losses)])?;
        chart = chart.line(name, &sequence(0, losses.len()), losses);
    }
    chart.figure()
}

/// Each feature's coefficient against the penalty α, with a line at the `chosen` α.
///
/// `coefs` has the coefficients for each of `alphas`. The features whose coefficients grow largest
/// come first, and those that stay at 0 are left out. Fails if lengths differ, a value is not
/// finite, or an α is negative.
///
/// ```
/// let coefs = [[0.0, 0.0], [1.5, 0.0], [2.0, -0.4]];
/// tuidao_plot::lasso_path(&[1.0, 0.1, 0.01], coefs, &["age", "mass"], Some(0.1))?;
/// # Ok::<(), tuidao_plot::Error>(())
/// ```
pub fn lasso_path(
    alphas: &[f64],
    coefs: impl IntoIterator<Item: AsRef<[f64]>>,
    names: &[impl AsRef<str>],
    chosen: Option<f64>,
) -> Result<Figure> {
    let coefs: Vec<_> = coefs.into_iter().collect();
    input::columns(&[("alphas", alphas)])?;
    input::each("alphas", alphas, "a penalty is at least 0", |alpha| alpha >= 0.0)?;
    input::same_length(("coefs", coefs.len()), ("alphas", alphas.len()))?;
    chosen.map_or(Ok(()), |alpha| check::non_negative("chosen", alpha))?;
    for (i, coef) in coefs.iter().enumerate() {
        let name = format!("coefs[{i}]");
        input::same_length((&name, coef.as_ref().len()), ("names", names.len()))?;
        input::columns(&[(&name, coef.as_ref())])?;
    }
    let order = largest(alphas.iter().copied(), alphas.len());
    let alphas: Vec<f64> = order.iter().map(|&i| alphas[i]).collect();
    let path = |j: usize| order.iter().map(|&i| coefs[i].as_ref()[j]).collect::<Vec<_>>();
    let peak = |j: usize| path(j).into_iter().map(f64::abs).fold(0.0, f64::max);
    let peaks: Vec<f64> = (0..names.len()).map(peak).collect();
    let n_used = peaks.iter().filter(|&&peak| peak > 0.0).count();

    let is_positive = alphas.iter().chain(&chosen).all(|&alpha| alpha > 0.0);
    let mut chart = Chart::new("Lasso path", "Penalty α", "Coefficient").log_x(is_positive);
    for j in largest(peaks, n_used) {
        chart = chart.line(text::name(names[j].as_ref()), &alphas, &path(j));
    }
    if n_used == 0 {
        chart = chart.line("every feature", &alphas, &path(0));
    } else if n_used < names.len() {
        let (unused, all) = (count(names.len() - n_used), count(names.len()));
        chart.notes.push(format!("Always 0, and not drawn: {unused} of {all} features."));
    }
    if let Some(alpha) = chosen {
        chart = chart.vertical(&format!("chosen α = {}", rounded(alpha, 3)), alpha);
    }
    chart.figure()
}

/// Named ROC curves, as `metrics::roc_curve` gives them, each with the area under it.
///
/// Fails if there is no curve, or one is empty, or has rates that fall or lie outside 0 to 1.
///
/// ```
/// use tuidao_plot::prelude::*;
///
/// let curve = metrics::roc_curve(&[0, 0, 1, 1], &[0.1, 0.4, 0.35, 0.8], None)?;
/// assert!(tuidao_plot::roc_curves(&[("forest", curve)])?.to_svg().contains("AUC 0.750"));
/// # Ok::<(), tuidao_plot::Error>(())
/// ```
pub fn roc_curves(curves: &[(impl AsRef<str>, impl AsRef<[(f64, f64)]>)]) -> Result<Figure> {
    input::not_empty("curves", curves.len())?;
    let mut chart = Chart::new("ROC curve", "False positive rate", "True positive rate");
    chart.axes.square = true;
    for (name, curve) in curves {
        let (name, curve) = (name.as_ref(), curve.as_ref());
        let (x, y): (Vec<f64>, Vec<f64>) = curve.iter().copied().unzip();
        let what = format!("the ROC curve {name:?}");
        input::not_empty(&what, curve.len())?;
        for rates in [&x, &y] {
            input::each(&what, rates, "a rate is from 0 to 1", |rate| (0.0..=1.0).contains(&rate))?;
            input::non_decreasing(&what, rates)?;
        }
        let trapezoids =
            curve.windows(2).map(|ends| (ends[1].0 - ends[0].0) * (ends[1].1 + ends[0].1));
        let area = format!("AUC {:.3}", trapezoids.sum::<f64>().abs() / 2.0);
        chart = chart.with(match name {
            "" => Series::new(Mark::Line, &area, x, y),
            _ => Series { suffix: format!(" ({area})"), ..Series::new(Mark::Line, name, x, y) },
        });
    }
    chart.with(Series::diagonal("chance", (0.0, 1.0))).figure()
}

/// The inertia of K-Means against k, with a line at the `chosen` k.
///
/// Fails if the slices are empty or differ in length, or an inertia is not finite.
///
/// ```
/// tuidao_plot::elbow(&[1, 2, 3, 4], &[90.0, 20.0, 16.0, 14.0], Some(2))?;
/// # Ok::<(), tuidao_plot::Error>(())
/// ```
pub fn elbow(n_clusters: &[usize], inertias: &[f64], chosen: Option<usize>) -> Result<Figure> {
    let ks: Vec<f64> = n_clusters.iter().map(|&k| k as f64).collect();
    input::columns(&[("n_clusters", &ks), ("inertias", inertias)])?;
    let (ks, inertias) = input::sorted_pairs(&ks, inertias);
    let mut chart = Chart::new("Elbow curve", "Number of clusters k", "Inertia");
    chart = chart.marked_line("inertia", &ks, &inertias);
    if let Some(k) = chosen {
        chart = chart.vertical(&format!("k = {k}"), k as f64);
    }
    chart.figure()
}

/// Each row's distance to its k-th neighbour, in rising order, with a line at `eps`.
///
/// The rows at or below the line are DBSCAN's core points. Fails if there is no distance, or a
/// value is negative or not finite.
///
/// ```
/// tuidao_plot::k_distances(&[0.2, 0.2, 0.3, 0.4, 2.5], Some(0.5))?;
/// # Ok::<(), tuidao_plot::Error>(())
/// ```
pub fn k_distances(distances: &[f64], eps: Option<f64>) -> Result<Figure> {
    input::columns(&[("distances", distances)])?;
    input::each("distances", distances, "a distance is at least 0", |distance| distance >= 0.0)?;
    let mut sorted = distances.to_vec();
    sorted.sort_by(f64::total_cmp);
    let y_label = "Distance to the k-th neighbour";
    let mut chart = Chart::new("k-distance curve", "Rows, from the densest", y_label);
    chart = chart.line("k-distance", &sequence(1, sorted.len()), &sorted);
    if let Some(eps) = eps {
        check::non_negative("eps", eps)?;
        chart = chart.horizontal(&format!("ε = {}", rounded(eps, 3 + shared_digits(sorted))), eps);
    }
    chart.figure()
}

/// Each principal component's share of the variance, and the running sum of the shares.
///
/// Fails if there is no share, one is not from 0 to 1, or they add up to more.
///
/// ```
/// tuidao_plot::scree(&[0.73, 0.23, 0.04])?;
/// # Ok::<(), tuidao_plot::Error>(())
/// ```
pub fn scree(shares: &[f64]) -> Result<Figure> {
    input::not_empty("shares", shares.len())?;
    input::shares(shares)?;
    let each: Vec<f64> = shares.iter().map(|share| 100.0 * share).collect();
    let mut sums = each.clone();
    (1..sums.len()).for_each(|i| sums[i] += sums[i - 1]);
    let marks = match shares.len() <= MAX_COLUMNS {
        true => [Mark::Columns, Mark::MarkedLine],
        false => [Mark::Line; 2],
    };
    let components = sequence(1, shares.len());
    Chart::new("Scree plot", "Principal component", "Share of the variance (%)")
        .with(Series::new(marks[0], "each component", components.clone(), each))
        .with(Series::new(marks[1], "cumulative", components, sums))
        .figure()
}
