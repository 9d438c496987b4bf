"""Tools and their results, cut down to what fits a small context. The MCP tools themselves stay whole."""

import json
import re
from typing import Any

from wayfolk.llm.model import Json

LONGEST_RESULT = 600
SET_FOR_THE_AGENT = {"limit": 2}
NEEDED_OF_THE_AGENT = {"search_places": ("activity", "open_at")}
"""Without these, it would be shown places that its plan cannot use."""

_HIDDEN_IF_OPTIONAL = {*SET_FOR_THE_AGENT, "date", "time", "hours", "suggestion"}
_NOISE = ("score", "outline", "date", "tense", "confidence", "weight", "utilisation", "weekday")
_NAMED_PLACE = re.compile(r'"(?:name|place)":("(?:[^"\\]|\\.)*"),"place_id":"([^"]+)"')


def brief_schema(schema: Any) -> Any:
    """Leave out titles, notes, defaults and nulls, and the arguments that one day's plan can do without."""
    if not isinstance(schema, dict):
        return schema
    if len(kinds := [it for it in schema.get("anyOf", ()) if it != {"type": "null"}]) == 1:
        return brief_schema(kinds[0])
    brief = {
        key: brief_schema(part)
        for key, part in schema.items()
        if key not in ("title", "description", "default")
    }
    if "properties" in schema:
        hidden = _HIDDEN_IF_OPTIONAL - set(schema.get("required", ()))
        parts = schema["properties"].items()
        brief["properties"] = {name: brief_schema(part) for name, part in parts if name not in hidden}
    return brief


def brief_result(result: Json) -> str:
    """Drop the last entries of the longest list until the rest fits, so that it is still JSON."""
    result = _without_noise(result)
    while len(text := json.dumps(result, ensure_ascii=False, separators=(",", ":"))) > LONGEST_RESULT:
        longest = max((it for it in result.values() if isinstance(it, list)), key=len, default=[])
        if len(longest) < 2:
            break
        longest.pop()
    return text[:LONGEST_RESULT]


def places_named_in(result: str) -> dict[str, str]:
    """Return the place_id under each name. Of two with one name, the first counts."""
    named: dict[str, str] = {}
    for name, place_id in _NAMED_PLACE.findall(result):
        named.setdefault(json.loads(name), place_id)
    return named


def _without_noise(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            name: _without_noise(it) for name, it in value.items() if it is not None and name not in _NOISE
        }
    return [_without_noise(item) for item in value] if isinstance(value, list) else value
