"""Clean one feed's tables: parse them, drop what cannot be used, and say so."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from wayfolk.city.gtfs.archive import Archive
from wayfolk.city.gtfs.fields import date, integer, is_unknown, number, seconds
from wayfolk.city.gtfs.stations import ENTRANCE, STATION, read_locations, read_station_walks
from wayfolk.city.gtfs.stop_times import read_stop_times
from wayfolk.city.gtfs.timezones import read_timezones
from wayfolk.city.gtfs.transfers import read_transfers
from wayfolk.core.clock import WEEKDAYS
from wayfolk.core.errors import InputError
from wayfolk.core.problems import Problems
from wayfolk.core.vocabulary import Vehicle

# GTFS's basic route types, and the ranges of Google's extended ones.
_ROUTE_TYPES = {
    Vehicle.TRAM: (0, 5, *range(900, 1000)),
    Vehicle.METRO: (1, *range(400, 405), *range(500, 700)),
    Vehicle.RAIL: (2, *range(100, 200), *range(300, 400)),
    Vehicle.BUS: (3, *range(700, 800)),
    Vehicle.FERRY: (4, *range(1000, 1100), *range(1200, 1300)),
    Vehicle.CABLE_CAR: (6, *range(1300, 1400)),
    Vehicle.FUNICULAR: (7, *range(1400, 1500)),
    Vehicle.TROLLEYBUS: (11, *range(800, 900)),
    Vehicle.MONORAIL: (12, 405),
    Vehicle.COACH: tuple(range(200, 300)),
    Vehicle.OTHER: (*range(1100, 1200), *range(1500, 1800)),
}
_VEHICLES = {code: vehicle.value for vehicle, codes in _ROUTE_TYPES.items() for code in codes}


@dataclass(frozen=True)
class Feed:
    """Tables whose ids are still the feed's own text, and in which every reference leads somewhere."""

    timezones: list[str]
    stops: pl.DataFrame
    entrances: pl.DataFrame
    station_walks: pl.DataFrame
    routes: pl.DataFrame
    trips: pl.DataFrame
    stop_times: pl.DataFrame
    frequencies: pl.DataFrame
    calendar: pl.DataFrame
    calendar_dates: pl.DataFrame
    transfers: pl.DataFrame
    linked_trips: pl.DataFrame
    shapes: pl.DataFrame


def read_feed(path: Path, problems: Problems, encoding: str | None = None) -> Feed:
    archive = Archive(path, problems, encoding)
    timezones = read_timezones(archive)
    locations, routes = read_locations(archive), _read_routes(archive)
    stops = locations.filter(pl.col("kind") <= STATION)
    calendar, calendar_dates = _read_calendar(archive), _read_calendar_dates(archive)
    services = pl.concat([calendar["service_id"], calendar_dates["service_id"]])
    if services.is_empty():
        raise InputError(f"{path} has no service dates. It needs rows in calendar.txt or calendar_dates.txt.")
    trips = _read_trips(archive, routes, services)
    stop_times, starts = read_stop_times(archive, trips, stops)
    trips = archive.drop(
        trips, is_unknown("trip_id", stop_times["trip_id"]), "trips.txt", "with no usable stop times"
    )
    if trips.is_empty():
        faults = "; ".join(str(problem) for problem in problems.found if problem.file.startswith(path.name))
        raise InputError(f"{path} has no usable trip. Mend it, or download it again. {faults}")
    return Feed(
        timezones,
        stops,
        locations.filter(kind=ENTRANCE),
        read_station_walks(archive, locations, stop_times["stop_id"]),
        routes,
        trips,
        stop_times,
        _read_frequencies(archive, trips.join(starts, on="trip_id")),
        calendar,
        calendar_dates,
        *read_transfers(archive, stops, trips, stop_times),
        _read_shapes(archive, trips),
    )


def _read_routes(archive: Archive) -> pl.DataFrame:
    file, names = "routes.txt", ["route_short_name", "route_long_name"]
    routes = archive.table(file, ["route_id", "route_type"], [*names, "route_color"], needed=True)
    routes = archive.drop_repeats(routes, file, "route_id").with_columns(
        vehicle=integer("route_type").replace_strict(_VEHICLES, default=None, return_dtype=pl.Int8)
    )
    archive.report(
        routes.filter(pl.col("vehicle").is_null()), file, "an unknown route_type was read as 'other'"
    )
    return routes.select(
        "route_id",
        pl.col("vehicle").fill_null(Vehicle.OTHER.value),
        name=pl.coalesce(*names, "route_id"),
        # A spreadsheet takes 003366 for a number, and drops its noughts.
        colour="#" + pl.col("route_color").str.to_lowercase().str.extract("^#?([0-9a-f]{1,6})$").str.zfill(6),
    )


