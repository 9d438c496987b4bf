"""Hand freed memory back to the system."""

import ctypes
import sys

_MANY_PEOPLE = 20_000
"""With fewer, there is too little to be worth fetching again."""


def release_freed_memory(*, people: int = _MANY_PEOPLE) -> None:
    """GNU libc keeps what each thread has freed for that thread, where the next step cannot use it."""
    if (
        people >= _MANY_PEOPLE
        and sys.platform == "linux"
        and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None))
    ):
        trim(0)
