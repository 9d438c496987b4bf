"""Apply a scenario to a city, in memory. Whatever is there already keeps its number."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from wayfolk.city.city import City
from wayfolk.city.land_use.places import as_places, usual_place
from wayfolk.city.scenario import lookup, street_works
from wayfolk.city.scenario.new_lines import with_line, with_stops
from wayfolk.city.scenario.targets import Scenario, Target
from wayfolk.city.transit.service import service_on, stretches_between
from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.arrays import Floats, Ints
from wayfolk.core.clock import DAY_END_S, DAY_START_S
from wayfolk.core.errors import InputError
from wayfolk.core.geo import to_xyz
from wayfolk.core.problems import Problems
from wayfolk.core.settings import changes as kinds
from wayfolk.core.settings.changes import Change
from wayfolk.core.vocabulary import Activity

_NOTHING_TO_CHANGE: dict[type[Change], str] = {
    kinds.RoadSpeed: "Cars use no such street. Give another road, class or area.",
    kinds.RoadLanes: "No such street would have a lane left for cars. To leave none, use close_road.",
    kinds.CycleRoute: "No such street is shared by bicycles and cars. For a new path, use add_road.",
}
_UNSERVED = "does nothing, since its line or stop has no service on its dates; try another start"


def apply_changes(
    city: City, changes: Sequence[Change], dates: Sequence[dt.date], problems: Problems
) -> City:
    targets: list[Target[Change]] = []
    for number, change in enumerate(changes, start=1):
        name, its_dates = f"change {number} ({change.kind})", list(filter(change.holds_on, dates))
        try:
            city, found = _apply(city, change, dates[0])
        except InputError as error:
            raise InputError(f"{name.capitalize()}: {error}") from None
        targets += found
        if not its_dates:
            problems.add("scenario", f"{name} holds on none of the run's dates")
        elif isinstance(change, (*kinds.TIMETABLED, kinds.Fare)) and not any(
            _is_served(found[0], date, city.timetable, Scenario(tuple(targets))) for date in its_dates
        ):
            problems.add("scenario", f"{name} {_UNSERVED}")
    return replace(city, scenario=Scenario(tuple(targets)))


def _is_served(target: Target[Change], date: dt.date, timetable: Timetable, scenario: Scenario) -> bool:
    """Say whether a vehicle of its lines runs on a date, and passes its stop if it names any."""
    service = service_on(date, timetable, Scenario(tuple(scenario.on(date, kinds.AddLine))))
    calls = service.calls[np.isin(timetable.route_of(service.runs.trip), target.rows)[service.calls.run]]
    calls = calls[(calls.depart_s >= DAY_START_S) & (calls.depart_s < DAY_END_S)]
    stops = timetable.halts.stop[calls.halt]
    return bool(np.isin(stops, np.concatenate(target.stops)).any() if target.stops else len(stops))


def _apply(city: City, given: Change, start: dt.date) -> tuple[City, list[Target[Change]]]:
    # A surprise needs a first day.
    change = given.model_copy(update={"since": given.since or start})
    near = (
        change.near
        if isinstance(change, kinds.Local)
        else change.place
        if isinstance(change, kinds.Event)
        else None
    )
    position = lookup.position_of(near, city.places, city.timetable, city.streets) if near else None
    target = Target(change, position=position)

    match change:
        case kinds.AddLine():
            timetable, stops = with_stops(city.timetable, change, city.streets)
            return _with_new_line(
                city, change, [stops, stops[::-1]] if change.both_ways else [stops], timetable
            )
        case kinds.CloseLine():
            return _close_line(city, change)
        case kinds.CloseStop():
            called = lookup.stops_called if change.line else lookup.stop_called
            stops = np.flatnonzero(called(change.stop, city.timetable))
            return city, [Target(change, _routes(city, change.line), (stops,))]
        case kinds.SetHeadway() | kinds.Speed() | kinds.Delay() | kinds.Fare():
            return city, [Target(change, _routes(city, change.line))]
        case kinds.CloseRoad() | kinds.Toll():
            return city, [replace(target, rows=_edges(city, target, change.road))]
        case kinds.RoadSpeed() | kinds.RoadLanes() | kinds.CycleRoute():
            rows = _edges(city, target, change.road)
            fits = street_works.open_to_change(city.streets, change)
            if isinstance(change, kinds.CycleRoute) and change.points:
                fits &= street_works.ridden_between(city.streets, _points(city, change.points))
            if not fits[rows].any():
                raise InputError(_NOTHING_TO_CHANGE[type(change)])
            return city, [replace(target, rows=rows[fits[rows]])]
        case kinds.AddRoad():
            target = replace(target, points=_points(city, change.points))
            street_works.with_street_works(city, [target])  # Refuses a road that cannot be joined.
        case kinds.ClosePlace():
            named = (
                lookup.places_called(change.place, city.places)
                if change.place
                else lookup.places_of_kind(change.category or "", city.places)
            )
            return city, [
                replace(target, rows=_some(np.flatnonzero(named & target.covers(city.places.xyz)), "place"))
            ]
        case kinds.Event() if position:
            venue = pl.DataFrame(
                {
                    "place_id": f"event-{change.name}",
                    "name": change.name,
                    "lon": position[0],
                    "lat": position[1],
                }
            )
            grounds = usual_place(Activity.LEISURE)._replace(name="event", draw=0, jobs=0, hours="24/7")
            places = city.places.adding(as_places(venue, grounds))
            return replace(city, places=places), [replace(target, rows=np.array([len(city.places)]))]
    return city, [target]


def _close_line(city: City, change: kinds.CloseLine) -> tuple[City, list[Target[Change]]]:
    timetable, routes = city.timetable, _routes(city, change.line)
    ends = tuple(np.flatnonzero(lookup.stops_called(name, timetable)) for name in change.between or ())
    closure = Target(change, routes, ends)
    is_closed = stretches_between(timetable, closure)
    if not is_closed.any():
        calls = timetable.halts.stop[np.isin(timetable.courses.route[timetable.halts.course], routes)]
        names = ", ".join(timetable.stops["name"].gather(calls).unique(maintain_order=True).head(40))
        raise InputError(f"Line {change.line} does not run between those stops. It calls at: {names}.")
    if not change.replacement_minutes:
        return city, [closure]

    # Buses go to and fro along the course that lost the most.
    halts, runs = (
        timetable.halts,
        np.bincount(timetable.trips.course[timetable.runs.trip], minlength=len(timetable.courses)),
    )
    loss = runs * np.bincount(halts.course, weights=is_closed)
    served = is_closed | np.roll(is_closed, 1)
    stops = halts.stop[served & (halts.course == loss.argmax())]
    buses = kinds.AddLine(
        **change.model_dump(include={"since", "until", "announced"} | ({"hours"} if change.hours else set())),
        kind="add_line",
        name=f"replacement {timetable.routes['name'][int(routes[0])]}",
        stops=tuple(timetable.stops["stop_id"].gather(stops[[0, -1]])),
        minutes=change.replacement_minutes,
        kmh=change.replacement_kmh,
    )
    city, added = _with_new_line(city, buses, [stops, stops[::-1]], timetable)
    return city, [closure, *added]


def _with_new_line(
    city: City, change: kinds.AddLine, courses: list[Ints], timetable: Timetable
) -> tuple[City, list[Target[Change]]]:
    route = np.array([timetable.routes.height])
    return replace(city, timetable=with_line(timetable, change, courses)), [Target(change, route)]


def _routes(city: City, line: str | None) -> Ints:
    timetable = city.timetable
    return (
        np.flatnonzero(lookup.routes_called(line, timetable)) if line else np.arange(timetable.routes.height)
    )


def _edges(city: City, target: Target[Change], road: str | None) -> Ints:
    """A toll on an area is paid at its edge, so it names no streets."""
    if isinstance(target.change, kinds.Toll) and not road:
        return target.rows
    lines = city.streets.lines
    is_near = target.covers(to_xyz(*lines.point_at(np.arange(len(lines)), lines.length_m / 2)))
    return _some(
        np.flatnonzero(is_near & (lookup.edges_called(road, city.streets) if road else True)), "street"
    )


def _points(city: City, names: Sequence[str]) -> Floats:
    return np.array([lookup.position_of(it, city.places, city.timetable, city.streets) for it in names])


def _some(rows: Ints, what: str) -> Ints:
    if not len(rows):
        raise InputError(f"No such {what} lies in that area. Raise radius_m, or give another near.")
    return rows
