//! The data sets that are compiled in. `data/README.md` credits their authors.

use tuidao_core::prelude::DMatrix;

use crate::Dataset;

/// Fisher's irises: 150 flowers, 4 measurements in centimetres, 3 species.
pub fn iris() -> Dataset<&'static str> {
    parse(include_str!("../data/iris.csv"), |label| label)
}

/// Forina's wines: 178 wines, 13 chemical measurements in mixed units, 3 cultivars.
pub fn wine() -> Dataset<&'static str> {
    parse(include_str!("../data/wine.csv"), |label| label)
}

/// Wolberg, Street and Mangasarian's tumours: 569 images, 30 features, `benign` or `malignant`.
pub fn breast_cancer() -> Dataset<&'static str> {
    parse(include_str!("../data/breast_cancer.csv"), |label| label)
}

/// Alpaydin's handwritten digits: 1,797 images of 8 × 8 pixels from 0 to 16, 10 classes.
pub fn digits() -> Dataset<u8> {
    parse(include_str!("../data/digits.csv"), |label| number(label) as u8)
}

/// Efron, Hastie, Johnstone and Tibshirani's patients: 442 rows, 10 features, the disease's progress.
///
/// The features are in their own units, as from scikit-learn's `load_diabetes(scaled=False)`.
pub fn diabetes() -> Dataset<f64> {
    parse(include_str!("../data/diabetes.csv"), number)
}

fn number(cell: &str) -> f64 {
    cell.parse().expect("the bundled files hold plain numbers")
}

fn parse<Y>(text: &'static str, target: fn(&'static str) -> Y) -> Dataset<Y> {
    let mut lines = text.lines().filter_map(|line| line.rsplit_once(','));
    let header = lines.next().unwrap_or_default().0;
    let feature_names: Vec<String> = header.split(',').map(String::from).collect();
    let y: Vec<Y> = lines.clone().map(|(_, last)| target(last)).collect();
    let values = lines.flat_map(|(features, _)| features.split(',').map(number));
    Dataset {
        x: DMatrix::from_row_iterator(y.len(), feature_names.len(), values),
        y,
        feature_names,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes_and_sums_are_those_of_scikit_learn() {
        let expected = [
            (iris().x, (150, 4), 2078.7),
            (wine().x, (178, 13), 159_975.295_999),
            (breast_cancer().x, (569, 30), 1_056_474.459_635_6),
            (digits().x, (1797, 64), 561_718.0),
            (diabetes().x, (442, 10), 276_404.233_6),
        ];
        for (x, shape, sum) in expected {
            assert_eq!(x.shape(), shape);
            assert!((x.sum() - sum).abs() < 1e-6, "{} against {sum}", x.sum());
        }
        assert_eq!(diabetes().y.iter().sum::<f64>(), 67_243.0);
        assert_eq!(breast_cancer().y.iter().filter(|&&y| y == "malignant").count(), 212);
    }
}
