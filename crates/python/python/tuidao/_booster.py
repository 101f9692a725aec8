"""What the boosting classifier and regressor share."""

import copy
import dataclasses
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import column_or_1d

from tuidao import _columns, _frames, _tuidao
from tuidao._booster_functions import MetricFunction, ObjectiveFunction, RoundFunction
from tuidao._booster_spellings import column_lists, directions, refuse_lightgbm_names
from tuidao._estimator import (
    group_codes,
    numeric_targets,
    row_offsets,
    row_weights,
    with_offsets,
)
from tuidao._explain import Explainable
from tuidao._importing import import_model
from tuidao._job import Floats, Job, Runner, Sparse, Table
from tuidao._parameters import method, python_only, unsupported
from tuidao._tuidao import Model

B = TypeVar("B", bound="Booster")
Objective = str | Callable[..., tuple[ArrayLike, ArrayLike]]
Metric = str | Callable[..., float]
Rounds = tuple[int, int] | None


class EvalSet(NamedTuple):
    X: Any
    y: Any
    weights: Any
    offsets: Any
    qid: Any = None


class FitOptions(NamedTuple):
    """What a fit is given besides its rows and their weights."""

    groups: Any
    offsets: Any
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
    interaction_constraints
        Lists of columns, by name or position. A path of a tree keeps within one list.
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
        The last metric may be a function of the targets and predictions, such as scikit-learn's.
        Higher is better if its name ends in "_score", or its `greater_is_better` is true.
    callbacks
        Functions that get each round's number and the metrics so far, as `evals_result` has them,
        and stop the fit by returning true. Of an object, only `after_iteration` is called.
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
    interaction_constraints: Sequence[Sequence[int | str]] | str | None = None
    feature_types: Sequence[str] | None = None
    max_cat_to_onehot: int | None = None
    max_cat_to_partition: int | None = None
    feature_pairs: Sequence[Sequence[int | str]] | None = None
    max_cat_threshold: int | None = 64
    base_score: float | None = None
    eval_metric: Metric | Sequence[Metric] | None = None
    early_stopping_rounds: int | None = None
    validation_fraction: float | None = None
    importance_type: str | None = python_only("gain")
    missing: float | None = python_only(np.nan)
    device: str | None = method(None)
    enable_categorical: bool = method(True)
    validate_parameters: bool | None = method(None)
    verbosity: int | None = method(None)
    booster: str | None = unsupported(None, "gbtree")
    callbacks: Sequence[Any] | None = python_only(None)
    feature_weights: Any = unsupported(None)
    multi_strategy: str | None = unsupported(None, "one_output_per_tree")
    num_parallel_tree: int | None = unsupported(None, 1)
    tree_method: str | None = unsupported(None, "auto", "hist")

    _takes_gaps = True
    _has_imported_categories = _has_offsets = False

    def __new__(cls: type[B], *_: Any, **parameters: Any) -> B:
        refuse_lightgbm_names(parameters, TypeError)
        return super().__new__(cls)

    def set_params(self: B, **parameters: Any) -> B:
        """Change parameters."""
        refuse_lightgbm_names(parameters, ValueError)
        return super().set_params(**parameters)

    def fit(
        self: B,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        eval_set: Sequence[tuple[ArrayLike, ArrayLike]] | None = None,
        sample_weight_eval_set: Sequence[ArrayLike | None] | None = None,
        base_margin: ArrayLike | None = None,
        base_margin_eval_set: Sequence[ArrayLike] | None = None,
        xgb_model: "Booster | str | PathLike[str] | None" = None,
        verbose: int = False,
    ) -> B:
        """Fit the model. A weight of 2 counts a row twice, and 0 leaves it out.

        Each `(X, y)` of `eval_set` is scored after every round. Rows that the fit holds out are
        whole `groups`. The new rounds are added to all those of `xgb_model`, which is a fitted
        estimator or a file for `import_model`. `verbose` shows progress.

        `base_margin` is a known part of each row's raw score, such as ``log(exposure)``. Each
        `eval_set` then needs its own, and so does `predict`.
        """
        sets = eval_sets(eval_set, sample_weight_eval_set, base_margin_eval_set)
        return self._fit_with(
            X, y, sample_weight, FitOptions(groups, base_margin, sets, xgb_model, verbose)
        )

    def _fit_with(self: B, X: Any, y: Any, weights: Any, options: FitOptions) -> B:
        start = options.start
        start = import_model(start) if isinstance(start, str | PathLike) else start
        if not (start is None or (isinstance(start, Booster) and start._kinds == self._kinds)):
            raise ValueError(f"xgb_model must be a fitted {type(self).__name__}, or a file of one")
        options = options._replace(start=None if start is None else copy.copy(start._all_rounds()))
        with self._undone_on_error():
            self._adopt(self._fit_rounds(X, y, weights, options))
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
        job = self._job(rows, y, weights, row_groups=options.groups, row_offsets=options.offsets)
        model = self._prepare(job, options)
        job.params["eval_set"] = [self._eval_set(start, given, job) for given in options.eval_sets]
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
        job = super()._job(X, y, sample_weight, **extra)
        objective, metric, callbacks = vars(self)["objective"], self._metrics()[1], self.callbacks
        n_targets = 1 if job.y is None or job.y.ndim == 1 else job.y.shape[1]
        job.params |= {
            "objective_function": ObjectiveFunction(objective) if callable(objective) else None,
            "metric_function": None if metric is None else MetricFunction(metric, n_targets),
            "round_function": RoundFunction(callbacks, self) if callbacks else None,
        }
        return job

    def _metrics(self) -> tuple[Any, Callable[..., float] | None]:
        """The names in `eval_metric`, and the function that may follow them."""
        given = self.eval_metric
        listed = list(given) if isinstance(given, list | tuple) else [given]
        if any(map(callable, listed[:-1])):
            raise ValueError("only the last of eval_metric may be a function")
        function = listed.pop() if listed else None
        return (listed or None, function) if callable(function) else (given, None)

    def _settings(self) -> dict[str, Any]:
        given = copy.copy(self)
        for field in dataclasses.fields(self):
            if getattr(self, field.name) is None:
                setattr(given, field.name, field.default)
        # As in XGBoost, the seed is 0 by default and may be any 64-bit integer.
        seed = 0 if self.random_state is None else self.random_state
        is_integer = isinstance(seed, numbers.Integral)
        given.random_state = 0 if is_integer else seed
        given.eval_metric = self._metrics()[0]
        settings = super(Booster, given)._settings()
        if isinstance(self.max_depth, numbers.Integral) and self.max_depth < 0:
            raise ValueError(f"max_depth={self.max_depth} is LightGBM's no limit; use max_depth=0")
        if is_integer:
            settings["random_state"] = int(seed) % 2**64
        names = self._column_labels or []
        settings["monotone_constraints"] = directions(settings["monotone_constraints"], names)
        for name in ("feature_pairs", "interaction_constraints"):
            settings[name] = column_lists(name, settings[name], names)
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

    def _eval_set(self, start: Any, given: EvalSet, job: Job) -> tuple[Any, ...]:
        """A validation set as Rust takes it."""
        X, y, weights, offsets, qid = given
        values, labels, schema = _frames.read(X) if start is None else start._coded(X)
        _columns.check(self, X, labels, values.shape[1])
        has_one_target = job.y is None or job.y.ndim == 1
        return (
            Table(values, is_coded=schema is not None),
            self._eval_target(column_or_1d(y) if has_one_target else y),
            row_weights(weights, len(values)),
            row_offsets(offsets, len(values)),
            group_codes(qid, "eval_qid"),
        )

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

    def _raw_scores(self, X: ArrayLike, base_margin: Any) -> Floats:
        scores = _without_single_axis(self._apply(_tuidao.boosting_scores, X))
        return with_offsets(scores, self._offsets(base_margin))

    def _offsets(self, base_margin: Any) -> Floats | None:
        """What to add to the raw scores. As in XGBoost, `base_margin` replaces the base scores."""
        if base_margin is None or self._has_offsets:
            return base_margin
        self._fitted()
        margins, base = np.asarray(base_margin, dtype=np.float64), vars(self)["base_scores_"]
        if len(base) > 1 and margins.shape[1:] != base.shape:
            raise ValueError(f"base_margin must have a column for each of {len(base)} scores")
        return margins - (base if len(base) > 1 else base[0])


def eval_sets(pairs: Any, weights: Any, margins: Any) -> list[EvalSet]:
    """Each `(X, y)` of `pairs` with its weights and offsets."""
    pairs = list(pairs or ())
    weights = for_each_set("sample_weight_eval_set", weights, len(pairs))
    margins = for_each_set("base_margin_eval_set", margins, len(pairs))
    return [EvalSet(X, y, *more) for (X, y), *more in zip(pairs, weights, margins, strict=True)]


def for_each_set(name: str, given: Any, n_sets: int) -> Sequence[Any]:
    """The argument `name`, which has an entry for each validation set or is `None`."""
    if given is not None and len(given) != n_sets:
        raise ValueError(f"{name} must have one entry for each eval_set")
    return [None] * n_sets if given is None else given


def _without_single_axis(by_score: Floats) -> Floats:
    return by_score[:, 0] if by_score.shape[1] == 1 else by_score
