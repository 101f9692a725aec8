"""What the linear regressions share."""

import numbers
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import check_cv

from tuidao import _tuidao
from tuidao._estimator import Regressor
from tuidao._job import Job, Label
from tuidao._tuidao import Model


class LinearRegressor(Regressor):
    """A regression whose fit is `coef_` and `intercept_`."""

    # Further fitted attributes, each with the native field that it shows.
    _shows: ClassVar[dict[str, str]] = {}
    # Whether a `y` of one column keeps its second axis, as in scikit-learn's least squares alone.
    _keeps_one_column: ClassVar[bool] = False

    def _target(self, X: Any, y: Any) -> tuple[NDArray[Any], NDArray[Any] | None, list[Label]]:
        X, y, labels = super()._target(X, y)
        return X, y[:, 0] if y.shape[1:] == (1,) and not self._keeps_one_column else y, labels

    def _attributes(self, model: Model) -> dict[str, Any]:
        fields = _tuidao.regression_fields(model)
        if model.kind == "linear-regression":
            for name in ("coef", "intercept", "n_iter", "violation"):
                fields[name] = fields[name][0] if len(fields[name]) else None
        shown = {"coef_": "coef", "intercept_": "intercept"} | self._shows
        return {attribute: fields[field] for attribute, field in shown.items()}


def with_folds(job: Job) -> Job:
    """The job with a splitter in `cv` replaced by its splits."""
    cv = job.params["cv"]
    if cv is not None and not isinstance(cv, numbers.Integral):
        rows = np.arange(len(job.x.values), dtype=np.uintp)
        job.params["cv"] = [(rows[a], rows[b]) for a, b in check_cv(cv).split(job.x.values, job.y)]
    return job
