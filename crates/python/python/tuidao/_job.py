"""What crosses into Rust. The native module reads these fields by name."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Label = bool | int | str

# How scikit-learn's checks should leave features: f32 and f64 as they are, and their values for
# Rust to check in the pass that it makes anyway.
FEATURES: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": False}


def storable(label: Any) -> Label | None:
    """The label as a boolean, integer or string, if it is one."""
    if isinstance(label, np.generic) and label.dtype.kind in "biufU":
        label = label.item()
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    fits = isinstance(label, str) or (isinstance(label, int) and abs(label) < 2**127)
    return label if fits else None


class _Aligned:
    """Aligns its arrays, as Rust needs. One from another process lies anywhere in a message."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                setattr(self, name, np.require(value, requirements="A"))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()


@dataclass
class Table(_Aligned):
    """A 2-D array of f32 or f64, with each column's name, kind and, for a category, values."""

    values: NDArray[Any]
    names: list[str] | None = None
    categorical: list[bool] | None = None
    levels: list[list[Label]] | None = None


@dataclass
class Runner:
    """The threads to use, and a function that shows progress."""

    n_jobs: int | None = None
    show: Callable[[str, int, int | None], None] | None = None


@dataclass
class Job(_Aligned):
    """One fit. For a classifier, `y` holds each row's index in `labels`.

    `settings` is the serde form of the estimator's settings in Rust. `params` has every parameter
    as it was given, and whatever else the fit needs.
    """

    x: Table
    y: NDArray[Any] | None
    labels: list[Label]
    weights: Floats | None
    params: dict[str, Any]
    runner: Runner
    settings: dict[str, Any] = field(default_factory=dict)
    groups: NDArray[np.int64] | None = None
