"""`read_table`, against pandas."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal
from tuidao import BoostingRegressor
from tuidao._files import read_table


@pytest.fixture(scope="module")
def frame():
    rng, rows = np.random.default_rng(0), 30_000
    seconds = pd.to_timedelta(rng.integers(-(10**9), 10**9, rows), unit="s")
    frame = pd.DataFrame(
        {
            "size": rng.standard_normal(rows) * 10.0 ** rng.integers(-30, 30, rows),
            "count": rng.integers(-500, 500, rows).astype(float),
            "城市": pd.Categorical(rng.choice(["北京", "上海, 浦东", 'a "b"', "c\nd"], rows)),
            "when": (pd.Timestamp("2000-01-01") + seconds).as_unit("us"),
        }
    )
    frame = frame.mask(rng.random(frame.shape) < 0.05)
    frame["ok"] = pd.Categorical(rng.random(rows) < 0.5)
    return frame


@pytest.mark.parametrize(
    "style",
    [
        {},
        {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M:%S", "encoding": "gbk"},
        {"sep": "\t", "encoding": "utf-16", "na_rep": "NA", "lineterminator": "\r\n"},
        {"quoting": 1, "date_format": "%m/%d/%Y %I:%M:%S %p", "encoding": "utf-8-sig"},
    ],
)
def test_text_that_pandas_wrote_comes_back_exactly(frame, style, tmp_path):
    frame.to_csv(tmp_path / "t.csv", **style)
    read = read_table(tmp_path / "t.csv")
    assert_frame_equal(read, frame, check_exact=True)
    assert list(read.attrs["left_out"]) == ["column 1"]


def test_parquet_comes_back_exactly(frame, tmp_path):
    pytest.importorskip("pyarrow")
    shuffled = frame.sample(frac=1, random_state=0)
    shuffled.to_parquet(tmp_path / "t.parquet", row_group_size=7_000, data_page_size=4_096)
    read = read_table(str(tmp_path / "t.parquet"), n_jobs=2)
    assert_frame_equal(read, shuffled.reset_index(drop=True), check_exact=True)


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_delta_coded_strings_come_back(frame, encoding, version, tmp_path):
    pytest.importorskip("pyarrow")
    cities = frame[["城市"]]
    cities.astype(object).to_parquet(
        tmp_path / "t.parquet",
        use_dictionary=False,
        column_encoding=encoding,
        data_page_version=version,
        data_page_size=4_096,
    )
    assert_frame_equal(read_table(tmp_path / "t.parquet"), cities)


def test_every_keyword_is_heard():
    text = "a:b\n1.234:01/02/2024:007:2:x:19700102::é\n-9:02/02/2024:010:10:y:19700103::é\n"
    read = read_table(
        io.BytesIO(text.encode("macintosh")),
        header=False,
        separator=":",
        decimal=",",
        encoding="macintosh",
        skip_rows=1,
        date_order="mdy",
        missing=[-9],
        numbers="3",
        categories=["4"],
        drop="5",
        dates="6",
        keep="7",
    )
    expected = {
        "1": [1234, np.nan],
        "2": pd.to_datetime(["2024-01-02", "2024-02-02"]).as_unit("us"),
        "3": [7.0, 10.0],
        "4": pd.Categorical([2, 10]),
        "6": pd.to_datetime(["1970-01-02", "1970-01-03"]).as_unit("us"),
        "7": [np.nan, np.nan],
        "8": pd.Categorical(["é", "é"]),
    }
    assert_frame_equal(read, pd.DataFrame(expected))
    assert "no header" in read.attrs["account"]


def test_the_keywords_that_errors_name_settle_them():
    text = b"born,kind,note\nday,Response,Response\n" + b"14/03/55,a,x\n15/03/56,b,y\n" * 9
    text += b"16/03/57,a\n"
    given = {}
    for name, value in [("fill_short_rows", True), ("header_rows", 2), ("earliest_year", 1930)]:
        with pytest.raises(ValueError, match=f"{name}={value}") as error:
            read_table(io.BytesIO(text), **given)
        assert "--" not in str(error.value)
        given[name] = value
    assert list(read_table(io.BytesIO(text), **given)["born"].dt.year[-3:]) == [1955, 1956, 1957]
    account = read_table(io.BytesIO(b"zip\n007\n010\n")).attrs["account"]
    assert 'numbers="zip"' in account


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_parquet_durations_keep_their_length(unit, tmp_path):
    pytest.importorskip("pyarrow")
    waits = pd.Series(pd.to_timedelta([3600, None, -2], unit="s")).astype(f"m8[{unit}]")
    pd.DataFrame({"wait": waits}).to_parquet(tmp_path / "t")
    np.testing.assert_array_equal(read_table(tmp_path / "t")["wait"], waits)


@pytest.mark.parametrize(
    ("index", "stays"),
    [
        (pd.Index(list("aabbcc")), False),
        (pd.date_range("2024-01-01", periods=6), False),
        (pd.Index([5, 9, 2, 7, 1, 3], name="__null_dask_index__"), False),
        (pd.Index([5, 9, 2, 7, 1, 3], name="customer"), False),
        (pd.Index([1, 1, 2, 2, 3, 3], name="shop"), True),
        (pd.date_range("2024-01-01", periods=6, name="day"), True),
    ],
)
def test_a_parquet_index_that_only_labels_rows_is_left_out(index, stays, tmp_path):
    pytest.importorskip("pyarrow")
    pd.DataFrame({"x": np.arange(6) / 2}, index=index).to_parquet(tmp_path / "t")
    assert list(read_table(tmp_path / "t")) == (["x", index.name] if stays else ["x"])


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_table_beyond_the_memory_is_an_exception(tmp_path):
    (tmp_path / "t.csv").write_text("a,b,c,d\n" + "x,y,x,y\n" * 8_000_000)  # 256 MB as floats
    program = """
