"""What crosses into Rust. The native module reads these fields by name."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tuidao._tuidao import Schema

Floats = NDArray[np.float64]
Label = bool | int | str
# Which columns are categories though their dtype does not say so. "inexact" is those that would
# change as numbers: text, long integers and nanoseconds.
Declared = Literal["inexact", "inexact-or-empty", "all"] | None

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
            if isinstance(value, np.ndarray) and not value.flags.aligned:
                setattr(self, name, np.require(value, requirements="A"))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()


class Part(NamedTuple):
    """Some columns of a `Frame`."""

    positions: list[int]
    # An `ArrowTable`, or an array with a row for each column; for a category, its levels.
    values: Any
    # NumPy's letter for the kind of the values, and for times the nanoseconds in a tick.
    unit: tuple[str, int] = ("f", 1)
    # For each column, a bit for each value that is present.
    validity: NDArray[np.uint8] | None = None
    codes: NDArray[np.int64] | None = None


@dataclass
class Frame:
    """Columns of any types, in the memory in which they were given."""

    shape: tuple[int, ...]
    parts: list[Part]
    labels: list[Any] | None = None
    declared: Declared = None

    is_sparse = False

    def __len__(self) -> int:
        return self.shape[0]


@dataclass
class Sparse(_Aligned):
    """The arrays of a CSR matrix or, unless it is `by_rows`, of a CSC one. Rust checks them."""

    shape: tuple[int, ...]
    by_rows: bool
    indptr: NDArray[np.int64]
    indices: NDArray[np.int32 | np.int64]
    data: NDArray[np.float32 | np.float64]

    is_sparse = True

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def nbytes(self) -> int:
        return self.indptr.nbytes + self.indices.nbytes + self.data.nbytes


@dataclass
class Table(_Aligned):
    """A 2-D array of f32 or f64, a `Frame` or `Sparse`."""

    values: Any
    # For a fit: the names to store, further categories, and the schema by which an array is coded.
    names: list[str] | None = None
    categorical: list[bool] | None = None
    schema: Schema | None = None
    # For a fitted model: whether an array holds its own codes and seconds, and not values.
    is_coded: bool = False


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
    # A row of offsets for each row.
    offsets: Floats | None = None
