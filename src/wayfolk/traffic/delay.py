"""How much traffic delays a link.

Running time grows by the curve of the Bureau of Public Roads (1964). The wait is that in the queue of
Kimber and Hollis (1979): short and random below capacity, and above it growing from hour to hour.
"""

from typing import Any, NamedTuple

import numpy as np

from wayfolk.city.weather import Weather
from wayfolk.core.arrays import Floats, Ints
from wayfolk.core.clock import HOUR_S
from wayfolk.core.kernel import subroutine
from wayfolk.core.settings.sections import Conditions
from wayfolk.core.settings.traffic import Roads
from wayfolk.traffic.capacity import Supply

_SHARE_LOST, _WET_SLOWNESS = 0.08, 0.1


class Curves(NamedTuple):
    """Each link's mean cost over some hours, as a function of all the vehicles that take it in them."""

    fixed_s: Floats
    slowing_s: Floats
    capacity: Floats
    queue_share: Floats
    queue: Floats
    """The vehicles that are waiting at the start."""
    profile: Floats
    """Each hour's share of the vehicles."""
    beta: float

    @classmethod
    def of(cls, links: Supply, settings: Roads, profile: Floats, queue: Floats) -> "Curves":
        slowing_s = settings.alpha * links.free_s * (profile ** (settings.beta + 1)).sum()
        fixed_s = links.free_s + links.penalty_s
        return cls(fixed_s, slowing_s, links.capacity, links.queue_share, queue, profile, settings.beta)


@subroutine
def mean_cost_s(curves: Curves, link: int, vehicles: float) -> float:
    capacity, queue, waiting = curves.capacity[link], curves.queue[link], 0.0
    if curves.queue_share[link] > 0:
        for hour in range(len(curves.profile)):
            before, queue = queue, _queue_after(queue, vehicles * curves.profile[hour], capacity)
            waiting += curves.profile[hour] * (before + queue) / 2
    slowing_s = curves.slowing_s[link] * (vehicles / capacity) ** curves.beta
    return curves.fixed_s[link] + slowing_s + curves.queue_share[link] * HOUR_S * waiting / capacity


def hourly_delays(links: Supply, settings: Roads, flows: Floats) -> tuple[Floats, Floats]:
    """Take vehicles by hour and link. Return the seconds of delay, and the queue at each hour's start."""
    queues = np.zeros((len(flows) + 1, len(links)))
    for hour, arriving in enumerate(flows):
        queues[hour + 1] = _queue_after(queues[hour], arriving, links.capacity)
    waiting_s = links.queue_share * HOUR_S * (queues[:-1] + queues[1:]) / 2 / links.capacity
    return settings.alpha * links.free_s * (flows / links.capacity) ** settings.beta + waiting_s, queues[:-1]


def slowness(conditions: Conditions, weather: Weather, depart_s: Ints, bad_luck: Floats | float) -> Floats:
    """Return the factor on each drive's time for rain, and for luck, whose mean is 1. Both are assumed."""
    return 1 + conditions.delays * (_SHARE_LOST * bad_luck + _WET_SLOWNESS * weather.is_wet_at(depart_s))


@subroutine
def _queue_after(queue: Any, arriving: Any, capacity: Any) -> Any:
    spare = capacity - arriving + 1 - queue
    return (np.sqrt(spare * spare + 4 * (queue + arriving)) - spare) / 2
