"""The one-hot and the ordinal encoder.

Rust finds the categories of a column of numbers. Any other column is first coded by its levels.
"""

import warnings
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from tuidao import _categories, _tuidao
from tuidao._dates import as_seconds
from tuidao._job import FEATURES, Floats, Job, Label, Table
from tuidao._parameters import python_only, unsupported
from tuidao._preparing import Step
from tuidao._tuidao import Model


def _is_exact_float(value: Any) -> bool:
    return isinstance(value, Real) and (not isinstance(value, Integral) or abs(int(value)) <= 2**53)


class _Encoder(Step):
    handle_unknown: str
    categories_: list[NDArray[Any]]
    _treatments: ClassVar[tuple[str, ...]]

    def transform(self, X: ArrayLike) -> Floats:
        """The encoded rows."""
        model, table, runner = self._fitted(), self._table(X), self._runner()
        if self.handle_unknown == "warn" and (why := _tuidao.first_unknown(model, table, runner)):
            warnings.warn(f"{why}, so it counts as infrequent", UserWarning, stacklevel=3)
        # As in scikit-learn, `handle_unknown` may be set after the fit.
        model = _tuidao.with_handle_unknown(model, self._treatment()) or model
        return model.outputs(table, runner)

    def inverse_transform(self, X: ArrayLike) -> NDArray[Any]:
        """The rows that have this encoding, with NaN for an unknown or infrequent category."""
        restored = self._restore(X)
        if not self._levels:
            return restored
        return np.column_stack(
            [self._decoded(j, codes).astype(object) for j, codes in enumerate(restored.T)]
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

    def _treatment(self) -> str:
        """`handle_unknown` for Rust, which gives no warnings."""
        if self.handle_unknown not in self._treatments:
            raise ValueError(
                f"handle_unknown must be one of {self._treatments}, but is {self.handle_unknown!r}"
            )
        return "infrequent_if_exist" if self.handle_unknown == "warn" else self.handle_unknown

    def _settings(self) -> dict[str, Any]:
        columns = list(range(self.n_features_in_))
        return super()._settings() | {"handle_unknown": self._treatment(), "columns": columns}

    def _adopt(self, model: Model) -> None:
        if model.settings is None:
            self.handle_unknown = "auto"
        super()._adopt(model)
        found = _tuidao.encoded_values(model)
        self._plain = [values is None for values in found]
        categories = [self._decoded(j, np.array(values or [])) for j, values in enumerate(found)]
        self.__dict__["categories_"] = categories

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
        What an unknown category gives: "error"; "ignore", all zeros; "infrequent_if_exist", the
        column of the infrequent ones or else zeros; "warn", the same with a warning; or "auto",
        Rust's default, under which it counts as missing if the fit saw gaps.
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
    _rust_only = ("columns",)
    _treatments = ("error", "ignore", "infrequent_if_exist", "warn", "auto")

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
        return _tuidao.fit_one_hot(job)


@dataclass(repr=False, eq=False, kw_only=True)
class OrdinalEncoder(_Encoder):
    """Replaces each category by its rank 0, 1, 2 and so on.

    Parameters
    ----------
    categories
        "auto" for sorted order, or for each column its categories from rank 0 up.
    handle_unknown, unknown_value
        "error", or "use_encoded_value" with the number or NaN that an unknown category becomes.
        Under "auto", Rust's default, a missing value stays missing though the fit saw none.
    encoded_missing_value
        What a missing value becomes.

    Attributes
    ----------
    categories_
        The categories of each column in order of rank, with NaN last.
    """

    categories: Any = python_only("auto")
    handle_unknown: str = "error"
    unknown_value: float | None = None
    encoded_missing_value: float = np.nan
    min_frequency: None = unsupported(None)
    max_categories: None = unsupported(None)

    _kinds = ("ordinal-encoder",)
    _rust_only = ("columns", "orders")
    _treatments = ("error", "use_encoded_value", "auto")

    def _given(self, column: int) -> list[Any]:
        if isinstance(self.categories, str) and self.categories == "auto":
            return []
        if isinstance(self.categories, str) or len(self.categories) != self.n_features_in_:
            raise ValueError('categories must be "auto", or a list for each column')
        return [v for v in self.categories[column] if not _categories.is_missing(v)]

    def _settings(self) -> dict[str, Any]:
        settings, has_value = super()._settings(), self.unknown_value is not None
        if self.handle_unknown != "auto" and has_value == (self.handle_unknown == "error"):
            raise ValueError('unknown_value goes with handle_unknown="use_encoded_value"')

        def text(j: int, value: Any) -> str:
            return str(_categories.level(value) if j in self._levels else float(value))

        orders = [(j, [text(j, v) for v in self._given(j)]) for j in range(self.n_features_in_)]
        return settings | {"orders": orders if any(order for _, order in orders) else []}

    @classmethod
    def _parameters_from(cls, settings: dict[str, Any], model: Model) -> dict[str, Any]:
        parameters = super()._parameters_from(settings, model)
        if parameters["encoded_missing_value"] is None:
            parameters["encoded_missing_value"] = np.nan
        if settings["handle_unknown"] == "use_encoded_value" and settings["unknown_value"] is None:
            parameters["unknown_value"] = np.nan
        if settings["orders"]:
            levels = model.levels or [[]] * len(model.categorical)
            parameters["categories"] = [
                [levels[j][int(v)] if levels[j] else v for v in values or [] if not np.isnan(v)]
                for j, values in enumerate(_tuidao.encoded_values(model))
            ]
        return parameters

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_ordinal(job)
