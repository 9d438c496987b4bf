"""Find what a planner's name for a line, stop, road or place is called in the city's files."""

import difflib
import re
from typing import Literal

import polars as pl

from wayfolk.city.city import City
from wayfolk.drafting.times import time_spans

Named = Literal["line", "stop", "road", "place", "category", "spot"]

_SIGNED: tuple[Named, ...] = ("line", "road", "stop", "place")
_OF_A_LINE = "line|route|service|bus"
_FILLER = re.compile(
    rf"(?i)^(?:(?:the|all|every|number|no\.?|tram|{_OF_A_LINE}) )+|(?: (?:stop|buses|{_OF_A_LINE}))+$"
)
_EVERY_LINE = re.compile(
    rf"(?i)(?:(?:the|all|every|any|others?|rest|whole|of|network|(?:{_OF_A_LINE})(?:e?s)?)\b ?)+"
)
_AS_A_NAME = r"(?i)(?<!\w)(?P<name>{})(?!\w)"
_AS_A_LINE = (
    rf"(?i)\b(?:the|and|or|on|number|tram|(?:{_OF_A_LINE})(?:e?s)?) (?P<name>{{}})"
    r"(?![\w%]|[.,]\d|[ -]?(?:min|per|k?m\b|mm|deg))"
)
SIGNS = {word: chr(0xE000 + n) for n, word in enumerate(("LINE", "STOP", "ROAD", "PLACE", "QUOTE"))}
"""Characters that no request has, since they cannot be printed."""
_ALIKE = 0.88


def means_every_line(words: str) -> bool:
    return bool(_EVERY_LINE.fullmatch(words))


def name_in(city: City, what: Named, words: str, request: str = "") -> str:
    """Return the one name that fits, or else the words as they are, for the scenario's check to refuse.

    A name that the model cut short is taken whole from the request, and one that ran on is cut. Lines are
    never matched loosely, since 30 and 30A are different lines.
    """
    known = {name.lower(): name for name in _names(city, what).drop_nulls().unique().sort()}
    if words.lower() not in known and (first := words.partition(", ")[0]).lower() in known:
        words = first
    longer = (it for it in known if words.lower() in it and re.search(rf"(?i)\b{re.escape(it)}\b", request))
    words = words if what == "line" else known.get(max(longer, key=len, default=""), words)
    bare = _FILLER.sub("", words).lower()
    singular = re.sub("ies$", "y", bare).removesuffix("s").replace(" ", "_")
    if exact := next((it for it in (words.lower(), bare, singular) if it in known), None):
        return known[exact]
    holding = [name for name in known if re.search(rf"\b{re.escape(bare)}\b", name)]
    near = (
        []
        if what == "line" or re.search(r"\d", bare)
        else holding or difflib.get_close_matches(bare, known, 2, _ALIKE)
    )
    return known[near[0]] if len(near) == 1 else words


def with_signs_for_names(text: str, city: City) -> str:
    """Write over each name that the city has with its kind's sign, letter for letter, longest first."""
    lower, dates = text.lower(), time_spans(text)
    found = [
        (len(name), what, match.span("name"))
        for what in _SIGNED
        for name in _names(city, what).drop_nulls().unique().sort()
        if (name.lower() in lower if what == "line" or " " in name else name in text and not name.isdigit())
        for match in re.finditer((_AS_A_LINE if what == "line" else _AS_A_NAME).format(re.escape(name)), text)
    ]
    for _, what, (start, end) in sorted(found, key=lambda it: -it[0]):
        is_taken = any(it in SIGNS.values() for it in text[start:end])
        if not is_taken and not any(first < end and start < last for first, last in dates):
            text = text[:start] + SIGNS[what.upper()] * (end - start) + text[end:]
    return text


def category_in(city: City, words: str) -> str | None:
    name = name_in(city, "category", words)
    return name if name in _names(city, "category") else None


def _names(city: City, what: Named) -> pl.Series:
    stops, places, ways = city.timetable.stops["name"], city.places.table, city.streets.ways
    columns = {
        "line": [city.timetable.routes["name"]],
        "stop": [stops],
        "road": [ways["name"], ways["ref"]],
        "place": [places["name"]],
        "category": [places["category"]],
        "spot": [places["name"], stops],
    }
    return pl.concat([it.cast(pl.String) for it in columns[what]])
