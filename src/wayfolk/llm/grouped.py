"""Let one thread do the work of all that wait for the same thing, as in a database's group commit."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Grouped(Generic[Item, Result]):
    """`work` takes up to `most` items at a time, and returns a result for each."""

    def __init__(self, work: Callable[[list[Item]], list[Result]], *, most: int) -> None:
        self._work, self._most, self._turn = work, most, threading.Lock()
        self._waiting: dict[object, Item] = {}
        self._done: dict[object, Result] = {}

    def __call__(self, item: Item) -> Result:
        """If the work fails, the others' items stay, and each meets the failure in its own turn."""
        self._waiting[ticket := object()] = item
        try:
            with self._turn:
                while ticket not in self._done:
                    tickets = list(self._waiting)[: self._most]
                    results = self._work([self._waiting[it] for it in tickets])
                    for it, result in zip(tickets, results, strict=True):
                        self._done[it] = result
                        del self._waiting[it]
                return self._done.pop(ticket)
        except BaseException:
            with self._turn:
                self._waiting.pop(ticket, None)
            raise
