"""Days and reasoning in the words that a judge reads, and days that are spoiled to test it."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from wayfolk.core.clock import DAY_S, HOUR_S, MINUTE_S, hhmm, part_of_day
from wayfolk.people.survey.diaries import Survey

_DEAD_OF_NIGHT_S, _DAWN_S = 2 * HOUR_S, 5 * HOUR_S


class Stay(NamedTuple):
    start_s: int
    activity: str
    duration_s: int | None
    """The last of a day has none."""

    def __str__(self) -> str:
        at_s = self.start_s % DAY_S
        when = "night" if at_s < _DAWN_S else part_of_day(at_s)
        return f"{hhmm(at_s)} ({when}): {self.activity}, {_for_how_long(self.duration_s)}"


class Exhibit(NamedTuple):
    """One person's day, from their first arrival."""

    who: str
    stays: list[Stay]

    def __str__(self) -> str:
        lines = map(str, self.stays)
        return "\n".join([self.who, *lines] if self.stays else [self.who, "At home all day."]).strip()

    @property
    def can_be_spoiled(self) -> bool:
        """It is an ordinary day out: one that starts by daylight and ends at home."""
        stays = self.stays
        is_out_and_back = len(stays) > 1 and stays[0].activity != "home" == stays[-1].activity
        return is_out_and_back and 6 * HOUR_S <= stays[0].start_s <= 18 * HOUR_S


def exhibits_of(diaries: Survey) -> list[Exhibit]:
    exhibits = []
    for person in diaries.persons.iter_rows(named=True):
        age = f"Age {person['age']:.0f}." if person.get("age") else ""
        who = f"{age} {(person.get('occupation') or '').replace('_', ' ').capitalize()}".strip()
        trips = diaries.trips.filter(person_id=person["person_id"]).with_columns(
            stay_s=pl.col("depart_s").shift(-1) - pl.col("arrive_s")
        )
        stays = [
            Stay(trip["arrive_s"], trip["to_activity"], trip["stay_s"])
            for trip in trips.iter_rows(named=True)
        ]
        exhibits.append(Exhibit(who, stays))
    return exhibits


def reasoning_in_words(decisions: pl.DataFrame, count: int) -> list[str]:
    """Take so many, evenly spread."""
    decisions = decisions.gather_every(max(decisions.height // count, 1)).head(count)
    return [
        "\n".join(f"{stage['stage'].capitalize()}: {' '.join(stage['text'].split())}" for stage in stages)
        for stages in decisions["stages"].to_list()
    ]


def _shuffled(stays: list[Stay]) -> list[Stay]:
    """Each activity moves to the hours of the one before, so the night is spent at the first."""
    moved = [*stays[1:], stays[0]]
    return [stay._replace(activity=other.activity) for stay, other in zip(stays, moved, strict=True)]


def _at_night(stays: list[Stay]) -> list[Stay]:
    return [stay._replace(start_s=stay.start_s - stays[0].start_s + _DEAD_OF_NIGHT_S) for stay in stays]


def _impossible(stays: list[Stay]) -> list[Stay]:
    """The first stay lasts a day longer, and yet the rest keep their times."""
    return [stays[0]._replace(duration_s=(stays[0].duration_s or 0) + DAY_S), *stays[1:]]


SPOILERS: dict[str, Callable[[list[Stay]], list[Stay]]] = {
    "shuffled": _shuffled,
    "at night": _at_night,
    "impossible": _impossible,
}


def _for_how_long(duration_s: int | None) -> str:
    if duration_s is None:
        return "for the night"
    return (
        f"{round(duration_s / HOUR_S)} hours"
        if duration_s >= 1.5 * HOUR_S
        else f"{duration_s // MINUTE_S} minutes"
    )
