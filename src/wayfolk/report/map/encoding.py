"""Shapes as short lists of whole numbers, which `unpack` in the map's script turns back into degrees."""

from itertools import pairwise
from typing import Any

import numpy as np
import shapely

from wayfolk.core.arrays import Floats, Ints, Shapes, group_offsets, is_first, spread
from wayfolk.core.geo import METRES_PER_DEGREE, Lines

Layers = dict[str, Any]
Path = list[int]
"""The first point and then each step, in hundred-thousandths of a degree, which are about a metre."""

_UNITS_A_DEGREE = 100_000


def shapes_of(lines: Lines, rows: Ints | None = None) -> Shapes:
    rows = np.arange(len(lines)) if rows is None else rows
    line, point = spread(lines.offsets[rows], np.diff(lines.offsets)[rows])
    return shapely.linestrings(np.column_stack([lines.lon[point], lines.lat[point]]), indices=line)


def as_paths(lines: Shapes, *, tolerance_m: float = 2.0) -> list[Path]:
    simple = shapely.simplify(lines, tolerance_m / METRES_PER_DEGREE, preserve_topology=False)
    degrees, line = shapely.get_coordinates(simple, return_index=True)
    units = np.rint(degrees * _UNITS_A_DEGREE).astype(np.int64)
    steps = (units - np.roll(units, 1, axis=0) * ~is_first(line)[:, None]).ravel().tolist()
    return [steps[first:past] for first, past in pairwise((2 * group_offsets(line, len(lines))).tolist())]


def as_polygons(polygons: Shapes, *, tolerance_m: float = 2.0) -> list[list[Path]]:
    """Each is its outline, and then its holes."""
    rings, polygon = shapely.get_rings(polygons, return_index=True)
    paths = as_paths(rings, tolerance_m=tolerance_m)
    return [paths[first:past] for first, past in pairwise(group_offsets(polygon, len(polygons)).tolist())]


def as_degrees(values: Floats) -> list[Any]:
    return np.round(values, 5).tolist()
