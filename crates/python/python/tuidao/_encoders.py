"""The one-hot and the ordinal encoder."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from sklearn.utils.validation import check_array

from tuidao import _cells, _frames, _sparse, _tuidao
from tuidao._estimator import E
from tuidao._job import Declared, Job
from tuidao._parameters import python_only, unsupported
from tuidao._preparing import Step
from tuidao._tuidao import Model

# A fitted model, and for each column the first row of each category; and the encoded rows, if any.
_Fitted = tuple[tuple[Model, list[list[int | None]]], Any]


class CategoryStep(Step):
    """A step that takes every column as a category."""

    categories_: list[NDArray[Any]]

    _takes_sparse = False

    def _given(self, column: int) -> list[Any]:
        """The categories that the user lists for a column."""
        return []

    def _declared(self) -> Declared:
        return "inexact-or-empty"

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"columns": list(range(self.n_features_in_))}

    def _keep_cells(self, X: Any, first_rows: list[list[int | None]]) -> None:
        """Make `categories_` hold the objects that were given, where there were objects."""
        is_arrow = hasattr(X, "__arrow_c_stream__") and not _frames.is_pandas(X)
        given = X if is_arrow or _frames.is_pandas(X) else _frames.as_array(X)
        for j, rows in enumerate(first_rows):
            found = self.categories_[j]
            if listed := self._given(j):
                gap = list(found[len(listed) :])
                is_text = any(isinstance(value, str) for value in listed)
                found = np.array(listed + gap, dtype=object if is_text else None)
            elif not is_arrow:
                found = _cells_at(given, rows, j)
            elif found.dtype == object and _cells.is_missing(found[-1]):
                found[-1] = None
            self.categories_[j] = found

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        found, schema = _tuidao.encoded_values(model), model.schema
        self._plain = [values is None for values in found]
        self.__dict__["categories_"] = [
            _categories(values or [], schema.levels(j), held)
            for j, (values, held) in enumerate(zip(found, schema.types, strict=True))
        ]

    @classmethod
    def _parameters_from(cls, settings: dict[str, Any], model: Model) -> dict[str, Any]:
        parameters = super()._parameters_from(settings, model)
        # One from Rust may pass columns on. No parameter here says so, which rules out a new fit.
        if None in _tuidao.encoded_values(model):
            parameters["columns"] = settings["columns"]
        return parameters

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = True
        return tags


class _Encoder(CategoryStep):
    dtype: DTypeLike
    handle_unknown: str
    _treatments: ClassVar[tuple[str, ...]]

    def transform(self, X: ArrayLike) -> NDArray[Any]:
        """The encoded rows."""
        model, table, runner = self._fitted(), self._table(X), self._runner()
        if self.handle_unknown == "warn" and (why := _tuidao.first_unknown(model, table, runner)):
            warnings.warn(f"{why}, so it counts as infrequent", UserWarning, stacklevel=3)
        # As in scikit-learn, `handle_unknown` may be set after the fit.
        model = _tuidao.with_handle_unknown(model, self._treatment()) or model
        if self._is_sparse():
            return _sparse.to_scipy(model.sparse_outputs(table, runner)).astype(
                self.dtype, copy=False
            )
        return self._as_dtype(model.outputs(table, runner))

    def _is_sparse(self) -> bool:
        return False

    def fit_transform(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Fit on `X`, and encode it."""
        if sample_weight is not None or self._is_sparse():
            return self.fit(X, y, sample_weight).transform(X)
        return self._as_dtype(self._learn(X, None, transforms=True))

    def _as_dtype(self, outputs: NDArray[Any]) -> NDArray[Any]:
        if np.dtype(self.dtype).kind != "f" and np.isnan(outputs).any():
            raise ValueError(
                f"the result has missing values, which {np.dtype(self.dtype)} cannot hold"
            )
        return outputs.astype(self.dtype, copy=False)

    def inverse_transform(self, X: ArrayLike) -> NDArray[Any]:
        """The rows that have this encoding, with NaN for an unknown or infrequent category."""
        columns = list(self._restore(X).T)
        for j, values in enumerate(_tuidao.encoded_values(self._model)):
            if values is not None:
                order, gaps = np.argsort(values), np.isnan(columns[j])
                places = np.searchsorted(values, columns[j], sorter=order).clip(max=len(order) - 1)
                columns[j] = self.categories_[j][order[places]]
                if gaps.any() and not np.isnan(values[-1]):
                    columns[j] = np.where(gaps, np.nan, _as_objects(columns[j]))
        if all(column.dtype.kind in "biuf" for column in columns):
            return np.column_stack(columns)
        return np.column_stack([_as_objects(column) for column in columns])

    def _fit_encoder(self, job: Job) -> _Fitted:
        """Fit a model."""
        raise TypeError(f"{type(self).__name__} is an abstract class")

    def _fit(self: E, X: Any, y: Any, sample_weight: ArrayLike | None, **extra: Any) -> E:
        self._learn(X, sample_weight, transforms=False)
        return self

    def _learn(self, X: Any, sample_weight: ArrayLike | None, transforms: bool) -> Any:
        with self._undone_on_error():
            job = self._job(X, None, sample_weight, transforms=transforms)
            (model, first_rows), encoded = self._fit_encoder(job)
            self._adopt(model)
            self._keep_cells(X, first_rows)
        return encoded

    def _treatment(self) -> str:
        """`handle_unknown` for Rust, which gives no warnings."""
        if self.handle_unknown not in self._treatments:
            raise ValueError(
                f"handle_unknown must be one of {self._treatments}, but is {self.handle_unknown!r}"
            )
        return "infrequent_if_exist" if self.handle_unknown == "warn" else self.handle_unknown

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"handle_unknown": self._treatment()}

    def _adopt(self, model: Model) -> None:
        if model.settings is None:
            self.handle_unknown = "auto"
        super()._adopt(model)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # A pickle of format 1 has integers as floats, and names its columns as integers.
        for j in range(len(self.categories_) if "_levels" in state else 0):
            if self.categories_[j].dtype != object:
                self.categories_[j] = _categories(self.categories_[j].tolist(), None, None)


