"""SHAP values in the form that the `shap` package plots."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import is_classifier

from tuidao import _cells, _tuidao
from tuidao._estimator import Estimator
from tuidao._job import Floats
from tuidao._tuidao import Schema


class Explainable(Estimator):
    """An estimator that has `shap_values`."""

    def explain(self, X: ArrayLike) -> Any:
        """The `shap_values` of `X` as a `shap.Explanation`, for `shap.plots`. It needs `shap`.

        With one output or two classes, it has the shape (rows, features), and explains the second
        class. Otherwise it has a last axis of classes or targets: plot `explanation[:, :, k]`.
        `data` has the numbers and codes that the model sees, and `display_data` the categories and
        dates that they stand for.
        """
        try:
            import shap
        except ImportError as error:
            raise ImportError("explain needs the shap package: pip install shap") from error

        model: Any = self
        values, outputs = model.shap_values(X), None
        if values.ndim == 3 and values.shape[1] == 2 and is_classifier(self):
            values = values[:, 1]
        elif values.ndim == 3:
            outputs = [str(name) for name in getattr(self, "classes_", range(values.shape[1]))]
            values = values.transpose(0, 2, 1)
        schema, rows = self._model.schema, self._coded(X).values
        sparse: Any = X
        data = np.array(sparse.toarray() if issparse(X) else rows, dtype=np.float64)
        return shap.Explanation(
            values[:, :-1],
            base_values=values[:, -1],
            data=data,
            display_data=None if schema.is_plain else _as_given(data, schema),
            feature_names=schema.names or [f"x{j}" for j in range(data.shape[1])],
            output_names=outputs,
        )


class LinearExplainable(Explainable):
    """A linear model, whose SHAP values follow from its coefficients."""

    def shap_values(self, X: ArrayLike) -> Floats:
        """Exact interventional SHAP values, which add up to the score before any link.

        A number's value is its coefficient times its distance from its mean in the fit. The last
        axis has each feature and then the base value. With several targets or more than two
        classes, there is an axis of those before it.
        """
        values = self._apply(_tuidao.linear_shap_values, X)
        return values[:, 0] if values.shape[1] == 1 else values


def _as_given(data: Floats, schema: Schema) -> NDArray[Any]:
    """`data` with each code and each time as text. A gap or an unseen level reads "missing"."""
    shown = data.astype(object)
    for j, held in enumerate(schema.types):
        levels = schema.levels(j)
        if levels is None and held not in ("dates", "durations"):
            continue
        numbers, places = np.unique(data[:, j], return_inverse=True)
        texts = [_text(number, levels, held) for number in numbers.tolist()]
        shown[:, j] = np.array(texts, dtype=object)[places]
    return shown


def _text(number: float, levels: list[Any] | None, held: str | None) -> str:
    if np.isnan(number) or (levels is not None and not 0 <= number < len(levels)):
        return "missing"
    cell = _cells.of_number(number, held) if levels is None else levels[int(number)]
    cell = _cells.restored(cell)
    is_date = isinstance(cell, np.datetime64)
    return str(np.datetime_as_string(cell, unit="auto") if is_date else cell)
