"""Text, dates and gaps on a cluster give the model of one machine."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import tuidao
import tuidao.dask
from numpy.testing import assert_allclose, assert_array_equal

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        # Sorted, so that no partition has all levels, and one has no value at all.
        "text": np.repeat(["ant", "bee", "cat", None], 50),
        "day": pd.date_range("2024-01-01", periods=200).as_unit("s"),
        "wait": pd.to_timedelta(RNG.integers(0, 9, 200), unit="h"),
        "count": pd.array([None, *RNG.integers(0, 5, 199)], "Int64"),
        "flag": RNG.random(200) < 0.5,
    }
)
Y = np.repeat([0.0, 9.0, 3.0, 5.0], 50) + FRAME.flag + RNG.normal(size=200) / 10


@pytest.mark.parametrize("name", ["BoostingRegressor", "RandomForestRegressor"])
def test_trees_take_a_raw_frame(client, name):
    X, options = dd.from_pandas(FRAME, npartitions=4), {"n_estimators": 4, "random_state": 0}
    expected = getattr(tuidao, name)(**options).fit(FRAME, Y).predict(FRAME)
    model = getattr(tuidao.dask, name)(**options).fit(X, Y)
    assert_array_equal(model.predict(X).compute(), expected)
    assert_array_equal(model.predict(FRAME.astype({"day": "M8[ns]"})), expected)
    with pytest.raises(ValueError, match='"wait"'):
        model.predict(X.assign(wait=1.0)).compute()


def test_a_model_that_needs_numbers_names_the_column(client):
    with pytest.raises(ValueError, match=r'"text".*OneHotEncoder'):
        tuidao.dask.Ridge().fit(dd.from_pandas(FRAME, npartitions=4), Y)


def test_the_scaler_passes_gaps_that_only_some_partitions_have(client):
    frame, weights = FRAME.drop(columns="text"), np.arange(200) // 50 % 3
    for given in (None, weights):
        expected = tuidao.StandardScaler().fit(frame, sample_weight=given)
        found = tuidao.dask.StandardScaler().fit(dd.from_pandas(frame, npartitions=4), None, given)
        assert_allclose(found.transform(frame), expected.transform(frame), atol=1e-12)
        assert_array_equal(found.n_samples_seen_, expected.n_samples_seen_)
