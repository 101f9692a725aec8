"""Figures as SVG or PNG, from fitted estimators or from arrays. They need no plotting library.

>>> from tuidao import plot
>>> plot.confusion_matrix(model, X, y).set(title="Held out").save("confusion.svg")

A notebook shows a figure that ends a cell. Empty, mismatched or non-finite data is a `ValueError`.
Where a figure needs only predictions or public attributes, it takes scikit-learn's estimators and
pipelines too.
"""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.pipeline import Pipeline
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from tuidao import _tuidao
from tuidao._booster import Booster
from tuidao._dbscan import KDistances
from tuidao._job import FEATURES, Floats, Label, Table, storable
from tuidao._kmeans import Elbow
from tuidao._tree_base import TreeBase

__all__ = [
    "Figure",
    "bars",
    "chart",
    "clusters",
    "confusion_matrix",
    "elbow",
    "importances",
    "k_distances",
    "lasso_path",
    "loss_curve",
    "pca_scores",
    "predicted_against_actual",
    "regression_fit",
    "residuals",
    "roc_curves",
    "scree",
    "tree",
]

_Names = Iterable[Any] | None
_Series = Mapping[Any, tuple[ArrayLike, ArrayLike]] | None


class Figure:
    """A figure, as this module's functions make it."""

    def __init__(self, native: _tuidao.Figure) -> None:
        self._native = native

    def set(
        self,
        *,
        title: str | None = None,
        x_label: str | None = None,
        y_label: str | None = None,
        size: tuple[int, int] | None = None,
    ) -> "Figure":
        """Replace the given texts, set the `size` as (width, height) in pixels, and return this.

        A figure with two axes is laid out anew. Bars, a confusion matrix and a tree are scaled.
        """
        if size is not None:
            self._native = self._native.resized(*_pair("size", size))
        self._native = self._native.relabelled(title, x_label, y_label)
        return self

    def to_svg(self) -> str:
        """The SVG document."""
        return self._native.to_svg()

    def to_png(self, scale: float = 2.0) -> bytes:
        """The PNG file, with `scale` pixels across for each pixel of the SVG."""
        return self._native.to_png(scale)

    def save(self, path: str | PathLike[str]) -> None:
        """Write PNG if the name ends in .png, and else SVG. A failed write changes nothing."""
        self._native.save(path)

    _repr_svg_ = to_svg


def loss_curve(source: Any) -> Figure:
    """Losses by iteration: an array, a dict of named arrays, or a fitted estimator's.

    A booster keeps the metrics of its `eval_set`, and gradient descent its `loss_history_`.
    """
    if hasattr(_last(source), "evals_result"):
        sets = _last(source).evals_result().items()
        source = {f"{name} {metric}": log[metric] for name, log in sets for metric in log}
        if not source:
            raise ValueError("the booster has no losses to draw; fit it with an eval_set")
    elif not isinstance(source, Mapping):
        losses = _fitted_attribute(source, "loss_history_")
        if _is_model(source) and not len(losses):
            raise ValueError("the model has no losses to draw; fit it by gradient descent")
        source = {"training": losses}
    return Figure(_tuidao.plot_loss_curve([(str(k), _numbers(v)) for k, v in source.items()]))


def predicted_against_actual(source: Any, data: ArrayLike, y: ArrayLike | None = None) -> Figure:
    """Predictions against actual values, from `(model, X, y)` or `(y, predicted)`."""
    actual, predicted = map(_numbers, _predictions(source, data, y))
    return Figure(_tuidao.plot_predicted_against_actual(actual, predicted))


def residuals(source: Any, data: ArrayLike, y: ArrayLike | None = None) -> Figure:
    """Actual − predicted against predicted, from `(model, X, y)` or `(y, predicted)`."""
    return Figure(_tuidao.plot_residuals(*map(_numbers, _predictions(source, data, y))))


