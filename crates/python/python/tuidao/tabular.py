"""What the `tuidao` command does: from a table to a report, and to scored rows with reasons.

`data` is a path, a binary file, or a pandas or polars frame, which is read as its CSV text would
be. Further keywords say how to read it, as in `read_table`: `sheet`, `drop`, `missing` and so on.
The other keywords are the command's options of the same names.
"""

import json
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from tuidao import _tuidao
from tuidao._files import Names, read_settings, source_of, texts
from tuidao._job import Runner

__all__ = ["DataWarning", "Result", "compare", "dbscan", "fit", "kmeans", "pca", "predict"]

Path = str | os.PathLike[str]
Task = Literal["classification", "regression"]


class DataWarning(UserWarning):
    """A reason to distrust a result, such as a column that gives the target away."""


@dataclass(frozen=True, repr=False)
class Result:
    """A fitted model with its report. It prints as the command's summary."""

    summary: str
    details: dict[str, Any]
    """What the command gives with `--json`."""
    html: str
    """The report, as one page that needs nothing else."""
    rows: Any = None
    """Each row's cluster or scores as a pandas frame, unless they were written to `out`."""
    _model: bytes = field(default=b"")

    @property
    def warnings(self) -> list[str]:
        """Reasons to distrust the result. Each was also raised as a `DataWarning`."""
        return list(self.details["warnings"])

    def save(self, path: Path) -> None:
        """Write the model, for `predict`, `tuidao.load` or the command."""
        _tuidao.write_file(path, self._model)

    def save_report(self, path: Path) -> None:
        """Write the HTML page."""
        _tuidao.write_file(path, self.html.encode())

    def __repr__(self) -> str:
        return self.summary


def fit(
    model: str,
    data: Any,
    target: str,
    *,
    settings: Mapping[str, Any] | None = None,
    balanced: bool = False,
    task: Task | None = None,
    positive: object = None,
    folds: int = 5,
    group_by: str | None = None,
    order_by: str | None = None,
    weight_by: str | None = None,
    exposure: str | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    **read: Any,
) -> Result:
    """Score a `model` such as "boosting" by cross-validation, and then fit it on all rows.

    `settings` holds parameters of the model's class, such as `{"max_depth": 4}`.
    """
    encoded = [(name, _as_json(value)) for name, value in (settings or {}).items()]
    given = dict(
        model=model,
        settings=encoded,
        balanced=balanced,
        target=target,
        task=task,
        positive=None if positive is None else str(positive),
        folds=folds,
        group_by=group_by,
        order_by=order_by,
        weight_by=weight_by,
        exposure=exposure,
        random_state=random_state,
    )
    return _result(_tuidao.tabular_fit(*_input(data, read), given, Runner(n_jobs)))


def compare(
    data: Any,
    target: str,
    *,
    task: Task | None = None,
    positive: object = None,
    folds: int = 5,
    group_by: str | None = None,
    order_by: str | None = None,
    weight_by: str | None = None,
    exposure: str | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    **read: Any,
) -> Result:
    """Rank every model that suits the task, and fit the winner on all rows."""
    given: dict[str, Any] = dict(
        model=None,
        settings=[],
        balanced=False,
        target=target,
        task=task,
        positive=None if positive is None else str(positive),
        folds=folds,
        group_by=group_by,
        order_by=order_by,
        weight_by=weight_by,
        exposure=exposure,
        random_state=random_state,
    )
    return _result(_tuidao.tabular_fit(*_input(data, read), given, Runner(n_jobs)))


