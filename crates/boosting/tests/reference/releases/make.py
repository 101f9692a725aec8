"""Write small models of the installed XGBoost or LightGBM, and its answers, beside this file.

Run `python make.py xgboost` or `python make.py lightgbm` once under each release, which
`pip install --target DIR xgboost==1.5.2` and `PYTHONPATH=DIR` select. Releases before 2.0 need
numpy 1.23, pandas 1.5 and scikit-learn 1.2.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

import importlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
N_ROWS, N_ANSWERS = 200, 12

# The legacy generator gives the same numbers in every release of numpy.
RNG = np.random.RandomState(0)
X = np.round(RNG.normal(size=(N_ROWS, 2)), 1)
CODES = RNG.randint(0, 4, (N_ROWS, 3))
Y = X[:, 0] + np.sin(2 * X[:, 1]) + RNG.normal(size=N_ROWS) / 2
X[RNG.rand(N_ROWS) < 0.2, 1] = np.nan
BINARY = (Y > 0).astype(int)
THREE = np.digitize(Y, [-0.6, 0.6])
BY_CODES = np.array([0.0, 9.0, 3.0, 6.0])[CODES].sum(axis=1)

# A name, a model, its input, and what to ask of it.
Case = tuple[str, Any, Any, dict[str, Any]]


def frame(**levels: Any) -> pd.DataFrame:
    """A number column, and a categorical one for each list of levels."""
    columns = {"a number": X[:, 0]}
    for j, (name, dtype) in enumerate(levels.items()):
        dtype = dtype if isinstance(dtype, pd.CategoricalDtype) else pd.CategoricalDtype(dtype)
        columns[name] = pd.Categorical.from_codes(CODES[:, j] % len(dtype.categories), dtype=dtype)
    return pd.DataFrame(columns)


def xgboost_cases(xgb: Any, release: tuple[int, ...]) -> Iterator[Case]:
    small = {"max_depth": 2, "n_estimators": 2, "n_jobs": 1}

    def train(y: Any, rounds: int = 2, stops: bool = False, **params: Any) -> Any:
        rows, held_out = xgb.DMatrix(X[:150], y[:150]), xgb.DMatrix(X[150:], y[150:])
        stopping = {"evals": [(held_out, "held")], "early_stopping_rounds": 1} if stops else {}
        params = {"max_depth": 1, "nthread": 1} | params
        return xgb.train(params, rows, rounds, verbose_eval=False, **stopping)

    yield "regressor", xgb.XGBRegressor(**small).fit(X, Y), X, {}
    if release in ((1, 2, 1), (1, 3, 3), (3, 5, 0)):
        yield "logitraw", train(BINARY, objective="binary:logitraw", base_score=0.3), X, {}
    if release in ((1, 2, 1), (2, 1, 4)):
        model = xgb.XGBRegressor(objective="binary:logistic", **small)
        yield "shares", model.fit(X, 1 / (1 + np.exp(-Y))), X, {}
        yield (
            "reg-logistic",
            xgb.XGBClassifier(objective="reg:logistic", **small).fit(X, BINARY),
            X,
            {},
        )
    if release == (1, 2, 1):
        names = np.array(["low", "middle", "high"])[THREE]
        yield "text-labels", xgb.XGBClassifier(**small).fit(X, names), X, {}
        model = xgb.XGBRegressor(learning_rate=1.9, num_parallel_tree=2, max_depth=1, n_jobs=1)
        stopping = {"eval_set": [(X[150:], Y[150:])], "early_stopping_rounds": 1, "verbose": False}
        yield "stopped-forest", model.fit(X[:150], Y[:150], **stopping), X, {}
    if release == (1, 5, 2):
        yield "signed-labels", xgb.XGBClassifier(**small).fit(X, 2.0 * BINARY - 1), X, {}
        yield "dart", train(Y, booster="dart", rate_drop=0.5, one_drop=1), X, {}
        softmax = {"objective": "multi:softprob", "num_class": 3}
        yield "class-forest", train(THREE, 1, num_parallel_tree=2, subsample=0.6, **softmax), X, {}
        model = train(Y, 30, True, eta=1.9, num_parallel_tree=3, subsample=0.7)
        assert model.best_iteration + 1 < model.num_boosted_rounds()
        yield "stopped-forest", model, X, {"iteration_range": (0, model.best_iteration + 1)}
    if release >= (3, 4, 1):
        yield "no-positives", train(0 * BINARY, objective="binary:logistic"), X, {}
    if release >= (3, 5, 0):
        yield "no-counts", train(0 * BINARY, objective="count:poisson"), X, {}
    if release >= (1, 7, 6):
        counts = pd.Index([40000, 1, 3, 2], dtype="uint16" if release >= (3, 4, 1) else "int64")
        rows = frame(city=["Zürich", "Bern", "Genève", ""], count=counts, grade=list("dbca"))
        model = xgb.XGBRegressor(enable_categorical=True, tree_method="hist", **small)
        yield "frame", model.set_params(max_depth=3).fit(rows, BY_CODES), rows, {}


def lightgbm_cases(lgb: Any, release: tuple[int, ...]) -> Iterator[Case]:
    small = {"num_leaves": 8, "min_data_in_leaf": 5, "min_data_per_group": 5, "cat_smooth": 1}

    def train(rows: Any, y: Any, fobj: Any = None, **params: Any) -> Any:
        params = small | {"verbose": -1, "num_threads": 1} | params
        return lgb.train(params, lgb.Dataset(rows, y), 2, **({"fobj": fobj} if fobj else {}))

    def squared(scores: Any, _: Any) -> Any:
        targets = np.eye(3)[THREE]
        gradients = scores - (targets if scores.ndim == 2 else targets.ravel("F"))
        return gradients, np.ones_like(scores)

    rows = frame(city=["b", "d", "a", "c"], count=[5, 1, 3, 2], share=[2.0, 1e-5, 0.5, np.inf])
    yield "frame", train(rows, BY_CODES), rows, {}
    if release < (3, 0, 0):
        return
    custom = {"objective": squared} if release >= (4, 0, 0) else {"fobj": squared}
    yield "custom-classes", train(X, THREE, num_class=3, num_leaves=3, **custom), X, {}
    if release >= (4, 0, 0):
        ordered = pd.CategoricalDtype(["low", "middle", "high"], ordered=True)
        rows = frame(size=ordered, flag=[True, False]).assign(children=CODES[:, 2] % 2)
        yield "ordered", train(rows, BY_CODES), rows, {}
        bagging = {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6, "num_leaves": 3}
        yield "sigmoid-forest", train(X, BINARY, objective="binary", sigmoid=2, **bagging), X, {}


def answers(library: Any, model: Any, rows: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The first rows as numbers and codes, and the model's outputs for them."""
    rows, found = rows[:N_ANSWERS], {}
    found["x"] = rows
    if isinstance(rows, pd.DataFrame):
        categories = {name: rows[name].cat for name in rows.select_dtypes("category")}
        found["x"] = rows.assign(**{k: c.codes for k, c in categories.items()}).to_numpy(float)
        found["names"] = list(rows.columns)
        found["levels"] = {k: c.categories.tolist() for k, c in categories.items()}
    is_xgboost = library.__name__ == "xgboost"
    if is_xgboost and isinstance(model, library.Booster):
        rows = library.DMatrix(rows)
    if hasattr(model, "predict_proba"):
        found["labels"] = model.predict(rows)
    found["outputs"] = getattr(model, "predict_proba", model.predict)(rows, **options)
    raw = {"output_margin" if is_xgboost else "raw_score": True}
    return found | {"raw": model.predict(rows, **raw, **options)}


