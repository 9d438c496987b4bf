"""Set what people did in a situation beside the evidence that sized it."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from wayfolk.core.modes import Mode
from wayfolk.evidence.grounds import Grounds
from wayfolk.evidence.library import AT_HOME, PURPOSES, Finding
from wayfolk.runs.run import Run


@dataclass(frozen=True)
class Outcome:
    finding: Finding
    trips: float
    """A day, by those whom the people stand for. For `at_home`, it counts people."""
    at_low: float
    at_high: float
    """The same, scaled to either end of the finding's spread."""
    simulated: float | None
    """The ratio to a base run, which is the finding's counterpart if the situation is all that differs."""


@dataclass(frozen=True)
class Sized:
    situation: str
    source: str
    share: float
    dates: list[dt.date]
    outcomes: list[Outcome]

    def __str__(self) -> str:
        days = f"{len(self.dates)} days from " * (len(self.dates) > 1) + str(self.dates[0])
        whom = f", for {self.share:.0%} of people" * (self.share < 1)
        return f"{self.situation}, from {self.source}: {days}{whom}"


def sized_in(run: Run, base: Run | None = None, dates: Sequence[dt.date] = ()) -> list[Sized]:
    """With a base, leave out the situations that it has too."""
    shared = {(it.situation, date) for it in (base.manifest.grounds if base else ()) for date in it.dates}
    each = (
        (
            it,
            [date for date in it.dates if (it.situation, date) not in shared and date in (dates or it.dates)],
        )
        for it in run.manifest.grounds
    )
    return [_sized(grounds, its, run, base) for grounds, its in each if its]


def totals_of(run: Run, dates: Sequence[dt.date]) -> dict[str, float]:
    """Count each outcome of the evidence library, for one day on average."""
    goal, travellers = pl.col("to_activity"), pl.struct("person_id", "date").n_unique()
    counts = run.scan("trips", *dates).select(
        *((pl.col("mode") == mode).sum().alias(mode) for mode in Mode.labels()),
        *(goal.is_in([it.label for it in its]).sum().alias(name) for name, its in PURPOSES.items()),
        (run.people * len(dates) - travellers).alias(AT_HOME),
    )
    return {name: it * run.weight / len(dates) for name, it in counts.collect().row(0, named=True).items()}


def _sized(grounds: Grounds, dates: list[dt.date], run: Run, base: Run | None) -> Sized:
    totals, usual = totals_of(run, dates), totals_of(base, dates) if base else {}

    def outcome(it: Finding) -> Outcome:
        ends = {"low": it.low, "middle": it.ratio, "high": it.high}
        of_all = {end: (1 - grounds.share) + grounds.share * ratio for end, ratio in ends.items()}
        trips, before = totals[it.outcome], usual.get(it.outcome)
        low, high = (trips * of_all[end] / of_all[run.study.evidence.end] for end in ("low", "high"))
        return Outcome(it, trips, low, high, trips / before if before else None)

    return Sized(
        grounds.situation, grounds.source, grounds.share, dates, list(map(outcome, grounds.findings))
    )
