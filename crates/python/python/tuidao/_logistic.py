"""Logistic regression."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tuidao import _tuidao
from tuidao._classifier import Classifier, logarithm
from tuidao._estimator import E, with_offsets
from tuidao._job import Floats, Job
from tuidao._linear import Linear, PenaltySearch, as_list
from tuidao._parameters import method, python_only, unsupported
from tuidao._summary import CovType, Summary, WeightType, summarise
from tuidao._tuidao import Model

# Rust's solver for each name. scikit-learn's others all minimise the objective that "auto" does.
_SOLVERS = {name: name for name in ("auto", "gradient-descent", "liblinear")} | dict.fromkeys(
    ("lbfgs", "newton-cd", "newton-cg", "newton-cholesky", "sag", "saga"), "auto"
)
# What each value of scikit-learn's older `penalty` means.
_PENALTIES: dict[str | None, dict[str, float]] = {
    "elasticnet": {},
    "deprecated": {},
    "l1": {"l1_ratio": 1.0},
    "l2": {"l1_ratio": 0.0},
    None: {"C": np.inf},
}
# Rust's metric for each of scikit-learn's scorers.
_SCORINGS = {None: "log_loss", "warn": "log_loss", "neg_log_loss": "log_loss"} | {
    name: name for name in ("accuracy", "balanced_accuracy", "roc_auc")
}


class _Logistic(Linear, Classifier):
    solver: str

    def decision_function(self, X: ArrayLike) -> Floats:
        """The log odds of the second class or, with more than two, a score for each."""
        scores = self._apply(_tuidao.logistic_scores, X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _settings(self) -> dict[str, Any]:
        if not isinstance(self.solver, str) or self.solver not in _SOLVERS:
            raise ValueError(f"solver must be one of {tuple(_SOLVERS)}, but is {self.solver!r}")
        return super()._settings() | {"solver": _SOLVERS[self.solver]}

    def _attributes(self, model: Model) -> dict[str, Any]:
        return _tuidao.logistic_attributes(model)


@dataclass(repr=False, eq=False, kw_only=True)
class LogisticRegression(_Logistic):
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
        Whether to fit an intercept, or hold it at 0. Only "liblinear" penalises it.
    standardize
        Whether to penalise as if each feature had variance 1. `coef_` stays in the input's units.
    class_weight
        `None`, "balanced", or a dict from label to factor.
    solver
        "gradient-descent" runs that, with `learning_rate`, and fills `loss_history_`. Any of
        scikit-learn's names runs Newton's method in the way that suits the data. As there,
        "liblinear" takes two classes, and penalises the intercept as the coefficient of a column
        whose value is `intercept_scaling`.
    tol
        The largest entry of the gradient, on standardised features, that counts as converged.
    max_iter
        A budget of iterations; `None` runs until converged.
    warm_start
        Whether a fit under a budget goes on from the last one.

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_, converged_, loss_history_
    gradient_norm_
        The largest entry of that gradient at the end.
    """

    C: float = 1.0
    alpha: float | None = python_only(None)
    l1_ratio: float | None = 0.0
    penalty: str | None = method(*_PENALTIES)
    fit_intercept: bool = True
    standardize: bool = False
    class_weight: dict[Any, float] | str | None = None
    solver: str = "auto"
    learning_rate: float | None = None
    tol: float = 1e-8
    max_iter: int | None = None
    dual: bool = method(False)
    warm_start: bool = python_only(False)
    random_state: Any = method(None)
    intercept_scaling: float = 1.0
    multi_class: str = unsupported("auto", "deprecated")

    _kinds = ("logistic-regression",)

    def fit(
        self: E,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> E:
        """Fit the model. With two classes, `offset` is a known part of each row's log odds."""
        return self._fit(X, y, sample_weight, row_offsets=offset)

    def predict(self, X: ArrayLike, *, offset: ArrayLike | None = None) -> NDArray[Any]:
        """The most probable label for each row."""
        return self._predict(X, offset)

    def predict_proba(self, X: ArrayLike, *, offset: ArrayLike | None = None) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        return self._outputs(X, offset)

    def predict_log_proba(self, X: ArrayLike, *, offset: ArrayLike | None = None) -> Floats:
        """The logarithm of `predict_proba`."""
        return logarithm(self._outputs(X, offset))

    def decision_function(self, X: ArrayLike, *, offset: ArrayLike | None = None) -> Floats:
        """The log odds of the second class or, with more than two, a score for each."""
        return with_offsets(super().decision_function(X), offset)

    def summary(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        confidence: float = 0.95,
        *,
        weight_type: WeightType | None = None,
        cov_type: CovType | None = None,
        groups: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> Summary:
        """Fit, and test each coefficient. It needs ``C=np.inf``.

        Weights other than 0 and 1 need `weight_type`: "frequency" for counts of identical rows,
        "precision" for a quasi-binomial model, or "sampling" for survey weights, which gives
        sandwich errors. `class_weight` needs "sampling". `cov_type` and `groups` are those of
        `LinearRegression.summary`.
        """
        native, rows = _tuidao.logistic_summary, (X, y, sample_weight)
        return summarise(self, native, rows, confidence, weight_type, cov_type, groups, offset)

    def _settings(self) -> dict[str, Any]:
        settings = super()._settings() | {"C": self._c()}
        if self.l1_ratio is None:
            settings["l1_ratio"] = 0.0
        for name, value in _PENALTIES[self.penalty].items():
            if settings[name] not in (value, getattr(LogisticRegression, name)):
                raise ValueError(f"penalty={self.penalty!r} contradicts {name}={settings[name]}")
            settings[name] = value
        return settings

    def _c(self) -> float:
        """`C`, or what `alpha` says in its place."""
        if not isinstance(self.C, numbers.Real):
            raise ValueError(f"C must be a positive number, but is {self.C!r}")
        if self.alpha is None:
            return float(self.C)
        if not (isinstance(self.alpha, numbers.Real) and self.alpha >= 0 and self.C == 1):
            raise ValueError("alpha must not be negative, nor be set together with C")
        return 1 / float(self.alpha) if self.alpha else np.inf

    def _solve(self, job: Job) -> Model:
        # Without a budget, the fit reaches the same optimum from any start.
        goes_on = self.warm_start and self.max_iter is not None
        return _tuidao.fit_logistic(job, getattr(self, "_model", None) if goes_on else None)


@dataclass(repr=False, eq=False, kw_only=True)
class LogisticRegressionCV(PenaltySearch, _Logistic):
    """Logistic regression with `C`, and optionally the L1 share, chosen by cross-validation.

    Parameters
    ----------
    Cs
        The candidates, or how many to space evenly in logarithm from 1e-4 to 1e4. By default there
        are 10, and they go on while the best is at an end and the loss still falls.
    l1_ratios
        The candidates for the L1 share; by default only 0.
    penalty
        The older way to say that: "l1", "l2", or "elasticnet" to follow `l1_ratios`.
    cv
        A number of stratified folds (5 for `None`), a splitter or a list of splits.
    scoring
        "neg_log_loss" (the default), "accuracy", "balanced_accuracy" or "roc_auc". `score` is the
        accuracy in any case.

    The others are those of `LogisticRegression`.

    Attributes
    ----------
    classes_, coef_, intercept_
        Those of a fit of all rows with the best candidate.
    C_, l1_ratio_, Cs_, l1_ratios_
    scores_
        The held-out scores by fold, L1 share and C; NaN where a share did not try a C.
    """

    Cs: int | ArrayLike | None = None
    l1_ratios: ArrayLike | None = None
    penalty: str = method("deprecated", "elasticnet", "l1", "l2")
    cv: Any = None
    scoring: str | None = None
    fit_intercept: bool = True
    standardize: bool = False
    class_weight: dict[Any, float] | str | None = None
    solver: str = "auto"
    tol: float = 1e-8
    max_iter: int | None = None
    dual: bool = method(False)
    random_state: Any = method(None)
    intercept_scaling: float = 1.0
    refit: bool = unsupported(True)
    use_legacy_attributes: bool | str = unsupported(False, "warn")

    def _settings(self) -> dict[str, Any]:
        if not isinstance(self.scoring, str | None) or self.scoring not in _SCORINGS:
            raise ValueError(
                "scoring must be neg_log_loss, accuracy, balanced_accuracy or roc_auc, "
                f"but is {self.scoring!r}"
            )
        implied = _PENALTIES[self.penalty].get("l1_ratio")
        is_unset = self.l1_ratios is None or isinstance(self.l1_ratios, str)
        ratios = [implied or 0.0] if is_unset else as_list(self.l1_ratios)
        if implied is not None and ratios != [implied]:
            raise ValueError(f"penalty={self.penalty!r} contradicts l1_ratios={self.l1_ratios}")
        cs = int(self.Cs) if isinstance(self.Cs, numbers.Integral) else as_list(self.Cs)
        chosen = {"Cs": cs, "l1_ratios": ratios, "scoring": _SCORINGS[self.scoring]}
        return super()._settings() | chosen

    @classmethod
    def _parameters_from(cls, settings: dict[str, Any], model: Model) -> dict[str, Any]:
        ratios, scoring = settings["l1_ratios"], settings["scoring"]
        return super()._parameters_from(settings, model) | {
            "l1_ratios": None if ratios == [0.0] else ratios,
            "scoring": None if scoring == "log_loss" else scoring,
        }

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_logistic_cv(job)

    def _attributes(self, model: Model) -> dict[str, Any]:
        search = _tuidao.logistic_search(model)
        cs, at_c = np.unique(search["cs"], return_inverse=True)
        ratios = list(dict.fromkeys(search["l1_ratios"]))
        scores = np.full((search["scores"].shape[1], len(ratios), len(cs)), np.nan)
        scores[:, [ratios.index(ratio) for ratio in search["l1_ratios"]], at_c] = search["scores"].T
        return super()._attributes(model) | {
            "C_": search["cs"][search["best"]].item(),
            "l1_ratio_": search["l1_ratios"][search["best"]].item(),
            "Cs_": cs,
            "l1_ratios_": np.array(ratios),
            "scores_": scores,
        }
