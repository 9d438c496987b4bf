"""The classes that a profile's tables go by. Fitting and simulating both take them from here."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from wayfolk.core.arrays import (
    Batch,
    Bools,
    Floats,
    Ints,
    best_within,
    is_among,
    is_first,
    is_last,
    rank_within,
)
from wayfolk.core.clock import HOUR_S
from wayfolk.core.vocabulary import DUTIES, Activity, Term

ADULT_AGE = 18
MOST_STOPS = 14
RARE = "rare"
"""Stands for all the chains that too few respondents share."""


@dataclass(frozen=True)
class Bands:
    """Ranges of a number. Each includes its lower edge; the last has no upper edge."""

    edges: tuple[int, ...]

    @property
    def labels(self) -> list[str]:
        return [*(f"{low}-{high}" for low, high in pairwise(self.edges)), f"{self.edges[-1]}+"]

    def index(self, values: Floats | Ints) -> Ints:
        return (np.searchsorted(self.edges, values, side="right") - 1).clip(min=0)

    def label(self, values: Floats | Ints) -> pl.Series:
        """NaN gets null."""
        return pl.Series(self.labels).gather(self.index(values)).set(pl.Series(np.isnan(values)), None)


AGES = Bands((0, 5, 11, 15, 18, 25, 35, 45, 55, 65, 75, 90))
LIFE_STAGES = Bands((0, 35, 60))
DISTANCES_M = Bands((0, 250, 500, 1000, 2000, 3500, 5000, 7500, 10000, 15000, 25000, 50000))
TRIP_LENGTHS_M = Bands((0, 500, 1000, 2000, 5000, 10000))
START_HOURS = Bands((0, 7, 8, 9, 10, 12, 13, 14, 16, 17, 18, 20))
_HOLDERS = Bands((1, 2, 3))
_STOPS_TO_COME = Bands((0, 1, 2, 4))
_DUTIES_SO_FAR = Bands((0, 1, 2))
_PARTS_OF_THE_DAY = Bands((0, 16, 20))
_EARLIEST_NIGHT_SHIFT_S = 16 * HOUR_S

OVERNIGHT = (Activity.WORK, Activity.VISIT, Activity.LEISURE, Activity.TOURISM, Activity.OTHER)
"""What can keep someone from home all night. A diary that ends at a shop has only been broken off."""


class Extra(Term):
    """What a day can hold besides work or school."""

    SHOPPING = 0
    OUTING = 1
    ERRANDS = 2


_EXTRAS = {
    Extra.SHOPPING: (Activity.SHOPPING,),
    Extra.OUTING: (Activity.DINING, Activity.LEISURE, Activity.VISIT, Activity.TOURISM),
    Extra.ERRANDS: (Activity.SERVICES, Activity.ESCORT, Activity.OTHER),
}
_EXTRA_BIT = np.array(
    [sum(extra.bit for extra in Extra if activity in _EXTRAS[extra]) for activity in Activity]
)

TRAVELLERS = ("child", "no_licence", "no_car", "car")
DUTY_LABELS = ("none", *(duty.label for duty in DUTIES))
EXTRAS_LABELS = tuple(
    "+".join(extra.label for extra in Extra if mask & extra.bit) or "none" for mask in range(2 ** len(Extra))
)
"""Indexed by a bit mask of `Extra`."""


def traveller(age: Floats | Ints, licence: Bools, cars: Floats | Ints) -> Ints:
    """Return each person's index in `TRAVELLERS`."""
    return np.where(licence, 2 + (cars > 0), age >= ADULT_AGE)


def holders(licences: Ints) -> pl.Series:
    return _HOLDERS.label(licences)


def purpose(activity: Ints, *, is_repeat: Bools) -> pl.Series:
    """Tell a trip from one place of work or education to another from the daily one."""
    return Activity.spell(activity) + pl.Series(["", " again"]).gather(1 * is_repeat)


def household_makeup(adults: Ints, children: Ints) -> tuple[pl.Series, pl.Series]:
    family = pl.Series(["no children", "children"]).gather(1 * (children > 0))
    return family, pl.Series(["one adult", "adults"]).gather(1 * (adults > 1))


def duties_so_far(count: Ints) -> pl.Series:
    return _DUTIES_SO_FAR.label(count)


def start_band(start_s: Floats | Ints) -> pl.Series:
    return START_HOURS.label(start_s / HOUR_S)


