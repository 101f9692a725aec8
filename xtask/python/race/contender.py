"""One peer's side of a race: its inputs, its settings and the clock.

`src/bench/contender/clock.rs` times the Rust contenders by the same rules.
"""

import gc
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def status_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field))


def reset_peak() -> int | None:
    """Lower the high-water mark to the resident size and return it, where the system can."""
    try:
        Path("/proc/self/clear_refs").write_text("5")
        return status_bytes("VmHWM:")
    except OSError:
        return None


def clocked(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start


class Race:
    """A job from the driver. `race["x"]` is the input named x, loaded on first use."""

    def __init__(self, job: dict[str, Any]) -> None:
        self.job = job
        self.settings: dict[str, Any] = job["settings"]
        self.seconds: list[float] = []
        self.peak_bytes: int | None = None
        self._loaded: dict[str, np.ndarray] = {}

    @property
    def threads(self) -> int:
        return int(self.job["threads"])

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._loaded:
            part = self.job["inputs"][name]
            whole = np.load(part["path"], mmap_mode="r")
            self._loaded[name] = np.array(whole[part["start"] :][: part["rows"]])
        return self._loaded[name]

    def time(self, work: Callable[[], T]) -> T:
        """Time `work` repeatedly and return its last result. Peak memory is the first call's."""
        for name in self.job["inputs"]:
            self[name]
        rules = self.job["rules"]
        gc.collect()
        before = reset_peak()
        result, first = clocked(work)
        if before is not None:
            self.peak_bytes = max(status_bytes("VmHWM:") - before, 0)

        short = first < rules["short_seconds"]
        self.seconds = [] if short else [first]
        if not short and rules["once_above"] is not None and first > rules["once_above"]:
            return result
        least = rules["short_runs"] if short else rules["long_runs"]
        while len(self.seconds) < least or (
            sum(self.seconds) < rules["short_seconds"] and len(self.seconds) < rules["most_runs"]
        ):
            del result
            result, seconds = clocked(work)
            self.seconds.append(seconds)
        return result
