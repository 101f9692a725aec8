use tuidao_plot::Chart;

use crate::reader::*;

fn diagonal(low: f64, high: f64, log: bool) -> Svg {
    read(
        Chart::new("", "", "").line("a", &[low, high], &[low, high]).log_x(log).log_y(log).figure(),
    )
}

/// Ticks are distinct and evenly placed, the data lies where they say, and all is in the plot.
fn check(low: f64, high: f64, log: bool) {
    let svg = diagonal(low, high, log);
    let scale: fn(f64) -> f64 = if log { f64::log10 } else { |value| value };
    let ((x0, y0), (x1, y1)) = (svg.series("a")[0], svg.series("a")[1]);
    for (axis, length, drawn) in [("x", "width", [x0, x1]), ("y", "height", [y0, y1])] {
        let (ticks, plot) = (svg.ticks(axis), svg.all("plot")[0]);
        assert!((2..=12).contains(&ticks.len()), "{low:e} to {high:e}: {ticks:?}");
        assert!(ticks.is_sorted_by(|a, b| a.0 < b.0), "{ticks:?}");
        for (value, pixel) in ticks.into_iter().chain([(low, drawn[0]), (high, drawn[1])]) {
            let expected = svg.pixel_on(axis, value, scale);
            assert!((pixel - expected).abs() < 1.0, "{low:e} to {high:e}: {value} at {pixel}");
            assert!((0.0..number(plot, length) + 0.2).contains(&(pixel - number(plot, axis))));
        }
    }
}

#[test]
fn ticks_are_right_at_every_size_and_offset() {
    for size in [1e-300, 1e-9, 3e-5, 0.7, 1.0, 999.0, 1.75e9, 1.75e18, 1e300] {
        for spread in [0.0, 3e-16, 1e-13, 1e-9, 1e-4, 0.13, 0.5, 1.0, 2.7, 9.0, 1e3, 1e7] {
            let high = size + size * spread;
            check(size, high, false);
            check(-high, -size, false);
            check(-size, high, false);
            check(size, high, true);
        }
    }
    for (low, high) in [(0.0, 0.0), (0.0, 5e-324), (f64::MIN, f64::MAX), (f64::MAX, f64::MAX)] {
        check(low, high, false);
    }
    for (low, high) in [(1e-300, 1e300), (5e-324, f64::MAX), (f64::MAX, f64::MAX)] {
        check(low, high, true);
    }
}

#[test]
fn labels_are_round_and_whole() {
    let labels = |low, high, log| diagonal(low, high, log).texts("y-ticks").join(" ");
    assert_eq!(labels(0.1, 0.7, false), "0.1 0.2 0.3 0.4 0.5 0.6 0.7");
    assert_eq!(labels(-1e-9, 1e-9, false), "−1e-9 −5e-10 0 5e-10 1e-9");
    assert_eq!(
        labels(1.75e9 - 1.0, 1.75e9 + 1.0, false),
        "1749999999.0 1749999999.5 1750000000.0 1750000000.5 1750000001.0"
    );
    assert_eq!(labels(0.01, 10.0, true), "0.01 0.1 1 10");
    assert_eq!(labels(1.0, 20.0, true), "1 2 5 10 20");
    assert_eq!(diagonal(1.0, 3.0, false).texts("x-ticks"), ["1", "2", "3"]);
}

#[test]
fn the_same_scale_keeps_a_square_square() {
    for (x, y) in [(1.0, 50.0), (50.0, 1.0)] {
        let chart = Chart::new("", "", "").points("a", &[0.0, x], &[0.0, y]).same_scale(true);
        let svg = read(chart.figure());
        let (origin, corner) = (svg.place((0.0, 0.0)), svg.place((20.0, 20.0)));
        assert_near(corner.0 - origin.0, origin.1 - corner.1);
    }
}
