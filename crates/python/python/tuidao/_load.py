"""Opening a saved model of any kind."""

import ast
import dataclasses
from collections.abc import Iterator
from os import PathLike
from typing import Any

from sklearn.pipeline import make_pipeline

from tuidao import _columns
from tuidao._estimator import Estimator
from tuidao._tuidao import Model, load_steps


def load(path: str | PathLike[str]) -> Any:
    """Read a model that Python or Rust saved, as a fitted estimator or a `Pipeline` of them.

    The estimator has the class and the parameters that it was saved with. A file of format 1 holds
    none, so its estimator predicts but cannot be fitted again. A damaged file is a `ValueError`.
    Unlike unpickling, loading runs no code from the file.
    """
    models, note, layout = load_steps(path)
    last = len(models) - 1
    steps = []
    for at, model in enumerate(models):
        # Steps hand each other plain arrays, in which categories are already codes.
        state = {
            "_layout": None if at else layout,
            "_takes_codes": at > 0,
            "_gives_codes": at < last,
        }
        steps.append(estimator_for(model, _noted_parameters(note), state))
        if at:
            _columns.note(steps[-1], None, steps[-1].n_features_in_)
    return make_pipeline(*steps) if last else steps[0]


def estimator_for(
    model: Model, noted: dict[str, Any] | None = None, state: dict[str, Any] | None = None
) -> Any:
    """A fitted estimator around `model`, with `noted` parameters and private attributes `state`."""
    classes = [cls for cls in _subclasses(Estimator) if cls.__module__.startswith("tuidao._")]
    name, settings = model.settings or (None, {})
    saved = next((cls for cls in classes if cls.__name__ == name), None)
    cls = saved or next(cls for cls in classes if model.kind in vars(cls).get("_kinds", ()))
    names = {field.name for field in dataclasses.fields(cls)}
    parameters = cls._parameters_from(settings, model) if saved else {}
    estimator = cls(**{k: v for k, v in (parameters | (noted or {})).items() if k in names})
    # A later release may have saved an estimator or a setting that this one does not know.
    if saved is None or not names.issuperset(parameters):
        estimator._has_unknown_settings = True
    estimator.__dict__.update(state or {})
    estimator._adopt(model)
    return estimator


def _noted_parameters(note: str) -> dict[str, Any]:
    try:
        return dict(ast.literal_eval(note or "{}"))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        raise ValueError("cannot load the model: its note of parameters is damaged") from None


def _subclasses(cls: type[Estimator]) -> Iterator[type[Estimator]]:
    for child in cls.__subclasses__():
        yield child
        yield from _subclasses(child)
