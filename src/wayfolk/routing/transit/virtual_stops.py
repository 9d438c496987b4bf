"""Give each route or trip that a transfer rule names its own copy of the stop.

The search then needs only rules between stops.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from wayfolk.city.transit.service import Service
from wayfolk.city.transit.timetable import ANY, Timetable
from wayfolk.core.arrays import Batch, Ints


@dataclass(frozen=True)
class VirtualStops(Batch):
    """The stops themselves come first and keep their numbers. They serve whatever no rule names."""

    stop: Ints
    route: Ints
    trip: Ints

    @classmethod
    def of(cls, timetable: Timetable) -> Self:
        rules, count = timetable.transfer_rules, timetable.stops.height
        sides = cls.concat(
            [
                cls(rules.from_stop, rules.from_route, rules.from_trip),
                cls(rules.to_stop, rules.to_route, rules.to_trip),
            ]
        )
        route = np.where(sides.trip == ANY, sides.route, timetable.route_of(sides.trip))
        named = np.unique(np.column_stack([sides.stop, route, sides.trip])[route != ANY], axis=0)
        return cls.concat([cls(np.arange(count), np.full(count, ANY), np.full(count, ANY)), cls(*named.T)])

    def table(self) -> pl.DataFrame:
        return pl.DataFrame(self.columns()).with_columns(virtual=pl.int_range(pl.len()))

    def of_calls(self, timetable: Timetable, service: Service) -> Ints:
        """Return the virtual stop of each call: its trip's, or else its route's, or else the stop itself."""
        stop = timetable.halts.stop[service.calls.halt]
        if len(self) == timetable.stops.height:
            return stop
        rows = np.flatnonzero(np.isin(stop, self.stop[timetable.stops.height :]))
        trip, table = service.runs.trip[service.calls.run[rows]], self.table()
        found = (
            pl.DataFrame({"stop": stop[rows], "route": timetable.route_of(trip), "trip": trip})
            .join(table, on=["stop", "route", "trip"], how="left", maintain_order="left")
            .join(table.filter(trip=ANY), on=["stop", "route"], how="left", maintain_order="left")
        )
        stop[rows] = found.select(pl.coalesce("virtual", "virtual_right", "stop")).to_series().to_numpy()
        return stop