def main(name: str) -> None:
    library = importlib.import_module(name)
    release = tuple(map(int, library.__version__.split(".")))
    path = HERE / "answers.json"
    known = json.loads(path.read_text()) if path.exists() else {}
    cases = xgboost_cases if name == "xgboost" else lightgbm_cases
    for case, model, rows, options in cases(library, release):
        suffixes = ["txt"] if name == "lightgbm" else ["ubj"] if release >= (1, 6, 0) else ["json"]
        if name == "xgboost" and case == "frame" and release >= (3, 5, 0):
            suffixes.append("json")
        for suffix in suffixes:
            file = f"{name}-{library.__version__}-{case}.{suffix}"
            model.save_model(str(HERE / file))
            known[file] = answers(library, model, rows, options)
        if release == (1, 5, 2) and case == "regressor":
            model.get_booster().save_model(str(HERE / "refused-binary.model"))
    compact: dict[str, Any] = {"default": lambda array: array.tolist(), "separators": (",", ":")}
    lines = [f'"{file}": {json.dumps(known[file], **compact)}' for file in sorted(known)]
    text = ",\n".join(lines).replace("NaN", "null").replace("Infinity", '"inf"')
    path.write_text("{\n" + text + "\n}\n")


if __name__ == "__main__":
    main(sys.argv[1])
