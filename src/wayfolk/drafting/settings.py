"""Work out a change's settings from one entry of the model's form."""

import re
from collections.abc import Iterator
from typing import Any

from wayfolk.city.city import City
from wayfolk.core.errors import InputError
from wayfolk.drafting.names import Named, category_in, means_every_line, name_in
from wayfolk.llm.model import Json

_RENAMED = {"every": "minutes", "replacement_every": "replacement_minutes", "celsius": "temperature_c"}
_NAMED: dict[str, Named] = {
    "line": "line",
    "stop": "stop",
    "stops": "stop",
    "between": "stop",
    "road": "road",
    "near": "spot",
}
_MODES = {"cars": ["car"], "bicycles": ["bicycle"], "both": ["car", "bicycle"]}


def settings_of(entry: Json, city: City, request: str, notes: list[str]) -> dict[str, Any]:
    """Add to `notes` each name that the city spells otherwise."""
    kind = entry["kind"]
    settings: dict[str, Any] = {"kind": "headway" if kind == "frequency" else kind}
    named: dict[str, Named] = {**_NAMED, "place": "spot" if kind == "event" else "place"}
    named |= {"between": "spot"} if kind in ("add_road", "cycle_route") else {}

    def resolved(field: str, words: str) -> str:
        name = name_in(city, named[field], words, request)
        if not re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", words):
            notes.append(f"{words!r} is taken to be {name!r}.")
        return name

    for field, value in entry.items():
        if field == "line" and means_every_line(value):
            notes.append(f"{value!r} is taken to be every line of any kind.")
            continue
        if (kind, field) == ("close_place", "place") and (category := category_in(city, value)):
            settings["category"] = category
        elif field in named:
            is_list = isinstance(value, list)
            settings[field] = [resolved(field, it) for it in value] if is_list else resolved(field, value)
        elif field != "kind":
            settings.update(_converted(kind, field, value))
    if kind == "add_line":
        settings.setdefault("name", "New line")
    return settings


def _converted(kind: str, field: str, value: Any) -> Iterator[tuple[str, Any]]:
    match field, kind:
        case "percent", "news":
            yield "share", value / 100
        case "percent", "frequency":
            if value <= -100:
                raise InputError("A line with no service is closed. Ask for it to be closed.")
            yield "factor", round(100 / (100 + value), 4)
        case "percent", _:
            yield "factor", round(1 + value / 100, 4)
        case "fahrenheit", _:
            yield "temperature_c", round((value - 32) / 1.8, 1)
        case "to", _:
            yield "modes", _MODES[value]
        case "unannounced", _:
            yield "announced", not value
        case _:
            yield _RENAMED.get(field, field), value
