"""Sparse TF-IDF rows, through the Python package.

Results: as in the dense rows of each model, and `components` for the singular vectors.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from race.contender import Race
from race.quality import Metric, classification, minimised
from race.row import Arrays, Input, Row


def tf_idf(race: Race) -> Any:
    """The documents as CSR rows of length 1. They are made outside the time."""
    from scipy.sparse import csr_matrix
    from sklearn.feature_extraction.text import TfidfTransformer

    words = race["words"]
    rows, places = np.nonzero(words >= 0)
    shape = (len(words), race.settings["vocabulary"])
    counts = csr_matrix((np.ones(len(rows)), (rows, words[rows, places])), shape=shape)
    x = TfidfTransformer().fit_transform(counts)
    x.sort_indices()
    return x


def estimator(race: Race, path: str, **settings: Any) -> Any:
    """A function that makes the estimator at `path`, on the race's threads if it is tuidao's."""
    module, name = path.rsplit(".", 1)
    threads = {"n_jobs": race.threads} if module == "tuidao" else {}
    return partial(getattr(import_module(module), name), **settings, **threads)


def linear(race: Race, path: str, **settings: Any) -> Arrays:
    x, y, make = tf_idf(race), race["y"], estimator(race, path, **settings)
    if path.startswith("skglm"):
        make().fit(x[:500].tocsc(), y[:500])  # Numba compiles here, outside the time.
    model = race.time(lambda: make().fit(x, y))
    return {"coef": np.ravel(model.coef_), "intercept": np.ravel(model.intercept_)}


def l1_skglm(race: Race) -> Arrays:
    return linear(race, "skglm.SparseLogisticRegression", alpha=1 / len(race["y"]), tol=1e-7)


def logistic_quality(race: Race, result: Arrays, l1: bool) -> list[Metric]:
    """Mean log loss plus the penalty at C = 1."""
    w, y = result["coef"], race["y"]
    z = tf_idf(race) @ w + result["intercept"].item()
    penalty = np.abs(w).sum() if l1 else w @ w / 2
    return [minimised("objective", (np.logaddexp(0, z) - y * z).mean() + penalty / len(y), 1e-5)]


def alpha(race: Race) -> dict[str, float]:
    y = race["y"]
    return {"alpha": float(np.abs(tf_idf(race).T @ (y - y.mean())).max() / len(y) / 100)}


def lasso(race: Race, path: str) -> Arrays:
    # skglm stops on the optimality violation; the others on the gap over ‖y − ȳ‖²/n.
    strength, gap = race.settings["alpha"], race.settings["gap"]
    tol = gap * strength if path.startswith("skglm") else gap / 2
    return linear(race, path, alpha=strength, tol=tol, max_iter=100_000)


def lasso_quality(race: Race, result: Arrays) -> list[Metric]:
    """The objective, and the duality gap over the objective at w = 0."""
    x, y, w, strength = tf_idf(race), race["y"], result["coef"], race.settings["alpha"]
    r = y - x @ w - result["intercept"].item()
    primal = r @ r / (2 * len(y)) + strength * np.abs(w).sum()
    theta = r - r.mean()
    theta /= max(np.abs(x.T @ theta).max() / (len(y) * strength), 1)
    gap = (primal - (theta @ y - theta @ theta / 2) / len(y)) / (y.var() / 2)
    return [
        Metric("objective", float(primal), ".8g"),
        Metric("gap", float(gap), ".1e", limit=race.settings["gap"]),
    ]


def svd(race: Race, path: str, **settings: Any) -> Arrays:
    x, make = tf_idf(race), estimator(race, path, n_components=50, random_state=0, **settings)
    return {"components": race.time(lambda: make().fit(x)).components_}


def svd_quality(race: Race, result: Arrays) -> list[Metric]:
    x = tf_idf(race)
    share = np.linalg.norm(x @ result["components"].T) ** 2 / (x.data @ x.data)
    return [Metric("share of ‖X‖²", float(share), ".7f", higher_is_better=True, slack=1e-7)]


def kmeans(race: Race, path: str) -> Arrays:
    x = tf_idf(race)
    settings = {"n_clusters": 20, "init": x[:20].toarray(), "n_init": 1, "max_iter": 20, "tol": 0}
    make = estimator(race, path, **settings)
    return {"centres": race.time(lambda: make().fit(x)).cluster_centers_}


def inertia(race: Race, result: Arrays) -> list[Metric]:
    x, centres = tf_idf(race), result["centres"]
    nearest = ((centres**2).sum(axis=1) - 2 * (x @ centres.T)).min(axis=1)
    return [minimised("inertia", nearest.sum() + x.data @ x.data, 1e-4)]


def boosting(race: Race, path: str, **settings: Any) -> Arrays:
    x, y, n = tf_idf(race), race["y"], len(race["y"]) * 3 // 4
    rounds = {"n_estimators": 30, "max_depth": 5, "learning_rate": 0.3, "reg_lambda": 1.0}
    threads = {} if path.startswith("tuidao") else {"n_jobs": race.threads}
    make, train = estimator(race, path, **rounds, **threads, **settings), x[:n]
    return {"proba": race.time(lambda: make().fit(train, y[:n])).predict_proba(x[n:])}


def boosting_quality(race: Race, result: Arrays) -> list[Metric]:
    return classification(race["y"][-len(result["proba"]) :], result["proba"], 0.003)


def row(name: str, work: str, y: str | None = None, **fields: Any) -> Row:
    inputs = {"words": Input("documents_words")}
    if y:
        inputs["y"] = Input(f"documents_{y}")
    settings = {"vocabulary": 200_000} | fields.pop("settings", {})
    return Row(name=name, work=f"documents, {work}", inputs=inputs, settings=settings, **fields)


LOGISTIC = "sklearn.linear_model.LogisticRegression"
# liblinear penalises the intercept, which a large column for it makes negligible.
LIBLINEAR: dict[str, Any] = {"solver": "liblinear", "intercept_scaling": 10.0}

ROWS = [
    # Each `tol` is the largest power of ten at which the objective is within 1e-5 of its minimum.
    row(
        "sparse-logistic",
        "C = 1, objective within 1e-5",
        "yc",
        peers={
            "sklearn": partial(linear, path=LOGISTIC, solver="newton-cg", tol=1e-5),
            "liblinear": partial(linear, path=LOGISTIC, **LIBLINEAR),
        },
        through_python=partial(linear, path="tuidao.LogisticRegression", tol=1e-4),
        fastest="sklearn",
        target=3,
        quality=partial(logistic_quality, l1=False),
    ),
    row(
        "sparse-l1-logistic",
        "L1, C = 1, objective within 1e-5",
        "yc",
        peers={
            "liblinear": partial(linear, path=LOGISTIC, l1_ratio=1, **LIBLINEAR),
            "skglm": l1_skglm,
        },
        through_python=partial(linear, path="tuidao.LogisticRegression", l1_ratio=1),
        fastest="liblinear",
        target=2,
        quality=partial(logistic_quality, l1=True),
    ),
    row(
        "sparse-lasso",
        "αmax/100, relative gap 1e-6",
        "y",
        settings={"gap": 1e-6},
        derive=alpha,
        peers={
            "sklearn": partial(lasso, path="sklearn.linear_model.Lasso"),
            "skglm": partial(lasso, path="skglm.Lasso"),
            "celer": partial(lasso, path="celer.Lasso"),
        },
        through_python=partial(lasso, path="tuidao.Lasso"),
        fastest="skglm",
        target=2,
        quality=lasso_quality,
    ),
    row(
        "sparse-svd",
        "50 components",
        peers={
            "sklearn": partial(svd, path="sklearn.decomposition.TruncatedSVD", algorithm="arpack")
        },
        through_python=partial(svd, path="tuidao.TruncatedSVD"),
        fastest="sklearn",
        target=3,
        quality=svd_quality,
    ),
    row(
        "sparse-kmeans",
        "k = 20, 20 iterations from the first rows",
        peers={"sklearn": partial(kmeans, path="sklearn.cluster.KMeans")},
        through_python=partial(kmeans, path="tuidao.KMeans"),
        fastest="sklearn",
        target=2,
        quality=inertia,
    ),
    Row(
        name="sparse-boosting",
        work="30,000 documents of 20,000 words, 30 rounds, depth 5",
        inputs={"words": Input("notes_words"), "y": Input("notes_yc")},
        settings={"vocabulary": 20_000},
        peers={
            "lightgbm": partial(
                boosting, path="lightgbm.LGBMClassifier", num_leaves=32, verbose=-1
            ),
            "xgboost": partial(boosting, path="xgboost.XGBClassifier"),
        },
        through_python=partial(boosting, path="tuidao.BoostingClassifier"),
        fastest="lightgbm",
        target=2,
        quality=boosting_quality,
    ),
]
