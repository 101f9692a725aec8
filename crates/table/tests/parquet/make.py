"""Writes the Parquet files beside it, with pandas, polars and pyarrow."""

import datetime as dt
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent
COLUMNS = {
    "count": [3, None, -7, 12],
    "size": [1.5, 2.25, None, -0.125],
    "price": [Decimal("1.10"), Decimal("-20.05"), None, Decimal("1234.00")],
    "ok": [True, False, None, True],
    "city": ["北京", "Köln", None, "北京"],
    "day": [dt.date(2024, 2, 29), None, dt.date(1969, 12, 31), dt.date(1970, 1, 2)],
    "at": [dt.datetime(2024, 2, 29, 12, 0, 0, 500_000), None, dt.datetime(1970, 1, 1), None],
}

frame = pd.DataFrame(COLUMNS, index=[7, 3, 9, 4]).astype({"city": "category"})
frame["at"] = frame["at"].dt.tz_localize("UTC").dt.tz_convert("Asia/Shanghai").dt.as_unit("ns")
frame["grade"] = pd.Categorical([10, 2, 2, 10])
frame.to_parquet(HERE / "pandas.parquet", compression="snappy")

polars = pl.DataFrame(COLUMNS).with_columns(pl.col("city").cast(pl.Categorical))
polars.write_parquet(HERE / "polars.parquet", compression="zstd")

plain = pa.table(COLUMNS)
pq.write_table(
    plain,
    HERE / "old.parquet",
    compression="gzip",
    row_group_size=3,
    use_deprecated_int96_timestamps=True,
    store_schema=False,
)
extras = {
    "half": pa.array(np.array([0.5, 1, 2, -3], np.float16)),
    "unsigned": pa.array([1, 2, 3, 4_000_000_000], pa.uint32()),
    "long": pa.array([2**64 - 1, 2**64 - 2, 2**64 - 1, 2**64 - 2], pa.uint64()),
    "wide": pa.array([Decimal(-(10**40)), 1, 2, 3], pa.decimal256(50, 2)),
    "clock": [dt.time(0, 1), dt.time(1), None, dt.time(0)],
    "digits": ["10", "20", "10", "30"],
    "written": ["1.5", "?", "2", "3"],
    "tags": [["a"], [], None, ["b", "c"]],
    "blob": [b"\xff", b"", None, b"x"],
    "nothing": pa.nulls(4),
}
pq.write_table(
    pa.table(COLUMNS | extras),
    HERE / "new.parquet",
    compression="none",
    data_page_version="2.0",
    use_dictionary=["digits"],
    column_encoding={
        "count": "DELTA_BINARY_PACKED",
        "size": "BYTE_STREAM_SPLIT",
        "city": "DELTA_BYTE_ARRAY",
        "written": "DELTA_LENGTH_BYTE_ARRAY",
    },
    store_decimal_as_integer=True,
    store_schema=False,
    write_statistics=False,
)
pq.write_table(plain.select(["size"]), HERE / "lz4.parquet", compression="lz4")
pq.write_table(plain.select(["size"]), HERE / "brotli.parquet", compression="brotli")

declared = pl.DataFrame(
    {
        "version": pl.Series(["1.1", "1.10", "2.0", "2"], dtype=pl.Categorical),
        "word": pl.Series(["yes", "Yes", "NA", None], dtype=pl.Enum(["yes", "Yes", "NA"])),
        "wait": pl.Series([3_600_000, 500, None, -1_000], dtype=pl.Duration("ms")),
    }
)
declared.write_parquet(HERE / "declared.parquet")
