"""An experiment's tables, from its whole rounds alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from wayfolk.core.clock import count_of
from wayfolk.evaluation.intervals import is_beyond, jackknife_margin
from wayfolk.experiments.budget import Spent
from wayfolk.experiments.designs import Arm
from wayfolk.experiments.measures import DAILY, MEASURES, Outcome, least_margin, measure
from wayfolk.experiments.record import Round
from wayfolk.experiments.setup import Setup

_SCHEMA = (
    dict.fromkeys(("arm", "measure", "against"), pl.String)
    | dict.fromkeys(("value", "margin", "change", "change_margin"), pl.Float64)
    | dict.fromkeys(("days", "seeds"), pl.Int64)
)


@dataclass(frozen=True)
class Results:
    name: str
    about: str
    table: pl.DataFrame
    """A row for each arm and measure. Margins are those of 95% intervals, and null with one seed."""
    by_day: pl.DataFrame
    notes: list[str]
    spent: Spent

    @property
    def columns(self) -> dict[str, list[str]]:
        """Return the table in words, by heading. A star marks a change that lies outside its interval."""
        days = dict(self.table.select("arm", "days").rows())
        cells = {(row["measure"], row["arm"]): _in_words(row) for row in self.table.iter_rows(named=True)}
        return {"": list(days), "Days": [f"{count:,}" for count in days.values()]} | {
            it.label: [cells.get((name, arm), "-") for arm in days]
            for name, it in MEASURES.items()
            if name in self.table["measure"]
        }


class _Figures:
    """An arm's measures: over all its trials, and without each in turn."""

    def __init__(self, setup: Setup, arm: Arm, rounds: Sequence[Round]) -> None:
        wanted = [name for name in setup.design.measures if name != "seconds" or not arm.is_given]
        self.outcomes = outcomes = [
            Outcome.of(its.trials[arm.name], setup.diaries_of(arm, number), setup.run_of(arm, number))
            for number, its in enumerate(rounds)
        ]
        self.values = measure(outcomes, setup.target, wanted)
        others = (outcomes[:n] + outcomes[n + 1 :] for n in range(len(outcomes)))
        self._less_one = [measure(its, setup.target, wanted) for its in others if its]

    def margin(self, name: str, control: "_Figures | None" = None) -> float | None:
        """Return the margin of a measure, or of its change from a control with the same seeds."""
        ours = [its.get(name) for its in self._less_one]
        if control:
            theirs = (its.get(name) for its in control._less_one)
            ours = [None if a is None or b is None else a - b for a, b in zip(ours, theirs, strict=True)]
        margin = jackknife_margin(ours)
        return None if margin is None else max(margin, least_margin(self.outcomes, name))


def results_of(setup: Setup, rounds: Sequence[Round], spent: Spent) -> Results:
    arms, figures, rows, daily = setup.design.arms, dict[str | None, _Figures](), [], []
    for arm in arms:
        setup.progress("Scoring", len(figures), len(arms))
        figures[arm.name] = ours = _Figures(setup, arm, rounds)
        size = {"days": sum(it.diaries.persons.height for it in ours.outcomes), "seeds": len(rounds)}
        for name, value in ours.values.items():
            row = {"arm": arm.name, "measure": name, "value": value, "margin": ours.margin(name)}
            if (control := figures.get(arm.against)) and name in control.values:
                row |= {"against": arm.against, "change": value - control.values[name]}
                row["change_margin"] = ours.margin(name, control)
            rows.append(row | size)
        daily += [
            it.by_day.with_columns(arm=pl.lit(arm.name)) for it in ours.outcomes if it.by_day is not None
        ]
    setup.progress("Scoring", len(arms), len(arms))
    by_day = pl.concat(daily).group_by("arm", "day", maintain_order=True).agg(pl.col(DAILY).mean())
    notes = [*_notes(setup, len(rounds)), *filter(None, [rounds[0].judge_standing]), *setup.design.notes]
    return Results(setup.design.name, setup.design.about, pl.DataFrame(rows, _SCHEMA), by_day, notes, spent)


def _in_words(row: dict[str, Any]) -> str:
    digits = MEASURES[row["measure"]].digits
    margin = "" if row["margin"] is None else f" ± {row['margin']:,.{digits}f}"
    is_clear = row["change_margin"] is not None and is_beyond(row["change"], row["change_margin"])
    return f"{row['value']:,.{digits}f}{margin}{'*' * is_clear}"


def _notes(setup: Setup, seeds: int) -> Iterator[str]:
    study, design = setup.study, setup.design
    size = f"{study.people:,} people for {count_of(study.days, 'day')}"
    yield f"Each arm has {count_of(seeds, 'seed')}, with {size} in each."
    if seeds == 1:
        yield "One seed gives no interval. Raise --seeds, and the same command carries on."
    else:
        yield "Intervals are 95%, by leaving out each seed in turn."
    if seeds > 1 and (controls := dict.fromkeys(repr(arm.against) for arm in design.arms if arm.against)):
        yield f"A star marks a clear change from {' or '.join(controls)}. Chance gives one in twenty a star."
    if "mean_ks" in design.measures:
        when = "as they were planned, before any repair" if design.before_repair else "as they were lived"
        yield f"Residents' weekdays are scored {when}, against {setup.target.name}."
        yield "Few days score badly by chance alone, so compare only arms with about as many."
    if setup.unreliable:
        yield f"In each seed, the line that rules most prefer has {setup.unreliable:g} times its delays."
    if setup.judge:
        yield f"Any marks are model-judged, by {setup.judge.model}, which was not told whose work it saw."
