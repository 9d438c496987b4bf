"""The record of what was decided, and of what had to be repaired."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.arrays import Batch, Floats, Ints, Keys, group_offsets
from wayfolk.planning.choices import ChoiceSet, Decision, LinesTaken, Offers
from wayfolk.planning.habits import Lessons
from wayfolk.planning.schedules import Repairs
from wayfolk.planning.written import PlanEntry
from wayfolk.runs.compressed import Compressed


@dataclass(frozen=True)
class Stage:
    stage: str
    by: str
    """Who produced it: "code" or "model"."""
    text: str


@dataclass(frozen=True)
class Account:
    reason: str
    reason_by: str
    stages: list[Stage]
    recalled: list[str]
    verdicts: list[str]
    known: list[str]
    thoughts: list[str] = field(default_factory=list)
    """What the model wrote before the choice, from which the shifts were read."""


@dataclass(frozen=True)
class Record:
    """Steps only add to it. It holds only tables and arrays, so a part can come from another machine."""

    decisions: list[Compressed] = field(default_factory=list)
    lessons: list[Lessons] = field(default_factory=list)
    repairs: list[Repairs] = field(default_factory=list)
    tool_calls: list[tuple[int, int, str, str, str]] = field(default_factory=list)
    written: list[tuple[int, list[PlanEntry]]] = field(default_factory=list)
    """The plan of each person who handed one in, before any repair."""

    def add(self, other: "Record") -> None:
        for name, entries in vars(other).items():
            getattr(self, name).extend(entries)


@dataclass(frozen=True)
class _Made(Batch):
    person: Ints
    kind: Ints
    taken: Ints
    """This and the next count within the choice's own offers."""
    unshifted: Ints
    logsum: Floats
    trips: Keys


class DecisionLog:
    def __init__(self) -> None:
        self._count = 0
        self._parts: list[tuple[_Made, pl.Series, pl.Series, Offers, pl.Series, Floats, Floats]] = []
        self._accounts: dict[int, Account] = {}
        self._lines = [LinesTaken(np.zeros(0, dtype=np.int64), np.zeros(0, dtype=np.uint64))]

    def add(
        self,
        choices: ChoiceSet,
        logsum: Floats,
        shift: Floats,
        chance: Floats,
        taken: Ints,
        unshifted: Ints,
        by: pl.Series,
        accounts: dict[int, Account],
    ) -> None:
        """`unshifted` is what no shift would have given. A choice whose `by` is null is left out."""
        first = group_offsets(choices.offers.choice, len(choices))[:-1]
        trips = choices.key if choices.trips is None else choices.trips.sum(axis=1)
        kind = np.full(len(choices), choices.kind.value)
        made = _Made(choices.person, kind, taken - first, unshifted - first, logsum, trips)
        offers = replace(choices.offers, choice=choices.offers.choice + self._count)
        self._parts.append((made, choices.about, by, offers, choices.labels, shift, chance))
        self._accounts |= {self._count + n: account for n, account in accounts.items()}
        if choices.lines:
            self._lines.append(replace(choices.lines, group=choices.lines.group + self._count))
        self._count += len(choices)

    def tables(self, timetable: Timetable) -> list[Compressed]:
        """Return one table of the decisions in the order they were made, or none if there were none."""
        if not self._parts:
            return []
        batches, about, by, offered, labels, shift, chance = zip(*self._parts, strict=True)
        made, offers = _Made.concat(batches), Offers.concat(offered)

        measures = {
            "probabilities": np.concatenate(chance),
            "shifts": np.concatenate(shift),
            "minutes": offers.minutes,
            "prices": offers.price,
            "distances_m": offers.distance_m,
        }
        options = (
            pl.DataFrame({"choice": offers.choice, "options": pl.concat(labels), **measures})
            .with_columns(pl.col(*measures).cast(pl.Float32).fill_nan(None))
            .group_by("choice", maintain_order=True)
            .all()
        )
        for more in (_as_table(self._accounts), _named(LinesTaken.concat(self._lines), timetable)):
            options = options.join(more, on="choice", how="left", maintain_order="left")
        table = options.select(
            pl.Series("person_id", made.person + 1),
            Decision.spell(made.kind).alias("kind"),
            pl.concat(about).alias("about"),
            "options",
            pl.col("options").list.get(pl.lit(made.taken)).alias("chosen"),
            pl.Series("chosen_index", made.taken),
            *measures,
            "lines",
            pl.concat(by).alias("decided_by"),
            pl.Series("logsum", made.logsum, dtype=pl.Float32),
            pl.Series("decision_key", made.trips.view(np.int64)),
            "reason",
            "reason_by",
            "stages",
            pl.col("recalled").fill_null([]),
            "verdicts",
            pl.col("known").fill_null([]),
            pl.col("thoughts").fill_null([]),
            pl.Series("unshifted_index", made.unshifted),
        )
        return [Compressed.of(table.drop_nulls("decided_by"))]


def _as_table(accounts: dict[int, Account]) -> pl.DataFrame:
    """Lists go in as long tables. Polars reads nested ones so slowly that a server would be left waiting."""

    def long(rows: list[tuple[object, ...]], *texts: str) -> pl.DataFrame:
        return pl.DataFrame(rows, {"choice": pl.Int64, **dict.fromkeys(texts, pl.String)}, orient="row")

    each = accounts.items()
    table = long([(n, it.reason, it.reason_by) for n, it in each], "reason", "reason_by")
    stages = long(
        [(n, one.stage, one.by, one.text) for n, it in each for one in it.stages], "stage", "by", "text"
    )
    lists = {"stages": stages.select("choice", stages=pl.struct("stage", "by", "text"))} | {
        name: long([(n, text) for n, it in each for text in getattr(it, name)], name)
        for name in ("recalled", "verdicts", "known", "thoughts")
    }
    for name, items in lists.items():
        table = table.join(items.group_by("choice").all(), on="choice", how="left")
        table = table.with_columns(pl.col(name).fill_null([]))
    return table


def _named(lines: LinesTaken, timetable: Timetable) -> pl.DataFrame:
    names = pl.DataFrame({"line": timetable.route_identity, "lines": timetable.line_names}).unique()
    taken = pl.DataFrame({"choice": lines.group, "line": lines.line}).unique().join(names, on="line")
    return taken.group_by("choice").agg(pl.col("lines").sort())
