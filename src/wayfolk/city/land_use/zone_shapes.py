"""Where zones lie: which places each holds, how much of it is on the map, and where it has room for more."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely
from scipy.spatial import KDTree

from wayfolk.city.streets.gateways import metres_a_degree
from wayfolk.city.streets.graph import Streets
from wayfolk.city.streets.snapping import MAX_GAP_M, Snapper
from wayfolk.core.arrays import Floats, Ints, Shapes, rank_within, spread
from wayfolk.core.geo import to_xyz
from wayfolk.core.modes import Mode

_REACH_IN_SPACINGS = 1.5
_MARGIN_M = 200.0  # Homes stand a little beyond the outermost street.
_NEARLY_ALL = 0.9
_FEWEST_JUNCTION_ENDS = 300
_BY_THE_STREET_M = 60.0
_TRIES_A_SPOT = 12
_EVEN_STEPS = 1.324717957 ** -np.array([1.0, 2.0])  # Multiples of these fill a square evenly (Roberts' R2).


@dataclass(frozen=True)
class ZoneShapes:
    """Shapes are in metres, on a plane that touches the map."""

    points: Floats
    """The longitude and latitude of each zone."""
    shapes: Shapes
    are_drawn: bool
    """Otherwise the file gave points, and each shape is what lies nearest to one."""
    streets: Streets
    metres_a_degree: Floats

    @classmethod
    def of(cls, points: Floats, polygons: Shapes | None, streets: Streets) -> Self:
        scale = metres_a_degree(streets)
        if polygons is None or not shapely.area(polygons).any():
            return cls(points, _nearest_to(points * scale), False, streets, scale)
        shapes = shapely.make_valid(shapely.transform(polygons, lambda it: it * scale))
        return cls(points, shapes, True, streets, scale)

    def zone_at(self, lon: Floats, lat: Floats) -> Ints:
        """Return -1 for a point in no zone. Where zones overlap, the smallest counts."""
        if not self.are_drawn:
            tree = KDTree(to_xyz(*self.points.T))
            gap_m, zone = tree.query(to_xyz(lon, lat))
            return np.where(gap_m <= _reach_m(tree)[zone], zone, -1)
        points = shapely.points(np.column_stack([lon, lat]) * self.metres_a_degree)
        around, point = shapely.STRtree(points).query(self.shapes, predicate="intersects")
        order = np.argsort(-shapely.area(self.shapes)[around], kind="stable")
        zone = np.full(len(lon), -1)
        zone[point[order]] = around[order]
        return zone

    def shares_on_map(self) -> Floats:
        """Return the share of each zone's area that is within the outline of the map's junctions."""
        outline = shapely.convex_hull(shapely.linestrings(_junctions(self.streets) * self.metres_a_degree))
        widened, area_m2 = outline.buffer(_MARGIN_M), shapely.area(self.shapes)
        share, generous = (
            shapely.area(shapely.intersection(self.shapes, it)) / area_m2.clip(min=1e-9)
            for it in (outline, widened)
        )
        has_point = shapely.contains_xy(widened, self.points * self.metres_a_degree)
        # Nothing says how far an outermost point's zone goes, so it is whole if its point is on the map.
        is_whole = np.where(self.are_drawn & (area_m2 > 0), generous >= _NEARLY_ALL, has_point)
        return np.where(is_whole, 1.0, share)

    def spots(self, counts: Ints) -> tuple[Ints, Floats]:
        """Return the zone and position of up to so many even spots in each, as near to streets as can be.

        A zone that has no room within reach of a street gets its own point.
        """
        zone, turn = spread(np.zeros_like(counts), counts * _TRIES_A_SPOT)
        extent = self.streets.extent.widened(_MARGIN_M)
        corners = np.array([[extent.west, extent.south], [extent.east, extent.north]])
        bounds = np.nan_to_num(shapely.bounds(self.shapes)).reshape(-1, 2, 2) / self.metres_a_degree
        low, high = bounds.clip(*corners)[zone].swapaxes(0, 1)
        spots = low + (0.5 + turn[:, None] * _EVEN_STEPS) % 1 * (high - low)
        gap_m = Snapper(self.streets, Mode.WALK).find(*spots.T).gap_m
        is_fit = (self.zone_at(*spots.T) == zone) & (gap_m < MAX_GAP_M)
        order = np.lexsort((gap_m.clip(min=_BY_THE_STREET_M), zone))
        order = order[is_fit[order]]
        order = order[rank_within(zone[order]) < counts[zone[order]]]
        bare = np.setdiff1d(np.flatnonzero(counts), zone[order])
        return np.concatenate([zone[order], bare]), np.vstack([spots[order], self.points[bare]])


def _junctions(streets: Streets) -> Floats:
    """Return where streets meet. Extracts keep ways whole, so dead ends stick far out of the mapped area."""
    lines, ends = streets.lines, np.concatenate([streets.edges.tail, streets.edges.head])
    points = np.concatenate([lines.offsets[:-1], lines.offsets[1:] - 1])[np.bincount(ends)[ends] > 2]
    return np.column_stack([lines.lon, lines.lat])[
        points if len(points) >= _FEWEST_JUNCTION_ENDS else slice(None)
    ]


def _reach_m(tree: KDTree) -> Floats:
    """A zone that is a point reaches a little further than the way to its neighbour."""
    return _REACH_IN_SPACINGS * tree.query(tree.data, k=2)[0][:, 1]


def _nearest_to(xy_m: Floats) -> Shapes:
    """Return the area that is nearest to each point and within its reach. A lone point's is the whole map."""
    points, reach_m = shapely.points(xy_m), _reach_m(KDTree(xy_m))
    discs = shapely.buffer(points, reach_m.clip(1, 1e6))
    if not np.isfinite(reach_m).all() or not reach_m.any():
        return discs
    frame = shapely.box(*shapely.total_bounds(discs))
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(points), extend_to=frame))
    _, cell = shapely.STRtree(cells).query_nearest(points, all_matches=False)
    return shapely.intersection(shapely.make_valid(cells)[cell], discs)
