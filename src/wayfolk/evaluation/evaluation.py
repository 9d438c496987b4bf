"""Score days against whatever was observed, beside the noise floor and the baselines."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl

from wayfolk.core import keyed
from wayfolk.evaluation import quality
from wayfolk.evaluation.base_year import Check
from wayfolk.evaluation.diaries import run_diaries
from wayfolk.evaluation.diversity import Diversity, diversity
from wayfolk.evaluation.exhibits import reasoning_in_words
from wayfolk.evaluation.judge import Judge
from wayfolk.evaluation.markov import markov_days
from wayfolk.evaluation.scores import Scores, noise_floor, score
from wayfolk.evaluation.spatial import Presence, score_places
from wayfolk.people.survey.aggregates import Aggregates, Observed, day_slots
from wayfolk.people.survey.diaries import Survey
from wayfolk.runs.run import Run

HEADLINES = {
    "mean_ks": ("Times of activities, mean KS", "a survey"),
    "chain_jsd": ("Chains, JSD in bits", "a survey"),
    "trips_per_day": ("Trips a day, % off", "a survey"),
    "presence": ("Presence curves, points off", "a survey"),
    "trip_length_ks": ("Trip lengths, KS", "distances on both sides"),
    "modes_by_distance": ("Modes by distance, worst gap in points", "distances on both sides"),
    "gyration_ks": ("Radius of gyration, KS", "a survey with coordinates"),
    "spatial_js": ("Places all day, JS in nats", "--points, or a survey with coordinates"),
    "spatial_js_by_period": (
        "Places by period, JS in nats",
        "--points with hours, or a survey with coordinates",
    ),
    "presence_js": (
        "People in the area by hour, JS in nats",
        "--points with hours, or a survey with coordinates",
    ),
}
"""The label of each, and what it needs."""

_DIVERSITY_DAYS = 1000
_WARP_SLOTS = 4


@dataclass(frozen=True)
class Days:
    """Days to be scored."""

    diaries: Survey
    presence: Presence
    reasoning: pl.DataFrame | None = None

    @classmethod
    def of_diaries(cls, diaries: Survey) -> Self:
        return cls(diaries, Presence.of_diaries(diaries))

    @classmethod
    def of_run(cls, run: Run) -> Self:
        reasoning = run.scan("decisions").select("stages").drop_nulls().collect()
        return cls(run_diaries(run), Presence.of_run(run), reasoning)

    def only(self, wanted: pl.Expr | pl.Series) -> Self:
        diaries = self.diaries.only(wanted)
        presence = self.presence.only(pl.col("person_id").is_in(diaries.persons["person_id"].implode()))
        return type(self)(diaries, presence, self.reasoning)

    @property
    def residents(self) -> Survey:
        """Surveys are of residents, whereas points and counts take in everyone."""
        return self.diaries.only(pl.col("resident")) if "resident" in self.diaries.persons else self.diaries


@dataclass(frozen=True)
class Reference:
    observed: Observed | None = None
    diaries: Survey | None = None
    points: Presence | None = None

    @property
    def presence(self) -> Presence | None:
        from_diaries = self.diaries and Presence.of_diaries(self.diaries)
        return self.points or (from_diaries if from_diaries and from_diaries.table.height else None)

    def our_presence(self, days: Days) -> Presence:
        return days.presence if self.points else Presence.of_diaries(days.residents)

    def score(self, days: Days) -> Scores:
        has_residents = days.residents.persons.height > 0
        scores = (
            score(Aggregates.of(days.residents), self.observed.aggregates)
            if self.observed and has_residents
            else {}
        )
        ours, theirs = self.our_presence(days), self.presence
        return scores | (score_places(ours, theirs) if theirs and ours.table.height else {})

    def floor(self, days: Days) -> Scores:
        floor: Scores = {}
        if self.observed:
            floor = noise_floor(
                self.observed.halves, self.observed.aggregates.days, max(days.residents.persons.height, 1)
            )
        if (theirs := self.presence) and (ours := self.our_presence(days).table.height):
            count = float(theirs.table["weight"].sum()) if self.points else theirs.table.height
            halves = theirs.halves()
            if all(half.table["weight"].sum() for half in halves):
                floor |= noise_floor(score_places(*halves), count, ours)
        return floor


@dataclass(frozen=True)
class Evaluation:
    """Lower is better for every score. One that is absent was not measured."""

    subject: str
    reference: str
    day_type: str
    days: int
    locally_validated: bool
    scores: Scores
    floor: Scores
    """What sampling alone would give, at these sample sizes."""
    baselines: dict[str, Scores]
    aggregates: dict[str, Aggregates]
    """Of the "subject" and the "observed" days, with their mode shares and presence curves."""
    diversity: dict[str, dict[str, float]]
    quality: dict[str, float]
    """From 0 to 10, higher being better, as trimmed means of batches. Most are model-judged."""
    by_day: dict[str, list[dict[str, Any]]]
    """For a run, the measures of adaptation on each date, for "everyone" and for the "panel"."""
    notes: list[str] = field(default_factory=list)
    base_year: list[Check] = field(default_factory=list)
    """How a run compares with the data in its study's `[observed]` section."""

    @property
    def not_measured(self) -> dict[str, str]:
        """Return what each headline score that is absent would need."""
        return {name: needs for name, (_, needs) in HEADLINES.items() if name not in self.scores}

    @property
    def no_better_than(self) -> dict[str, list[str]]:
        """For each baseline, list the headline scores that do not beat it by half the noise floor."""
        return {
            baseline: [
                name
                for name in HEADLINES
                if name in theirs
                and name in self.scores
                and self.scores[name] >= theirs[name] - self.floor.get(name, 0) / 2
            ]
            for baseline, theirs in self.baselines.items()
        }


