"""The commands that the driver calls: python -m race COMMAND REQUEST.json REPLY.json.

Replies go to a file, because peers print to standard output.
"""

import json
import sys
from collections.abc import Callable
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from race import make_data
from race.contender import Race
from race.libraries import LIBRARIES
from race.quality import Metric, judge
from race.rows import ROWS

Json = dict[str, Any]


def catalogue(request: Json) -> Json:
    """Every row, with the packages needed to make whichever of its arrays are not there yet."""
    rows = []
    for row in ROWS.values():
        absent = make_data.absent(Path(request["data"]), row.inputs.values())
        rows.append(
            {
                "name": row.name,
                "work": row.work,
                "peers": list(row.peers),
                "needs": dict(row.needs),
                "fastest": row.fastest,
                "target": row.target_here(),
                "through_python": row.through_python is not None,
                "per_row_of": row.per_row_of,
                "data_packages": [make_data.PACKAGES[s] for s in absent if s in make_data.PACKAGES],
            }
        )
    return {"rows": rows, "libraries": {name: asdict(lib) for name, lib in LIBRARIES.items()}}


def prepare(request: Json) -> Json:
    """Make a row's data if need be, and fix the inputs and settings of all its contenders."""
    row, folder = ROWS[request["row"]], Path(request["data"])
    for data_set in make_data.absent(folder, row.inputs.values()):
        make_data.write(folder, data_set)
    divisor = row.quick_divisor if request["quick"] else 1
    inputs = {name: part.locate(folder, divisor) for name, part in row.inputs.items()}
    task: Json = {"row": row.name, "inputs": inputs, "settings": dict(row.settings)}
    if row.derive is not None:
        task["settings"].update(row.derive(Race(task)))
    return task


def run(job: Json) -> Json:
    """Time one contender and save its result arrays."""
    race, row, contender = Race(job), ROWS[job["row"]], job["contender"]
    ours = row.through_python if contender == "tuidao" else None
    for name, array in (ours or row.peers[contender])(race).items():
        np.save(Path(job["results"]) / f"{name}.npy", array)
    package = contender if ours else LIBRARIES[contender].package
    return {"seconds": race.seconds, "peak_bytes": race.peak_bytes, "version": version(package)}


def score(request: Json) -> Json:
    """Score each contender's saved arrays. One that cannot be scored fails alone."""
    race = Race(request["task"])
    row = ROWS[request["task"]["row"]]
    scores: dict[str, list[Metric]] = {}
    failures: Json = {}
    for contender, folder in request["results"].items():
        arrays = {path.stem: np.load(path) for path in Path(folder).glob("*.npy")}
        try:
            scores[contender] = row.quality(race, arrays)
        except KeyError as error:
            failures[contender] = f"it saved no array named {error}"
        except (ValueError, IndexError) as error:
            failures[contender] = f"its result cannot be scored: {error}"
    return {"qualities": judge(scores), "failures": failures}


COMMANDS: dict[str, Callable[[Json], Json]] = {
    command.__name__: command for command in (catalogue, prepare, run, score)
}

if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in COMMANDS:
        sys.exit(__doc__)
    reply = COMMANDS[sys.argv[1]](json.loads(Path(sys.argv[2]).read_text(encoding="utf-8")))
    Path(sys.argv[3]).write_text(json.dumps(reply), encoding="utf-8")
