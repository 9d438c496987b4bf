"""Positions, distances and lines on the globe, in WGS84 degrees and metres."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wayfolk.core.arrays import Bools, Floats, Ints, is_first, is_last, offsets_of, spread

EARTH_RADIUS_M = 6_371_009.0
METRES_PER_DEGREE = EARTH_RADIUS_M * np.pi / 180
DETOUR = 1.3
"""A usual distance travelled, over the distance as the crow flies."""


def to_xyz(lon: Floats, lat: Floats) -> Floats:
    """Return points in space. Across a city, the straight line between two is their distance in metres."""
    east, north = np.radians(lon), np.radians(lat)
    outward = np.cos(north)
    return EARTH_RADIUS_M * np.column_stack([outward * np.cos(east), outward * np.sin(east), np.sin(north)])


def distinct_xyz(lon: Floats, lat: Floats) -> tuple[Floats, Ints]:
    """Return each of the points only once, and where among those each point is."""
    points, place = np.unique(lon + 1j * lat, return_inverse=True)
    return to_xyz(points.real, points.imag), place


def crow_m(xyz: Floats, other_xyz: Floats) -> Floats:
    apart = xyz - other_xyz
    return np.sqrt(np.einsum("...i,...i", apart, apart))


def density(at: Floats, points: Floats, weight: Floats, width_m: float) -> Floats:
    """Return the weight in a square kilometre around each of some (lon, lat) points, by a Gaussian kernel."""
    from scipy.spatial import KDTree

    def gathered(lon_lat: Floats) -> tuple[KDTree, Ints]:
        xyz = to_xyz(*lon_lat.T)
        _, first, cell = np.unique(xyz // (width_m / 2), axis=0, return_index=True, return_inverse=True)
        return KDTree(xyz[first]), cell.ravel()

    (here, cell), (there, its_cell) = gathered(at), gathered(points)
    near = here.sparse_distance_matrix(there, 3 * width_m, output_type="ndarray")
    felt = np.bincount(its_cell, weight)[near["j"]] * np.exp(-((near["v"] / width_m) ** 2) / 2)
    return np.bincount(near["i"], felt, here.n)[cell] * 1e6 / (2 * np.pi * width_m**2)


@dataclass(frozen=True)
class Extent:
    west: float
    south: float
    east: float
    north: float

    @classmethod
    def around(cls, lon: Floats, lat: Floats) -> Self:
        return cls(float(lon.min()), float(lat.min()), float(lon.max()), float(lat.max()))

    def widened(self, margin_m: float) -> Self:
        north_south = margin_m / METRES_PER_DEGREE
        east_west = north_south / np.cos(np.radians((self.south + self.north) / 2))
        return type(self)(
            self.west - east_west, self.south - north_south, self.east + east_west, self.north + north_south
        )

    def holds(self, lon: Floats, lat: Floats) -> Bools:
        return (self.west <= lon) & (lon <= self.east) & (self.south <= lat) & (lat <= self.north)

    def holds_if_swapped(self, lon: Floats, lat: Floats) -> Bools:
        """Mark the points whose longitude and latitude seem to have changed places."""
        return (np.abs(lat) > 90) | (self.holds(lat, lon) & ~self.holds(lon, lat))

    def __str__(self) -> str:
        return f"longitude {self.west:.3f} to {self.east:.3f}, latitude {self.south:.3f} to {self.north:.3f}"


@dataclass(frozen=True)
class Lines:
    """Polylines laid end to end: line `i` has the points `offsets[i]` up to `offsets[i + 1]`."""

    offsets: Ints
    lon: Floats
    lat: Floats
    odometer_m: Floats
    """Distance to each point from the start of the first line. It jumps by a metre between lines."""

    @classmethod
    def of(cls, counts: Ints, lon: Floats, lat: Floats) -> Self:
        offsets = offsets_of(counts)
        xyz = to_xyz(lon, lat)
        steps = crow_m(xyz, np.roll(xyz, 1, axis=0))
        steps[offsets[:-1]] = 1.0
        return cls(offsets, lon, lat, np.cumsum(steps))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def length_m(self) -> Floats:
        return self.odometer_m[self.offsets[1:] - 1] - self.odometer_m[self.offsets[:-1]]

    @property
    def along_m(self) -> Floats:
        """Distance to each point from the start of its own line."""
        return self.odometer_m - np.repeat(self.odometer_m[self.offsets[:-1]], np.diff(self.offsets))

    def point_at(self, line: Ints, along_m: Floats) -> tuple[Floats, Floats]:
        reading = self.odometer_m[self.offsets[line]] + along_m
        return np.interp(reading, self.odometer_m, self.lon), np.interp(reading, self.odometer_m, self.lat)

    def dots(self, lines: Ints, spacing_m: float) -> tuple[Ints, Floats]:
        """Return evenly spaced positions on these lines, both ends included, as line and distance along."""
        length_m = self.length_m[lines]
        gaps = np.ceil(length_m / spacing_m).clip(min=1).astype(np.int64)
        owner, step = spread(np.zeros_like(gaps), gaps + 1)
        return lines[owner], step * (length_m / gaps)[owner]

    def cut(self, line: Ints, from_m: Floats, to_m: Floats) -> tuple[Ints, Floats]:
        """Return the (lon, lat) points of lines between two distances along each, in that direction.

        Beside each point is the row of its piece.
        """
        start_m = self.odometer_m[self.offsets[line]]
        low, high = start_m + np.minimum(from_m, to_m), start_m + np.maximum(from_m, to_m)
        first = np.searchsorted(self.odometer_m, low, side="right") - 1
        counts = np.maximum(np.searchsorted(self.odometer_m, high) - first + 1, 2)
        piece, point = spread(first, counts)
        point = np.where((from_m <= to_m)[piece], point, (2 * first + counts - 1)[piece] - point)
        reading = np.clip(self.odometer_m.take(point, mode="clip"), low[piece], high[piece])
        return piece, np.column_stack(
            [np.interp(reading, self.odometer_m, axis) for axis in (self.lon, self.lat)]
        )

    @classmethod
    def between(cls, starts: Floats, line: Ints, points: Floats, ends: Floats) -> Self:
        """Make a line from each start, through the points that are its own, to its end, without repeats."""
        each = np.arange(len(starts))
        line = np.concatenate([each, line, each])
        order = np.argsort(line, kind="stable")
        line, points = line[order], np.vstack([starts, points, ends])[order]
        moves = np.abs(points - np.roll(points, 1, axis=0)).max(axis=1) > 1e-7
        moves |= is_first(line) | (is_last(line) & (np.bincount(line, moves & ~is_first(line)) == 0)[line])
        return cls.of(np.bincount(line[moves], minlength=len(each)), *points[moves].T)

    def points(self, line: int) -> Floats:
        rows = slice(self.offsets[line], self.offsets[line + 1])
        return np.column_stack([self.lon[rows], self.lat[rows]])
