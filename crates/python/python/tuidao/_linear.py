"""What the linear models share."""

import numbers
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from tuidao import _tuidao
from tuidao._estimator import E, Estimator, Regressor
from tuidao._explain import LinearExplainable
from tuidao._job import Job
from tuidao._tuidao import Model


class Linear(LinearExplainable):
    """An estimator with a coefficient for each term."""

    @property
    def term_names_(self) -> list[str]:
        """The name of each coefficient: its column's, or for a level one like "region[north]"."""
        return _tuidao.term_names(self._fitted())


class LinearRegressor(Linear, Regressor):
    """A regression whose fit is `coef_` and `intercept_`."""

    # Further fitted attributes, each with the native field that it shows.
    _native_fields: ClassVar[dict[str, str]] = {}

    def _attributes(self, model: Model) -> dict[str, Any]:
        fields = _tuidao.regression_fields(model)
        if model.kind == "linear-regression":
            for name in ("coef", "intercept", "n_iter", "violation"):
                fields[name] = fields[name][0] if len(fields[name]) else None
        names = {"coef_": "coef", "intercept_": "intercept"} | self._native_fields
        return {attribute: fields[field] for attribute, field in names.items()}


class PenaltySearch(Estimator):
    """An estimator that chooses its penalty on the folds of its parameter `cv`."""

    cv: Any

    def fit(
        self: E, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> E:
        """Choose the penalty, and fit the model.

        `params` may hold `groups`, which go to the splitter in `cv`; without one, each group stays
        in one fold. Under metadata routing, `params` are whatever the splitter requests.
        """
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", sample_weight=sample_weight, **params)
            params = routed.splitter.split
        elif unknown := params.keys() - {"groups"}:
            raise TypeError(f"fit() got an unexpected keyword argument {min(unknown)!r}")
        return self._fit(X, y, sample_weight, split_params=params)

    def get_metadata_routing(self) -> MetadataRouter:
        """What `fit` takes itself, and what it passes to the splitter."""
        splitter = self.cv if hasattr(self.cv, "split") else check_cv(None)
        mapping = MethodMapping().add(caller="fit", callee="split")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(splitter=splitter, method_mapping=mapping)

    def _has_splits(self) -> bool:
        return not isinstance(self.cv, numbers.Integral | None)

    def _settings(self) -> dict[str, Any]:
        # Splits reach Rust as arrays, beside the settings.
        return super()._settings() | ({"cv": []} if self._has_splits() else {})

    def _job(self, X: Any, y: Any, sample_weight: ArrayLike | None, **extra: Any) -> Job:
        params = extra.pop("split_params", {})
        if not self._has_splits():
            return super()._job(
                X, y, sample_weight, row_groups=params.get("groups"), splits=None, **extra
            )
        job = super()._job(X, y, sample_weight, **extra)
        rows = np.arange(len(job.x.values), dtype=np.uintp)
        splits = check_cv(self.cv).split(X, job.y, **params)
        job.params["splits"] = [(rows[train], rows[test]) for train, test in splits]
        return job


def as_list(values: Any) -> Any:
    """One number or several as a list, and `None` as it is."""
    return None if values is None else np.atleast_1d(values).tolist()
