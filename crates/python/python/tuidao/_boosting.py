"""Gradient-boosted trees, with XGBoost's parameters."""

import inspect
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tuidao import _tuidao
from tuidao._booster import PARAMETERS, Booster, Objective, Rounds
from tuidao._classifier import Classifier
from tuidao._estimator import Regressor
from tuidao._job import Floats, Job
from tuidao._tuidao import Model


@dataclass(repr=False, eq=False, kw_only=True)
class BoostingRegressor(Booster, Regressor):
    """Gradient-boosted trees for one numeric target or several, in place of `XGBRegressor`.

    Parameters
    ----------
    objective, huber_slope, quantile_alpha, tweedie_variance_power
        "reg:squarederror", "reg:absoluteerror", "reg:pseudohubererror", "reg:quantileerror",
        "count:poisson", "reg:gamma", "reg:tweedie", "reg:logistic", "survival:cox" (where a
        negative time is censored), or a function from the targets and raw scores to their first and
        second derivatives. A function with a `sample_weight` parameter applies the weights itself.
        The defaults are those of `xgb_model`, or else squared error, 1, 0.5 and 1.5. A rising list
        as `quantile_alpha` gives a column for each level, and they never cross.
    calibrate_quantiles
        Whether quantiles are shifted so that they cover their shares of held-out rows, which takes
        up to five more fits. By default those of a list are."""

    objective: Objective | None = None
    huber_slope: float | None = None
    quantile_alpha: float | ArrayLike | None = None
    calibrate_quantiles: bool | None = None
    tweedie_variance_power: float | None = None

    _takes_several_targets = True
    _kinds = ("boosting-regressor",)

    def predict(
        self,
        X: ArrayLike,
        *,
        output_margin: bool = False,
        base_margin: ArrayLike | None = None,
        iteration_range: Rounds = None,
    ) -> Floats:
        """The prediction for each row, or its raw score, from all rounds in use or those given."""
        part = self._within(iteration_range)
        if output_margin:
            return part._raw_scores(X, base_margin)
        return part._predict(X, part._offsets(base_margin))

    def _boost(self, job: Job, start: Model | None) -> Model:
        return _tuidao.fit_boosting_regressor(job, start)


@dataclass(repr=False, eq=False, kw_only=True)
class BoostingClassifier(Booster, Classifier):
    """Gradient-boosted trees for classes, in place of `XGBClassifier`.

    Parameters
    ----------
    objective
        The log loss by default. "binary:logistic" has one raw score for two classes, and
        "multi:softprob" and "multi:softmax" one for each class. For two classes it may be a
        function from the 0 or 1 targets and the log odds to their first and second derivatives. One
        with a `sample_weight` parameter applies the weights itself.
    num_class
        If given, the number of classes that `y` must have.
    class_weight, scale_pos_weight
        `None`, "balanced", or a dict from label to factor; and a factor on the second of two."""

    objective: Objective | None = None
    num_class: int | None = None
    class_weight: dict[Any, float] | str | None = None
    scale_pos_weight: float | None = 1.0

    _kinds = ("boosting-classifier",)

    def predict(
        self,
        X: ArrayLike,
        *,
        output_margin: bool = False,
        base_margin: ArrayLike | None = None,
        iteration_range: Rounds = None,
    ) -> NDArray[Any]:
        """The most probable label, or the raw scores, from all rounds in use or those given."""
        part = self._within(iteration_range)
        if output_margin:
            return part._raw_scores(X, base_margin)
        return part._predict(X, part._offsets(base_margin))

    def predict_proba(
        self, X: ArrayLike, *, base_margin: ArrayLike | None = None, iteration_range: Rounds = None
    ) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        return self._within(iteration_range)._outputs(X, self._offsets(base_margin))

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        return len(self.classes_)

    def _boost(self, job: Job, start: Model | None) -> Model:
        return _tuidao.fit_boosting_classifier(job, start)

    def _continue_from(self, start: Any, job: Job) -> None:
        super()._continue_from(start, job)
        seen, labels = self._seen, job.labels
        self._seen, self._labels = start.classes_, start._fitted().labels
        indices = self._eval_target(seen)
        job.y, job.labels = indices[job.y], self._labels
        if isinstance(factors := job.settings["class_weight"], dict):
            renamed = {old: job.labels[new] for old, new in zip(labels, indices, strict=True)}
            job.settings["class_weight"] = {renamed.get(k, k): v for k, v in factors.items()}

    def _eval_target(self, y: Any) -> NDArray[Any]:
        index = {label: at for at, label in enumerate(self._seen.tolist())}
        try:
            return np.array([index[label] for label in y.tolist()], dtype=np.uint32)
        except KeyError as error:
            raise ValueError(f"y has the label {error}, which is not a known class") from None


for _estimator in (BoostingRegressor, BoostingClassifier):
    _estimator.__doc__ = inspect.cleandoc(_estimator.__doc__ or "") + textwrap.dedent(PARAMETERS)
