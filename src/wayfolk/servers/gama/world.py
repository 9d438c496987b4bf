"""A world in which GAMA moves whoever walks or rides transit on the map.

Its model has no bicycle, no car and nothing beyond the map. Such trips are made in the built-in world, and
the person is then put at the destination.
"""

import datetime as dt
import itertools

import numpy as np

from wayfolk.city.transit.rides import RideIndex
from wayfolk.city.transit.service import shape_names
from wayfolk.city.weather import Weather
from wayfolk.core.arrays import Arrays, Ints, sum_within
from wayfolk.core.clock import DAY_END_S, DAY_S, DAY_START_S, hhmm
from wayfolk.core.errors import WayfolkError
from wayfolk.core.modes import Mode
from wayfolk.core.problems import Problems
from wayfolk.core.settings.study import Study
from wayfolk.core.vocabulary import Activity
from wayfolk.llm.model import Json
from wayfolk.people.population import choose_panel
from wayfolk.people.town import Town
from wayfolk.routing.itineraries import NOWHERE, Legs
from wayfolk.servers.gama import messages
from wayfolk.servers.gama.link import Link, News
from wayfolk.servers.gama.messages import Leg, Point
from wayfolk.servers.gama.trips import Trip, rides_like
from wayfolk.simulation.built_in_world import BuiltInWorld
from wayfolk.simulation.world import MISHAPS, Departures, Event, Observations

_MOVED_BY_GAMA = (Mode.WALK, Mode.TRANSIT)
_FEWEST_TO_JUDGE = 5


