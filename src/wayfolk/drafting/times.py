"""Find the dates and hours in one part of a request. A small model confuses the two, so it is not asked."""

import calendar
import datetime as dt
import re
from typing import Any

from wayfolk.core.clock import WEEKDAYS
from wayfolk.drafting.phrases import date_of, last_day

_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in calendar.month_name[1:])
_WEEKDAY, _DAY = "|".join(WEEKDAYS), r"(?:the )?\d{1,2}(?:st|nd|rd|th)?"
_DATE = (
    rf"(?:\d{{4}}-\d\d-\d\d|\d+/\d+(?:/\d+)?"
    rf"|(?:(?:{_WEEKDAY}),? )?(?:{_DAY} (?:of )?(?:{_MONTH})|(?:{_MONTH}) {_DAY})"
    rf"(?:,? 20\d\d)?|{_WEEKDAY}|today|tomorrow)\b"
)
_SEASON = "spring|summer|autumn|winter|easter|christmas"
_TO = r"\s?(?:to|and|until|till|through|-|\u2013)\s?"
_CLOCK = r"(noon|midday|midnight|\d{1,2})(?:[:.](\d\d))?(?: ?([ap])\.?m\b\.?)?"
_HOURS = re.compile(rf"\b{_CLOCK}{_TO}(?=noon|mid|\d+(?:[:.]\d\d| ?[ap]\.?m)){_CLOCK}", re.IGNORECASE)
_RANGE = re.compile(rf"\b({_DATE}|(?:(?:{_WEEKDAY}) )?{_DAY}){_TO}({_DATE})", re.IGNORECASE)
_UNTIL = re.compile(rf"\b(?:until|till|through|up to) ({_DATE})", re.IGNORECASE)
_FROM = re.compile(rf"\b(?:from|(?:start|begin)\w*(?: on)?|as of) ({_DATE})", re.IGNORECASE)
_ON = re.compile(rf"\b({_DATE})", re.IGNORECASE)
_SPAN = re.compile(
    r"\b(?:for|lasting) ((?:(?!for )[\w-]+ ){1,3}?(?:day|week|fortnight|month|year)s?)\b"
    r"|\b(\w+-(?:day|week|month))\b",
    re.IGNORECASE,
)
_VAGUE_DAYS = re.compile(
    rf"\b(?:week\w*|(?:{_WEEKDAY})s|(?!may)(?:{_MONTH})|month|{_SEASON})\b",
    re.IGNORECASE,
)
_VAGUE_HOURS = re.compile(r"\b(?:peak|rush hour|morning|afternoon|evening|(?:over)?night)s?\b", re.IGNORECASE)


def times_in(text: str, start: dt.date, notes: list[str]) -> dict[str, Any]:
    """Return whichever of `hours`, `from` and `until` the text gives."""
    settings: dict[str, Any] = {}
    if hours := _HOURS.search(text):
        settings["hours"], text = _hours(*hours.groups()), text.replace(hours[0], " ")
    span = next((found[1] or found[2] for found in _SPAN.finditer(text)), None)
    first, last = (found[1] if (found := it.search(text)) else None for it in (_FROM, _UNTIL))
    if both := _RANGE.search(text):
        first, last = both.groups()
    elif not (first or last) and (on := _ON.search(text)):
        first, last = on[1], None if span else on[1]
    if first:
        settings["from"] = date_of(first, start, date_of(last, start) if last else None)
    if last:
        settings["until"] = date_of(last, settings.get("from", start))
    elif span:
        settings["until"] = last_day(settings.get("from", start), span)
        notes += [f"{span!r} is counted from the study's first day, {start}."] * (not first)
    return settings


def without_times(text: str) -> str:
    for pattern in (_HOURS, _RANGE, _ON, _SPAN):
        text = pattern.sub(" ", text)
    return text


def time_spans(text: str) -> list[tuple[int, int]]:
    return [it.span() for pattern in (_HOURS, _RANGE, _ON) for it in pattern.finditer(text)]


def is_a_time(text: str) -> bool:
    """Say whether the words give dates or hours, and nothing else."""
    rest = without_times(text)
    return rest != text and not re.sub(r"(?i)\b(?:on|from|until|between|starting|and|for)\b|\W", "", rest)


def vague_times_in(text: str) -> list[str]:
    """Return the words for a time that give no date or hours, such as "weekends"."""
    rest = without_times(text)
    return _VAGUE_DAYS.findall(rest) + ([] if _HOURS.search(text) else _VAGUE_HOURS.findall(rest))


def _hours(*parts: str | None) -> str:
    """In "4 to 7pm", the first is after noon too. In "10 to 5pm" it is not."""

    def minutes(hour: str | None, minute: str | None, half: str | None) -> int:
        if not (hour or "").isdigit():
            return 0 if str(hour).lower() == "midnight" else 720
        whole = int(str(hour)) % 12 + 12 * (half.lower() == "p") if half else int(str(hour))
        return 60 * whole + int(minute or 0)

    first, last = minutes(*parts[:3]), minutes(*parts[3:])
    if not parts[2] and parts[5] and first < 720 and first + 720 < last:
        first += 720
    return "-".join(f"{it // 60:02d}:{it % 60:02d}" for it in (first, last))
