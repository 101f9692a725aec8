"""Reading a CSV file.

Results: `values`, one column after another, with each category as its place among the sorted names.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

from pathlib import Path

import numpy as np

from race.contender import Race
from race.make_data import MIXED_CATEGORIES, MIXED_INTEGERS
from race.quality import Metric
from race.row import Arrays, Input, Row


def write_csv(race: Race) -> dict[str, str]:
    """Write the input as pandas does, beside its array, unless the file is there."""
    import pandas as pd

    part = race.job["inputs"]["x"]
    path = Path(part["path"]).with_name(f"mixed_{part['rows']}.csv")
    if not path.exists():
        frame = pd.DataFrame(race["x"]).add_prefix("x")
        for name in frame.columns[MIXED_INTEGERS]:
            frame[name] = frame[name].astype(np.int64)
        for name in frame.columns[MIXED_CATEGORIES]:
            codes = frame[name].to_numpy(np.int64)
            names = [f"kind_{code:04}" for code in range(codes.max() + 1)]
            frame[name] = pd.Categorical.from_codes(codes, names)
        partial = path.with_suffix(".partial")
        frame.to_csv(partial, index=False)
        partial.replace(path)
    return {"path": str(path)}


def csv_pandas(race: Race) -> Arrays:
    import pandas as pd

    frame = race.time(lambda: pd.read_csv(race.settings["path"]))
    for name in frame.columns[MIXED_CATEGORIES]:
        frame[name] = pd.factorize(frame[name], sort=True)[0]
    return {"values": frame.to_numpy(np.float64).T.ravel()}


def csv_polars(race: Race) -> Arrays:
    import polars as pl

    frame = race.time(lambda: pl.read_csv(race.settings["path"]))
    places = pl.col(frame.columns[MIXED_CATEGORIES]).rank("dense") - 1
    return {"values": frame.with_columns(places).cast(pl.Float64).to_numpy().T.ravel()}


def quality(race: Race, result: Arrays) -> list[Metric]:
    """The cells that differ from those written by more than pandas' own rounding."""
    written = race["x"].T
    read = result["values"].reshape(written.shape)
    wrong = ~np.isclose(read, written, rtol=1e-9, atol=0, equal_nan=True)
    return [Metric("wrong cells", float(wrong.sum()), ".0f", limit=0)]


ROWS = [
    Row(
        name="csv",
        work="mixed, read from a CSV file",
        inputs={"x": Input("mixed_X")},
        settings={},
        peers={"polars": csv_polars, "pandas": csv_pandas},
        fastest="polars",
        target=1,
        quality=quality,
        derive=write_csv,
    ),
]
