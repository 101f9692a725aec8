"""Declaring an estimator's parameters.

An estimator is a dataclass, whose fields are its parameters. A plain field is the field of that
name in Rust's settings, which check it. The three kinds declared here stay in Python.
"""

import dataclasses
import numbers
from typing import Any

import numpy as np
from sklearn.utils import check_random_state


def method(default: Any, *others: Any) -> Any:
    """A parameter that only picks a method, so every value gives the same answer.

    If `others` are listed, a value outside them is taken for a misspelling.
    """
    allowed = (default, *others) if others else None
    return dataclasses.field(default=default, metadata={"allowed": allowed, "local": True})


def unsupported(default: Any, *harmless: Any) -> Any:
    """A parameter that would change the model, and so is refused unless it has its default."""
    return dataclasses.field(
        default=default,
        metadata={"allowed": (default, *harmless), "unsupported": True, "local": True},
    )


def python_only(default: Any) -> Any:
    """A parameter that Python acts on itself, or turns into other settings."""
    return dataclasses.field(default=default, metadata={"local": True})


def setting_names(estimator: Any) -> list[str]:
    """The parameters of an estimator, or of its class, that are settings in Rust."""
    return [f.name for f in dataclasses.fields(estimator) if not f.metadata.get("local")]


def plain(value: Any) -> Any:
    """`value` with Python's own numbers and lists in place of NumPy's and pandas'."""
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | range):
        return [plain(item) for item in value]
    if isinstance(value, tuple):
        return tuple(plain(item) for item in value)
    return np.asarray(value).tolist() if hasattr(value, "__array__") else value


def checked(estimator: Any) -> dict[str, Any]:
    """The estimator's parameters by name."""
    values = {}
    for field in dataclasses.fields(estimator):
        value = values[field.name] = getattr(estimator, field.name)
        allowed = field.metadata.get("allowed")
        if allowed is None or ((value is None or np.isscalar(value)) and value in allowed):
            continue
        if field.metadata.get("unsupported"):
            raise ValueError(
                f"{field.name}={value!r} is not supported by tuidao's {type(estimator).__name__}; "
                f"leave it at {field.default!r}"
            )
        raise ValueError(f"{field.name} must be one of {allowed}, but is {value!r}")
    return values


def seed(random_state: Any) -> int:
    """An integer as it is, so that Rust's `.seed` gives the same model; else a draw."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**32))
    generator = check_random_state(random_state)
    if isinstance(random_state, numbers.Integral):
        return int(random_state)
    return int(generator.randint(2**32, dtype=np.int64))