def _as_objects(values: NDArray[Any]) -> NDArray[Any]:
    """`astype` would turn times in nanoseconds into integers."""
    return np.fromiter(values, object) if values.dtype.kind in "Mm" else values.astype(object)


def _cells_at(X: Any, rows: list[Any], column: int) -> NDArray[Any]:
    """Some cells of a pandas frame or an array, in the dtype that scikit-learn gives them."""
    if isinstance(X, np.ndarray):
        return X[rows, column]
    cells = X.iloc[rows, column]
    converted = check_array(cells, dtype=None, ensure_2d=False, ensure_all_finite=False)
    has_lost_digits = converted.dtype.kind == "f" and len(np.unique(converted)) < len(rows)
    return cells.to_numpy(object) if has_lost_digits else converted


def _categories(numbers: list[float], levels: list[Any] | None, held: str | None) -> NDArray[Any]:
    """The values that a model sees as `numbers`, in a column of these levels and this type."""

    def value(number: float) -> Any:
        if np.isnan(number):
            return np.nan
        if levels:
            return _cells.restored(levels[int(number)])
        found = _cells.of_number(number, held)
        return int(found) if isinstance(found, float) and found.is_integer() else found

    values = [value(number) for number in numbers]
    types = set(map(type, values))
    is_numeric = types <= {int, float} and all(abs(v) < 2**53 for v in values if type(v) is int)
    is_uniform = len(types) == 1 and types <= {bool, np.datetime64, np.timedelta64}
    return np.array(values) if is_numeric or is_uniform else np.fromiter(values, object)


@dataclass(repr=False, eq=False, kw_only=True)
class OneHotEncoder(_Encoder):
    """Replaces each column by a column of 0 and 1 for each of its categories.

    Parameters
    ----------
    drop
        None, "first" or "if_binary": which category of a feature gets no column.
    sparse_output
        Whether the result is a CSR matrix. A column with over 10,000 categories needs it.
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
    sparse_output: bool = False
    dtype: DTypeLike = python_only(np.float64)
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
            return f"{names[j]}_{value!s}"

        return np.array([name(*source) for source in _tuidao.one_hot_sources(self._model)], object)

    def _is_sparse(self) -> bool:
        return self.sparse_output

    def _fit_encoder(self, job: Job) -> _Fitted:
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
    dtype: DTypeLike = python_only(np.float64)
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
        return [v for v in self.categories[column] if not _cells.is_missing(v)]

    def _settings(self) -> dict[str, Any]:
        settings, has_value = super()._settings(), self.unknown_value is not None
        if self.handle_unknown != "auto" and has_value == (self.handle_unknown == "error"):
            raise ValueError('unknown_value goes with handle_unknown="use_encoded_value"')

        columns = range(self.n_features_in_)
        orders = [(j, [_cells.text(value) for value in self._given(j)]) for j in columns]
        return settings | {"orders": orders if any(order for _, order in orders) else []}

    @classmethod
    def _parameters_from(cls, settings: dict[str, Any], model: Model) -> dict[str, Any]:
        parameters = super()._parameters_from(settings, model)
        if parameters["encoded_missing_value"] is None:
            parameters["encoded_missing_value"] = np.nan
        if settings["handle_unknown"] == "use_encoded_value" and settings["unknown_value"] is None:
            parameters["unknown_value"] = np.nan
        if settings["orders"]:
            schema, encoded = model.schema, _tuidao.encoded_values(model)
            parameters["categories"] = [
                _categories(
                    [v for v in values or [] if not np.isnan(v)], schema.levels(j), held
                ).tolist()
                for j, (values, held) in enumerate(zip(encoded, schema.types, strict=True))
            ]
        return parameters

    def _fit_encoder(self, job: Job) -> _Fitted:
        return _tuidao.fit_ordinal(job)
