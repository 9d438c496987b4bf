"""The built-in world, in which each person works through their legs in turn.

This is Algorithm 1 of Vu, Gaudou and Oberoi (2025), for everyone at once.
"""

import datetime as dt
from dataclasses import dataclass, replace

import numpy as np

from wayfolk.city.city import City
from wayfolk.city.scenario.lookup import routes_called
from wayfolk.city.weather import Weather
from wayfolk.core import keyed
from wayfolk.core.arrays import Arrays, Bools, Floats, Ints, is_among, is_first, is_last
from wayfolk.core.clock import DAY_END_S, DAY_START_S, MINUTE_S
from wayfolk.core.hourly import at_time
from wayfolk.core.modes import ROAD_MODES, Mode
from wayfolk.core.settings.sections import Conditions
from wayfolk.routing.itineraries import OUTSIDE, Itineraries, Legs
from wayfolk.simulation.road_day import MetOnTheRoad
from wayfolk.simulation.vehicles import Fleet
from wayfolk.simulation.world import Departures, Event, Observations
from wayfolk.traffic.delay import slowness
from wayfolk.traffic.zones import Ends

_GIVES_UP_AFTER_S = 4 * MINUTE_S


@dataclass(frozen=True)
class _Steps(Legs):
    """Legs still to do. Here their `option` is the person, and their times are the scheduled ones."""

    stays_seated: Bools
    """Named again, so that it has no default."""
    free_s: Ints
    """For each person's next leg, when they are ready for it."""
    takes_s: Ints
    leaves_s: Ints
    """When the vehicle really leaves."""
    is_cancelled: Bools
    crowding: Floats
    """NaN until the person has boarded."""


