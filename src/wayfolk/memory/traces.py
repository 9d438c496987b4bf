"""Numbers that are remembered under keys, and fade until they are forgotten."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wayfolk.core.arrays import Batch, Floats, Keys, is_first, sum_within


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
        row = np.searchsorted(self.key, keys).clip(max=len(self) - 1)
        return self.value[row] * (self.key[row] == keys)

    def toward(self, keys: Keys, values: Floats, *, rate: float) -> Self:
        """Move each trace by `rate` of the way to the mean of today's values for its key."""
        met, which = np.unique(keys, return_inverse=True)
        today = sum_within(which, values, len(met)) / np.bincount(which, minlength=len(met))
        moved = type(self)(met, (1 - rate) * self.at(met) + rate * today)
        every = self.concat([moved, self])
        every = every[np.argsort(every.key, kind="stable")]  # This only has to merge two sorted runs.
        return every[is_first(every.key)]

    def faded(self, share: float, *, faintest: float) -> Self:
        """Lose a share of every trace, and drop those too faint to matter. This keeps memory bounded."""
        weaker = type(self)(self.key, (1 - share) * self.value)
        return weaker[np.abs(weaker.value) >= faintest]
