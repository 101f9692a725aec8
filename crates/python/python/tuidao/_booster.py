"""What the boosting classifier and regressor share."""

import copy
import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import column_or_1d, validate_data

from tuidao import _parameters, _tuidao
from tuidao._estimator import Estimator, row_weights
from tuidao._importing import import_model
from tuidao._job import FEATURES, Floats, Job, Table
from tuidao._parameters import method, unsupported
from tuidao._tuidao import Model

B = TypeVar("B", bound="Booster")
Objective = str | Callable[[Floats, Floats], tuple[ArrayLike, ArrayLike]]
Rounds = tuple[int, int] | None
# A validation set: X, y and the weights.
EvalSet = tuple[Any, Any, Any]

PARAMETERS = """
    n_estimators, learning_rate
        The rounds to add, and the factor on every leaf.
    max_depth, max_leaves, grow_policy
        Limits on a tree, or 0 for none. Under `max_leaves`, "depthwise" splits the leaf nearest
        the root, and "lossguide" the one that gains most.
    max_bin
        The most bins for a number column.
    reg_lambda, reg_alpha, gamma
        The L2 and L1 penalties on leaf values, and the least gain of a split.
    min_child_weight, max_delta_step
        The least sum of second derivatives in a leaf, and the largest size of its value.
    subsample, colsample_bytree, colsample_bylevel, colsample_bynode, random_state
        The shares of rows and columns that are drawn.
    monotone_constraints
        1, 0 or -1 for each column, or a dict of them by column name.
    feature_types
        "c" for each column of codes 0, 1, 2 that is a category, and "q" for a number. A frame's
        categorical columns are categories without it.
    max_cat_to_onehot, max_cat_threshold
        Below how many categories one is split from the rest, and the most on a split's small side.
    base_score
        The prediction before any tree; by default the constant of least loss.
    eval_metric, early_stopping_rounds
        How each `eval_set` is scored, and after how many rounds with no gain in the last metric
        on the last set the fit stops. The model then predicts with the rounds up to the best.
    importance_type
        What `feature_importances_` counts; see `importances`.

    As in XGBoost, `None` stands for a parameter's default.

    Attributes
    ----------
    feature_importances_, best_iteration, best_score
    base_scores_, n_rounds_
        The raw scores before any tree, and the number of rounds, those after the best included.
    """


