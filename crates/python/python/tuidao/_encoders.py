"""The one-hot and the ordinal encoder.

Rust finds the categories of a column of numbers. Any other column is first coded by its levels.
"""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from tuidao import _categories, _tuidao
from tuidao._dates import as_seconds
from tuidao._job import FEATURES, Floats, Job, Label, Table
from tuidao._parameters import unsupported
from tuidao._preparing import Step
from tuidao._tuidao import Model


def _is_exact_float(value: Any) -> bool:
    return isinstance(value, Real) and (not isinstance(value, Integral) or abs(int(value)) <= 2**53)


class _Encoder(Step):
    handle_unknown: str
    categories_: list[NDArray[Any]]

    def transform(self, X: ArrayLike) -> Floats:
        """The encoded rows."""
        model, table, runner = self._fitted(), self._table(X), self._runner()
        if self.handle_unknown == "error":
            _tuidao.check_known(model, table, runner)
        return model.outputs(table, runner)

    def inverse_transform(self, X: ArrayLike) -> NDArray[Any]:
        """The rows that have this encoding, with NaN for an unknown or infrequent category."""
        restored = self._restore(X)
        if not self._levels:
            return restored
        return np.column_stack(
            [self._decoded(j, own).astype(object) for j, own in enumerate(restored.T)]
        )

    def _given(self, column: int) -> list[Any]:
        """The categories that the user lists for a column."""
        return []

    def _cells(self, X: Any, reset: bool) -> NDArray[Any]:
        # NumPy would turn the numbers of a mixed list into text.
        dtype = object if isinstance(X, list | tuple) else None
        return validate_data(self, as_seconds(X), reset=reset, dtype=dtype, ensure_all_finite=False)

    def _encoded(self, X: Any) -> Any:
        return X

    def _coded(self, cells: NDArray[Any]) -> NDArray[Any]:
        if self._levels or cells.dtype == object:
            cells = cells.astype(object)
            cells[np.vectorize(_categories.is_missing, otypes=[bool])(cells)] = np.nan
        for j, levels in self._levels.items():
            cells[:, j] = _categories.codes(cells[:, j], levels, unseen=len(levels))
        return check_array(cells, **FEATURES)

    def _decoded(self, column: int, codes: Floats) -> NDArray[Any]:
        if column not in self._levels:
            return codes
        return np.array([c if np.isnan(c) else self._levels[column][int(c)] for c in codes], object)

    def _target(self, X: Any, y: Any) -> tuple[NDArray[Any], NDArray[Any] | None, list[Label]]:
        cells, self._levels = self._cells(X, reset=True), {}
        for j in range(0 if cells.dtype.kind in "biuf" else cells.shape[1]):
            values = [v for v in {*cells[:, j], *self._given(j)} if not _categories.is_missing(v)]
            if not all(_is_exact_float(value) for value in values):
                self._levels[j] = _categories.levels_of(values)
        if cells.dtype.kind in "iu" and cells.size and np.abs(cells).max() > 2**53:
            return self._target(cells.astype(object), y)
        return self._coded(cells), None, []

    def _table(self, X: Any) -> Table:
        check_is_fitted(self)
        return Table(self._coded(self._cells(X, reset=False)))

    def _job_for(self, job: Job, *unknowns: str) -> Job:
        if self.handle_unknown not in unknowns:
            raise ValueError(
                f"handle_unknown must be one of {unknowns}, but is {self.handle_unknown!r}"
            )
        job.params["columns"] = list(range(job.x.values.shape[1]))
        return job

    def _adopt(self, model: Model) -> None:
        if not hasattr(self, "_levels"):
            # A file holds no settings, and in Rust an unknown category is no error.
            self.handle_unknown = self._lenient
        super()._adopt(model)
        found = _tuidao.encoded_values(model)
        self._plain = [values is None for values in found]
        self.categories_ = [self._decoded(j, np.array(own or [])) for j, own in enumerate(found)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = True
        return tags


@dataclass(repr=False, eq=False, kw_only=True)
class OneHotEncoder(_Encoder):
    """Replaces each column by a column of 0 and 1 for each of its categories.

    Parameters
    ----------
    drop
        None, "first" or "if_binary": which category of a feature gets no column.
    handle_unknown
        "error"; or "ignore" or "infrequent_if_exist", under which an unknown category counts as
        missing if the fit saw gaps, else as infrequent if there are such, and else gives zeros.
    min_frequency, max_categories
        Rarer categories, and those past this many columns, share one last column.

    Attributes
    ----------
    categories_
        The categories of each column, with NaN last.
    """

    categories: Any = unsupported("auto")
    drop: str | None = None
    sparse_output: bool = unsupported(False)
    handle_unknown: str = "error"
    min_frequency: float | None = None
    max_categories: int | None = None

    _kinds = ("one-hot-encoder",)
    _lenient = "infrequent_if_exist"

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """The name of each encoded column, as `feature_category`."""
        names = super().get_feature_names_out(input_features)

        def name(j: int, k: int | None) -> str:
            if self._plain[j]:
                return names[j]
            value = "infrequent_sklearn" if k is None else self.categories_[j][k]
            return f"{names[j]}_{_categories.level(value)}"

        return np.array([name(*source) for source in _tuidao.one_hot_sources(self._model)], object)

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_one_hot(self._job_for(job, "error", "ignore", self._lenient))


@dataclass(repr=False, eq=False, kw_only=True)
class OrdinalEncoder(_Encoder):
    """Replaces each category by its rank 0, 1, 2 and so on.

    Parameters
    ----------
    categories
        "auto" for sorted order, or for each column its categories from rank 0 up.
    handle_unknown, unknown_value
        "error", or "use_encoded_value" with the number or NaN that an unknown category becomes.
    encoded_missing_value
        What a missing value becomes.

    Attributes
    ----------
    categories_
        The categories of each column in order of rank, with NaN last.
    """

    categories: Any = "auto"
    handle_unknown: str = "error"
    unknown_value: float | None = None
    encoded_missing_value: float = np.nan
    min_frequency: None = unsupported(None)
    max_categories: None = unsupported(None)

    _kinds = ("ordinal-encoder",)
    _lenient = "use_encoded_value"

    def _given(self, column: int) -> list[Any]:
        if isinstance(self.categories, str) and self.categories == "auto":
            return []
        if isinstance(self.categories, str) or len(self.categories) != self.n_features_in_:
            raise ValueError('categories must be "auto", or a list for each column')
        return [v for v in self.categories[column] if not _categories.is_missing(v)]

    def _solve(self, job: Job) -> Model:
        job = self._job_for(job, "error", self._lenient)
        if (self.handle_unknown == "error") != (self.unknown_value is None):
            raise ValueError('unknown_value goes with handle_unknown="use_encoded_value"')

        def text(j: int, value: Any) -> str:
            return str(_categories.level(value) if j in self._levels else float(value))

        orders = [[text(j, value) for value in self._given(j)] for j in job.params["columns"]]
        job.params["orders"] = orders if any(orders) else []
        return _tuidao.fit_ordinal(job)
