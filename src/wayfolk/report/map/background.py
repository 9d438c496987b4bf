"""What every map of a city has beneath its data: land, water, streets and their names."""

from pathlib import Path

import numpy as np
import polars as pl
import shapely

from wayfolk.city.city import City
from wayfolk.city.made_up.layout import TOWN_NAME
from wayfolk.city.osm.basemap import SETTLEMENTS, Basemap, load_basemap, sea_beside
from wayfolk.city.osm.street_tags import Road
from wayfolk.city.streets.graph import Streets
from wayfolk.core.arrays import Ints, Shapes
from wayfolk.core.geo import METRES_PER_DEGREE, Extent
from wayfolk.report.map.encoding import Layers, as_degrees, as_paths, as_polygons, shapes_of

_MOST_EDGES, _MOST_SHAPES = 150_000, 100_000
_SHORTEST_NAMED_M = 60.0


def name_of(city: City, osm: Path) -> str:
    """A city is called after the largest town on its map, or else after the map's file."""
    towns = load_basemap(osm, city.map_sha256).settlements.filter(pl.col("place").is_in(("city", "town")))
    towns = towns.filter(city.streets.extent.holds(towns["lon"].to_numpy(), towns["lat"].to_numpy()))
    return towns["name"][0] if towns.height else name_of_file(osm)


def name_of_file(osm: Path) -> str:
    name = osm.name.partition(".")[0].replace("_", " ").title()
    return f"{name}, a made-up town" if name == TOWN_NAME else name


def view_of(city: City) -> Extent:
    """An extract's long roads run on far beyond its town, so the view is of nearly all its junctions."""
    low, high = np.percentile(city.streets.junction_positions, [2, 98], axis=0)
    return Extent(*low.tolist(), *high.tolist()).widened(200)


def edges_shown(streets: Streets) -> Ints:
    """A map that is too large for a page loses its least important streets."""
    return np.sort(np.argsort(streets.edges.road, kind="stable")[:_MOST_EDGES])


def background_layers(city: City, osm: Path) -> Layers:
    basemap, view = load_basemap(osm, city.map_sha256), view_of(city)
    sea = sea_beside(basemap.of_kind("coast"), city.streets.extent)
    areas = {kind: _largest(basemap.of_kind(kind)) for kind in ("water", "parks", "buildings")}
    places = basemap.settlements
    return {
        "view": as_degrees(np.array([view.west, view.south, view.east, view.north])),
        "water": as_polygons(np.concatenate([sea, areas["water"]])),
        "parks": as_polygons(areas["parks"], tolerance_m=4),
        "buildings": as_polygons(areas["buildings"], tolerance_m=1),
        "rivers": as_paths(basemap.of_kind("rivers")),
        "railways": as_paths(basemap.of_kind("railways")),
        "settlements": [
            [name, SETTLEMENTS.index(place), as_degrees(np.array([lon, lat]))]
            for name, place, lon, lat in places.select("name", "place", "lon", "lat").rows()
        ],
        **_street_layers(city.streets, basemap),
    }


def _largest(polygons: Shapes) -> Shapes:
    return polygons[np.argsort(-shapely.area(polygons), kind="stable")[:_MOST_SHAPES]]


def _street_layers(streets: Streets, basemap: Basemap) -> Layers:
    edge = edges_shown(streets)
    shapes, road = shapes_of(streets.lines, edge), streets.edges.road[edge]
    rows, way = np.unique(streets.edges.way[edge], return_inverse=True)
    ways = streets.ways[rows]
    names = ways.select(name=pl.coalesce("name", "ref"))[way].with_columns(road=road)
    rivers = basemap.shapes.filter(kind="rivers").select("name", road=pl.lit(-1))
    return {
        "streets": {"path": as_paths(shapes), "road": road.tolist(), "way": way.tolist()},
        "ways": ways.select("id", "name", "ref").rows(),
        "roads": Road.labels(),
        "names": [*_names(basemap.of_kind("rivers"), rivers), *_names(shapes, names)],
    }


def _names(lines: Shapes, table: pl.DataFrame) -> list[tuple[str, int, list[int]]]:
    """Join the lines of each name into runs that are long enough to write it along."""
    named = table.with_row_index().drop_nulls("name").sort("name", "road", "index")
    if named.is_empty():
        return []
    group = named.select(pl.struct("name", "road").rle_id()).to_series().to_numpy()
    joined = shapely.line_merge(shapely.multilinestrings(lines[named["index"].to_numpy()], indices=group))
    runs, owner = shapely.get_parts(joined, return_index=True)
    is_long = shapely.length(runs) * METRES_PER_DEGREE >= _SHORTEST_NAMED_M
    rows = named.select("name", "road").unique(maintain_order=True)[owner[is_long]].rows()
    return [
        (name, road, path)
        for (name, road), path in zip(rows, as_paths(runs[is_long], tolerance_m=8), strict=True)
    ]
