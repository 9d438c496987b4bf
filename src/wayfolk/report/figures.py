"""The charts of one run."""

import re
from collections import Counter
from itertools import islice, pairwise
from typing import Any

import numpy as np
import polars as pl

from wayfolk.core.clock import DAY_END_S, DAY_S, DAY_START_S, DayType, day_type, hhmm
from wayfolk.core.modes import Mode
from wayfolk.evaluation.adaptation import measures_by_day
from wayfolk.evaluation.diaries import run_diaries
from wayfolk.people.survey.aggregates import SLOT_S, Aggregates
from wayfolk.report import charts
from wayfolk.report.basis import DECIDERS, survey_of
from wayfolk.report.charts import Chart
from wayfolk.report.map.loads import rides_a_day
from wayfolk.runs.run import Run

_DIARIES, _PERSON_DAYS = 6000, 60_000
_LENGTHS_KM = (0.5, 1, 2, 5, 10, 20)
_LINES, _WORDS = 12, 15
_USE_COLOURS = (charts.BLUE, charts.ORANGE, charts.PINK, charts.GREEN, charts.SKY, charts.YELLOW, charts.RED)
_PLAIN_WORDS = (
    "and are because but chose for from has have her his its less more most next not one sam such than that "
    "the this was what with would you"
)


def beside_the_survey(
    run: Run, summary: dict[str, Any], kind: DayType, observed: Aggregates | None
) -> dict[str, Chart]:
    """A survey is of residents on one type of day. Times and lengths rest on a sample of a large run's."""
    who = run.sampled(max(_DIARIES // len(run.dates), 100))
    residents = run_diaries(run, who).only(pl.col("day_type") == kind).only(pl.col("resident"))
    if residents.trips.is_empty():
        return {}
    sides = {"here": Aggregates.of(residents)} | ({"survey": observed} if observed else {})
    names = {"here": "Simulated residents", "survey": survey_of(run)}
    clock = [hhmm(at_s % DAY_S) for at_s in range(DAY_START_S, DAY_END_S, SLOT_S)]
    bands = [f"{low} to {high} km" for low, high in pairwise((0, *_LENGTHS_KM))]
    lengths = {
        names[side]: 100 * np.diff([0, *np.interp(1000 * np.array(_LENGTHS_KM), it.values, it.shares), 1])
        for side, its in sides.items()
        if (it := its.trip_length_m)
    }
    figures = {
        "modes": _modes(run, summary, kind, observed),
        "lengths": charts.bars([*bands, f"over {_LENGTHS_KM[-1]} km"], lengths, "% of trips"),
    }
    for side, its in sides.items():
        away = {name: 100 * np.array(shares) for name, shares in its.presence.items() if name != "residence"}
        figures[f"time_{side}"] = charts.shares(clock, away, "% of people", colours=_USE_COLOURS)
    return figures


def is_like_a_survey(run: Run, summary: dict[str, Any]) -> bool:
    """Say whether its totals are of residents alone, on one type of day."""
    return len(set(map(day_type, run.dates))) == 1 and summary["roles"].keys() == {"resident"}


def _modes(run: Run, summary: dict[str, Any], kind: DayType, observed: Aggregates | None) -> Chart:
    """The first bars are the shares that every other page gives."""
    sides = {"Simulated": {mode: it["share"] for mode, it in summary["modes"].items()}}
    dates = [date for date in run.dates if day_type(date) == kind]
    if not is_like_a_survey(run, summary):
        residents = run.scan("people").filter("resident").select("person_id")
        modes = run.scan("trips", *dates).join(residents, on="person_id").select("mode").collect()["mode"]
        sides[f"Simulated residents on a {kind}"] = dict(modes.value_counts(normalize=True).rows())
    colours = [*(charts.BLUE, charts.SKY)[: len(sides)], charts.GREY]
    sides |= {survey_of(run): observed.modes["all"]} if observed else {}
    shares = {name: [100 * its.get(mode, 0.0) for mode in Mode.labels()] for name, its in sides.items()}
    return charts.bars(Mode.labels(), shares, "% of trips", colours=colours)


def line_loads(run: Run) -> dict[str, Chart]:
    rides = dict(islice(rides_a_day([run], run.dates).items(), _LINES))
    return (
        {"loads": charts.bars(list(rides), {"rides": map(round, rides.values())}, "rides a day")}
        if rides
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
    return {
        "deciders": charts.bars(
            [DECIDERS.get(it, it) for it in counts], {"decisions": counts.values()}, "decisions"
        )
    }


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
    return next(iter(by_day.values()))["about"], charts.offers(
        [f"{day['date']:%a %d %b}" for day in days], dict(zip(options, cells, strict=True))
    )
