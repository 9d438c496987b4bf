"""Where the traffic went: each main road's flow and speed in two runs."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from wayfolk.core.clock import MINUTE_S
from wayfolk.evaluation.intervals import Difference
from wayfolk.evaluation.pairing import Pairing
from wayfolk.runs.run import Run

MAIN_ROADS = ("motorway", "trunk", "primary", "secondary", "tertiary")
_MOST_ROADS, _SHORTEST_M = 15, 100.0


@dataclass(frozen=True)
class RoadChange:
    vehicles: Difference
    """A day in one direction, as a mean along the road."""
    minutes: tuple[float | None, float | None]
    """To drive a kilometre of it, as a mean over its vehicles, in the base and in the other run."""

    @property
    def pace(self) -> str:
        return " to ".join("unused" if it is None else f"{it:.1f}" for it in self.minutes)


def road_changes(pairing: Pairing) -> dict[str, RoadChange]:
    """Return those that change most, if beyond their margins, which are of two samples and so are wide."""
    if not all(set(pairing.dates) <= set(run.manifest.traffic) for pair in pairing.pairs for run in pair):
        return {}
    base, other = (
        pl.concat(_by_road(run, pairing.dates) for run in side).group_by("road", maintain_order=True).mean()
        for side in zip(*pairing.pairs, strict=True)
    )
    both = base.join(other, on="road", suffix="_other").select(
        "road",
        "vehicles",
        "vehicles_other",
        change=pl.col("vehicles_other") - pl.col("vehicles"),
        margin=((pl.col("margin") ** 2 + pl.col("margin_other") ** 2) / len(pairing.pairs)).sqrt(),
        minutes=pl.concat_list("minutes", "minutes_other"),
    )
    most = (
        both.filter(pl.col("change").abs() > pl.col("margin") + 1)
        .sort(-pl.col("change").abs().round(3), "road")
        .head(_MOST_ROADS)
    )
    return {road: RoadChange(Difference(*flows), tuple(minutes)) for road, *flows, minutes in most.rows()}


def screenline_changes(pairing: Pairing) -> dict[str, Difference]:
    """Return the vehicles a day across each screenline that both runs of the first pair have."""
    days = len(pairing.dates)
    base, other = (
        run.table("screenlines", *pairing.dates)
        .group_by("screenline", maintain_order=True)
        .agg(pl.col("vehicles").sum() / days, (pl.col("margin") ** 2).sum() / days)
        for run in pairing.pairs[0]
    )
    both = base.join(other, on="screenline", maintain_order="left").rows()
    return {
        name: Difference(was, now, now - was, (square + more) ** 0.5) for name, was, square, now, more in both
    }


def _by_road(run: Run, dates: Sequence[dt.date]) -> pl.DataFrame:
    """The same people drive on every day and along the whole road, so neither narrows the margin."""
    links = run.scan("links").filter(pl.col("class").is_in(MAIN_ROADS), pl.col("capacity") > 0)
    links = links.select(
        "link_id", "length_m", road=pl.concat_str("name", "ref", separator=", ", ignore_nulls=True)
    )
    daily = run.scan("traffic", *dates).group_by("link_id").agg(
        pl.col("vehicles").sum() / len(dates),
        ((pl.col("margin") ** 2).sum() / len(dates)).sqrt(),
        (pl.col("seconds") * pl.col("vehicles")).sum() / len(dates),
    )  # fmt: skip
    joined = links.join(daily, on="link_id", how="left", maintain_order="left").fill_null(0).collect()
    metres, driven_km = pl.col("length_m"), (pl.col("vehicles") * pl.col("length_m")).sum() / 1000
    return (
        joined.filter(pl.col("road") != "", metres.sum().over("road") >= _SHORTEST_M)
        .group_by("road", maintain_order=True)
        .agg(
            (pl.col("vehicles", "margin") * metres).sum() / metres.sum(),
            minutes=pl.when(driven_km > 0).then(pl.col("seconds").sum() / MINUTE_S / driven_km),
        )
    )
