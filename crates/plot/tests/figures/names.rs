use std::collections::BTreeSet;

use tuidao_plot::prelude::*;
use tuidao_plot::*;

use crate::reader::*;

/// Every kind of figure that shows `names`, which are distinct.
fn figures(names: &[String]) -> Vec<Svg> {
    let ones = vec![1.0; names.len()];
    let scores = || PcaScores::new(vec![[1.0, 2.0]; names.len()]).unwrap();
    let curves = Vec::from_iter(names.iter().map(|name| (name, [(0.0, 0.0), (1.0, 1.0)])));
    let figures = [
        importances(names, &ones, None),
        lasso_path(&[1.0], [&ones], names, None),
        roc_curves(&curves),
        confusion_matrix(&metrics::ConfusionMatrix::new(names, names, None).unwrap()),
        scores().classes(names).figure(),
        scores().loadings(vec![ones.clone(); 2], names).unwrap().figure(),
        crate::trees::comb(names),
    ];
    figures.into_iter().map(read).collect()
}

#[test]
fn markup_and_control_characters_stay_text() {
    let name = "<a>&lt;\"\0\u{ffff}";
    let shown = "<a>&lt;\"\\u{0}\\u{ffff}";
    let titled = scree(&[1.0]).map(|figure| figure.title(name).x_label(name).y_label(name));
    for svg in figures(&[name.into()]).into_iter().chain([read(titled)]) {
        let all = [contents(svg.root(), "text"), contents(svg.root(), "title")].concat();
        assert!(all.iter().any(|text| text.starts_with(shown)), "{all:?}");
        assert!(tagged(svg.root(), "a").is_empty());
    }
}

#[test]
fn long_names_stay_distinct_and_whole_in_their_tooltips() {
    for filler in ["household_income_", "家庭平均收入", "e\u{301}"] {
        let long = filler.repeat(80);
        let at_the_end = ["A", "B"].map(|end| format!("{long}{end}"));
        let within = ["1", "2"].map(|mark| format!("{long}{mark}{long}"));
        let twice = ["1", "2"].map(|a| ["1", "2"].map(|b| format!("{a}{long}{a}{long}{b}{long}")));
        let repeated = [1, 2, 3].map(|n| long.repeat(n));
        let crossed = ["1", "2"].map(|a| ["1", "2"].map(|b| format!("{long}{a}{long}{b}{long}")));
        for names in [&at_the_end[..], &within, &twice.concat(), &repeated, &crossed.concat()] {
            for svg in figures(names) {
                let texts = tagged(svg.root(), "text");
                let shown = |name: &String| {
                    let is_own = |whole: &String| whole.split(' ').next() == Some(name);
                    let own =
                        texts.iter().find(|&&text| contents(text, "title").iter().any(is_own));
                    own.unwrap().text().unwrap()
                };
                let shown: BTreeSet<&str> = names.iter().map(shown).collect();
                assert_eq!(shown.len(), names.len(), "{shown:?}");
                assert!(shown.iter().all(|text| !text.contains("…\u{301}")));
                assert!(number(svg.root(), "width") < 900.0);
            }
        }
    }
}

#[test]
fn names_with_the_same_ends_show_where_they_differ() {
    let names = ["north", "south"].map(|part| format!("{0}{part}{0}", "sales_".repeat(20)));
    let shown = read(bars(&names, &[1.0, 2.0], None)).texts("bar");
    assert!(shown[0].contains("north") && shown[2].contains("south"), "{shown:?}");
}

#[test]
fn chinese_names_get_a_whole_em_each() {
    let svg = read(bars(&["家庭平均每月收入"], &[1.0], None));
    assert!(number(tagged(svg.all("bar")[0], "text")[0], "x") >= 8.0 * 12.0);
    let title = "很长的标题".repeat(30);
    let svg = read(scree(&[1.0]).map(|figure| figure.title(&title)));
    let fits = |line: &String| 16.0 * line.chars().count() as f64 <= number(svg.root(), "width");
    assert!(svg.texts("title").iter().all(fits));
    assert_eq!(contents(svg.all("title")[0], "title"), [title]);
}
