use tuidao_plot::prelude::*;
use tuidao_plot::*;

use crate::reader::*;

#[test]
fn losses_count_from_zero_and_wide_ones_are_logarithmic() {
    let svg = read(loss_curve(&[("a", &[3.0, 1.0, 0.5][..]), ("b", &[2.0])]));
    svg.assert_shows("a", &[(0.0, 3.0), (1.0, 1.0), (2.0, 0.5)]);
    assert_eq!(tagged(svg.group("b"), "path").len(), 2, "a lone point needs a marker");
    let line = read(loss_curve(&[("a", [1.0, 1e-3, 1e-6])])).series("a");
    assert_near(line[1].1, (line[0].1 + line[2].1) / 2.0);
}

#[test]
fn regression_figures_show_their_rows() {
    let (x, y, predicted) = ([2.0, 0.0, 1.0], [6.0, 0.0, 4.0], [5.0, 1.0, 3.5]);
    let svg = read(regression_fit(&x, &y, &predicted));
    svg.assert_shows("rows", &[(2.0, 6.0), (0.0, 0.0), (1.0, 4.0)]);
    svg.assert_shows("fit", &[(0.0, 1.0), (1.0, 3.5), (2.0, 5.0)]);
    let svg = read(predicted_against_actual(&y, &predicted));
    svg.assert_shows("rows", &[(6.0, 5.0), (0.0, 1.0), (4.0, 3.5)]);
    svg.assert_shows("exact", &[(0.0, 0.0), (6.0, 6.0)]);
    let svg = read(residuals(&y, &predicted));
    svg.assert_shows("rows", &[(5.0, 1.0), (1.0, -1.0), (3.5, 0.5)]);
    assert_near(svg.series("no error")[0].1, svg.pixel("y", 0.0));
}

#[test]
fn a_lasso_path_is_sorted_and_tells_of_unused_features() {
    let coefs = [[1.0, 0.0, -2.0], [0.0, 0.0, 0.0], [0.0, 0.0, -1.0]];
    let svg = read(lasso_path(&[0.01, 1.0, 0.1], coefs, &["a", "b", "c"], Some(0.1)));
    assert_eq!(svg.texts("legend"), ["c", "a", "chosen α = 0.1"]);
    assert!(svg.notes().contains("1 of 3 features"));
    for ((x, y), (alpha, coef)) in
        svg.series("c").into_iter().zip([(1.0, 0.0), (0.1, -1.0), (0.01, -2.0)])
    {
        assert_near(x, svg.pixel_on("x", alpha, f64::log10));
        assert_near(y, svg.pixel("y", coef));
    }
    let svg = read(lasso_path(&[1.0, 0.0], [[0.0], [2.0]], &["a"], None));
    svg.assert_shows("a", &[(1.0, 0.0), (0.0, 2.0)]);
}

#[test]
fn a_roc_curve_has_its_area() {
    // Three of the four pairs of a negative and a positive row are in order.
    let curve = metrics::roc_curve(&[0, 0, 1, 1], &[0.1, 0.4, 0.35, 0.8], None).unwrap();
    let svg = read(roc_curves(&[("a", &curve)]));
    svg.assert_shows("a", &[(0.0, 0.0), (0.0, 0.5), (0.5, 0.5), (0.5, 1.0), (1.0, 1.0)]);
    assert_eq!(svg.texts("legend"), ["a (AUC 0.750)", "chance"]);
}

#[test]
fn curves_for_clustering_mark_the_choice() {
    let svg = read(elbow(&[3, 1, 2], &[8.0, 90.0, 10.0], Some(2)));
    svg.assert_shows("inertia", &[(1.0, 90.0), (2.0, 10.0), (3.0, 8.0)]);
    assert_near(svg.series("k = 2")[0].0, svg.pixel("x", 2.0));
    let svg = read(k_distances(&[4.0, 1.0, 2.0], Some(2.5)));
    svg.assert_shows("k-distance", &[(1.0, 1.0), (2.0, 2.0), (3.0, 4.0)]);
    assert_near(svg.series("ε = 2.5")[0].1, svg.pixel("y", 2.5));
}

#[test]
fn clusters_have_centres_and_noise() {
    let x = [[0.0, 0.0, 7.0], [9.0, 1.0, 7.0], [0.0, 2.0, 7.0], [5.0, 5.0, 7.0]];
    let centres = DMatrix::from_row_slice(2, 3, &[0.0, 1.0, 7.0, 5.0, 5.0, 7.0]);
    let svg = read(clusters(x, &[0, -1, 0, 1], Some(&centres)));
    svg.assert_shows("cluster 0", &[(0.0, 0.0), (0.0, 2.0)]);
    svg.assert_shows("noise", &[(9.0, 1.0)]);
    svg.assert_shows("centres", &[(0.0, 1.0), (5.0, 5.0)]);
    assert!(svg.notes().contains("first 2 of 3 columns"));
    read(clusters([[4.0], [7.0]], &[-1, -1], None))
        .assert_shows("noise", &[(4.0, 0.0), (7.0, 1.0)]);
}

