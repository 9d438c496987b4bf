"""Keep the results of a vectorised function, in a table of bounded size."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from wayfolk.core.arrays import Batch, Ints, Keys, is_first

Rows = TypeVar("Rows", bound=Batch)

_FIRST_SLOTS, _GROWTH, _SLOTS_A_KEY = 2**14, 2, 6


class Memo(Generic[Rows]):
    """Each key has one slot, and a newer key takes it over. So memory is bounded, and no result differs.

    The table starts small, and grows to `most_slots` as it fills.
    """

    def __init__(self, most_slots: int) -> None:
        self._most_slots, self._added, self._lock = most_slots, 0, threading.Lock()
        self._keys = np.zeros(min(most_slots, _FIRST_SLOTS), dtype=np.uint64)
        self._rows: Rows | None = None

    def get(self, keys: Keys, work_out: Callable[[Ints], Rows]) -> Rows:
        """Return a row for each key. `work_out` is given the positions of those that are new."""
        with self._lock:
            slots = self._slots_of(keys)
            found = None if self._rows is None else self._rows[slots]
            missing = np.flatnonzero(self._keys[slots] != keys)
        if found is not None and not len(missing):
            return found

        new_keys, first, twin = np.unique(keys[missing], return_index=True, return_inverse=True)
        new = work_out(missing[first])
        with self._lock:
            self._make_room(new)
            self._put(new_keys, new)
        if found is None:
            return new[twin]
        for column, its_new in zip(found.columns().values(), new.columns().values(), strict=True):
            column[missing] = its_new[twin]
        return found

    def _slots_of(self, keys: Keys) -> Ints:
        """These rise with the keys, so that sorted keys go through the table in order."""
        return ((keys >> np.uint64(32)) * np.uint64(len(self._keys)) >> np.uint64(32)).view(np.int64)

    def _make_room(self, new: Rows) -> None:
        self._added += len(new)
        keys, rows, slots = self._keys, self._rows, len(self._keys)
        while slots < min(_SLOTS_A_KEY * self._added, self._most_slots):
            slots = min(slots * _GROWTH, self._most_slots)
        if rows is None or slots > len(keys):
            self._keys = np.zeros(slots, dtype=np.uint64)
            self._rows = type(new)(*(np.zeros(slots, it.dtype) for it in new.columns().values()))
            if rows is not None:
                self._put(keys[keys != 0], rows[keys != 0])

    def _put(self, keys: Keys, rows: Rows) -> None:
        """Take keys in order. Of several for one slot, the first has it."""
        assert self._rows is not None
        winner = np.flatnonzero(is_first(slots := self._slots_of(keys)))
        self._keys[taken := slots[winner]] = keys[winner]
        for kept, column in zip(self._rows.columns().values(), rows.columns().values(), strict=True):
            kept[taken] = column[winner]
