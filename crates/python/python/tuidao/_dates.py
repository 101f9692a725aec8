"""Date columns of frames, as the seconds since 1970 in UTC that the command reads too.

NumPy's own conversion would give a date's ticks, whose length differs from frame to frame.
"""

from typing import Any

import narwhals as nw


def as_seconds(X: Any) -> Any:
    """`X` with numbers in place of any dates."""
    if not hasattr(X, "columns"):
        return X
    # Asking pandas first spares a frame of numbers the checks of narwhals, such as unique names.
    if all(
        getattr(dtype, "kind", "M") != "M" and "date" not in str(dtype)
        for dtype in getattr(X, "dtypes", ())
    ):
        return X
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return X
    dates = [c for c in frame.iter_columns() if c.dtype in (nw.Datetime, nw.Date)]
    seconds = [column.dt.timestamp("us") / 1e6 for column in dates]
    return frame.with_columns(seconds).to_native() if dates else X
