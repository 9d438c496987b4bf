"""A router for each state of a study's city: under its scenario, with its street works, and in traffic."""

import datetime as dt
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from wayfolk.city.city import City
from wayfolk.city.scenario.street_works import with_street_works
from wayfolk.city.scenario.targets import RoadDelays
from wayfolk.core.settings.calibration import Calibration
from wayfolk.core.settings.study import Study
from wayfolk.planning.journeys import Journeys
from wayfolk.routing.itineraries import Router
from wayfolk.routing.outside import RegionRouter
from wayfolk.routing.router import BuiltInRouter
from wayfolk.traffic.assignment import Changes
from wayfolk.traffic.zones import Delays

_KEPT = 6


class Routers:
    """`router_for` makes the study's router for a city, and `built_in` is Wayfolk's for the `base`.

    Each is extended beyond the map as `region` is.
    """

    def __init__(
        self,
        study: Study,
        calibration: Calibration,
        base: City,
        built_in: BuiltInRouter,
        region: RegionRouter,
        router_for: Callable[[City], Router],
    ) -> None:
        self._study, self._calibration, self.base = study, calibration, base
        self.built_in, self._region, self._router_for = built_in, region, router_for
        self._kept: dict[object, tuple[City, City, RegionRouter]] = {}
        self.with_works = lru_cache(4)(self._with_works)

    def journeys(
        self, date: dt.date, city: City, buses: RoadDelays | None = None, cars: Delays | None = None
    ) -> Journeys:
        works = city.scenario.street_works(date)
        if (key := (id(city), works, buses)) not in self._kept:
            rebuilt = self.with_works(works)[0]
            today = replace(city, streets=rebuilt.streets, map_sha256=rebuilt.map_sha256) if works else city
            its = self._router_for(today := today.delayed_by(buses))
            beyond = its if type(its) is BuiltInRouter else self.built_in.for_city(today)
            # The city is kept too, so that no other comes by its id.
            entry = city, today, self._region.extending(its, beyond)
            self._kept = dict(list(self._kept.items())[-_KEPT:]) | {key: entry}
        _, today, region = self._kept[key]
        return Journeys(date, region.in_traffic(cars), today, self._study.prior, self._calibration)

    def _with_works(self, works: Changes) -> tuple[City, BuiltInRouter]:
        city = with_street_works(self.base, works)
        return city, self.built_in.for_city(city)
