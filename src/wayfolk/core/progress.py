"""How a long job says where it is, and where its time went. A library call shows no progress."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Progress(Protocol):
    def __call__(self, task: str, done: int, total: int) -> None:
        """Report that `done` of a task's `total` steps are finished."""


def quiet(task: str, done: int, total: int) -> None:
    """Report to nobody."""


class Stopwatch:
    """Times each step of a run, and reports that it has begun and ended."""

    def __init__(self, progress: Progress = quiet) -> None:
        self._progress = progress
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self.step = ""

    @contextmanager
    def timing(self, step: str) -> Iterator[None]:
        self.step, started = step, time.perf_counter()
        self._progress(step.capitalize(), 0, 1)
        yield
        self.seconds[step] += time.perf_counter() - started
        self._progress(step.capitalize(), 1, 1)
