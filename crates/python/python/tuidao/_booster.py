"""What the boosting classifier and regressor share."""

import copy
import dataclasses
import inspect
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier
from sklearn.utils.validation import column_or_1d

from tuidao import _columns, _frames, _tuidao
from tuidao._estimator import Estimator, numeric_targets, row_weights
from tuidao._importing import import_model
from tuidao._explain import Explainable
from tuidao._job import Floats, Job, Runner, Sparse, Table
from tuidao._parameters import method, python_only, unsupported
from tuidao._tuidao import Model

B = TypeVar("B", bound="Booster")
Objective = str | Callable[..., tuple[ArrayLike, ArrayLike]]
Rounds = tuple[int, int] | None


class EvalSet(NamedTuple):
    X: Any
    y: Any
    weights: Any


class FitOptions(NamedTuple):
    """What a fit is given besides its rows and their weights."""

    groups: Any
    eval_sets: list[EvalSet]
    # The fitted estimator to go on from, if any.
    start: Any
    verbose: int


PARAMETERS = """
    n_estimators
        The rounds to add. Without it the fit chooses them, and those of the parameters in
        `chosen_params_` that are left at None, on rows that it holds out or on the last `eval_set`.
        With it, None stands for XGBoost's default.
    learning_rate
        The factor on every leaf.
    max_depth, max_leaves, grow_policy
        Limits on a tree, or 0 for none. Under `max_leaves`, "depthwise" splits the leaf nearest
        the root, and "lossguide" the one that gains most.
    max_bin
        The most bins for a number column.
    reg_lambda, reg_alpha, gamma
        The L2 and L1 penalties on leaf values, and the least gain of a split. With `n_estimators`,
        `reg_lambda` is by default 1, or the mean weight of the rows if that is at most 1/3.
    min_child_weight, max_delta_step
        The least sum of second derivatives in a leaf, and the largest size of its value. The
        default of `min_child_weight` is that of `reg_lambda`.
    subsample, colsample_bytree, colsample_bylevel, colsample_bynode, random_state
        The shares of rows and columns that are drawn, and the seed, which is 0 by default.
    sampling_method
        "uniform", or "gradient_based", which draws a row more often the larger its derivatives are.
    random_splits
        The chance that a number column offers a node only two random thresholds.
    feature_pairs
        Pairs of columns, by name or position. Two numbers add their difference, sum and ratio as
        features, and two categories the target statistics of their combinations.
    monotone_constraints
        1, 0 or -1 for each column, or a dict of them by column name.
    feature_types
        "c" for each column of codes 0, 1, 2 that is a category, and "q" for a number. A frame's
        text and categorical columns are categories without it.
    max_cat_to_onehot, max_cat_threshold
        Below how many categories one is split from the rest, and the most on a split's small side.
    max_cat_to_partition
        A column with more categories is split by its target statistics, and not into subsets.
    base_score
        The prediction before any tree; by default the constant of least loss.
    eval_metric, early_stopping_rounds
        How each `eval_set` is scored, and after how many rounds with no gain in the last metric
        on the last set the fit stops. The model then predicts with the rounds up to the best.
    validation_fraction
        The share of the rows to hold out as the last validation set, so that early stopping works
        in a pipeline or a search. Classes keep their shares, and `groups` stay together.
    importance_type
        What `feature_importances_` counts; see `importances`.

    Attributes
    ----------
    feature_importances_, best_iteration, best_score
    chosen_params_
        After a fit without `n_estimators`, the parameters with which the final model was fitted.
    base_scores_, n_rounds_
        The raw scores before any tree, and the number of rounds, those after the best included.
    """


