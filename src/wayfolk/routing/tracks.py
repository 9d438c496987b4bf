"""Where on the ground the legs in a run's tables went."""

import numpy as np
import polars as pl

from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.arrays import Floats
from wayfolk.core.geo import Lines
from wayfolk.core.modes import Mode
from wayfolk.routing.outside import RegionRouter
from wayfolk.routing.router import BuiltInRouter

_TRIP = ["person_id", "seq"]


def trips_on_the_map(
    trips: pl.DataFrame, activities: pl.DataFrame, region: RegionRouter, *, with_rides_beyond: bool = True
) -> pl.DataFrame:
    """Give trips their ends. One off the map becomes its gateway or stop, and a trip with two is left out."""
    ends = activities.select(
        *_TRIP,
        **{f"from_{name}": name for name in ("lon", "lat", "outside")},
        **{f"to_{name}": pl.col(name).shift(-1) for name in ("lon", "lat", "outside")},
    )
    trips = trips.join(ends, on=_TRIP, maintain_order="left").filter(
        ~(pl.col("from_outside") & pl.col("to_outside"))
    )
    origin, goal, mode = _points(trips, "from"), _points(trips, "to"), Mode.codes(trips["mode"])
    mode = mode if with_rides_beyond else np.where(mode == Mode.TRANSIT, Mode.WALK, mode)
    origin = region.doors(origin, goal, trips["from_outside"].to_numpy(), mode)
    goal = region.doors(goal, origin, trips["to_outside"].to_numpy(), mode)
    return trips.with_columns(
        from_lon=origin[:, 0], from_lat=origin[:, 1], to_lon=goal[:, 0], to_lat=goal[:, 1]
    )


def trace_legs(
    legs: pl.DataFrame, trips: pl.DataFrame, timetable: Timetable, router: BuiltInRouter
) -> tuple[pl.DataFrame, Lines]:
    """Return one day's legs on the map, and a line for each. `trips` come from `trips_on_the_map`.

    A run keeps no paths, so those along streets are the quickest with every road open.
    """
    legs = legs.filter(~pl.col("outside")).join(
        trips.select(
            "person_id", pl.col(r"^(from|to)_l..$").name.prefix("trip_"), trip_seq="seq", trip_mode="mode"
        ),
        on=["person_id", "trip_seq"],
        maintain_order="left",
    )
    for end in ("from", "to"):
        stops = timetable.stops.select("feed", pl.col("stop_id", "lon", "lat").name.prefix(f"{end}_"))
        legs = legs.join(stops, on=["feed", f"{end}_stop_id"], how="left", maintain_order="left")

    def neighbour(column: str, step: int) -> pl.Expr:
        return (
            pl.col(column)
            .shift(step)
            .fill_null(strategy="forward" if step > 0 else "backward")
            .over("person_id", "trip_seq")
        )

    legs = legs.with_columns(
        pl.coalesce(f"{end}_{axis}", neighbour(f"{other}_{axis}", step), f"trip_{end}_{axis}")
        for end, other, step in (("from", "to", 1), ("to", "from", -1))
        for axis in ("lon", "lat")
    ).drop(r"^trip_(from|to)_l..$")

    is_ride = pl.col("trip_id").is_not_null()
    rides = with_halts(legs.filter(is_ride), timetable)
    piece, points = timetable.course_lines.cut(
        *(rides[name].to_numpy() for name in ("course", "from_m", "to_m"))
    )
    parts = [
        (
            rides.select(legs.columns),
            Lines.between(_points(rides, "from"), piece, points, _points(rides, "to")),
        )
    ]
    for (mode,), its in legs.filter(~is_ride).group_by("mode", maintain_order=True):
        parts.append(
            (its, router.streets(Mode[str(mode).upper()]).trace(_points(its, "from"), _points(its, "to")))
        )
    counts, lon, lat = (
        np.concatenate(part)
        for part in zip(*((np.diff(it.offsets), it.lon, it.lat) for _, it in parts), strict=True)
    )
    return pl.concat(its for its, _ in parts), Lines.of(counts, lon, lat)


def with_halts(rides: pl.DataFrame, timetable: Timetable) -> pl.DataFrame:
    """On a loop, a ride is between the two calls whose distance apart is nearest to its own."""
    halts = timetable.halts
    stop_id = timetable.stops["stop_id"].gather(halts.stop)
    rides = rides.with_row_index().join(
        timetable.trip_ids.with_columns(course=timetable.trips.course), on=["feed", "trip_id"]
    )
    for end in ("from", "to"):
        calls = pl.DataFrame({"course": halts.course, f"{end}_stop_id": stop_id, f"{end}_m": halts.along_m})
        calls = calls.with_row_index(f"{end}_halt")
        rides = rides.join(calls, on=["course", f"{end}_stop_id"])
    error_m = (pl.col("to_m") - pl.col("from_m") - pl.col("distance_m")).abs()
    rides = rides.filter(pl.col("from_halt") <= pl.col("to_halt"))
    return rides.sort("index", error_m, "from_halt").unique("index", keep="first", maintain_order=True)


def _points(table: pl.DataFrame, end: str) -> Floats:
    return table.select(f"{end}_lon", f"{end}_lat").to_numpy(writable=True)
