"""Standard errors, tests and intervals."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import ArrayLike

from tuidao._estimator import Estimator, row_weights
from tuidao._job import Floats

WeightType = Literal["frequency", "precision", "sampling"]


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """The tested terms of a fit: the intercept, if any, and then each column. Print it for a table.

    With more than two classes, the terms of each class against the first follow one another.

    Attributes
    ----------
    names, coef, std_error, statistic, p_value
        One entry for each term. The statistic is t for least squares and z for logistic regression.
    interval
        The confidence interval of each term, as a row of two.
    r2, adjusted_r2
        R²; for logistic regression, McFadden's.
    residual_std_error
        For least squares, the estimate of the noise's standard deviation.
    log_likelihood
        For logistic regression.
    """

    text: str
    names: list[str]
    coef: Floats
    std_error: Floats
    statistic: Floats
    p_value: Floats
    interval: Floats
    r2: float
    adjusted_r2: float
    _estimator: Estimator
    residual_std_error: float | None = None
    log_likelihood: float | None = None
    _intervals: Any = None

    def prediction_intervals(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> Floats:
        """For least squares: the range of a new observation at each row, as a row of two.

        Under precision weights, `sample_weight` holds those of the new observations; 1 by default.
        """
        if self._intervals is None:
            raise ValueError("only least squares has prediction intervals")
        table = self._estimator._table(X)
        weights = row_weights(sample_weight, len(table.values))
        intervals: Floats = self._intervals.predict(table, self._estimator._runner(), weights)
        return intervals

    def __repr__(self) -> str:
        return self.text


def summarise(
    estimator: Estimator,
    native: Callable[..., Any],
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    confidence: float,
    weight_type: WeightType | None,
) -> Summary:
    """Fit `estimator` through the `native` function, which also tests its terms."""
    with estimator._undone_on_error():
        job = estimator._job(X, y, sample_weight, confidence=confidence, weight_type=weight_type)
        if job.y is None or job.y.ndim != 1:
            raise ValueError("a summary is of one target, so y must have one axis")
        model, fields = native(job)
        estimator._adopt(model)
    return Summary(_estimator=copy(estimator), **fields)
