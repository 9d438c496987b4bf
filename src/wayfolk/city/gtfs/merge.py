"""Number the contents of several feeds and join them into one timetable."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from wayfolk.city.gtfs.blocks import find_continuations
from wayfolk.city.gtfs.courses import lay_courses
from wayfolk.city.gtfs.feed import Feed, read_feed
from wayfolk.city.gtfs.timezones import shared_timezone
from wayfolk.city.transit.calendar import Calendar, Exceptions, Weekly
from wayfolk.city.transit.timetable import (
    Continuations,
    Courses,
    Halts,
    Runs,
    StationWalks,
    Timetable,
    TransferRules,
    Trips,
)
from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, offsets_of, rank_within, spread
from wayfolk.core.errors import InputError
from wayfolk.core.geo import Lines
from wayfolk.core.problems import Problems

MAX_STOP_TIMES = 200_000_000
"""Once frequencies are expanded."""


def feed_names(paths: Sequence[Path]) -> list[str]:
    """Name each feed after its file, and number those whose names clash."""
    stems = [path.name.removesuffix(".zip").removesuffix(".gtfs") for path in paths]
    return [f"{stem}-{n}" if stems.count(stem) > 1 else stem for n, stem in enumerate(stems, start=1)]


def read_timetable(paths: Sequence[Path], problems: Problems, encoding: str | None = None) -> Timetable:
    feeds = {
        name: read_feed(path, problems, encoding) for name, path in zip(feed_names(paths), paths, strict=True)
    }
    stop_times = _stack(feeds, "stop_times")
    stops = _numbered(_stack(feeds, "stops").join(stop_times, on=["feed", "stop_id"], how="semi"), "stop")
    routes = _numbered(_stack(feeds, "routes"), "route")
    calendar, calendar_dates = _stack(feeds, "calendar"), _stack(feeds, "calendar_dates")
    services = _numbered(
        pl.concat(t.select("feed", "service_id") for t in (calendar, calendar_dates)), "service"
    )
    shape_points = _stack(feeds, "shapes")
    shapes = _numbered(shape_points.select("feed", "shape_id"), "shape")
    trips = _numbered(_stack(feeds, "trips"), "trip")

    trip = _look_up(stop_times, trips, "trip")
    order = np.argsort(trip, kind="stable")
    stop_times, trip = stop_times[order], trip[order]
    stop = _look_up(stop_times, stops, "stop")
    can_board, can_alight = stop_times["can_board"].to_numpy(), stop_times["can_alight"].to_numpy()
    calls = np.bincount(trip)
    first_time = offsets_of(calls)[:-1]
    route, shape = _look_up(trips, routes, "route"), _look_up(trips, shapes, "shape")

    calls_key = np.add.reduceat(keyed.key(rank_within(trip), stop, can_board, can_alight), first_time)
    _, model, course = np.unique(keyed.key(calls_key, route, shape), return_index=True, return_inverse=True)
    courses = Courses(route[model], offsets_of(calls[model])[:-1], calls[model])
    halt_course, call = spread(first_time[model], calls[model])
    lines, along_m, astray = lay_courses(
        _lines(stops[stop[call]], halt_course),
        shape[model],
        _lines(shape_points, _look_up(shape_points, shapes, "shape")),
    )
    for (feed,), missed in trips[model[astray]].group_by("feed", maintain_order=True):
        ids = missed["shape_id"].unique(maintain_order=True)
        problems.add(
            f"{feed}/shapes.txt",
            "shapes that miss their stops were replaced by straight lines",
            len(ids),
            ids,
        )

    _, halt = spread(courses.first_halt[course], calls)
    arrive_s, depart_s = _fill_blank_times(stop_times, along_m[halt])
    station = pl.struct("feed", pl.coalesce("parent_station", "stop_id")).rank("dense").cast(pl.Int64)
    service = _look_up(trips, services, "service")
    days = _calendar(calendar, calendar_dates.sort("day", maintain_order=True), services)
    spans = {name: days.span(service[(trips["feed"] == name).to_numpy()]) for name in feeds}
    frequencies = _stack(feeds, "frequencies")
    is_template = np.isin(np.arange(trips.height), _look_up(frequencies, trips, "trip"))
    entrances, station_walks = _station_walks(feeds, stops)
    timetable = Timetable(
        timezone=shared_timezone({name: feed.timezones for name, feed in feeds.items()}, spans),
        stops=stops.select("feed", "stop_id", "name", "lon", "lat", station=station),
        routes=routes.select("feed", "route_id", "name", "vehicle", "colour"),
        trip_ids=trips.select("feed", "trip_id", "shape_id"),
        courses=courses,
        course_lines=lines,
        halts=Halts(halt_course, stop[call], can_board[call], can_alight[call], along_m),
        trips=Trips(course, service, first_time),
        arrive_s=arrive_s,
        depart_s=depart_s,
        runs=_expand_frequencies(frequencies, trips, np.flatnonzero(~is_template), calls),
        calendar=days,
        transfer_rules=_transfer_rules(_stack(feeds, "transfers"), stops, routes, trips),
        entrances=entrances,
        station_walks=station_walks,
        continuations=Continuations.of_rows([]),
    )
    links = _stack(feeds, "linked_trips")
    links = links.with_columns(
        **{end: _look_up(links, trips, "trip", f"{end}_id") for end in ("from_trip", "to_trip")}
    )
    continuations = find_continuations(
        timetable, trips.with_columns(is_template=is_template), links, problems
    )
    return replace(timetable, continuations=continuations)


def _stack(feeds: dict[str, Feed], table: str) -> pl.DataFrame:
    return pl.concat(getattr(feed, table).with_columns(feed=pl.lit(name)) for name, feed in feeds.items())


def _numbered(table: pl.DataFrame, kind: str) -> pl.DataFrame:
    """Number things by feed and id, so that the order of a file's rows changes nothing."""
    return table.unique(["feed", f"{kind}_id"]).sort("feed", f"{kind}_id").with_row_index(kind)


