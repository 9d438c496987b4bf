"""One day's activities as points and legs as lines, in GeoJSON or GeoParquet. Positions are WGS84."""

import datetime as dt
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import shapely

from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.files import writing
from wayfolk.routing.outside import RegionRouter
from wayfolk.routing.router import BuiltInRouter
from wayfolk.routing.tracks import trace_legs, trips_on_the_map
from wayfolk.runs.run import Run

_GEOPARQUET = {
    "version": "1.1.0",
    "primary_column": "geometry",
    "columns": {"geometry": {"encoding": "WKB", "geometry_types": ["Point", "LineString"]}},
}
_TOLERANCE_DEGREES = 1e-5


def features_of(
    run: Run, date: dt.date, timetable: Timetable, router: BuiltInRouter, region: RegionRouter
) -> Iterator[pl.DataFrame]:
    """Yield tables with `geometry` as WKB, for some of the people at a time."""
    for some in run.in_parts():
        stays, trips, legs = (
            run.scan(name, date).filter(some).collect() for name in ("activities", "trips", "legs")
        )
        legs, lines = trace_legs(legs, trips_on_the_map(trips, stays, region), timetable, router)
        points = shapely.points(stays.select("lon", "lat").to_numpy().round(6))
        line = np.repeat(np.arange(len(lines)), np.diff(lines.offsets))
        paths = (
            shapely.linestrings(lines.lon.round(6), lines.lat.round(6), indices=line) if len(lines) else []
        )
        both = (
            (
                stays.select(
                    "person_id",
                    "date",
                    "seq",
                    "start_s",
                    "end_s",
                    "activity",
                    "place_id",
                    "place_name",
                    "outside",
                ),
                "activity",
                points,
            ),
            (
                legs.select(
                    "person_id",
                    "date",
                    pl.col("trip_seq").alias("seq"),
                    "start_s",
                    "end_s",
                    "mode",
                    "line",
                    "distance_m",
                ),
                "leg",
                paths,
            ),
        )
        yield pl.concat(
            (
                table.with_columns(
                    kind=pl.lit(kind),
                    geometry=pl.Series(
                        list(shapely.to_wkb(shapely.simplify(shapes, _TOLERANCE_DEGREES))), dtype=pl.Binary
                    ),
                )
                for table, kind, shapes in both
            ),
            how="diagonal",
        ).sort("person_id", "start_s", maintain_order=True)


def write_geojson(path: Path, parts: Iterator[pl.DataFrame]) -> None:
    with writing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [\n')
        for number, part in enumerate(parts):
            shapes = pl.Series(shapely.to_geojson(shapely.from_wkb(part["geometry"].to_numpy())).tolist())
            properties = part.drop("geometry").to_struct().struct.json_encode()
            features = '{"type": "Feature", "geometry": ' + shapes + ', "properties": ' + properties + "}"
            file.write(",\n" * (number > 0) + ",\n".join(features))
        file.write("\n]}\n")


def write_geoparquet(path: Path, parts: Iterator[pl.DataFrame]) -> None:
    with writing(path) as scratch:
        pl.concat(parts).write_parquet(scratch, metadata={"geo": json.dumps(_GEOPARQUET)})
