"""What is measured on an arm, with its trials pooled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from wayfolk.evaluation import quality
from wayfolk.evaluation.adaptation import measures_by_day
from wayfolk.evaluation.diversity import diversity
from wayfolk.evaluation.evaluation import sample_of
from wayfolk.evaluation.scores import score
from wayfolk.evaluation.spatial import Presence, score_places
from wayfolk.experiments.record import Trial
from wayfolk.experiments.unreliable import choices_of
from wayfolk.people.survey.aggregates import Aggregates, day_slots
from wayfolk.people.survey.diaries import Survey
from wayfolk.runs.run import Run

_DIVERSITY_DAYS = 300


class Measure(NamedTuple):
    label: str
    digits: int
    meaning: str


MEASURES = {
    "valid": Measure("Valid, %", 0, "Plans that code did not have to repair."),
    "valid_at_once": Measure("At once, %", 0, "Agents' plans that were accepted at the first try."),
    "open_places": Measure(
        "Open places, %", 0, "Stops besides work and school whose place exists, suits them and is open."
    ),
    "valid_calls": Measure("Valid calls, %", 0, "Tool calls that met no error."),
    "calls": Measure("Tool calls", 1, "For each plan."),
    "mean_ks": Measure("Mean KS", 3, "Starts, ends and lengths of activities. Lower is better."),
    "chain_jsd": Measure("Chain JSD", 3, "In bits. Lower is better."),
    "trips": Measure("Trips a day", 2, "Of residents on weekdays."),
    "at_home": Measure("At home, %", 0, "Days with no trip. Such a plan is always valid."),
    "presence": Measure("Presence", 1, "Points off, on average over the day. Lower is better."),
    "trip_length_ks": Measure("Trip length KS", 3, "Lower is better."),
    "modes_by_distance": Measure("Mode gap", 1, "The worst in any band of distance, in points."),
    "judged_days": Measure("Days, judged", 1, "Model-judged, from 1 to 10."),
    "objective": Measure("Q_obj", 1, "Times and places, from 0 to 10."),
    "total": Measure("Q_total", 1, "From 0 to 10, and half model-judged."),
    "judged_reasoning": Measure("Reasoning, judged", 1, "Model-judged, from 1 to 10."),
    "diversity": Measure("Diversity", 1, "How well clusters of days separate, from 1 to 10."),
    "change_rate": Measure("Change rate", 3, "Trips made otherwise than last time."),
    "arrival_late_time": Measure("Off time, min", 1, "ArrivalLateTime, in which arriving early counts too."),
    "lateness": Measure("Late, min", 1, "For each trip."),
    "unreliable_line": Measure(
        "Unreliable line, %", 0, "Routes that took it, where one without it was on offer."
    ),
    "unreliable_rides": Measure("Rides on it", 2, "For each person-day."),
    "fallbacks": Measure("Fallbacks, %", 1, "Decisions for which the model gave no answer."),
    "prompt_tokens": Measure("Prompt tokens", 0, "For each person-day."),
    "output_tokens": Measure("Output tokens", 0, "For each person-day."),
    "seconds": Measure("Seconds", 3, "On the clock for each person-day, with any setting up and fitting."),
    "reply_seconds": Measure("Reply, s", 2, "For each request."),
    "peak_mb": Measure("Peak MB", 0, "Of this process. A server's own memory cannot be seen."),
}
DAILY = ("change_rate", "arrival_late_time", "lateness", "tokens", "model_seconds")


@dataclass(frozen=True)
class Target:
    """What days are scored against."""

    name: str
    aggregates: Aggregates
    points: Presence | None = None


@dataclass(frozen=True)
class Outcome:
    diaries: Survey
    ratios: dict[str, tuple[float, float]]
    """A top and a bottom, which are summed over trials."""
    by_day: pl.DataFrame | None

    @classmethod
    def of(cls, trial: Trial, diaries: Survey, run: Run | None) -> "Outcome":
        days = run.manifest.counts["person_days"] if run else diaries.persons.height
        ratios: dict[str, tuple[float, float]] = {
            name: (sum(its), len(its)) for name, its in trial.marks.items()
        }
        ratios["seconds"] = trial.seconds, days
        scored = diaries.persons.height
        ratios["at_home"] = 100 * (scored - diaries.trips["person_id"].n_unique()), scored
        if not run:
            return cls(diaries, ratios, None)
        by_day = measures_by_day(run).with_columns(pl.col("tokens", "model_seconds") / run.people)
        ratios |= {name: (float(by_day[name].sum()), by_day[name].count()) for name in DAILY[:3]}
        ratios |= _ratios_of(run) | {"peak_mb": (trial.peak_mb, 1)}
        return cls(diaries, ratios, by_day.select(pl.col(DAILY).cast(pl.Float64)).with_row_index("day", 1))


def measure(outcomes: Sequence[Outcome], target: Target, wanted: Sequence[str]) -> dict[str, float]:
    """A measure that has nothing to go on is absent."""
    found = {}
    for name in wanted:
        pairs = [outcome.ratios.get(name, (0, 0)) for outcome in outcomes]
        if bottom := sum(bottom for _, bottom in pairs):
            found[name] = sum(top for top, _ in pairs) / bottom
    diaries = Survey.pooled([outcome.diaries for outcome in outcomes])
    if diaries.persons.height and "mean_ks" in wanted:
        days = Aggregates.of(diaries)
        found |= score(days, target.aggregates) | {"trips": days.trips_per_day}
        if "diversity" in wanted and (spread := diversity(day_slots(sample_of(diaries, _DIVERSITY_DAYS)))):
            found["diversity"] = spread.score
        away = Presence.of_diaries(diaries).only(pl.col("activity") != "home")
        if target.points and away.table.height and "mean_ks" in found:
            found["objective"] = quality.objective_quality(
                score_places(away, target.points)["spatial_js"], found["mean_ks"]
            )
            if "judged_days" in found:
                found["total"] = quality.total_quality(found["judged_days"], found["objective"])
    return {name: float(found[name]) for name in wanted if name in found}


def least_margin(outcomes: Sequence[Outcome], name: str) -> float:
    """A share that was 0 or 100% with every seed is still not certain: the rule of three bounds it."""
    count = sum(outcome.ratios.get(name, (0, 0))[1] for outcome in outcomes)
    return min(300 / count, 100) if count and "%" in MEASURES[name].label else 0.0


def _open_places(run: Run) -> tuple[int, int]:
    """Of a plan that failed altogether, no stop was of any use."""
    day = ["person_id", "date"]
    stops = run.table("plans").filter(~pl.col("activity").is_in(["home", "work", "education"]))
    faults = run.table("faults").filter(pl.col("fault").is_in(["closed", "wrong_place"]))
    failed = run.table("decisions").filter(kind="plan", decided_by="fallback")
    sound = (
        stops.drop_nulls("place_id")
        .join(faults, on=[*day, "activity"], how="anti")
        .join(failed, on=day, how="anti")
    )
    return 100 * sound.height, stops.height


def _ratios_of(run: Run) -> dict[str, tuple[float, float]]:
    counts, usage = run.manifest.counts, run.manifest.model_usage
    days, plans, accepted, calls = (
        counts[name] for name in ("person_days", "plans", "plans_accepted", "tool_calls")
    )
    ratios: dict[str, tuple[float, float]] = {}
    for trouble in run.study.world.troubles[-1:]:
        taken, offered = choices_of(run, trouble.line)
        rides = run.scan("legs").filter(line=trouble.line).collect().height
        ratios = {"unreliable_line": (100 * taken, offered), "unreliable_rides": (rides, days)}
    return ratios | {
        "valid": (100 * (accepted if plans else days - counts["repaired_days"]), days),
        "valid_at_once": (100 * (accepted - counts["plans_corrected"]), plans),
        "open_places": _open_places(run) if plans else (0, 0),
        "valid_calls": (100 * (calls - counts["tool_errors"]), calls),
        "calls": (calls, plans),
        "fallbacks": (100 * counts["fallback_decisions"], counts["decisions"]),
        "prompt_tokens": (usage["prompt_tokens"], days),
        "output_tokens": (usage["output_tokens"], days),
        "reply_seconds": (usage["seconds"], usage["requests"]),
    }
