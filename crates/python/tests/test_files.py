"""`read_table`, against pandas."""

import io

import numpy as np
import pandas as pd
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


def test_a_model_takes_the_frame():
    read = read_table(io.BytesIO(b"kind,y\n" + b"a,1\nb,5\n" * 50))
    model = BoostingRegressor().fit(read[["kind"]], read["y"])
    np.testing.assert_allclose(model.predict(read[["kind"]]), read["y"], atol=1e-3)


def test_errors_name_their_cause(tmp_path):
    with pytest.raises(ValueError, match='line 3, column "x": "oops"'):
        read_table(io.BytesIO(b"x,y\n1,a\noops,b\n3,c\n"))
    with pytest.raises(ValueError, match="date_order"):
        read_table(io.BytesIO(b"x\n1\n"), date_order="today")
    with pytest.raises(FileNotFoundError):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(TypeError, match="binary"):
        read_table(io.StringIO("x\n1\n"))
    with pytest.raises(TypeError, match="skip_rows"):
        read_table(io.BytesIO(b"x\n1\n"), header=0)