class GamaWorld:
    """The study's first date is the one on which GAMA's clock begins. Days that are done are run through."""

    tick_s = BuiltInWorld.tick_s

    def __init__(self, link: Link, study: Study, town: Town) -> None:
        assert study.start
        self._link, self._start, self._city, self.problems = link, study.start, town.city, Problems()
        self._built_in = BuiltInWorld(town.city, study.world, seed=study.seed, weight=town.weight)
        people = town.population.people
        self._homes = [Point(*home) for home in town.city.places.position(people.home).tolist()]
        panel = set(choose_panel(people, study.panel_size, personas=town.personas).tolist())
        self._inhabitants = [
            messages.inhabitant(n + 1, people.source_id[n] or f"Person {n + 1}", home, is_followed=n in panel)
            for n, home in enumerate(self._homes)
        ]
        self._first_midnight: int | None = None
        self._trips, self._numbers = dict[str, Trip](), itertools.count(1)
        self._elsewhere: dict[int, tuple[Activity, Point]] = {}
        """The goals of those who are under way in the built-in world."""
        self._frames: list[Json] = []

    def save(self) -> Arrays:
        return self._built_in.save()

    def restore(self, state: Arrays) -> None:
        self._built_in.restore(state)

    def begin(self, date: dt.date, weather: Weather) -> None:
        is_first = self._first_midnight is None
        if self._first_midnight is None:
            self._first_midnight = self._link.start(self._inhabitants) // DAY_S * DAY_S
        self._date, self._now_s = date, DAY_START_S
        self._midnight = self._first_midnight + (date - self._start).days * DAY_S
        self._built_in.begin(date, weather)
        self._service, self._tally = self._city.service_on(date), np.zeros(len(Event), dtype=np.int64)
        self._rides = RideIndex(self._city.timetable, self._service)
        self._shapes = shape_names(self._city.timetable, self._rides.service)
        for person, home in enumerate(self._homes if is_first else ()):
            self._place(person, Activity.HOME, home)  # A frame from before a restart may have moved them.
        self._link.advance(self._frames, self._midnight + DAY_START_S)
        self._frames = []

    def earliest_departure_s(self, mode: Ints) -> Ints:
        return np.where(np.isin(mode, _MOVED_BY_GAMA), self._now_s, DAY_START_S)

    def advance(self, departures: Departures) -> tuple[int, Observations]:
        legs = departures.itineraries.legs
        is_other, is_ride = ~np.isin(legs.mode, _MOVED_BY_GAMA), legs.mode == Mode.TRANSIT
        # Its vehicles call at every stop, so only the built-in world can turn someone away from a closed one.
        is_other[is_ride] = ~self._service.carries(
            legs[is_ride].runs, legs.from_halt[is_ride], legs.to_halt[is_ride]
        )
        is_built_in = sum_within(legs.option, is_other, len(departures.person)) > 0
        is_built_in |= ~self._city.streets.extent.holds(*departures.ends.T).all(axis=0)
        for row, person in enumerate(departures.person.tolist()):
            activity, ends = (
                Activity(departures.activity[row]),
                [Point(*end) for end in departures.ends[row].tolist()],
            )
            if is_built_in[row]:
                self._elsewhere[person] = activity, ends[1]
            else:
                self._elsewhere.pop(person, None)
                self._send_off(departures, row, activity, (ends[0], ends[1]))
        self._now_s, seen = self._built_in.advance(departures[is_built_in])
        news, self._frames = self._link.advance(self._frames, self._midnight + self._now_s), []
        for person in seen.person[seen.event == Event.ARRIVED].tolist():
            self._place(person, *self._elsewhere.pop(person))
        # Someone who is stranded there may go on in GAMA.
        for n in np.flatnonzero(np.isin(seen.event, MISHAPS)):
            self._place(
                int(seen.person[n]), self._elsewhere[seen.person[n]][0], self._stop(seen.from_stop[n])
            )
        parts = [seen, *self._outcomes(news), *(self._end_the_day() if self._now_s == DAY_END_S else ())]
        every = Observations.concat(parts)
        return self._now_s, every[every.end_s <= DAY_END_S]

    def _send_off(
        self, departures: Departures, row: int, activity: Activity, ends: tuple[Point, Point]
    ) -> None:
        legs, move_id = departures.itineraries[np.array([row])].legs, f"{self._date}-{next(self._numbers)}"
        trip = self._trips[move_id] = Trip(
            int(departures.person[row]),
            activity,
            max(int(departures.depart_s[row]), self._now_s),
            legs,
            [self._leg(legs, n, ends) for n in range(len(legs))],
            self._midnight,
        )
        frame = messages.trip(
            trip.person + 1,
            move_id,
            activity,
            ends,
            trip.sent,
            leave_at=self._midnight + trip.depart_s,
            due_at=self._midnight + int(departures.due_s[row]),
            planned_s=int(legs.end_s[-1] - legs.start_s[0]),
        )
        self._frames.append(frame)

    def _leg(self, legs: Legs, n: int, ends: tuple[Point, Point]) -> Leg:
        timetable, stops = self._city.timetable, (legs.from_stop[n], legs.to_stop[n])
        start, end = (
            own if stop == NOWHERE else self._stop(stop) for stop, own in zip(stops, ends, strict=True)
        )
        if legs.mode[n] != Mode.TRANSIT:
            return Leg(start, end)
        # The feed's own shape ids serve a model whose files came from another exporter.
        rides = rides_like(legs, n, self._rides, timetable)
        shapes = {
            *self._shapes.gather(rides.run),
            *timetable.trip_ids["shape_id"].gather(rides.trip).drop_nulls(),
        }
        return Leg(
            start, end, timetable.routes["route_id"][int(timetable.route_of(legs.trip[n]))], sorted(shapes)
        )

    def _stop(self, stop: int) -> Point:
        return Point(*self._city.timetable.stops.select("lon", "lat", "name").row(int(stop)))

    def _place(self, person: int, activity: Activity, point: Point) -> None:
        self._frames.append(messages.placement(person + 1, activity, point))

    def _outcomes(self, news: News) -> list[Observations]:
        for report in news.reports:
            if trip := self._trips.get(report.activity_id or ""):
                trip.reports.append(report)
        outcomes = []
        for move_id, trip in list(self._trips.items()):
            trip.has_gap |= news.has_gap
            # An arrival can be reported after the list that has the person idle, so that counts a tick later.
            is_listed = str(trip.person + 1) in news.idle
            if is_listed and not (trip.has_arrived or trip.is_idle):
                trip.is_idle = True
            elif seen := trip.outcome(self._now_s, self._rides, self._city.timetable):
                outcomes.append(seen)
                del self._trips[move_id]
                self._tally += np.bincount(seen.event, minlength=len(Event))
                self._settle(trip, seen)
        return outcomes

    def _settle(self, trip: Trip, seen: Observations) -> None:
        """Where GAMA has not said that a trip is over, put the person where Wayfolk takes them to be."""
        if trip.has_arrived:
            return
        is_there, case = (
            seen.event[-1] == Event.ARRIVED,
            f"person {trip.person + 1}, {self._date} {hhmm(trip.depart_s)}",
        )
        self._place(
            trip.person,
            Activity(trip.activity),
            trip.sent[-1].end if is_there else self._stop(seen.from_stop[-1]),
        )
        trouble = (
            "trips whose reports were lost were finished by the timetable"
            if is_there
            else "waits were given up, since no vehicle came; are its files from this study?"
        )
        self.problems.add_one_more("GAMA", trouble, case)

    def _end_the_day(self) -> list[Observations]:
        """Trips that are still under way are cut, and everyone wakes at home."""
        if (
            self._tally[[Event.MISSED, Event.CANCELLED]].sum() >= _FEWEST_TO_JUDGE
            and not self._tally[Event.RODE]
        ):
            raise WayfolkError(
                f"No vehicle came for anyone in GAMA on {self._date}. Export this study again, "
                "with all its days, and reload the experiment. The same command then carries on."
            )
        cut = [trip.so_far(self._rides, self._city.timetable) for trip in self._trips.values()]
        for person in [*self._elsewhere, *(trip.person for trip in self._trips.values())]:
            self._place(person, Activity.HOME, self._homes[person])
        self._trips, self._elsewhere = {}, {}
        return cut
