"""One trip in GAMA's hands, and what its reports come to."""

from dataclasses import dataclass, field, replace

import numpy as np

from wayfolk.city.transit.rides import RideIndex, Rides
from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.arrays import Floats, Ints
from wayfolk.core.clock import HOUR_S, MINUTE_S
from wayfolk.core.geo import crow_m, to_xyz
from wayfolk.core.modes import Mode
from wayfolk.routing.itineraries import Legs
from wayfolk.servers.gama.messages import Leg, Report
from wayfolk.simulation.world import Event, Observations

_METRES_A_SECOND = 2.0  # In GAMA, people walk in a straight line at this speed.
_PATIENCE_S = 30 * MINUTE_S  # GAMA would let them wait for ever.
_EARLY_S, _REPORTS_LAG_S = MINUTE_S, 10 * MINUTE_S


@dataclass
class Trip:
    person: int
    activity: int
    depart_s: int
    legs: Legs
    sent: list[Leg]
    midnight: int
    """The timestamp from which its times count."""
    reports: list[Report] = field(default_factory=list)
    has_gap: bool = False
    """Some of them may have been lost."""
    is_idle: bool = False
    """GAMA has said that it is over, or never began."""

    @property
    def has_arrived(self) -> bool:
        return any(report.type == "arrival" for report in self.reports)

    def outcome(self, now_s: int, index: RideIndex, timetable: Timetable) -> Observations | None:
        """Return all that was observed, once the person has arrived or given up waiting."""
        told_s = self._told_s()
        times_s = self._filled_in(told_s)
        if self.has_arrived or self.is_idle:
            seen = self._observed(times_s, len(self.legs), index, timetable)
            seen = Observations.concat(
                [seen, _happening(Event.ARRIVED, seen[-1:], times_s[-1, 1], times_s[-1, 1])]
            )
            return seen if self.has_arrived or times_s[-1, 1] <= now_s else None
        is_ride, last_told = (
            self.legs.mode == Mode.TRANSIT,
            np.flatnonzero(~np.isnan(told_s[:, 0])).max(initial=-1),
        )
        is_riding = last_told >= 0 and np.isnan(told_s[last_told, 1])
        if is_riding or not len(ahead := np.flatnonzero(is_ride & (np.arange(len(is_ride)) > last_told))):
            return None
        # After a gap, the hourly list of idle people must have its chance first.
        leg, at_the_stop_s = ahead[0], times_s[ahead[0] - 1, 1]
        if now_s <= times_s[leg, 0] + _PATIENCE_S + HOUR_S * self.has_gap:
            return None
        due_s = rides_like(self.legs, leg, index, timetable).depart_s
        if any(0 <= now_s - its <= _REPORTS_LAG_S for its in due_s[due_s >= times_s[leg, 0]][:2]):
            return None  # They may have just boarded.
        event = Event.MISSED if at_the_stop_s > self.legs.start_s[leg] else Event.CANCELLED
        waiting = _happening(event, self._as_planned()[leg : leg + 1], at_the_stop_s, now_s)
        return Observations.concat([self._observed(times_s, leg, index, timetable), waiting])

    def so_far(self, index: RideIndex, timetable: Timetable) -> Observations:
        """Return the legs that are known to be over."""
        done = np.flatnonzero(~np.isnan((told_s := self._told_s())[:, 1])).max(initial=-1) + 1
        return self._observed(self._filled_in(told_s), done, index, timetable)

    def _told_s(self) -> Floats:
        """Return for each leg when it was boarded and when it ended, or NaN where no report says."""
        told_s = np.full((len(self.legs), 2), np.nan)
        for leg, boarding, ride in self._reports_by_ride():
            for column, report in enumerate((boarding, ride)):
                if report:  # The duration of either counts from reaching the stop.
                    told_s[leg, column] = report.timestamp - self.midnight
                    told_s[leg - 1, 1] = told_s[leg, column] - report.duration
            if ride and not boarding:
                told_s[leg, 0] = told_s[leg, 1] - (self.legs.end_s - self.legs.start_s)[leg]
        for report in self.reports:
            if report.type == "arrival":
                told_s[-1, 1] = report.timestamp - self.midnight
        return told_s

    def _reports_by_ride(self) -> list[tuple[int, Report | None, Report | None]]:
        left, found = list(self.reports), []

        def take(kind: str, leg: Leg) -> Report | None:
            for n, it in enumerate(left):
                is_there = leg.start.stop in (it.stop_name, it.departure_stop_name)
                if it.type == kind and it.by_vehicle_route_id == leg.route_id and is_there:
                    return left.pop(n)
            return None

        for n, leg in enumerate(self.sent):
            if leg.route_id is not None:
                found.append((n, take("wait_in_stop", leg), take("transit", leg)))
        return found

    def _filled_in(self, told_s: Floats) -> Ints:
        """Return when each leg began and ended. What no report tells goes by the timetable."""
        legs, clock_s, times_s = self.legs, float(self.depart_s), told_s.copy()
        takes_s = np.where(
            legs.mode == Mode.TRANSIT, legs.end_s - legs.start_s, self._crow_m() / _METRES_A_SECOND
        )
        for n in range(len(legs)):
            if np.isnan(times_s[n, 0]):
                times_s[n, 0] = max(clock_s, legs.start_s[n]) if legs.mode[n] == Mode.TRANSIT else clock_s
            if np.isnan(times_s[n, 1]):
                times_s[n, 1] = times_s[n, 0] + takes_s[n]
            clock_s = times_s[n, 1]
        in_order = np.minimum.accumulate(times_s.ravel()[::-1])[::-1].clip(min=self.depart_s)
        return np.ceil(in_order).astype(np.int64).reshape(-1, 2)

    def _observed(self, times_s: Ints, count: int, index: RideIndex, timetable: Timetable) -> Observations:
        """Return the first so many legs."""
        seen = replace(self._as_planned(), start_s=times_s[:, 0], end_s=times_s[:, 1])
        for leg, _, report in self._reports_by_ride():
            # GAMA does not say which vehicle it was, so it is taken for the last that was due.
            rides = rides_like(self.legs, leg, index, timetable)
            if len(rides := rides[rides.depart_s <= seen.start_s[leg] + _EARLY_S]):
                seen.trip[leg], seen.scheduled_start_s[leg] = rides.trip[-1], rides.depart_s[-1]
                seen.scheduled_end_s[leg] = rides.arrive_s[-1]
            seen.crowding[leg] = np.clip((report and report.capacity_utilization) or 0, 0, 1)
        rides_at = np.flatnonzero(seen.event[:count] == Event.RODE)
        waits = _happening(Event.WAITED, seen[rides_at], seen.end_s[rides_at - 1], seen.start_s[rides_at])
        return Observations.concat([waits, seen[:count]])[
            np.argsort(np.append(rides_at, np.arange(count)), kind="stable")
        ]

    def _as_planned(self) -> Observations:
        legs, is_ride = self.legs, self.legs.mode == Mode.TRANSIT
        return Observations(
            person=np.full(len(legs), self.person),
            event=np.where(is_ride, Event.RODE, Event.MOVED),
            start_s=legs.start_s,
            end_s=legs.end_s,
            mode=legs.mode,
            distance_m=np.where(is_ride, legs.distance_m, self._crow_m()),
            from_stop=legs.from_stop,
            to_stop=legs.to_stop,
            trip=legs.trip.copy(),
            scheduled_start_s=legs.start_s.copy(),
            scheduled_end_s=legs.end_s.copy(),
            crowding=np.zeros(len(legs)),
        )

    def _crow_m(self) -> Floats:
        ends = np.array([[leg.start[:2], leg.end[:2]] for leg in self.sent])
        return crow_m(to_xyz(*ends[:, 0].T), to_xyz(*ends[:, 1].T))


def rides_like(legs: Legs, leg: int, index: RideIndex, timetable: Timetable) -> Rides:
    """Return the day's rides on a leg's route between its stops. In GAMA, the first to come is taken."""
    rides = index.rides(legs.from_stop[leg], legs.to_stop[leg])
    return rides[timetable.route_of(rides.trip) == timetable.route_of(legs.trip[leg])]


def _happening(event: Event, legs: Observations, start_s: Ints | int, end_s: Ints | int) -> Observations:
    event_of, starts_s, ends_s = (np.full(len(legs), value) for value in (event.value, start_s, end_s))
    return replace(legs, event=event_of, start_s=starts_s, end_s=ends_s)