def measure_diversity(days: Days, reference: Reference) -> dict[str, dict[str, float]]:
    sides = {"subject": days.residents}
    if reference.diaries:
        sides |= {"observed": reference.diaries, "markov": markov_days(reference.diaries, _DIVERSITY_DAYS)}
    count = min(_DIVERSITY_DAYS, *(side.persons.height for side in sides.values()))
    found = {}
    for name, side in sides.items() if count else ():
        sample = sample_of(side, count)
        slots = day_slots(sample)
        free, banded = diversity(slots), diversity(slots, band=_WARP_SLOTS)
        if isinstance(free, Diversity) and isinstance(banded, Diversity):
            found[name] = {
                "days": count,
                "score": free.score,
                "clusters": free.clusters,
                "silhouette": free.silhouette,
            }
            found[name] |= {"banded_score": banded.score, "chains": len(Aggregates.of(sample).chains)}
    return found


def measure_quality(days: Days, reference: Reference, judge: Judge | None, judged: int) -> dict[str, float]:
    """Each score is the trimmed mean of batches. The judge also marks observed days, as a scale."""
    batch = pl.Series(keyed.text_keys(days.diaries.persons["person_id"]) % np.uint64(quality.BATCHES))
    batches = [days.only(batch == number) for number in batch.unique().sort()]
    by_batch: dict[str, list[float]] = {"objective": [], "diversity": []}
    for part in batches:
        if reference.presence and {"spatial_js", "mean_ks"} <= (scores := reference.score(part)).keys():
            by_batch["objective"].append(quality.objective_quality(scores["spatial_js"], scores["mean_ks"]))
        if found := diversity(day_slots(sample_of(part.diaries, _DIVERSITY_DAYS // quality.BATCHES))):
            by_batch["diversity"].append(found.score)

    if judge and judge.can_tell:
        marked = {"judged_days": judge.mark_days(sample_of(days.diaries, judged))}
        if reference.diaries:
            marked["judged_observed_days"] = judge.mark_days(sample_of(reference.diaries, judged))
        if days.reasoning is not None and days.reasoning.height:
            marked["judged_reasoning"] = judge.mark_reasoning(reasoning_in_words(days.reasoning, judged))
        for name, by_dimension in marked.items():
            marks = {f"{name}/{dimension}": np.array(its) for dimension, its in by_dimension.items()}
            for label, its in (marks | {name: np.mean(list(marks.values()), axis=0)}).items():
                by_batch[label] = [
                    part.mean() for part in np.array_split(its, min(quality.BATCHES, len(its)))
                ]
    means = {name: quality.trimmed_mean(values) for name, values in by_batch.items() if values}
    if {"objective", "judged_days"} <= means.keys():
        means["total"] = quality.total_quality(means["judged_days"], means["objective"])
    return means


def sample_of(diaries: Survey, count: int) -> Survey:
    """Draw people by their weight, without replacement, and weigh them alike."""
    draws = keyed.gumbel(keyed.key(keyed.text_keys(diaries.persons["person_id"])))
    rank = pl.Series(np.log(diaries.persons["weight"].to_numpy()) + draws).rank("ordinal", descending=True)
    return diaries.only(rank <= count)
