"""Questions for the router as people write them, and its answers as a table."""

import datetime as dt
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from wayfolk.city.city import City
from wayfolk.city.land_use.places import read_positions
from wayfolk.city.scenario.lookup import point_in
from wayfolk.city.transit.timetable import Timetable
from wayfolk.core import cells
from wayfolk.core.arrays import Floats, Ints, rank_within
from wayfolk.core.clock import DAY_START_S, zero_hour
from wayfolk.core.errors import InputError, suggest
from wayfolk.core.modes import Mode
from wayfolk.core.progress import Progress
from wayfolk.core.table import read_table
from wayfolk.core.text import Reading
from wayfolk.core.vocabulary import Vehicle
from wayfolk.routing.itineraries import Itineraries, Queries, Router
from wayfolk.routing.wording import route_names

WAYS = {mode.label: (mode, Mode.WALK) for mode in Mode} | {
    "bike_and_ride": (Mode.TRANSIT, Mode.BICYCLE),
    "park_and_ride": (Mode.TRANSIT, Mode.CAR),
}
"""The modes that can be asked for, each as a mode and a way to the first stop."""

_YEARS = range(1970, 2200)
_BATCH = 20_000


@dataclass(frozen=True)
class Questions:
    """Queries on any dates. Each one's `time_s` is on the clock of its own date."""

    ids: pl.Series
    dates: list[dt.date]
    queries: Queries

    @classmethod
    def of(
        cls,
        ids: pl.Series,
        ends: list[Floats],
        moments: list[dt.datetime],
        ways: list[str],
        timezone: str,
        *,
        arrive_by: bool,
    ) -> Self:
        zone = ZoneInfo(timezone)
        clocks = {}
        for moment in set(moments):
            if moment.year not in _YEARS:
                raise InputError(f"{moment} is not between {_YEARS[0]} and {_YEARS[-1]}. Correct the year.")
            local = moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
            clocks[moment] = (
                local.date(),
                int(local.timestamp() - zero_hour(local.date(), timezone).timestamp()),
            )
        mode, access = np.array([WAYS[way] for way in ways], dtype=np.int64).reshape(-1, 2).T
        time_s = np.array([clocks[moment][1] for moment in moments], dtype=np.int64)
        queries = Queries.between(
            (ends[0], ends[1]), (ends[2], ends[3]), time_s, mode=mode, access=access, arrive_by=arrive_by
        )
        return cls(ids, [clocks[moment][0] for moment in moments], queries)

    def by_date(self) -> dict[dt.date, Ints]:
        days = np.array([date.toordinal() for date in self.dates], dtype=np.int64)
        return {dt.date.fromordinal(day): np.flatnonzero(days == day) for day in np.unique(days).tolist()}

    def transit_dates(self, timetable: Timetable) -> list[dt.date]:
        """Return the service dates that transit queries need. The small hours can do with the day before."""
        dates = set()
        for date, rows in self.by_date().items():
            if len(time_s := self.queries.time_s[rows[self.queries.mode[rows] == Mode.TRANSIT]]):
                is_last_night = time_s.max() < DAY_START_S and not timetable.calendar.running_on(date).any()
                dates.add(
                    date - dt.timedelta(days=1) if is_last_night and len(timetable.runs_on(date)) else date
                )
        return sorted(dates)


def read_questions(
    path: Path, city: City, *, mode: str, arrive_by: bool, reading: Reading = Reading()
) -> Questions:
    """Read a file of queries. `mode` holds for rows that name none."""
    columns = ["from_lon", "from_lat", "to_lon", "to_lat"]
    table = read_table(path, ["id", *columns, "depart"], ["mode"], reading=reading)
    ends = [
        axis.to_numpy()
        for end in ("from", "to")
        for axis in read_positions(table, f"{end}_lon", f"{end}_lat", city.streets.extent, needed=True)
    ]
    ways = table.label("mode", list(WAYS)).fill_null(_way(mode)).to_list()
    return Questions.of(
        table.unique_text("id"),
        ends,
        table.moments("depart"),
        ways,
        city.timetable.timezone,
        arrive_by=arrive_by,
    )


def one_question(
    origin: str, destination: str, at: str, city: City, *, mode: str, arrive_by: bool
) -> Questions:
    try:
        moment = cells.read_moment(at)
    except ValueError as error:
        raise InputError(f"--at is {at!r}. {error}") from None
    ends = [*_point("--from", origin, city), *_point("--to", destination, city)]
    return Questions.of(
        pl.Series(["1"]), ends, [moment], [_way(mode)], city.timetable.timezone, arrive_by=arrive_by
    )


