"""What a change is worth to each person, in minutes of riding."""

import datetime as dt
import math

import polars as pl

from wayfolk.core.clock import MINUTE_S
from wayfolk.core.settings.changes import CloseRoad, FuelPrice, ParkingPrice, Toll
from wayfolk.runs.run import Run

GIVE_UP_MINUTES = 60.0
_RELIEVE = (CloseRoad, Toll, ParkingPrice, FuelPrice)


def gains(base: Run, other: Run, date: dt.date, *, give_up_minutes: float) -> pl.DataFrame:
    """Return `person_id`, `given_up` and `gain` for a date. A loss is negative.

    A tour that both runs have gains the change in its logsum. A trip that is planned alike in both also
    gains or loses the change in its delay. Other trips meet other luck, which is not the change's doing.
    An activity that is given up costs `give_up_minutes`, and no tour loses more, since it could be given up.
    Where tours do not match, longer travel is a loss, but shorter travel is no gain.

    The router seeks the quickest way, so a worse service can uncover one that is slower but pleasanter. That
    way was there before, so a worse service makes no tour better, and a better one makes none worse.
    """
    a_minute = max(-base.study.prior.utility_per_minute, 1e-9)

    def tours(run: Run) -> pl.LazyFrame:
        modes = run.scan("decisions", date).filter(kind="mode")
        return modes.select(
            "person_id", "decision_key", "logsum", nth=pl.int_range(pl.len()).over("decision_key")
        )

    def stays(run: Run) -> pl.LazyFrame:
        done = run.scan("activities", date).filter(pl.col("activity") != "home", ~pl.col("found_closed"))
        return done.group_by("person_id", "activity").agg(stays=pl.len().cast(pl.Int64))

    def trips(run: Run) -> pl.LazyFrame:
        return run.scan("trips", date).with_columns(took_s=pl.col("arrive_s") - pl.col("depart_s"))

    def travel(run: Run) -> pl.LazyFrame:
        return trips(run).group_by("person_id").agg(pl.col("took_s").sum())

    def more(column: str) -> pl.Expr:
        return pl.col(f"{column}_right").fill_null(0) - pl.col(column).fill_null(0)

    worth = (pl.col("logsum_right") - pl.col("logsum")).cast(pl.Float64) / a_minute
    by_tour = (
        tours(base)
        .join(tours(other), on=["person_id", "decision_key", "nth"], how="full", coalesce=True)
        .group_by("person_id")
        .agg(
            worth=worth.clip(*_bounds(base, other, date, give_up_minutes)).sum(),
            is_matched=worth.is_not_null().all(),
        )
    )
    by_stay = (
        stays(base)
        .join(stays(other), on=["person_id", "activity"], how="full", coalesce=True)
        .group_by("person_id")
        .agg(
            given_up=(-more("stays")).clip(lower_bound=0).sum(), added=more("stays").clip(lower_bound=0).sum()
        )
    )
    alike = trips(base).join(trips(other), on=["person_id", "to_activity", "route", "depart_s"])
    delays = alike.group_by("person_id").agg(delay_s=(more("took_s") - more("expected_s")).sum())
    everyone = base.scan("people").select("person_id")
    for part in (by_tour, by_stay, delays, travel(base), travel(other)):
        everyone = everyone.join(part, on="person_id", how="left", maintain_order="left")

    # One activity in the place of another is a swap, and not a loss.
    given_up = (pl.col("given_up") - pl.col("added")).clip(lower_bound=0).fill_null(0)
    matched = pl.col("worth") - pl.col("delay_s").fill_null(0) / MINUTE_S
    unmatched = pl.col("worth").fill_null(0) - (more("took_s") / MINUTE_S).clip(lower_bound=0) * (
        pl.col("added") == 0
    )
    gain = pl.when(pl.col("is_matched")).then(matched).otherwise(unmatched).fill_null(0)
    gain = pl.when(given_up > 0).then(pl.min_horizontal(gain, -give_up_minutes * given_up)).otherwise(gain)
    return everyone.select("person_id", given_up=given_up, gain=gain).collect()


def _bounds(base: Run, other: Run, date: dt.date, give_up_minutes: float) -> tuple[float, float]:
    before, after = ([it for it in run.study.changes if it.holds_on(date)] for run in (base, other))
    signs = {it.service_gained for it in after if it not in before} | {
        -it.service_gained for it in before if it not in after
    }
    # Traffic that is kept off one road relieves another.
    differing = (it for it in (*before, *after) if (it in before) != (it in after))
    if other.study.world.congestion and any(isinstance(it, _RELIEVE) for it in differing):
        signs = set()
    return 0 if signs == {1} else -give_up_minutes, 0 if signs == {-1} else math.inf