def _look_up(table: pl.DataFrame, numbered: pl.DataFrame, kind: str, column: str | None = None) -> Ints:
    """Return the number of the thing that each row refers to, or -1."""
    references = table.select("feed", pl.col(column or f"{kind}_id").alias(f"{kind}_id"))
    on = ["feed", f"{kind}_id"]
    found = references.join(numbered.select(*on, kind), on=on, how="left", maintain_order="left")
    return found[kind].cast(pl.Int64).fill_null(-1).to_numpy()


def _lines(points: pl.DataFrame, line: Ints) -> Lines:
    order = np.argsort(line, kind="stable")
    return Lines.of(np.bincount(line), points["lon"].to_numpy()[order], points["lat"].to_numpy()[order])


def _fill_blank_times(stop_times: pl.DataFrame, along_m: Floats) -> tuple[Ints, Ints]:
    """Between two timepoints, a vehicle is taken to move at an even speed.

    Distances are the feed's own, where it gives them in order for every call from the one to the other.
    """
    arrive_s, depart_s = (
        stop_times[name].fill_null(-1).to_numpy().astype(np.int32) for name in ("arrive_s", "depart_s")
    )
    timed, blank = np.flatnonzero(arrive_s >= 0), np.flatnonzero(arrive_s < 0)
    following = np.searchsorted(timed, blank)
    before, after = timed[following - 1], timed[following]
    share = (along_m[blank] - along_m[before]) / np.maximum(along_m[after] - along_m[before], 1.0)
    given = stop_times["travelled"].to_numpy()
    faults = offsets_of(~(np.diff(given) >= 0))
    is_given = (faults[before] == faults[after]) & (given[after] > given[before])
    np.divide(given[blank] - given[before], given[after] - given[before], out=share, where=is_given)
    arrive_s[blank] = depart_s[blank] = depart_s[before] + np.rint(
        share * (arrive_s[after] - depart_s[before])
    )
    return arrive_s, depart_s


def _expand_frequencies(frequencies: pl.DataFrame, trips: pl.DataFrame, once: Ints, calls: Ints) -> Runs:
    """A trip with frequencies is a template that does not run itself. The others are in `once`."""
    periods = frequencies.drop_nulls().sort("feed", "trip_id", "from_s")
    trip = _look_up(periods, trips, "trip")
    from_s, until_s, headway_s = (periods[name].to_numpy() for name in ("from_s", "until_s", "headway_s"))
    counts = np.maximum(-((from_s - until_s) // headway_s), 1)
    if (total := int(calls[once].sum() + (counts * calls[trip]).sum())) > MAX_STOP_TIMES:
        raise InputError(
            f"The feeds have {total:,} stop times once frequencies.txt is expanded, and the limit is "
            f"{MAX_STOP_TIMES:,}. Check that headway_secs is in seconds, or cut the feeds to the study area."
        )
    period, nth = spread(np.zeros_like(counts), counts)
    repeated = Runs(
        trip[period], from_s[period] + nth * headway_s[period] - periods["start_s"].to_numpy()[period]
    )
    return Runs.concat([Runs(once, np.zeros_like(once)), repeated])


def _calendar(weekly: pl.DataFrame, dates: pl.DataFrame, services: pl.DataFrame) -> Calendar:
    return Calendar(
        services.height,
        Weekly(
            _look_up(weekly, services, "service"),
            *(weekly[n].to_numpy() for n in ("first", "last", "weekdays")),
        ),
        Exceptions(dates["day"].to_numpy(), _look_up(dates, services, "service"), dates["added"].to_numpy()),
    )


def _transfer_rules(
    transfers: pl.DataFrame, stops: pl.DataFrame, routes: pl.DataFrame, trips: pl.DataFrame
) -> TransferRules:
    numbers = {
        f"{side}_{kind}": _look_up(transfers, numbered, kind, f"{side}_{kind}_id")
        for kind, numbered in (("stop", stops), ("route", routes), ("trip", trips))
        for side in ("from", "to")
    }
    rules = TransferRules(**numbers, min_s=transfers["min_s"].to_numpy())
    return rules[(rules.from_stop >= 0) & (rules.to_stop >= 0)]


def _station_walks(feeds: dict[str, Feed], stops: pl.DataFrame) -> tuple[pl.DataFrame, StationWalks]:
    """Return the entrances that lead to or from a stop, and the walks."""
    walks, ends = _stack(feeds, "station_walks"), ("from_stop_id", "to_stop_id")
    from_stop, to_stop = (_look_up(walks, stops, "stop", end) for end in ends)
    named = pl.concat(walks.select("feed", stop_id=end) for end in ends)
    entrances = _numbered(_stack(feeds, "entrances").join(named, on=["feed", "stop_id"], how="semi"), "stop")
    entrance = np.maximum(*(_look_up(walks, entrances, "stop", end) for end in ends))
    costs = (walks[name].to_numpy() for name in ("distance_m", "untimed_m", "timed_s"))
    found = StationWalks(from_stop, to_stop, entrance, *costs)
    return entrances.select("lon", "lat"), found[(from_stop >= 0) | (to_stop >= 0)]
