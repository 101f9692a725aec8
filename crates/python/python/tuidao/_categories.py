"""Category columns of pandas and polars frames, as the codes that tree models take."""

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


def _level(value: Any) -> Label:
    """A value as a model file holds it; one such as a date or an interval, by its text."""
    label = storable(value)
    return str(value) if label is None else label


def find_levels(X: Any) -> Levels:
    """The values that occur in each column of a categorical dtype."""
    found = {j: c.drop_nulls().unique() for j, c in enumerate(_columns(X)) if _is_category(c)}
    return {j: sorted(set(map(_level, values.to_list())), key=str) for j, values in found.items()}


def merge_levels(first: Levels, second: Levels) -> Levels:
    """The levels of two sets of rows together."""
    return {j: sorted({*first.get(j, ()), *second.get(j, ())}, key=str) for j in first | second}


def encode(X: Any, levels: Levels) -> Any:
    """`X` with codes in place of the values of `levels`; NaN for a missing or unseen value."""
    columns = _columns(X)
    if not columns:
        if not levels:
            return X
        X = np.array(X, dtype=object)
        for j in (j for j in levels if X.ndim == 2 and j < X.shape[1]):
            X[:, j] = _codes(X[:, j], levels[j])
        return X
    for j, column in enumerate(columns):
        if j not in levels and _is_category(column):
            raise ValueError(
                f"column {column.name!r} has a categorical dtype, but the model does not know its "
                "values: it was a number in the fit, or the model was fitted on codes"
            )
    frame = nw.from_native(X, eager_only=True)
    coded = [
        nw.new_series(c.name, _codes(c.to_list(), levels[j]), backend=frame.implementation)
        for j, c in enumerate(columns)
        if j in levels
    ]
    return frame.with_columns(coded).to_native() if coded else X


def _codes(values: Any, levels: list[Label]) -> Any:
    index = {level: code for code, level in enumerate(levels)}
    present = (v for v in set(values) if not (v is None or (isinstance(v, float) and np.isnan(v))))
    codes = {value: index.get(_level(value), np.nan) for value in present}
    return np.array([codes.get(value, np.nan) for value in values], dtype=np.float64)
