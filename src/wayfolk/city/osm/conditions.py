"""Tags that hold only at some times or for some vehicles, such as `access:conditional=no @ (07:00-19:00)`."""

import datetime as dt
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np
from opening_hours import OpeningHours, State, validate

from wayfolk.core.arrays import Bools, Ints
from wayfolk.core.clock import DAY_S, MINUTE_S

Tags = Mapping[str, str]

CAR_SIZE = {"weight": 1.8, "length": 4.5, "width": 1.8, "height": 1.6}
"""An ordinary car, in tonnes and metres."""
NO_LIMIT_KMH = 1000.0

_MOST_HOURS = 6
_CLAUSE = re.compile(r"([^@;]+)@((?:\([^()]*\)|[^@;()]|;(?![^;]*@))+)")
_COMPARISON = re.compile(r"(?:max)?(weight|length|width|height)(?:rating)?\s*([<>])=?\s*(.+)")
_SIZE = re.compile(r"""(\d+(?:[.,]\d+)?)\s*(m|t|st|kg|lbs|ft|')?\s*(?:(\d+)\s*")?""")
_UNITS = {"st": 0.907, "kg": 0.001, "lbs": 0.000454, "ft": 0.3048, "'": 0.3048}
DEPENDS_ON_POSITION = r"(?i)\bph\b|sunrise|sunset|dawn|dusk"
# Three days from the noon before a date, since no clock changes at noon.
_FIRST_S, _MINUTES = -DAY_S // 2, 3 * DAY_S // MINUTE_S


class Rule(NamedTuple):
    """Who may pass in one direction, and how fast."""

    hours: tuple[str, ...]
    """The times on which that depends, in the syntax of `opening_hours`."""
    access: tuple[int, ...]
    """One for each combination of `hours` in force, counted in binary with the first as the highest bit."""
    limit_kmh: tuple[float, ...]

    @property
    def ever(self) -> int:
        return reduce(operator.or_, self.access)

    @property
    def always(self) -> int:
        return reduce(operator.and_, self.access)

    @property
    def varies(self) -> bool:
        return self.ever != self.always or min(self.limit_kmh) != max(self.limit_kmh)

    def under(self, holds: Mapping[str, bool]) -> tuple[int, float]:
        """Return the access and the limit, given which hours hold."""
        row = reduce(lambda row, hours: 2 * row + holds[hours], self.hours, 0)
        return self.access[row], self.limit_kmh[row]


class Variants(NamedTuple):
    hours: tuple[str, ...]
    tags: list[Tags]
    """The plain tags that hold under each combination of `hours`, in the order of `Rule.access`."""
    has_unknown: bool
    """Some condition is neither a time nor a size, and was taken not to hold."""

    def rule(self, access: Callable[[Tags], int], limit_kmh: Callable[[Tags], float] | None = None) -> Rule:
        limits = (limit_kmh(tags) if limit_kmh else NO_LIMIT_KMH for tags in self.tags)
        return Rule(self.hours, tuple(map(access, self.tags)), tuple(limits))


def variants(tags: Tags) -> Variants:
    """Replace conditional tags by plain ones. Of several values that hold at once, the last one counts."""
    if not any(key.endswith((":conditional", "opening_hours")) for key in tags):
        return Variants((), [tags], False)
    clauses, has_unknown = [], False
    for key, value, condition in _clauses(tags):
        parts = [part.strip("() ") for part in re.split(r"\sAND\s", condition, flags=re.IGNORECASE)]
        fits = {part: _fits_a_car(part) for part in parts}
        times = [part for part in parts if fits[part] is None]
        if False in fits.values():
            continue
        if all(map(validate, times)):
            clauses.append((key, value, times))
        else:
            has_unknown = True
    every = dict.fromkeys(time for _, _, times in clauses for time in times)
    # The hours of a market or a sight are not those of the square or the pier that it stands on.
    opening = "" if "amenity" in tags or "tourism" in tags else tags.get("opening_hours", "")
    if opening and validate(opening):
        every[opening] = None
    hours = tuple(every)[:_MOST_HOURS]

    def plain(holds: dict[str, bool]) -> Tags:
        changed = {key: value for key, value, times in clauses if all(map(holds.get, times))}
        return {**tags, **changed, **({} if holds.get(opening, True) else {"impassable": "yes"})}

    combinations = product((False, True), repeat=len(hours))
    return Variants(
        hours,
        [plain(dict(zip(hours, it, strict=True))) for it in combinations],
        has_unknown or len(every) > len(hours) or bool(opening and opening not in every),
    )


def in_force(hours: str, date: dt.date, lon: float, lat: float) -> Bools:
    """Mark the minutes in which these hours hold, for `minute_of` to look up."""
    # Looking up the country and the time zone takes half a second, so it is done only where it matters.
    spells = OpeningHours(hours, coords=(lat, lon) if re.search(DEPENDS_ON_POSITION, hours) else None)
    start = dt.datetime.combine(date, dt.time()) + dt.timedelta(seconds=_FIRST_S)
    minute, holds = dt.timedelta(minutes=1), np.zeros(_MINUTES, dtype=np.bool_)
    for since, until, state, _ in spells.intervals(start, start + _MINUTES * minute):
        first, end = ((it.replace(tzinfo=None) - start) // minute if it else None for it in (since, until))
        holds[first:end] = state != State.CLOSED
    return holds


def minute_of(time_s: Ints) -> Ints:
    return ((time_s - _FIRST_S) // MINUTE_S).clip(0, _MINUTES - 1)


def parse_size(text: str) -> float | None:
    """Read a weight as tonnes, or a length as metres."""
    if not (size := _SIZE.fullmatch(text.strip())):
        return None
    return float(size[1].replace(",", ".")) * _UNITS.get(size[2], 1.0) + float(size[3] or 0) * 0.0254


def _clauses(tags: Tags) -> Iterator[tuple[str, str, str]]:
    for key, text in tags.items():
        if key.endswith(":conditional"):
            for value, condition in _CLAUSE.findall(text) or [("", "?")]:
                yield key.removesuffix(":conditional"), value.strip(), condition.strip("; ")


def _fits_a_car(condition: str) -> bool | None:
    """Return None if the condition is not about a vehicle's size."""
    if not (comparison := _COMPARISON.fullmatch(condition)) or (size := parse_size(comparison[3])) is None:
        return None
    return (CAR_SIZE[comparison[1]] > size) == (comparison[2] == ">")
