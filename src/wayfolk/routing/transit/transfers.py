"""The changes that can be made between stops: by street, within a station, and by the feed's own rules."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.arrays import Batch, Floats, Ints
from wayfolk.core.geo import DETOUR, crow_m, to_xyz
from wayfolk.core.settings.sections import Travel
from wayfolk.routing.streets.speeds import metres_per_second
from wayfolk.routing.transit.catchment import Walks


@dataclass(frozen=True)
class Transfers(Batch):
    """Sorted by their two stops."""

    from_stop: Ints
    to_stop: Ints
    seconds: Ints
    """From alighting until one can board."""
    distance_m: Floats

    def between(self, from_stop: Ints, to_stop: Ints) -> Ints:
        return np.searchsorted(self.from_stop << 32 | self.to_stop, from_stop << 32 | to_stop)


def walking_s(distance_m: Floats, travel: Travel) -> Ints:
    return np.ceil(distance_m / metres_per_second(travel.walk_kmh)).astype(np.int64)


def build_transfers(timetable: Timetable, walks: Walks, travel: Travel) -> Transfers:
    """`walks` go from each stop to those near it. Stations and rules join stops that the streets do not."""
    pair = ["from_stop", "to_stop"]
    by_street = pl.DataFrame({"from_stop": walks.point, "to_stop": walks.stop, "street_m": walks.distance_m})
    stations = timetable.stops.select("station", stop=pl.int_range(pl.len()))
    indoors = stations.join(stations, on="station").select(
        from_stop="stop", to_stop="stop_right", indoors=True
    )
    links = (
        by_street.join(indoors, on=pair, how="full", coalesce=True)
        .join(pl.DataFrame(timetable.transfer_rules.columns()), on=pair, how="full", coalesce=True)
        .filter(pl.col("min_s").fill_null(0) >= 0)
        .sort(pair)
    )
    from_stop, to_stop = (links[column].to_numpy().copy() for column in pair)
    xyz = to_xyz(timetable.stops["lon"].to_numpy(), timetable.stops["lat"].to_numpy())
    direct_m = crow_m(xyz[from_stop], xyz[to_stop]) * DETOUR
    street_m = links["street_m"].fill_null(np.inf).to_numpy()
    min_s = links["min_s"].fill_null(0).to_numpy()

    is_direct = links["indoors"].is_not_null().to_numpy() | np.isinf(street_m)
    distance_m = np.where(is_direct, np.minimum(direct_m, street_m), street_m)
    # A stated minimum already includes the walk, which the feed's makers know better than the map does.
    seconds = np.where(min_s > 0, min_s, walking_s(distance_m, travel) + travel.change_s)
    return Transfers(from_stop, to_stop, seconds, distance_m)
