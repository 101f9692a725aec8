"""Write XGBoost's and LightGBM's models and answers beside this file: python make.py."""

# mypy: disable-error-code="import-untyped, import-not-found"

import json
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import xgboost

HERE = Path(__file__).parent
KINDS = ["q", "q", "q", "c"]
IMPORTANCES = ["weight", "gain", "cover", "total_gain", "total_cover"]
Table = dict[str, np.ndarray]


def table(rows: int = 400) -> Table:
    """Few distinct values, gaps in columns 1 and 3, many zeros in 2, and categories in 3."""
    rng = np.random.default_rng(0)
    x = np.round(rng.normal(size=(rows, 4)), 1)
    x[rng.random(rows) < 0.3, 2] = 0
    x[:, 3] = rng.choice([0, 1, 2, 3, 5, 8, 33, 40], rows)
    x[:, [1, 3]] = np.where(rng.random((rows, 2)) < 0.15, np.nan, x[:, [1, 3]])
    filled = np.nan_to_num(x, nan=1.5)
    signal = x[:, 0] + np.sin(2 * filled[:, 1]) + x[:, 0] * x[:, 2] + np.cos(filled[:, 3])
    y = np.round(signal + 0.5 * rng.normal(size=rows), 4)
    return {
        "x": x,
        "weights": np.round(rng.uniform(0.5, 1.5, rows), 4),
        "value": y,
        "large": y * 300,
        "count": rng.poisson(np.exp(y / 3)),
        "share": np.round(1 / (1 + np.exp(-y)), 4),
        "binary": (y > 0).astype(int),
        "class": np.digitize(y, [-0.6, 0.6]),
    }


MULTICLASS = {"objective": "multi:softprob", "num_class": 3}
FITS: dict[str, tuple[str, dict[str, Any]]] = {
    "regression": ("value", {}),
    "binary": ("binary", {"objective": "binary:logistic"}),
    "multiclass": ("class", MULTICLASS),
    "poisson": ("count", {"objective": "count:poisson"}),
    "share": ("share", {"objective": "reg:logistic"}),
    "penalised": ("value", {"alpha": 0.7, "lambda": 5, "gamma": 0.4, "min_child_weight": 6}),
    "capped": ("value", {"max_delta_step": 0.5, "base_score": 2}),
    "leaf_wise": ("value", {"grow_policy": "lossguide", "max_leaves": 9, "max_depth": 0}),
    "few_leaves": ("value", {"max_leaves": 6}),
    "monotone": ("value", {"monotone_constraints": "(1,0,-1,0)"}),
    "categories": ("value", {"max_depth": 3}),
    "one_hot": ("value", {"max_depth": 3, "max_cat_to_onehot": 99}),
}


def matrix(data: Table, target: str, rows: slice, categories: bool) -> Any:
    kinds = {"feature_types": KINDS, "enable_categorical": True} if categories else {}
    return xgboost.DMatrix(
        data["x"][rows], data[target][rows], weight=data["weights"][rows], **kinds
    )


def fits(data: Table) -> dict[str, Any]:
    """Training predictions and metrics after 20 rounds."""
    out = {}
    for name, (target, settings) in FITS.items():
        rows = matrix(data, target, slice(None), name in ("categories", "one_hot"))
        history: dict[str, Any] = {}
        watched = {"evals": [(rows, "train")], "evals_result": history, "verbose_eval": False}
        metrics = {
            "binary": ["logloss", "error", "auc", "mae"],
            "multiclass": ["mlogloss", "merror"],
        }
        settings = (
            settings | {"nthread": 1} | ({"eval_metric": metrics[name]} if name in metrics else {})
        )
        model = xgboost.train(settings, rows, 20, **watched)
        out[name] = {"predictions": np.round(model.predict(rows).astype(float), 7)}
        out[name]["history"] = {k: np.round(v, 7) for k, v in history["train"].items()}
        if name == "penalised":
            scores = [model.get_score(importance_type=kind) for kind in IMPORTANCES]
            out[name]["importances"] = [[score[f"f{j}"] for j in range(4)] for score in scores]
    return out


def probes(data: Table, splits: list[tuple[int, float]]) -> np.ndarray:
    """Rows with gaps, zeros, odd categories, and values on and beside the first thresholds."""
    rng = np.random.default_rng(1)
    cells: list[tuple[int, float]] = []
    tiny = float(np.float32(1e-35))
    for column in range(3):
        cells += [(column, value) for value in (np.nan, 0.0, tiny, -tiny, -2 * tiny)]
    cells += [(3, value) for value in (np.nan, 0, 4, 99, -1, -0.5, 2.5, 1 - 1e-9, 1e10)]
    for column, threshold in [split for split in splits if abs(split[1]) < 1e9][:5]:
        halfway = (threshold + float(np.nextafter(np.float32(threshold), np.float32(-9)))) / 2
        for value in (threshold, halfway):
            cells += [(column, np.nextafter(value, to)) for to in (-9, value, 9)]
    rows = data["x"][rng.integers(len(data["x"]), size=len(cells))]
    for row, (column, value) in zip(rows, cells, strict=True):
        row[column] = value
    return rows


