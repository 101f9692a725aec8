"""The cases of the sweep, by group."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

from race.shapes import work
from race.shapes.work import Work, fit, predict

# By name, each case's group and the function that prepares tuidao's side or the peer's.
CASES: dict[str, tuple[str, Callable[[bool], Work]]] = {}


def add(group: str, kind_of_work: Any, names: str, *shape: int, **options: Any) -> None:
    """A case for each of the estimators in `names`."""
    shown = [f"{key}={value}"[:24] for key, value in options.items()]
    for name in names.split():
        title = " ".join([kind_of_work.__name__, name, "x".join(map(str, shape)), *shown])
        CASES[title] = group, partial(_prepare, kind_of_work, (name, *shape), options)


def _prepare(kind_of_work: Any, arguments: Any, options: dict[str, Any], ours: bool) -> Work:
    prepared: Work = kind_of_work(ours, *arguments, **options)
    return prepared


OLS, LOGISTIC = "LinearRegression", "LogisticRegression"
TREE, FOREST, EXTRA = "DecisionTreeClassifier", "RandomForestClassifier", "ExtraTreesClassifier"
BOOSTERS, REGRESSORS = "XGBClassifier LGBMClassifier", "XGBRegressor LGBMRegressor"
COMMON = f"{OLS} {LOGISTIC} {TREE} {BOOSTERS} KMeans PCA"

case = partial(add, "Small tables")
for shape in ((100, 10), (2000, 20)):
    case(fit, f"{COMMON} {FOREST} Ridge RidgeCV Lasso LassoCV DBSCAN", *shape)
    case(fit, "StandardScaler MinMaxScaler SimpleImputer", *shape)
case(fit, f"{COMMON} {FOREST} StandardScaler", 500, 20, form="frame")

case = partial(add, "Predictions")
for n, form in product((1, 100), ("f8", "frame")):
    case(predict, f"{COMMON} {FOREST} StandardScaler", n, 20, form=form)
case(predict, f"{OLS} {TREE} {BOOSTERS}", 1, 500, train=200, form="frame")
case(predict, f"{OLS} {LOGISTIC}", 200_000, 50)
case(predict, "PCA", 100_000, 100)
for rows, depth in ((1, 6), (2000, 6), (100, 10)):
    case(work.shap, REGRESSORS, rows, 20, max_depth=depth)

case = partial(add, "Wide tables")
case(fit, f"{OLS} Ridge RidgeCV Lasso ElasticNet LassoCV {LOGISTIC}", 200, 50_000)
case(fit, f"{TREE} {FOREST} {EXTRA} KMeans DBSCAN PCA StandardScaler", 200, 50_000)
case(fit, LOGISTIC, 200, 50_000, l1_ratio=1)
case(fit, LOGISTIC, 200, 50_000, classes=10)
case(fit, "Lasso", 200, 50_000, alpha=0.01)
case(fit, "PCA", 200, 50_000, n_components=10)
case(fit, BOOSTERS, 200, 10_000, n_estimators=10)

case = partial(add, "Many classes or targets")
for k in (100, 1000):
    case(fit, LOGISTIC, 5000, 50, classes=k)
    case(fit, TREE, 10_000, 20, classes=k)
    case(fit, TREE, 5000, 20, classes=k, criterion="entropy")
    case(fit, FOREST, 5000, 20, classes=k, n_estimators=20)
    case(fit, "XGBClassifier", 5000, 20, classes=k, n_estimators=1 + 1000 // k)
    case(predict, LOGISTIC, 20_000, 20, classes=k)
case(predict, FOREST, 20_000, 20, classes=100, train=2000)
case(fit, f"{OLS} Ridge", 5000, 100, targets=500)

case = partial(add, "One-hot columns and many levels")
case(fit, f"{COMMON} Ridge LassoCV", 5000, 1000, kind="onehot")
case(fit, LOGISTIC, 5000, 1000, kind="onehot", l1_ratio=1)
case(fit, f"{FOREST} {EXTRA}", 5000, 1000, kind="onehot", n_estimators=20)
case(fit, "PCA", 5000, 1000, kind="onehot", n_components=10)
case(fit, "DBSCAN", 5000, 1000, kind="onehot", eps=3)
for shape in ((50_000, 10_000), (100_000, 50_000)):
    case(work.fit_levels, REGRESSORS, *shape)
for shape in product((1, 200_000), (10, 10_000)):
    case(work.predict_levels, REGRESSORS, *shape)
for n, dtype in ((100_000, "text"), (100_000, "category"), (100_000, "int"), (1, "text")):
    case(work.encode, "OneHotEncoder OrdinalEncoder", n, 5, dtype=dtype)

case = partial(add, "Duplicates and heavy tails")
for kind in ("duplicates", "heavy"):
    case(fit, f"{COMMON} Lasso DecisionTreeRegressor", 30_000, 20, kind=kind)
    case(fit, "DBSCAN", 10_000, 5, kind=kind)
case(fit, "KMeans", 30_000, 20, kind="duplicates", n_clusters=100)

case = partial(add, "Weak penalties")
for n, p, k in ((5000, 100, 2), (1000, 2000, 2), (3000, 200, 10)):
    case(fit, LOGISTIC, n, p, classes=k, noise=0, C=1e6)
for c in (1, 1e6):
    case(fit, LOGISTIC, 5000, 500, kind="correlated", C=c)
case(fit, LOGISTIC, 5000, 200, classes=10)
case(fit, LOGISTIC, 5000, 500, l1_ratio=1)
case(fit, LOGISTIC, 2000, 1000, l1_ratio=1, noise=0, C=100)
case(fit, LOGISTIC, 2000, 500, l1_ratio=1, kind="correlated")
case(fit, "Lasso", 2000, 500, kind="correlated", alpha=1e-6)
for n in (500, 3000):
    case(fit, "Lasso", n, 2000, alpha=1e-4)
case(fit, "ElasticNet", 200, 5000, alpha=1e-3)
case(fit, "LassoCV", 1000, 500, kind="correlated")
case(fit, "LassoCV", 500, 1000)
case(fit, "ElasticNetCV", 300, 2000)

case = partial(add, "Least squares and PCA")
for shape in ((200_000, 50), (10_000, 500)):
    case(fit, "RidgeCV", *shape)
case(fit, "RidgeCV", 50_000, 50, alphas=[10 ** (step / 16.5 - 3) for step in range(100)])
case(fit, "RidgeCV", 20_000, 100, cv=5)
case(fit, "Ridge", 2000, 2000)
case(fit, OLS, 1500, 1500)
case(fit, OLS, 2000, 500, positive=True)
for n, p, k in ((5000, 2000, 10), (3000, 3000, 50), (2000, 900, 2)):
    case(fit, "PCA", n, p, n_components=k)
case(fit, "PCA", 5000, 2000, n_components=10, kind="decaying")
case(fit, "PCA", 1000, 1000)

case = partial(add, "Clustering")
for kind in ("blobs", "uniform"):
    for n, p, k in ((200_000, 20, 2), (8000, 100, 8), (20_000, 20, 1000)):
        case(fit, "KMeans", n, p, kind=kind, n_clusters=k)
    case(fit, "MiniBatchKMeans", 100_000, 20, kind=kind, n_clusters=100)
case(fit, "KMeans", 500_000, 20)
case(fit, "KMeans", 5000, 20, n_clusters=2)
case(fit, "KMeans", 5000, 700, kind="blobs", n_clusters=50)
for p in (50, 200, 700):
    case(fit, "DBSCAN", 8000, p, kind="blobs", eps=round((2 * p) ** 0.5 - 1.5, 2))
    case(fit, "DBSCAN", 8000, p, eps=round((2 * p) ** 0.5 - 3, 2))
    case(fit, "DBSCAN", 8000, p, metric="cosine", eps=round(1 - 3.3 / p**0.5, 3))
case(fit, "DBSCAN", 8000, 384, form="f4", metric="cosine", eps=0.8)
for shape in ((8000, 10), (5000, 500)):
    case(work.score, "silhouette_score", *shape, k=10)
case(work.score, "davies_bouldin_score calinski_harabasz_score", 100_000, 20, k=100)

case = partial(add, "Unusual trees")
case(fit, EXTRA, 20_000, 30, n_estimators=50)
case(fit, "ExtraTreesRegressor", 10_000, 30, n_estimators=30)
case(fit, "ExtraTreesRegressor", 2000, 10)
case(fit, "XGBRegressor", 5000, 300, max_depth=14, n_estimators=3)
case(fit, "XGBRegressor", 20_000, 50, max_bin=4096, n_estimators=20)
case(fit, "XGBRegressor", 50_000, 20, objective="reg:absoluteerror", n_estimators=30)

case = partial(add, "Grid searches and imports")
case(work.search, FOREST, 2000, 20, max_depth=[4, 8])
case(work.search, "XGBClassifier", 5000, 20, max_depth=[3, 6])
case(work.search, LOGISTIC, 20_000, 50, C=[0.1, 1, 10])
case(work.search, "KMeans", 5000, 20, n_clusters=[4, 8, 16])
case(work.start, "sklearn.ensemble lightgbm")
