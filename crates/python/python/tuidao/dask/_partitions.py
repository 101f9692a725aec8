"""The input of a distributed fit, as a lazy `Job` for each partition."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import dask.dataframe as dd
import distributed
import numpy as np
from dask.delayed import Delayed
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import column_or_1d

from tuidao import _frames, _tuidao
from tuidao._estimator import Estimator, numeric_targets, row_offsets, row_weights
from tuidao._frames import Input
from tuidao._job import Floats, Frame, Job, Runner, Table
from tuidao._tuidao import Schema
from tuidao.dask._blocks import Collection, Data, LazyPartition, aligned, columns_of
from tuidao.dask._cluster import (
    client,
    compute,
    in_partition,
    shared,
    task,
    task_runner,
    tree_reduce,
)

T = TypeVar("T")

# As in Rust. More is nearly always an identifier or a quantity.
_MAX_CLASSES = 10_000


@dataclass(kw_only=True)
class Partition(Job):
    """A `Job` of one partition's rows, which are one or more. Their weights may all be 0."""

    number: int
    # Its place among the rows of all partitions.
    first_row: int

    def __sizeof__(self) -> int:
        # From this Dask judges what to spill, and what is too large to move.
        arrays = (self.x.values, self.y, self.weights, self.offsets)
        return sum(array.nbytes for array in arrays if array is not None)


@dataclass
class Partitions:
    """The rows of a fit. Each pass makes them anew, so they need not fit in memory.

    `job` has the parameters, columns and labels of the fit, and the runner for this process; its
    rows are dummies. A function that is mapped gets a `Partition`, which it must not change.
    """

    job: Job
    blocks: list[LazyPartition]
    # The rows of each block, as a `Partition` that lacks the parameters and the runner.
    lazy: list[Delayed]

    @classmethod
    def of(
        cls,
        estimator: Estimator,
        X: Collection,
        y: Data | None,
        sample_weight: Data | None,
        start: Estimator | None = None,
        **extra: Any,
    ) -> "Partitions":
        """Check the parameters and the input, and note the columns and classes in `estimator`.

        A fit that goes on from `start` reads its rows as that does.
        """
        client()
        labels, width = columns_of(X)
        supervised = is_classifier(estimator) or is_regressor(estimator)
        if supervised and y is None:
            raise ValueError(f"{type(estimator).__name__} needs y, but it is None")
        blocks = aligned(
            X, y if supervised else None, sample_weight, extra.pop("row_offsets", None)
        )
        if start is None:
            schema = _schema(X, blocks, estimator.n_jobs)
        else:
            labels, width, schema = start._column_labels, start.n_features_in_, start._model.schema
        targets: NDArray[Any] | None = None
        if is_classifier(estimator):
            # scikit-learn warns of labels that are nearly all distinct.
            targets = np.repeat(classes(blocks), 2)
        elif supervised:
            targets = np.zeros((1, *_shape(y)[1:]))
        rows = Input(np.zeros((1 if targets is None else len(targets), width)), labels, schema)
        return cls.read(estimator, estimator._job(rows, targets, None, **extra), blocks, start)

    @classmethod
    def read(
        cls,
        estimator: Estimator,
        job: Job,
        blocks: list[LazyPartition],
        start: Estimator | None = None,
        where: str = "",
    ) -> "Partitions":
        """`blocks`, read with the columns and classes that `estimator` noted when it made `job`.

        An error starts with `where`.
        """
        x, runner = replace(job.x, values=job.x.values[:0]), Runner(job.runner.n_jobs)
        template = replace(job, x=x, params={}, runner=runner)
        reader = shared(_Reader(template, start, getattr(estimator, "_seen", None), where))
        lazy = [
            task(
                "read", _Reader.read, reader, b.number, b.first_row, b.x, b.y, b.weights, b.offsets
            )
            for b in blocks
        ]
        return cls(job, blocks, lazy)

    @property
    def n_rows(self) -> int:
        """The rows in all, whatever their weights."""
        return sum(block.n_rows for block in self.blocks)

    def tasks(self, function: Callable[..., object], *args: object) -> list[Delayed]:
        """A lazy `function(partition, *args)` for each partition, with `job.params` as they are."""
        call = shared(_Mapped(function, args, dict(self.job.params), self.job.runner.n_jobs))
        return [task("map", _Mapped.run, call, partition) for partition in self.lazy]

    def map(self, function: Callable[..., T], *args: object) -> list[T]:
        """`function(partition, *args)` for each partition, in their order."""
        return compute(self.tasks(function, *args))

    def aggregate(self, function: Callable[..., T], merge: Callable[[T, T], T], *args: object) -> T:
        """The results of `map`, merged on the workers in a fixed order."""
        return compute([tree_reduce(self.tasks(function, *args), merge)])[0]

    @contextmanager
    def persisted(self) -> Iterator["Partitions"]:
        """The same rows, kept on the workers for many passes. Dask spills what does not fit."""
        lazy = client().persist(self.lazy)
        try:
            yield replace(self, lazy=lazy)
        finally:
            client().cancel(distributed.futures_of(lazy))


