"""The rarer Python objects that a cell may be, reduced to the few that Rust reads, and back."""

import datetime
import decimal
import numbers
import sys
from collections.abc import Hashable
from typing import Any

import numpy as np

_MICROSECOND = datetime.timedelta(microseconds=1)
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)
_NANOS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9}
_NANOS |= {"D": 24 * _NANOS["h"], "W": 7 * 24 * _NANOS["h"]}


def ticks(times: Any) -> tuple[Any, int]:
    """NumPy's dates or durations as integers, and the nanoseconds in each."""
    unit, count = np.datetime_data(times.dtype)
    if unit in ("Y", "M") and times.dtype.kind == "m":
        raise ValueError("X has durations in months or years, which have no fixed length")
    if unit not in _NANOS:
        unit, count = "D" if unit in ("Y", "M") else "ns", 1
        times = times.astype(f"{times.dtype.kind}8[{unit}]")
    return times.view(np.int64), count * _NANOS[unit]


def plain(cell: Any) -> Any:
    """`cell` as None, a boolean, a number or a string, or as a tag and its content.

    The tags are "date" and "duration", with nanoseconds, and "interval", with left end and text.
    """
    pandas = sys.modules.get("pandas")
    if pandas is not None:
        if cell is pandas.NA or cell is pandas.NaT:
            return None
        if isinstance(cell, pandas.Interval):
            left = plain(cell.left)
            return "interval", (float(left[1] if isinstance(left, tuple) else left), text(cell))
        if isinstance(cell, pandas.Period):
            cell = cell.to_timestamp()
        if isinstance(cell, pandas.Timestamp | pandas.Timedelta):
            cell = cell.asm8
    if isinstance(cell, np.datetime64 | np.timedelta64):
        if np.isnat(cell):
            return None
        count, tick = ticks(cell)
        return "date" if cell.dtype.kind == "M" else "duration", int(count) * tick
    if isinstance(cell, np.bool_):
        return bool(cell)
    if isinstance(cell, numbers.Integral):
        return int(cell)
    if isinstance(cell, numbers.Real | decimal.Decimal):
        number: Any = cell
        is_whole = float(number).is_integer() and number == int(number)
        return int(number) if is_whole else float(number)
    if isinstance(cell, datetime.timedelta):
        return "duration", cell // _MICROSECOND * 1000
    if isinstance(cell, datetime.time):
        return "duration", plain(datetime.datetime.combine(_EPOCH, cell))[1]
    if isinstance(cell, datetime.date):
        if not isinstance(cell, datetime.datetime):
            cell = datetime.datetime.combine(cell, datetime.time())
        instant = cell if cell.tzinfo else cell.replace(tzinfo=datetime.timezone.utc)
        return "date", (instant - _EPOCH) // _MICROSECOND * 1000
    if isinstance(cell, complex) or not isinstance(cell, Hashable):
        raise TypeError(
            f"an argument must be a string, a date or a real number, not {type(cell).__name__!r}"
        )
    return str(cell)


def text(cell: Any) -> str:
    """The text by which Rust finds `cell` among a category's levels."""
    if hasattr(cell, "closed_left"):
        # pandas turns an interval's integer ends into floats once its column has a gap.
        opens, closes = "(["[cell.closed_left], ")]"[cell.closed_right]
        return f"{opens}{text(cell.left)}, {text(cell.right)}{closes}"
    is_whole = isinstance(cell, float | np.floating) and cell.is_integer()
    return str(int(cell) if is_whole else cell)


def restored(value: Any) -> Any:
    """The inverse of `plain`. Dates and durations are NumPy's, in microseconds if that is exact."""
    if not isinstance(value, tuple):
        return value
    tag, nanos = value
    kind: Any = np.datetime64 if tag == "date" else np.timedelta64
    return kind(nanos, "ns") if nanos % 1000 else kind(nanos // 1000, "us")


def of_number(number: float, held: str | None) -> Any:
    """The value that a model sees as `number`, in a column that `held` such values."""
    if held in ("dates", "durations"):
        return restored((held[:-1], 1000 * round(number * 1e6)))
    return bool(number) if held == "booleans" and number in (0, 1) else number


def is_missing(cell: Any) -> bool:
    """Whether `cell` is None, NaN, or pandas' NA or NaT."""
    value = None if cell is None else plain(cell)
    return value is None or value != value