def predict(
    model: Result | Path,
    data: Any,
    *,
    out: Path | None = None,
    proba: bool = False,
    threshold: float | None = None,
    explain: int = 0,
    contributions: bool = False,
    keep: Names = (),
    first_index: int | None = None,
    n_jobs: int | None = None,
    **read: Any,
) -> Any:
    """Predict each row of `data`, with a `Result` or any model file.

    The result is a pandas frame of the prediction, any probabilities, the identifiers and the
    columns to `keep` as text, and `explain` columns of reasons. With `out`, the rows are streamed
    to that .csv, .tsv, .xlsx or .parquet file instead, and the result is `None`.
    """
    if fixed := read.keys() & {"numbers", "dates", "categories", "drop"}:
        raise TypeError(f"{min(fixed)} does not apply, as the model says how to read its columns")
    _check_out(out, data, model)
    given = dict(
        proba=proba,
        threshold=threshold,
        explain=explain,
        contributions=contributions,
        keep=texts(keep),
        first_index=first_index,
        out=out,
    )
    saved = model._model if isinstance(model, Result) else model
    columns, unseen = _tuidao.tabular_predict(saved, *_input(data, read), given, Runner(n_jobs))
    for name, count in unseen:
        message = f"{count} row(s) have a new category in {name!r}, which counts as missing"
        warnings.warn(message, DataWarning, stacklevel=2)
    return _frame(columns)


def kmeans(data: Any, k: int | None = None, **options: Any) -> Result:
    """Group similar rows into `k` clusters, by default as many as the elbow curve shows.

    The `options` are `standardize`, `one_hot`, `label`, `keep`, `out`, `random_state` and `n_jobs`.
    """
    return _result(*_explore(data, {"method": "kmeans", "count": k}, **options))


def dbscan(
    data: Any, eps: float | None = None, min_samples: int | None = None, **options: Any
) -> Result:
    """Find clusters of any shape among noise. The `options` are those of `kmeans`."""
    method = {"method": "dbscan", "eps": eps, "min_samples": min_samples}
    return _result(*_explore(data, method, **options))


def pca(
    data: Any, components: int | None = None, variance: float | None = None, **options: Any
) -> Result:
    """Find so many `components`, or the fewest that hold the share `variance`, by default 0.9.

    The `options` are those of `kmeans`.
    """
    if components is not None and variance is not None:
        raise ValueError("give components or variance, not both")
    method = {"method": "pca", "count": components, "variance": variance}
    return _result(*_explore(data, method, **options))


def _explore(
    data: Any,
    method: Mapping[str, Any],
    *,
    standardize: bool = True,
    one_hot: bool = False,
    label: str | None = None,
    keep: Names = (),
    out: Path | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    **read: Any,
) -> tuple[tuple[str, str, str, bytes], Any]:
    _check_out(out, data)
    given = dict.fromkeys(["count", "eps", "min_samples", "variance"]) | dict(
        method,
        standardize=standardize,
        one_hot=one_hot,
        label=label,
        keep=texts(keep),
        out=out,
        random_state=random_state,
    )
    found, columns = _tuidao.tabular_explore(*_input(data, read), given, Runner(n_jobs))
    return found, _frame(columns)


def _input(data: Any, read: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    if not hasattr(data, "columns"):
        return source_of(data), read_settings(**read)
    text = data.write_csv() if hasattr(data, "write_csv") else data.to_csv(index=False)
    known = dict(header_rows=1, skip_rows=0, separator=",", encoding="utf-8")
    return text.encode(), read_settings(**known | read)


def _as_json(value: Any) -> str:
    return json.dumps(value, default=lambda array: array.tolist())


def _check_out(out: Path | None, *inputs: object) -> None:
    if out is None or not os.path.exists(out):
        return
    for given in inputs:
        path = given if isinstance(given, str | os.PathLike) else getattr(given, "name", None)
        if (
            isinstance(path, str | os.PathLike)
            and os.path.exists(path)
            and os.path.samefile(path, out)
        ):
            raise ValueError(f"out would overwrite the input {path}; name another file")


def _frame(columns: list[tuple[str, list[Any]]] | None) -> Any:
    if columns is None:
        return None
    import pandas as pd

    return pd.DataFrame(dict(columns))


def _result(found: tuple[str, str, str, bytes], rows: Any = None) -> Result:
    summary, details, html, model = found
    result = Result(summary, json.loads(details), html, rows, model)
    for warning in result.warnings:
        warnings.warn(warning, DataWarning, stacklevel=3)
    return result