@dataclass(repr=False, eq=False, kw_only=True)
class Booster(Estimator):
    """A sum of trees."""

    n_estimators: int | None = 100
    learning_rate: float | None = 0.3
    max_depth: int | None = 6
    max_leaves: int | None = 0
    grow_policy: str | None = "depthwise"
    max_bin: int | None = 256
    reg_lambda: float | None = 1.0
    reg_alpha: float | None = 0.0
    gamma: float | None = 0.0
    min_child_weight: float | None = 1.0
    max_delta_step: float | None = None
    subsample: float | None = 1.0
    colsample_bytree: float | None = 1.0
    colsample_bylevel: float | None = 1.0
    colsample_bynode: float | None = 1.0
    random_state: Any = None
    monotone_constraints: Sequence[int] | Mapping[str, int] | str | None = None
    feature_types: Sequence[str] | None = None
    max_cat_to_onehot: int | None = 4
    max_cat_threshold: int | None = 64
    base_score: float | None = None
    eval_metric: str | Sequence[str] | None = None
    early_stopping_rounds: int | None = None
    importance_type: str | None = "gain"
    missing: float | None = np.nan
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
    sampling_method: str | None = unsupported(None, "uniform")
    tree_method: str | None = unsupported(None, "auto", "hist")

    _takes_gaps_and_categories = True

    def fit(
        self: B,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        eval_set: Sequence[tuple[ArrayLike, ArrayLike]] | None = None,
        sample_weight_eval_set: Sequence[ArrayLike | None] | None = None,
        xgb_model: "Booster | str | PathLike[str] | None" = None,
        verbose: int = False,
    ) -> B:
        """Fit the model. A weight of 2 counts a row twice, and 0 leaves it out.

        Each `(X, y)` of `eval_set` is scored after every round. The new rounds are added to
        `xgb_model`, which is a fitted estimator or a file for `import_model`. `verbose` shows
        progress.
        """
        start = import_model(xgb_model) if isinstance(xgb_model, str | PathLike) else xgb_model
        if not (start is None or (isinstance(start, Booster) and start._kinds == self._kinds)):
            raise ValueError(f"xgb_model must be a fitted {type(self).__name__}, or a file of one")
        sets = list(eval_set or ())
        weights = [None] * len(sets) if sample_weight_eval_set is None else sample_weight_eval_set
        if len(weights) != len(sets):
            raise ValueError("sample_weight_eval_set must have one entry for each eval_set")
        triples = [(X, y, own) for (X, y), own in zip(sets, weights, strict=True)]
        with self._undone_on_error():
            self._adopt(self._fit_rounds(X, y, sample_weight, triples, copy.copy(start), verbose))
        return self

    def shap_values(self, X: ArrayLike) -> Floats:
        """Exact path-dependent SHAP values, which add up to the raw score.

        The last axis has each feature and then the base value. With more than two classes there
        is an axis of classes before it.
        """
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

    def _fit_rounds(
        self, X: Any, y: Any, weights: Any, sets: list[EvalSet], start: Any, verbose: int
    ) -> Model:
        job = self._job(X if start is None else start._encoded(X), y, weights)
        if start is not None:
            self._follow(start, job)
        job.params["eval_set"] = [self._eval_set(*own) for own in sets]
        if verbose:
            job.runner = copy.copy(self).set_params(verbose=1)._runner()
        self._complete(job)
        return self._boost(job, None if start is None else start._fitted())

    def _complete(self, job: Job) -> None:
        """Check and fill in the parameters that depend on the task."""

    def _boost(self, job: Job, start: Model | None) -> Model:
        """Fit a model, going on from `start`."""
        raise TypeError(f"{type(self).__name__} is an abstract class")

    def _eval_target(self, y: Any) -> NDArray[Any]:
        """A validation set's `y` as Rust takes it."""
        return np.asarray(y, dtype=np.float64)

    def _job(self, X: Any, y: Any, sample_weight: ArrayLike | None, **extra: Any) -> Job:
        job = super()._job(X, y, sample_weight, **extra)
        params, n_columns = job.params, job.x.values.shape[1]
        params.update(
            {f.name: f.default for f in dataclasses.fields(self) if params[f.name] is None}
        )
        if not (isinstance(params["missing"], float) and np.isnan(params["missing"])):
            raise ValueError(f"missing={self.missing!r} is not supported; put NaN in its place")
        params["seed"] = _parameters.seed(self.random_state)
        params["monotone_constraints"] = _signs(self.monotone_constraints, job.x.names)
        metrics = self.eval_metric
        params["eval_metric"] = [metrics] if isinstance(metrics, str) else metrics or []
        if self.feature_types is not None:
            kinds = list(self.feature_types)
            if len(kinds) != n_columns or not set(kinds) <= {"c", "q", "float", "int", "i"}:
                raise ValueError(
                    f'feature_types must have "c" or "q" for each of {n_columns} columns'
                )
            job.x.categorical = [kind == "c" or j in self._levels for j, kind in enumerate(kinds)]
        return job

    def _follow(self, start: Any, job: Job) -> None:
        """Read the input as the model `start` does."""
        self._levels = getattr(start, "_levels", {})
        job.x.categorical = start._fitted().categorical

    def _eval_set(self, X: Any, y: Any, weights: Any) -> tuple[Table, NDArray[Any], Floats | None]:
        values = validate_data(self, self._encoded(X), reset=False, **FEATURES)
        return Table(values), self._eval_target(column_or_1d(y)), row_weights(weights, len(values))

    def _attributes(self, model: Model) -> dict[str, Any]:
        return _tuidao.boosting_attributes(model)

    def _best_round(self) -> tuple[int, float]:
        best = vars(self).get("_best")
        if best is None:
            raise AttributeError("the best round is known only after a fit with early stopping")
        return best

    def _within(self: B, rounds: Rounds) -> B:
        """The model of a range of rounds. An end of 0 stands for the last."""
        if rounds is None:
            return self
        part, model, (first, end) = copy.copy(self), self._fitted(), rounds
        if min(first, end) < 0:
            raise ValueError(f"iteration_range must not be negative, but is {rounds}")
        part._model = _tuidao.boosting_slice(model, first, end or vars(self)["n_rounds_"])
        return part

    def _raw_scores(self, X: ArrayLike) -> Floats:
        return _without_single_axis(self._apply(_tuidao.boosting_scores, X))


def _without_single_axis(by_score: Floats) -> Floats:
    return by_score[:, 0] if by_score.shape[1] == 1 else by_score


def _signs(given: Any, names: list[str] | None) -> Any:
    """`monotone_constraints` as a list, from any of the forms that XGBoost takes."""
    if isinstance(given, str) and re.fullmatch(
        r"[(\[]?(\s*[+-]?\d+\s*(,|(?=[)\]]|$)))*[)\]]?", given
    ):
        return [int(sign) for sign in re.findall(r"[+-]?\d+", given)]
    if isinstance(given, Mapping):
        if unknown := [name for name in given if name not in (names or ())]:
            raise ValueError(f"monotone_constraints names {unknown[0]!r}, which is not a column")
        return [given.get(name, 0) for name in names or ()]
    return [] if given is None else given
