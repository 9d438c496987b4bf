"""Long work, done one piece at a time on a thread, so that the page can watch it and stop it."""

import logging
import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from wayfolk.core.errors import InputError, WayfolkError
from wayfolk.core.progress import Progress

Work = Callable[[Progress], Any]


class _Cancelled(KeyboardInterrupt):
    """A run stops for this as it does for Ctrl+C, and can be carried on."""


@dataclass
class Job:
    id: int
    title: str
    status: Literal["waiting", "running", "stopping", "done", "cancelled", "failed"] = "waiting"
    tasks: dict[str, tuple[int, int]] = field(default_factory=dict)
    """How far each unfinished task has got."""
    result: Any = None
    error: str = ""

    @property
    def is_over(self) -> bool:
        return self.status in ("done", "cancelled", "failed")

    def report(self, task: str, done: int, total: int) -> None:
        if self.status == "stopping":
            raise _Cancelled
        self.tasks = {name: it for name, it in (self.tasks | {task: (done, total)}).items() if it[0] < it[1]}


class Jobs:
    def __init__(self) -> None:
        self._all, self._lock = list[Job](), threading.Lock()
        self._waiting = queue.SimpleQueue[tuple[Job, Work] | None]()
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()

    def start(self, title: str, work: Work) -> Job:
        with self._lock:
            self._all.append(job := Job(len(self._all) + 1, title))
        self._waiting.put((job, work))
        return job

    def get(self, number: int) -> Job:
        if not 1 <= number <= len(self._all):
            raise InputError("There is no such job. Load the page again.")
        return self._all[number - 1]

    def current(self) -> Job | None:
        return next((it for it in self._all if not it.is_over), None)

    def cancel(self) -> None:
        """Stop the job under way at its next step, and drop those that wait."""
        with self._lock:
            for job in (it for it in self._all if not it.is_over):
                job.status = "cancelled" if job.status == "waiting" else "stopping"

    def close(self, wait_s: float) -> None:
        self.cancel()
        self._waiting.put(None)
        self._worker.join(wait_s)

    def _work(self) -> None:
        for job, work in iter(self._waiting.get, None):
            with self._lock:
                if job.is_over:
                    continue
                job.status = "running"
            outcome = _outcome_of(work, job.report)
            with self._lock:
                job.result, job.error, job.status = outcome


def _outcome_of(work: Work, progress: Progress) -> tuple[Any, str, Literal["done", "cancelled", "failed"]]:
    try:
        return work(progress), "", "done"
    except _Cancelled:
        return None, "", "cancelled"
    except (WayfolkError, OSError) as error:
        return None, str(error), "failed"
    except MemoryError:
        return None, "There is not enough memory. Simulate fewer people.", "failed"
    except Exception as error:  # The app must outlive a fault of its own.
        logging.getLogger(__name__).exception("A job failed: %r", error)
        return None, f"Wayfolk itself went wrong ({error!r}). Finished days are kept.", "failed"
