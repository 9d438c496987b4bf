"""Who may use a way or pass a barrier, and in which direction.

The rules follow the OpenStreetMap wiki, and where it leaves a choice, the profiles of OSRM and GraphHopper.
"""

from collections.abc import Iterator
from typing import Literal

from wayfolk.city.osm.conditions import CAR_SIZE, Tags, parse_size

# The bits of a mask of access. They are plain numbers, to be mixed with arrays of one byte an entry.
WALK, PUSH, CYCLE, DRIVE, DRIVE_THROUGH = 1, 2, 4, 8, 16
"""PUSH is for a bicycle on foot. DRIVE without DRIVE_THROUGH is for reaching a destination only."""
ON_FOOT, BY_CAR = WALK | PUSH, DRIVE | DRIVE_THROUGH
EVERYONE = ON_FOOT | CYCLE | BY_CAR

Direction = Literal["forward", "backward"]
"""Forward is the direction in which the way is drawn."""

VEHICLE_KEYS = {CYCLE: ("bicycle", "vehicle"), BY_CAR: ("motorcar", "motor_vehicle", "vehicle")}
"""The names that cover each vehicle, the most specific first."""
ACCESS_KEYS = (
    "(?:access|foot|bicycle|vehicle|motor_vehicle|motorcar)(?::forward|:backward)?(?::conditional)?",
    "max(?:weight|length|width|height)(?::physical|:conditional)?",
    *("impassable", "locked", "opening_hours", "amenity", "tourism"),
)
WAY_ACCESS_KEYS = (
    *ACCESS_KEYS,
    "oneway(?::(?:foot|bicycle|vehicle|motor_vehicle|motorcar))?(?::conditional)?",
    "sidewalk(?::left|:right|:both)?=(?:yes|both|left|right)",
    "cycleway(?::left|:right|:both)?(?:=(?:lane|track|share_busway|opposite)|:oneway=)",
    *("junction", "motorroad", "conveying", "service=emergency_access", "smoothness=impassable"),
)
BARRIER_KEYS = (*ACCESS_KEYS, "barrier")

_KEYS = {ON_FOOT: ("foot",), **VEHICLE_KEYS}
_LOCAL = {"destination", "customers"}
_ALLOWED = {"yes", "designated", "permissive", "official", "public", "discouraged"}
_BARRED = {
    *("no", "private", "permit", "residents", "restricted", "delivery", "agricultural", "forestry"),
    *("military", "emergency", "psv", "bus", "taxi", "disabled", "dismount", "use_sidepath"),
}
_SIDES = ("", ":left", ":right", ":both")
_SIDEWALKS = {"yes", "both", "left", "right"}
_CYCLE_LANES = {"lane", "track", "share_busway", "opposite_lane", "opposite_track"}
_ONEWAYS = {
    **dict.fromkeys(("yes", "true", "1"), ("forward",)),
    **dict.fromkeys(("-1", "reverse"), ("backward",)),
    **dict.fromkeys(("no", "false", "0", "alternating"), ("forward", "backward")),
    "reversible": (),
}
_BARRIERS = {
    **dict.fromkeys(
        (
            *(
                "gate",
                "lift_gate",
                "swing_gate",
                "sliding_gate",
                "sliding_beam",
                "bump_gate",
                "hampshire_gate",
            ),
            *("entrance", "toll_booth", "border_control", "checkpoint", "sally_port", "cattle_grid", "kerb"),
            *("height_restrictor", "arch", "spikes", "no"),
        ),
        EVERYONE,
    ),
    **dict.fromkeys(("stile", "kissing_gate", "turnstile", "full-height_turnstile"), WALK),
    **dict.fromkeys(("fence", "wall", "hedge", "retaining_wall", "city_wall"), 0),
}
"""Who passes when no access tag says. Any other barrier, such as a bollard, stops only cars."""


