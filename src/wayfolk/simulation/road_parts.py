"""Put a travel model's `RoadModel` together, from its parts and its routers."""

import datetime as dt
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from wayfolk.city.city import City
from wayfolk.core.modes import Mode
from wayfolk.core.progress import Progress
from wayfolk.core.settings.changes import Development
from wayfolk.core.settings.study import Study
from wayfolk.people.town import Town
from wayfolk.planning.journeys import Journeys
from wayfolk.planning.sample_day import SampleDay
from wayfolk.planning.settling import Settled
from wayfolk.planning.situation import Situation
from wayfolk.simulation.parts import Parts
from wayfolk.simulation.road_model import RoadModel
from wayfolk.simulation.routers import Routers
from wayfolk.traffic.assignment import Changes, RoadSystem
from wayfolk.traffic.buses import BusRoutes


def prepare_roads(
    study: Study,
    town: Town,
    undeveloped: Town,
    parts: Parts,
    routers: Routers,
    first_morning: Callable[[Journeys], Situation],
    *,
    recipe: object,
    own_router: object,
    threads: int,
    progress: Progress,
) -> RoadModel:
    """`recipe` names all that the traffic depends on, apart from a router of the user's own."""
    base, streets, timetable = routers.base, routers.built_in, town.city.timetable
    congests, undeveloped = study.world.congestion, replace(undeveloped, city=town.city, weight=town.weight)
    system = parts.get(
        "roads",
        (streets, study.roads, congests),
        lambda _: RoadSystem(
            base, streets.streets(Mode.CAR).snapper, study.roads, congests=congests, threads=threads
        ),
    )
    buses = parts.get("buses", (system, id(timetable.halts)), lambda _: BusRoutes(system, timetable, streets))

    @lru_cache(4)
    def rebuild(works: Changes) -> RoadSystem:
        city, router = routers.with_works(works)
        return system.rebuilt(city, router.streets(Mode.CAR).snapper)

    def plan_sample(date: dt.date, city: City, size: int, ordinary: SampleDay | None) -> SampleDay:
        progress("Settling the traffic", 0, 1)
        is_developed = bool(city.scenario.on(date, Development))
        situation = first_morning(routers.journeys(date, base))
        situation = replace(situation, effects=(), town=town if is_developed else undeveloped)
        journeys, like = routers.journeys(date, city), None if is_developed else ordinary
        sample = SampleDay.plan(situation, journeys, system.zones, size=size, like=like)
        progress("Settling the traffic", 1, 1)
        return sample

    return RoadModel(
        study,
        undeveloped,
        system,
        buses,
        plan_sample,
        base=base,
        real=town.city,
        rebuild=rebuild,
        recipe=None if own_router or study.otp.url else recipe,
        kept=parts.get("traffic", (recipe, own_router), lambda _: dict[object, Settled]()),
    )