def part_of_the_day(start_s: Floats | Ints) -> pl.Series:
    return _PARTS_OF_THE_DAY.label(start_s / HOUR_S)


def could_last_the_night(activity: Ints, start_s: Floats | Ints) -> Bools:
    return np.isin(activity, OVERNIGHT) & ((activity != Activity.WORK) | (start_s >= _EARLIEST_NIGHT_SHIFT_S))


@dataclass(frozen=True)
class Chains(Batch):
    """Days as sequences of activities, as a rule from home to home. Days are numbered from 0, in order."""

    day: Ints
    activity: Ints

    @property
    def is_duty(self) -> Bools:
        return is_among(self.activity, DUTIES)

    @property
    def anchors(self) -> Ints:
        """For each day, the row that its times hang on: the first duty, or else the first stop."""
        return best_within(
            self.day, (1 * self.is_duty + (self.activity != Activity.HOME)) * ~is_first(self.day)
        )

    @property
    def duty(self) -> Ints:
        """For each day, its index in `DUTY_LABELS`, which is also the duty's activity."""
        return (self.activity * self.is_duty)[self.anchors]

    @property
    def extras(self) -> Ints:
        """For each day, a bit mask of `Extra`."""
        return np.bitwise_or.reduceat(_EXTRA_BIT[self.activity], np.flatnonzero(is_first(self.day)))

    @property
    def stops(self) -> Ints:
        """For each day, the number of stays between leaving home and the last return."""
        return (np.bincount(self.day) - 2).clip(min=0)

    @property
    def occurrence(self) -> Ints:
        """For each row, how often its activity has come up before on its day."""
        kind = self.day * len(Activity) + self.activity
        order = np.argsort(kind, kind="stable")
        return rank_within(kind[order])[np.argsort(order)]

    def count_so_far(self, marked: Bools) -> Ints:
        """For each row, count the marked rows of its day up to and including itself."""
        total = np.cumsum(marked)
        return total - (total - marked)[is_first(self.day)][self.day]

    def count_to_come(self, marked: Bools) -> Ints:
        so_far = self.count_so_far(marked)
        return so_far[is_last(self.day)][self.day] - so_far

    @property
    def repeats_duty(self) -> Bools:
        """Mark a duty that directly follows the same one, such as a call on a client."""
        return self.is_duty & ~is_first(self.activity) & ~is_first(self.day)

    @property
    def ends_by_clock(self) -> Bools:
        """Mark whole shifts. Other stays last for a time, whenever they start."""
        spell = self.day * len(Activity) + self.activity
        return self.is_duty & is_first(spell) & is_last(spell)

    def stops_to_come(self) -> pl.Series:
        return "then " + _STOPS_TO_COME.label(self.count_to_come(self.activity != Activity.HOME))

    def outlook(self) -> pl.Series:
        """For each row, what lies ahead that bears on its times."""
        duty_to_come, is_early = (
            self.count_to_come(self.is_duty) > 0,
            np.arange(len(self)) < self.anchors[self.day],
        )
        situations = {
            "moving on": self.is_duty & ~is_last(self.activity),
            "split shift": self.is_duty & duty_to_come,
            "last shift": self.is_duty,
            "before duty": is_early,
            "between duties": duty_to_come,
        }
        first = np.argmax([*situations.values(), np.ones(len(self))], axis=0)
        return pl.Series([*situations, None]).gather(first).fill_null(self.stops_to_come())

    def anchor_situation(self) -> pl.Series:
        return pl.Series(["first tour", "later tour"]).gather(
            1 * (self.count_so_far(self.activity == Activity.HOME) > 1)
        )

    def start_outlook(self) -> pl.Series:
        """The day's first shift starts at the same time whatever follows it."""
        return self.outlook().set(
            pl.Series(self.is_duty & (np.arange(len(self)) == self.anchors[self.day])), "any"
        )

    def spell(self) -> pl.Series:
        """For each day, its activities with spaces between."""
        words = pl.DataFrame({"day": self.day, "word": Activity.spell(self.activity)})
        return words.group_by("day", maintain_order=True).agg(pl.col("word").str.join(" "))["word"]

    @classmethod
    def read(cls, chains: pl.Series) -> Self:
        words = chains.str.split(" ")
        day = np.repeat(np.arange(len(chains)), words.list.len().to_numpy())
        return cls(day, Activity.codes(words.explode(empty_as_null=False)))
