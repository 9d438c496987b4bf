"""How long each arc takes by each mode. The driving figures are Wayfolk's own rough assumptions."""

import datetime as dt

import numpy as np

from wayfolk.city.osm.access import CYCLE
from wayfolk.city.osm.street_tags import Road
from wayfolk.city.streets.graph import NEEDS
from wayfolk.city.streets.skims import SHARE_OF_LIMIT
from wayfolk.core.arrays import Floats, Ints
from wayfolk.core.clock import DAY_S, HOUR_S, is_weekend
from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Travel

_PEAK_DELAY = np.array([0.35, 0.45, 0.55, 0.45, 0.3, 0.1, *[0.0] * (len(Road) - 6)])
"""By `Road`: the share of its time that is added at the peak."""
_CARRYING_SLOWDOWN = 3.0

# How busy the roads are, from 0 to 1, at these hours and in straight lines between.
_WEEKDAY_TRAFFIC = {5: 0.0, 7: 0.6, 8: 1.0, 10: 0.4, 15: 0.5, 17: 1.0, 18: 0.9, 20: 0.2, 23: 0.0}
_WEEKEND_TRAFFIC = {7: 0.0, 11: 0.5, 17: 0.5, 22: 0.0}


def metres_per_second(kmh: float) -> float:
    return kmh / 3.6


def pace(mode: Mode, travel: Travel, road: Ints, access: Ints, limit_kmh: Floats) -> Floats:
    """Return seconds a metre on an empty road, and infinity where the mode may not go."""
    if mode == Mode.CAR:
        kmh = limit_kmh * SHARE_OF_LIMIT[road]
    elif mode == Mode.BICYCLE:
        pushing_kmh = travel.walk_kmh / np.where(road == Road.STEPS, _CARRYING_SLOWDOWN, 1)
        kmh = np.where(access & CYCLE, travel.bicycle_kmh, pushing_kmh)
    else:
        kmh = np.full(len(road), travel.walk_kmh)
    return np.where(access & NEEDS[mode], 3.6 / kmh, np.inf)


def peak_delay(mode: Mode, road: Ints) -> Floats:
    """Return the share by which these roads take longer when they are at their busiest."""
    return _PEAK_DELAY[road] * (mode == Mode.CAR)


def traffic(date: dt.date, time_s: Ints) -> Floats:
    return _busyness(_WEEKEND_TRAFFIC if is_weekend(date) else _WEEKDAY_TRAFFIC, time_s)


def weekday_traffic(time_s: Ints) -> Floats:
    return _busyness(_WEEKDAY_TRAFFIC, time_s)


def _busyness(curve: dict[int, float], time_s: Ints) -> Floats:
    return np.interp(time_s % DAY_S / HOUR_S, list(curve), list(curve.values()))
