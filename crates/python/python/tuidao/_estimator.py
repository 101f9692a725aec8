"""What all estimators share: checking input, calling Rust, and taking over the result."""

import ast
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from tuidao import _columns, _frames, _parameters, _sparse, _tuidao
from tuidao._frames import Input
from tuidao._job import Declared, Floats, Frame, Job, Label, Runner, Sparse, Table
from tuidao._tuidao import Model

E = TypeVar("E", bound="Estimator")

# scikit-learn predicts from these. Here they are copies of what the model in Rust holds, so
# changing one is refused, where it would otherwise do nothing.
READ_ONLY = frozenset(
    {
        "categories_",
        "cluster_centers_",
        "coef_",
        "components_",
        "encodings_",
        "estimators_",
        "explained_variance_",
        "intercept_",
        "mean_",
        "min_",
        "noise_variance_",
        "scale_",
        "statistics_",
        "tree_",
    }
)


@dataclass(repr=False, eq=False, kw_only=True)
class Estimator(BaseEstimator):
    """A scikit-learn estimator whose model lives in Rust.

    A subclass declares its parameters as fields, and implements `_solve` and `_attributes`.
    """

    n_jobs: int | None = _parameters.python_only(None)
    verbose: int = _parameters.python_only(0)

    # The kinds of model that `tuidao.load` gives to this class when a file names no estimator.
    _kinds: ClassVar[tuple[str, ...]] = ()
    # Rust's settings that are no parameters here. `_settings` fills them, or leaves their defaults.
    _rust_only: ClassVar[tuple[str, ...]] = ()
    # Whether NaN is a missing value.
    _takes_gaps: ClassVar[bool] = False
    _takes_sparse: ClassVar[bool] = True

    # What only a loaded estimator has, until it is fitted again: how the command read its table,
    # and whether it hands codes to the next step of a pipeline, or gets them from the one before.
    _layout = None
    _gives_codes = _takes_codes = False

    def _solve(self, job: Job) -> Model:
        """Fit a model."""
        raise TypeError(f"{type(self).__name__} is an abstract class")

    def _settings(self) -> dict[str, Any]:
        """Rust's settings, as plain data. It is called once the input has been checked."""
        settings = {name: getattr(self, name) for name in _parameters.setting_names(self)}
        if "random_state" in settings:
            settings["random_state"] = _parameters.seed(settings["random_state"])
        return {name: _parameters.plain(value) for name, value in settings.items()}

    @classmethod
    def _parameters_from(cls, settings: dict[str, Any], model: Model) -> dict[str, Any]:
        """The inverse of `_settings`, for a model that is loaded."""
        return {name: value for name, value in settings.items() if name not in cls._rust_only}

    def _attributes(self, model: Model) -> dict[str, Any]:
        """The fitted attributes. A false `converged_` among them becomes a warning."""
        return {}

    def _target(self, y: Any) -> tuple[NDArray[Any] | None, list[Label]]:
        """Check the targets of a fit. Returns `y` and the labels for a `Job`."""
        return None, []

    def _declared(self) -> Declared:
        """The columns that a fit takes as categories though their dtype does not say so."""
        return None

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a file that `tuidao.load` and the Rust crates read."""
        self._fitted().save(path, self._note())

    def _note(self) -> str:
        """The parameters of the fit that its settings do not give back, such as `n_jobs`."""
        if self._model.settings is None:
            return ""
        restored = type(self)().get_params(deep=False)
        restored |= self._parameters_from(self._model.settings[1], self._model)
        noted = {}
        for name, value in getattr(self, "_fitted_parameters", {}).items():
            # The settings have the seed that was drawn, which gives the same model again.
            is_drawn = name == "random_state" and name in self._model.settings[1]
            given = _parameters.plain(value)
            if not is_drawn and _is_literal(given) and repr(given) != repr(restored.get(name)):
                noted[name] = given
        return repr(noted) if noted else ""

    def _fit(self: E, X: Any, y: Any, sample_weight: ArrayLike | None, **extra: Any) -> E:
        with self._undone_on_error():
            self._adopt(self._solve(self._job(X, y, sample_weight, **extra)))
        return self

    @contextmanager
    def _undone_on_error(self) -> Iterator[None]:
        """Keep the earlier fit, whole, if a new one fails or is interrupted."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _job(self, X: Any, y: Any, sample_weight: ArrayLike | None, **extra: Any) -> Job:
        """Check the input of a fit, and note its columns.

        `extra` joins the parameters, but for `row_groups`, which says the rows that a fit must hold
        out together, and `row_offsets`.
        """
        if getattr(self, "_has_unknown_settings", False):
            raise ValueError(
                f"this {type(self).__name__} was imported, or loaded from a file without settings, "
                "so it cannot be fitted again; make a new estimator with the parameters you want"
            )
        groups, offsets = extra.pop("row_groups", None), extra.pop("row_offsets", None)
        params = _parameters.checked(self) | extra
        values, column_labels, schema = _frames.read(X, declared=self._declared())
        if isinstance(values, Sparse) and not self._takes_sparse:
            raise TypeError(f"{type(self).__name__} takes no sparse X; give X.toarray()")
        y, labels = self._target(y)
        # The call has scikit-learn's message, but takes a third of a small fit's time.
        if y is not None and y.shape[:1] != (len(values),):
            check_consistent_length(range(len(values)), y)
        _columns.note(self, column_labels, values.shape[1])
        for name in ("_layout", "_gives_codes", "_takes_codes"):
            self.__dict__.pop(name, None)
        table = Table(values, _columns.names_of(column_labels), schema=schema)
        weights, runner = row_weights(sample_weight, len(values)), self._runner()
        job = Job(table, y, labels, weights, params, runner, self._settings(), group_codes(groups))
        job.offsets = row_offsets(offsets, len(values))
        return job

    def _adopt(self, model: Model) -> None:
        """Take over a model that was fitted or loaded."""
        attributes = self._attributes(model)
        self.__dict__.update(attributes)
        self._model = model
        self._fitted_parameters = self.get_params(deep=False)
        self._lock_arrays()
        if not hasattr(self, "n_features_in_"):
            schema = model.schema
            _columns.note(self, schema.names, len(schema.categorical))
        warn_unless_converged(attributes.get("converged_", True), type(self).__name__)

    def _lock_arrays(self) -> None:
        for name, value in vars(self).items():
            if self._is_read_only(name) and isinstance(value, np.ndarray):
                value.flags.writeable = False

    def _is_read_only(self, name: str) -> bool:
        # A class whose attribute can be assigned defines it as a property.
        return name in READ_ONLY and not isinstance(getattr(type(self), name, None), property)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._is_read_only(name):
            raise AttributeError(f"{name} cannot be assigned, as predictions would not follow it")
        super().__setattr__(name, value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._lock_arrays()
        # A pickle of format 1 has its levels a second time, or none in a pipeline's later step.
        if (levels := self.__dict__.pop("_levels", None)) is not None and "_model" in state:
            names = getattr(self, "feature_names_in_", None)
            self._column_labels = None if names is None else names.tolist()
            columns, schema = range(self.n_features_in_), self._model.schema
            self._takes_codes = not levels and any(map(schema.levels, columns))

    def __sklearn_clone__(self: E) -> E:
        copy: E = super().__sklearn_clone__()
        if getattr(self, "_has_unknown_settings", False):
            copy._has_unknown_settings = True
        return copy

    def __repr__(self, *args: Any, **kwargs: Any) -> str:
        if getattr(self, "_has_unknown_settings", False):
            return f"{type(self).__name__}(<unknown settings>)"
        return super().__repr__(*args, **kwargs)

    def _fitted(self) -> Model:
        if "_model" not in self.__dict__:
            check_is_fitted(self)
        return self._model

    def _table(self, X: Any) -> Table:
        """Check rows against the columns of the fit. There may be none."""
        self._fitted()
        values, labels, schema = _frames.read(X, may_be_empty=True)
        if values.shape == (0, 0):
            return Table(np.empty((0, self.n_features_in_)))
        if self._layout is not None and schema is None and not isinstance(values, Sparse):
            table = Table(values, _columns.names_of(labels))
            return Table(_tuidao.read_by_layout(self._layout, table, self._runner()), is_coded=True)
        _columns.check(self, X, labels, values.shape[1])
        if self._takes_codes and isinstance(values, Frame):
            values = np.asarray(X, dtype=np.float64)
        return Table(values, is_coded=schema is not None or self._takes_codes)

    def _coded(self, X: Any) -> Input:
        """Rows as the numbers and codes that the model sees."""
        table, schema = self._table(X), self._model.schema
        values = table.values
        if isinstance(values, Frame) or not (table.is_coded or schema.is_plain):
            values = _tuidao.read_by_schema(schema, table, self._runner())
        return Input(values, self._column_labels, schema)

    def _apply(self, function: Callable[..., Any], X: Any, *more: Any) -> Any:
        """Call a native `function(model, table, runner, *more)` on the rows `X`."""
        return function(self._fitted(), self._table(X), self._runner(), *more)

    def _outputs(self, X: Any, offset: Any = None) -> Floats:
        """The model's outputs, with any offsets added to the raw scores."""
        model, table = self._fitted(), self._table(X)
        offsets = row_offsets(offset, len(table.values))
        if offsets is None:
            return model.outputs(table, self._runner())
        return model.outputs_with_offsets(table, self._runner(), offsets)

    def _apply_sparse(self, function: Callable[..., Any], X: Any) -> Any:
        """The same for a function that gives sparse rows."""
        return _sparse.to_scipy(self._apply(function, X), X)

    def _runner(self) -> Runner:
        if not (self.n_jobs is None or isinstance(self.n_jobs, int | np.integer)):
            raise ValueError(f"n_jobs must be None or an integer, but is {self.n_jobs!r}")
        return Runner(self.n_jobs, partial(_show, type(self).__name__) if self.verbose else None)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._takes_gaps
        tags.input_tags.sparse = self._takes_sparse
        return tags


class Regressor(RegressorMixin, Estimator):
    """An estimator that predicts a number."""

    _takes_several_targets: ClassVar[bool] = False
    # Whether a `y` of one column keeps its second axis, as in scikit-learn's least squares alone.
    _keeps_one_column: ClassVar[bool] = False

    def fit(self: E, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> E:
        """Fit the model. A weight of 2 counts a row twice, and 0 leaves it out."""
        return self._fit(X, y, sample_weight)

    def predict(self, X: ArrayLike) -> Floats:
        """The prediction for each row."""
        return self._predict(X)

    def _predict(self, X: Any, offset: Any = None) -> Floats:
        outputs = self._outputs(X, offset)
        has_columns = outputs.shape[1] > 1 or self._model.kind.startswith("multi-")
        return outputs if has_columns else outputs[:, 0]

    def _target(self, y: Any) -> tuple[NDArray[Any] | None, list[Label]]:
        y = numeric_targets(validate_data(self, y=y, multi_output=self._takes_several_targets))
        return y[:, 0] if y.shape[1:] == (1,) and not self._keeps_one_column else y, []

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._takes_several_targets
        return tags


def _show(name: str, stage: str, done: int, total: int | None) -> None:
    of = "" if total is None else f" of {total}"
    print(f"[{name}] {stage}: {done}{of}", file=sys.stderr)


def numeric_targets(y: Any) -> Floats:
    """A regressor's targets as floats. Times are refused, as NumPy would give their raw ticks."""
    if np.asarray(y).dtype.kind in "Mm":
        raise ValueError(
            "y holds dates or durations; give them as numbers, in a unit of your choice"
        )
    return check_array(y, dtype=np.float64, order="C", ensure_2d=False, input_name="y")


def row_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """Weights as a plain vector; one number stands for all rows. Rust checks their values."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim > 1:
        raise ValueError(f"sample_weight must have one axis, but has the shape {weights.shape}")
    return np.require(
        weights if weights.ndim else np.full(n_rows, weights), requirements=("A", "C")
    )


def row_offsets(offset: Any, n_rows: int) -> Floats | None:
    """Offsets as a table with a row for each row; one number stands for all rows."""
    if offset is None:
        return None
    offsets = np.asarray(offset, dtype=np.float64)
    offsets = offsets if offsets.ndim else np.full(n_rows, offsets)
    if offsets.ndim > 2 or len(offsets) != n_rows:
        raise ValueError(f"offset has the shape {offsets.shape}, but X has {n_rows} rows")
    if not np.isfinite(offsets).all():
        row = np.argwhere(~np.isfinite(offsets))[0, 0]
        raise ValueError(
            f"offset is {offsets[row]} in row {row}; drop a row whose exposure is 0 or missing"
        )
    table = offsets if offsets.ndim == 2 else offsets[:, None]
    return np.require(table, requirements=("A", "C"))


def with_offsets(scores: Floats, offset: Any) -> Floats:
    """Raw scores plus their offsets."""
    offsets = row_offsets(offset, len(scores))
    if offsets is None:
        return scores
    if offsets.shape[1] != 1 and offsets.shape != scores.shape:
        raise ValueError(f"offset has the shape {offsets.shape}, but the scores {scores.shape}")
    return scores + (offsets if scores.ndim == 2 else offsets[:, 0])


def group_codes(groups: Any, name: str = "groups") -> NDArray[np.int64] | None:
    """A number for each row's group."""
    if groups is None:
        return None
    groups = check_array(groups, ensure_2d=False, dtype=None, input_name=name)
    if groups.ndim != 1:
        raise ValueError(f"{name} must have one axis, but has the shape {groups.shape}")
    return np.unique(groups, return_inverse=True)[1].astype(np.int64)


def _is_literal(value: Any) -> bool:
    try:
        ast.literal_eval(repr(value))
    except (ValueError, SyntaxError):
        return False
    return True


def warn_unless_converged(converged: bool, name: str) -> None:
    if not converged:
        message = (
            f"{name} stopped before it converged; raise its iteration limit, or set it to None"
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=5)
