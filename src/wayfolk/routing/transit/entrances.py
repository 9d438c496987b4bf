"""Where the streets meet the stops.

Entrances are numbered after the stops, and a stop that has none on the map is its own entrance.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from wayfolk.city.streets.snapping import Snapper
from wayfolk.city.transit.timetable import STREET, StationWalks, Timetable
from wayfolk.core.arrays import Batch, Floats, Indices, Ints, group_offsets, matches, spread
from wayfolk.core.geo import DETOUR, distinct_xyz, to_xyz
from wayfolk.core.settings.sections import Travel
from wayfolk.routing.streets.speeds import metres_per_second
from wayfolk.routing.transit.catchment import Walks
from wayfolk.routing.transit.virtual_stops import VirtualStops

MAX_GAP_M = 300.0
"""A stop farther than this from the streets is off the map, where walks are taken as straight lines."""


@dataclass(frozen=True)
class EntranceWalks(Batch):
    """Between entrances and stops, in one direction."""

    entrance: Ints
    stop: Ints
    distance_m: Floats
    seconds: Ints


def walking_s(distance_m: Floats, travel: Travel) -> Ints:
    seconds = distance_m / metres_per_second(travel.walk_kmh)
    return np.ceil(seconds, out=seconds).astype(np.int64)


def station_walk_s(walks: StationWalks, travel: Travel) -> Ints:
    return walking_s(walks.untimed_m, travel) + np.ceil(walks.timed_s).astype(np.int64)


def entrance_walks(timetable: Timetable, travel: Travel, *, inward: bool) -> pl.DataFrame:
    """Return the columns of `EntranceWalks`, with a walk of no length for each stop as its own entrance."""
    walks, own = timetable.station_walks, np.arange(timetable.stops.height)
    walks = walks[(walks.from_stop if inward else walks.to_stop) == STREET]
    stop = walks.to_stop if inward else walks.from_stop
    parts = [
        EntranceWalks(own, own, np.zeros(len(own)), np.zeros_like(own)),
        EntranceWalks(len(own) + walks.entrance, stop, walks.distance_m, station_walk_s(walks, travel)),
    ]
    return pl.DataFrame(EntranceWalks.concat(parts).columns())


class Entrances:
    def __init__(self, timetable: Timetable, snapper: Snapper, travel: Travel) -> None:
        points = pl.concat([timetable.stops.select("lon", "lat"), timetable.entrances])
        self.lon, self.lat = points["lon"].to_numpy(), points["lat"].to_numpy()
        snaps = snapper.find(self.lon, self.lat, within_m=MAX_GAP_M)
        walks, self._stops = timetable.station_walks, timetable.stops.height
        walks = walks[walks.entrance >= 0]
        indoors = np.maximum(walks.from_stop, walks.to_stop)[snaps.edge[self._stops + walks.entrance] >= 0]
        self.snaps = replace(snaps, edge=np.where(np.isin(np.arange(len(snaps)), indoors), -1, snaps.edge))

        self._station = timetable.stops["station"].to_numpy()
        self._beyond = np.setdiff1d(np.flatnonzero(snaps.edge[: self._stops] < 0), indoors)
        self._near_beyond = KDTree(to_xyz(self.lon[self._beyond], self.lat[self._beyond]))
        is_usable = (self.snaps.edge >= 0) | np.isin(np.arange(len(snaps)), self._beyond)

        copies = VirtualStops.of(timetable).table().select("stop", "virtual")
        self.are_the_stops = len(copies) == self._stops and not len(indoors)
        """Whether entrances, stops and virtual stops are all the same, as in most feeds."""
        self._walks = {}
        for inward in (True, False):
            table = entrance_walks(timetable, travel, inward=inward).join(copies, on="stop")
            table = table.with_columns(stop="virtual").drop("virtual").sort("entrance", "stop")
            walks_here = EntranceWalks(*(column.to_numpy() for column in table))
            self._walks[inward] = walks_here[is_usable[walks_here.entrance]]

    def walks_at(self, entrance: Indices, *, inward: bool) -> tuple[Ints, EntranceWalks]:
        """Return the walks between these entrances and virtual stops, each beside its entrance's row."""
        walks = self._walks[inward]
        first = group_offsets(walks.entrance, len(self.lon))
        row, walk = spread(first[entrance], np.diff(first)[entrance])
        return row, walks[walk]

    def ways_in(self) -> EntranceWalks:
        """Return every walk from the map's streets to a stop."""
        walks = self._walks[True]
        return walks[(walks.stop < self._stops) & (self.snaps.edge[walks.entrance] >= 0)]

    def walks_beyond(self, lon: Floats, lat: Floats, limit_m: float) -> Walks:
        """Return the walks from these points to the stops off the map."""
        xyz, place = distinct_xyz(lon, lat)
        near = KDTree(xyz).sparse_distance_matrix(self._near_beyond, limit_m / DETOUR, output_type="ndarray")
        walks = Walks(near["i"], self._beyond[near["j"]], DETOUR * near["v"])
        walks = walks[np.argsort(near["i"] * len(self._beyond) + near["j"])]
        point, row = matches(place, walks.point)
        return replace(walks[row], point=point)

    def changes_beyond(self, limit_m: float) -> Walks:
        """Those within a station are left to its own pathways."""
        walks = self.walks_beyond(self.lon[self._beyond], self.lat[self._beyond], limit_m)
        walks = replace(walks, point=self._beyond[walks.point])
        return walks[self._station[walks.point] != self._station[walks.stop]]
