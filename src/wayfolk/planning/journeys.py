"""Ask the router about trips between places, and put a utility on each answer."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from wayfolk.city.city import City
from wayfolk.city.land_use.hours import OpenHours
from wayfolk.city.land_use.places import Places
from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.arrays import Bools, Floats, Ints, best_within, least_within
from wayfolk.core.clock import HOUR_S, MINUTE_S
from wayfolk.core.geo import crow_m
from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Prior
from wayfolk.core.vocabulary import Activity
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.choices import LinesTaken
from wayfolk.planning.prices import prices_of
from wayfolk.routing.itineraries import Itineraries, Queries
from wayfolk.routing.outside import RegionRouter

_LONGEST_S = {Mode.WALK: 1.5 * HOUR_S, Mode.BICYCLE: 1.5 * HOUR_S, Mode.TRANSIT: 2.5 * HOUR_S}
_LONGEST_BY_MODE_S = np.array([_LONGEST_S.get(mode, np.inf) for mode in Mode])
_FULLY_FELT_WAIT_S = 10 * MINUTE_S  # People spend the rest of a long first wait elsewhere than at the stop.
_PATIENCE_S = 15 * MINUTE_S
_STROLL_M = 600.0


@dataclass(frozen=True)
class Rated:
    itineraries: Itineraries
    seconds: Ints
    price: Floats
    utility: Floats

    def __getitem__(self, rows: Ints | Bools) -> Self:
        return type(self)(self.itineraries[rows], self.seconds[rows], self.price[rows], self.utility[rows])

    @property
    def query(self) -> Ints:
        return self.itineraries.options.query


@dataclass(frozen=True)
class Journeys:
    date: dt.date
    router: RegionRouter
    city: City
    prior: Prior

    @cached_property
    def hours(self) -> OpenHours:
        return self.city.hours_on(self.date)

    @property
    def places(self) -> Places:
        return self.city.places

    @property
    def timetable(self) -> Timetable:
        return self.city.timetable

    def queries(
        self, origin: Ints, destination: Ints, mode: Ints, time_s: Ints, arrive_by: Bools | bool = False
    ) -> Queries:
        lon, lat = self.places.lon, self.places.lat
        ends = (lon[origin], lat[origin]), (lon[destination], lat[destination])
        return Queries.between(*ends, time_s, mode=mode, arrive_by=arrive_by)

    def lines_of(self, itineraries: Itineraries, group: Ints) -> LinesTaken:
        """Return the line of every ride, beside its itinerary's group."""
        rides = itineraries.legs[itineraries.legs.mode == Mode.TRANSIT]
        return LinesTaken(
            group[rides.option], self.timetable.route_identity[self.timetable.route_of(rides.trip)]
        )

    def ask(
        self,
        origin: Ints,
        destination: Ints,
        mode: Ints,
        time_s: Ints,
        *,
        arrive_by: Bools | bool = False,
        alternatives: bool = False,
    ) -> tuple[Itineraries, Queries]:
        queries, outside = self.queries(origin, destination, mode, time_s, arrive_by), self.places.outside
        return self.router.route(
            self.date, queries, outside[origin], outside[destination], alternatives=alternatives
        ), queries

    def best(self, stops: Agenda, rows: Ints, time_s: Ints, *, arrive_by: Bools | bool = False) -> Rated:
        """Return the best itinerary to each of these stops that has a bearable one, by the stop's mode."""
        rated, best = self.weigh(stops, rows, time_s, arrive_by=arrive_by)
        return rated[best]

    def weigh(
        self, stops: Agenda, rows: Ints, time_s: Ints, *, arrive_by: Bools | bool = False
    ) -> tuple[Rated, Ints]:
        """Return every bearable itinerary to these stops, and the rows of the best.

        On a tour by transit, people ride unless walking gets them there much sooner.
        """
        mode = np.where(self._is_strolled(stops)[rows], Mode.WALK, stops.mode[rows])
        queries, outside = (
            self.queries(stops.place[rows - 1], stops.place[rows], mode, time_s, arrive_by),
            self.places.outside[stops.place],
        )
        # No street is shorter than the straight line, so what is too far by that need not be asked.
        apart_m = crow_m(self.places.xyz[stops.place[rows - 1]], self.places.xyz[stops.place[rows]])
        asked = np.flatnonzero(apart_m <= _LONGEST_BY_MODE_S[mode] * self.router.top_speed[mode])
        found = self.router.route(
            self.date, queries[asked], outside[rows[asked] - 1], outside[rows[asked]]
        ).answering(asked)
        rated = self.rate(found, found.seconds_from_asked(queries), queries, stops.activity[rows])
        rated = rated[rated.seconds <= _LONGEST_BY_MODE_S[rated.itineraries.options.mode]]
        is_as_asked = (rated.itineraries.options.mode == mode[rated.query]) & (
            rated.seconds <= _PATIENCE_S + least_within(rated.query, rated.seconds, len(rows))[rated.query]
        )
        return rated, best_within(rated.query, rated.utility + 100 * is_as_asked)

    def rate(self, itineraries: Itineraries, seconds: Ints, queries: Queries, activity: Ints) -> Rated:
        """Weigh each kind of time and the money, as minutes of riding.

        `seconds` includes any wait before setting off, and `activity` is each query's purpose.
        """
        prior, by, query = self.prior, itineraries.seconds_by, itineraries.options.query
        riding_s = by(Mode.TRANSIT) + by(Mode.CAR) + by(Mode.CAR_PASSENGER)
        waiting_s = seconds - riding_s - by(Mode.WALK) - by(Mode.BICYCLE)
        idle_s = np.maximum(seconds - (itineraries.arrive_s - itineraries.depart_s) - _FULLY_FELT_WAIT_S, 0)
        felt_s = riding_s + idle_s + prior.wait_weight * (waiting_s - idle_s)
        felt_s += prior.walk_weight * by(Mode.WALK) + prior.cycle_weight * by(Mode.BICYCLE)

        price = prices_of(itineraries, queries, activity[query] != Activity.HOME, self.date, self.city, prior)
        minutes = felt_s / MINUTE_S + prior.change_minutes * np.maximum(itineraries.rides - 1, 0)
        return Rated(
            itineraries,
            seconds,
            price,
            prior.utility_per_minute * (minutes + 60 * price / prior.value_of_time),
        )

    def _is_strolled(self, stops: Agenda) -> Bools:
        """A short way out from work and straight back is walked, and any vehicle stays where it is."""
        before, after = np.roll(stops.place, 1), np.roll(stops.place, -1)
        goes_out = (
            (np.roll(stops.activity, 1) == Activity.WORK)
            & (before == after)
            & (stops.activity != Activity.HOME)
        )
        rows = np.flatnonzero(goes_out)
        goes_out[rows] = (
            crow_m(self.places.xyz[before[rows]], self.places.xyz[stops.place[rows]]) <= _STROLL_M
        )
        return goes_out | np.roll(goes_out, 1)
