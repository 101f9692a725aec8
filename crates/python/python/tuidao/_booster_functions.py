"""A user's objective, metric and callbacks, in the forms in which Rust calls them."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tuidao._job import Floats


def _takes_weights(function: Callable[..., Any]) -> bool:
    try:
        return "sample_weight" in inspect.signature(function).parameters
    except ValueError:
        return False


class ObjectiveFunction:
    """A user's objective, as a function that returns weighted derivatives."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._takes_weights = function, _takes_weights(function)

    def __call__(self, y: Floats, z: Floats, weights: Floats | None) -> list[Floats]:
        # As in XGBoost, a function that takes the weights applies them itself.
        if weights is not None and self._takes_weights:
            found, weights = self._function(y, z, sample_weight=weights), None
        else:
            found = self._function(y, z)
        derivatives = [np.asarray(values, dtype=np.float64).reshape(-1) for values in found]
        if [len(values) for values in derivatives] != [len(y)] * 2:
            raise ValueError("objective must return two values for each row")
        with np.errstate(invalid="ignore"):
            return derivatives if weights is None else [weights * values for values in derivatives]


class MetricFunction:
    """A metric such as scikit-learn's. Higher is better if its name ends in "_score".

    An attribute `greater_is_better` of the function overrides that.
    """

    def __init__(self, function: Callable[..., Any], n_targets: int) -> None:
        self._function, self._n_targets = function, n_targets
        inner = function.func if isinstance(function, functools.partial) else function
        self.name = getattr(function, "__name__", getattr(inner, "__name__", "custom"))
        by_name = self.name.endswith("_score")
        self.higher_is_better = bool(getattr(function, "greater_is_better", by_name))

    def __call__(self, y: Floats, predicted: Floats, weights: Floats | None) -> float:
        n_rows = len(y) // self._n_targets
        y, predicted = (a if len(a) == n_rows else a.reshape(n_rows, -1) for a in (y, predicted))
        if weights is None:
            return float(self._function(y, predicted))
        if not _takes_weights(self._function):
            raise ValueError(f"the rows have weights, so {self.name} must take sample_weight")
        return float(self._function(y, predicted, sample_weight=weights))


class RoundFunction:
    """Tells each callback of a round, and says whether any wants the fit to stop."""

    def __init__(self, callbacks: Any, estimator: Any) -> None:
        if not isinstance(callbacks, Sequence):
            raise ValueError(f"callbacks must be a list, but is {callbacks!r}")
        self._callbacks = [_as_function(callback, estimator) for callback in callbacks]
        self._log: dict[str, dict[str, list[float]]] = {}

    def __call__(self, iteration: int, latest: list[tuple[int, str, float]]) -> bool:
        for number, metric, value in latest:
            self._log.setdefault(f"validation_{number}", {}).setdefault(metric, []).append(value)
        stops = [callback(iteration, self._log) for callback in self._callbacks]
        return any(stops)


def _as_function(callback: Any, estimator: Any) -> Callable[..., Any]:
    if type(callback).__module__.startswith(("xgboost.", "lightgbm.")):
        raise ValueError(
            f"{type(callback).__name__} works only on its own library's models; set "
            "early_stopping_rounds or verbose, or give a function of the round and the metrics"
        )
    if hasattr(callback, "after_iteration"):
        return functools.partial(callback.after_iteration, estimator)
    if not callable(callback):
        raise ValueError(f"a callback must be a function or have after_iteration: {callback!r}")
    return callback
