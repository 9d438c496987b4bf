"""Read dates, spans of time, distances and numbers as a planner writes them in English."""

import datetime as dt
import re
from collections.abc import Mapping
from typing import TypeVar

from dateutil import parser
from dateutil.relativedelta import relativedelta

from wayfolk.core.cells import read_date
from wayfolk.core.errors import InputError

Unit = TypeVar("Unit")

_COUNTS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_TENS = {"fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60}
_NUMBER_WORDS = {word: n for n, word in enumerate(_COUNTS, start=1)} | _TENS
_NUMBER = re.compile(rf"\d+(?:,\d{{3}})*(?:\.\d+)?|\b(?:{'|'.join(_NUMBER_WORDS)})\b", re.IGNORECASE)
_SPANS = {
    "fortnight": relativedelta(days=14),
    "week": relativedelta(days=7),
    "day": relativedelta(days=1),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}
_METRES = {r"km|kilomet\w+": 1000.0, "mile": 1609.344, r"m|metre|meter": 1.0, "yard": 0.9144}
_MULTIPLES = {r"halv\w+": 0.5, r"doubl\w+|twice as": 2.0, r"(?:tripl|trebl)\w+": 3.0, r"quadrupl\w+": 4.0}
_HOURS = {
    "three[ -]quarters of an hour": 45.0,
    "quarter(?: of an |[ -])hour(?:ly)?": 15.0,
    "half(?: an |[ -])hour(?:ly)?|twice an hour": 30.0,
    "every (?:two|2) hours|(?:two|2)[ -]hourly": 120.0,
    "hourly|every hour|(?:once|one) an hour": 60.0,
}
_DAY_ALONE = re.compile(r"(?i)(?:[a-z]+day )?(?:the )?\d{1,2}(?:st|nd|rd|th)?")


def numbers_in(text: str) -> list[float]:
    return [_NUMBER_WORDS.get(it.lower()) or float(it.replace(",", "")) for it in _NUMBER.findall(text)]


def multiple_in(text: str) -> float | None:
    """Return the factor that a word such as "double" gives, unless the text has several or a percentage."""
    found = [it for words, it in _MULTIPLES.items() if re.search(rf"(?i)\b(?:{words})\b", text)]
    found += numbers_in(" ".join(re.findall(r"(?i)([\w.]+) times (?:as|the)\b", text)))
    return found[0] if len(found) == 1 and not re.search(r"(?i)%|per ?cent", text) else None


def minutes_in(text: str) -> float | None:
    """Return the minutes that are given in words as hours, such as "hourly" or "a quarter of an hour"."""
    return next((it for words, it in _HOURS.items() if re.search(rf"(?i)\b(?:{words})\b", text)), None)


def date_of(phrase: str, start: dt.date, month_of: dt.date | None = None) -> dt.date:
    """Return the first date from `start` on that fits. A day alone is the last such before `month_of`."""
    if (word := phrase.lower()) in ("today", "tomorrow"):
        return start + dt.timedelta(word == "tomorrow")
    unreadable = InputError(f"{phrase!r} is not a date that can be read. Write it like 14 June.")
    plain = re.sub(r"(?i)\b(?:the|this|on)\b", "", phrase).strip()
    if not re.search(r"(?i)\d|day\b", plain) or re.fullmatch(r"\d+[/.-]\d+|\D+\d{4}", plain):
        raise unreadable
    try:
        if re.fullmatch(r"[\d/.-]{6,}", plain):
            return read_date(plain)
        if month_of and _DAY_ALONE.fullmatch(plain):
            day = int(numbers_in(plain)[0])
            return month_of + relativedelta(months=-(day > month_of.day), day=day)
        date = parser.parse(plain, default=dt.datetime.combine(start, dt.time())).date()
    except (ValueError, OverflowError):
        raise unreadable from None
    if date >= start or re.search(r"\d{4}", plain):
        return date
    return date + (relativedelta(months=1) if _DAY_ALONE.fullmatch(plain) else relativedelta(years=1))


def last_day(first: dt.date, span: str) -> dt.date:
    count, unit = _measure(span, _SPANS, "a span of days", "two weeks")
    if count != int(count) or not 0 < count * (1 + 365 * unit.years) <= 3660:
        raise InputError(f"{span!r} must be a whole number of days, within ten years.")
    return first + unit * int(count) - dt.timedelta(1)


def distance_in(text: str) -> str | None:
    """Return the words for a distance, with enough of what comes before to tell if it can be read."""
    count = rf"(?:\d[\d.,/]*|(?:(?:{'|'.join(_NUMBER_WORDS)}|hundred|thousand|half|quarter|of|an?)[ -])+)"
    found = re.search(rf"(?i)\b{count}[ -]?(?:{'|'.join(_METRES)})s?\b(?!/| an hour| per)", text)
    return found[0] if found else None


def metres_of(phrase: str) -> float:
    count, metres = _measure(phrase, _METRES, "a distance", "500 m")
    return round(count * metres)


def _measure(phrase: str, units: Mapping[str, Unit], what: str, example: str) -> tuple[float, Unit]:
    """Read one count and one unit, and nothing more."""
    for words, unit in units.items():
        pattern = (
            rf"(?:for |within )?(?:the next )?(?:({_NUMBER.pattern})|(half) an?|an?|the)[ -]?(?:{words})s?"
        )
        if found := re.fullmatch(pattern, phrase, re.IGNORECASE):
            return numbers_in(found[1])[0] if found[1] else 0.5 if found[2] else 1, unit
    raise InputError(f"{phrase!r} is not {what} that can be read. Write it like {example}.")