#[test]
fn a_scree_plot_adds_up_its_columns() {
    let svg = read(scree(&[0.6, 0.3]));
    svg.assert_shows("cumulative", &[(1.0, 60.0), (2.0, 90.0)]);
    assert_eq!(read(scree(&[0.05; 13])).texts("x-ticks"), ["2", "4", "6", "8", "10", "12"]);
    let column = tagged(svg.group("each component"), "rect")[1];
    assert_near(number(column, "x") + number(column, "width") / 2.0, svg.pixel("x", 2.0));
    assert_near(number(column, "y"), svg.pixel("y", 30.0));
    assert_near(number(column, "y") + number(column, "height"), svg.pixel("y", 0.0));
}

#[test]
fn loadings_keep_their_angles_and_ratios() {
    let scores = PcaScores::new([[-5.0, 1.0], [5.0, -1.0], [0.0, 0.0]]).unwrap();
    let scores = scores.classes(&[10, 9, 10]).shares(&[0.9, 0.0004]);
    let svg = read(scores.loadings([[0.8, 0.3], [-0.6, 0.4]], &["a", "b"]).unwrap().figure());
    assert_eq!(svg.texts("legend"), ["9", "10"]);
    assert_eq!(svg.texts("y-label"), ["PC2 (<0.1% of the variance)"]);
    svg.assert_shows("10", &[(-5.0, 1.0), (0.0, 0.0)]);
    let (ends, origin) = (vertices(tagged(svg.all("arrows")[0], "path")[0]), svg.place((0.0, 0.0)));
    let stretch = (ends[1].0 - origin.0) / 0.8;
    assert_near(origin.1 - ends[1].1, -0.6 * stretch);
    assert_near(ends[3].0 - origin.0, 0.3 * stretch);
    assert_near(origin.1 - ends[3].1, 0.4 * stretch);
}

#[test]
fn bars_reach_from_zero_to_their_values() {
    let (names, values, spreads) = (["a", "b", "c"], [0.2, -0.5, 0.7], [0.1, 0.25, 0.0]);
    assert_eq!(
        read(bars(&names, &values, None)).texts("bar"),
        ["a", "0.2", "b", "−0.5", "c", "0.7"]
    );
    let svg = read(importances(&names, &values, Some(&spreads)));
    assert_eq!(svg.texts("bar"), ["c", "0.7 ± 0", "a", "0.2 ± 0.1", "b", "−0.5 ± 0.25"]);
    let (bar, whisker) =
        (tagged(svg.all("bar")[2], "rect")[0], tagged(svg.all("bar")[2], "path")[0]);
    assert_near(number(bar, "x"), svg.pixel("x", -0.5));
    assert_near(number(bar, "x") + number(bar, "width"), svg.pixel("x", 0.0));
    assert_near(vertices(whisker)[0].0, svg.pixel("x", -0.75));
    assert_near(vertices(whisker)[1].0, svg.pixel("x", -0.25));
}

#[test]
fn a_confusion_matrix_has_a_row_for_each_actual_class() {
    let matrix =
        metrics::ConfusionMatrix::new(&["a", "b", "b"], &["c", "a", "b"], Some(&[1.0, 0.5, 1.5]));
    let svg = read(confusion_matrix(&matrix.unwrap()));
    assert_eq!(svg.texts("cell"), ["0", "0", "1", "0.5", "1.5", "0", "0", "0", "0"]);
    let cells: Vec<_> = svg.all("cell").into_iter().map(|cell| tagged(cell, "rect")[0]).collect();
    let shades: Vec<f64> = cells.iter().map(|&cell| number(cell, "fill-opacity")).collect();
    assert_eq!(shades, [0.0, 0.0, 1.0, 0.25, 0.75, 0.0, 0.0, 0.0, 0.0]);
    assert_eq!(number(cells[2], "y"), number(cells[0], "y"));
    assert_eq!(number(cells[3], "x"), number(cells[0], "x"));
}

#[test]
fn a_figure_takes_new_labels_and_is_saved_as_it_reads() {
    let figure = scree(&[1.0]).unwrap().title("T").x_label("X").y_label("Y");
    let folder = tempfile::tempdir().unwrap();
    figure.save(folder.path().join("a.svg")).unwrap();
    assert_eq!(std::fs::read_to_string(folder.path().join("a.svg")).unwrap(), figure.to_svg());
    assert!(matches!(figure.save(folder.path().join("no/a.svg")), Err(Error::Io { .. })));
    assert!(matches!(figure.save(folder.path().join("a.PDF")), Err(Error::Input(_))));
    let svg = read(Ok(figure));
    assert_eq!(
        ["title", "x-label", "y-label"].map(|class| svg.texts(class).concat()),
        ["T", "X", "Y"]
    );
    let background = tagged(svg.root(), "rect")[0];
    assert_eq!(background.attribute("fill"), Some("#fff"));
    assert_eq!(number(background, "height"), number(svg.root(), "height"));
}
