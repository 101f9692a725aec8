"""Tables of a given shape and kind, with a target."""

# mypy: disable-error-code="import-untyped, import-not-found"

from typing import Any

import numpy as np


def features(rng: np.random.Generator, n: int, p: int, kind: str) -> np.ndarray:
    match kind:
        case "uniform":
            return rng.random((n, p))
        case "heavy":
            return rng.standard_t(1.2, (n, p))
        case "duplicates":
            return rng.normal(size=(50, p))[rng.integers(50, size=n)]
        case "onehot":
            x, levels = np.zeros((n, p)), p // 10
            codes = (levels * rng.random((n, 10)) ** 2).astype(int)
            np.put_along_axis(x, codes + levels * np.arange(10), 1, axis=1)
            return x
    noise = rng.normal(size=(n, p))
    match kind:
        case "correlated":
            return rng.normal(size=(n, 5)) @ rng.normal(size=(5, p)) / np.sqrt(5) + 0.03 * noise
        case "blobs":
            return noise + rng.normal(0, 3, (20, p))[rng.integers(20, size=n)]
        case "decaying":
            return noise / np.sqrt(1 + np.arange(p))
    return noise


def table(
    n: int, p: int, kind: str = "normal", classes: int = 0, targets: int = 1, noise: float = 1
) -> tuple[Any, Any]:
    """Rows, and targets that are linear in the first 20 columns, or in all of a one-hot table."""
    rng = np.random.default_rng(0)
    x = features(rng, n, p, kind)
    used = x if kind == "onehot" else x[:, :20]
    width = classes if classes > 2 else targets
    scores = used @ rng.normal(size=(used.shape[1], width)) + noise * rng.normal(size=(n, width))
    if classes > 2:
        return x, np.r_[np.arange(classes), scores[classes:].argmax(axis=1)]
    y = scores if targets > 1 else scores[:, 0]
    return x, (y > np.median(y)) * 1 if classes else y


def frame(x: np.ndarray) -> Any:
    import pandas as pd

    return pd.DataFrame(x).add_prefix("x")


def shops(n: int, levels: int) -> tuple[Any, Any]:
    """Four numbers and a category, each of whose levels shifts the target."""
    import pandas as pd

    rng, (x, y) = np.random.default_rng(1), table(n, 4)
    codes = rng.integers(levels, size=n)
    shop = pd.Categorical.from_codes(codes, [f"shop {level}" for level in range(levels)])
    return frame(x).assign(shop=shop), y + rng.normal(size=levels)[codes]
