"""The min-max scaler and the imputer."""

import warnings
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from tuidao import _cells, _tuidao
from tuidao._estimator import E, Estimator
from tuidao._frames import scores_table
from tuidao._job import Declared, Floats, Frame, Job
from tuidao._parameters import method, python_only
from tuidao._tuidao import Model


class Step(OneToOneFeatureMixin, TransformerMixin, Estimator):
    """A step that prepares columns, and takes missing values."""

    _takes_gaps = True

    def fit(self: E, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> E:
        """Fit on `X`; `y` is not used. A weight of 2 counts a row twice, and 0 leaves it out."""
        return self._fit(X, y, sample_weight)

    def transform(self, X: ArrayLike) -> Floats:
        """The prepared rows."""
        return self._apply(Model.outputs, X)

    def _restore(self, X: ArrayLike) -> Floats:
        return _tuidao.inverse_transform(self._fitted(), scores_table(X), self._runner())


@dataclass(repr=False, eq=False)
class MinMaxScaler(Step):
    """Maps each feature's least value to 0 and its greatest to 1. NaN stays NaN.

    Parameters
    ----------
    feature_range
        Where the least and the greatest value go.
    clip
        Whether later values outside that range are moved to its ends.

    Attributes
    ----------
    data_min_, data_max_, data_range_, scale_, min_
    """

    feature_range: tuple[float, float] = (0, 1)
    _: KW_ONLY
    clip: bool = False
    copy: bool = method(True)

    _kinds = ("min-max-scaler",)
    _takes_sparse = False

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """Scaled rows back in their own units."""
        return self._restore(X)

    @classmethod
    def _parameters_from(cls, settings: dict[str, Any], model: Model) -> dict[str, Any]:
        return settings | {"feature_range": tuple(settings["feature_range"])}

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_min_max(job)

    def _attributes(self, model: Model) -> dict[str, Any]:
        return _tuidao.min_max_attributes(model)


@dataclass(repr=False, eq=False, kw_only=True)
class SimpleImputer(Step):
    """Fills each missing value with a typical value of its column.

    Parameters
    ----------
    strategy
        "mean", "median", "most_frequent" or "constant". The last two take text too, and then give
        an array of objects.
    fill_value
        The constant. By default it is 0, or "missing_value" if there is text.
    add_indicator
        Whether to append a column of 0 and 1 for each column that had gaps in the fit.
    keep_empty_features
        Whether a column with no value in the fit is kept, and filled with 0 or the constant.

    Attributes
    ----------
    statistics_
        What fills each column; NaN for one that is left out.
    """

    missing_values: Any = python_only(np.nan)
    strategy: str = "mean"
    fill_value: Any = None
    add_indicator: bool = False
    keep_empty_features: bool = False
    copy: bool = method(True)

    _kinds = ("simple-imputer",)
    _rust_only = ("fill_level",)
    # For a pickle that lacks the attribute.
    _dropped = range(0)

    def transform(self, X: ArrayLike) -> NDArray[Any]:
        """The rows with their gaps filled. Sparse rows stay sparse."""
        if issparse(X):
            return self._apply_sparse(Model.sparse_outputs, X)
        table, runner = self._table(X), self._runner()
        outputs = self._model.outputs(table, runner)
        if self.statistics_.dtype != object or self._gives_codes:
            return outputs
        cells = np.array(X, dtype=object).reshape(table.values.shape)
        gaps = _tuidao.find_gaps(table, runner).T.reshape(cells.shape)
        np.copyto(cells, self.statistics_, where=gaps)
        filled = np.hstack([np.delete(cells, self._dropped, axis=1), gaps[:, self._indicated]])
        has_text = "text" in self._model.schema.types or isinstance(self.fill_value, str)
        is_numeric = all(isinstance(fill, Real) for fill in self.statistics_) and not has_text
        return filled.astype(np.float64) if is_numeric else filled

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """The names of the input, then those of the indicators."""
        names = list(super().get_feature_names_out(input_features))
        indicators = [f"missingindicator_{names[j]}" for j in self._indicated]
        return np.append(np.delete(np.array(names, object), self._dropped), indicators)

    def _declared(self) -> Declared:
        if self.strategy == "constant" and not isinstance(self.fill_value, Real | None):
            return "all"
        return "inexact" if self.strategy in ("constant", "most_frequent") else None

    def _settings(self) -> dict[str, Any]:
        settings, fill = super()._settings(), self.fill_value
        if self.strategy == "constant":
            settings["fill_level"] = "missing_value" if fill is None else _cells.text(fill)
        return settings | {"fill_value": float(fill) if isinstance(fill, Real) else None}

    @classmethod
    def _parameters_from(cls, settings: dict[str, Any], model: Model) -> dict[str, Any]:
        parameters = super()._parameters_from(settings, model)
        if settings["fill_value"] is None and settings["fill_level"] not in (None, "missing_value"):
            parameters["fill_value"] = settings["fill_level"]
        return parameters

    def _solve(self, job: Job) -> Model:
        if not _cells.is_missing(self.missing_values):
            raise ValueError(
                "missing_values must be NaN or None; replace other marks with it first"
            )
        model = _tuidao.fit_imputer(job)
        categorical = model.schema.categorical
        if any(categorical) and self.strategy in ("mean", "median"):
            at = categorical.index(True)
            raise ValueError(
                f"column {job.x.names[at] if job.x.names else at!r} holds text or categories, "
                f'which have no {self.strategy}; use strategy="most_frequent" or "constant"'
            )
        # As in scikit-learn, the default for text then fills every column.
        has_text = isinstance(job.x.values, Frame) and "text" in model.schema.types
        if has_text and self.strategy == "constant" and self.fill_value is None:
            job.x.values.declared = "all"
            model = _tuidao.fit_imputer(job)
        if dropped := _tuidao.imputer_attributes(model)["_dropped"]:
            empty = [job.x.names[j] if job.x.names else j for j in dropped]
            message = f"the columns {empty} have no value and are left out; see keep_empty_features"
            warnings.warn(message, UserWarning, stacklevel=4)
        return model

    def _attributes(self, model: Model) -> dict[str, Any]:
        attributes = _tuidao.imputer_attributes(model)
        numbers, schema = attributes["statistics_"], model.schema
        numbers[attributes["_dropped"]] = np.nan
        if any(schema.levels(j) is not None for j, flag in enumerate(schema.categorical) if flag):
            fills = attributes["statistics_"] = numbers.astype(object)
            constant = self.fill_value
            if constant is None and "text" in schema.types:
                constant = "missing_value"
            for j, held in enumerate(schema.types):
                levels = schema.levels(j)
                if np.isnan(numbers[j]):
                    continue
                if self.strategy == "constant" and constant is not None:
                    fills[j] = constant
                elif levels:
                    fills[j] = _cells.restored(levels[int(numbers[j])])
                else:
                    fills[j] = _cells.of_number(numbers[j].item(), held)
        return attributes
