"""Find where a point joins the street network."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from wayfolk.city.osm.street_tags import Level
from wayfolk.city.streets.graph import Streets
from wayfolk.core import keyed
from wayfolk.core.arrays import Batch, Bools, Floats, Ints, is_last
from wayfolk.core.geo import Lines, to_xyz
from wayfolk.core.memo import Memo
from wayfolk.core.modes import Mode

MAX_GAP_M = 1000.0
"""A point farther than this from a mode's streets cannot be reached by it."""

_PIECE_M = 30.0
_PIECES_TRIED = 3
_POINTS_KEPT = 2**20


@dataclass(frozen=True)
class Snaps(Batch):
    """The nearest spot on the streets to each of some points."""

    edge: Ints
    """-1 where no street is near enough."""
    along_m: Floats
    gap_m: Floats
    """From the point to the street, which is walked in a straight line."""


class Snapper:
    """An index of the spots where a trip by one mode may start or end."""

    def __init__(
        self,
        streets: Streets,
        mode: Mode,
        closed: Bools | bool = False,
        *,
        always: bool = False,
        level: Level = Level.GROUND,
    ) -> None:
        """With `always`, only streets that are open at all times count. `level` is the last one to count."""
        usable = np.logical_or(*streets.open_to(mode, always=always)) & ~np.asarray(closed)
        usable &= streets.edges.level <= level
        self._bank, banks = streets.bank, streets.bank.max() + 1
        self._on_bank = [_Index(streets.lines, usable & (streets.bank == bank)) for bank in range(banks)]
        is_land = np.logical_or(*streets.open_to(Mode.WALK)) & (streets.edges.level <= level)
        self._land = _Index(streets.lines, is_land) if banks > 1 else None
        self._known = Memo[Snaps](_POINTS_KEPT)

    def find(self, lon: Floats, lat: Floats, *, within_m: float = MAX_GAP_M) -> Snaps:
        if within_m != MAX_GAP_M:
            return self._find(lon, lat, within_m)
        return self._known.get(
            keyed.of_floats(lon, lat), lambda rows: self._find(lon[rows], lat[rows], within_m)
        )

    def _find(self, lon: Floats, lat: Floats, within_m: float) -> Snaps:
        """A point joins only the streets of its own bank, even if this mode has none there."""
        if self._land is None:
            return self._on_bank[0].nearest(lon, lat, within_m)
        bank = self._bank[self._land.nearest(lon, lat, np.inf).edge]
        rows = [np.flatnonzero(bank == number) for number in range(len(self._on_bank))]
        parts = [
            it.nearest(lon[its], lat[its], within_m) for it, its in zip(self._on_bank, rows, strict=True)
        ]
        return Snaps.concat(parts)[np.argsort(np.concatenate(rows))]


class _Index:
    def __init__(self, lines: Lines, usable: Bools) -> None:
        self._edge, self._along_m = lines.dots(np.flatnonzero(usable), _PIECE_M)
        self._xyz = to_xyz(*lines.point_at(self._edge, self._along_m))
        self._starts = np.flatnonzero(~is_last(self._edge))
        middles = (self._xyz[self._starts] + self._xyz[self._starts + 1]) / 2
        self._tree = KDTree(middles, balanced_tree=False, compact_nodes=False)

    def nearest(self, lon: Floats, lat: Floats, within_m: float) -> Snaps:
        """Drop a perpendicular on the few nearest pieces of street, and keep the shortest."""
        if not len(self._starts):
            return Snaps(np.full(len(lon), -1), np.zeros(len(lon)), np.full(len(lon), np.inf))
        points = to_xyz(lon, lat)
        _, pieces = self._tree.query(points, k=_PIECES_TRIED, distance_upper_bound=within_m + _PIECE_M)
        dot = self._starts.take(pieces, mode="clip")  # The tree answers a miss with an index past its end.
        step, reach = self._xyz[dot + 1] - self._xyz[dot], points[:, None] - self._xyz[dot]
        share = (np.vecdot(step, reach) / np.vecdot(step, step).clip(min=1e-6)).clip(0, 1)
        gap_m = np.linalg.norm(reach - share[..., None] * step, axis=-1)
        best = np.arange(len(points)), gap_m.argmin(axis=1)
        dot, share, gap_m = dot[best], share[best], gap_m[best]
        along_m = self._along_m[dot] + share * (self._along_m[dot + 1] - self._along_m[dot])
        return Snaps(np.where(gap_m <= within_m, self._edge[dot], -1), along_m, gap_m)
