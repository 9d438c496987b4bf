"""One day's vehicles as they run: late, cancelled or full. The figures are Wayfolk's own assumptions."""

import datetime as dt

import numpy as np

from wayfolk.city.city import City
from wayfolk.city.scenario.lookup import routes_called
from wayfolk.city.weather import Weather
from wayfolk.core import keyed
from wayfolk.core.arrays import Bools, Ints, Keys
from wayfolk.core.clock import MINUTE_S
from wayfolk.core.settings.sections import Conditions
from wayfolk.core.vocabulary import Vehicle
from wayfolk.routing.itineraries import Legs
from wayfolk.routing.streets.speeds import traffic
from wayfolk.simulation.loads import Loads

# The share of its running time that a vehicle usually loses, and the people that it holds.
_BY_VEHICLE = {
    Vehicle.BUS: (0.08, 70),
    Vehicle.TRAM: (0.05, 200),
    Vehicle.METRO: (0.02, 600),
    Vehicle.RAIL: (0.04, 400),
    Vehicle.FERRY: (0.04, 250),
    Vehicle.CABLE_CAR: (0.01, 35),
    Vehicle.FUNICULAR: (0.01, 80),
    Vehicle.TROLLEYBUS: (0.08, 90),
    Vehicle.MONORAIL: (0.02, 250),
    Vehicle.COACH: (0.06, 50),
    Vehicle.OTHER: (0.05, 50),
}
_SHARE_LOST, CAPACITY = np.array([_BY_VEHICLE[vehicle] for vehicle in Vehicle]).T
_LINE_SPREAD = 0.4
_WET_SLOWNESS = 0.5
_BEFORE_THE_START_S, _LONGEST_BUILD_UP_S = 5 * MINUTE_S, 60 * MINUTE_S


class Fleet:
    def __init__(
        self,
        city: City,
        date: dt.date,
        weather: Weather,
        conditions: Conditions,
        *,
        seed: int,
        weight: float,
    ) -> None:
        timetable, self._service = city.timetable, city.service_on(date)
        runs, route = self._service.runs, timetable.route_of(self._service.runs.trip)
        courses = timetable.courses[timetable.trips.course[runs.trip]]
        self._start_s = timetable.times_at(runs, courses.first_halt)[1]
        vehicle, line = timetable.routes["vehicle"].to_numpy()[route], timetable.route_identity[route]
        key: Keys = keyed.key(
            seed,
            date.toordinal(),
            line,
            self._start_s,
            timetable.stop_identity[timetable.halts.stop[courses.first_halt]],
        )

        # Each line has a lasting factor, and each run a gamma draw of its own.
        luck = np.exp(_LINE_SPREAD * keyed.normal(keyed.key(seed, "line", line)))
        luck *= -np.log(keyed.uniform(key) * keyed.uniform(keyed.key(key))) / 2
        circumstances = (0.5 + traffic(date, self._start_s)) * (
            1 + _WET_SLOWNESS * weather.is_wet_at(self._start_s)
        )
        self._share_lost = conditions.delays * _SHARE_LOST[vehicle] * luck * circumstances
        for trouble in conditions.troubles:
            if trouble.holds_on(date):
                self._share_lost[routes_called(trouble.line, timetable)[route]] *= trouble.factor
        self._is_cancelled = keyed.uniform(keyed.key(key, "cancelled")) < conditions.cancellations

        capacity = CAPACITY[vehicle] if conditions.capacity else np.full(len(runs), np.inf)
        self.loads = Loads(timetable, self._service, capacity, weight=weight)

    def runs(self, rides: Legs) -> tuple[Ints, Ints, Bools]:
        """Return when each ride really starts and ends, and whether it never comes. Delay builds up."""
        start_s, end_s, run = rides.start_s.copy(), rides.end_s.copy(), self._service.run_of(rides.runs)
        there = np.flatnonzero(run >= 0)
        calls, run = self._service.calls, run[there]
        on, off = (self._service.call_at(run, halt[there]) for halt in (rides.from_halt, rides.to_halt))
        due_s = np.array([calls.depart_s[on], calls.arrive_s[off]])
        running_s = (due_s - self._start_s[run]).clip(0, _LONGEST_BUILD_UP_S)
        start_s[there], end_s[there] = due_s + (
            self._share_lost[run] * (running_s + _BEFORE_THE_START_S)
        ).astype(np.int64)
        is_cancelled = ~self._service.carries(rides.runs, rides.from_halt, rides.to_halt, rides.stays_seated)
        is_cancelled[there] |= self._is_cancelled[run]
        return start_s, end_s, is_cancelled
