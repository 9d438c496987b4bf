"""Find OpenTripPlanner's rides in the timetable, so that its itineraries can be lived like any other."""

import datetime as dt
import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from wayfolk.city.city import City
from wayfolk.city.transit.rides import RideIndex, Rides
from wayfolk.core.clock import HOUR_S, MINUTE_S, zero_hour
from wayfolk.core.errors import RouterError
from wayfolk.core.modes import Mode
from wayfolk.routing.itineraries import NOWHERE
from wayfolk.routing.otp.protocol import Itinerary, Leg

_MOST_APART_S = 30 * MINUTE_S
"""The two programs interpolate blank times and expand frequencies differently."""
_LATEST_RIDE_S = 35 * HOUR_S


class Step(NamedTuple):
    """A row of `Legs`, less its option."""

    mode: int
    start_s: int
    end_s: int
    distance_m: float
    from_stop: int = NOWHERE
    to_stop: int = NOWHERE
    trip: int = NOWHERE
    shift_s: int = NOWHERE
    from_halt: int = NOWHERE
    to_halt: int = NOWHERE


class Matcher:
    def __init__(self, city: City, date: dt.date) -> None:
        timetable = self._timetable = city.timetable
        self._rides, self._zero = (
            RideIndex(timetable, city.service_on(date)),
            zero_hour(date, timetable.timezone),
        )
        self._stops, self._trips = (
            _rows_by_id(timetable.stops["stop_id"]),
            _rows_by_id(timetable.trip_ids["trip_id"]),
        )

    def steps(self, itinerary: Itinerary, access: Mode, earliest_s: int) -> list[Step]:
        """Return the legs at the timetable's own times, or none if its vehicles then do not connect."""
        steps, streets, ready_s, at = list[Step](), list[Leg](), earliest_s, NOWHERE
        for leg in itinerary.legs:
            if not leg.trip:
                streets.append(leg)
                continue
            seconds, metres = _totals(streets)
            if not (ride := self._ride(leg, ready_s + seconds)):
                return []
            if not steps:
                steps.append(Step(access, ride.start_s - seconds, ride.start_s, metres, at, ride.from_stop))
            elif at != ride.from_stop:
                steps.append(Step(Mode.WALK, ready_s, ready_s + seconds, metres, at, ride.from_stop))
            steps.append(ride)
            streets, ready_s, at = [], ride.end_s, ride.to_stop
        seconds, metres = _totals(streets)
        return [*steps, Step(Mode.WALK, ready_s, ready_s + seconds, metres, at)]

    def _ride(self, leg: Leg, ready_s: int) -> Step | None:
        """OpenTripPlanner numbers feeds in its own way, so a ride is known by its trip, stops and time."""
        told_s = round((leg.start.scheduled_time - self._zero).total_seconds())
        if not 0 <= told_s <= _LATEST_RIDE_S:
            return None
        trip, *ends = (part.own_id if part else "" for part in (leg.trip, leg.origin.stop, leg.to.stop))
        pairs = itertools.product(*(self._stops.get(end, ()) for end in ends))
        rides = Rides.concat([Rides.of_rows([]), *(self._rides.rides(*pair) for pair in pairs)])
        rides = rides[
            np.isin(rides.trip, self._trips.get(trip, ())) & (abs(rides.depart_s - told_s) <= _MOST_APART_S)
        ]
        if not len(rides):
            raise RouterError(
                f"OpenTripPlanner offers trip {trip!r} from stop {ends[0]!r} to {ends[1]!r} at "
                f"{leg.start.scheduled_time}, which the study's feeds lack. Build it from the same files."
            )
        if not len(rides := rides[rides.depart_s >= ready_s]):
            return None
        _, *vehicle, start_s, end_s = (
            int(it[abs(rides.depart_s - told_s).argmin()]) for it in rides.columns().values()
        )
        calls = self._timetable.halts[np.array(vehicle[2:])]
        return Step(
            Mode.TRANSIT, start_s, end_s, float(np.ptp(calls.along_m)), *calls.stop.tolist(), *vehicle
        )


def _totals(legs: Sequence[Leg]) -> tuple[int, float]:
    return sum(leg.seconds for leg in legs), sum(leg.distance for leg in legs)


def _rows_by_id(ids: pl.Series) -> dict[str, list[int]]:
    """Two feeds may use one id."""
    rows = defaultdict(list)
    for row, its_id in enumerate(ids):
        rows[its_id].append(row)
    return dict(rows)
