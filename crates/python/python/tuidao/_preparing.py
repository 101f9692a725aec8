"""The min-max scaler and the imputer."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_array

from tuidao import _tuidao
from tuidao._estimator import E, Estimator
from tuidao._job import FEATURES, Floats, Job, Table
from tuidao._parameters import method, python_only
from tuidao._tuidao import Model


class Step(OneToOneFeatureMixin, TransformerMixin, Estimator):
    """A step that prepares columns, and takes missing values."""

    _takes_gaps_and_categories = True

    def fit(self: E, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> E:
        """Fit on `X`; `y` is not used. A weight of 2 counts a row twice, and 0 leaves it out."""
        return self._fit(X, y, sample_weight)

    def transform(self, X: ArrayLike) -> Floats:
        """The prepared rows."""
        return self._apply(Model.outputs, X)

    def _restore(self, X: ArrayLike) -> Floats:
        model = self._fitted()
        return _tuidao.inverse_transform(model, Table(check_array(X, **FEATURES)), self._runner())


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
    """Fills each NaN with a typical value of its column.

    Parameters
    ----------
    strategy
        "mean", "median", "most_frequent" or "constant".
    fill_value
        The constant; 0 by default.
    add_indicator
        Whether to append a column of 0 and 1 for each column that had gaps in the fit.
    keep_empty_features
        Whether a column with no value in the fit is kept, and filled with 0 or the constant.

    Attributes
    ----------
    statistics_
        What fills each column; NaN for one that is left out.
    """

    missing_values: float = python_only(np.nan)
    strategy: str = "mean"
    fill_value: float | None = None
    add_indicator: bool = False
    keep_empty_features: bool = False
    copy: bool = method(True)

    _kinds = ("simple-imputer",)
    # For a pickle that lacks the attribute.
    _dropped = range(0)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """The names of the input, then those of the indicators."""
        names = list(super().get_feature_names_out(input_features))
        indicators = [f"missingindicator_{names[j]}" for j in self._indicated]
        return np.append(np.delete(np.array(names, object), self._dropped), indicators)

    def _solve(self, job: Job) -> Model:
        if not (isinstance(self.missing_values, float) and np.isnan(self.missing_values)):
            raise ValueError("missing_values must be NaN; replace other marks with it first")
        if job.x.categorical:
            raise ValueError("SimpleImputer fills numbers; OneHotEncoder takes missing categories")
        model = _tuidao.fit_imputer(job)
        if dropped := _tuidao.imputer_attributes(model)["_dropped"]:
            empty = [job.x.names[j] if job.x.names else j for j in dropped]
            message = f"the columns {empty} have no value and are left out; see keep_empty_features"
            warnings.warn(message, UserWarning, stacklevel=4)
        return model

    def _attributes(self, model: Model) -> dict[str, Any]:
        attributes = _tuidao.imputer_attributes(model)
        attributes["statistics_"][attributes["_dropped"]] = np.nan
        return attributes