import io, resource, sys
from tuidao import read_table
read_table(io.BytesIO(b"a\\n1\\n"), n_jobs=1)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (150 << 20),) * 2)
try:
    read_table(sys.argv[1], n_jobs=1)
except MemoryError:
    sys.exit(3)
"""
    done = subprocess.run([sys.executable, "-c", program, tmp_path / "t.csv"], check=False)
    assert done.returncode == 3


def test_a_model_takes_the_frame():
    read = read_table(io.BytesIO(b"kind,y\n" + b"a,1\nb,5\n" * 50))
    model = BoostingRegressor().fit(read[["kind"]], read["y"])
    np.testing.assert_allclose(model.predict(read[["kind"]]), read["y"], atol=1e-3)


def test_errors_name_their_cause(tmp_path):
    with pytest.raises(ValueError, match='"oops" is not a number at line 3, column "x"'):
        read_table(io.BytesIO(b"x,y\n1,a\noops,b\n3,c\n"))
    with pytest.raises(ValueError, match="date_order"):
        read_table(io.BytesIO(b"x\n1\n"), date_order="today")
    with pytest.raises(FileNotFoundError):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(TypeError, match="binary"):
        read_table(io.StringIO("x\n1\n"))
    with pytest.raises(TypeError, match="skip_rows"):
        read_table(io.BytesIO(b"x\n1\n"), header=0)


SALES = pd.DataFrame(
    {
        "amount": np.arange(24) / 4,
        "wait": pd.to_timedelta(np.arange(24), unit="m").as_unit("us"),
        "year": np.repeat([2023, 2024], 12),
        "city": np.tile(["São Paulo", "a/b = c", None], 8),
    }
)


@pytest.mark.parametrize("writer", ["pandas", "polars", "plain"])
def test_a_parquet_folder_is_one_table(writer, tmp_path):
    if writer == "pandas":
        SALES.to_parquet(tmp_path, partition_cols=["year", "city"])
    elif writer == "polars":
        pl.from_pandas(SALES).write_parquet(tmp_path, partition_by=["year", "city"])
    else:
        for part in range(12):
            columns = SALES.columns[::-1] if part % 2 else SALES.columns
            SALES[columns][2 * part :][:2].to_parquet(tmp_path / f"part.{part}.parquet")
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / ".part.0.parquet.crc").write_text("not data")
    found = read_table(tmp_path)
    found = found if writer == "plain" else found.sort_values("amount", ignore_index=True)
    expected = SALES.astype({"year": float, "city": "category"})
    pd.testing.assert_frame_equal(found, expected, check_categorical=False)


def test_a_folder_that_is_not_one_table_is_refused(tmp_path):
    with pytest.raises(ValueError, match="no Parquet files"):
        read_table(tmp_path)
    SALES.to_parquet(tmp_path / "a.parquet")
    others = {
        '"city" is absent': SALES.drop(columns="city"),
        '"more" is not in the first': SALES.assign(more=1),
        '"wait" has another type': SALES.assign(wait=1),
    }
    for problem, other in others.items():
        other.to_parquet(tmp_path / "b.parquet")
        with pytest.raises(ValueError, match=f"b.parquet: .*{problem}"):
            read_table(tmp_path)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(ValueError, match="Delta"):
        read_table(tmp_path)
