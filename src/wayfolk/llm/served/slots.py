"""Share out the slots of one or more servers: first come, first served."""

import threading
from collections import deque
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Generic, TypeVar

Connection = TypeVar("Connection")


class Slots(Generic[Connection]):
    """A slot is a server's address and a connection. One that comes free is handed to the first in line.

    If it were left for any thread to take, a few requests would be overtaken until nobody else had one. Every
    batch of people would then end at the same moment, and the server would idle while they all worked.
    """

    def __init__(self, slots: Iterable[tuple[str, Connection]]) -> None:
        self._free, self._lock = deque(slots), threading.Lock()
        self._line = deque[tuple[Container[str], SimpleQueue[tuple[str, Connection]]]]()

    @contextmanager
    def take(self, *, avoid: Container[str] = ()) -> Iterator[tuple[str, Connection]]:
        """Wait for a slot of any server but those to avoid."""
        handed = SimpleQueue[tuple[str, Connection]]()
        with self._lock:
            if free := next((it for it in self._free if it[0] not in avoid), None):
                self._free.remove(free)
                handed.put(free)
            else:
                self._line.append((avoid, handed))
        slot = handed.get()
        try:
            yield slot
        finally:
            self._hand_on(slot)

    def _hand_on(self, slot: tuple[str, Connection]) -> None:
        with self._lock:
            if first := next((it for it in self._line if slot[0] not in it[0]), None):
                self._line.remove(first)
                first[1].put(slot)
            else:
                self._free.append(slot)
