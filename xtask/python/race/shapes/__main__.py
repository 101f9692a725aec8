"""Runs the sweep: python -m race.shapes [--write PAGE] [PATTERN ...].

Each side of a case has a process of its own, so that no library's threads disturb another's.
"""

import argparse
import multiprocessing
import os
import re
import signal
import statistics
import warnings
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from race.contender import clocked
from race.shapes.cases import CASES
from race.shapes.work import PEERS

LIMIT_SECONDS = 10.0
# The least ratio, and that against a peer whose objective is worse by over 0.1%.
TARGET, TARGET_IF_WORSE = 0.9, 0.5


class Result(NamedTuple):
    case: str
    ratio: float
    is_met: bool


def time_side(case: str, ours: bool, reply: Connection) -> None:
    """Sends the median time of calls that fill a quarter of a second, and the objective."""
    os.setsid()
    warnings.simplefilter("ignore")
    call, objective = CASES[case][1](ours)
    result, first = clocked(call)
    seconds: list[float] = []
    while first + sum(seconds) < 0.25 and len(seconds) < 200:
        seconds.append(clocked(call)[1])
    reply.send((statistics.median(seconds or [first]), objective and objective(result)))


def run_side(case: str, ours: bool) -> tuple[float, float | None]:
    """The time and the objective. A side that is stopped gets the limit as its time."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(
        target=time_side, args=(case, ours, sender)
    )
    process.start()
    sender.close()
    found = receiver.recv() if receiver.poll(LIMIT_SECONDS) else (LIMIT_SECONDS, None)
    if process.pid is not None:
        os.killpg(process.pid, signal.SIGKILL)
    process.join()
    return found


def race(case: str) -> Result:
    (ours, our_objective), (theirs, their_objective) = run_side(case, True), run_side(case, False)
    is_worse = our_objective is not None and (their_objective or 0) > 1.001 * our_objective
    ratio = theirs / ours
    result = Result(case, ratio, ratio >= (TARGET_IF_WORSE if is_worse else TARGET))
    notes = " peer worse" * is_worse + " MISSED" * (not result.is_met)
    print(f"{case:72} {ours * 1e3:9.2f} ms {theirs * 1e3:9.2f} ms {ratio:7.2f}×{notes}", flush=True)
    return result


def summary(results: list[Result]) -> str:
    lines = ["| Group | Cases | Median ratio | Least | Missed |", "|---|--:|--:|--:|---|"]
    for group in dict.fromkeys(CASES[result.case][0] for result in results):
        own = [result for result in results if CASES[result.case][0] == group]
        ratios = [result.ratio for result in own]
        missed = "; ".join(f"`{r.case}` {r.ratio:.2f}×" for r in own if not r.is_met)
        figures = f"{len(own)} | {statistics.median(ratios):.1f}× | {min(ratios):.2f}×"
        lines.append(f"| {group} | {figures} | {missed} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=[""])
    parser.add_argument("--write", type=Path)
    options = parser.parse_args()
    for module in ("tuidao", "pandas", *PEERS):
        import_module(module)
    results = []
    for case, (group, _) in CASES.items():
        if any(re.search(pattern, f"{group}: {case}") for pattern in options.patterns):
            # A miss is timed again, as other work on the machine may have caused it.
            results.append(first if (first := race(case)).is_met else race(case))
    print(f"\n{summary(results)}")
    if options.write:
        before, rest = options.write.read_text(encoding="utf-8").split("<!-- shapes:start -->")
        after = rest[rest.index("<!-- shapes:end -->") :]
        page = f"{before}<!-- shapes:start -->\n\n{summary(results)}\n\n{after}"
        options.write.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
