"""`tuidao.tabular`, against pandas, scikit-learn and the estimators themselves."""

import gzip
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest
import tuidao
from scipy.special import logit
from sklearn.decomposition import PCA
from sklearn.inspection import partial_dependence
from sklearn.pipeline import make_pipeline
from tuidao import tabular


@pytest.fixture(scope="module")
def customers() -> pd.DataFrame:
    r = np.random.default_rng(0)
    months, plan = r.integers(1, 60, 400), r.choice(["basic", "plus", "pro"], 400)
    score = 1 - months / 15 + 1.5 * (plan == "basic") + r.logistic(size=400)
    return pd.DataFrame(
        {
            "customer": [f"{7 * i:06}" for i in range(400)],
            "months": months,
            "plan": plan,
            "calls": r.poisson(3, 400),
            "left": np.where(score > 0, "yes", "no"),
        }
    )


def test_every_form_of_a_table_gives_one_result(customers: pd.DataFrame, tmp_path: Path) -> None:
    customers.to_csv(tmp_path / "a.csv", index=False)
    customers.to_csv(tmp_path / "a.zip", index=False)
    (tmp_path / "a.gz").write_bytes(gzip.compress((tmp_path / "a.csv").read_bytes()))
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        customers[:3].to_excel(book, sheet_name="Sample")
        customers.to_excel(book, sheet_name="All", index=False, startrow=2, startcol=1)
    expected = tabular.fit("logistic", customers, "left").details
    for name in ["a.csv", "a.zip", "a.gz"]:
        assert tabular.fit("logistic", tmp_path / name, "left").details == expected
    assert tabular.fit("logistic", tmp_path / "a.xlsx", "left", sheet="all").details == expected
    frame = tuidao.read_table(tmp_path / "a.xlsx", sheet=2)
    pd.testing.assert_frame_equal(frame, tuidao.read_table(tmp_path / "a.csv"))


def test_scored_rows_are_the_same_in_every_format(customers: pd.DataFrame, tmp_path: Path) -> None:
    result = tabular.fit("boosting", customers, "left", settings={"n_estimators": 10})
    options = dict(proba=True, explain=2, threshold=0.3, keep=["left"], contributions=True)
    rows = tabular.predict(result, customers, **options)
    assert list(rows)[:7] == [
        "left",
        "p(no)",
        "p(yes)",
        "customer",
        "left (input)",
        "reason 1",
        "reason 2",
    ]
    assert list(rows["customer"]) == list(customers["customer"])
    assert list(rows["left"] == "yes") == list(rows["p(yes)"] >= 0.3)
    parts = rows.filter(like="contribution(")
    np.testing.assert_allclose(rows["base"] + parts.sum(axis=1), logit(rows["p(yes)"]), atol=1e-9)
    assert list(parts.abs().idxmax(axis=1).str[13:-1]) == list(rows["reason 1"].str.split().str[0])

    readers = {
        "csv": lambda path: pd.read_csv(path, dtype={"customer": str}),
        "xlsx": lambda path: pd.read_excel(path, dtype={"customer": object}),
        "parquet": lambda path: pq.read_table(path).to_pandas(),
    }
    for extension, read in readers.items():
        tabular.predict(result, customers, out=tmp_path / f"out.{extension}", **options)
        pd.testing.assert_frame_equal(read(tmp_path / f"out.{extension}"), rows, check_dtype=False)
    with pytest.raises(ValueError, match="overwrite"):
        tabular.predict(result, tmp_path / "out.csv", out=tmp_path / "out.csv")


def test_a_workbook_has_text_as_text_and_amounts_as_numbers(tmp_path: Path) -> None:
    frame = pd.DataFrame({"id": ["007", "=1+1", "a", "b"], "fee": ["1.50", "2", "0.25", "7.0"]})
    tabular.kmeans(frame, 2, keep="fee", drop="id", out=tmp_path / "out.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.rows)[1:3]
    assert [(row[1].value, row[1].data_type) for row in rows] == [("007", "s"), ("=1+1", "s")]
    assert [(row[2].value, row[2].number_format) for row in rows] == [(1.5, "0.00"), (2, "General")]


def test_effects_are_partial_dependence(customers: pd.DataFrame, tmp_path: Path) -> None:
    x = customers[["months", "calls"]].astype(float)
    result = tabular.fit("logistic", x.assign(left=customers["left"]), "left")
    result.save(tmp_path / "model")
    effect = result.details["effects"][0]
    peer = partial_dependence(
        tuidao.load(tmp_path / "model"), x, ["months"], custom_values={"months": effect["values"]}
    )
    np.testing.assert_allclose(effect["predictions"], peer["average"][0], rtol=1e-9)
    assert "the chance of left = yes falls" in result.html


def test_a_linear_model_of_python_is_explained_from_the_mean(
    customers: pd.DataFrame, tmp_path: Path
) -> None:
    x = customers[["months", "calls"]] + 2000.0
    model = tuidao.Ridge().fit(x, customers["left"] == "yes")
    model.save(tmp_path / "model")
    rows = tabular.predict(tmp_path / "model", x, contributions=True)
    np.testing.assert_allclose(rows.iloc[:, 2:], (x - x.mean()) * model.coef_, atol=1e-10)
    np.testing.assert_allclose(rows["base"], (customers["left"] == "yes").mean())


def test_a_leak_is_a_warning_in_python_s_terms(customers: pd.DataFrame) -> None:
    leaky = customers.assign(closed=customers["left"] == "yes")
    with pytest.warns(tabular.DataWarning, match='drop="closed"'):
        result = tabular.compare(leaky, "left")
    assert result.details["winner"] in str(result) and len(result.warnings) == 1
    assert tabular.fit("tree", leaky, "left", drop="closed").warnings == []


def test_clusters_and_components_keep_their_rows(customers: pd.DataFrame) -> None:
    found = tabular.kmeans(customers, 3, label="left", keep="plan")
    assert list(found.rows) == ["cluster", "customer", "plan"]
    shares = pd.crosstab(found.rows["cluster"], customers["left"], normalize="index")
    np.testing.assert_allclose(found.details["label"]["shares"], shares)
    assert list(tabular.dbscan(customers, eps=0.5).rows["customer"]) == list(customers["customer"])
    peer = make_pipeline(tuidao.StandardScaler(), PCA(1)).fit_transform(
        customers[["months", "calls"]]
    )
    np.testing.assert_allclose(
        tabular.pca(customers, 1).rows["PC1"].abs(), abs(peer[:, 0]), atol=1e-9
    )


def test_exposure_multiplies_the_rate() -> None:
    years = np.tile([0.5, 1, 2, 4], 25)
    frame = pd.DataFrame({"zone": np.repeat(["a", "b"], 50), "years": years})
    frame["claims"] = np.random.default_rng(0).poisson(years * np.repeat([1, 4], 50))
    result = tabular.fit("poisson", frame, "claims", exposure="years", settings={"alpha": 0})
    sums = frame.groupby("zone")[["claims", "years"]].transform("sum")
    expected = years * sums["claims"] / sums["years"]
    np.testing.assert_allclose(tabular.predict(result, frame)["claims"], expected, rtol=1e-6)
