"""What crosses into Rust. The native module reads these fields by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Label = bool | int | str

# How scikit-learn's checks should leave features: f32 and f64 as they are, and their values for
# Rust to check in the pass that it makes anyway.
FEATURES: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": False}


@dataclass
class Table:
    """A 2-D array of f32 or f64, with its columns' names and whether each is a category."""

    values: NDArray[Any]
    names: list[str] | None = None
    categorical: list[bool] | None = None

    def __post_init__(self) -> None:
        self.values = np.require(self.values, requirements="A")


@dataclass
class Runner:
    """The threads to use, and a function that shows progress."""

    n_jobs: int | None = None
    show: Callable[[str, int, int | None], None] | None = None


@dataclass
class Job:
    """One fit. For a classifier, `y` holds each row's index in `labels`."""

    x: Table
    y: NDArray[Any] | None
    labels: list[Label]
    weights: Floats | None
    params: dict[str, Any]
    runner: Runner
