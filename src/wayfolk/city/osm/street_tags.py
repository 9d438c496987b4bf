"""What a way's tags say about it as a street: its class, who may use it and how fast."""

from enum import IntEnum
from functools import partial
from typing import NamedTuple

from wayfolk.city.osm.access import (
    BY_CAR,
    CYCLE,
    EVERYONE,
    ON_FOOT,
    WALK,
    WAY_ACCESS_KEYS,
    Direction,
    way_access,
)
from wayfolk.city.osm.conditions import Rule, Tags, variants
from wayfolk.city.osm.lane_tags import LANE_KEYS, Lanes, lanes_of
from wayfolk.city.osm.speed_tags import SPEED_KEYS, limit_kmh, parse_duration_s
from wayfolk.core.vocabulary import Term


class Road(Term):
    MOTORWAY = 0
    TRUNK = 1
    PRIMARY = 2
    SECONDARY = 3
    TERTIARY = 4
    RESIDENTIAL = 5
    SERVICE = 6
    PATH = 7
    STEPS = 8
    FERRY = 9


class Level(IntEnum):
    """Who can join a street from the ground beside it."""

    GROUND = 0
    RAISED = 1
    """A bridge or a platform, which may have stops on it but no doors."""
    CLOSED_IN = 2
    """A tunnel, a ferry, or a road without a pavement that is too fast to stop on."""


class StreetRules(NamedTuple):
    road: Road
    level: Level
    is_area: bool
    """If its outline is closed, people also walk across it."""
    duration_s: float | None
    """Of a ferry's crossing."""
    forward: Rule
    backward: Rule
    has_unknown_condition: bool
    is_reversible: bool
    """Its direction changes at times that the map does not give."""
    lanes: Lanes


class _Kind(NamedTuple):
    road: Road
    access: int
    limit_kmh: float


WAY_KINDS = ("highway", "railway", "public_transport", "man_made", "indoor", "route")
"""Every street has one of these keys."""
STREET_KEYS = (
    *WAY_KINDS,
    *WAY_ACCESS_KEYS,
    *SPEED_KEYS,
    *LANE_KEYS,
    "area",
    "bridge",
    "tunnel",
    "location",
    "level=-",
)
"""All that `street_rules` reads, as regular expressions."""

_HIGHWAYS = {
    "motorway": _Kind(Road.MOTORWAY, BY_CAR, 110),
    "motorway_link": _Kind(Road.MOTORWAY, BY_CAR, 60),
    "trunk": _Kind(Road.TRUNK, EVERYONE, 80),
    "trunk_link": _Kind(Road.TRUNK, EVERYONE, 50),
    "primary": _Kind(Road.PRIMARY, EVERYONE, 60),
    "primary_link": _Kind(Road.PRIMARY, EVERYONE, 50),
    "secondary": _Kind(Road.SECONDARY, EVERYONE, 50),
    "secondary_link": _Kind(Road.SECONDARY, EVERYONE, 40),
    "tertiary": _Kind(Road.TERTIARY, EVERYONE, 50),
    "tertiary_link": _Kind(Road.TERTIARY, EVERYONE, 40),
    "unclassified": _Kind(Road.RESIDENTIAL, EVERYONE, 40),
    "residential": _Kind(Road.RESIDENTIAL, EVERYONE, 30),
    "road": _Kind(Road.RESIDENTIAL, EVERYONE, 30),
    "living_street": _Kind(Road.RESIDENTIAL, EVERYONE, 15),
    "service": _Kind(Road.SERVICE, EVERYONE, 20),
    "busway": _Kind(Road.SERVICE, 0, 30),
    "track": _Kind(Road.PATH, ON_FOOT | CYCLE, 15),
    "cycleway": _Kind(Road.PATH, ON_FOOT | CYCLE, 10),
    "path": _Kind(Road.PATH, ON_FOOT | CYCLE, 10),
    "bridleway": _Kind(Road.PATH, ON_FOOT, 10),
    "pedestrian": _Kind(Road.PATH, ON_FOOT, 10),
    "footway": _Kind(Road.PATH, ON_FOOT, 10),
    "corridor": _Kind(Road.PATH, ON_FOOT, 10),
    "platform": _Kind(Road.PATH, ON_FOOT, 10),
    "elevator": _Kind(Road.STEPS, ON_FOOT, 10),
    "steps": _Kind(Road.STEPS, ON_FOOT, 10),
}
_WALKED_AREAS = {
    "railway": ("platform",),
    "public_transport": ("platform",),
    "man_made": ("pier",),
    "indoor": ("corridor", "area"),
}
_FERRY = _Kind(Road.FERRY, 0, 15)


def street_rules(tags: Tags) -> StreetRules | None:
    """Return the rules of a way, or None if it is no kind of street."""
    is_area = any(tags.get(key) in values for key, values in _WALKED_AREAS.items())
    if tags.get("route") in ("ferry", "shuttle_train"):
        kind = _FERRY
    elif tags.get("highway") in _HIGHWAYS:
        kind = _HIGHWAYS[tags["highway"]]
    elif is_area:
        kind = _HIGHWAYS["footway"]
    else:
        return None
    # People without a car take a ferry by its timetable, and nobody rides a bicycle on steps.
    able = {Road.FERRY: BY_CAR, Road.STEPS: ON_FOOT}.get(kind.road, EVERYONE)
    versions = variants(tags)
    forward, backward = (
        versions.rule(
            partial(_access, usual=kind.access, able=able, direction=direction),
            partial(limit_kmh, usual_kmh=kind.limit_kmh, direction=direction),
        )
        for direction in ("forward", "backward")
    )
    return StreetRules(
        kind.road,
        _level(tags, kind.road, forward.ever | backward.ever),
        kind.road == Road.PATH and tags.get("area", "yes" if is_area else "no") == "yes",
        parse_duration_s(tags.get("duration", "")),
        forward,
        backward,
        versions.has_unknown,
        all(it.get("oneway") == "reversible" for it in versions.tags),
        lanes_of(tags, is_one_way=not (forward.ever & backward.ever & BY_CAR)),
    )


def _access(tags: Tags, usual: int, able: int, direction: Direction) -> int:
    return way_access(tags, usual, direction) & able


def _level(tags: Tags, road: Road, access: int) -> Level:
    is_underground = (
        tags.get("tunnel", "no") not in ("no", "building_passage")
        or tags.get("location") in ("underground", "underwater")
        or (tags.get("level", "").startswith("-") and "0" not in tags["level"].split(";"))
    )
    if is_underground or road == Road.FERRY or (road <= Road.TRUNK and not access & WALK):
        return Level.CLOSED_IN
    is_raised = tags.get("bridge", "no") != "no" or tags.get("railway") == "platform"
    return Level.RAISED if is_raised else Level.GROUND