def answer_all(
    questions: Questions, router: Router, timetable: Timetable, progress: Progress
) -> pl.DataFrame:
    """Return a row for each option, in the order of the questions."""
    parts, done = [answers_table(dt.date(1970, 1, 1), questions.queries, Itineraries.none(), timetable)], 0
    for date, every in questions.by_date().items():
        for rows in np.split(every, range(_BATCH, len(every), _BATCH)):
            itineraries = router.route(date, questions.queries[rows], alternatives=True).answering(rows)
            parts.append(answers_table(date, questions.queries, itineraries, timetable))
            progress("Routing", done := done + len(rows), len(questions.ids))
    answers = pl.concat(parts).sort("query", "option")
    return answers.select(questions.ids.gather(answers["query"]).alias("id"), pl.exclude("query"))


def answers_table(
    date: dt.date, queries: Queries, itineraries: Itineraries, timetable: Timetable
) -> pl.DataFrame:
    """Return a row for each itinerary, with `query` in place of the id."""
    query, mode = itineraries.options.query, itineraries.options.mode
    access = np.where(mode == Mode.TRANSIT, queries.access[query], Mode.WALK)
    way_names = {mode * len(Mode) + access: name for name, (mode, access) in WAYS.items()}

    def local(seconds: Ints) -> pl.Series:
        instants = pl.Series((seconds + int(zero_hour(date, timetable.timezone).timestamp())) * 1000)
        return (
            instants.cast(pl.Datetime("ms", "UTC"))
            .dt.convert_time_zone(timetable.timezone)
            .dt.strftime("%Y-%m-%dT%H:%M:%S")
        )

    return pl.DataFrame(
        {
            "query": query,
            "option": rank_within(query) + 1,
            "mode": pl.Series(mode * len(Mode) + access)
            .replace_strict(way_names, return_dtype=pl.String)
            .cast(pl.String),
            "depart": local(itineraries.depart_s),
            "arrive": local(itineraries.arrive_s),
            "seconds": itineraries.seconds_from_asked(queries),
            "rides": itineraries.rides,
            "walk_m": itineraries.metres_by(Mode.WALK).round().astype(np.int64),
            "route": route_names(itineraries, timetable),
            "distance_m": itineraries.distance_m.round().astype(np.int64),
        }
    )


def legs_as_json(
    itineraries: Itineraries, traces: list[Floats], timetable: Timetable
) -> list[list[dict[str, Any]]]:
    """Return the legs of each itinerary, with their course as a GeoJSON line."""
    legs = itineraries.legs
    every: list[list[dict[str, Any]]] = [[] for _ in range(len(itineraries))]
    for n, trace in enumerate(traces):
        leg = {
            "mode": Mode(legs.mode[n]).label,
            "start_s": int(legs.start_s[n]),
            "end_s": int(legs.end_s[n]),
            "distance_m": round(legs.distance_m[n]),
        }
        if legs.mode[n] == Mode.TRANSIT:
            route = timetable.routes.row(int(timetable.route_of(legs.trip[n])), named=True)
            leg |= {
                "mode": Vehicle(route["vehicle"]).label,
                "feed": route["feed"],
                "route_id": route["route_id"],
            }
            leg |= {"trip_id": timetable.trip_ids["trip_id"][int(legs.trip[n])]}
            leg |= {
                "from_stop_id": timetable.stops["stop_id"][int(legs.from_stop[n])],
                "to_stop_id": timetable.stops["stop_id"][int(legs.to_stop[n])],
                "stays_seated": bool(legs.stays_seated[n]),
            }
        every[legs.option[n]].append(
            leg | {"geometry": {"type": "LineString", "coordinates": trace.round(6).tolist()}}
        )
    return every


def _way(name: str) -> str:
    if name.lower() not in WAYS:
        raise InputError(f"There is no mode called {name!r}. {suggest(name, WAYS)}")
    return name.lower()


def _point(flag: str, text: str, city: City) -> list[Floats]:
    if not (point := point_in(text, city.streets)):
        raise InputError(f"{flag} is {text!r}. Write LON,LAT with decimal points, such as -2.998,51.588.")
    return [np.array([axis]) for axis in point]
