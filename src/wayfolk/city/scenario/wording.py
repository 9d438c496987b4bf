"""Say a scenario's change as a planner would."""

import re

from wayfolk.city.scenario.lookup import POINT
from wayfolk.core.settings import changes as kinds
from wayfolk.core.settings.changes import Change

_OF_ANY_CHANGE = {"kind", "since", "until", "hours", "announced"}
_WAY = re.compile(r"w\d+")


def in_words(change: Change) -> str:
    """A change that has no plain sentence, or settings that its sentence leaves out, lists its settings."""
    sentence, said = _sentence(change)
    if not sentence or change.model_dump(exclude_defaults=True).keys() - _OF_ANY_CHANGE - {*said.split()}:
        return str(change)
    hours = change.hours if "hours" in change.model_dump(exclude_defaults=True) else None
    times = (hours, change.since and f"from {change.since}", change.until and f"until {change.until}")
    return ", ".join(str(it) for it in (sentence, *times, not change.announced and "without warning") if it)


def _sentence(change: Change) -> tuple[str, str]:
    """Return it with the names of the settings that it tells."""
    match change:
        case kinds.CloseLine():
            part = " between {} and {}".format(*change.between) if change.between else ""
            return f"Close {_line(change.line)}{part}", "line between"
        case kinds.CloseStop(line=None):
            return f"Close the stop {change.stop}", "stop"
        case kinds.SetHeadway(minutes=float()):
            return f"Run {_line(change.line)} every {change.minutes:g} minutes", "line minutes"
        case kinds.Speed():
            how = f"{abs(change.factor - 1):.0%} {'faster' if change.factor > 1 else 'slower'}"
            return f"Make {_line(change.line)} {how}", "line factor"
        case kinds.AddLine():
            what = f"{change.vehicle.replace('_', ' ')} {change.name}"
            how = f"with {len(change.stops)} stops, every {change.minutes:g} minutes at {change.kmh:g} km/h"
            return f"Add {what}, {how}", "name stops minutes vehicle kmh"
        case kinds.CloseRoad():
            users = " and ".join([*(f"{it}s" for it in change.modes), *["buses"] * change.stops_buses])
            return f"Close {_streets(change)} to {users}", "road near radius_m modes except_buses"
        case kinds.RoadSpeed(factor=None):
            limit = f"{change.kmh:g} km/h" if change.kmh else f"{change.mph:g} mph"
            return f"Limit {_streets(change)} to {limit}", "road near radius_m classes kmh mph"
        case kinds.Development() if not change.places:
            counts = [f"{n:,} {what}" for n, what in ((change.homes, "homes"), (change.jobs, "jobs")) if n]
            return f"Build {' and '.join(counts)}: {change.name}", "name near radius_m polygon homes jobs"
    return "", ""


def _line(line: str | None) -> str:
    return "every line" if not line else line if " " in line else f"line {line}"


def _streets(change: kinds.CloseRoad | kinds.RoadSpeed) -> str:
    classes, road = " and ".join(getattr(change, "classes", ())), change.road
    road = f"the street {road}" if _WAY.fullmatch(road or "") else road
    which = f"the {classes} parts of {road}" if road and classes else road or f"{classes or 'all'} streets"
    if POINT.fullmatch(change.near or ""):
        return f"part of {road}" if which == road else f"{which} within {change.radius_m:g} m of a point"
    return which + f" within {change.radius_m:g} m of {change.near}" * bool(change.near)
