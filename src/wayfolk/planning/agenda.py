"""Days as they are wished for, before travel times and opening hours have had their say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wayfolk.core.arrays import Batch, Bools, Ints, is_first, sum_within
from wayfolk.core.vocabulary import Activity
from wayfolk.people.classes import Chains


@dataclass(frozen=True)
class Agenda(Batch):
    """Each person's activities in order. The trip to an activity shares its row.

    A day that starts away from home has in its first row the mode by which the person came there.
    """

    person: Ints
    activity: Ints
    place: Ints
    """-1 until it is chosen, as with `mode`."""
    start_s: Ints
    duration_s: Ints
    on_schedule: Bools
    """The times were given, and are kept to."""
    mode: Ints
    decided_by: Ints
    """Who chose the mode."""

    @property
    def chains(self) -> Chains:
        return Chains(np.cumsum(is_first(self.person)) - 1, self.activity)

    @property
    def trips(self) -> Ints:
        """The rows that are travelled to."""
        return np.flatnonzero(~is_first(self.person))

    @property
    def starts_tour(self) -> Bools:
        return ~is_first(self.person) & np.roll((self.activity == Activity.HOME) | is_first(self.person), 1)

    def of_person(self, person: int) -> Self:
        return self[slice(*np.searchsorted(self.person, [person, person + 1]))]

    def with_days(self, days: Sequence[Self]) -> Self:
        """Put these days in the place of the same people's."""
        kept = self[~np.isin(self.person, np.concatenate([self.person[:0], *(it.person for it in days)]))]
        every = self.concat([kept, *days])
        return every[np.argsort(every.person, kind="stable")]

    def without(self, dropped: Bools) -> Self:
        """Leave activities out. Two stays that become neighbours at one place for one purpose become one."""
        rest = self[~dropped]
        is_new = is_first(rest.person) | is_first(rest.activity) | is_first(rest.place) | (rest.place < 0)
        duration_s = sum_within(np.cumsum(is_new) - 1, rest.duration_s, int(is_new.sum()))
        return replace(rest[is_new], duration_s=duration_s.astype(np.int64))