def way_access(tags: Tags, usual: int, direction: Direction) -> int:
    """Return who may go along a way, whose kind is open to `usual`."""
    if tags.get("motorroad") == "yes":
        usual &= BY_CAR
    if tags.get("service") == "emergency_access":
        usual &= ~BY_CAR
    if not _SIDEWALKS.isdisjoint(_by_side(tags, "sidewalk")):
        usual |= ON_FOOT
    if not _CYCLE_LANES.isdisjoint(_by_side(tags, "cycleway")):
        usual |= CYCLE
    access = _access(tags, usual, direction)
    for mode, keys in _KEYS.items():
        is_let_in = tags.get(f"{keys[0]}:{direction}") in _ALLOWED
        if direction not in _directions(tags, mode) and not is_let_in:
            access &= ~mode
    return access


def barrier_access(tags: Tags) -> int:
    """Return who may pass a node."""
    usual = _BARRIERS.get(tags.get("barrier", "no"), ON_FOOT | CYCLE)
    if usual != WALK and (
        tags.get("access") in _ALLOWED | _LOCAL or tags.get("vehicle") in _ALLOWED | _LOCAL
    ):
        usual = EVERYONE  # A bollard that sinks, or a gap in a fence.
    access = _access(tags, 0 if tags.get("locked") == "yes" else usual, "forward")
    if tags.get("bicycle") == "dismount" and access & WALK:
        return access | PUSH
    return access & ~PUSH if usual == WALK or tags.get("bicycle") == "no" else access


def _access(tags: Tags, usual: int, direction: Direction) -> int:
    if tags.get("impassable") == "yes" or tags.get("smoothness") == "impassable":
        return 0
    access = sum(_let_in(tags, mode, usual, direction) for mode in _KEYS)
    return access & ~BY_CAR if access & DRIVE and _is_too_small_for_a_car(tags) else access


def _let_in(tags: Tags, mode: int, usual: int, direction: Direction) -> int:
    """The most specific access tag decides. A wider one can shut a mode out, but not let it in."""
    for key in (*_KEYS[mode], "access"):
        if not (text := tags.get(f"{key}:{direction}") or tags.get(key)):
            continue
        values = {value.strip() for value in text.split(";")}
        let_in = mode & usual if key in ("vehicle", "access") else mode
        if values & _ALLOWED:
            return let_in
        if values & _LOCAL:
            return let_in & ~DRIVE_THROUGH
        if values & _BARRED:
            # Maps that draw the pavement apart rarely join it up everywhere, so walkers keep the road.
            return mode if key == "foot" and text == "use_sidepath" else 0
    return mode & usual


def _is_too_small_for_a_car(tags: Tags) -> bool:
    return any(
        0 < (parse_size(tags[key]) or 0) < size
        for name, size in CAR_SIZE.items()
        for key in (f"max{name}", f"max{name}:physical")
        if key in tags
    )


def _directions(tags: Tags, mode: int) -> tuple[str, ...]:
    stated = [tags.get(f"oneway:{key}") for key in _KEYS[mode]]
    if mode == ON_FOOT:
        stated.append({"forward": "yes", "backward": "-1"}.get(tags.get("conveying", "")))
        # On a way that vehicles could use, a plain `oneway` is meant for them.
        stated.append(tags.get("oneway") if tags.get("highway") in ("steps", "corridor") else None)
    else:
        is_implied = tags.get("junction") in ("roundabout", "circular") or tags.get("highway") == "motorway"
        if mode == CYCLE and _has_contraflow(tags):
            stated.append("no")
        stated += [tags.get("oneway"), "yes" if is_implied else None]
    return next((_ONEWAYS[value] for value in stated if value in _ONEWAYS), _ONEWAYS["no"])


def _has_contraflow(tags: Tags) -> bool:
    against = "yes" if tags.get("oneway") == "-1" else "-1"
    return any(lane.startswith("opposite") for lane in _by_side(tags, "cycleway")) or any(
        oneway in ("no", against) for oneway in _by_side(tags, "cycleway", ":oneway")
    )


def _by_side(tags: Tags, key: str, suffix: str = "") -> Iterator[str]:
    return (tags[it] for side in _SIDES if (it := key + side + suffix) in tags)
