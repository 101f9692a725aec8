"""Workers that keep state for their partitions between the steps of a fit, as Dask actors.

Each step sends orders, which change the state, and a question, which does not. The orders are kept.
If a worker is lost, Dask makes its partitions again elsewhere, and new actors there carry out all
orders so far, which brings them to the same state.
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

# The seconds after which a silent actor is looked for.
_PATIENCE = 0.5


@dataclass
class _Hand:
    """An actor, and the indices of its partitions."""

    indices: list[int]
    future: Any
    actor: Any = None
    # How many bytes of the orders it has had.
    heard: int = 0


class Crew:
    """An actor `kind(setup, indices, partitions)` on each worker that has partitions.

    It has the method `answer(orders, question)`. Closing the crew frees all that the workers hold.
    """

    def __init__(self, kind: type, setup: Any, partitions: Sequence[Delayed]) -> None:
        self._client, self._kind, self._setup = client(), kind, setup
        self._partitions = self._client.compute(list(partitions))
        self._orders = bytearray()
        self._hands: list[_Hand] = []
        self._homeless = list(range(len(partitions)))
        self._last_loss: Exception | None = None

    def close(self) -> None:
        self._client.cancel([hand.future for hand in self._hands] + self._partitions)

    def ask(self, orders: bytes, question: bytes) -> list[Any]:
        """The answer of each actor, in the order of their first partitions."""
        self._orders += orders
        answers: dict[int, Any] = {}
        for _ in range(1 + dask.config.get("distributed.scheduler.allowed-failures")):
            self._hire()
            waiting = [hand for hand in self._hands if hand.indices[0] not in answers]
            found = self._client.sync(self._hear_all, waiting, question)
            for hand, answer in zip(waiting, found, strict=True):
                if answer is None:
                    self._dismiss(hand)
                else:
                    answers[hand.indices[0]], hand.heard = answer, len(self._orders)
            if not self._homeless:
                return [answers[first] for first in sorted(answers)]
        raise RuntimeError(
            "workers were lost again and again in one step of the fit; if they ran out of memory, "
            "give them more, or add workers"
        ) from self._last_loss

    def _hire(self) -> None:
        """Start an actor on each worker that has partitions without one."""
        if not self._homeless:
            return
        futures = [self._partitions[index] for index in self._homeless]
        distributed.wait(futures)
        places, groups = self._client.who_has(futures), collections.defaultdict[Any, Any](list)
        for index, future in zip(self._homeless, futures, strict=True):
            if future.status == "error":
                future.result()
            # A partition that has just been lost is nowhere.
            workers = places.get(future.key) or [None]
            groups[min(workers, key=lambda worker: len(groups.get(worker, ())))].append(index)
        self._homeless = []
        for indices in groups.values():
            # Dask starts an actor where its arguments are.
            own = [self._partitions[index] for index in indices]
            key = f"tuidao-actor-{uuid.uuid4().hex}"
            future = self._client.submit(
                _Actor, self._kind, self._setup, indices, own, key=key, actor=True
            )
            self._hands.append(_Hand(indices, future))
        for hand in (hand for hand in self._hands if hand.actor is None):
            try:
                hand.actor = hand.future.result()
            except (OSError, RuntimeError) as error:
                self._last_loss = error

    def _dismiss(self, hand: _Hand) -> None:
        self._client.cancel(hand.future)
        self._hands.remove(hand)
        self._homeless = sorted(self._homeless + hand.indices)

    async def _hear_all(self, hands: list[_Hand], question: bytes) -> list[Any]:
        return await asyncio.gather(*(self._hear(hand, question) for hand in hands))

    async def _hear(self, hand: _Hand, question: bytes) -> Any:
        """The actor's answer, or `None` if it is lost."""
        if hand.actor is None or hand.future.status != "finished":
            return None
        call = hand.actor.answer(bytes(self._orders[hand.heard :]), question)
        answer = asyncio.ensure_future(call)
        try:
            while not (await asyncio.wait([answer], timeout=_PATIENCE))[0]:
                places = await self._client.who_has([hand.future])
                if hand.actor._address not in places.get(hand.future.key, ()):
                    return None
            outcome = answer.result()
        except OSError as error:
            self._last_loss = error
            return None
        finally:
            answer.cancel()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


class _Actor:
    """Returns the exceptions of a state, so that they are not taken for those of the network."""

    def __init__(self, kind: type, *args: Any) -> None:
        try:
            self._answer = kind(*args).answer
        except Exception as error:
            self._answer = lambda *_, error=error: error

    def answer(self, orders: bytes, question: bytes) -> Any:
        try:
            return self._answer(orders, question)
        except Exception as error:
            return error
