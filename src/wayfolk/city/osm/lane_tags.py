"""How many lanes a street has in each direction, and whether buses have one of their own."""

from typing import NamedTuple

from wayfolk.city.osm.conditions import Tags

LANE_KEYS = (
    "(?:bus:|psv:)?lanes(?::bus|:psv)?(?::forward|:backward|:both_ways)?",
    "busway(?::both|:left|:right)?",
    "junction",
)
_MOST_LANES = 12
_DUAL_CARRIAGEWAYS = ("motorway", "trunk", "primary")


class Lanes(NamedTuple):
    """Pairs are forward and backward."""

    general: tuple[int, int]
    """Those that are open to all traffic. Even a single track has one."""
    for_buses: tuple[bool, bool]
    is_roundabout: bool


def lanes_of(tags: Tags, *, is_one_way: bool) -> Lanes:
    """Where the map does not say, a one-way main road has two lanes, and any other street one each way."""
    usual = 2 if is_one_way and tags.get("highway") in _DUAL_CARRIAGEWAYS else 1
    total, turning = _count(tags, "lanes"), _count(tags, "lanes:both_ways")
    sides = [_count(tags, f"lanes:{it}") for it in ("forward", "backward")]
    buses = [_bus_lanes(tags, it, is_one_way=is_one_way) for it in ("forward", "backward")]
    shares = [
        total if is_one_way else total - turning - it if it else (total - turning) // 2 for it in sides[::-1]
    ]
    forward, backward = (
        max((own or share) - its_buses, 1) if own or share else usual
        for own, share, its_buses in zip(sides, shares, buses, strict=True)
    )
    is_roundabout = tags.get("junction") in ("roundabout", "circular")
    return Lanes((forward, backward), (buses[0] > 0, buses[1] > 0), is_roundabout)


def _bus_lanes(tags: Tags, direction: str, *, is_one_way: bool) -> int:
    """A side, as in `busway:left`, gives no direction without the side of driving, so it is both."""
    own = max(
        max(
            _count(tags, f"lanes:{who}{end}"),
            tags.get(f"{who}:lanes{end}", "").split("|").count("designated"),
        )
        for who in ("bus", "psv")
        for end in (f":{direction}", *[""] * is_one_way)
    )
    shared = 0 if is_one_way else max(_count(tags, "lanes:bus"), _count(tags, "lanes:psv")) // 2
    return max(own, shared, any(tags.get(f"busway{it}") == "lane" for it in ("", ":both", ":left", ":right")))


def _count(tags: Tags, key: str) -> int:
    text = tags.get(key, "").partition(";")[0].partition(".")[0].strip()
    return min(int(text), _MOST_LANES) if text.isdecimal() else 0
