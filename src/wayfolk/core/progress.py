"""How a long job says where it is, and where its time went. A library call shows no progress."""

import time
from collections import defaultdict
from typing import Protocol


class Progress(Protocol):
    def __call__(self, task: str, done: int, total: int) -> None:
        """Report that `done` of a task's `total` steps are finished."""


def quiet(task: str, done: int, total: int) -> None:
    """Report to nobody."""


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        """Put the time since the last lap down to a stage."""
        now = time.perf_counter()
        self.seconds[stage] += now - self._last
        self._last = now
