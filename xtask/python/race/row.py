"""What a benchmark row declares: its inputs, settings, peers, target and measure of quality."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from race.contender import Race
from race.quality import Metric

Arrays = dict[str, np.ndarray]
Peer = Callable[[Race], Arrays]


@dataclass(frozen=True)
class Input:
    """Rows `start` to `stop` of an array that `make_data.py` writes."""

    array: str
    start: int = 0
    stop: int | None = None

    @property
    def data_set(self) -> str:
        return self.array.split("_")[0]

    def locate(self, folder: Path, divisor: int) -> dict[str, Any]:
        """The file, and the range of its rows cut down to the first 1/divisor."""
        path = folder / f"{self.array}.npy"
        stop = len(np.load(path, mmap_mode="r")) if self.stop is None else self.stop
        return {"path": str(path), "start": self.start, "rows": (stop - self.start) // divisor}


@dataclass(frozen=True)
class Row:
    """One race. Every contender gets the same `inputs` and `settings`."""

    name: str
    work: str
    inputs: Mapping[str, Input]
    settings: Mapping[str, Any]
    # Keyed by the names in `libraries.py`.
    peers: Mapping[str, Peer]
    # Without this peer's time the row is unverified.
    fastest: str
    # The fastest peer's time over tuidao's. A pair holds with AVX-512 and without.
    target: float | tuple[float, float]
    # Scores the arrays that one contender saved.
    quality: Callable[[Race, Arrays], list[Metric]]
    # Further settings that depend on the inputs, computed once and outside the time.
    derive: Callable[[Race], Mapping[str, Any]] | None = None
    # A second library that a peer calls on this row, by peer.
    needs: Mapping[str, str] = field(default_factory=dict)
    # tuidao's side, if it runs through the Python package, in the environment of the fastest peer.
    through_python: Peer | None = None
    # Report the time per row of this input.
    per_row_of: str | None = None
    # `--quick` keeps the first 1/quick_divisor of each input's rows.
    quick_divisor: int = 10

    def target_here(self) -> float:
        """The target for this processor."""
        if not isinstance(self.target, tuple):
            return self.target
        info = Path("/proc/cpuinfo")
        return self.target[0 if info.exists() and "avx512f" in info.read_text().split() else 1]


def held_out(data_set: str, first: int | None = None, target: str = "y") -> dict[str, Input]:
    """The inputs x, y, xt and yt of a data set that has a test part."""
    return {
        "x": Input(f"{data_set}_X", stop=first),
        "y": Input(f"{data_set}_{target}", stop=first),
        "xt": Input(f"{data_set}_Xt"),
        "yt": Input(f"{data_set}_{target}t"),
    }
