"""Figures for each hour of a day, which count from its start at 04:00."""

import numpy as np

from wayfolk.core.arrays import Floats, Ints
from wayfolk.core.clock import DAY_START_S, HOUR_S

HOURS = 24
CLOCK_HOURS = (DAY_START_S // HOUR_S + np.arange(HOURS)) % HOURS
MIDDLES_S = DAY_START_S + HOUR_S // 2 + HOUR_S * np.arange(HOURS)


def hour_of(time_s: Ints) -> Ints:
    return ((time_s - DAY_START_S) // HOUR_S).clip(0, HOURS - 1)


def at_time(by_hour: Floats, time_s: Ints, *where: Ints) -> Floats:
    """Look figures up, on a straight line between the middles of the hours."""
    hours = ((time_s - MIDDLES_S[0]) / HOUR_S).clip(0, HOURS - 1.001)
    hour, past = hours.astype(np.int64), hours % 1
    return (1 - past) * by_hour[hour, *where] + past * by_hour[hour + 1, *where]
