"""Frames of pandas, polars and Arrow as they are: text, categories, dates, durations and gaps."""

import datetime
import decimal
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import tuidao
from conftest import outputs
from numpy.testing import assert_allclose, assert_array_equal

WORDS = np.array(["ant", "bee", "cat", "a word too long to be held inline"], dtype=object)
UNITS = ["s", "ms", "us", "ns"]
TICKS = dict(zip(UNITS, [1, 10**3, 10**6, 10**9], strict=True))


def cells(rng, n):
    """One table as lists with None for a gap, and the numbers that a model should see."""
    numbers = {name: rng.integers(0, 4, n).astype(float) for name in "fibtcdug"}
    for values in numbers.values():
        values[4:][rng.random(n - 4) < 0.15] = np.nan
        values[:4] = rng.permutation(4)
    numbers["b"] %= 2
    kinds = {
        "f": float,
        "i": int,
        "b": bool,
        "t": lambda k: sorted(WORDS)[int(k)],
        "c": lambda k: sorted(WORDS)[int(k)],
        "d": lambda k: 86_400 * int(k),
        "u": int,
        "g": lambda k: decimal.Decimal(int(k)) / 4,
    }
    table = {k: [None if np.isnan(v) else kinds[k](v) for v in numbers[k]] for k in numbers}
    return table, numbers | {"d": 86_400 * numbers["d"], "g": numbers["g"] / 4}


def as_arrow(table, rng):
    """The table in types, resolutions, orders of levels and chunks that are drawn at random."""
    unit, zone = rng.choice(UNITS), rng.choice([None, "UTC", "Asia/Tokyo"])
    types = {
        "f": rng.choice([pa.float64(), pa.float32()]),
        "i": rng.choice([pa.int8(), pa.uint16(), pa.int64()]),
        "b": pa.bool_(),
        "t": rng.choice([pa.string(), pa.large_string()]),
        "d": pa.timestamp(unit, zone),
        "u": pa.duration(unit),
        "g": pa.decimal128(6, 2),
    }

    def chunk(start, stop):
        part = {name: values[start:stop] for name, values in table.items()}
        for name in "du":
            part[name] = [None if v is None else v * TICKS[unit] for v in part[name]]
        levels = [*rng.permutation(WORDS), "unused"]
        codes = pa.array([None if v is None else levels.index(v) for v in part["c"]], pa.int8())
        category = pa.DictionaryArray.from_arrays(codes, levels)
        return pa.table(
            {k: category if k == "c" else pa.array(v, types[k]) for k, v in part.items()}
        )

    cuts = [0, *sorted(rng.integers(0, len(table["f"]), 3)), None]
    return pa.concat_tables(map(chunk, cuts, cuts[1:]))


def forms(table, rng):
    arrow = [as_arrow(table, rng) for _ in range(5)]
    nullable = {pa.int8(): pd.Int8Dtype(), pa.bool_(): pd.BooleanDtype()}
    return [
        arrow[0],
        pl.from_arrow(arrow[1], rechunk=False),
        arrow[2].to_pandas(),
        arrow[3].to_pandas(types_mapper=pd.ArrowDtype),
        arrow[4].to_pandas(types_mapper=nullable.get),
        as_arrow(table, rng).to_pandas().astype(object),
    ]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("cls", [tuidao.BoostingRegressor, tuidao.RandomForestRegressor])
def test_one_table_in_any_form_gives_the_bits_of_its_numbers(cls, seed):
    rng = np.random.default_rng(seed)
    table, numbers = cells(rng, int(rng.choice([9, 60, 5000])))
    X = np.column_stack(list(numbers.values()))
    y = np.nan_to_num(X % 7).sum(axis=1) + rng.normal(size=len(X))
    marked = (
        {"feature_types": "qqqccqqq"}
        if cls is tuidao.BoostingRegressor
        else {"categorical_features": [3, 4]}
    )
    expected = cls(n_estimators=3, random_state=0, **marked).fit(X, y).predict(X)
    for fitted_on in forms(table, rng):
        model = cls(n_estimators=3, random_state=0).fit(fitted_on, y)
        for later in forms(table, rng) if len(X) < 100 else [fitted_on]:
            assert_array_equal(model.predict(later), expected)
            assert_array_equal(model.predict(later[5:6]), expected[5:6])


def test_every_model_gives_the_same_bits_for_numbers_in_any_frame(case):
    estimator, X, y = case
    X = (X * 100).round().astype({X.columns[0]: int, X.columns[1]: "float32"})
    expected = outputs(estimator.fit(X, y), X)
    for frame in (
        pa.table(X),
        pl.concat([pl.from_pandas(X[:7]), pl.from_pandas(X[7:])], rechunk=False),
    ):
        assert_array_equal(outputs(estimator.fit(frame, y), frame), expected)
    assert_allclose(
        outputs(estimator.fit(X.to_numpy(float), y), X.to_numpy(float)), expected, 1e-6, 1e-9
    )