def regression_fit(source: Any, data: ArrayLike, values: ArrayLike) -> Figure:
    """y against one feature with the fitted line, from `(model, X, y)` or `(x, y, predicted)`."""
    x, y, predicted = source, data, values
    if _is_model(source):
        x, y, predicted = data, values, source.predict(data)
    figure = Figure(_tuidao.plot_regression_fit(_numbers(x), _numbers(y), _numbers(predicted)))
    return figure.set(x_label=_name(x), y_label=_name(y))


def lasso_path(
    alphas: ArrayLike, coefs: ArrayLike, *, names: _Names = None, chosen: float | None = None
) -> Figure:
    """Each coefficient against α, with a line at `chosen`.

    `coefs` has a row for each feature and a column for each α, as `tuidao.lasso_path` gives it.
    """
    by_alpha = _table(coefs).values.T
    names = _names(names, None, by_alpha.shape[1])
    return Figure(_tuidao.plot_lasso_path(_numbers(alphas), by_alpha.tolist(), names, chosen))


def tree(model: Any, index: int = 0, *, max_depth: int | None = 3, names: _Names = None) -> Figure:
    """A fitted tuidao tree, or tree `index` of a forest or booster, down to `max_depth` splits."""
    source, model = model, _last(model)
    if not isinstance(model, TreeBase | Booster):
        raise TypeError(f"model must be a tuidao tree, forest or booster, but is {type(model)}")
    check_is_fitted(model)
    if index < 0 or (max_depth or 0) < 0:
        raise ValueError(f"index and max_depth must be at least 0, but are {index} and {max_depth}")
    names = _names(names, source, model.n_features_in_)
    if len(names) != model.n_features_in_:
        raise ValueError(f"names has {len(names)} values for {model.n_features_in_} features")
    classes = [str(label) for label in getattr(model, "classes_", [])]
    if hasattr(model, "estimators_"):
        model, index = model.estimators_[index], 0
    return Figure(_tuidao.plot_tree(model._fitted(), index, max_depth, names, classes))


def importances(source: Any, *, names: _Names = None, spreads: ArrayLike | None = None) -> Figure:
    """Sorted bars, with whiskers of ± `spreads`.

    `source` is a fitted tree model, the result of scikit-learn's `permutation_importance`, or an
    array, dict or pandas series.
    """
    if hasattr(source, "importances_mean"):
        spreads = source.importances_std if spreads is None else spreads
        source = source.importances_mean
    values = _fitted_attribute(source, "feature_importances_")
    return _bars(_tuidao.plot_importances, _names(names, source, len(values)), values, spreads)


def bars(names: Iterable[Any], values: ArrayLike, spreads: ArrayLike | None = None) -> Figure:
    """A bar for each named value, in the given order, with whiskers of ± `spreads`."""
    return _bars(_tuidao.plot_bars, [str(name) for name in names], values, spreads)


def roc_curves(source: Any, data: Any, y: ArrayLike | None = None) -> Figure:
    """ROC curves with their areas, from `(model, X, y)` or `(y, scores)`.

    A dict of named models or scores gives a curve for each. Scores are those of the larger of two
    labels, or have a column for each label in sorted order. With more than two classes, each that
    occurs in `y` is drawn against the rest.
    """
    if isinstance(source, Mapping) or _is_model(source):
        actual = column_or_1d(_required(y, "y"))
        models = _by_name(source).items()
        scored = [(name, model.predict_proba(data), model.classes_) for name, model in models]
    else:
        _require_unset(y=y)
        actual = column_or_1d(source)
        scored = [(name, scores, unique_labels(actual)) for name, scores in _by_name(data).items()]
    curves = [curve for each in scored for curve in _one_vs_rest(actual, *each)]
    return Figure(_tuidao.plot_roc_curves(curves))


def confusion_matrix(source: Any, data: ArrayLike, y: ArrayLike | None = None) -> Figure:
    """Counts of actual against predicted classes, from `(model, X, y)` or `(y, predicted)`."""
    actual, predicted = map(column_or_1d, _predictions(source, data, y))
    labels = _labels(actual, predicted)
    return Figure(_tuidao.plot_confusion_matrix(labels[: len(actual)], labels[len(actual) :]))


