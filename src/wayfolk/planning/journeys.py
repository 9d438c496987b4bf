"""Ask the router about trips between places, and put a price and a utility on each answer."""

import datetime as dt
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from wayfolk.city.city import City
from wayfolk.city.land_use.hours import OpenHours
from wayfolk.city.land_use.places import Places
from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.arrays import (
    Bools,
    Floats,
    Ints,
    best_within,
    is_among,
    is_first,
    is_last,
    least_within,
    sum_within,
)
from wayfolk.core.clock import HOUR_S, MINUTE_S
from wayfolk.core.geo import DETOUR, crow_m, to_xyz
from wayfolk.core.modes import TRAFFIC_MODES, Mode
from wayfolk.core.settings.calibration import Calibration
from wayfolk.core.settings.changes import FuelPrice, ParkingPrice, Toll
from wayfolk.core.settings.sections import Prior
from wayfolk.core.vocabulary import Activity
from wayfolk.people.local_tastes import boarding_utility
from wayfolk.planning import utility
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.choices import LinesTaken
from wayfolk.planning.fares import changed_price, full_fares
from wayfolk.routing.itineraries import Itineraries, Queries
from wayfolk.routing.outside import RegionRouter
from wayfolk.traffic.zones import Delays, Ends

_LONGEST_S = Mode.column("longest_minutes") * MINUTE_S
_PATIENCE_S = 15 * MINUTE_S
_STROLL_M = 600.0
_UNDAMPED_KM = 10.0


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
    calibration: Calibration
    longer: Delays | None = None
    """What the scenario adds to drives, with its detours and its traffic."""

    @cached_property
    def _boarding(self) -> tuple[Floats, Floats]:
        return boarding_utility(self.calibration, self.timetable)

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

    def ends(self, origin: Ints, destination: Ints) -> Ends:
        places = self.places
        return Ends(
            places.position(origin),
            places.position(destination),
            places.outside[origin],
            places.outside[destination],
        )

    @cached_property
    def fuel_factor(self) -> float:
        return _fuel_factor(self.city, self.date)

    def dearer_s(self, origin: Ints, destination: Ints) -> Floats:
        """Return what the scenario's price of fuel adds to each drive, as time. A long one's is damped."""
        km = DETOUR * crow_m(self.places.xyz[origin], self.places.xyz[destination]) / 1000
        km = np.minimum(km, np.sqrt(_UNDAMPED_KM * km))
        return (self.fuel_factor - 1) * self.prior.fuel_per_km * km * HOUR_S / self.prior.value_of_time

    def apart_m(self, agenda: Agenda, rows: Ints) -> Floats:
        """Return how far the trip to each of these activities goes, as the crow flies."""
        return crow_m(*(self.places.xyz.take(agenda.place[it], axis=0) for it in (rows - 1, rows)))

    @property
    def farthest_m(self) -> Floats:
        """By mode. No street is shorter than the straight line, so what is farther need not be asked."""
        return _LONGEST_S * self.router.top_speed

    def lines_of(self, itineraries: Itineraries, group: Ints) -> LinesTaken:
        """Return the line of every ride, beside its itinerary's group."""
        rides = itineraries.legs[itineraries.legs.mode == Mode.TRANSIT]
        return LinesTaken(
            group[rides.option], self.timetable.route_identity[self.timetable.route_of(rides.trip)]
        )

    def best(self, agenda: Agenda, rows: Ints, time_s: Ints, *, arrive_by: Bools | bool = False) -> Rated:
        """Return the best itinerary by its mode to each of these activities that has a bearable one."""
        rated, best = self.options(agenda, rows, time_s, arrive_by=arrive_by)
        return rated[best]

    def options(
        self, agenda: Agenda, rows: Ints, time_s: Ints, *, arrive_by: Bools | bool = False
    ) -> tuple[Rated, Ints]:
        """Return every bearable itinerary to these activities, and the rows of the best.

        On a tour by transit, people ride unless walking gets them there much sooner.
        """
        mode = np.where(self._is_strolled(agenda)[rows], Mode.WALK, agenda.mode[rows])
        queries, outside = (
            self.queries(agenda.place[rows - 1], agenda.place[rows], mode, time_s, arrive_by),
            self.places.outside[agenda.place],
        )
        queries = queries.within(_LONGEST_S[mode])
        asked = np.flatnonzero(self.apart_m(agenda, rows) <= self.farthest_m[mode])
        found = self.router.route(
            self.date, queries[asked], outside[rows[asked] - 1], outside[rows[asked]]
        ).answering(asked)
        rated = self.rate(found, found.seconds_from_asked(queries), queries, agenda.activity[rows])
        rated = rated[rated.seconds <= _LONGEST_S[rated.itineraries.options.mode]]
        is_as_asked = (rated.itineraries.options.mode == mode[rated.query]) & (
            rated.seconds <= _PATIENCE_S + least_within(rated.query, rated.seconds, len(rows))[rated.query]
        )
        return rated, best_within(rated.query, rated.utility + 100 * is_as_asked)

    def rate(self, itineraries: Itineraries, seconds: Ints, queries: Queries, activity: Ints) -> Rated:
        """`seconds` includes any wait before setting off, and `activity` is each query's purpose."""
        parks = activity[itineraries.options.query] != Activity.HOME
        price = _prices(itineraries, queries, parks, self.date, self.city, self.prior)
        worth = utility.of_itineraries(itineraries, seconds, price, self.prior)
        if self.calibration.lines or self.calibration.stops:
            (of_route, of_stop), legs = self._boarding, itineraries.legs
            rides = legs[(legs.mode == Mode.TRANSIT) & ~legs.stays_seated]
            each = of_route[self.timetable.route_of(rides.trip)] + of_stop[rides.from_stop]
            worth = worth + sum_within(rides.option, each, len(itineraries))
        return Rated(itineraries, seconds, price, worth)

    def _is_strolled(self, agenda: Agenda) -> Bools:
        """A short way out from work and straight back is walked, and any vehicle stays where it is."""
        before, after = np.roll(agenda.place, 1), np.roll(agenda.place, -1)
        goes_out = (
            (np.roll(agenda.activity, 1) == Activity.WORK)
            & (before == after)
            & (agenda.activity != Activity.HOME)
            & ~is_first(agenda.person)
            & ~is_last(agenda.person)
        )
        rows = np.flatnonzero(goes_out)
        goes_out[rows] = (
            crow_m(self.places.xyz[before[rows]], self.places.xyz[agenda.place[rows]]) <= _STROLL_M
        )
        return goes_out | np.roll(goes_out, 1)