def test_an_empty_batch_gives_no_predictions(case):
    estimator, X, y = case
    shape = (0, *outputs(estimator.fit(X, y), X).shape[1:])
    for rows in (X[:0], pl.from_pandas(X[:0]), pa.table(X).slice(0, 0), []):
        assert outputs(estimator, rows).shape == shape


def column(values, dtype=None):
    return pd.DataFrame({"c": pd.Series(values, dtype=dtype)})


def tree(frame):
    """A model that predicts the place of a row's value in `frame`."""
    return tuidao.DecisionTreeRegressor().fit(frame, range(len(frame)))


DAYS = pd.date_range("2020-01-01", periods=3)
HOURS = pd.to_timedelta([1, 2, 3], unit="h")
EXACT = [
    (column([10, 20, 30], "category"), column(["10", "20", "30.0"])),
    (column([10, 20, 30], "category"), column([10.0, 20.0, 30.0])),
    (column([0.5, 1e-7, 2.0], "category"), column(["0.5", "1e-07", "2"])),
    (column([0.1, 0.2, 0.7], "float32").astype("category"), column([0.1, 0.2, 0.7])),
    (column([0.1, 0.2, 0.7], "category"), column([0.1, 0.2, 0.7], "float32")),
    (column(["02134", "10001", "94110"]), column([2134, 10001, 94110])),
    (column(["month-to-month", "No", "two"]), column(["month-to-month ", "no", "Two"])),
    (column(["False", "True", "unknown"]), column([False, True])),
    (column([2**60, 2**60 + 1], "category"), pl.DataFrame({"c": [2**60, 2**60 + 1]})),
    (column(DAYS, "category"), column(DAYS.as_unit("s"))),
    (column(DAYS, "category"), column(DAYS.date)),
    (column(DAYS, "category"), column(DAYS.astype(str))),
    (column(DAYS), column(DAYS.tz_localize("UTC").tz_convert("America/Lima"))),
    (column(DAYS), column(DAYS.to_period("D"))),
    (column(DAYS.astype(str)), pl.DataFrame({"c": list(DAYS.date)})),
    (column(HOURS), column(HOURS.astype(str))),
    (column(HOURS), column(HOURS.to_pytimedelta(), object)),
    (column(HOURS), pl.DataFrame({"c": [datetime.time(hour) for hour in (1, 2, 3)]})),
    (column([1.5, 2.5, np.nan]), column(["1.5", "2.5", " "])),
    (column([False, True]), column([0, 1])),
    (column(["a", None]), column(["a", "unseen"])),
    (column([None, "a"]), column([np.nan])),
    (column([None, "a"]), pl.DataFrame({"c": [None]})),
    (
        column(pd.cut([1, 7, 15], [0, 5, 10, 100])),
        column(pd.cut([1, 7], [0, 5, 10, 100])).astype(str),
    ),
]


@pytest.mark.parametrize(("fitted", "later"), EXACT)
def test_a_later_value_is_converted_exactly(fitted, later, tmp_path):
    tree(fitted).save(tmp_path / "model")
    for model in (tuidao.load(tmp_path / "model"), pickle.loads(pickle.dumps(tree(fitted)))):
        assert_array_equal(model.predict(later), range(len(later)))


@pytest.mark.parametrize(
    ("fitted", "later"),
    [
        (column([10, 20, 30], "category"), column([0, 1, 2], "int8")),
        (column([1, 2, 3], "category"), column([0, 1, 2])),
        (column([10, 20, 30], "category"), column(["10", "ten"])),
        (column([10, 20, 30], "category"), column(DAYS)),
        (column(["a", "b"]), column([0])),
        (column(["a", "b"]), column([True])),
        (column(["010", "10"]), column([10])),
        (column(DAYS), column(DAYS.asi8)),
        (column(DAYS), column(HOURS)),
        (column(DAYS), column(["01/02/2020"])),
        (column(HOURS), column([3600.0])),
        (column([1.5, 2.5]), column(HOURS)),
        (column([1.5, 2.5]), column(DAYS)),
        (column([1.5, 2.5]), column(["high"])),
        (column([False, True]), column([2])),
        (column([1.5, 2.5]), pl.DataFrame({"c": [[1.5]]})),
    ],
)
def test_a_column_of_another_type_is_refused_by_name(fitted, later):
    with pytest.raises(ValueError, match='"c"'):
        tree(fitted).predict(later)


