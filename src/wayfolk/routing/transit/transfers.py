"""The changes that can be made between stops: by street, within a station, and by the feed's own rules."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from wayfolk.city.transit.timetable import ANY, FORBIDDEN, NOT_STATED, Timetable
from wayfolk.core.arrays import Batch, Floats, Ints
from wayfolk.core.geo import DETOUR, crow_m, to_xyz
from wayfolk.core.settings.sections import Travel
from wayfolk.routing.transit.catchment import Walks
from wayfolk.routing.transit.entrances import entrance_walks, station_walk_s, walking_s
from wayfolk.routing.transit.virtual_stops import VirtualStops

_PAIR, _VIRTUAL_PAIR = ["from_stop", "to_stop"], ["from_virtual", "to_virtual"]


@dataclass(frozen=True)
class Transfers(Batch):
    """Between virtual stops, and sorted by the two."""

    from_stop: Ints
    to_stop: Ints
    seconds: Ints
    """From alighting until one can board."""
    distance_m: Floats
    walk_s: Ints

    def between(self, from_stop: Ints, to_stop: Ints) -> Ints:
        return np.searchsorted(self.from_stop << 32 | self.to_stop, from_stop << 32 | to_stop)


def build_transfers(timetable: Timetable, walks: Walks, travel: Travel) -> Transfers:
    """`walks` go from each entrance to those near it. Stations and rules join stops that streets do not."""
    on_foot = (
        pl.concat([_by_street(timetable, walks, travel), _indoors(timetable, travel)])
        .sort("walk_s", "distance_m")
        .unique(_PAIR, keep="first")
    )
    rules = pl.DataFrame(timetable.transfer_rules.columns()).with_row_index("rank")
    only_by_rule = rules.select(_PAIR).unique().join(on_foot, on=_PAIR, how="anti")
    links = pl.concat(
        [on_foot.with_columns(is_walk=True), _straight(timetable, only_by_rule, travel)], how="diagonal"
    )
    copies = VirtualStops.of(timetable).table()
    for side in ("from", "to"):
        its = copies.select(pl.all().name.prefix(f"{side}_"))
        links = links.join(its.select(f"{side}_stop", f"{side}_virtual"), on=f"{side}_stop")
        rules = rules.join(its, on=f"{side}_stop", suffix="_here").filter(
            (pl.col(it) == ANY) | (pl.col(it) == pl.col(f"{it}_here"))
            for it in (f"{side}_route", f"{side}_trip")
        )
    rules = rules.sort("rank").unique(_VIRTUAL_PAIR, keep="first").select(*_VIRTUAL_PAIR, "min_s")

    # A stated minimum already includes the walk, which the feed's makers know better than the map does.
    min_s = pl.col("min_s").fill_null(NOT_STATED)
    seconds = pl.when(min_s == NOT_STATED).then(pl.col("walk_s") + travel.change_s).otherwise(min_s)
    links = (
        links.join(rules, on=_VIRTUAL_PAIR, how="left")
        .filter(min_s != FORBIDDEN, pl.col("is_walk") | pl.col("min_s").is_not_null())
        .sort(_VIRTUAL_PAIR)
        .select(*_VIRTUAL_PAIR, seconds.alias("seconds"), "distance_m", "walk_s")
    )
    return Transfers(*(column.to_numpy() for column in links))


def _by_street(timetable: Timetable, walks: Walks, travel: Travel) -> pl.DataFrame:
    out, into = (entrance_walks(timetable, travel, inward=inward) for inward in (False, True))
    streets = {"exit": walks.point, "entrance": walks.stop, "street_m": walks.distance_m}
    return (
        pl.DataFrame(streets | {"street_s": walking_s(walks.distance_m, travel)})
        .join(out.rename({"entrance": "exit"}), on="exit")
        .join(into, on="entrance", suffix="_in")
        .select(
            from_stop="stop",
            to_stop="stop_in",
            distance_m=pl.sum_horizontal("distance_m", "street_m", "distance_m_in"),
            walk_s=pl.sum_horizontal("seconds", "street_s", "seconds_in"),
        )
    )


def _indoors(timetable: Timetable, travel: Travel) -> pl.DataFrame:
    """Platforms of a station are joined by its pathways or, unless those link both, in a straight line."""
    walks = timetable.station_walks[timetable.station_walks.entrance < 0]
    pathways = pl.DataFrame(walks.columns()).select(
        *_PAIR, "distance_m", walk_s=pl.Series(station_walk_s(walks, travel))
    )
    stop = np.arange(timetable.stops.height)
    stops = timetable.stops.select(
        "station", from_stop=stop, is_linked=np.isin(stop, [walks.from_stop, walks.to_stop])
    )
    pairs = stops.join(stops.rename({"from_stop": "to_stop"}), on="station").filter(
        (pl.col("from_stop") == pl.col("to_stop")) | ~(pl.col("is_linked") & pl.col("is_linked_right"))
    )
    return pl.concat([pathways, _straight(timetable, pairs.select(_PAIR), travel)])


def _straight(timetable: Timetable, pairs: pl.DataFrame, travel: Travel) -> pl.DataFrame:
    xyz = to_xyz(timetable.stops["lon"].to_numpy(), timetable.stops["lat"].to_numpy())
    distance_m = crow_m(*(xyz[pairs[end].to_numpy()] for end in _PAIR)) * DETOUR
    return pairs.with_columns(distance_m=distance_m, walk_s=walking_s(distance_m, travel))
