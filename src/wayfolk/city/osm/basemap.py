"""Read what a map is drawn with, besides its streets: water, parks, railways, buildings and names."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import shapely

from wayfolk.city.osm.objects import points, read_objects, rings, tag
from wayfolk.city.osm.reader import read_in_order
from wayfolk.core.arrays import Shapes
from wayfolk.core.cache import cached
from wayfolk.core.geo import Extent

SETTLEMENTS = ("city", "town", "suburb", "village", "quarter", "neighbourhood", "hamlet")
"""Values of the key `place`, the largest first."""

_AREAS = {
    "water": "natural=water|waterway=(?:riverbank|dock)|landuse=(?:reservoir|basin)",
    "parks": "leisure=(?:park|garden|pitch|golf_course|nature_reserve)|natural=wood"
    "|landuse=(?:forest|recreation_ground|village_green|cemetery|allotments)",
    "buildings": "building=(?:[^n]|n[^o])[^,]*",
}
_LINES = {
    "coast": "natural=coastline",
    "rivers": "waterway=(?:river|canal)",
    "railways": "railway=(?:rail|light_rail|narrow_gauge|tram)",
}
_KEYS = ("natural", "waterway", "landuse", "leisure", "building", "railway", "place")


@dataclass(frozen=True)
class Basemap:
    shapes: pl.DataFrame
    """kind, name, and geometry as WKB."""
    settlements: pl.DataFrame
    """name, lon, lat and place, the largest first."""

    def of_kind(self, kind: str) -> Shapes:
        return shapely.from_wkb(self.shapes.filter(kind=kind)["geometry"].to_numpy())


def load_basemap(path: Path, sha256: str) -> Basemap:
    return cached(Basemap, sha256, lambda: read_in_order(path, lambda source, _: _read(source)))


def sea_beside(coast: Shapes, extent: Extent) -> Shapes:
    """Return the sea within an extent. OpenStreetMap draws a coast with the land on its left."""
    box = shapely.box(extent.west, extent.south, extent.east, extent.north)
    shores = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(coast), directed=True))
    cut_short = shores[~shapely.is_closed(shores)]
    ends = np.concatenate([shapely.get_point(cut_short, it) for it in (0, -1)])
    # An extract may end a coast short of its edge, which would let the sea flood the land.
    to_the_edge = shapely.shortest_line(ends[shapely.contains(box, ends)], box.boundary)
    outlines = shapely.union_all([box.boundary, *shores, *_lengthened(to_the_edge)])
    faces = shapely.get_parts(shapely.polygonize([outlines]))
    faces = faces[shapely.contains(box, shapely.point_on_surface(faces))]

    xy, shore = shapely.get_coordinates(shores, return_index=True)
    middle, step = ((it[shore[1:] == shore[:-1]]) for it in ((xy[1:] + xy[:-1]) / 2, np.diff(xy, axis=0)))
    to_the_right = 1e-3 * step[:, ::-1] * [1, -1]
    wet, dry = (
        np.array([shapely.contains_xy(face, *(middle + side * to_the_right).T).sum() for face in faces])
        for side in (1, -1)
    )
    return faces[wet > dry]


def _lengthened(lines: Shapes) -> Shapes:
    """Rounding may leave a line a hair short of the one that it is meant to meet."""
    ends = shapely.get_coordinates(lines).reshape(-1, 2, 2)
    ends[:, 1] += 1e-3 * (ends[:, 1] - ends[:, 0])
    return shapely.linestrings(ends)


def _read(path: Path) -> Basemap:
    kind = pl.coalesce(
        pl.when(pl.col("tags").str.contains(f",(?:{pattern})(?:,|$)")).then(pl.lit(name))
        for name, pattern in (_AREAS | _LINES | {"settlement": f"place=(?:{'|'.join(SETTLEMENTS)})"}).items()
    )
    batches = [
        it.with_columns(kind=kind).drop_nulls("kind") for it in read_objects(path, ("highway", *_KEYS))
    ]
    objects, is_an_area = pl.concat(batches), pl.col("kind").is_in(_AREAS)
    nodes, ways, relations = (objects.filter(pl.col("id").str.starts_with(it)) for it in "nwr")
    outlines = pl.concat(
        [ways.filter(is_an_area).with_columns(is_outer=True), rings(path, relations.filter(is_an_area))],
        how="diagonal",
    )
    lines = ways.filter(pl.col("kind").is_in(_LINES), ~pl.col("tags").str.contains(",tunnel="))
    return Basemap(pl.concat([_polygons(outlines), _lines(lines)]), _settlements(nodes))


def _polygons(outlines: pl.DataFrame) -> pl.DataFrame:
    """Each hole comes after its outer ring. A ring that the extract cuts is closed across the gap."""
    corners = points(outlines).drop_nulls().filter(pl.len().over("row") >= 4)
    rows, ring = np.unique(corners["row"].to_numpy(), return_inverse=True)
    outlines = outlines[rows]
    loops = shapely.linearrings(corners.select("lon", "lat").to_numpy(), indices=ring)
    polygon = outlines["is_outer"].cum_sum().to_numpy().astype(np.int64) - 1
    return _table(
        outlines.filter("is_outer"), shapely.polygons(loops, indices=polygon) if len(rows) else loops
    )


def _lines(ways: pl.DataFrame) -> pl.DataFrame:
    bends = points(ways).drop_nulls().filter(pl.len().over("row") >= 2)
    rows, line = np.unique(bends["row"].to_numpy(), return_inverse=True)
    return _table(ways[rows], shapely.linestrings(bends.select("lon", "lat").to_numpy(), indices=line))


def _table(objects: pl.DataFrame, shapes: Shapes) -> pl.DataFrame:
    geometry = pl.Series(shapely.to_wkb(shapes).tolist(), dtype=pl.Binary)
    return objects.select("kind", name=tag(objects, "name"), geometry=geometry)


def _settlements(nodes: pl.DataFrame) -> pl.DataFrame:
    nodes = nodes.filter(kind="settlement")
    people = tag(nodes, "population").cast(pl.Float64, strict=False).fill_null(0)
    named = points(nodes).select(
        "lon", "lat", name=tag(nodes, "name"), place=tag(nodes, "place"), people=people
    )
    by_size = pl.col("place").cast(pl.Enum(SETTLEMENTS))
    return named.drop_nulls().sort(by_size, -pl.col("people"), "name").drop("people")