class BuiltInWorld:
    tick_s = 15 * MINUTE_S

    def __init__(self, city: City, conditions: Conditions, *, seed: int, weight: float) -> None:
        self._city, self._conditions, self._seed, self._weight = city, conditions, seed, weight
        self._roads: MetOnTheRoad | None = None
        for trouble in conditions.troubles:
            routes_called(trouble.line, city.timetable)  # Refuses an unknown line before the first day.

    def save(self) -> Arrays:
        return {}

    def restore(self, state: Arrays) -> None:
        """It keeps nothing from day to day."""

    def meet(self, roads: MetOnTheRoad) -> None:
        self._roads = roads

    def begin(self, date: dt.date, weather: Weather) -> None:
        self._date, self._weather, self._now_s = date, weather, DAY_START_S
        city = self._city.delayed_by(self._roads.buses if self._roads else None)
        self._fleet = Fleet(city, date, weather, self._conditions, seed=self._seed, weight=self._weight)
        self._steps = self._steps_of(Departures.none())

    def expect(self, planned: Itineraries) -> None:
        self._fleet.loads.expect(planned.legs[planned.legs.mode == Mode.TRANSIT])

    def twin(self) -> "BuiltInWorld":
        """Delays are keyed, so the twin has the same. Only who finds room in a full vehicle can differ."""
        twin = BuiltInWorld(self._city, self._conditions, seed=self._seed, weight=self._weight)
        twin._roads = self._roads
        twin.begin(self._date, self._weather)
        twin._now_s = DAY_END_S
        return twin

    def earliest_departure_s(self, mode: Ints) -> Ints:
        return np.full(len(mode), DAY_START_S)

    def advance(self, departures: Departures) -> tuple[int, Observations]:
        if len(departures.person):
            self._steps = _Steps.concat([self._steps, self._steps_of(departures)])
        self._now_s = min(self._now_s + self.tick_s, DAY_END_S)
        seen = [_observe(Event.MOVED, self._steps[:0], self._steps.free_s[:0], self._steps.free_s[:0])]
        # Everyone gets to their stop before anyone boards, so that they board in order.
        while more := self._finish_legs() or self._board():
            seen += more
        return self._now_s, Observations.concat(seen).narrowed()

    def _steps_of(self, departures: Departures) -> _Steps:
        legs = departures.itineraries.legs
        person, free_s = departures.person[legs.option], departures.depart_s[legs.option]
        takes_s, leaves_s, is_cancelled = (
            legs.end_s - legs.start_s,
            legs.start_s.copy(),
            np.zeros(len(legs), dtype=np.bool_),
        )
        rides, drives = legs.mode == Mode.TRANSIT, is_among(legs.mode, ROAD_MODES)
        leaves_s[rides], arrives_s, is_cancelled[rides] = self._fleet.runs(legs[rides])
        takes_s[rides] = arrives_s - leaves_s[rides]
        takes_s[departures.itineraries.drives] += self._unexpected_s(departures)
        keys = keyed.key(
            self._seed, "drive", self._date.toordinal(), person[drives], free_s[drives] // self.tick_s
        )
        takes_s[drives] = takes_s[drives] * slowness(
            self._conditions, self._weather, free_s[drives], -np.log(keyed.uniform(keys))
        )
        return _Steps(
            **replace(legs, option=person).columns(),
            free_s=free_s,
            takes_s=takes_s,
            leaves_s=leaves_s,
            is_cancelled=is_cancelled,
            crowding=np.where(rides, np.nan, 0.0),
        )

    def _unexpected_s(self, departures: Departures) -> Ints:
        """Return how much longer each drive takes in the traffic that it meets than in that of its plan."""
        legs, drive = departures.itineraries.legs, departures.itineraries.drives
        if not (self._roads and self._roads.delays and len(drive)):
            return 0 * drive
        option, is_outside = legs.option[drive], legs.mode == OUTSIDE
        first, last = departures.itineraries.leg_offsets[[option, option + 1]]
        ends = Ends(
            departures.ends[option, 0], departures.ends[option, 1], is_outside[first], is_outside[last - 1]
        )
        planned_s, delays, expected = legs.start_s[drive], self._roads.delays, self._roads.expected
        leaves_s, zones = planned_s + departures.depart_s[option] - legs.start_s[first], delays.zones.of(ends)
        more_s = at_time(delays.seconds, leaves_s, *zones) - (
            at_time(expected.seconds, planned_s, *zones) if expected else 0
        )
        return np.maximum(np.rint(more_s), 1 + planned_s - legs.end_s[drive]).astype(np.int64)

    def _finish_legs(self) -> list[Observations]:
        """Finish each person's next leg, if it is under way and ends by now."""
        steps = self._steps
        rows = np.flatnonzero(
            is_first(steps.option) & ~np.isnan(steps.crowding) & (steps.free_s + steps.takes_s <= self._now_s)
        )
        if not len(rows):
            return []
        done, arrived = steps[rows], is_last(steps.option)[rows]
        end_s = done.free_s + done.takes_s
        steps.free_s[rows[~arrived] + 1] = end_s[~arrived]
        self._steps = steps[np.delete(np.arange(len(steps)), rows)]
        event = np.where(done.mode == Mode.TRANSIT, Event.RODE, Event.MOVED)
        return [
            _observe(event, done, done.free_s, end_s),
            _observe(Event.ARRIVED, done, end_s, end_s)[arrived],
        ]

    def _board(self) -> list[Observations]:
        """Settle each wait that is over by now. Whoever cannot board is left at the stop.

        Those who stay seated are on board already, however late or full the vehicle is.
        """
        steps = self._steps
        over_s = np.maximum(
            np.where(steps.is_cancelled, steps.start_s + _GIVES_UP_AFTER_S, steps.leaves_s), steps.free_s
        )
        rows = np.flatnonzero(is_first(steps.option) & np.isnan(steps.crowding) & (over_s <= self._now_s))
        if not len(rows):
            return []
        rows = rows[
            np.lexsort((steps.option[rows], steps.free_s[rows], ~steps.stays_seated[rows], over_s[rows]))
        ]
        is_missed = (steps.leaves_s[rows] < steps.free_s[rows]) & ~steps.stays_seated[rows]
        trying = rows[~is_missed & ~steps.is_cancelled[rows]]
        keys = keyed.key(
            self._seed, "room", self._date.toordinal(), steps.option[trying], steps.start_s[trying]
        )
        steps.crowding[trying] = self._fleet.loads.board(steps[trying], keys)
        waits = steps[rows]
        event = np.select(
            [waits.is_cancelled, is_missed, np.isnan(waits.crowding)],
            [Event.CANCELLED, Event.MISSED, Event.REFUSED],
            Event.WAITED,
        )
        steps.free_s[rows] = over_s[rows]
        self._steps = steps[~np.isin(steps.option, waits.option[event != Event.WAITED])]
        return [
            _observe(event, waits, waits.free_s, over_s[rows])[~waits.stays_seated | (event != Event.WAITED)]
        ]


def _observe(event: Ints | int, steps: _Steps, start_s: Ints, end_s: Ints) -> Observations:
    return Observations(
        person=steps.option,
        event=np.full(len(steps), event),
        start_s=start_s,
        end_s=end_s,
        mode=steps.mode,
        distance_m=steps.distance_m,
        from_stop=steps.from_stop,
        to_stop=steps.to_stop,
        trip=steps.trip,
        scheduled_start_s=steps.start_s,
        scheduled_end_s=steps.end_s,
        crowding=steps.crowding,
    )