XGBOOST: dict[str, tuple[str, dict[str, Any]]] = {
    "regression": ("large", {}),
    "binary": ("binary", {"objective": "binary:logistic"}),
    "multiclass": ("class", MULTICLASS),
    "poisson": ("count", {"objective": "count:poisson"}),
    "forest": ("class", MULTICLASS | {"num_parallel_tree": 2, "subsample": 0.6, "max_depth": 1}),
    "dart": ("value", {"rate_drop": 0.5, "one_drop": 1}),
    "pruned": ("value", {"tree_method": "exact", "gamma": 40}),
    "stopped": ("value", {"eta": 1.8, "max_depth": 2}),
}


def xgboost_models(data: Table) -> dict[str, Any]:
    out = {}
    for name, (target, settings) in XGBOOST.items():
        categories, stops = name != "pruned", name == "stopped"
        train, valid = (matrix(data, target, part, categories) for part in np.s_[:300, 300:])
        watched = {"evals": [(valid, "valid")], "early_stopping_rounds": 2} if stops else {}
        settings = {"max_depth": 3, "nthread": 1} | settings
        model = xgboost.train(settings, train, 30 if stops else 3, verbose_eval=False, **watched)
        path = HERE / f"xgboost-{name}.json"
        model.save_model(path)
        tree = json.loads(path.read_text())["learner"]["gradient_booster"]["model"]["trees"][0]
        nodes = zip(
            tree["split_indices"], tree["split_conditions"], tree["left_children"], strict=True
        )
        x = probes(data, [(j, float(np.float32(t))) for j, t, left in nodes if left > 0 and j < 3])
        rows = xgboost.DMatrix(x, feature_types=train.feature_types, enable_categorical=categories)
        used = {"iteration_range": (0, model.best_iteration + 1)} if stops else {}
        assert not stops or model.best_iteration + 1 < model.num_boosted_rounds()
        out[path.name] = {"x": x, "predictions": model.predict(rows, **used)}
        if name in ("binary", "multiclass"):
            out[path.name]["shap"] = model.predict(rows, pred_contribs=True)[:8]
    return out


LIGHTGBM: dict[str, tuple[str, dict[str, Any]]] = {
    "regression": ("large", {}),
    "binary": ("binary", {"objective": "binary", "sigmoid": 0.7}),
    "multiclass": ("class", {"objective": "multiclass", "num_class": 3}),
    "poisson": ("count", {"objective": "poisson"}),
    "zeros": ("value", {"zero_as_missing": True}),
    "forest": ("value", {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6}),
    "constant": ("value", {"min_data_in_leaf": 300}),
}


def lightgbm_models(data: Table) -> dict[str, Any]:
    out = {}
    small = {"num_leaves": 12, "min_data_in_leaf": 5, "min_data_per_group": 5, "cat_smooth": 1}
    for name, (target, settings) in LIGHTGBM.items():
        rows = lightgbm.Dataset(data["x"], data[target], categorical_feature=[3])
        model = lightgbm.train(small | {"verbose": -1, "num_threads": 1} | settings, rows, 3)
        path = HERE / f"lightgbm-{name}.txt"
        model.save_model(path)
        tree = dict(line.split("=") for line in path.read_text().split("\n\n")[1].splitlines())
        nodes = zip(tree["split_feature"].split(), tree["threshold"].split(), strict=True)
        x = probes(data, [(int(j), float(t)) for j, t in nodes if j != "3"])
        out[path.name] = {"x": x, "predictions": model.predict(x)}
        if name in ("zeros", "multiclass"):
            out[path.name]["shap"] = model.predict(x, pred_contrib=True)[:8]
    return out


def refused(data: Table) -> None:
    """Models that use what the importers do not support."""
    x, y = data["x"], data["class"]
    for name, settings in {
        "linear": {"booster": "gblinear"},
        "vector-leaves": MULTICLASS | {"multi_strategy": "multi_output_tree", "max_depth": 1},
        "quantiles": {
            "objective": "reg:quantileerror",
            "quantile_alpha": [0.1, 0.9],
            "max_depth": 1,
        },
    }.items():
        xgboost.train(settings, xgboost.DMatrix(x, y), 1).save_model(HERE / f"refused-{name}.json")
    model = lightgbm.train(
        {"linear_tree": True, "num_leaves": 2, "verbose": -1}, lightgbm.Dataset(x, y), 2
    )
    model.save_model(HERE / "refused-linear.txt")


if __name__ == "__main__":
    data = table()
    values = {"xgboost": xgboost.__version__, "lightgbm": lightgbm.__version__, "data": data}
    values |= fits(data) | xgboost_models(data) | lightgbm_models(data)
    refused(data)
    compact: dict[str, Any] = {"default": lambda array: array.tolist(), "separators": (",", ":")}
    lines = [f'"{k}": {json.dumps(v, **compact).replace("NaN", "null")}' for k, v in values.items()]
    (HERE / "values.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
