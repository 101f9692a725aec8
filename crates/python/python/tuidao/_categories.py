"""Category columns of pandas and polars frames, as the codes that tree models take."""

from collections.abc import Iterable
from typing import Any

import narwhals as nw
import numpy as np

from tuidao._job import Label, storable

# For each category column, by position, its values in the order of their codes.
Levels = dict[int, list[Label]]


def _columns(X: Any) -> list[Any]:
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    return list(frame.iter_columns()) if isinstance(frame, nw.DataFrame) else []


def _is_category(column: Any) -> bool:
    return column.dtype in (nw.Categorical, nw.Enum)


def level(value: Any) -> Label:
    """A value as a model file holds it; one such as a date or an interval, by its text."""
    if hasattr(value, "closed_left"):
        # pandas turns an interval's integer ends into floats once its column has a gap.
        opens, closes = "(["[value.closed_left], ")]"[value.closed_right]
        return f"{opens}{level(value.left)}, {level(value.right)}{closes}"
    label = storable(value)
    return str(value) if label is None else label


def levels_of(values: Iterable[Any]) -> list[Label]:
    """The distinct levels of `values`: integers by size, then the others by their text."""
    return sorted(set(map(level, values)), key=lambda own: (isinstance(own, str), own))


def is_missing(value: Any) -> bool:
    """Whether `value` is None, NaN, or pandas' NA or NaT."""
    try:
        return value is None or bool(value != value)
    except TypeError:
        return True


def find_levels(X: Any) -> Levels:
    """The values that occur in each column of a categorical dtype."""
    found = {j: c.drop_nulls().unique() for j, c in enumerate(_columns(X)) if _is_category(c)}
    return {j: levels_of(values.to_list()) for j, values in found.items()}


def merge_levels(first: Levels, second: Levels) -> Levels:
    """The levels of two sets of rows together."""
    return {j: levels_of([*first.get(j, ()), *second.get(j, ())]) for j in first | second}


def encode(X: Any, levels: Levels) -> Any:
    """`X` with codes in place of the values of `levels`; NaN for a missing or unseen value."""
    columns = _columns(X)
    if not columns:
        if not levels:
            return X
        X = np.array(X, dtype=object)
        for j in (j for j in levels if X.ndim == 2 and j < X.shape[1]):
            X[:, j] = codes(X[:, j], levels[j])
        return X
    for j, column in enumerate(columns):
        if j not in levels and _is_category(column):
            raise ValueError(
                f"column {column.name!r} has a categorical dtype, but the model does not know its "
                "values: it was a number in the fit, or the model was fitted on codes"
            )
    frame = nw.from_native(X, eager_only=True)
    coded = [
        nw.new_series(c.name, codes(c.to_list(), levels[j]), backend=frame.implementation)
        for j, c in enumerate(columns)
        if j in levels
    ]
    return frame.with_columns(coded).to_native() if coded else X


def codes(values: Any, levels: list[Label], unseen: float = np.nan) -> Any:
    """Each value's place among `levels`, or `unseen`; NaN for a missing one."""
    index = {own: code for code, own in enumerate(levels)}
    found = {v: index.get(level(v), unseen) for v in set(values) if not is_missing(v)}
    return np.array([found.get(value, np.nan) for value in values], dtype=np.float64)
