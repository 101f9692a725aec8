"""Any input as floats, dense or `Sparse`, or as a `Frame` of its columns. Rust reads them."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils.validation import check_array

from tuidao import _cells, _sparse
from tuidao._columns import names_of
from tuidao._job import FEATURES, Declared, Frame, Part, Sparse, Table
from tuidao._tuidao import ArrowTable, Schema

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_MAX_EXACT_INTEGER = 2**53


class Input(NamedTuple):
    """Rows and the labels of their columns. With a `schema`, they are already its numbers."""

    values: NDArray[Any] | Frame | Sparse
    labels: list[Any] | None = None
    schema: Schema | None = None


def read(X: Any, *, declared: Declared = None, may_be_empty: bool = False) -> Input:
    """`X` in a form that Rust takes. A frame's numbers are not copied, unless masked."""
    if (
        type(X) is np.ndarray
        and X.ndim == 2
        and X.dtype in _FLOATS
        and X.size
        and declared != "all"
    ):
        return Input(X)
    if isinstance(X, Input):
        return X
    values: NDArray[Any] | Frame | Sparse
    if issparse(X):
        values, labels = _sparse.from_scipy(X), None
    elif is_pandas(X):
        values, labels = _from_pandas(X, declared), X.columns.tolist()
    elif hasattr(X, "__arrow_c_stream__") and not hasattr(X, "dtype"):
        table = _from_arrow(X)
        labels = table.names
        values = Frame((table.n_rows, len(labels)), [Part(list(range(len(labels))), table)])
    elif hasattr(X, "collect_schema") and hasattr(X, "collect"):
        raise TypeError("X is a lazy frame; give X.collect()")
    else:
        columns = getattr(X, "columns", None)
        values = _from_array(X, declared, may_be_empty)
        labels = None if columns is None else list(columns)
    if 0 in values.shape and not may_be_empty:
        raise ValueError(f"X is empty: it has the shape {values.shape}")
    if isinstance(values, Frame):
        values.labels, values.declared = labels, declared
    return Input(values, labels)


def table_of(X: Any) -> Table:
    """Rows that belong to no estimator."""
    values, labels, _ = read(X)
    return Table(values, names_of(labels))


def scores_table(X: Any) -> Table:
    """The outputs of a step, to be turned back into its input."""
    return Table(_sparse.from_scipy(X) if issparse(X) else check_array(X, **FEATURES))


def is_pandas(X: Any) -> bool:
    """Whether `X` is a pandas frame."""
    return "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame)


def as_array(X: Any, may_be_empty: bool = False) -> NDArray[Any]:
    """`X` as a 2-D array of any dtype, in which numbers beside text are still numbers."""
    if isinstance(X, list | tuple) and not X and may_be_empty:
        return np.empty((0, 0))
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        X = np.where(X.mask, np.nan, X.data if X.dtype.kind == "f" else X.data.astype(object))
    options = {"ensure_all_finite": False, "input_name": "X"}
    least = dict.fromkeys(["ensure_min_samples", "ensure_min_features"], 0 if may_be_empty else 1)
    array = check_array(X, dtype=None, **options, **least)
    has_lost_digits = array.dtype.kind == "f" and _has_long_numbers(array)
    if isinstance(X, list | tuple) and (array.dtype.kind in "US" or has_lost_digits):
        return check_array(X, dtype=object, **options, **least)
    return array


def _has_long_numbers(array: NDArray[Any]) -> bool:
    extremes = np.fmin.reduce(array, None, initial=0), np.fmax.reduce(array, None, initial=0)
    return any(abs(extreme.item()) >= _MAX_EXACT_INTEGER for extreme in extremes)


def _from_array(X: Any, declared: Declared, may_be_empty: bool) -> NDArray[Any] | Frame:
    array = as_array(X, may_be_empty)
    kind = array.dtype.kind
    if declared != "all" and (kind in "bf" or (kind in "iu" and not _has_long_numbers(array))):
        return array if array.dtype in _FLOATS else array.astype(np.float64)
    return Frame(array.shape, [_part(list(range(array.shape[1])), array.T)])


