"""A pool of Dask actors, which keep state for their partitions between the steps of a fit.

Each step sends commands, which change the state, and a request, which does not. The commands are
logged. If a worker is lost, Dask makes its partitions again elsewhere, and new actors there replay
the log, which brings them to the same state.
"""

import asyncio
import collections
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dask
import distributed
from dask.delayed import Delayed

from tuidao.dask._cluster import client

# How long to wait for an actor before asking the scheduler whether it still exists.
_POLL_SECONDS = 0.5


@dataclass
class _Slot:
    """An actor, and the indices of its partitions."""

    indices: list[int]
    future: Any
    actor: Any = None
    # How many bytes of the commands it has been sent.
    n_sent: int = 0


class ActorPool:
    """An actor `state_class(setup, indices, partitions)` on each worker that has partitions.

    It has the method `answer(commands, request)`. Closing the pool frees all that the workers hold.
    """

    def __init__(self, state_class: type, setup: Any, partitions: Sequence[Delayed]) -> None:
        self._client, self._state_class, self._setup = client(), state_class, setup
        self._partitions = self._client.compute(list(partitions))
        self._commands = bytearray()
        self._slots: list[_Slot] = []
        self._unassigned = list(range(len(partitions)))
        self._last_failure: Exception | None = None
        # Dask passes an actor's messages through the scheduler, as a client may have no way to the
        # workers. One that runs the scheduler in its own process has, and saves that hop.
        scheduler = getattr(self._client.cluster, "scheduler", None)
        self._skips_scheduler = (
            isinstance(scheduler, distributed.Scheduler) and self._client.direct_to_workers is None
        )
        if self._skips_scheduler:
            self._client.direct_to_workers = True

    def close(self) -> None:
        if self._skips_scheduler:
            self._client.direct_to_workers = None
        self._client.cancel([slot.future for slot in self._slots] + self._partitions)

    def ask(self, commands: bytes, request: bytes) -> list[Any]:
        """The response of each actor, in the order of their first partitions."""
        self._commands += commands
        responses: dict[int, Any] = {}
        for _ in range(1 + dask.config.get("distributed.scheduler.allowed-failures")):
            self._start_actors()
            waiting = [slot for slot in self._slots if slot.indices[0] not in responses]
            found = self._client.sync(self._call_all, waiting, request)
            for slot, answer in zip(waiting, found, strict=True):
                if answer is None:
                    self._drop(slot)
                else:
                    responses[slot.indices[0]], slot.n_sent = answer, len(self._commands)
            if not self._unassigned:
                return [responses[first] for first in sorted(responses)]
        raise RuntimeError(
            "workers were lost again and again in one step of the fit; if they ran out of memory, "
            "give them more, or add workers"
        ) from self._last_failure

    def _start_actors(self) -> None:
        """Start an actor on each worker that has partitions without one."""
        if not self._unassigned:
            return
        futures = [self._partitions[index] for index in self._unassigned]
        distributed.wait(futures)
        places, groups = self._client.who_has(futures), collections.defaultdict[Any, Any](list)
        for index, future in zip(self._unassigned, futures, strict=True):
            if future.status == "error":
                future.result()
            # A partition that has just been lost is on no worker.
            workers = places.get(future.key) or [None]
            groups[min(workers, key=lambda worker: len(groups.get(worker, ())))].append(index)
        self._unassigned = []
        for indices in groups.values():
            # Dask starts an actor where its arguments are.
            partitions = [self._partitions[index] for index in indices]
            key = f"tuidao-actor-{uuid.uuid4().hex}"
            future = self._client.submit(
                _Actor, self._state_class, self._setup, indices, partitions, key=key, actor=True
            )
            self._slots.append(_Slot(indices, future))
        for slot in (slot for slot in self._slots if slot.actor is None):
            try:
                slot.actor = slot.future.result()
            except (OSError, RuntimeError) as error:
                self._last_failure = error

    def _drop(self, slot: _Slot) -> None:
        self._client.cancel(slot.future)
        self._slots.remove(slot)
        self._unassigned = sorted(self._unassigned + slot.indices)

    async def _call_all(self, slots: list[_Slot], request: bytes) -> list[Any]:
        return await asyncio.gather(*(self._call(slot, request) for slot in slots))

    async def _call(self, slot: _Slot, request: bytes) -> Any:
        """The actor's response, or `None` if it is lost."""
        if slot.actor is None or slot.future.status != "finished":
            return None
        call = slot.actor.answer(bytes(self._commands[slot.n_sent :]), request)
        answer = asyncio.ensure_future(call)
        try:
            while not (await asyncio.wait([answer], timeout=_POLL_SECONDS))[0]:
                places = await self._client.who_has([slot.future])
                if slot.actor._address not in places.get(slot.future.key, ()):
                    return None
            outcome = answer.result()
        except OSError as error:
            self._last_failure = error
            return None
        finally:
            answer.cancel()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


class _Actor:
    """Returns its state's exceptions, as a raised `OSError` would pass for a lost worker."""

    def __init__(self, state_class: type, *args: Any) -> None:
        try:
            self._answer = state_class(*args).answer
        except Exception as error:
            self._answer = lambda *_, error=error: error

    def answer(self, commands: bytes, request: bytes) -> Any:
        try:
            return self._answer(commands, request)
        except Exception as error:
            return error
