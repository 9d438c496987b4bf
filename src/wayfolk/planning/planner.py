"""Plan a day for a batch of people, in the phases of Zhang, Hu and Wang (2025, section 3.2.4).

The persona (phase 1) is `People`. Here come the day's structure (2), its places (3), its travel (4), the
adjustment of times to that travel (5), and validation and repair (6).
"""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import count
from typing import Any, Literal

import numpy as np

from wayfolk.city.city import City
from wayfolk.core.arrays import Arrays, Floats, Ints
from wayfolk.core.cache import cached
from wayfolk.core.settings.study import Study
from wayfolk.people.classes import DAY_TYPES, DayType, day_type
from wayfolk.people.population import Population
from wayfolk.people.town import Town
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.choices import Decide, by_prior
from wayfolk.planning.days import Plans
from wayfolk.planning.destinations import Destinations
from wayfolk.planning.households import with_school_runs
from wayfolk.planning.journeys import Journeys
from wayfolk.planning.mode_constants import calibrate_constants
from wayfolk.planning.outlines import Outliner
from wayfolk.planning.repair import Repairs, drop_placeless, make_valid
from wayfolk.planning.tours import choose_modes, size_up_tours
from wayfolk.routing.itineraries import Router
from wayfolk.routing.outside import RegionRouter


class Planner:
    def __init__(
        self,
        study: Study,
        start: dt.date,
        town: Town,
        base: City,
        router_for: Callable[[City], Router],
        *,
        recipe: object = None,
    ) -> None:
        """`base` is the town's city without the scenario. Constants and gateways are found in it.

        With a `recipe` that names all that the constants depend on, they are kept in the cache.
        """
        self._study, self._start, self._town, self._recipe = study, start, town, recipe
        views = {"base": base, "known": town.city.as_known(), "real": town.city}
        self._cities = views if town.city.scenario.targets else dict.fromkeys(views, base)
        self._router_for, self._routers = router_for, dict[int, RegionRouter]()
        self._outliners = {kind: Outliner(reach.profile, study.noise) for kind, reach in town.reach.items()}
        self.journeys = lru_cache(4)(self._journeys)
        self.constants: dict[DayType, Floats] = {}
        """The mode constants of each type of day that has been prepared, by segment and mode."""

    def __getstate__(self) -> tuple[Any, ...]:
        """What it has worked out stays behind when it is sent to a worker."""
        return self._study, self._start, self._town, self._cities["base"], self._router_for

    def __setstate__(self, arguments: tuple[Any, ...]) -> None:
        Planner.__init__(self, *arguments)

    def save(self) -> dict[str, Arrays]:
        return {"constants": {str(kind): table for kind, table in self.constants.items()}}

    def restore(self, states: dict[str, Arrays]) -> None:
        self.constants |= {
            kind: states["constants"][kind] for kind in DAY_TYPES if kind in states["constants"]
        }

    def prepare(self, date: dt.date) -> None:
        """Calibrate once for each type of day, on the study's first date of that type and with no model."""
        if (kind := day_type(date)) not in self.constants:
            first = next(
                day for day in (self._start + dt.timedelta(n) for n in count()) if day_type(day) == kind
            )
            calibrate = partial(self._calibrate, first)
            found = cached(_Calibration, (self._recipe, first), calibrate) if self._recipe else calibrate()
            self.constants[kind] = found.constants

    def outline(self, date: dt.date, who: Ints, decide: Decide) -> tuple[Agenda, Repairs]:
        """Return what the people in `who`, who are whole households, mean to do and where."""
        return self._outline_with_places(self.journeys(date), self._town.population, who, decide)

    def complete(self, date: dt.date, stops: Agenda, lead_s: Ints, decide: Decide) -> tuple[Plans, Repairs]:
        """Make valid days of whole households' stops. `lead_s` is a head start, by person and activity."""
        journeys, usual, people = (
            self.journeys(date),
            self.journeys(date, "base"),
            self._town.population.people,
        )
        stops = choose_modes(stops, people, journeys, usual, self.constants[day_type(date)], decide)
        return make_valid(stops, people, journeys, journeys.hours, lead_s)

    def _journeys(self, date: dt.date, view: Literal["base", "known", "real"] = "known") -> Journeys:
        city = self._cities[view]
        if id(city) not in self._routers:
            self._routers[id(city)] = RegionRouter(
                self._router_for(city), self._cities["base"], self._study.travel
            )
        return Journeys(date, self._routers[id(city)], city, self._study.prior)

    def _outline_with_places(
        self, journeys: Journeys, population: Population, who: Ints, decide: Decide
    ) -> tuple[Agenda, Repairs]:
        date, kind = journeys.date, day_type(journeys.date)
        stops = self._outliners[kind].outline(date, population, who, decide)
        destinations = Destinations(
            date, population, self._town.reach[kind], journeys.hours, self._study.familiar_share
        )
        return drop_placeless(destinations.choose(with_school_runs(stops, population.people), decide))

    def _calibrate(self, date: dt.date) -> "_Calibration":
        sample, journeys = self._town.draw_calibration(), self.journeys(date, "base")
        stops, _ = self._outline_with_places(
            journeys, sample, np.arange(len(sample.people)), by_prior(self._study.noise)
        )
        tours = size_up_tours(stops, sample.people, journeys, journeys)
        return _Calibration(
            calibrate_constants(
                tours, self._town.reach[day_type(date)].profile.modes, self._study.mode_shares
            )
        )


@dataclass(frozen=True)
class _Calibration:
    constants: Floats
