"""Opening a saved model of any kind."""

from collections.abc import Iterator
from os import PathLike
from typing import Any

from sklearn.pipeline import make_pipeline

from tuidao._estimator import Estimator
from tuidao._tuidao import Model, load_steps


def load(path: str | PathLike[str]) -> Any:
    """Read a model that Python or Rust saved, as a fitted estimator or a `Pipeline` of them.

    A file holds what was learned, not the settings: the estimator's parameters are the defaults.
    A damaged file is a `ValueError`. Unlike unpickling, loading runs no code from the file.
    """
    steps = [estimator_for(model) for model in load_steps(path)]
    if len(steps) == 1:
        return steps[0]
    for step in steps[1:]:
        # Steps hand each other plain arrays, in which categories are already codes.
        vars(step).pop("feature_names_in_", None)
        step._levels = {}
    return make_pipeline(*steps)


def estimator_for(model: Model) -> Any:
    """A fitted estimator around `model`."""
    owner = next(cls for cls in _family(Estimator) if model.kind in vars(cls).get("_kinds", ()))
    estimator = owner()
    estimator._adopt(model)
    return estimator


def _family(cls: type[Estimator]) -> Iterator[type[Estimator]]:
    for child in cls.__subclasses__():
        yield child
        yield from _family(child)
