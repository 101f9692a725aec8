//! Settings as data, and the settings that a model keeps.

use serde_json::{from_value, json, to_value};
use tuidao_contract::assert_error;
use tuidao_trees::prelude::*;
use tuidao_trees::*;

#[test]
fn absent_keys_take_the_defaults_of_their_own_estimator() {
    let extra: ExtraTreesClassifier = from_value(json!({"max_depth": 3, "seed": 7})).unwrap();
    let written = to_value(extra).unwrap();
    assert_eq!(written, to_value(ExtraTreesClassifier::new().max_depth(3).seed(7)).unwrap());
    let found = ["max_features", "bootstrap", "random_state"].map(|key| written[key].clone());
    assert_eq!(found, [json!("sqrt"), json!(false), json!(7)]);
}

#[test]
fn values_are_spelled_as_in_python() {
    let given = json!({
        "criterion": "log_loss", "class_weight": "balanced_subsample", "max_features": null,
        "min_samples_leaf": 0.1, "min_samples_split": 4, "max_samples": 1.0,
    });
    let built = RandomForestClassifier::new()
        .criterion(Criterion::Entropy)
        .balanced_subsample(true)
        .max_features(MaxFeatures::All)
        .min_samples_leaf(0.1)
        .min_samples_split(4)
        .max_samples(1.0);
    let read = |value| format!("{:?}", from_value::<RandomForestClassifier>(value).unwrap());
    assert_eq!(read(given), format!("{built:?}"));
    let both = built.class_weight(ClassWeight::Balanced).first_tree(5);
    assert_eq!(read(to_value(&both).unwrap()), format!("{both:?}"));
}

#[test]
fn a_key_or_value_of_another_estimator_is_refused() {
    for (given, expected) in [
        (json!({"n_estimators": 5}), "unknown field `n_estimators`"),
        (json!({"class_weight": "balanced_subsample"}), "balanced_subsample"),
        (json!({"max_features": "auto"}), "sqrt"),
        (json!({"seed": 1, "random_state": 2}), "duplicate"),
    ] {
        let error = from_value::<DecisionTreeClassifier>(given).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    assert!(from_value::<RandomForestRegressor>(json!({"criterion": "gini"})).is_err());
}

#[test]
fn the_settings_of_a_model_fit_it_again() -> Result<()> {
    let wine = tuidao_datasets::wine();
    let settings = ExtraTreesClassifier::new().n_estimators(2).max_features(3).seed(5);
    let forest = settings.fit(&wine.x, &wine.y)?;
    assert_eq!(forest.settings::<ExtraTreesClassifier>()?.fit(&wine.x, &wine.y)?, forest);
    assert_error(forest.settings::<RandomForestClassifier>(), &["ExtraTreesClassifier"]);
    assert_error(
        forest.clone().join(forest.clone())?.settings::<ExtraTreesClassifier>(),
        &["unknown"],
    );

    let member = forest.estimator(1).unwrap();
    for tree in [member.prune(0.02)?, member] {
        assert_eq!(tree.settings::<DecisionTreeClassifier>()?.fit(&wine.x, &wine.y)?, tree);
    }
    Ok(())
}
