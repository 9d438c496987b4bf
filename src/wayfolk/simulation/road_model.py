"""The traffic that each of a run's dates starts from: ordinary, settled after a change, or still learning."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from wayfolk.city.city import City
from wayfolk.city.scenario.targets import RoadDelays, Scenario, Target
from wayfolk.core.arrays import Floats
from wayfolk.core.cache import cached
from wayfolk.core.clock import day_type
from wayfolk.core.problems import Problems
from wayfolk.core.settings.changes import (
    STREET_WORKS,
    TIMETABLED,
    AddRoad,
    Change,
    CloseRoad,
    Development,
    Fare,
    FuelPrice,
    ParkingPrice,
    RoadLanes,
    RoadSpeed,
    Toll,
)
from wayfolk.core.settings.study import Study
from wayfolk.people.town import Town
from wayfolk.planning.calibration import constants_named, fit_constants
from wayfolk.planning.sample_day import SampleDay
from wayfolk.planning.settling import Demand, Settled, next_day, settle, settle_ordinary, traffic_of
from wayfolk.planning.tours import Tours
from wayfolk.traffic.assignment import Changes, RoadSystem, Traffic
from wayfolk.traffic.buses import BusRoutes
from wayfolk.traffic.zones import Delays

_ON_THE_ROADS = (CloseRoad, Toll)
_REBUILD = (RoadSpeed, RoadLanes, AddRoad)
_MOVE_DRIVERS = (*_ON_THE_ROADS, *STREET_WORKS, Development, ParkingPrice, FuelPrice, Fare, *TIMETABLED)
_RESIDENTS_A_SAMPLE, _MOST_SAMPLES = 50_000, 10
_UNFELT = 0.01
"""A change of fewer drives than this share leaves the roads as they were."""
_DAYS_TO_LEARN = 10
_JAMMED = (
    "on an ordinary day, jams more than double the time spent driving, so answers cannot be trusted; "
    "check population, give zones or traffic counts, or set world.congestion = false"
)


@dataclass(frozen=True, eq=False)
class RoadsOnADay:
    """Delays are None where there are none, and the buses' where they keep their timetable."""

    settled: Settled
    traffic: Traffic
    """What comes of the plans, if the people are as many and as busy as the sample says."""
    level: float
    """The factor on all traffic for the day's weather, holidays and the like."""
    changes: Changes
    """Those that hold, whether or not they are known."""
    ordinary: Traffic
    usual: Delays | None
    expected: Delays | None
    change: Delays | None
    """How much longer than usual people expect drives to be, with any detour."""
    buses: RoadDelays | None
    """As people expect them."""
    sample_weight: float

    @property
    def gaps(self) -> dict[str, float]:
        return {
            "route_gap": round(self.settled.assignment.gap, 6),
            "demand_gap": round(self.settled.demand_gap, 4),
        }

    def warn(self, problems: Problems) -> None:
        """Say if even an ordinary day is a jam. That is likelier a fault of the inputs than of the city."""
        flows, free_s = self.ordinary.flows, self.ordinary.roads.links.free_s
        problems.add("traffic", _JAMMED, (flows * self.ordinary.link_delay_s).sum() > (flows * free_s).sum())


