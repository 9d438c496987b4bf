"""Numbers that are remembered under keys, and fade until they are forgotten."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wayfolk.core.arrays import Batch, Floats, Keys, sum_within


@dataclass(frozen=True)
class Traces(Batch):
    """Sorted by key. What is not there counts as 0."""

    key: Keys
    value: Floats

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(0, dtype=np.uint64), np.zeros(0))

    def at(self, keys: Keys) -> Floats:
        if not len(self):
            return np.zeros(keys.shape)
        order, values = np.argsort(keys), np.empty(len(keys))  # Bisection is far quicker for keys in order.
        row = np.searchsorted(self.key, keys := keys[order]).clip(max=len(self) - 1)
        values[order] = self.value[row] * (self.key[row] == keys)
        return values

    def toward(self, keys: Keys, values: Floats, *, rate: float) -> Self:
        """Move each trace by `rate` of the way to the mean of today's values for its key."""
        met, today = _means(keys, values)
        row = np.searchsorted(self.key, met)
        is_old = self.key.take(row, mode="clip") == met if len(self) else np.zeros(len(met), dtype=np.bool_)
        value, old, is_new = self.value.copy(), row[is_old], ~is_old & (today != 0)
        value[old] = (1 - rate) * value[old] + rate * today[is_old]
        row = row[is_new]
        return type(self)(np.insert(self.key, row, met[is_new]), np.insert(value, row, rate * today[is_new]))

    def faded(self, share: float, *, faintest: float) -> Self:
        """Lose a share of every trace, and drop those too faint to matter. This keeps memory bounded."""
        weaker = type(self)(self.key, (1 - share) * self.value)
        return weaker[np.abs(weaker.value) >= faintest]


def _means(keys: Keys, values: Floats) -> tuple[Keys, Floats]:
    """Return the keys in order, each once, and the mean of its values."""
    (met, counts), rows = np.unique(keys, return_counts=True), np.flatnonzero(values)
    rows = rows[np.argsort(keys[rows])]
    return met, sum_within(np.searchsorted(met, keys[rows]), values[rows], len(met)) / counts
