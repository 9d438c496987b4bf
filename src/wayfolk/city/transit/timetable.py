"""All feeds as one timetable of numbered stops, lines and trips, and the vehicles that run on a date."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from wayfolk.city.transit.calendar import Calendar
from wayfolk.core import keyed
from wayfolk.core.arrays import Batch, Bools, Floats, Ints, Keys
from wayfolk.core.clock import DAY_S, HOUR_S, zero_hour
from wayfolk.core.geo import Extent, Lines
from wayfolk.core.vocabulary import Vehicle

ANY = -1
"""In a transfer rule, in place of a route or trip."""
FORBIDDEN, NOT_STATED = -1, -2
"""In a transfer rule, in place of the least time."""
STREET = -1
"""In a walk through a station, in place of a stop."""

_LAST_START_S = 36 * HOUR_S


@dataclass(frozen=True)
class Courses(Batch):
    """A course is what trips have in common when only their times differ: line, stops, bans and shape."""

    route: Ints
    first_halt: Ints
    halts: Ints


@dataclass(frozen=True)
class Halts(Batch):
    """The stops of every course, in order. A loop has two halts at one stop."""

    course: Ints
    stop: Ints
    can_board: Bools
    can_alight: Bools
    along_m: Floats


@dataclass(frozen=True)
class Trips(Batch):
    course: Ints
    service: Ints
    first_time: Ints
    """Where this trip's times start in `Timetable.arrive_s` and `depart_s`. It has one for each halt."""


@dataclass(frozen=True)
class Runs(Batch):
    """A run is one vehicle making a trip, `shift_s` later than the trip's own times."""

    trip: Ints
    shift_s: Ints


@dataclass(frozen=True)
class TransferRules(Batch):
    """Where several rules fit a change, the first holds."""

    from_stop: Ints
    to_stop: Ints
    from_route: Ints
    to_route: Ints
    from_trip: Ints
    to_trip: Ints
    min_s: Ints


@dataclass(frozen=True)
class StationWalks(Batch):
    """The quickest walks from platform to platform, and between platforms and the street."""

    from_stop: Ints
    to_stop: Ints
    entrance: Ints
    """The row in `Timetable.entrances`, or -1 between two platforms."""
    distance_m: Floats
    untimed_m: Floats
    """The part for which the feed gives no time, and which goes at walking speed."""
    timed_s: Floats
    """The time for the rest."""


@dataclass(frozen=True)
class Continuations(Batch):
    """A vehicle ends one trip and goes on as another, with its passengers."""

    from_trip: Ints
    to_trip: Ints
    max_layover_s: Ints


@dataclass(frozen=True)
class Timetable:
    timezone: str
    stops: pl.DataFrame
    """feed, stop_id, name, lon, lat, and a number for the station. Only stops that a trip calls at."""
    routes: pl.DataFrame
    """feed, route_id, name, vehicle, and a colour such as #003366, which may be null."""
    trip_ids: pl.DataFrame
    """feed, trip_id, and shape_id, which may be null."""
    courses: Courses
    course_lines: Lines
    halts: Halts
    trips: Trips
    arrive_s: Ints
    depart_s: Ints
    runs: Runs
    calendar: Calendar
    transfer_rules: TransferRules
    entrances: pl.DataFrame
    """lon, lat."""
    station_walks: StationWalks
    continuations: Continuations

    @property
    def extent(self) -> Extent:
        return Extent.around(self.stops["lon"].to_numpy(), self.stops["lat"].to_numpy())

    @cached_property
    def stop_identity(self) -> Keys:
        return keyed.text_keys(self.stops["feed"] + "\n" + self.stops["stop_id"])

    @cached_property
    def line_names(self) -> pl.Series:
        """What a traveller calls each route, such as "tram 4"."""
        return (
            Vehicle.spell(self.routes["vehicle"].to_numpy()).str.replace("_", " ") + " " + self.routes["name"]
        )

    @cached_property
    def route_line(self) -> Ints:
        """Number the lines. Routes of one feed that a traveller cannot tell apart are one line."""
        return (self.routes["feed"] + "\n" + self.line_names).rank("dense").to_numpy().astype(np.int32) - 1

    @cached_property
    def route_identity(self) -> Keys:
        return keyed.text_keys(self.routes["feed"] + "\n" + self.line_names)

    def runs_on(self, date: dt.date) -> Runs:
        """Return the vehicles under way on a date or the next morning, with shifts on that date's clock."""
        trips, runs = self.trips, self.runs
        start_s = self.depart_s[trips.first_time][runs.trip] + runs.shift_s
        last_time = trips.first_time + self.courses.halts[trips.course] - 1
        end_s = self.arrive_s[last_time][runs.trip] + runs.shift_s
        days = []
        for offset in range(-int(end_s.max(initial=0) // DAY_S) - 1, 2):
            day = date + dt.timedelta(days=offset)
            offset_s = int((zero_hour(day, self.timezone) - zero_hour(date, self.timezone)).total_seconds())
            running = self.calendar.running_on(day)[trips.service[runs.trip]]
            in_view = running & (end_s + offset_s >= -HOUR_S) & (start_s + offset_s < _LAST_START_S)
            days.append(Runs(runs.trip[in_view], runs.shift_s[in_view] + offset_s))
        return Runs.concat(days)

    def times_at(self, runs: Runs, halt: Ints) -> tuple[Ints, Ints]:
        """Return when each run arrives at and departs from a halt of its course."""
        index = (
            self.trips.first_time[runs.trip] + halt - self.courses.first_halt[self.trips.course[runs.trip]]
        )
        return self.arrive_s[index] + runs.shift_s, self.depart_s[index] + runs.shift_s

    def route_of(self, trip: Ints) -> Ints:
        return self.courses.route[self.trips.course[trip]]
