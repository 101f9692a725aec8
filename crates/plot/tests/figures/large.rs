use std::collections::BTreeSet;

use tuidao_plot::prelude::*;
use tuidao_plot::*;

use crate::reader::*;

const MILLION: usize = 1_000_000;

fn numbered(n: usize) -> Vec<String> {
    (0..n).map(|i| format!("f{i}")).collect()
}

fn has(svg: &Svg, name: &str, point: Point) -> bool {
    let (x, y) = svg.place(point);
    svg.series(name).iter().any(|drawn| (drawn.0 - x).hypot(drawn.1 - y) < 0.5)
}

#[test]
fn a_cloud_keeps_its_density_its_outliers_and_its_rare_classes() {
    // Every fourth row lies on the right.
    let mut x: Vec<[f64; 2]> = (0..MILLION).map(|i| [f64::from(i % 4 == 0), 0.0]).collect();
    let mut labels = vec![0; MILLION];
    (x[777_777], labels[555_555]) = ([0.5, 9.0], 1);
    let svg = read(clusters(&x, &labels, None));
    let drawn = svg.series("cluster 0");
    let on_right = drawn.iter().filter(|point| point.0 > svg.pixel("x", 0.9)).count();
    assert!((on_right as f64 / drawn.len() as f64 - 0.25).abs() < 0.02);
    assert!(has(&svg, "cluster 0", (0.5, 9.0)) && has(&svg, "cluster 1", (0.0, 0.0)));
    let note = format!("{} of 1000000 points", drawn.len() + 1);
    assert!(svg.notes().replace(',', "").starts_with(&note), "{}", svg.notes());
}

#[test]
fn a_full_plot_of_many_classes_is_bounded() {
    let x: Vec<[f64; 2]> = (0..MILLION).map(|i| [(i % 1000) as f64, (i / 1000) as f64]).collect();
    let svg = read(clusters(&x, &Vec::from_iter((0..MILLION as i32).map(|i| i % 100)), None));
    assert!(svg.bytes() < 500_000, "{}", svg.bytes());
    assert_eq!(svg.texts("legend")[18..], ["82 more"]);
}

#[test]
fn a_line_keeps_its_spikes_even_if_it_turns_back() {
    let mut y: Vec<f64> = (0..MILLION).map(|i| (i as f64).sin()).collect();
    (y[123_457], y[765_431]) = (5.0, -7.0);
    for period in [MILLION, 999] {
        let x: Vec<f64> = (0..MILLION).map(|i| (i % period) as f64).collect();
        let svg = read(Chart::new("", "", "").line("a", &x, &y).figure());
        assert!(svg.series("a").len() <= 2000 && svg.notes().contains("thinned"));
        assert!([0, 123_457, 765_431, MILLION - 1].iter().all(|&i| has(&svg, "a", (x[i], y[i]))));
    }
}

#[test]
fn many_features_leave_the_largest() {
    let (names, values) = (numbered(500), Vec::from_iter((0..500).map(|i| f64::from(i - 260))));
    let svg = read(importances(&names, &values, None));
    let drawn = svg.texts("bar");
    assert_eq!((drawn.len(), &*drawn[0], &*drawn[58]), (60, "f499", "f0"));
    assert!(svg.notes().contains("30 largest in size, of 500"));
    assert!(read(bars(&names, &values, None)).notes().contains("first 60 of 500"));

    let svg = read(lasso_path(&[1.0, 0.1], [&vec![0.0; 500], &values], &names, Some(0.5)));
    assert_eq!(svg.texts("legend")[18..], ["chosen α = 0.5", "100 more"]);
    assert!(svg.notes().contains("381 more series are left out"), "{}", svg.notes());
}

#[test]
fn many_classes_leave_the_largest() {
    let y: Vec<i32> = (0..100).chain(70..100).collect();
    let svg = read(confusion_matrix(&metrics::ConfusionMatrix::new(&y, &y, None).unwrap()));
    assert_eq!(svg.texts("cell"), ["2"; 30]);
    assert!(svg.notes().contains("30 largest of 100 classes. Their cells hold 46.2%"));
}

#[test]
fn no_two_named_series_look_alike() {
    for add in [Chart::line, Chart::points] {
        let add = |chart, name: &String| add(chart, name, &[0.0, 1.0], &[0.0, 1.0]);
        let svg = read(numbered(18).iter().fold(Chart::new("", "", ""), add).figure());
        let paths = svg.all("series").into_iter().map(|series| tagged(series, "path")[0]);
        let looks =
            paths.map(|path| ["d", "stroke", "stroke-dasharray"].map(|a| path.attribute(a)));
        assert_eq!(looks.collect::<BTreeSet<_>>().len(), 18);
    }
}