@dataclass(repr=False, eq=False, kw_only=True)
class Booster(Explainable):
    """A sum of trees."""

    n_estimators: int | None = None
    learning_rate: float | None = None
    max_depth: int | None = None
    max_leaves: int | None = None
    grow_policy: str | None = None
    max_bin: int | None = 256
    reg_lambda: float | None = None
    reg_alpha: float | None = 0.0
    gamma: float | None = 0.0
    min_child_weight: float | None = None
    max_delta_step: float | None = None
    subsample: float | None = None
    sampling_method: str | None = None
    random_splits: float | None = None
    colsample_bytree: float | None = 1.0
    colsample_bylevel: float | None = 1.0
    colsample_bynode: float | None = None
    random_state: Any = None
    monotone_constraints: Sequence[int] | Mapping[str, int] | str | None = None
    feature_types: Sequence[str] | None = None
    max_cat_to_onehot: int | None = None
    max_cat_to_partition: int | None = None
    feature_pairs: Sequence[Sequence[int | str]] | None = None
    max_cat_threshold: int | None = 64
    base_score: float | None = None
    eval_metric: str | Sequence[str] | None = None
    early_stopping_rounds: int | None = None
    validation_fraction: float | None = None
    importance_type: str | None = python_only("gain")
    missing: float | None = python_only(np.nan)
    device: str | None = method(None)
    enable_categorical: bool = method(True)
    validate_parameters: bool | None = method(None)
    verbosity: int | None = method(None)
    booster: str | None = unsupported(None, "gbtree")
    callbacks: Any = unsupported(None)
    feature_weights: Any = unsupported(None)
    interaction_constraints: Any = unsupported(None)
    multi_strategy: str | None = unsupported(None, "one_output_per_tree")
    num_parallel_tree: int | None = unsupported(None, 1)
    tree_method: str | None = unsupported(None, "auto", "hist")

    _takes_gaps = True
    _has_imported_categories = False

    def fit(
        self: B,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        eval_set: Sequence[tuple[ArrayLike, ArrayLike]] | None = None,
        sample_weight_eval_set: Sequence[ArrayLike | None] | None = None,
        xgb_model: "Booster | str | PathLike[str] | None" = None,
        verbose: int = False,
    ) -> B:
        """Fit the model. A weight of 2 counts a row twice, and 0 leaves it out.

        Each `(X, y)` of `eval_set` is scored after every round. Rows that the fit holds out are
        whole `groups`. The new rounds are added to all those of `xgb_model`, which is a fitted
        estimator or a file for `import_model`. `verbose` shows progress.
        """
        start = import_model(xgb_model) if isinstance(xgb_model, str | PathLike) else xgb_model
        if not (start is None or (isinstance(start, Booster) and start._kinds == self._kinds)):
            raise ValueError(f"xgb_model must be a fitted {type(self).__name__}, or a file of one")
        sets = list(eval_set or ())
        weights = [None] * len(sets) if sample_weight_eval_set is None else sample_weight_eval_set
        if len(weights) != len(sets):
            raise ValueError("sample_weight_eval_set must have one entry for each eval_set")
        if start is not None:
            start = start._all_rounds()
        eval_sets = [EvalSet(*pair, weight) for pair, weight in zip(sets, weights, strict=True)]
        options = FitOptions(groups, eval_sets, copy.copy(start), verbose)
        with self._undone_on_error():
            self._adopt(self._fit_rounds(X, y, sample_weight, options))
        return self

    def shap_values(self, X: ArrayLike, *, sparse_output: bool = False) -> Floats:
        """Exact path-dependent SHAP values, which add up to the raw score.

        The last axis has each feature and then the base value. With more than two classes there
        is an axis of classes before it.
        With `sparse_output`, they are a CSR matrix, which has a row for each row and class in turn.
        """
        if sparse_output:
            return self._apply_sparse(_tuidao.boosting_sparse_shap, X)
        return _without_single_axis(self._apply(_tuidao.boosting_shap, X))

    def importances(self, importance_type: str = "gain") -> Floats:
        """For each feature, the number of splits on it ("weight"), their mean "gain" or "cover",
        or their "total_gain" or "total_cover"."""
        return _tuidao.boosting_importances(self._fitted(), importance_type, False)

    @property
    def feature_importances_(self) -> Floats:
        """The `importances` of `importance_type`, as shares of their sum."""
        return _tuidao.boosting_importances(self._fitted(), self.importance_type or "gain", True)

    @property
    def best_iteration(self) -> int:
        """The last round, from 0, with which the model predicts after early stopping."""
        return self._best_round()[0]

    @property
    def best_score(self) -> float:
        """The watched metric after `best_iteration`."""
        return self._best_round()[1]

    def evals_result(self) -> dict[str, dict[str, list[float]]]:
        """Each metric after each round, for "validation_0", "validation_1" and so on."""
        self._fitted()
        result: dict[str, dict[str, list[float]]] = {}
        for number, metric, values in vars(self)["_history"]:
            result.setdefault(f"validation_{number}", {})[metric] = list(values)
        return result

    def to_text(self, tree: int = 0, *, max_depth: int | None = None) -> str:
        """One tree as nested rules. Trees are numbered by round, and within it by class."""
        return _tuidao.boosting_tree(self._fitted(), tree, max_depth, False)

    def to_dot(self, tree: int = 0, *, max_depth: int | None = None) -> str:
        """One tree as a graph in the DOT language."""
        return _tuidao.boosting_tree(self._fitted(), tree, max_depth, True)

    def _fit_rounds(self, X: Any, y: Any, weights: Any, options: FitOptions) -> Model:
        start = options.start
        rows = X if start is None else start._coded(X)
        job = self._job(rows, y, weights, row_groups=options.groups)
        model = self._prepare(job, options)
        job.params["eval_set"] = [self._eval_set(start, *given) for given in options.eval_sets]
        return self._boost(job, model)

    def _prepare(self, job: Job, options: FitOptions) -> Model | None:
        """Apply `verbose` and `xgb_model` to the job. Returns the model to go on from."""
        if options.verbose:
            job.runner = copy.copy(self).set_params(verbose=1)._runner()
        if options.start is None:
            return None
        self._continue_from(options.start, job)
        return options.start._fitted()

    def _boost(self, job: Job, start: Model | None) -> Model:
        """Fit a model, going on from `start`."""
        raise TypeError(f"{type(self).__name__} is an abstract class")

    def _eval_target(self, y: Any) -> NDArray[Any]:
        """A validation set's `y` as Rust takes it."""
        return numeric_targets(y)

    def _job(self, X: Any, y: Any, sample_weight: ArrayLike | None, **extra: Any) -> Job:
        if not (
            self.missing is None
            or (isinstance(self.missing, numbers.Real) and np.isnan(self.missing))
        ):
            raise ValueError(f"missing={self.missing!r} is not supported; put NaN in its place")
        objective = vars(self)["objective"]
        function = _ObjectiveFunction(objective) if callable(objective) else None
        extra |= {"objective_function": function, "is_classifier": is_classifier(self)}
        return super()._job(X, y, sample_weight, **extra)

    def _settings(self) -> dict[str, Any]:
        given = copy.copy(self)
        for field in dataclasses.fields(self):
            if getattr(self, field.name) is None:
                setattr(given, field.name, field.default)
        # As in XGBoost, the seed is 0 by default and may be any 64-bit integer.
        seed = 0 if self.random_state is None else self.random_state
        is_integer = isinstance(seed, numbers.Integral)
        given.random_state = 0 if is_integer else seed
        settings = super(Booster, given)._settings()
        if is_integer:
            settings["random_state"] = int(seed) % 2**64
        names = self._column_labels or []
        settings["monotone_constraints"] = _directions(settings["monotone_constraints"], names)
        if isinstance(settings["feature_pairs"], list | tuple):
            settings["feature_pairs"] = _positions(settings["feature_pairs"], names)
        if isinstance(self.feature_types, str):
            settings["feature_types"] = list(self.feature_types)
        if callable(settings["objective"]):
            settings["objective"] = "custom"
        return settings

    def _runner(self) -> Runner:
        runner = super()._runner()
        # In XGBoost, 0 stands for all cores.
        runner.n_jobs = runner.n_jobs or None
        return runner

    def _continue_from(self, start: Any, job: Job) -> None:
        """Read later input as the model `start` does."""
        self._layout = start._layout

    def _eval_set(
        self, start: Any, X: Any, y: Any, weights: Any
    ) -> tuple[Table, NDArray[Any], Floats | None]:
        values, labels, schema = _frames.read(X) if start is None else start._coded(X)
        _columns.check(self, X, labels, values.shape[1])
        table = Table(values, is_coded=schema is not None)
        return table, self._eval_target(column_or_1d(y)), row_weights(weights, len(values))

    def _table(self, X: Any) -> Table:
        table = super()._table(X)
        if not self._has_imported_categories or table.is_coded:
            return table
        if isinstance(table.values, Sparse):
            return Table(table.values, is_coded=True)
        is_array = not hasattr(X, "columns")
        return Table(
            _tuidao.read_imported(self._model, table, self._runner(), is_array), is_coded=True
        )

    def _attributes(self, model: Model) -> dict[str, Any]:
        found = {"_has_imported_categories": _tuidao.has_imported_categories(model)}
        return _tuidao.boosting_attributes(model) | found

    def _best_round(self) -> tuple[int, float]:
        best = vars(self).get("_best")
        if best is None:
            raise AttributeError("the best round is known only after a fit with early stopping")
        return best

    def _within(self: B, rounds: Rounds) -> B:
        """The model of a range of rounds. As in XGBoost, an end of 0 gives the rounds in use."""
        if rounds is None or rounds[1] == 0:
            return self
        if min(rounds) < 0:
            raise ValueError(f"iteration_range must not be negative, but is {rounds}")
        part = copy.copy(self)
        part._model = _tuidao.boosting_slice(self._fitted(), *rounds)
        return part

    def _all_rounds(self: B) -> B:
        """The model of every round, those after the best included."""
        self._fitted()
        return self._within((0, vars(self)["n_rounds_"]) if vars(self)["_best"] else None)

    def _raw_scores(self, X: ArrayLike) -> Floats:
        return _without_single_axis(self._apply(_tuidao.boosting_scores, X))


