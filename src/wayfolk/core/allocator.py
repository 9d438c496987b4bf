"""Hand freed memory back to the system."""

import ctypes
import sys


def release_freed_memory() -> None:
    """GNU libc keeps what each thread has freed for that thread, where the next step cannot use it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
