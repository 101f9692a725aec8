"""Cutting X, y and the weights at the same rows, without computing more than their lengths."""

import bisect
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeGuard

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.delayed import Delayed
from numpy.typing import ArrayLike
from scipy import sparse

from tuidao.dask._cluster import compute, shared, task

Collection: TypeAlias = da.Array | dd.DataFrame | dd.Series
# What an estimator is given: rows on the cluster, or in memory.
Data: TypeAlias = Collection | ArrayLike


@dataclass
class LazyPartition:
    """A partition of X that has rows, with its targets, weights and offsets. All are lazy."""

    number: int
    first_row: int
    n_rows: int
    x: Delayed
    y: Delayed | None
    weights: Delayed | None
    offsets: Delayed | None


def is_lazy(value: object) -> TypeGuard[Collection]:
    """Whether `value` is a Dask array, data frame or series."""
    return isinstance(value, Collection)


def row_partitions(collection: Collection) -> tuple[list[Delayed], list[float]]:
    """The partitions as whole rows, and the length of each, which is NaN if it is not known.

    The graph is not optimised. That would give columns of one frame each a copy of its steps, and
    two runs of a shuffle need not put the rows in the same order.
    """
    untyped: Any = collection
    blocks = untyped.to_delayed(optimize_graph=False)
    if not isinstance(collection, da.Array):
        return blocks, [math.nan] * len(blocks)
    grid = blocks.reshape(collection.numblocks[0], -1)
    parts = [row[0] if len(row) == 1 else task("columns", _beside, list(row)) for row in grid]
    return parts, list(collection.chunks[0])


def _beside(blocks: list[Any]) -> Any:
    return sparse.hstack(blocks, format="csr") if sparse.issparse(blocks[0]) else np.hstack(blocks)


def n_rows_of(part: Any) -> int:
    """The length of a partition, which a sparse one does not give to `len`."""
    return part.shape[0] if sparse.issparse(part) else len(part)


def columns_of(X: Collection) -> tuple[list[Any] | None, int]:
    """The labels of the columns of `X`, if it has any, and their number."""
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, but has {X.ndim} axes")
    if isinstance(X, dd.DataFrame):
        return X.columns.tolist(), len(X.columns)
    if math.isnan(X.shape[1]):
        raise ValueError("the number of columns of X is not known; call X.compute_chunk_sizes()")
    return None, int(X.shape[1])


def aligned(
    X: Collection, y: Data | None, sample_weight: Data | None, offset: Data | None = None
) -> list[LazyPartition]:
    """The partitions of `X` that have rows. The other arguments may be cut otherwise, or in memory.

    Rows are matched by position. Lengths that Dask does not know cost one pass over the data.
    """
    given: dict[str, Any] = {"X": X, "y": y, "sample_weight": sample_weight, "offset": offset}
    for name, value in given.items():
        if is_lazy(value) and value.ndim not in (1, 2):
            raise ValueError(f"{name} must have one or two axes, but has {value.ndim}")
    cut = {name: row_partitions(value) for name, value in given.items() if is_lazy(value)}
    pairs = [pair for both in cut.values() for pair in zip(*both, strict=True)]
    unknown = [task("length", n_rows_of, part) for part, length in pairs if math.isnan(length)]
    measured = iter(compute(unknown))
    starts = {
        name: [
            0,
            *itertools.accumulate(next(measured) if math.isnan(n) else int(n) for n in lengths),
        ]
        for name, (_, lengths) in cut.items()
    }
    n_rows = starts["X"][-1]
    if n_rows == 0:
        raise ValueError("X has no rows")
    spans = [(at, *span) for at, span in enumerate(itertools.pairwise(starts["X"]))]
    spans = [(number, first, end) for number, first, end in spans if first < end]

    def column(name: str) -> Sequence[Delayed | None]:
        value = given[name]
        if value is None:
            return [None] * len(spans)
        if name not in cut:
            value = value if hasattr(value, "iloc") else np.asarray(value)
            if name != "y" and value.ndim == 0:
                return [shared(value)] * len(spans)
        length = starts[name][-1] if name in cut else len(np.atleast_1d(value))
        if length != n_rows:
            raise ValueError(f"{name} has {length} rows, but X has {n_rows}")
        if name in cut:
            return [_span(cut[name][0], starts[name], first, end) for _, first, end in spans]
        return [shared(_rows(value, first, end)) for _, first, end in spans]

    return [
        LazyPartition(number, first, end - first, cut["X"][0][number], *others)
        for (number, first, end), *others in zip(
            spans, column("y"), column("sample_weight"), column("offset"), strict=True
        )
    ]


def _span(parts: list[Delayed], starts: list[int], first: int, end: int) -> Delayed:
    """The rows from `first` to `end` of partitions that begin at `starts`."""
    low, high = bisect.bisect_right(starts, first) - 1, bisect.bisect_left(starts, end)
    if (starts[low], starts[low + 1]) == (first, end):
        return parts[low]
    filled = [at for at in range(low, high) if starts[at] < starts[at + 1]]
    cuts = [
        task("cut", _rows, parts[at], max(first - starts[at], 0), end - starts[at]) for at in filled
    ]
    return task("join", _join, cuts)


def _rows(values: ArrayLike, first: int, end: int) -> ArrayLike:
    indexer: Any = getattr(values, "iloc", values)
    return indexer[first:end]


def _join(parts: list[ArrayLike]) -> ArrayLike:
    return pd.concat(parts) if hasattr(parts[0], "iloc") else np.concatenate(parts)