def elbow(source: Any, data: ArrayLike | None = None, *, chosen: int | None = None) -> Figure:
    """Inertia against k, from `(kmeans, X)`, `kmeans.elbow(X)` or `(n_clusters, inertias)`.

    The line is at `chosen`, or else at the knee that K-Means found.
    """
    if _is_model(source):
        source, data = source.elbow(_required(data, "X")), None
    if isinstance(source, Elbow):
        _require_unset(data=data)
        source, data, chosen = *source[:2], source.knee if chosen is None else chosen
    return Figure(_tuidao.plot_elbow(list(source), _numbers(_required(data, "inertias")), chosen))


def k_distances(source: Any, X: ArrayLike | None = None, *, eps: float | None = None) -> Figure:
    """Sorted k-distances, from `(dbscan, X)`, `dbscan.k_distances(X)` or an array.

    The line is at `eps`, or else at the value that DBSCAN suggested.
    """
    if _is_model(source):
        source, X = source.k_distances(_required(X, "X")), None
    _require_unset(X=X)
    if isinstance(source, KDistances):
        source, eps = source.distances, source.suggested_eps if eps is None else eps
    return Figure(_tuidao.plot_k_distances(_numbers(source), eps))


def clusters(source: Any, data: ArrayLike, *, centres: ArrayLike | None = None) -> Figure:
    """The first two columns by cluster, from `(model, X)` or `(X, labels)`. −1 is noise."""
    X, labels = source, data
    if _is_model(source):
        X, labels = data, source.predict(data) if hasattr(source, "predict") else source.labels_
        centres = getattr(source, "cluster_centers_", None) if centres is None else centres
    numbers = _numbers(labels)
    if not np.all((numbers == np.round(numbers)) & (np.abs(numbers) < 2**31)):
        raise ValueError("labels must be whole numbers, as a clusterer gives them")
    centres_table = None if centres is None else _table(centres)
    return Figure(_tuidao.plot_clusters(_table(X), numbers.astype(int).tolist(), centres_table))


def scree(source: Any) -> Figure:
    """Each component's share of the variance and their sum, from a fitted PCA or the shares."""
    return Figure(_tuidao.plot_scree(_fitted_attribute(source, "explained_variance_ratio_")))


def pca_scores(
    source: Any,
    X: ArrayLike | None = None,
    classes: ArrayLike | None = None,
    *,
    names: _Names = None,
    loadings: bool = True,
    components: tuple[int, int] | None = None,
) -> Figure:
    """Two components by class, from `(pca, X, classes)` or `(scores, classes=...)`.

    They are the first two, or the `components`, which count from 0: (0, 2) is PC1 against PC3.
    A fitted PCA adds the shares of the variance and, if `loadings`, an arrow for each of `names`.
    """
    scores, shares, arrows = source, [], None
    if _is_model(source):
        shares = _fitted_attribute(source, "explained_variance_ratio_").tolist()
        scores, axes = source.transform(_required(X, "X")), _last(source).components_
        if loadings:
            arrows = _table(axes), _names(names, source, axes.shape[1])
    else:
        _require_unset(X=X, names=names)
    labels = None if classes is None else _labels(column_or_1d(classes))
    chosen = None if components is None else _pair("components", components)
    return Figure(_tuidao.plot_pca_scores(_table(scores), labels, shares, arrows, chosen))


def chart(
    *, lines: _Series = None, points: _Series = None, log_x: bool = False, log_y: bool = False
) -> Figure:
    """Any lines and points, each as `{name: (x, y)}`."""

    def series(given: _Series) -> list[tuple[str, Floats, Floats]]:
        return [(str(name), _numbers(x), _numbers(y)) for name, (x, y) in (given or {}).items()]

    return Figure(_tuidao.plot_chart(series(lines), series(points), log_x, log_y))


def _pair(name: str, given: Any) -> tuple[int, int]:
    pair = np.asarray(given)
    if pair.shape != (2,) or pair.dtype.kind not in "iu" or pair.min() < 0 or pair.max() >= 2**32:
        raise ValueError(f"{name} must be two whole numbers that are not negative, but is {given}")
    return int(pair[0]), int(pair[1])


