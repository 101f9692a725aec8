"""The kinds of work in the sweep. Each function prepares one side, and returns the call to time."""

# mypy: disable-error-code="import-untyped, import-not-found"

import subprocess
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from race.shapes import data

# The call, and a function from its result to an objective of which less is better, if there is one.
Work = tuple[Callable[[], Any], Callable[[Any], float | None] | None]

MODULES = ("linear_model", "tree", "ensemble", "cluster", "decomposition", "preprocessing")
PEERS = [f"sklearn.{name}" for name in (*MODULES, "impute", "metrics")] + ["xgboost", "lightgbm"]


def find(ours: bool, name: str) -> Any:
    """The peer's class or function `name`, or tuidao's in its place."""
    if ours:
        ours_name = name.replace("XGB", "Boosting").replace("LGBM", "Boosting")
        return getattr(import_module("tuidao"), ours_name)
    return next(getattr(m, name) for m in map(import_module, PEERS) if hasattr(m, name))


def estimator(ours: bool, name: str, **settings: Any) -> Any:
    """Default settings, but for 100 rounds of boosting, a seed, and all cores for a peer too."""
    model = find(ours, name)()
    if name.startswith(("XGB", "LGBM")):
        own = {"verbose": -1} if name[0] == "L" else {"enable_categorical": True}
        settings = {"n_estimators": 100} | ({} if ours else own) | settings
    elif name.endswith("KMeans"):
        settings["random_state"] = 0
    elif not ours and name.startswith(("RandomForest", "ExtraTrees", "DBSCAN")):
        settings = {"n_jobs": -1} | settings
    elif not ours and name == "LogisticRegression" and settings.get("l1_ratio") == 1:
        settings["solver"] = "liblinear"
    return model.set_params(**settings)


def rows_for(name: str, n: int, p: int, options: dict[str, Any]) -> tuple[Any, Any]:
    """The table for `name`. The `options` that describe it are taken out."""
    form, is_classifier = options.pop("form", "f8"), name.endswith("Classifier") or "Logi" in name
    about = {key: options.pop(key) for key in ("kind", "targets", "noise") if key in options}
    x, y = data.table(n, p, classes=options.pop("classes", 2 * is_classifier), **about)
    return data.frame(x) if form == "frame" else x.astype(form, copy=False), y


def objective(model: Any, x: Any, y: Any) -> float | None:
    name = type(model).__name__
    if name == "LogisticRegression":
        loss = find(False, "log_loss")(y, model.predict_proba(x), normalize=False)
        w, share = model.coef_, model.l1_ratio
        # From scikit-learn 1.10 on, the default of C is a word.
        c = 1.0 if isinstance(model.C, str) else model.C
        return float(loss + (share * np.abs(w) + (1 - share) * w**2 / 2).sum() / c)
    if name == "Lasso":
        penalty = model.alpha * np.abs(model.coef_).sum()
        return float(np.mean((y - model.predict(x)) ** 2) / 2 + penalty)
    if name == "PCA":
        return float(1 / model.explained_variance_ratio_.sum())
    return getattr(model, "inertia_", None)


def fit(ours: bool, name: str, n: int, p: int, **options: Any) -> Work:
    x, y = rows_for(name, n, p, options)
    model = estimator(ours, name, **options)
    return lambda: model.fit(x, y), lambda fitted: objective(fitted, x, y)


def predict(ours: bool, name: str, n: int, p: int, train: int = 1000, **options: Any) -> Work:
    x, y = rows_for(name, max(n, train), p, options)
    # Threads only slow scikit-learn's forest on a few rows.
    threads = {"n_jobs": None} if name.startswith("RandomForest") and n <= 100 else {}
    model, rows = estimator(ours, name, **options, **threads).fit(x[:train], y[:train]), x[:n]
    method = model.predict if hasattr(model, "predict") else model.transform
    return lambda: method(rows), None


def fit_levels(ours: bool, name: str, n: int, levels: int) -> Work:
    (x, y), model = data.shops(n, levels), estimator(ours, name)
    return lambda: model.fit(x, y), None


def predict_levels(ours: bool, name: str, n: int, levels: int) -> Work:
    x, y = data.shops(max(2000, 5 * levels), levels)
    model, rows = estimator(ours, name, n_estimators=20).fit(x, y), x.iloc[np.arange(n) % len(x)]
    return lambda: model.predict(rows), None


def shap(ours: bool, name: str, n: int, p: int, max_depth: int = 6) -> Work:
    x, y = data.table(5000, p)
    alike = {"num_leaves": 2**max_depth, "min_child_samples": 1}
    own = alike if name[0] == "L" and not ours else {}
    model = estimator(ours, name, max_depth=max_depth, learning_rate=0.3, **own).fit(x, y)
    if ours:
        return lambda: model.shap_values(x[:n]), None
    if own:
        return lambda: model.predict(x[:n], pred_contrib=True), None
    matrix = find(False, "DMatrix")
    return lambda: model.get_booster().predict(matrix(x[:n]), pred_contribs=True), None


def encode(ours: bool, name: str, n: int, p: int, dtype: str) -> Work:
    """`fit_transform`, or for one row `transform`."""
    x: Any = np.random.default_rng(0).integers(20, size=(max(n, 1000), p))
    if dtype != "int":
        x = data.frame(np.array([f"word {code}" for code in range(20)], dtype=object)[x])
    x = x.astype("category") if dtype == "category" else x
    dense = {"sparse_output": False} if name == "OneHotEncoder" else {}
    encoder, rows = estimator(ours, name, **dense).fit(x), x[:n]
    method = encoder.transform if n == 1 else encoder.fit_transform
    return lambda: method(rows), None


def score(ours: bool, name: str, n: int, p: int, k: int) -> Work:
    x, function = data.table(n, p)[0], find(ours, name)
    return lambda: function(x, np.arange(n) % k), None


def search(ours: bool, name: str, n: int, p: int, **grid: Any) -> Work:
    """A grid search in two processes, which are started outside the time."""
    from sklearn.model_selection import GridSearchCV

    x, y = rows_for(name, n, p, {})
    searcher = GridSearchCV(estimator(ours, name), grid, cv=3, n_jobs=2).fit(x[:200], y[:200])
    return lambda: searcher.fit(x, y), None


def start(ours: bool, name: str) -> Work:
    command = [sys.executable, "-c", f"import {'tuidao' if ours else name}"]
    return lambda: subprocess.run(command, check=True), None
