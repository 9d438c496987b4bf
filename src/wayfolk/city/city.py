"""A city: a map and a timetable that belong together, built once and cached by the files' content."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from wayfolk.city.gtfs.archive import Archive
from wayfolk.city.gtfs.fares import Fares
from wayfolk.city.gtfs.merge import read_timetable
from wayfolk.city.land_use.assumed_places import with_assumed_places
from wayfolk.city.land_use.hours import OpenHours
from wayfolk.city.land_use.mapped_places import build_places
from wayfolk.city.land_use.places import Places
from wayfolk.city.osm.reader import check_map_file, read_osm
from wayfolk.city.scenario.targets import RoadDelays, Scenario
from wayfolk.city.streets.graph import NO_STOPS, Streets, build_streets
from wayfolk.city.transit.service import Service, service_on
from wayfolk.city.transit.service_dates import ServiceDates
from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.arrays import Floats
from wayfolk.core.cache import cached
from wayfolk.core.errors import InputError
from wayfolk.core.files import sha256_of
from wayfolk.core.problems import Problem, Problems
from wayfolk.core.settings.changes import ClosePlace
from wayfolk.core.vocabulary import Vehicle


@dataclass(frozen=True)
class Map:
    file: str
    sha256: str
    streets: Streets
    places: Places
    problems: list[Problem]


@dataclass(frozen=True)
class Feeds:
    sha256: list[str]
    timetable: Timetable
    calls: Floats
    """At each stop, on a normal day."""
    problems: list[Problem]


@dataclass(frozen=True)
class _AssumedPlaces:
    table: pl.DataFrame
    problems: list[Problem]


@dataclass(frozen=True)
class City:
    streets: Streets
    places: Places
    timetable: Timetable
    problems: list[Problem]
    map_sha256: str
    feed_sha256: list[str]
    served_stops: pl.DataFrame
    """The feeds' own stops: name, lon, lat and the `calls` of a normal day."""
    scenario: Scenario = field(default_factory=Scenario)
    fares: Fares | None = None
    """The feeds' own, where a study uses them."""

    def as_known(self) -> Self:
        """Return the city as people believe it to be each morning."""
        return replace(self, scenario=self.scenario.as_known())

    def delayed_by(self, traffic: RoadDelays | None) -> Self:
        return replace(self, scenario=replace(self.scenario, road_delays=traffic)) if traffic else self

    def service_on(self, date: dt.date) -> Service:
        return service_on(date, self.timetable, self.scenario)

    def hours_on(self, date: dt.date) -> OpenHours:
        hours = self.places.open_on(date, self.timetable.timezone, is_holiday=date in self.scenario.holidays)
        for closure in self.scenario.on(date, ClosePlace):
            hours = hours.closing(closure.rows, *closure.change.span_s)
        return hours


def load_map(path: Path, feeds: Feeds | None = None) -> Map:
    """The feeds show which streets beyond the water belong to the city, and where jobs are likely."""
    check_map_file(path)
    sha256, ferry_stops = sha256_of(path), _ferry_stops(feeds.timetable) if feeds else NO_STOPS

    def build() -> Map:
        problems = Problems()
        ways, features = read_osm(path)
        streets = build_streets(ways, file=path.name, problems=problems, ferry_stops=ferry_stops)
        return Map(
            path.name,
            sha256,
            streets,
            build_places(features, streets, file=path.name, problems=problems),
            problems.found,
        )

    def assume() -> _AssumedPlaces:
        stops = _served_stops(feeds).drop("name").to_numpy() if feeds else np.zeros((0, 3))
        places = with_assumed_places(
            area.places, area.streets, stops, file=path.name, problems=(found := Problems())
        )
        return _AssumedPlaces(places.table[len(area.places) :], found.found)

    area = cached(Map, recipe := (path.name, sha256, ferry_stops.tolist()), build)
    assumed = cached(_AssumedPlaces, (recipe, feeds and feeds.sha256), assume)
    return replace(
        area, places=area.places.adding(assumed.table), problems=[*area.problems, *assumed.problems]
    )


def _served_stops(feeds: Feeds) -> pl.DataFrame:
    return feeds.timetable.stops.select("name", "lon", "lat", calls=feeds.calls)


def _ferry_stops(timetable: Timetable) -> Floats:
    vehicle = timetable.routes["vehicle"].to_numpy()[timetable.courses.route[timetable.halts.course]]
    stops = timetable.stops[timetable.halts.stop[vehicle == Vehicle.FERRY]]
    return stops.select("lon", "lat").unique().sort("lon", "lat").to_numpy()


def load_feeds(paths: Sequence[Path], encoding: str | None = None) -> Feeds:
    for path in paths:
        Archive(path, Problems())  # Refuses the wrong kind or size of file before any is read.
    sha256 = [sha256_of(path) for path in paths]
    if len(set(sha256)) < len(paths):
        twice = next(path for path, digest in zip(paths, sha256, strict=True) if sha256.count(digest) > 1)
        raise InputError(f"The feed {twice} is given twice, which would double its service. Give it once.")

    def build() -> Feeds:
        timetable = read_timetable(paths, problems := Problems(), encoding)
        return Feeds(sha256, timetable, ServiceDates(timetable).calls_at_stops(), problems.found)

    return cached(Feeds, ([path.name for path in paths], sha256, encoding), build)


def load_city(osm: Path, gtfs: Sequence[Path], encoding: str | None = None) -> City:
    check_map_file(osm)
    feeds = load_feeds(gtfs, encoding)
    return join_city(load_map(osm, feeds), feeds)


def join_city(area: Map, feeds: Feeds) -> City:
    stops, extent = feeds.timetable.stops, area.streets.extent
    on_map = extent.holds(stops["lon"].to_numpy(), stops["lat"].to_numpy())
    if not on_map.any():
        raise InputError(
            f"The map and the timetable do not overlap. {area.file} covers {extent}; the stops of "
            f"{', '.join(stops['feed'].unique().sort())} cover {feeds.timetable.extent}. "
            "Give files of the same city."
        )
    problems = Problems([*area.problems, *feeds.problems])
    for feed in sorted(set(stops["feed"]) - set(stops["feed"].filter(on_map))):
        problems.add(feed, f"has no stop on the map, which covers {extent}")
    return City(
        area.streets,
        area.places,
        feeds.timetable,
        problems.found,
        area.sha256,
        feeds.sha256,
        _served_stops(feeds),
    )
