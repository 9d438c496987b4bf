"""What a relation's tags say about a turn restriction: whom it binds, and when."""

from functools import partial
from typing import NamedTuple

from wayfolk.city.osm.access import EVERYONE, VEHICLE_KEYS
from wayfolk.city.osm.conditions import Rule, Tags, variants

RESTRICTION_KEYS = ("type", "except", "restriction(?::[a-z_]+)*", "(?:day|hour)_(?:on|off)")

_TURNS = ("left_turn", "right_turn", "straight_on", "u_turn")
_SIGNS = {f"{word}_{turn}" for word in ("no", "only") for turn in _TURNS} | {"no_entry", "no_exit"}
_NOT_BINDING = {None, "none", "no_right_turn_on_red", "no_left_turn_on_red", "give_way", "stop"}


class Sign(NamedTuple):
    text: str
    """Such as `no_left_turn`."""
    vehicle: int
    rule: Rule
    """Who may make the turns that it forbids."""


class RestrictionRules(NamedTuple):
    signs: list[Sign]
    has_unknown_condition: bool


def restriction_rules(tags: Tags) -> RestrictionRules | None:
    """Return None for a relation that is no turn restriction."""
    kind, _, only_for = tags.get("type", "").partition(":")
    if kind != "restriction":
        return None
    versions, signs = variants(_with_modern_hours(tags)), []
    has_unknown = versions.has_unknown
    exempt = {name.strip() for name in tags.get("except", "").replace(",", ";").split(";")}
    for vehicle, names in VEHICLE_KEYS.items():
        if exempt.isdisjoint(names) and only_for in ("", *names):
            texts = {_sign(it, vehicle) for it in versions.tags} - _NOT_BINDING
            has_unknown |= not texts <= _SIGNS
            signs += [
                Sign(text, vehicle, versions.rule(partial(_access, vehicle=vehicle, text=text)))
                for text in sorted(_SIGNS & texts)
            ]
    return RestrictionRules(signs, has_unknown)


def _sign(tags: Tags, vehicle: int) -> str | None:
    keys = (*(f"restriction:{name}" for name in VEHICLE_KEYS[vehicle]), "restriction")
    return next((tags[key] for key in keys if key in tags), None)


def _access(tags: Tags, vehicle: int, text: str) -> int:
    return EVERYONE & ~vehicle if _sign(tags, vehicle) == text else EVERYONE


def _with_modern_hours(tags: Tags) -> Tags:
    """Rewrite `day_on=Monday`, `hour_on=7` and the like as a condition."""
    days = [tags[key][:2] for key in ("day_on", "day_off") if key in tags]
    clocks = [
        [time if ":" in time else f"{time}:00" for time in tags.get(key, "").split(";") if time]
        for key in ("hour_on", "hour_off")
    ]
    hours = f"{'-'.join(days)} {','.join(map('-'.join, zip(*clocks, strict=False)))}".strip()
    if not hours or "restriction" not in tags:
        return tags
    return {**tags, "restriction": "none", "restriction:conditional": f"{tags['restriction']} @ ({hours})"}
