"""What the city itself can express: a strike stops vehicles, and a holiday is like a Sunday."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wayfolk.city.city import City
from wayfolk.city.scenario.targets import Scenario, Target
from wayfolk.city.transit.service_dates import ServiceDates
from wayfolk.core.arrays import Ints
from wayfolk.core.clock import is_weekend
from wayfolk.core.problems import Problems
from wayfolk.core.settings.changes import CloseLine
from wayfolk.core.vocabulary import Vehicle
from wayfolk.evidence.causes import Cause

_FULL_STRIKE = 1 / 3
"""The findings on strikes are from cities where about this share of the service stopped, or more."""


def with_causes(city: City, causes: Sequence[Cause], dates: Sequence[dt.date]) -> City:
    def dates_of(its: list[Cause]) -> frozenset[dt.date]:
        return frozenset(date for cause in its for date in dates if cause.change.holds_on(date))

    closing = dates_of([it for it in causes if it.definition.closes and it.change.concerns_everyone])
    holidays = frozenset(date for date in closing if not is_weekend(date))
    strikes = [it for it in causes if it.is_strike]
    if not (holidays or strikes):
        return city
    closures = (
        Target(
            CloseLine(kind="close_line", line="on strike", since=it.change.since, until=it.change.until),
            _routes_stopped(city, [it]),
        )
        for it in strikes
    )
    return replace(
        city,
        timetable=ServiceDates(city.timetable).with_sunday_service(holidays) if holidays else city.timetable,
        scenario=Scenario((*city.scenario.targets, *closures), holidays),
    )


def with_strikes_weighed(
    city: City, causes: Sequence[Cause], start: dt.date, problems: Problems
) -> list[Cause]:
    """Weaken a strike that stops little. It is judged on its first weekday, together with any others then."""

    def weighed(cause: Cause) -> Cause:
        change, first = cause.change, max(cause.change.since or start, start)
        days = (first + dt.timedelta(n) for n in range(3))
        date = next((it for it in days if change.holds_on(it) and not is_weekend(it)), first)
        others = [it for it in causes if it.is_strike and it.change.holds_on(date)]
        service = city.service_on(date).in_sections()
        route = city.timetable.route_of(service.runs.trip)[service.calls.run]
        if not np.isin(route, _routes_stopped(city, [cause])).any():
            problems.add("evidence", f"a {change.name} stops nothing that runs on {date}")
        share = np.isin(route, _routes_stopped(city, others)).sum() / max(len(route), 1)
        strength = change.strength * round(min(float(share) / _FULL_STRIKE, 1), 2)
        return replace(cause, change=change.model_copy(update={"strength": strength}))

    return [weighed(it) if it.is_strike else it for it in causes]


def _routes_stopped(city: City, strikes: Sequence[Cause]) -> Ints:
    vehicles = Vehicle.spell(city.timetable.routes["vehicle"].to_numpy())
    return np.flatnonzero(vehicles.is_in([kind for it in strikes for kind in it.definition.stops]).to_numpy())
