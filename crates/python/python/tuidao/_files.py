"""Reading a table from a file."""

from collections.abc import Iterable
from os import PathLike
from typing import Any, BinaryIO, Literal

import numpy as np

from tuidao import _tuidao
from tuidao._job import Runner

Names = str | Iterable[str]


def read_table(
    path: str | PathLike[str] | BinaryIO,
    *,
    sheet: str | int | None = None,
    header: bool | None = None,
    header_rows: int | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    skip_rows: int | None = None,
    fill_short_rows: bool = False,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    earliest_year: int | None = None,
    missing: Names = (),
    numbers: Names = (),
    dates: Names = (),
    categories: Names = (),
    drop: Names = (),
    keep: Names = (),
    n_jobs: int | None = None,
) -> Any:
    """Read delimited text, a workbook, or a Parquet file or folder as a pandas `DataFrame`.

    Numbers are `float64`, categories are categoricals, and dates are `datetime64[us]` in UTC with
    no time zone. Parquet's durations are `timedelta64[us]`. `path` may also be a binary file.

    A workbook is xlsx, xls or ods. `sheet` is a name or a number from 1, and by default the first
    visible sheet with values. Any file may be compressed with gzip, zstd or zip.

    Identifiers, free text and empty columns are left out unless `keep` names them.
    `frame.attrs["left_out"]` maps their names to the reasons, and `frame.attrs["account"]` says how
    the file and each column were read.

    What is not given is found from the file. Where the file leaves it open, or a column of numbers
    has a stray cell, a `ValueError` names the place and the keyword that settles it.

    `header_rows` counts the rows of the header, of which the first has the names. With
    `fill_short_rows`, any row may omit its last cells. Two-digit years stand for the 100 years from
    `earliest_year`.

    `missing` adds marks of a missing cell. `numbers`, `dates` and `categories` force the types of
    the columns that they name, and `drop` skips columns. Each takes one string or several.
    """
    import pandas as pd

    settings = read_settings(
        sheet=sheet,
        header=header,
        header_rows=header_rows,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        skip_rows=skip_rows,
        fill_short_rows=fill_short_rows,
        date_order=date_order,
        earliest_year=earliest_year,
        missing=missing,
        numbers=numbers,
        dates=dates,
        categories=categories,
        drop=drop,
        keep=keep,
    )
    read, n_rows, left_out, account = _tuidao.read_table(source_of(path), settings, Runner(n_jobs))

    columns = {}
    for name, column_type, levels, values in read:
        if column_type == "category":
            codes = np.nan_to_num(values, nan=-1).astype(np.int32)
            values = pd.Categorical.from_codes(codes, levels)
        elif column_type in ("date", "duration"):
            values = np.round(values * 1e6).astype("M8[us]" if column_type == "date" else "m8[us]")
        columns[name] = values
    frame = pd.DataFrame(columns, index=pd.RangeIndex(n_rows), copy=False)
    frame.attrs.update(left_out=dict(left_out), account=account)
    return frame


def source_of(path: Any) -> bytes | str | PathLike[str]:
    """`path` itself, or the content of a binary file."""
    source = path.read() if hasattr(path, "read") else path
    if not isinstance(source, str | PathLike | bytes) or (
        isinstance(source, str) and source is not path
    ):
        raise TypeError("path must be a path or a file that is open in binary mode")
    return source


def read_settings(**given: Any) -> dict[str, Any]:
    """All of `read_table`'s keywords for the reader, checked, with defaults where none is given."""
    defaults = {k: v for k, v in (read_table.__kwdefaults__ or {}).items() if k != "n_jobs"}
    if unknown := given.keys() - defaults.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    settings = defaults | given
    if not isinstance(settings["header"], bool | None):
        raise TypeError("header must be True, False or None; to skip lines, give skip_rows")
    for name in ["skip_rows", "header_rows"]:
        if (settings[name] or 0) < 0:
            raise ValueError(f"{name} must not be negative, but is {settings[name]}")
    for name in ["missing", "numbers", "dates", "categories", "drop", "keep"]:
        settings[name] = texts(settings[name])
    if settings["sheet"] is not None:
        settings["sheet"] = str(settings["sheet"])
    return settings


def texts(given: Names) -> list[str]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [str(item) for item in given] if several else [str(given)]
