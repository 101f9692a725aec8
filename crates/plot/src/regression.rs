//! Charts of a regression's predictions.

use crate::chart::Series;
use crate::number::extent;
use crate::{Chart, Figure, Result, input};

/// Each row's prediction against its actual value, with the line on which the two are equal.
///
/// Fails if the slices are empty, differ in length or are not finite.
///
/// ```
/// tuidao_plot::predicted_against_actual(&[1.0, 2.0, 3.0], &[1.2, 1.7, 3.1])?;
/// # Ok::<(), tuidao_plot::Error>(())
/// ```
pub fn predicted_against_actual(actual: &[f64], predicted: &[f64]) -> Result<Figure> {
    input::columns(&[("actual", actual), ("predicted", predicted)])?;
    let range = extent(actual.iter().chain(predicted).copied());
    let mut chart = Chart::new("Predicted against actual", "Actual", "Predicted");
    chart.axes.square = true;
    chart.points("rows", actual, predicted).with(Series::diagonal("exact", range)).figure()
}

/// `y` against one feature `x`, with a line through the predictions. Rows may come in any order.
///
/// Fails if the slices are empty, differ in length or are not finite.
///
/// ```
/// tuidao_plot::regression_fit(&[0.0, 2.0, 1.0], &[1.1, 5.1, 2.8], &[1.0, 5.0, 3.0])?;
/// # Ok::<(), tuidao_plot::Error>(())
/// ```
pub fn regression_fit(x: &[f64], y: &[f64], predicted: &[f64]) -> Result<Figure> {
    input::columns(&[("x", x), ("y", y), ("predicted", predicted)])?;
    let (along, fitted) = input::sorted_pairs(x, predicted);
    Chart::new("Regression fit", "x", "y")
        .points("rows", x, y)
        .line("fit", &along, &fitted)
        .figure()
}

/// Each row's residual, which is actual − predicted, against its prediction.
///
/// Fails if the slices are empty, differ in length or are not finite.
///
/// ```
/// tuidao_plot::residuals(&[1.0, 2.0, 3.0], &[1.2, 1.7, 3.1])?;
/// # Ok::<(), tuidao_plot::Error>(())
/// ```
pub fn residuals(actual: &[f64], predicted: &[f64]) -> Result<Figure> {
    input::columns(&[("actual", actual), ("predicted", predicted)])?;
    let residuals: Vec<f64> = actual.iter().zip(predicted).map(|(a, p)| a - p).collect();
    input::columns(&[("actual − predicted", &residuals)])?;
    Chart::new("Residuals", "Predicted", "Actual − predicted")
        .points("rows", predicted, &residuals)
        .horizontal("no error", 0.0)
        .figure()
}