@pytest.mark.parametrize("kind", ["M8", "m8"])
def test_numpy_times_are_seconds_in_any_resolution(kind):
    days = np.array([0, 1, 2, 7]).astype(f"{kind}[D]")[:, None]
    model = tuidao.LinearRegression().fit(days, [0, 1, 2, 7])
    assert_allclose(model.coef_, [1 / 86_400])
    for unit in ("h", "s", "10ms", "ns"):
        assert_allclose(model.predict(days.astype(f"{kind}[{unit}]")), [0, 1, 2, 7], atol=1e-9)
    with pytest.raises(ValueError, match="was fitted on d"):
        model.predict(days.astype(np.int64))
    days[1] = "NaT"
    assert tuidao.SimpleImputer().fit_transform(days)[1, 0] == 3 * 86_400
    with pytest.raises(ValueError, match="y holds dates or durations"):
        tuidao.Ridge().fit([[0], [1]], days[2:, 0])


@pytest.mark.parametrize("labels", [[2019, 2020, 2021], [0, 1, 2], ["a", 1, ("b", 2)], DAYS])
def test_labels_of_any_type_are_checked(labels, tmp_path):
    frame = pd.DataFrame(np.eye(3), columns=labels)
    models = [tuidao.LinearRegression().fit(frame, [1, 2, 3])]
    if list(labels) != [0, 1, 2]:
        models[0].save(tmp_path / "model")
        models.append(tuidao.load(tmp_path / "model"))
    for model in models:
        assert_allclose(model.predict(frame), [1, 2, 3])
        with pytest.raises(ValueError, match="column 0 is"):
            model.predict(frame.iloc[:, ::-1])


@pytest.mark.parametrize("cls", [tuidao.Ridge, tuidao.KMeans, tuidao.PCA, tuidao.StandardScaler])
@pytest.mark.parametrize("dtype", [object, "category"])
def test_a_model_that_needs_numbers_names_the_column_and_the_encoder(cls, dtype):
    frame = pd.DataFrame({"age": range(12), "sex": pd.Series(["Female", "Male"] * 6, dtype=dtype)})
    with pytest.raises(ValueError, match=r'"sex".*OneHotEncoder'):
        cls().fit(frame, range(12))


def test_an_object_that_is_no_value_is_named():
    with pytest.raises(TypeError, match=r"column 'c'.*'list'"):
        tree(column([[1], [2]]))


def test_validation_rows_and_further_rounds_are_read_by_the_first_levels():
    frame, y = column(list("abcd") * 20), np.tile([0.0, 5.0, 1.0, 9.0], 20)
    some = frame.c > "b"
    model = tuidao.BoostingRegressor(n_estimators=40)
    model.fit(frame, y, eval_set=[(pl.from_pandas(frame[some]), y[some])])
    assert model.evals_result()["validation_0"]["rmse"][-1] < 0.01
    more = tuidao.BoostingRegressor(n_estimators=5).fit(frame[some], y[some], xgb_model=model)
    assert_allclose(more.predict(frame), y, atol=0.01)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_fit_copies_no_numbers_of_a_polars_frame():
    program = """
import numpy as np, polars as pl, tuidao
def peak():
    return 1024 * next(int(row.split()[1]) for row in open("/proc/self/status") if "VmHWM" in row)
rows = pl.int_range(500_000, eager=True)
floats = rows.cast(pl.Float64)
kinds = [rows, floats, rows.cast(pl.Float32), floats.set(rows == 3, None)]
frame = pl.DataFrame({str(j): kinds[j % 4] + j for j in range(40)})
tuidao.StandardScaler(n_jobs=1).fit(frame[:9000])
open("/proc/self/clear_refs", "w").write("5")
before = peak()
tuidao.StandardScaler(n_jobs=1).fit(frame.drop([str(j) for j in range(3, 40, 4)]))
tuidao.MinMaxScaler(n_jobs=1).fit(frame)
print((peak() - before) / frame.estimated_size())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert float(done.stdout) < 0.15


@pytest.mark.parametrize("dtype", [float, int])
def test_a_masked_value_is_a_gap(dtype):
    X = np.ma.masked_equal(np.array([[1], [2], [-999]], dtype), -999)
    assert_array_equal(tuidao.SimpleImputer().fit_transform(X), [[1], [2], [1.5]])
    with pytest.raises(ValueError, match="NaN"):
        tuidao.Ridge().fit(X, [1, 2, 3])


def test_a_lazy_frame_is_told_to_be_collected():
    with pytest.raises(TypeError, match="collect"):
        tuidao.Ridge().fit(pl.LazyFrame({"c": [1, 2]}), [1, 2])
