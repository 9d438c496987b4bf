"""How many threads to use."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

_this_thread = threading.local()


def available_cores() -> int:
    """Count the cores that this process may run on, which on a cluster can be fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def worker_pool(count: int) -> ThreadPoolExecutor:
    """Return threads for work that keeps a core busy."""
    return ThreadPoolExecutor(count, initializer=setattr, initargs=(_this_thread, "is_worker", True))


def spare_threads(wanted: int) -> int:
    """A worker gets no threads of its own, since its fellows have the other cores."""
    return 1 if hasattr(_this_thread, "is_worker") else wanted
