"""The spatial suite's tools about travel: routes, the reachable area and the outlook for traffic."""

from typing import Annotated

import numpy as np
import shapely
from pydantic import Field

from wayfolk.core import keyed
from wayfolk.core.arrays import is_first
from wayfolk.core.clock import DAY_END_S, HOUR_S, MINUTE_S, hhmm, seconds_of
from wayfolk.core.errors import InputError
from wayfolk.core.modes import Mode, ModeName
from wayfolk.core.vocabulary import Activity
from wayfolk.routing.wording import route_names
from wayfolk.tools.snapshot import Snapshot
from wayfolk.tools.types import Few, PersonId, Result, Time, Where
from wayfolk.traffic.delay import slowness

_MOST_SQUARES, _SMALLEST_SQUARE_M = 1000, 100.0
_COUNTED = (
    Activity.WORK,
    Activity.EDUCATION,
    Activity.SHOPPING,
    Activity.DINING,
    Activity.LEISURE,
    Activity.SERVICES,
)


class Route(Result):
    mode: ModeName
    depart: str
    arrive: str
    minutes: int
    km: float
    price: float
    via: str | None
    """The lines and stops."""


class Routes(Result):
    routes: list[Route]
    """The best first, by time and money together. None means that there is no way."""


class Reach(Result):
    places: dict[str, int]
    """By the activity that they serve."""
    farthest_km: float
    outline: list[tuple[float, float]]
    """The corners of the area, as longitude and latitude."""


class Drive(Result):
    depart: str
    minutes: float


class Outlook(Result):
    drives: list[Drive]


def plan_route(
    city: Snapshot,
    origin: Where,
    destination: Where,
    time: Time,
    mode: ModeName | None = None,
    arrive_by: bool = False,
    limit: Few = 3,
    person_id: PersonId | None = None,
) -> Routes:
    """Ways between two places today, by one mode or by all that the person has."""
    start, goal = city.spot(origin, person_id), city.spot(destination, person_id)
    ranked = []
    for by in [Mode[mode.upper()]] if mode else modes_of(city, person_id):
        found, queries = city.route(
            start, [goal], by, [seconds_of(time)], arrive_by=arrive_by, alternatives=bool(mode)
        )
        found = found[(found.options.mode == by) | bool(mode)]
        purpose = Activity.HOME if destination.lower() == "home" else Activity.OTHER
        rated = city.journeys.rate(found, found.seconds_from_asked(queries), queries, np.array([purpose]))
        names = route_names(found, city.town.city.timetable)
        ranked += [
            (
                rated.utility[n],
                Route(
                    mode=Mode(found.options.mode[n]).label,
                    depart=hhmm(found.depart_s[n]),
                    arrive=hhmm(found.arrive_s[n]),
                    minutes=round((found.arrive_s[n] - found.depart_s[n]) / MINUTE_S),
                    km=round(found.distance_m[n] / 1000, 1),
                    price=round(rated.price[n], 2),
                    via=names[n] if found.rides[n] else None,
                ),
            )
            for n in range(len(found))
        ]
    return Routes(routes=[route for _, route in sorted(ranked, key=lambda pair: -pair[0])][:limit])


def reachable_area(
    city: Snapshot,
    origin: Where,
    minutes: Annotated[int, Field(ge=1, le=120)],
    mode: ModeName = "walk",
    time: Time = "09:00",
    person_id: PersonId | None = None,
) -> Reach:
    """What can be reached within some minutes."""
    start, by, places = city.spot(origin, person_id), Mode[mode.upper()], city.places
    rows, apart_m = city.gazetteer.around(start, by.row.crow_kmh * minutes / 0.06)
    # One place is routed to for each square, and the squares grow until there are few enough.
    for size_m in _SMALLEST_SQUARE_M * 1.5 ** np.arange(20):
        squares = keyed.key(*(places.xyz[rows] // size_m).astype(np.int64).T)
        _, sample, square = np.unique(squares, return_index=True, return_inverse=True)
        if len(sample) <= _MOST_SQUARES:
            break
    if not len(sample):
        return Reach(places={}, farthest_km=0, outline=[])
    goals = [city.gazetteer.at_place(row) for row in rows[sample].tolist()]
    found, queries = city.route(start, goals, by, [seconds_of(time)] * len(goals))
    reached = np.unique(found.options.query[found.seconds_from_asked(queries) <= minutes * MINUTE_S])
    serves = places.table["serves"].to_numpy()[rows[np.isin(square, reached)]]
    hull = shapely.concave_hull(shapely.multipoints(places.position(rows[sample[reached]])), ratio=0.3)
    return Reach(
        places={activity.label: int((serves & activity.bit != 0).sum()) for activity in _COUNTED},
        farthest_km=round(apart_m[sample[reached]].max(initial=0) / 1000, 1),
        outline=shapely.get_coordinates(hull.simplify(hull.length / 100)).round(5).tolist(),
    )


def traffic_outlook(
    city: Snapshot,
    origin: Where,
    destination: Where,
    time: Time,
    hours: Annotated[int, Field(ge=1, le=24)] = 2,
    person_id: PersonId | None = None,
) -> Outlook:
    """How long a drive will take at each half hour, given the traffic to expect and today's weather."""
    start, goal, from_s = city.spot(origin, person_id), city.spot(destination, person_id), seconds_of(time)
    times_s = range(from_s, min(from_s + hours * HOUR_S, DAY_END_S) + 1, HOUR_S // 2)
    found, _ = city.route(start, [goal] * len(times_s), Mode.CAR, times_s)
    found = found[is_first(found.options.query)]
    if not len(found):
        raise InputError(f"No road leads from {start.name} to {goal.name}. Try plan_route for other modes.")
    factor = slowness(city.study.world, city.climate(city.date), found.depart_s, 1.0)
    minutes = (found.arrive_s - found.depart_s) * factor / MINUTE_S
    return Outlook(
        drives=[
            Drive(depart=hhmm(at_s), minutes=round(its, 1))
            for at_s, its in zip(found.depart_s, minutes, strict=True)
        ]
    )


def modes_of(city: Snapshot, person_id: int | None) -> list[Mode]:
    """Someone who can drive is offered no lift."""
    people = city.people
    modes = [mode for mode in Mode if not person_id or people.may_use(mode)[city.person(person_id)]]
    return [mode for mode in modes if mode != Mode.CAR_PASSENGER or Mode.CAR not in modes]


TOOLS = (plan_route, reachable_area, traffic_outlook)