def _is_model(source: Any) -> bool:
    return hasattr(source, "get_params") and callable(source.get_params)


def _last(source: Any) -> Any:
    """The last step of a pipeline, or else `source` itself."""
    return source[-1] if isinstance(source, Pipeline) else source


def _required(value: Any, name: str) -> Any:
    if value is None:
        raise TypeError(f"{name} is missing")
    return value


def _require_unset(**arguments: Any) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise TypeError(f"{name} is used only when the first argument is an estimator")


def _predictions(source: Any, data: Any, y: Any) -> tuple[Any, Any]:
    """The actual and predicted values, from `(model, X, y)` or `(y, predicted, None)`."""
    if _is_model(source):
        return _required(y, "y"), source.predict(data)
    _require_unset(y=y)
    return source, data


def _fitted_attribute(source: Any, attribute: str) -> Floats:
    """A fitted estimator's `attribute`, or else `source` itself."""
    if _is_model(source):
        source = _last(source)
        check_is_fitted(source)
        if not hasattr(source, attribute):
            raise TypeError(f"a {type(source).__name__} has no {attribute} to draw")
        source = getattr(source, attribute)
    return _numbers(list(source.values()) if isinstance(source, Mapping) else source)


def _numbers(values: Any) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"this figure takes one column of numbers, but got the shape {array.shape}"
        )
    return array.ravel()


def _table(values: Any) -> Table:
    names = getattr(values, "columns", None)
    return Table(check_array(values, **FEATURES), None if names is None else list(map(str, names)))


def _name(column: Any) -> str | None:
    """The name of a series, or of a frame's only column."""
    name = column.columns[0] if hasattr(column, "columns") else getattr(column, "name", None)
    return None if name in (None, "") else str(name)


def _names(names: _Names, source: Any, count: int) -> list[str]:
    """The given names, or else those of an estimator's features or of a pandas series' values."""
    if names is None and isinstance(source, Pipeline) and len(source) > 1:
        names = source[:-1].get_feature_names_out()
    if names is None and hasattr(source, "keys"):
        names = source.keys()
    if names is None:
        names = getattr(source, "feature_names_in_", (f"x{j}" for j in range(count)))
    return [str(name) for name in names]


def _labels(*arrays: NDArray[Any]) -> list[Label]:
    """The labels of `arrays`, one array after another. Quantities and mixed types are refused."""
    unique_labels(*arrays)
    seen, codes = np.unique(np.concatenate(arrays), return_inverse=True)
    # Integers stay numbers, so that 9 is sorted before 10.
    labels = [value if type(value := storable(label)) is int else str(label) for label in seen]
    return [labels[code] for code in codes]


def _bars(draw: Any, names: list[str], values: Any, spreads: Any) -> Figure:
    return Figure(draw(names, _numbers(values), None if spreads is None else _numbers(spreads)))


def _by_name(source: Any) -> dict[str, Any]:
    return {str(k): v for k, v in source.items()} if isinstance(source, Mapping) else {"": source}


def _one_vs_rest(
    actual: NDArray[Any], name: str, scores: Any, classes: NDArray[Any]
) -> list[tuple[str, list[bool], Floats]]:
    """For each curve, its name, whether each row is positive, and its scores."""
    if len(seen := set(actual.tolist())) < 2:
        raise ValueError(f"a ROC curve needs rows of two classes or more, but y has {len(seen)}")
    scores = np.asarray(scores, dtype=np.float64).reshape(len(scores), -1)
    if scores.shape[1] != len(classes) and (scores.shape[1], len(classes)) != (1, 2):
        raise ValueError(f"y has {len(classes)} classes, but scores has {scores.shape[1]} columns")
    if unknown := seen - set(classes.tolist()):
        raise ValueError(f"y has {min(map(repr, unknown))}, which is not a class of the model")
    if len(classes) == 2:
        return [(name, (actual == classes[1]).tolist(), scores[:, -1])]
    return [
        (f"{name}: {label}" if name else str(label), (actual == label).tolist(), column)
        for label, column in zip(classes, scores.T, strict=True)
        if label in actual
    ]