class RoadModel:
    """`plan_sample` takes a date, a city, a size and, if the city is changed, the ordinary sample.

    With a `recipe`, what it gives is cached. The `town` is without any development.
    """

    def __init__(
        self,
        study: Study,
        town: Town,
        roads: RoadSystem,
        buses: BusRoutes,
        plan_sample: Callable[[dt.date, City, int, SampleDay | None], SampleDay],
        *,
        base: City,
        real: City,
        rebuild: Callable[[Changes], RoadSystem],
        recipe: object | None,
        kept: dict[object, Settled],
    ) -> None:
        self.roads, self.buses, self._study, self._town, self._base = roads, buses, study, town, base
        self._plan_sample, self._recipe, self._kept = plan_sample, recipe, kept
        self.residents, self._rebuild, self._real = town.residents, rebuild, real
        self._size = int(np.clip(round(self.residents / _RESIDENTS_A_SAMPLE), 1, _MOST_SAMPLES))
        self._sample, self._traffic = lru_cache(4)(self._sample_of), lru_cache(6)(self._traffic_of)
        self.on = lru_cache(4)(self._on)

    def ordinary(self, first: dt.date) -> Settled:
        """`first` is the run's first ordinary date of its type, on which the sample lives."""
        frozen, study = self._town.tastes.calibration.constants.get(day_type(first)), self._study

        def constants_for(tours: Tours) -> Floats:
            if frozen:
                return constants_named(frozen, study.calibration)
            return fit_constants(tours, self._town.reach[day_type(first)].profile.modes, study.mode_shares)

        return self._keep((first,), lambda: settle_ordinary(self.demand(first), constants_for))

    def demand(self, first: dt.date, changes: Changes = ()) -> Demand:
        sample, factors = self._sample(first, changes), self._town.tastes.calibration.traffic
        return Demand(
            self.roads_under(changes), sample, self._weight, self._study.prior, day_type(first), factors
        )

    def roads_under(self, changes: Changes) -> RoadSystem:
        works = tuple(it for it in changes if isinstance(it.change, STREET_WORKS))
        return self._rebuild(works) if any(map(_rebuilds_roads, works)) else self.roads

    def days_on(self, city: City, date: dt.date) -> tuple[Changes, Changes, int]:
        """Return the date's changes, those of them that came as a surprise of late, and the days since."""
        changes = tuple(it for it in city.scenario.on(date, Change) if isinstance(it.change, _MOVE_DRIVERS))
        days = {it: (date - (it.change.since or date)).days for it in changes if not it.change.announced}
        fresh = [
            days[it]
            for it in days
            if days[it] < (_DAYS_TO_LEARN if isinstance(it.change, _ON_THE_ROADS) else 1)
        ]
        return changes, tuple(it for it in days if fresh and days[it] == min(fresh)), min(fresh, default=0)

    def _on(self, first: dt.date, changes: Changes, fresh: Changes, days: int, level: float) -> RoadsOnADay:
        state = first, changes, fresh, days
        settled, ordinary = self._state(*state), self._traffic(first, (), (), 0)
        is_ordinary = settled is self.ordinary(first)
        traffic = (ordinary if is_ordinary else self._traffic(*state)).times(level)
        known, known_changes, expected_s = traffic, changes, traffic.delay_s
        if fresh:
            known_changes = changes if days else tuple(it for it in changes if it not in fresh)
            known = (
                self._traffic(first, changes, fresh, days - 1)
                if days
                else self._traffic(first, known_changes, (), 0)
            )
            expected_s = settled.expected_s
        change_s = 0 * expected_s if is_ordinary else settled.expected_s + known.detour_s - ordinary.delay_s
        usual, expected, change = (
            Delays(self.roads.zones, it) if it.any() else None
            for it in (ordinary.delay_s, expected_s, change_s)
        )
        buses = self.buses.delays(known, ordinary, known_changes)
        return RoadsOnADay(
            settled, traffic, level, changes, ordinary, usual, expected, change, buses, self._weight
        )

    @property
    def _weight(self) -> float:
        return self.residents / self._town.sample_size(self._size)

    def _traffic_of(self, first: dt.date, changes: Changes, fresh: Changes, days: int) -> Traffic:
        return traffic_of(self.roads_under(changes), self._state(first, changes, fresh, days))

    def _state(self, first: dt.date, changes: Changes, fresh: Changes, days: int) -> Settled:
        ordinary, known = self.ordinary(first), tuple(it for it in changes if it not in fresh)
        if fresh and not any(isinstance(it.change, _ON_THE_ROADS) for it in fresh):
            return self._state(first, known, (), 0)
        roads = self.roads_under(changes)
        is_on_the_roads = roads is not self.roads or any(
            isinstance(it.change, _ON_THE_ROADS) for it in changes
        )
        if not (is_on_the_roads or (changes and roads.congests)):
            return ordinary

        def demand_under(its: Changes) -> Demand:
            if not self.roads.congests:
                return replace(self.demand(first), roads=roads)
            return replace(self.demand(first, its), ordinary_s=ordinary.expected_s)

        def make() -> Settled:
            penalty_s = roads.penalties(changes, self._study.prior.value_of_time)
            if fresh:
                yesterday = (
                    self._state(first, changes, fresh, days - 1) if days else self._state(first, known, (), 0)
                )
                return next_day(demand_under(changes if days else known), yesterday, penalty_s, days=days)
            if roads is self.roads:
                return settle(demand_under(changes), ordinary, penalty_s)
            empty = roads.assign(0 * ordinary.expected_s, penalty_s, None)
            return settle(demand_under(changes), replace(ordinary, assignment=empty), penalty_s)

        if not (is_on_the_roads or self._is_felt(first, changes, ordinary)):
            return ordinary
        return self._keep((first, _named(changes), _named(fresh), days), make)

    def _is_felt(self, first: dt.date, changes: Changes, ordinary: Settled) -> bool:
        before, after = (
            self.demand(first, its).ours(ordinary.constants, ordinary.expected_s) for its in ((), changes)
        )
        return bool(np.abs(after - before).sum() > _UNFELT * before.sum())

    def _sample_of(self, first: dt.date, changes: Changes) -> SampleDay:
        def plan() -> SampleDay:
            always = {"since": None, "until": None, "announced": True}
            targets = tuple(replace(it, change=it.change.model_copy(update=always)) for it in changes)
            city = replace(self._real, scenario=Scenario(targets)) if changes else self._base
            return self._plan_sample(first, city, self._size, self._sample(first, ()) if changes else None)

        # A development's share of the sample depends on how many people the sample stands for.
        recipe = self._recipe, first, self._size, _named(changes), changes and self.residents
        return cached(SampleDay, recipe, plan) if self._recipe else plan()

    def _keep(self, name: tuple[object, ...], make: Callable[[], Settled]) -> Settled:
        """An ordinary day's stays in memory, and the last few others."""
        if (key := (*name, self._settings)) not in self._kept:
            for old in [it for it in self._kept if isinstance(it, tuple) and len(it) > 2][:-3]:
                del self._kept[old]
            self._kept[key] = cached(Settled, (self._recipe, key), make) if self._recipe else make()
        return self._kept[key]

    @cached_property
    def _settings(self) -> str:
        return repr(
            (self.residents, self.roads.congests, self._study.roads.model_dump(exclude={"screenlines"}))
        )


def _rebuilds_roads(it: Target[Change]) -> bool:
    is_a_path = isinstance(it.change, AddRoad) and "car" not in it.change.modes
    return isinstance(it.change, _REBUILD) and not is_a_path


def _named(changes: Changes) -> str:
    return repr(
        [(it.change.model_dump(exclude={"since", "until", "announced"}), it.rows.tolist()) for it in changes]
    )
