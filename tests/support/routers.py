"""Ask a router about named stops, and get its answers as one line each."""

import numpy as np

from wayfolk.core.clock import hhmm, read_clock_s
from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Travel
from wayfolk.routing.itineraries import Queries
from wayfolk.routing.router import BuiltInRouter

from support.feeds import TUESDAY, east_m
from support.maps import lon_lat


def query(origin, destination, time="08:00", *, mode=Mode.TRANSIT, **options):
    """An end is a stop's name, or metres east and north."""
    spots = [(east_m(end), 0) if isinstance(end, str) else end for end in (origin, destination)]
    ends = [tuple(np.array([degrees]) for degrees in lon_lat(*spot)) for spot in spots]
    return Queries.between(*ends, read_clock_s(time), mode=mode, **options)


class Asker:
    def __init__(self, city, **travel):
        self.city, self.router = city, BuiltInRouter(city, Travel(**travel))

    def itineraries(self, *where_and_when, date=TUESDAY, alternatives=False, **options):
        return self.router.route(date, query(*where_and_when, **options), alternatives=alternatives)

    def all(self, *where_and_when, **options):
        found = self.itineraries(*where_and_when, **options)
        return [self._summary(found[np.array([option])]) for option in range(len(found))]

    def best(self, *where_and_when, **options):
        return next(iter(self.all(*where_and_when, **options)), None)

    def _summary(self, itinerary):
        timetable, rides = self.city.timetable, itinerary.legs[itinerary.legs.mode == Mode.TRANSIT]
        stops, lines = timetable.stops["name"].to_list(), timetable.routes["name"].to_list()
        steps = [
            f"{lines[timetable.route_of(rides.trip[n])]} {stops[rides.from_stop[n]]} {hhmm(rides.start_s[n])}"
            f" > {stops[rides.to_stop[n]]} {hhmm(rides.end_s[n])}"
            for n in range(len(rides))
        ]
        return ", ".join(steps) or Mode(itinerary.options.mode[0]).label
