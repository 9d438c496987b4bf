"""What a way's tags say about how fast a car may go on it."""

import re
from functools import lru_cache

from wayfolk.city.osm.access import Direction
from wayfolk.city.osm.conditions import Tags
from wayfolk.core.clock import HOUR_S, MINUTE_S

_NAMED_LIMITS_KMH = {
    "walk": 7.0,
    "living_street": 15.0,
    "urban": 50.0,
    "rural": 90.0,
    "nsl_single": 97.0,
    "nsl_dual": 113.0,
    "motorway": 120.0,
    "none": 130.0,
}
_KMH_PER_UNIT = {None: 1.0, "mph": 1.609344, "knots": 1.852}
_NUMBERED_LIMIT = re.compile(r"(\d+(?:\.\d+)?)\s*(mph|knots)?")
_DURATION = re.compile(r"(?:(\d+):)?(\d+)(?::(\d+))?|PT(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?")
_SURFACE_KMH = {
    **dict.fromkeys(("unpaved", "gravel", "pebblestone", "dirt", "ground", "grass"), 40.0),
    **dict.fromkeys(("cobblestone", "unhewn_cobblestone", "earth"), 30.0),
    **dict.fromkeys(("sand", "mud"), 15.0),
}

SPEED_KEYS = (
    "maxspeed(?::motorcar|:motor_vehicle|:lanes|:advisory)?(?::forward|:backward)?(?::conditional)?",
    *("maxspeed:type", "zone:maxspeed", "duration"),
    f"surface=(?:{'|'.join(_SURFACE_KMH)})",
)


def limit_kmh(tags: Tags, usual_kmh: float, direction: Direction) -> float:
    """Return the most specific limit, or less where the surface or an advisory sign asks for less."""

    def stated(*keys: str) -> float | None:
        texts = (tags.get(f"{key}:{direction}") or tags.get(key) for key in keys)
        return next(filter(None, map(parse_speed_kmh, filter(None, texts))), None)

    legal = stated("maxspeed:motorcar", "maxspeed:motor_vehicle", "maxspeed", "maxspeed:lanes")
    legal = legal or stated("maxspeed:type", "zone:maxspeed") or usual_kmh
    return min(legal, stated("maxspeed:advisory") or legal, _SURFACE_KMH.get(tags.get("surface", ""), legal))


@lru_cache(1024)
def parse_speed_kmh(text: str) -> float | None:
    """Read a `maxspeed` value. Where lanes or hours have limits of their own, take the lowest."""
    limits = []
    for part in filter(None, re.split(r"\s*[;|]\s*", text.strip().lower())):
        if number := _NUMBERED_LIMIT.search(part):
            limits.append(float(number[1]) * _KMH_PER_UNIT[number[2]])
        elif named := _NAMED_LIMITS_KMH.get(part.rpartition(":")[2]):
            limits.append(named)
    return min((limit for limit in limits if 1 <= limit <= 200), default=None)


def parse_duration_s(text: str) -> float | None:
    """Read minutes, `hh:mm`, `hh:mm:ss` or ISO 8601."""
    if not (found := _DURATION.fullmatch(text.strip())):
        return None
    units_s = (HOUR_S, MINUTE_S, 1) * 2
    return (
        sum(float(part or 0) * unit_s for part, unit_s in zip(found.groups(), units_s, strict=True)) or None
    )
