"""Logistic regression."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tuidao import _tuidao
from tuidao._classifier import Classifier
from tuidao._job import Floats, Job
from tuidao._parameters import method, unsupported
from tuidao._summary import Summary, summarise
from tuidao._tuidao import Model

_SOLVERS = ("lbfgs", "liblinear", "newton-cd", "newton-cg", "newton-cholesky", "sag", "saga")
# What each value of scikit-learn's older `penalty` means.
_PENALTIES: dict[str | None, dict[str, Any]] = {
    "elasticnet": {},
    "l1": {"l1_ratio": 1.0},
    "l2": {"l1_ratio": 0.0},
    None: {"C": np.inf, "alpha": None},
}


@dataclass(repr=False, eq=False, kw_only=True)
class LogisticRegression(Classifier):
    """Logistic regression, binary or multinomial.

    Parameters
    ----------
    C, alpha
        The inverse of the penalty's strength, or the strength itself; set at most one. With
        ``C=np.inf`` there is no penalty, and separable classes are a `ValueError`.
    l1_ratio
        0 for the L2 penalty, 1 for the L1 penalty, or a mix.
    penalty
        The older way to say that: "l1", "l2", `None`, or "elasticnet" to follow `l1_ratio`.
    fit_intercept
        Whether to fit an intercept, or hold it at 0. It is never penalised.
    standardize
        Whether to penalise as if each feature had variance 1. `coef_` stays in the input's units.
    class_weight
        `None`, "balanced", or a dict from label to factor.
    solver
        "gradient-descent" runs that, with `learning_rate`, and fills `loss_history_`. Any of
        scikit-learn's names runs Newton's method in the way that suits the data.
    tol
        The largest entry of the gradient, on standardised features, that counts as converged.
    max_iter
        A budget of iterations; `None` runs until converged.

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_, converged_, loss_history_
    gradient_norm_
        The largest entry of that gradient at the end.
    """

    C: float = 1.0
    alpha: float | None = None
    l1_ratio: float = 0.0
    penalty: str | None = method(*_PENALTIES)
    fit_intercept: bool = True
    standardize: bool = False
    class_weight: dict[Any, float] | str | None = None
    solver: str = method("auto", "gradient-descent", *_SOLVERS)
    learning_rate: float | None = None
    tol: float = 1e-8
    max_iter: int | None = None
    dual: bool = method(False)
    warm_start: bool = method(False)
    random_state: Any = method(None)
    intercept_scaling: float = unsupported(1)
    multi_class: str = unsupported("auto")

    _kinds = ("logistic-regression",)

    def decision_function(self, X: ArrayLike) -> Floats:
        """The log odds of the second class or, with more than two, a score for each."""
        scores = self._apply(_tuidao.logistic_scores, X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def summary(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        confidence: float = 0.95,
    ) -> Summary:
        """Fit, and test each coefficient. It needs ``C=np.inf``. Weights count repeated rows."""
        return summarise(self, _tuidao.logistic_summary, X, y, sample_weight, confidence)

    def _job(self, X: Any, y: Any, sample_weight: ArrayLike | None, **extra: Any) -> Job:
        job = super()._job(X, y, sample_weight, **extra)
        for name, value in _PENALTIES[self.penalty].items():
            if job.params[name] not in (value, getattr(LogisticRegression, name)):
                raise ValueError(f"penalty={self.penalty!r} contradicts {name}={job.params[name]}")
            job.params[name] = value
        return job

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_logistic(job)

    def _attributes(self, model: Model) -> dict[str, Any]:
        return _tuidao.logistic_attributes(model)
