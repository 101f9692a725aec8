"""Least squares and ridge."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tuidao import _tuidao
from tuidao._job import Job
from tuidao._linear import LinearRegressor, with_folds
from tuidao._parameters import method, unsupported
from tuidao._summary import Summary, summarise
from tuidao._tuidao import Model


@dataclass(repr=False, eq=False, kw_only=True)
class LinearRegression(LinearRegressor):
    """Ordinary least squares. Collinear columns give the solution of least norm.

    Parameters
    ----------
    fit_intercept
        Whether to fit an intercept, or hold it at 0.
    positive
        Whether to allow no negative coefficient.
    n_jobs
        The number of threads; all cores by default.

    Attributes
    ----------
    coef_, intercept_
        With a 2-D `y`, a row and an entry for each target.
    rank_
        The number of independent columns, judged whatever their units.
    """

    fit_intercept: bool = True
    positive: bool = False
    copy_X: bool = method(True)
    tol: float = method(1e-6)

    _kinds = ("linear-regression", "multi-linear-regression")
    _takes_several_targets = True
    _keeps_one_column = True
    _shows = {"rank_": "rank"}

    def _solve(self, job: Job) -> Model:
        job.params.update(alpha=0.0, standardize=False)
        return _tuidao.fit_ridge(job)

    def summary(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        confidence: float = 0.95,
    ) -> Summary:
        """Fit, and test each coefficient. Weights count repeated rows."""
        return summarise(self, _tuidao.least_squares_summary, X, y, sample_weight, confidence)


@dataclass(repr=False, eq=False, kw_only=True)
class GradientDescentRegressor(LinearRegressor):
    """Least squares by full-batch gradient descent on standardised features.

    Parameters
    ----------
    learning_rate
        The step per unit of gradient; by default 1 over the largest curvature. One that diverges
        is a `ValueError`.
    epochs
        A budget of steps; `None` runs until converged.
    tol
        The largest entry of the gradient that counts as converged.

    Attributes
    ----------
    coef_, intercept_, n_iter_, converged_
    loss_history_
        Half the mean squared error, at the start and after each epoch.
    """

    learning_rate: float | None = None
    epochs: int | None = None
    tol: float = 1e-10
    fit_intercept: bool = True

    _shows = {"loss_history_": "loss_history", "n_iter_": "n_iter", "converged_": "converged"}

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_gradient_descent(job)


@dataclass(repr=False, eq=False)
class Ridge(LinearRegressor):
    """Least squares with the penalty ``alpha * ||coef||²``.

    Parameters
    ----------
    alpha
        The strength of the penalty, against the sum of squared errors.
    fit_intercept, positive
        As in `LinearRegression`.
    standardize
        Whether to penalise as if each feature had variance 1. `coef_` stays in the input's units.

    Attributes
    ----------
    coef_, intercept_
    """

    alpha: float = 1.0
    _: KW_ONLY
    fit_intercept: bool = True
    standardize: bool = False
    positive: bool = False
    copy_X: bool = method(True)
    max_iter: int | None = method(None)
    tol: float = method(1e-4)
    solver: str = method("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs")
    random_state: Any = method(None)

    _takes_several_targets = True

    def _solve(self, job: Job) -> Model:
        # One direct solve.
        self.n_iter_ = 1
        return _tuidao.fit_ridge(job)


@dataclass(repr=False, eq=False)
class RidgeCV(LinearRegressor):
    """Ridge regression with `alpha` chosen by cross-validation.

    Parameters
    ----------
    alphas
        The candidates, each above 0.
    cv
        `None` for leave-one-out in closed form, a number of folds, a splitter or a list of splits.
    fit_intercept, standardize
        As in `Ridge`.

    Attributes
    ----------
    coef_, intercept_, alpha_
    best_score_
        The negated mean squared error under leave-one-out, else the mean R² of the folds.
    """

    alphas: ArrayLike = (0.1, 1.0, 10.0)
    _: KW_ONLY
    fit_intercept: bool = True
    standardize: bool = False
    cv: Any = None
    gcv_mode: str | None = method(None, "auto", "svd", "eigen")
    scoring: Any = unsupported(None)
    store_cv_results: bool = unsupported(False)
    alpha_per_target: bool = unsupported(False)

    def _solve(self, job: Job) -> Model:
        job.params.update(positive=False, alphas=np.atleast_1d(self.alphas).tolist())
        return _tuidao.fit_ridge_cv(with_folds(job))

    def _attributes(self, model: Model) -> dict[str, Any]:
        fields = _tuidao.regression_fields(model)
        score = fields["negated_loss" if self.cv is None else "r2"]
        return super()._attributes(model) | {"alpha_": fields["alpha"], "best_score_": score}
