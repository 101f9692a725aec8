"""Declaring an estimator's parameters.

An estimator is a dataclass, whose fields are its parameters. Most go to Rust, which checks them.
The two kinds here exist so that code written for scikit-learn runs, or is told why not.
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
    return dataclasses.field(default=default, metadata={"allowed": allowed})


def unsupported(default: Any, *harmless: Any) -> Any:
    """A parameter that would change the model, and so is refused unless it has its default."""
    return dataclasses.field(
        default=default, metadata={"allowed": (default, *harmless), "unsupported": True}
    )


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
    generator = check_random_state(random_state)
    if isinstance(random_state, numbers.Integral):
        return int(random_state)
    return int(generator.randint(2**32, dtype=np.int64))
