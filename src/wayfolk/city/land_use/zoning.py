"""The zones that observed data is given for, which may come from several files and lie beyond the map."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from wayfolk.city.land_use.zone_shapes import ZoneShapes
from wayfolk.city.land_use.zones import read_zones
from wayfolk.city.streets.graph import Streets
from wayfolk.core.arrays import Floats, Ints
from wayfolk.core.text import Reading


@dataclass(frozen=True)
class Zoning:
    """Zones of earlier files come first, and win where they overlap or share an id."""

    table: pl.DataFrame
    """zone_id, in lower case, and `name`, as it is written; lon, lat and share_on_map."""
    parts: list[tuple[ZoneShapes, Ints]]
    """Each file's shapes, and their rows in the table."""

    def __len__(self) -> int:
        return self.table.height

    @classmethod
    def read(cls, paths: Sequence[Path], streets: Streets, encoding: str | None) -> Self:
        schema = {"zone_id": pl.String, "name": pl.String, "lon": float, "lat": float, "share_on_map": float}
        table, parts = pl.DataFrame(schema=schema), []
        for path in paths:
            zones, shapes = read_zones(path, streets, Reading(encoding), needs_totals=False)
            zones = zones.with_columns(
                pl.col("zone_id").str.to_lowercase(),
                pl.col("share_on_map").fill_null(pl.Series(shapes.shares_on_map())),
                name="zone_id",
            )
            table = pl.concat([table, zones.select(table.columns)])
            table = table.unique("zone_id", keep="first", maintain_order=True)
            parts.append((shapes, cls(table, []).rows_of(zones["zone_id"])))
        return cls(table, parts)

    def rows_of(self, ids: pl.Series) -> Ints:
        """Return -1 for an id that is no zone's."""
        rows = dict(zip(self.table["zone_id"], range(len(self)), strict=True))
        return np.array([rows.get(it and it.lower(), -1) for it in ids], dtype=np.int64)

    def at(self, lon: Floats, lat: Floats) -> Ints:
        """Return -1 for a point in no zone."""
        zone = np.full(len(lon), -1)
        for shapes, rows in self.parts:
            left = np.flatnonzero(zone < 0)
            zone[left] = np.append(rows, -1)[shapes.zone_at(lon[left], lat[left])]
        return zone
