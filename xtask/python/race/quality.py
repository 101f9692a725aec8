"""Measures of a result, and the rule that marks one as clearly worse than the rest."""

# mypy: disable-error-code="import-untyped, import-not-found"

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Metric:
    """A result is worse if it trails the run's best by over `slack`, or is beyond `limit`.

    With neither, the value is only shown.
    """

    name: str
    value: float
    format: str = ".4f"
    higher_is_better: bool = False
    slack: float | None = None
    limit: float | None = None

    def loss(self, value: float) -> float:
        return -value if self.higher_is_better else value

    def is_worse(self, rivals: list[float]) -> bool:
        if not math.isfinite(self.value):
            return True
        own = self.loss(self.value)
        if self.limit is not None and own > self.loss(self.limit):
            return True
        best = min((self.loss(v) for v in rivals if math.isfinite(v)), default=own)
        return self.slack is not None and own - best > self.slack


def minimised(name: str, value: float, relative_slack: float) -> Metric:
    """An objective or an error, for which lower is better."""
    return Metric(name, float(value), ".8g", slack=relative_slack * abs(float(value)))


def judge(scores: Mapping[str, list[Metric]]) -> dict[str, dict[str, Any]]:
    """Each contender's quality as text, and whether it is clearly worse."""
    values: dict[str, list[float]] = {}
    for metrics in scores.values():
        for metric in metrics:
            values.setdefault(metric.name, []).append(metric.value)
    return {
        contender: {
            "text": ", ".join(f"{m.name} {m.value:{m.format}}" for m in metrics),
            "worse": any(m.is_worse(values[m.name]) for m in metrics),
        }
        for contender, metrics in scores.items()
    }


def classification(labels: np.ndarray, proba: np.ndarray, slack: float) -> list[Metric]:
    """Held-out scores, judged by AUC for two classes and by accuracy for more.

    `proba` has a row per label and a column per class; for two classes, the second is enough.
    """
    from sklearn.metrics import roc_auc_score

    proba = proba.astype(np.float64).reshape(len(labels), -1)
    if proba.shape[1] == 1:
        proba = np.hstack([1 - proba, proba])
    accuracy = float(np.mean(proba.argmax(axis=1) == labels))
    log_loss = -np.log(proba[np.arange(len(labels)), labels].clip(1e-15)).mean()
    if proba.shape[1] == 2:
        auc = float(roc_auc_score(labels, proba[:, 1]))
        scores = [Metric("AUC", auc, higher_is_better=True, slack=slack)]
        scores.append(Metric("accuracy", accuracy, higher_is_better=True))
    else:
        scores = [Metric("accuracy", accuracy, higher_is_better=True, slack=slack)]
    return [*scores, Metric("log loss", float(log_loss))]
