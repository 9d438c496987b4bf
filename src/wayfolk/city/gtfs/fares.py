"""Read the feeds' own fares, from fare_attributes.txt and fare_rules.txt."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from wayfolk.city.gtfs.archive import Archive
from wayfolk.city.gtfs.fields import integer, is_unknown, number
from wayfolk.city.gtfs.merge import feed_names
from wayfolk.city.transit.timetable import Timetable
from wayfolk.core import keyed
from wayfolk.core.arrays import Bools, Floats, Ints, Keys, best_within
from wayfolk.core.problems import Problem, Problems

_PARTS = ("route_id", "origin_id", "destination_id")


@dataclass(frozen=True)
class Fares:
    rule: Keys
    """In order. Each names a feed, a route and two zones, any of the last three of which may be blank."""
    price: Floats
    allows_changes: Bools
    route: Keys
    """By route: its feed, and its id."""
    zone: Keys
    """By stop."""
    problems: list[Problem]

    @classmethod
    def read(cls, paths: Sequence[Path], timetable: Timetable, encoding: str | None) -> Self:
        problems, rules, zones = Problems(), [], []
        for feed, path in zip(feed_names(paths), paths, strict=True):
            rules.append(
                its := _rules_of(archive := Archive(path, problems, encoding)).with_columns(feed=pl.lit(feed))
            )
            if its.height:
                zones.append(
                    archive.table("stops.txt", ["stop_id"], ["zone_id"]).select(
                        "stop_id", "zone_id", feed=pl.lit(feed)
                    )
                )
        table, stops = pl.concat(rules), timetable.stops.with_columns(zone_id=pl.lit(""))
        if zones:
            given = pl.concat(zones).unique(["feed", "stop_id"], keep="first", maintain_order=True)
            stops = timetable.stops.join(given, on=["feed", "stop_id"], how="left", maintain_order="left")
        rule, price = keyed.key(*(_keys(table[it]) for it in ("feed", *_PARTS))), table["price"].to_numpy()
        cheapest = best_within(np.unique(rule, return_inverse=True)[1], -price)
        route = np.column_stack([_keys(timetable.routes[it]) for it in ("feed", "route_id")])
        own = [it for it in problems.found if "/fare_" in it.file]
        return cls(
            rule[cheapest],
            price[cheapest],
            table["changes"].to_numpy()[cheapest],
            route,
            _keys(stops["zone_id"]),
            own,
        )

    def of_rides(self, route: Ints, from_stop: Ints, to_stop: Ints) -> tuple[Floats, Bools]:
        """Return the cheapest fare that fits each, or infinity, and whether it allows changes.

        A scenario's own lines and stops fit none.
        """
        price, allows, blank = (
            np.full(len(route), np.inf),
            np.zeros(len(route), np.bool_),
            _keys(pl.Series([""])),
        )
        rows = np.flatnonzero(route < len(self.route))
        feed, line = self.route[route[rows]].T
        for parts in product(
            *((it, blank) for it in (line, self.zone[from_stop[rows]], self.zone[to_stop[rows]]))
        ):
            at = np.searchsorted(self.rule, wanted := keyed.key(feed, *parts)).clip(max=len(self.rule) - 1)
            fits = (self.rule[at] == wanted) & (self.price[at] < price[rows])
            price[rows[fits]], allows[rows[fits]] = self.price[at[fits]], self.allows_changes[at[fits]]
        return price, allows


def _keys(texts: pl.Series) -> Keys:
    return keyed.text_keys(texts.fill_null(""))


def _rules_of(archive: Archive) -> pl.DataFrame:
    """A fare for the zones that it contains is taken to hold between any two of them."""
    file = "fare_attributes.txt"
    fares = archive.drop_repeats(archive.table(file, ["fare_id", "price"], ["transfers"]), file, "fare_id")
    fares = archive.drop(fares, ~(number("price") >= 0), file, "with an unreadable price")
    fares = fares.select("fare_id", price=number("price"), changes=(integer("transfers") > 0).fill_null(True))
    given = archive.table("fare_rules.txt", ["fare_id"], [*_PARTS, "contains_id"])
    given = archive.drop(
        given, is_unknown("fare_id", fares["fare_id"]), "fare_rules.txt", "with an unknown fare_id"
    )
    within = given.drop_nulls("contains_id").select("fare_id", "route_id", origin_id="contains_id")
    between = within.join(
        within.rename({"origin_id": "destination_id"}), on=["fare_id", "route_id"], nulls_equal=True
    )
    rules = pl.concat([given.filter(pl.col("contains_id").is_null()).select("fare_id", *_PARTS), between])
    # Beside fares that have rules, one that has none is a pass or a special ticket.
    return fares.join(rules, on="fare_id", how="inner" if rules.height else "left").sort("price", "changes")