def _read_calendar(archive: Archive) -> pl.DataFrame:
    file = "calendar.txt"
    calendar = archive.table(file, ["service_id", "start_date", "end_date", *WEEKDAYS]).with_columns(
        first=date("start_date"),
        last=date("end_date"),
        weekdays=pl.sum_horizontal((integer(day) == 1) * (1 << n) for n, day in enumerate(WEEKDAYS)).cast(
            pl.Int64
        ),
    )
    calendar = archive.drop(calendar, pl.col("first") > pl.col("last"), file, "without valid dates")
    return archive.drop_repeats(calendar, file, "service_id").select(
        "service_id", "first", "last", "weekdays"
    )


def _read_calendar_dates(archive: Archive) -> pl.DataFrame:
    file = "calendar_dates.txt"
    dates = archive.table(file, ["service_id", "date", "exception_type"]).with_columns(
        day=date("date"), added=integer("exception_type").replace_strict({1: True, 2: False}, default=None)
    )
    dates = archive.drop(
        dates, pl.col("day").is_null() | pl.col("added").is_null(), file, "that cannot be read"
    )
    return archive.drop_repeats(dates, file, "service_id", "date").select("service_id", "day", "added")


def _read_trips(archive: Archive, routes: pl.DataFrame, services: pl.Series) -> pl.DataFrame:
    file = "trips.txt"
    trips = archive.table(file, ["trip_id", "route_id", "service_id"], ["shape_id", "block_id"], needed=True)
    trips = archive.drop_repeats(trips, file, "trip_id")
    trips = archive.drop(trips, is_unknown("route_id", routes["route_id"]), file, "with an unknown route_id")
    return archive.drop(trips, is_unknown("service_id", services), file, "with an unknown service_id")


def _read_frequencies(archive: Archive, trips: pl.DataFrame) -> pl.DataFrame:
    """A row that cannot be used keeps its trip_id with null times: the trip is still only a template."""
    file = "frequencies.txt"
    rows = archive.table(file, ["trip_id", "start_time", "end_time", "headway_secs"]).with_columns(
        from_s=seconds("start_time"), until_s=seconds("end_time"), headway_s=integer("headway_secs")
    )
    rows = archive.drop(rows, is_unknown("trip_id", trips["trip_id"]), file, "with an unknown trip_id")
    usable = archive.drop_repeats(rows, file, "trip_id", "start_time")
    usable = archive.drop(usable, pl.col("headway_s") <= 0, file, "with a headway of 0 or none")
    usable = archive.drop(usable, pl.col("from_s") > pl.col("until_s"), file, "without valid times")
    usable = usable.join(trips.select("trip_id", "start_s"), on="trip_id").sort("trip_id", "from_s")
    usable = archive.drop(
        usable, pl.col("start_s").is_null(), file, "of a trip with no time at its first stop"
    )
    overlaps = pl.col("from_s") < pl.col("until_s").cum_max().shift().over("trip_id")
    archive.report(usable.filter(overlaps), file, "periods that overlap an earlier one were run as well")
    usable = usable.select("trip_id", "from_s", "until_s", "headway_s", "start_s")
    return rows.select("trip_id").unique().join(usable, on="trip_id", how="left")


def _read_shapes(archive: Archive, trips: pl.DataFrame) -> pl.DataFrame:
    file = "shapes.txt"
    points = (
        archive.table(file, ["shape_id", "shape_pt_lon", "shape_pt_lat", "shape_pt_sequence"])
        .filter(~is_unknown("shape_id", trips["shape_id"].drop_nulls()))
        .with_columns(
            lon=number("shape_pt_lon"), lat=number("shape_pt_lat"), order=number("shape_pt_sequence")
        )
    )
    faulty = pl.col("order").is_null() | (pl.col("lon").abs() > 180) | (pl.col("lat").abs() > 90)
    points = archive.drop(points, faulty, file, "that cannot be read")
    return (
        points.filter(pl.len().over("shape_id") > 1)
        .sort("shape_id", "order", "row")
        .select("shape_id", "lon", "lat")
    )