@dataclass
class _Mapped:
    """A function of a partition, with its further arguments and the parameters of the fit."""

    function: Callable[..., object]
    args: tuple[object, ...]
    params: dict[str, Any]
    n_jobs: int | None

    def run(self, partition: Partition) -> object:
        with in_partition(partition.number):
            job = replace(partition, params=dict(self.params), runner=task_runner(self.n_jobs))
            return self.function(job, *self.args)


@dataclass
class _Reader:
    """Turns a partition's values into those that Rust takes."""

    template: Job
    start: Estimator | None
    classes: NDArray[Any] | None
    where: str

    def read(
        self, number: int, first_row: int, X: ArrayLike, y: Any, weights: Any, offsets: Any
    ) -> Partition:
        with in_partition(number, self.where):
            values = self._numbers(X)
            weights = row_weights(weights, len(values))
            if self.classes is not None:
                y = _class_indices(_labels(y), weights, self.classes)
            elif self.template.y is not None:
                y = numeric_targets(y)
                y = np.require(y.reshape(len(y), *self.template.y.shape[1:]), requirements="A")
            x = replace(self.template.x, values=values)
            labels, settings = self.template.labels, self.template.settings
            place: dict[str, Any] = {"number": number, "first_row": first_row}
            offsets = row_offsets(offsets, len(values))
            return Partition(
                x, y, labels, weights, {}, Runner(), settings, offsets=offsets, **place
            )

    def _numbers(self, X: ArrayLike) -> Any:
        runner = task_runner(self.template.runner.n_jobs)
        if self.start is not None:
            return copy.copy(self.start).set_params(n_jobs=runner.n_jobs)._coded(X).values
        values, x = _frames.read(X).values, self.template.x
        if values.shape[1] != x.values.shape[1]:
            raise ValueError(f"X has {values.shape[1]} columns, but {x.values.shape[1]} are needed")
        if not isinstance(values, Frame) and (x.schema is None or x.schema.is_plain):
            return values
        schema = x.schema or _tuidao.infer_schema(_summary(0, np.zeros((1, values.shape[1])), 1))
        return _tuidao.read_by_schema(schema, Table(values), runner)


def classes(blocks: list[LazyPartition]) -> NDArray[Any]:
    """The sorted labels of all rows, whatever their weights."""
    found = [task("classes", _partition_classes, block.number, block.y) for block in blocks]
    return compute([tree_reduce(found, _union)])[0]


def _shape(values: Any) -> tuple[int, ...]:
    return values.shape if hasattr(values, "shape") else np.shape(values)


def _labels(y: ArrayLike) -> NDArray[Any]:
    labels = column_or_1d(y)
    assert_all_finite(labels, input_name="y")
    return labels


def _partition_classes(number: int, y: ArrayLike) -> NDArray[Any]:
    with in_partition(number):
        return _union(_labels(y))


def _union(*labels: NDArray[Any]) -> NDArray[Any]:
    try:
        distinct = np.unique(np.concatenate(labels))
    except TypeError as error:
        raise ValueError(f"y has missing labels, or ones that cannot be sorted: {error}") from None
    if len(distinct) > _MAX_CLASSES:
        raise ValueError(f"y has more than {_MAX_CLASSES} classes; for a quantity, use a regressor")
    return distinct


def _class_indices(
    y: NDArray[Any], weights: Floats | None, known: NDArray[Any]
) -> NDArray[np.uint32]:
    """Each label's place in `known`. A validation row of weight 0 may have any label."""
    indices = np.searchsorted(known, y).clip(max=len(known) - 1)
    unknown = (known[indices] != y) & (True if weights is None else weights != 0)
    if unknown.any():
        raise ValueError(f"y has the label {y[unknown].tolist()[0]!r}, which is not a known class")
    return indices.astype(np.uint32)


def _schema(X: Collection, blocks: list[LazyPartition], n_jobs: int | None) -> Schema | None:
    """The columns of all partitions. Text and categoricals cost a pass, to find their levels."""
    meta: Any = X._meta_nonempty if isinstance(X, dd.DataFrame) else X._meta
    if issparse(meta) or (isinstance(meta, np.ndarray) and meta.dtype.kind in "biuf"):
        return None
    if isinstance(X, dd.DataFrame) and all(dtype.kind in "biufMm" for dtype in meta.dtypes):
        return _tuidao.infer_schema(_summary(0, meta, 1))
    found = [task("columns", _summary, block.number, block.x, n_jobs) for block in blocks]
    return _tuidao.infer_schema(compute([tree_reduce(found, _merge_summaries)])[0])


def _summary(number: int, X: ArrayLike, n_jobs: int | None) -> bytes:
    with in_partition(number):
        return _tuidao.summarise_frame(_frames.table_of(X), task_runner(n_jobs))


def _merge_summaries(earlier: bytes, later: bytes) -> bytes:
    return _tuidao.merge_frame_summaries(earlier, later)
