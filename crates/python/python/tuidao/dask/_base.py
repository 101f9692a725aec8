"""What makes an estimator distributed: a fit from partitions, and outputs that are lazy."""

import copy
import functools
import pickle
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import dask.array as da
import dask.dataframe as dd
import numpy as np
from dask.delayed import Delayed
from distributed.protocol.pickle import dumps
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils.validation import check_is_fitted

from tuidao import _columns
from tuidao._estimator import E, Estimator
from tuidao._frames import Input
from tuidao._tuidao import Model
from tuidao.dask._blocks import Data, aligned, columns_of, is_lazy, n_rows_of, row_partitions
from tuidao.dask._cluster import in_partition, shared, task, task_runner
from tuidao.dask._partitions import Partitions

D = TypeVar("D", bound="Distributed")

# The methods that give a result for each row.
_BY_ROW = (
    "apply",
    "decision_function",
    "inverse_transform",
    "predict",
    "predict_log_proba",
    "predict_proba",
    "predict_quantiles",
    "reconstruction_errors",
    "score_samples",
    "shap_values",
    "transform",
)

# The arguments of those that have a value for each row.
_OFFSETS = ("offset", "base_margin")


class Distributed(Estimator):
    """The first base of a distributed estimator; the last is the `tuidao` estimator of its name.

    A subclass implements `_solve_partitions`. Each method of `_BY_ROW` that it inherits becomes
    lazy on a Dask collection.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name in _BY_ROW:
            if hasattr(cls, name) and name not in vars(cls):
                setattr(cls, name, _lazy_on_dask(name, getattr(cls, name)))

    def _solve_partitions(self, data: Partitions) -> Model:
        """Fit a model."""
        raise TypeError(f"{type(self).__name__} is an abstract class")

    def to_local(self) -> Any:
        """This estimator as its namesake in `tuidao`, which needs no Dask to be unpickled.

        It lacks the fitted attributes that are lazy.
        """
        cls = next(base for base in type(self).__mro__ if not issubclass(base, Distributed))
        local = object.__new__(cls)
        vars(local).update({k: v for k, v in vars(self).items() if not is_lazy(v)})
        return local

    def _fit(self: D, X: Data, y: Data | None, sample_weight: Data | None, **extra: Any) -> D:
        if not is_lazy(X):
            return super()._fit(X, y, sample_weight, **extra)
        with self._undone_on_error():
            self._adopt(self._solve_partitions(Partitions.of(self, X, y, sample_weight, **extra)))
        return self

    def _broadcast(self) -> Delayed:
        """The fitted estimator as it is now, in one node of a graph. See `on_worker`."""
        check_is_fitted(self)
        return task("model", pickle.loads, shared(dumps(self.to_local())))


def on_worker(broadcast: E) -> E:
    """A copy of a broadcast estimator, set to use the threads of this task."""
    estimator = copy.copy(broadcast)
    estimator.n_jobs = task_runner(broadcast.n_jobs).n_jobs
    return estimator


class _Call(NamedTuple):
    """A method's name, and its arguments after the rows."""

    name: str
    args: tuple[object, ...]
    options: dict[str, object]
    # The argument that takes the offsets, if there are any.
    offset_name: str | None


def _lazy_on_dask(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def lazy_or_local(self: Distributed, X: Data, *args: object, **options: object) -> Any:
        if not is_lazy(X):
            return method(self, X, *args, **options)
        # A row of zeros shows wrong options at once, and gives the form of the result.
        labels, width = columns_of(X)
        row: Any = np.zeros((1, width))
        if issparse(X._meta):
            row = type(X._meta)((1, width))
        elif name != "inverse_transform":
            schema = self._fitted().schema
            if self._layout is None:
                _columns.check(self, X._meta, labels, width)
            row = Input(np.zeros((1, self.n_features_in_)), self._column_labels, schema)
        offset_name = next((key for key in _OFFSETS if options.get(key) is not None), None)
        offsets: Any = options.pop(offset_name) if offset_name else None
        zeros = {offset_name: np.zeros((1, *np.shape(offsets)[1:]))} if offset_name else {}
        example = method(self, row, *args, **options, **zeros)
        if example.shape[0] != 1:
            raise ValueError("sparse SHAP values of several classes need rows that are in memory")
        empty = example[:0]
        model, call = self._broadcast(), shared(_Call(name, args, options, offset_name))
        parts, lengths = row_partitions(X)
        inputs: list[tuple[int, Any, Any]] = [(at, part, None) for at, part in enumerate(parts)]
        if offset_name:
            blocks = aligned(X, None, None, offsets)
            inputs = [(block.number, block.x, block.offsets) for block in blocks]
            lengths = [block.n_rows for block in blocks]
        results = [task(name, _outputs, model, call, *each, empty) for each in inputs]
        if hasattr(empty, "iloc"):
            return dd.from_delayed(results, meta=empty)
        arrays = [
            da.from_delayed(result, (length, *empty.shape[1:]), meta=empty)
            for result, length in zip(results, lengths, strict=True)
        ]
        return da.concatenate(arrays, allow_unknown_chunksizes=True)

    return lazy_or_local


def _outputs(
    model: Estimator, call: _Call, number: int, X: Any, offsets: Any, empty: ArrayLike
) -> ArrayLike:
    if n_rows_of(X) == 0:
        return empty
    options = call.options | ({call.offset_name: offsets} if call.offset_name else {})
    with in_partition(number):
        return getattr(on_worker(model), call.name)(X, *call.args, **options)
