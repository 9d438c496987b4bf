"""Layers for a GIS, in real vehicles and people on a mean day: of one run, or of a run beside its base."""

import datetime as dt
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import shapely
from pyogrio import raw

from wayfolk.core.files import writing
from wayfolk.core.modes import Mode
from wayfolk.export.zones import ExportZones
from wayfolk.runs.run import Run

_ENDS = ["from_lon", "from_lat", "to_lon", "to_lat"]


class _Layer(NamedTuple):
    table: pl.DataFrame
    keys: list[str]
    figures: list[str]


def write_geopackage(
    run: Run, dates: Sequence[dt.date], path: Path, zones: ExportZones, base: Run | None
) -> None:
    """With a `base`, each figure also has the base's and the change."""
    layers, trips = _layers(run, dates, zones), zones.trips_of(run, dates)
    tables = {name: it.table for name, it in layers.items()}
    for name, before in _layers(base, dates, zones).items() if base else ():
        tables[name] = _side_by_side(layers[name], before)
    tables["trips"] = trips.select(
        "person_id", "seq", "mode", "from_activity", "to_activity", "depart_s", "arrive_s", "distance_m",
        "route", "origin", "destination", "weight", pl.col("date").cast(pl.String), *_ENDS,
    )  # fmt: skip
    with writing(path) as scratch:
        # GDAL goes by the ending of a file's name.
        named = scratch.with_name(f"{scratch.name}.gpkg")
        try:
            for name, table in tables.items():
                _write_layer(named, name, table)
            named.replace(scratch)
        finally:
            named.unlink(missing_ok=True)


def _layers(run: Run, dates: Sequence[dt.date], zones: ExportZones) -> dict[str, _Layer]:
    def daily(name: str, keys: list[str], *figures: str) -> _Layer:
        table = (
            run.table(name, *dates)
            .group_by(keys, maintain_order=True)
            .agg(pl.col(*figures).sum() / len(dates))
        )
        return _Layer(table, keys, list(figures))

    flows = run.table("traffic", *dates).group_by("link_id").agg(
        pl.col("vehicles", "other_vehicles", "bicycles").sum() / len(dates),
        ((pl.col("margin") ** 2).sum() / len(dates)).sqrt(),
        slowest_seconds=pl.col("seconds").max(),
    )  # fmt: skip
    links = run.table("links").join(flows, on="link_id", maintain_order="left")

    trips, homes = zones.trips_of(run, dates), run.people_with_places().filter("resident")
    residents = (
        homes.join(zones.places, left_on="home_place_id", right_on="place_id")
        .group_by("zone")
        .agg(residents=pl.col("weight").sum())
    )
    leaving = trips.group_by(zone="origin").agg(
        pl.col("weight").sum().alias("trips_from"),
        *(pl.col("weight").filter(pl.col("mode") == it).sum().alias(it) for it in Mode.labels()),
    )
    corners = zones.places.sort("zone")
    outlines = shapely.convex_hull(
        shapely.multipoints(corners.select("lon", "lat").to_numpy(), indices=corners["zone"] - 1)
    )
    by_zone = zones.table.drop("lon", "lat").with_columns(
        geometry=_wkb(shapely.buffer(outlines, 1e-4, quad_segs=2))
    )
    for part in (residents, leaving, trips.group_by(zone="destination").agg(trips_to=pl.col("weight").sum())):
        by_zone = by_zone.join(part, on="zone", how="left", maintain_order="left")
    stops = ["from_stop_id", "from_stop_name", "to_stop_id", "to_stop_name"]
    return {
        "link_flows": _Layer(links, ["link_id"], ["vehicles", "bicycles"]),
        "line_loads": daily("line_loads", ["line", "feed", *stops, *_ENDS], "riders"),
        "stops": daily(
            "boardings", ["feed", "stop_id", "stop_name", "lon", "lat"], "boardings", "alightings"
        ),
        "zones": _Layer(
            by_zone.fill_null(0), ["zone"], ["residents", "trips_from", "trips_to", *Mode.labels()]
        ),
    }


def _side_by_side(layer: _Layer, base: _Layer) -> pl.DataFrame:
    both = layer.table.join(
        base.table, on=layer.keys, how="full", coalesce=True, suffix="_base", maintain_order="left_right"
    )
    described = [
        it
        for it in layer.table.columns
        if it not in (*layer.keys, *layer.figures) and both[it].dtype != pl.Float64
    ]
    both = both.with_columns(
        *(pl.coalesce(it, f"{it}_base") for it in described),
        *(pl.col(it, f"{it}_base").fill_null(0) for it in layer.figures),
    )
    changes = ((pl.col(it) - pl.col(f"{it}_base")).alias(f"{it}_change") for it in layer.figures)
    return both.drop(f"{it}_base" for it in described).with_columns(changes)


def _write_layer(path: Path, name: str, table: pl.DataFrame) -> None:
    """Its geometry is given, or is the straight line between two ends, or a point."""
    if "geometry" in table:
        shapes = table["geometry"].to_numpy()
    elif _ENDS[0] in table:
        shapes = shapely.to_wkb(shapely.linestrings(table.select(_ENDS).to_numpy().reshape(-1, 2, 2)))
    else:
        shapes = shapely.to_wkb(shapely.points(table.select("lon", "lat").to_numpy()))
    table = table.drop("geometry", "lon", "lat", *_ENDS, strict=False)
    kind = {"stops": "Point", "zones": "Polygon"}.get(name, "LineString")
    columns = [it.to_numpy() for it in table]
    raw.write(
        path,
        np.asarray(shapes, dtype=object),
        columns,
        table.columns,
        layer=name,
        driver="GPKG",
        geometry_type=kind,
        crs="EPSG:4326",
    )


def _wkb(shapes: np.ndarray) -> pl.Series:
    return pl.Series(shapely.to_wkb(shapes).tolist(), dtype=pl.Binary)
