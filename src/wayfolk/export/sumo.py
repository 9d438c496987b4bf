"""SUMO trips, which duarouter and sumo route on a network that knows its place on the globe."""

import datetime as dt
from pathlib import Path

import numpy as np
import polars as pl

from wayfolk.city.osm.street_tags import Road
from wayfolk.city.streets.graph import Streets
from wayfolk.city.streets.snapping import Snapper
from wayfolk.core.modes import VEHICLE_MODES, Mode
from wayfolk.export.markup import write_xml
from wayfolk.routing.outside import RegionRouter
from wayfolk.routing.tracks import trips_on_the_map
from wayfolk.runs.run import Run

_MODES = {it.label: it.row.sumo and f' modes="{it.row.sumo}"' for it in Mode if it.row.sumo is not None}
_CLASSES = {it.label: {"car": "passenger"}.get(str(it.row.vehicle), it.row.vehicle) for it in VEHICLE_MODES}
_CLEAR_M = 15.0
_ROWS_AT_ONCE = 200_000


def write_sumo(
    run: Run, date: dt.date, path: Path, region: RegionRouter, streets: Streets
) -> tuple[int, int]:
    """Return how many trips were written and left out: those beyond the map, and lifts, which have no driver.

    Each trip is a vehicle or a person of its own, named `person_id.seq`, since a day can leave by one
    gateway and return by another.
    """
    every, stays = (run.scan(name, date).collect() for name in ("trips", "activities"))
    trips = trips_on_the_map(
        every.filter(pl.col("mode").is_in(list(_MODES))), stays, region, with_rides_beyond=False
    )
    # Someone from beyond the map sets off, for SUMO, on reaching it.
    entries = (
        run.scan("legs", date)
        .filter(~pl.col("outside"))
        .group_by("person_id", seq="trip_seq")
        .agg(entry_s=pl.col("start_s").min())
    )
    trips = trips.join(entries.collect(), on=["person_id", "seq"], how="left").with_columns(
        depart_s=pl.when("from_outside").then(pl.coalesce("entry_s", "depart_s")).otherwise("depart_s")
    )
    trips = pl.concat(_on_the_street(its, streets) for its in trips.partition_by("mode") or [trips])
    person = '  <person id="{}.{}" depart="{}"><personTrip fromLonLat="{},{}" toLonLat="{},{}"{}/></person>'
    ends = (pl.col(f"{end}_{axis}").round(6) for end in ("from", "to") for axis in ("lon", "lat"))
    # To SUMO a person's mode is only a permission, so whoever drives or cycles is written as the vehicle.
    vehicle = (
        '  <trip id="{}.{}" depart="{}" fromLonLat="{},{}" toLonLat="{},{}" type="{}" departLane="best"/>'
    )
    known, mode = (pl.col("person_id"), pl.col("seq"), pl.col("depart_s"), *ends), pl.col("mode")
    rows = trips.sort("depart_s", "person_id").select(
        pl.when(mode.is_in(list(_CLASSES)))
        .then(pl.format(vehicle, *known, mode))
        .otherwise(pl.format(person, *known, mode.replace_strict(_MODES)))
    )
    types = (f'  <vType id="{name}" vClass="{its}"/>' for name, its in _CLASSES.items())
    write_xml(
        path,
        "\n".join(["<routes>", *types]),
        (part.to_series() for part in rows.iter_slices(_ROWS_AT_ONCE)),
        "</routes>",
    )
    return trips.height, every.height - trips.height


def _on_the_street(trips: pl.DataFrame, streets: Streets) -> pl.DataFrame:
    """Move a vehicle's two ends onto public streets, clear of junctions, where SUMO cannot mistake them."""
    if trips["mode"].first() not in [mode.label for mode in VEHICLE_MODES]:
        return trips
    length_m, mode = streets.lines.length_m, Mode[trips["mode"][0].upper()]
    is_avoided = (streets.edges.road > Road.RESIDENTIAL) | (length_m < 2 * _CLEAR_M)
    finder = Snapper(streets, mode, is_avoided, always=True)
    for end in ("from", "to"):
        own = trips.select(f"{end}_lon", f"{end}_lat").to_numpy().T
        snaps = finder.find(*own)
        edge = snaps.edge.clip(0)  # An end with no street near it stays where it is.
        moved = streets.lines.point_at(edge, snaps.along_m.clip(_CLEAR_M, length_m[edge] - _CLEAR_M))
        lon, lat = np.where(snaps.edge >= 0, moved, own)
        trips = trips.with_columns(**{f"{end}_lon": lon, f"{end}_lat": lat})
    return trips