def _from_arrow(frame: Any) -> ArrowTable:
    try:
        return ArrowTable(frame)
    except ValueError:
        polars = sys.modules.get("polars")
        if polars is None or not isinstance(frame, polars.DataFrame):
            raise
    # polars exports a column of None, and its 128-bit integers, in forms that are not Arrow's.
    casts = {
        "Null": polars.Boolean,
        "Int128": polars.Decimal(38, 0),
        "UInt128": polars.Decimal(38, 0),
    }
    odd = {name: casts[str(dtype)] for name, dtype in frame.schema.items() if str(dtype) in casts}
    return ArrowTable(frame.cast(odd))


def _from_pandas(frame: Any, declared: Declared) -> NDArray[Any] | Frame:
    """This reads pandas' private blocks, as its public ways to a column take over 10 µs each."""
    blocks, pandas = frame._mgr.blocks, sys.modules["pandas"]
    parts, arrow_positions, arrow_columns = [], [], []
    for block in blocks:
        positions, values = block.mgr_locs.as_array.tolist(), block.values
        if isinstance(values, np.ndarray):
            # Its columns may lie row by row, which only a plain array takes without a copy.
            is_whole = len(blocks) == 1 and positions == sorted(positions)
            if (
                is_whole
                and values.dtype in _FLOATS
                and not values.flags.c_contiguous
                and not declared
            ):
                return values.T
            parts.append(_part(positions, values))
        elif isinstance(values, pandas.Categorical):
            levels = np.ascontiguousarray(values.categories.to_numpy(object))
            parts.append(Part(positions, levels, codes=values.codes.astype(np.int64)))
        elif isinstance(values, pandas.arrays.ArrowExtensionArray):
            arrow_positions += positions
            arrow_columns.append(values.__arrow_array__())
        else:
            parts.append(_extension_part(positions, values, pandas))
    if arrow_columns:
        names = [""] * len(arrow_columns)
        table = sys.modules["pyarrow"].Table.from_arrays(arrow_columns, names)
        parts.append(Part(arrow_positions, ArrowTable(table)))
    return Frame(frame.shape, parts)


def _extension_part(positions: list[int], values: Any, pandas: Any) -> Part:
    kind = values.dtype.kind
    if isinstance(values, pandas.arrays.PeriodArray):
        values = values.ravel().to_timestamp().reshape(values.shape)
    if isinstance(values, pandas.arrays.DatetimeArray | pandas.arrays.TimedeltaArray):
        # A date with a time zone gives its ticks in UTC.
        times = values.asi8.view(getattr(values.dtype, "base", values.dtype))
        return _part(positions, np.atleast_2d(times))
    if kind in "biuf" and hasattr(values.dtype, "numpy_dtype"):
        numbers = values.to_numpy(values.dtype.numpy_dtype, na_value=0)
        return _part(positions, numbers[None], np.asarray(values.isna())[None])
    return _part(positions, np.atleast_2d(np.asarray(values)))


def _part(positions: list[int], block: NDArray[Any], gaps: NDArray[np.bool_] | None = None) -> Part:
    """The part of an array that has a row for each of the columns at `positions`."""
    kind, tick = block.dtype.kind, 1
    if kind == "c":
        raise ValueError("Complex data not supported")
    if kind not in "biufMm":
        return Part(positions, block.astype(object, copy=False), ("O", 1))
    if not block.dtype.isnative:
        block = block.astype(block.dtype.newbyteorder("="))
    if kind in "Mm":
        gaps, (block, tick) = np.isnat(block), _cells.ticks(block)
    elif kind == "b":
        block = block.view(np.uint8)
    elif kind == "f" and block.dtype not in _FLOATS:
        block = block.astype(np.float64)
    if not block.flags.aligned or (block.shape[1] > 1 and block.strides[1] != block.itemsize):
        block = block.copy(order="C")
    validity = None
    if gaps is not None and gaps.any():
        validity = np.ascontiguousarray(np.packbits(~gaps, axis=1, bitorder="little"))
    return Part(positions, block, (kind, tick), validity)