def _fuel_factor(city: City, date: dt.date) -> float:
    return math.prod(it.change.factor for it in city.scenario.on(date, FuelPrice))


def _prices(
    itineraries: Itineraries, queries: Queries, parks: Bools, date: dt.date, city: City, prior: Prior
) -> Floats:
    """`parks` marks the itineraries that end away from home. In a car, only the driver pays."""
    mode, scenario = itineraries.options.mode, city.scenario
    fare, toll = full_fares(itineraries, date, city, prior), itineraries.options.toll
    parking = np.full(len(itineraries), prior.parking_price)
    if scenario.targets:
        asked = queries[itineraries.options.query]
        origin, goal = to_xyz(asked.from_lon, asked.from_lat), to_xyz(asked.to_lon, asked.to_lat)
    for area in scenario.on(date, ParkingPrice):
        parking = changed_price(
            parking, area.covers(goal) & area.is_during(itineraries.arrive_s), area.change
        )
    for cordon in scenario.on(date, Toll):
        if cordon.position:
            enters = cordon.covers(goal) & ~cordon.covers(origin) & cordon.is_during(itineraries.arrive_s)
            toll = toll + cordon.change.price * enters
    rates = zip(Mode, Mode.column("price_per_km", prior), strict=True)
    fuel = sum(rate * itineraries.metres_by(its) / 1000 for its, rate in rates if rate)
    fuel = fuel * _fuel_factor(city, date)
    return fare + (parking * parks * (mode == Mode.CAR) + toll * is_among(mode, TRAFFIC_MODES)) + fuel
