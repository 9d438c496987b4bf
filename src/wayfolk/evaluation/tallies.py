"""Count in a run's weekdays what a census or an operator would."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from wayfolk.city.land_use.zoning import Zoning
from wayfolk.core.arrays import NORMAL, Floats
from wayfolk.core.clock import is_weekend
from wayfolk.core.geo import crow_m, to_xyz
from wayfolk.core.settings.calibration import EVERY
from wayfolk.evaluation.counts import Counts
from wayfolk.evaluation.local_data import EVERY_ZONE, Breakdown
from wayfolk.runs.run import Run

_MOST_PEOPLE, _MOST_DAYS = 200_000, 10


@dataclass(frozen=True)
class Tallies:
    commutes: pl.DataFrame
    """For each resident and day at work: person_id, the home's `zone`, mode, metres and destination."""
    trips: pl.DataFrame
    """Likewise, with a purpose and no destination. A trip home has the purpose of where it came from."""
    trips_a_person: Floats
    """By resident."""
    rides: pl.DataFrame
    """Everyone's: person_id, route_id, line, stop_id, stop, and the real `boardings` a day of each."""
    traffic: pl.LazyFrame | None = None
    """By link_id and hour: the mean `vehicles`, and their `variance` by chance, if the run has them."""

    @classmethod
    def of(cls, run: Run, zoning: Zoning) -> Self:
        dates = [it for it in run.dates if not is_weekend(it)][:_MOST_DAYS]
        people = run.scan("people").filter("resident", run.sampled(_MOST_PEOPLE))
        homes = people.select("person_id", "home_lon", "home_lat").collect()
        homes = homes.with_columns(zone=zoning.at(homes["home_lon"].to_numpy(), homes["home_lat"].to_numpy()))
        purpose = pl.when(pl.col("to_activity") == "home").then("from_activity").otherwise("to_activity")
        made = run.scan("trips", *dates).join(homes.lazy(), on="person_id", maintain_order="left")
        trips = made.select(
            *homes.columns, "date", "seq", "to_activity", "mode", purpose=purpose, metres="distance_m"
        ).collect()

        stays = run.scan("activities", *dates).select(
            "person_id", "date", "lon", "lat", seq=pl.col("seq") - 1
        )
        commutes = trips.filter(to_activity="work").unique(
            ["person_id", "date"], keep="first", maintain_order=True
        )
        commutes = (
            commutes.lazy().join(stays, on=["person_id", "date", "seq"], maintain_order="left").collect()
        )
        home, work = (commutes.select(f"{it}lon", f"{it}lat").to_numpy().T for it in ("home_", ""))
        commutes = commutes.with_columns(
            metres=crow_m(to_xyz(*home), to_xyz(*work)), destination=zoning.at(*work)
        )

        each = homes.join(
            trips.group_by("person_id").len(), on="person_id", how="left", maintain_order="left"
        )
        legs = run.scan("legs", *dates).filter(pl.col("trip_id").is_not_null())
        rides = legs.select(
            "person_id",
            "route_id",
            line=pl.col("line").str.replace(r"^(cable car|\S+) ", ""),
            stop_id="from_stop_id",
            stop="from_stop_name",
            boardings=pl.lit(run.weight / len(dates)),
        )
        rides = rides.with_columns(pl.col(pl.String).str.to_lowercase())
        traffic = run.scan("traffic", *dates).select(
            "link_id",
            "hour",
            pl.col("vehicles") / len(dates),
            variance=(pl.col("margin") / NORMAL) ** 2 / len(dates),
        )
        a_person, has_traffic = (
            each["len"].fill_null(0).to_numpy() / len(dates),
            {*dates} <= {*run.manifest.traffic},
        )
        return cls(commutes, trips, a_person, rides.collect(), traffic if has_traffic else None)

    def traffic_at(self, counts: Counts) -> tuple[Floats, Floats]:
        """Return the vehicles at each count, and their variance."""
        assert self.traffic is not None
        traffic = self.traffic.filter(pl.col("link_id").is_in(counts.links["link_id"].implode())).collect()
        return counts.among(traffic), counts.among(traffic, "variance")

    def like(self, observed: Breakdown) -> Floats:
        """Return counts as the breakdown has them. A row adds up to the people behind it."""
        journeys = self.commutes if observed.of_commutes else self.trips
        if observed.edges_m is None:
            kind = journeys["mode"].replace_strict(observed.classes, range(len(observed.classes)), default=-1)
        else:
            kind = pl.Series(np.searchsorted(observed.edges_m, journeys["metres"], side="right") - 1)
        journeys = journeys.with_columns(kind=kind).filter(pl.col("kind") >= 0)
        counts = np.zeros(observed.counts.shape)
        for row, (purpose, zone) in enumerate(zip(observed.purpose, observed.zone.tolist(), strict=True)):
            its = journeys.filter(
                (pl.col("purpose") == purpose) | (purpose == EVERY),
                (pl.col("zone") == zone) | (zone == EVERY_ZONE),
            )
            if its.height:
                counts[row] = (
                    np.bincount(its["kind"], minlength=len(observed.classes))
                    * its["person_id"].n_unique()
                    / its.height
                )
        return counts

    def boardings_at(self, counted: pl.DataFrame) -> tuple[Floats, Floats]:
        """Return the boardings of each line or stop, and the sampled people behind them."""
        ids = {"line": "route_id", "stop": "stop_id"}
        each = [
            self.rides.filter((pl.col(kind) == name) | (pl.col(ids[kind]) == name))
            for kind, name in counted.select("kind", "name").rows()
        ]
        return np.array([it["boardings"].sum() for it in each]), np.array(
            [it["person_id"].n_unique() for it in each]
        )