class _ObjectiveFunction:
    """A user's objective, as a function that returns weighted derivatives."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        try:
            self._takes_weights = "sample_weight" in inspect.signature(function).parameters
        except ValueError:
            self._takes_weights = False

    def __call__(self, y: Floats, z: Floats, weights: Floats | None) -> list[Floats]:
        # As in XGBoost, a function that takes the weights applies them itself.
        if weights is not None and self._takes_weights:
            found, weights = self._function(y, z, sample_weight=weights), None
        else:
            found = self._function(y, z)
        derivatives = [np.asarray(values, dtype=np.float64).reshape(-1) for values in found]
        if [len(values) for values in derivatives] != [len(y)] * 2:
            raise ValueError("objective must return two values for each row")
        with np.errstate(invalid="ignore"):
            return derivatives if weights is None else [weights * values for values in derivatives]


def _without_single_axis(by_score: Floats) -> Floats:
    return by_score[:, 0] if by_score.shape[1] == 1 else by_score


def _directions(given: Any, names: list[str]) -> Any:
    """`monotone_constraints` as a list, from any of the forms that XGBoost takes."""
    if isinstance(given, str) and re.fullmatch(
        r"[(\[]?(\s*[+-]?\d+\s*(,|(?=[)\]]|$)))*[)\]]?", given
    ):
        return [int(sign) for sign in re.findall(r"[+-]?\d+", given)]
    if isinstance(given, Mapping):
        if unknown := [name for name in given if name not in names]:
            raise ValueError(f"monotone_constraints names {unknown[0]!r}, which is not a column")
        return [given.get(name, 0) for name in names]
    return given


def _positions(given: Any, names: list[str]) -> Any:
    """`feature_pairs`, or a part of it, with a position for each name."""
    if isinstance(given, list | tuple):
        return [_positions(item, names) for item in given]
    if isinstance(given, str) and given not in names:
        raise ValueError(f"feature_pairs names {given!r}, which is not a column")
    return names.index(given) if isinstance(given, str) else given
