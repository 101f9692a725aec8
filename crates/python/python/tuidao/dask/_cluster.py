"""Running tasks: the client, the threads of a task, its errors, and merging in a fixed order."""

import functools
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import dask
import distributed
from dask.delayed import Delayed, delayed

from tuidao._job import Runner

T = TypeVar("T")

# How many summaries one task merges.
_FAN_IN = 8


def client() -> distributed.Client:
    """The current client."""
    try:
        return distributed.get_client()
    except ValueError:
        raise RuntimeError(
            "tuidao.dask needs a cluster; start or join one with distributed.Client()"
        ) from None


def task(step: str, function: Callable[..., Any], *args: object) -> Delayed:
    """A lazy call, which Dask's dashboard shows as "tuidao-`step`"."""
    key = f"tuidao-{step}-{uuid.uuid4().hex}"
    return delayed(function, name=f"tuidao-{step}")(*args, dask_key_name=key)


def shared(value: object) -> Delayed:
    """`value` as one node of a graph, so that it goes to each worker once, and not to each task."""
    return delayed(value, name=f"tuidao-shared-{uuid.uuid4().hex}", traverse=False)


def compute(tasks: Sequence[Delayed]) -> list[Any]:
    """The results of `tasks`. The cluster keeps nothing, even after an error or Ctrl-C."""
    return list(dask.base.compute(*tasks, scheduler=client()))


def tree_reduce(tasks: Sequence[Delayed], merge: Callable[[T, T], T]) -> Delayed:
    """`merge(earlier, later)` over all `tasks`, in a tree that depends on their number alone.

    `merge` must not change its arguments, as Dask may use them again.
    """
    while len(tasks) > 1:
        groups = (list(tasks[at : at + _FAN_IN]) for at in range(0, len(tasks), _FAN_IN))
        tasks = [task("merge", functools.reduce, merge, group) for group in groups]
    return tasks[0]


def task_runner(n_jobs: int | None) -> Runner:
    """How a task runs Rust: on `n_jobs` threads, or else on as many as its worker has.

    The tasks in a process share one pool of that size, so together they never use more. A fit that
    reports progress stops once Dask has cancelled its task.
    """
    try:
        worker = distributed.get_worker()
    except ValueError:
        return Runner(n_jobs)
    key = worker.get_current_task()

    def stop_if_cancelled(stage: str, done: int, total: int | None) -> None:
        if worker.state.tasks[key].state == "cancelled":
            raise distributed.Reschedule

    return Runner(worker.state.nthreads if n_jobs is None else n_jobs, stop_if_cancelled)


@contextmanager
def in_partition(number: int, where: str = "") -> Iterator[None]:
    """Name the partition in any error. A row that the cause names is counted within it."""
    try:
        yield
    except distributed.Reschedule:
        raise
    except Exception as error:
        kind = next((k for k in (ValueError, TypeError) if isinstance(error, k)), RuntimeError)
        raise kind(f"{where}in partition {number}: {error}") from error
