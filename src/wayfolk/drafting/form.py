"""The form that a model fills in. It quotes each part of a request, and gives its kind, names and figures."""

import re
from collections.abc import Iterable
from typing import get_args

from wayfolk.core.settings.changes import AddLine
from wayfolk.drafting.times import without_times
from wayfolk.llm.forms import record, sentence
from wayfolk.llm.model import Json

CANNOT = "cannot"
_MOST_CHANGES = 5

_WORDS, _NUMBER = sentence(60), {"type": "number"}
_LIST = {"type": "array", "items": _WORDS, "minItems": 2, "maxItems": 20}
_PRICE = {"price": _NUMBER, "percent": _NUMBER}
_NEEDED = {
    "close_line": ["line"],
    "close_stop": ["stop"],
    "close_place": ["place"],
    "add_line": ["stops"],
    "event": ["name", "place"],
    "news": ["text"],
    "situation": ["name"],
}
_CUES = {
    "celsius": r"degree|°|\d ?C\b|celsius|freez|zero",
    "fahrenheit": r"\d ?°?F\b|fahrenheit",
    "rain_mm": r"mm\b|millim",
    "kmh": r"km/h|kmh|kph|per hour|an hour",
    "replacement_every": "replac|shuttle|substitut",
    "unannounced": "unannounced|without|sudden|surprise|unexpected|no (?:warning|notice)|not told|unplanned",
    "to": "bik|cycl",
    "between": r"between|from\b.*\bto\b",
    "near": r"near|within|around|outside|zone|area|cordon|\bat\b|\bin\b",
    "every": "every|headway|interval|minute|hourly",
    "percent": "%|per ?cent|hal[fv]|doubl|twice|tripl|treb|times|quarter|third|fifth|tenth|free|scrap",
    "price": r"[£$€]|pound|pence|euro|dollar|\dp\b|flat|(?:costs?|to|of|at|charge) \d",
}
"""These are offered only if the request has such a word, since a small model fills in whatever it can."""


def form_of(request: str, situations: Iterable[str]) -> Json:
    request = without_times(request)
    most = min(len(re.split(r"[,;.:] (?:and )?| (?:and|while|but|then|plus|with) ", request)), _MOST_CHANGES)
    vehicles = {"enum": list(get_args(AddLine.model_fields["vehicle"].annotation))}
    unannounced = {"unannounced": {"type": "boolean"}}
    fields: dict[str, Json] = {
        "close_line": {"line": _WORDS, "between": _LIST, "replacement_every": _NUMBER, **unannounced},
        "close_stop": {"stop": _WORDS, "line": _WORDS, **unannounced},
        "frequency": {"line": _WORDS, "every": _NUMBER, "percent": _NUMBER},
        "speed": {"line": _WORDS, "percent": _NUMBER},
        "delay": {"line": _WORDS, "minutes": _NUMBER, **unannounced},
        "add_line": {"vehicle": vehicles, "name": _WORDS, "stops": _LIST, "every": _NUMBER, "kmh": _NUMBER},
        "close_road": {
            "road": _WORDS,
            "near": _WORDS,
            "to": {"enum": ["cars", "bicycles", "both"]},
            **unannounced,
        },
        "close_place": {"place": _WORDS, "near": _WORDS, **unannounced},
        "fare": {"line": _WORDS, **_PRICE},
        "parking_price": {**_PRICE, "near": _WORDS},
        "toll": {"price": _NUMBER, "road": _WORDS, "near": _WORDS},
        "weather": {"rain_mm": _NUMBER, "celsius": _NUMBER, "fahrenheit": _NUMBER, **unannounced},
        "event": {"name": _WORDS, "place": _WORDS, "visitors": {"type": "integer"}},
        "news": {"text": sentence(300), "percent": _NUMBER},
        "situation": {"name": {"enum": list(situations)}},
        CANNOT: {},
    }
    kinds = [
        record(
            words=sentence(300),
            kind={"const": kind},
            **{
                name: it for name, it in its.items() if re.search(_CUES.get(name, ""), request, re.IGNORECASE)
            },
        )
        | {"required": ["words", "kind", *_NEEDED.get(kind, ())]}
        for kind, its in fields.items()
    ]
    return record(changes={"type": "array", "items": {"anyOf": kinds}, "minItems": 1, "maxItems": most})
