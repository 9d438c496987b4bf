"""The zones that trips are added up between: the study's own or squares, and sectors beyond the map."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from wayfolk.city.streets.gateways import compass_of, from_middle, metres_a_degree
from wayfolk.people.town import Town
from wayfolk.runs.run import Run

_RINGS_KM = (10, 20, 40)
_USUAL_ZONES, _SIDES_M = 200, (1000, 1500, 2000, 3000, 5000, 10_000)


@dataclass(frozen=True)
class ExportZones:
    table: pl.DataFrame
    """zone, from 1; name; outside; and lon and lat of a place near its middle. Those outside come last."""
    places: pl.DataFrame
    """place_id, zone, lon and lat."""

    @classmethod
    def of(cls, town: Town, *, cell_m: float | None) -> Self:
        """Without zones or `cell_m`, squares are as small as keeps them few. No trip moves them."""
        places, streets = town.city.places, town.city.streets
        points = places.position(np.arange(len(places)))
        offset = from_middle(points, streets)
        rings = pl.Series([f"to {it} km" for it in _RINGS_KM] + [f"over {_RINGS_KM[-1]} km"])
        beyond = (
            "outside "
            + compass_of(offset)
            + ", "
            + rings.gather(np.searchsorted(_RINGS_KM, np.abs(offset) / 1000))
        )

        def squares(side_m: float) -> pl.Series:
            east, north = (
                pl.Series(it).cast(pl.Int64).cast(pl.String)
                for it in (points * metres_a_degree(streets) // side_m).T
            )
            return "square " + east + " " + north

        if town.zones is not None and not cell_m:
            row = pl.Series(places.zone)
            within = town.zones_table()["zone_id"].gather(row.set(row < 0, None)).fill_null("none")
        else:
            few = (it for it in _SIDES_M if squares(it).filter(~places.outside).n_unique() <= _USUAL_ZONES)
            within = squares(cell_m or next(few, _SIDES_M[-1]))
        named = places.table.select(
            "place_id", "lon", "lat", "outside", name=pl.when("outside").then(beyond).otherwise(within)
        )
        off = sum((pl.col(it) - pl.col(it).mean()) ** 2 for it in ("lon", "lat"))
        table = named.group_by("outside", "name").agg(pl.col("lon", "lat").sort_by(off, "place_id").first())
        table = (
            table.sort("outside", "name")
            .with_row_index("zone", 1)
            .with_columns(pl.col("zone").cast(pl.Int64))
        )
        its = named.join(
            table.select("outside", "name", "zone"), on=["outside", "name"], maintain_order="left"
        )
        return cls(
            table.select("zone", "name", "outside", "lon", "lat"),
            its.select("place_id", "zone", "lon", "lat"),
        )

    def trips_of(self, run: Run, dates: Sequence[dt.date]) -> pl.DataFrame:
        """Give each trip its `origin` and `destination`, its ends, and its `weight` on a mean day."""
        stays = run.scan("activities", *dates).join(
            self.places.lazy().select("place_id", "zone"), on="place_id", how="left", maintain_order="left"
        )
        ends = stays.select(
            "person_id", "date", "seq", origin="zone", destination=pl.col("zone").shift(-1),
            from_lon="lon", from_lat="lat", to_lon=pl.col("lon").shift(-1), to_lat=pl.col("lat").shift(-1),
        )  # fmt: skip
        trips = run.scan("trips", *dates).join(ends, on=["person_id", "date", "seq"], maintain_order="left")
        return trips.with_columns(weight=run.weight / len(dates)).collect()
