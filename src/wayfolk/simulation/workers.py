"""Who does the tasks: this machine's threads, unless a cluster is given.

A task reads its situation and changes nothing, so a lost one can simply be done again.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

from wayfolk.core.threads import worker_pool
from wayfolk.minds.minds import Minds
from wayfolk.planning.situation import Situation

Part = TypeVar("Part")
Result = TypeVar("Result")
Task = Callable[[Situation, Minds, Part], Result]


class Workers(Protocol):
    @property
    def count(self) -> int:
        """How many tasks can be under way at once."""

    def map(
        self, task: Task[Part, Result], situation: Situation, minds: Minds, parts: Sequence[Part]
    ) -> Iterator[Result]:
        """Yield the result for each part, in order."""


class Threads:
    """Most of a task is spent in kernels, NumPy and Polars, which let other threads run."""

    def __init__(self, count: int) -> None:
        self.count = count

    def map(
        self, task: Task[Part, Result], situation: Situation, minds: Minds, parts: Sequence[Part]
    ) -> Iterator[Result]:
        if min(self.count, len(parts)) == 1:
            yield from (task(situation, minds, part) for part in parts)
            return
        pool = worker_pool(self.count)
        try:
            yield from pool.map(lambda part: task(situation, minds, part), parts)
        except BaseException as error:
            if minds.context:
                minds.context.prompter.asker.stop(error)
            raise
        finally:
            pool.shutdown(cancel_futures=True)
