"""When places are open."""

import datetime as dt
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

import numpy as np
from opening_hours import OpeningHours, State, validate

from wayfolk.core.arrays import Bools, Ints, is_among
from wayfolk.core.clock import DAY_END_S, DAY_START_S, WEEKDAYS
from wayfolk.core.vocabulary import DUTIES, Activity

_UNBOUND = np.array([Activity.HOME, Activity.VISIT, Activity.ESCORT, *DUTIES])
_MOST_SPELLS = 8

"""Matches the hours that need a country's holidays, or the sun."""


class Rule(NamedTuple):
    """OSM `opening_hours`, with a position if they depend on it."""

    text: str
    lat: float | None
    lon: float | None
    days_ahead: int = 0
    """It is worked out for so many days later."""

    def on_a_holiday(self, date: dt.date) -> "Rule":
        """A rule that says nothing of public holidays gives Sunday's hours."""
        text, mentions = re.subn(r"(?i)\bph\b", WEEKDAYS[date.weekday()][:2].title(), self.text)
        if not mentions:
            return self._replace(days_ahead=WEEKDAYS.index("sunday") - date.weekday())
        return self._replace(text=text) if is_readable(text) else self


def is_readable(hours: str) -> bool:
    return validate(hours)


def knows_holidays(lon: float, lat: float) -> bool:
    """Say whether the library has the public holidays of the country at this position."""
    holidays = OpeningHours("PH", ZoneInfo("UTC"), coords=(lat, lon), max_interval_days=366)
    return holidays.next_change(dt.datetime(2024, 1, 1)) is not None


@dataclass(frozen=True)
class OpenHours:
    """The spells in which each place is open on one simulated day."""

    rule: Ints
    """For each place, its row in the other two arrays."""
    opens_s: Ints
    closes_s: Ints
    staff_rule: Ints | None = None
    """The same for work and school, where a scenario closes the place, and otherwise -1."""

    @classmethod
    def on(cls, date: dt.date, rules: list[Rule], rule: Ints, timezone: str | None) -> Self:
        """Work out rules for a date. `rule` gives each place's index in `rules`."""
        return cls(rule, *_as_arrays([_spells(it, date, timezone)[:_MOST_SPELLS] for it in rules]))

    def closing(self, places: Ints, from_s: int, until_s: int) -> Self:
        """Return the hours with these places shut for a time, to staff and pupils too."""
        spells = [
            [(o, c) for o, c in zip(*its, strict=True) if c]
            for its in zip(self.opens_s, self.closes_s, strict=True)
        ]
        rule, staff_rule = (
            self.rule.copy(),
            np.full(len(self.rule), -1) if self.staff_rule is None else self.staff_rule.copy(),
        )
        for rules in (rule, staff_rule):
            old, which = np.unique(rules[places], return_inverse=True)
            rules[places] = len(spells) + which
            for its in [spells[row] if row >= 0 else [(DAY_START_S, DAY_END_S)] for row in old]:
                parts = (part for o, c in its for part in ((o, min(c, from_s)), (max(o, until_s), c)))
                spells.append([(opens_s, closes_s) for opens_s, closes_s in parts if opens_s < closes_s])
        return type(self)(rule, *_as_arrays(spells), staff_rule)

    @staticmethod
    def bind(activity: Ints) -> Bools:
        """Mark the activities of customers. Staff, pupils, guests and people at the door come at any hour."""
        return ~is_among(activity, _UNBOUND)

    def next_spell(self, place: Ints, activity: Ints, until_s: Ints) -> tuple[Ints, Ints]:
        """Return the first spell that lasts until at least `until_s`, or (0, 0) where there is none."""
        rule = np.where(self.bind(activity), self.rule[place], -1)
        if self.staff_rule is not None:
            rule = np.where(is_among(activity, DUTIES), self.staff_rule[place], rule)
        opens_s, closes_s, bound = self.opens_s[rule], self.closes_s[rule], rule >= 0
        lasts = closes_s >= until_s[:, None]
        first = (np.arange(len(place)), lasts.argmax(axis=1))
        return (
            np.where(bound, opens_s[first] * lasts[first], DAY_START_S),
            np.where(bound, closes_s[first] * lasts[first], DAY_END_S),
        )


def _as_arrays(spells: list[list[tuple[int, int]]]) -> tuple[Ints, Ints]:
    table = np.zeros((len(spells), max([1, *map(len, spells)]), 2), dtype=np.int64)
    for row, its in enumerate(spells):
        table[row, : len(its)] = np.reshape(its, (-1, 2))
    return table[:, :, 0].copy(), table[:, :, 1].copy()


@lru_cache(2**13)
def _spells(rule: Rule, date: dt.date, timezone: str | None) -> list[tuple[int, int]]:
    if rule.lat is None or rule.lon is None:
        hours = OpeningHours(rule.text)
    else:
        hours = OpeningHours(rule.text, ZoneInfo(timezone) if timezone else None, coords=(rule.lat, rule.lon))
    midnight = dt.datetime.combine(date + dt.timedelta(rule.days_ahead), dt.time())
    start, end = (midnight + dt.timedelta(seconds=bound) for bound in (DAY_START_S, DAY_END_S))
    spells: list[tuple[int, int]] = []
    for since, until, state, _ in hours.intervals(start, end):
        if state != State.CLOSED:
            opens_s, closes_s = (
                int((time.replace(tzinfo=None) - midnight).total_seconds()) for time in (since, until or end)
            )
            if spells and spells[-1][1] == opens_s:  # Only the comment or the certainty changed.
                opens_s = spells.pop()[0]
            spells.append((opens_s, closes_s))
    return spells
