"""Write scikit-learn's answers beside this file: python make.py."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from sklearn import datasets, ensemble, tree

TREES: dict[str, dict[str, Any]] = {
    "depth": {"max_depth": 3},
    "rows": {"min_samples_leaf": 7, "min_samples_split": 0.15},
    "weight": {"min_weight_fraction_leaf": 0.06},
    "leaves": {"max_leaf_nodes": 9},
    "decrease": {"min_impurity_decrease": 0.012},
    "pruned": {"ccp_alpha": 0.015},
}


def table() -> dict[str, np.ndarray]:
    """Features that fit float32, with ties and gaps, and weights that make each split unique."""
    rng = np.random.default_rng(12)
    x = np.round(rng.normal(size=(300, 4)) * [64, 2, 8, 256]) / [64, 2, 8, 256]
    y = np.round(x[:, 0] + x[:, 1] * x[:, 2] / 2 + rng.normal(size=300) / 2, 4) / 2
    x[rng.random(300) < 0.15, 2] = np.nan
    return {"x": x, "y": y, "weights": np.round(rng.uniform(0.5, 2, 300), 4)}


def describe(model: Any, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
    """The nodes in preorder and the pruning path, which must not depend on the seed."""
    answers = []
    for seed in range(10):
        nodes = model.set_params(random_state=seed).fit(x, y, sample_weight=weights).tree_
        order, stack = [], [0]
        while stack:
            order.append(node := stack.pop())
            if nodes.children_left[node] >= 0:
                stack += [nodes.children_right[node], nodes.children_left[node]]
        names = ("feature", "threshold", "impurity", "n_node_samples", "value")
        answer = {name: getattr(nodes, name)[order] for name in names}
        answer["threshold"] = np.minimum(answer["threshold"], np.finfo(float).max)
        answer["importances"] = model.feature_importances_
        if model.ccp_alpha == 0 and model.min_impurity_decrease == 0:
            answer |= model.cost_complexity_pruning_path(x, y, sample_weight=weights)
        answers.append(answer)
    for other in answers:
        for name, values in other.items():
            np.testing.assert_allclose(values, answers[0][name], atol=1e-12, err_msg=str(model))
    return answers[0]


def trees() -> dict[str, Any]:
    data = table()
    x, y, weights = data.values()
    two, four = (np.digitize(y, edges) for edges in ([0], [-0.4, 0, 0.4]))
    out: dict[str, Any] = dict(data)
    for name, settings in TREES.items():
        classifier = tree.DecisionTreeClassifier
        entropy = {"criterion": "entropy", "class_weight": {1: 1.25}, "min_samples_leaf": 12}
        out[name] = {
            "regression": describe(tree.DecisionTreeRegressor(**settings), x, y, weights),
            "two": describe(classifier(**{"min_samples_leaf": 12} | settings), x, two, weights),
            "four": describe(classifier(**settings), x, four, weights),
            "entropy": describe(classifier(**entropy | settings), x, four, weights),
        }
    return out


def forests() -> dict[str, Any]:
    """Out-of-bag scores, and the importances behind them."""
    digits = datasets.load_digits(return_X_y=True)
    diabetes = datasets.load_diabetes(return_X_y=True, scaled=False)
    cases = {
        "random_classifier": (ensemble.RandomForestClassifier, digits),
        "extra_classifier": (ensemble.ExtraTreesClassifier, digits),
        "random_regressor": (ensemble.RandomForestRegressor, diabetes),
        "extra_regressor": (ensemble.ExtraTreesRegressor, diabetes),
    }
    out = {}
    for name, (kind, data) in cases.items():
        model = kind(200, bootstrap=True, oob_score=True, random_state=0).fit(*data)
        leaves = np.mean([each.get_n_leaves() for each in model.estimators_])
        importances = model.feature_importances_.round(5)
        out[name] = {"score": model.oob_score_, "importances": importances, "leaves": leaves}
    return out


def plain(array: np.ndarray) -> list[Any]:
    return np.where(np.isnan(array), None, array).tolist()


if __name__ == "__main__":
    values = {"scikit-learn": sklearn.__version__} | trees() | forests()
    lines = (f'"{name}": {json.dumps(value, default=plain)}' for name, value in values.items())
    Path(__file__).with_name("values.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
