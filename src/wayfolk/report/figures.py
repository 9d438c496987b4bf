"""The charts of one run."""

import re
from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from wayfolk.core.clock import DAY_END_S, DAY_START_S, hhmm
from wayfolk.core.modes import Mode
from wayfolk.evaluation.adaptation import measures_by_day
from wayfolk.evaluation.diaries import run_diaries
from wayfolk.people.classes import DayType
from wayfolk.people.survey.aggregates import SLOT_S, Aggregates
from wayfolk.report import charts
from wayfolk.report.charts import Chart
from wayfolk.runs.run import Run

_DIARIES, _PERSON_DAYS = 6000, 60_000
_LENGTHS_KM = (0.5, 1, 2, 5, 10, 20)
_LINES, _WORDS = 12, 15
_USE_COLOURS = (charts.BLUE, charts.ORANGE, charts.PINK, charts.GREEN, charts.SKY, charts.YELLOW, charts.RED)
_PLAIN_WORDS = (
    "and are because but chose for from has have her his its less more most next not one sam such than that "
    "the this was what with would you"
)


def beside_the_survey(run: Run, kind: DayType, observed: Aggregates | None) -> dict[str, Chart]:
    diaries = run_diaries(run, run.sampled(max(_DIARIES // len(run.dates), 100))).only(
        pl.col("day_type") == kind
    )
    residents = diaries.only(pl.col("resident"))
    if residents.trips.is_empty():
        return {}
    sides = {"here": Aggregates.of(residents)} | ({"survey": observed} if observed else {})
    clock = [hhmm(at_s) for at_s in range(DAY_START_S, DAY_END_S, SLOT_S)]
    bands = [f"{low} to {high} km" for low, high in zip((0, *_LENGTHS_KM), _LENGTHS_KM, strict=False)] + [
        f"over {_LENGTHS_KM[-1]} km"
    ]
    figures = {
        "modes": charts.bars(
            Mode.labels(),
            {
                side: [100 * its.modes["all"].get(mode, 0.0) for mode in Mode.labels()]
                for side, its in sides.items()
            },
            "% of trips",
        ),
        "lengths": charts.bars(
            bands,
            {
                side: 100
                * np.diff([0, *np.interp(1000 * np.array(_LENGTHS_KM), curve.values, curve.shares), 1])
                for side, its in sides.items()
                if (curve := its.trip_length_m)
            },
            "% of trips",
        ),
    }
    for side, its in sides.items():
        away = {name: 100 * np.array(shares) for name, shares in its.presence.items() if name != "residence"}
        figures[f"time_{side}"] = chart = charts.lines(
            clock, away, "% of people", colours=_USE_COLOURS, mode="none", stackgroup="all"
        )
        for trace in chart["data"]:
            trace["fillcolor"] = trace["line"]["color"]
        chart["layout"] |= {"height": 340}
        chart["layout"]["yaxis"] |= {"range": [0, 100]}
    return figures


def line_loads(run: Run) -> dict[str, Chart]:
    rides = (
        run.scan("legs")
        .drop_nulls("line")
        .group_by("line")
        .len()
        .sort("len", "line", descending=True)
        .head(_LINES)
        .collect()
    )
    return (
        {
            "loads": charts.bars(
                rides["line"].to_list(), {"rides": rides["len"] * run.weight / len(run.dates)}, "rides a day"
            )
        }
        if rides.height
        else {}
    )


def day_by_day(run: Run) -> dict[str, Chart]:
    days = measures_by_day(run, run.sampled(max(_PERSON_DAYS // len(run.dates), 500)))
    dates = [f"{date:%a %d %b}" for date in run.dates]
    wanted = {
        "change_rate": ({"everyone": "change_rate"}, "share of trips"),
        "options": ({"options": "options_offered"}, "routes"),
        "lateness": (
            {"late or early": "arrival_late_time", "late": "lateness", "late at set times": "fixed_lateness"},
            "minutes a trip",
        ),
        "tokens": ({"tokens": "tokens"}, "tokens"),
        "seconds": ({"seconds": "model_seconds"}, "seconds"),
    }
    return {
        name: charts.lines(dates, {label: days[column] for label, column in series.items()}, unit)
        for name, (series, unit) in wanted.items()
        if len(dates) > 1 and days[next(iter(series.values()))].sum()
    }


def words_in_reasons(run: Run) -> dict[str, Chart]:
    reasons = run.scan("decisions").select("reason").drop_nulls().head(20_000).collect()["reason"]
    words = Counter(re.findall(r"[^\W\d_]{3,}", " ".join(reasons).lower()))
    common = [pair for pair in words.most_common() if pair[0] not in _PLAIN_WORDS.split()][:_WORDS]
    return (
        {
            "words": charts.bars(
                [word for word, _ in common], {"times": [count for _, count in common]}, "times"
            )
        }
        if common
        else {}
    )


def who_decided(summary: dict[str, Any]) -> dict[str, Chart]:
    counts = dict(sorted(summary["decided_by"].items(), key=lambda pair: -pair[1]))
    return {"deciders": charts.bars(list(counts), {"decisions": counts.values()}, "decisions")}


def regular_choice(days: list[dict[str, Any]]) -> tuple[str, Chart] | None:
    """Return what a person's most repeated choice of route, or else of mode, is about, and its chart."""
    made = [
        (n, it) for n, day in enumerate(days) for it in day["decisions"] if it["kind"] in ("route", "mode")
    ]
    repeats = Counter((it["kind"], it["decision_key"]) for _, it in made if len(it["options"]) > 1)
    if not repeats:
        return None
    _, key = max(repeats, key=lambda one: repeats[one] * (1.5 if one[0] == "route" else 1))
    by_day = {n: it for n, it in made if it["decision_key"] == key}
    options = list(dict.fromkeys(option for it in by_day.values() for option in it["options"]))
    cells = [
        [
            (option in by_day[n]["options"]) + (option == by_day[n]["chosen"]) if n in by_day else 0
            for n in range(len(days))
        ]
        for option in options
    ]
    return next(iter(by_day.values()))["about"], charts.grid(
        [f"{day['date']:%a %d %b}" for day in days], options, cells
    )
