use tuidao_plot::*;

use crate::reader::*;

fn view(svg: &Svg) -> Vec<f64> {
    svg.root().attribute("viewBox").unwrap().split(' ').map(|it| it.parse().unwrap()).collect()
}

#[test]
fn a_chart_fills_its_size_with_text_of_the_same_size() {
    let figure = loss_curve(&[("a", [3.0, 1.0, 0.5])]).unwrap();
    for (width, height) in [(1200, 400), (500, 900)] {
        let svg = read(figure.clone().size(width, height));
        let size = ["width", "height"].map(|side| number(svg.root(), side));
        assert_eq!(size, [width, height].map(f64::from));
        assert!((view(&svg)[2] - size[0]).abs() < 5.0);
        svg.assert_shows("a", &[(0.0, 3.0), (1.0, 1.0), (2.0, 0.5)]);
        let line = svg.series("a");
        assert!(line[2].0 - line[0].0 > 0.7 * size[0] && line[2].1 - line[0].1 > 0.6 * size[1]);
    }
}

#[test]
fn other_drawings_are_scaled_into_their_size() {
    let figure = bars(&["a", "b"], &[1.0, 2.0], None).unwrap();
    let (natural, sized) =
        (view(&read(Ok(figure.clone()))), view(&read(figure.clone().size(200, 200))));
    assert_eq!((sized[2], sized[3]), (natural[2], natural[2]));
    assert_eq!(sized[1] + sized[3] / 2.0, natural[3] / 2.0);
    assert!(matches!(figure.size(0, 100), Err(Error::Parameter { .. })));
}

#[test]
fn chosen_components_are_drawn_and_named() {
    let scores = [[9.0, -2.0, 0.5], [-9.0, 2.0, -0.5]];
    let chosen = PcaScores::of_components(scores, [2, 1]).unwrap();
    let svg = read(chosen.classes(&["a", "b"]).shares(&[0.7, 0.2, 0.1]).figure());
    svg.assert_shows("a", &[(0.5, -2.0)]);
    assert!(svg.texts("x-label")[0].starts_with("PC3 (10"));
    assert!(svg.texts("y-label")[0].starts_with("PC2 (20"));
    for components in [[0, 3], [1, 1]] {
        assert!(PcaScores::of_components(scores, components).is_err());
    }
}
