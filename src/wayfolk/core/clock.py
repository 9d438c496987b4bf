"""Simulated time: seconds after a date's midnight, on a day that runs from 04:00 to 04:00."""

import datetime as dt
import re
from contextlib import suppress
from itertools import count, islice
from typing import Literal
from zoneinfo import ZoneInfo

from wayfolk.core.errors import InputError

MINUTE_S = 60
HOUR_S = 3600
DAY_S = 24 * HOUR_S
DAY_START_S = 4 * HOUR_S
DAY_END_S = DAY_START_S + DAY_S

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DayType = Literal["weekday", "weekend"]
DAY_TYPES: tuple[DayType, ...] = ("weekday", "weekend")
_CLOCK = re.compile(
    r"(\d{1,2})\s*[:h]\s*([0-5]\d)?(?::([0-5]\d)(?:[.,]\d+)?)?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE
)


def hhmm(seconds: int) -> str:
    """Write a time of day. Hours run past 24, as they do in timetables."""
    return f"{seconds // HOUR_S:02d}:{seconds % HOUR_S // MINUTE_S:02d}"


def read_clock_s(text: str) -> int:
    if not (clock := _CLOCK.fullmatch(text)) or (clock[4] and int(clock[1]) > 12):
        raise ValueError("Write a time such as 7:30, 07:30:00 or 7h30.")
    hours = int(clock[1]) % 12 + 12 * (clock[4].lower() == "p") if clock[4] else int(clock[1])
    return hours * HOUR_S + int(clock[2] or 0) * MINUTE_S + int(clock[3] or 0)


def seconds_of(time: str) -> int:
    """Read a time of the simulated day, to whose end the small hours belong."""
    with suppress(ValueError):
        if (seconds := read_clock_s(time.strip())) <= DAY_END_S:
            return seconds + DAY_S * (seconds < DAY_START_S)
    raise InputError(f"{time!r} is not a time of day. Write it as 08:30 or 17:45.")


def part_of_day(seconds: int) -> str:
    return "morning" if seconds < 12 * HOUR_S else "afternoon" if seconds < 17 * HOUR_S else "evening"


def count_of(number: int, unit: str) -> str:
    return f"{number:,} {unit}{'' if number == 1 else 's'}"


def in_minutes(seconds: float) -> str:
    return count_of(round(seconds / MINUTE_S), "minute")


def is_weekend(date: dt.date) -> bool:
    return date.weekday() >= WEEKDAYS.index("saturday")


def day_type(date: dt.date) -> DayType:
    return "weekend" if is_weekend(date) else "weekday"


def dates_from(start: dt.date, days: int, *, weekdays_only: bool) -> list[dt.date]:
    every_date = (start + dt.timedelta(days=n) for n in count())
    return list(islice((date for date in every_date if not (weekdays_only and is_weekend(date))), days))


def zero_hour(date: dt.date, timezone: str) -> dt.datetime:
    """Return the instant that a date's times count from: noon less 12 hours, as in GTFS.

    That is midnight, except when the clocks change. Times from 04:00 on then still read as the wall clock.
    """
    noon = dt.datetime.combine(date, dt.time(12), ZoneInfo(timezone))
    return noon.astimezone(dt.UTC) - dt.timedelta(hours=12)
