"""The form that a model fills in for one clause: the kind of change, its names and its figures."""

import re
from collections.abc import Iterable
from typing import get_args

from wayfolk.core.settings.changes import AddLine
from wayfolk.drafting.clauses import CANNOT, EVERY, Clause
from wayfolk.drafting.times import without_times
from wayfolk.llm.forms import record, sentence
from wayfolk.llm.model import Json

_MOST_CHANGES = 5

_WORDS, _NUMBER, _WHOLE = sentence(60), {"type": "number"}, {"type": "integer"}
_PAIR = {"type": "array", "items": _WORDS, "minItems": 2, "maxItems": 2}
_PRICE = {"price": _NUMBER, "percent": _NUMBER}
_VEHICLES = {"enum": list(get_args(AddLine.model_fields["vehicle"].annotation))}
_ENTRIES: dict[str, dict[str, Json]] = {
    "close_line": {"line": _WORDS, "between": _PAIR, "replacement_every": _NUMBER},
    "close_stop": {"stop": _WORDS, "line": _WORDS},
    "frequency": {"line": _WORDS, "every": _NUMBER, "percent": _NUMBER},
    "speed": {"line": _WORDS, "percent": _NUMBER},
    "delay": {"line": _WORDS, "minutes": _NUMBER},
    "add_line": {"vehicle": _VEHICLES, "name": _WORDS, "stops": _PAIR, "every": _NUMBER, "kmh": _NUMBER},
    "close_road": {"road": _WORDS, "near": _WORDS, "to": {"enum": ["cars", "bicycles", "both"]}},
    "road_speed": {"road": _WORDS, "near": _WORDS, "limit": _NUMBER},
    "road_lanes": {"road": _WORDS},
    "add_road": {"between": _PAIR},
    "cycle_route": {"road": _WORDS, "between": _PAIR},
    "development": {"near": _WORDS, "homes": _WHOLE, "jobs": _WHOLE},
    "close_place": {"place": _WORDS, "near": _WORDS},
    "fare": {"line": _WORDS, **_PRICE},
    "parking_price": {**_PRICE, "near": _WORDS},
    "toll": {"price": _NUMBER, "road": _WORDS, "near": _WORDS},
    "weather": {"rain_mm": _NUMBER, "celsius": _NUMBER, "fahrenheit": _NUMBER},
    "event": {"name": _WORDS, "place": _WORDS, "visitors": {"type": "integer"}},
    "news": {"text": sentence(300), "percent": _NUMBER},
    "situation": {"name": _WORDS},
    CANNOT: {},
}
_MONEY = (
    r"[£$€]|pound|pence|euro|dollar|\dp\b|flat|(?:costs?|to|of|at|charge) \d[\d.]*(?![\d.]| ?%| ?per| ?k?m)"
)
_EVERY = rf"{EVERY}|-minute|\d+ min|an hour"
_AREA = r"near|within|around|outside|zone|area|cordon|radius|\d ?(?:k?m|metres|miles?) (?:from|of)"
_CUES = {
    "line": r"LINE|(?i:\b(?:line|route|service|number|the)) [A-Z]?\d",
    "celsius": r"(?i)(?:degrees?|°)(?! ?F|s)|\d ?C\b|celsius|freez|zero",
    "fahrenheit": r"\d ?°?F\b|(?i:fahrenheit)",
    "rain_mm": r"mm\b|millim",
    "kmh": r"km/h|kmh|kph",
    "replacement_every": "replac|shuttle|substitut",
    "to": "bik|cycl",
    "between": r"between\s+\S+.* and\s+\S|from\s+(?:STOP|PLACE|ROAD|[A-Z]).*\bto\b",
    "near": rf"{_AREA}|\b(?:at|in) (?:STOP|PLACE|[A-Z][a-z])",
    "every": _EVERY,
    "homes": r"homes|houses|flats|dwellings|apartments|households",
    "jobs": r"jobs|workers|staff|employ",
    "price": _MONEY,
}
"""An entry is asked for if the clause has such words, and otherwise not offered."""


def form_of(clause: Clause, situations: Iterable[str]) -> Json:
    words = without_times(clause.masked)
    stops = _PAIR | {"maxItems": max(len(re.split(r",| (?:and|to|via|then|through|with) ", words)), 2)}
    special: dict[tuple[str, str], Json] = {
        ("add_line", "stops"): stops,
        ("situation", "name"): {"enum": list(situations)},
    }
    kinds = [
        record(
            kind={"const": kind},
            **{
                name: special.get((kind, name), it)
                for name, it in _ENTRIES[kind].items()
                if _is_asked(kind, name, words)
            },
        )
        for kind in clause.kinds
    ]
    listed = re.findall(
        r"(LINE|ROAD|PLACE|STOP)(?:, | and )(?=(?:the |on |at )*\1)", re.sub("between.*", "", words)
    )
    most = 1 if "add_line" in clause.kinds else min(1 + len(listed), _MOST_CHANGES)
    return record(changes={"type": "array", "items": {"anyOf": kinds}, "minItems": 1, "maxItems": most})


def _is_asked(kind: str, name: str, words: str) -> bool:
    """Where a kind takes one entry or another, the second is asked for only without the first."""
    match kind, name:
        case ("close_line", "line") | ("toll", "price") | ("add_line", "every"):
            return True
        case ("add_road", "between") | ("development", "near"):
            return True
        case "road_speed", "road":
            return "ROAD" in words and not re.search(_AREA, words.partition("ROAD")[0])
        case "road_speed", "near":
            return not _is_asked(kind, "road", words) and bool(re.search(r"STOP|PLACE|ROAD|\d,-?\d", words))
        case "cycle_route", "road":
            return "ROAD" in words or not _is_asked(kind, "between", words)
        case "cycle_route", "between":
            return "ROAD" not in words and bool(re.search(r"between|from\b.*\bto\b", words))
        case ("frequency" | "fare" | "parking_price", "percent"):
            return not re.search(_EVERY if kind == "frequency" else _MONEY, words)
        case "news", "percent":
            return bool(re.search(r"%|per ?cent|half|third|quarter|fifth|tenth|one in", words))
        case "toll" | "close_road", "road":
            return not _is_asked(kind, "near", words) or (
                kind != "toll" and "ROAD" in re.split(_AREA, words)[0]
            )
        case "toll" | "close_road", "near":
            return bool(re.search(_AREA, words))
        case _:
            return bool(re.search(_CUES.get(name, ""), words))
