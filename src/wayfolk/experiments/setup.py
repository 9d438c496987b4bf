"""An experiment that is ready to run, and where its trials are kept."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from wayfolk.core.errors import InputError, suggest
from wayfolk.core.files import cache_folder, sha256_of, writing
from wayfolk.core.parquet import require_whole, to_parquet
from wayfolk.core.progress import Progress
from wayfolk.core.settings.base import read_toml
from wayfolk.core.settings.study import Study, anchor_paths
from wayfolk.core.text import Reading
from wayfolk.evaluation.diaries import planned_diaries, run_diaries
from wayfolk.evaluation.spatial import Presence
from wayfolk.experiments import designs
from wayfolk.experiments.designs import Arm, Design
from wayfolk.experiments.measures import Target
from wayfolk.people.profile import load_profile
from wayfolk.people.survey.aggregates import Aggregates
from wayfolk.people.survey.diaries import Survey, read_survey
from wayfolk.people.survey.fit import fit_profile
from wayfolk.runs.run import Run

_TABLES = ("persons", "trips")


@dataclass(frozen=True)
class Setup:
    design: Design
    study: Study
    """It has the size of a trial, and the first seed."""
    target: Target
    out: Path
    threads: int
    progress: Progress
    inputs: list[Path] = field(default_factory=list)
    """Files besides the study's that may not change while the experiment goes on."""
    caps: dict[str, float] = field(default_factory=dict)
    judge: Study | None = None
    """Only its model, and how that is asked and priced, count."""
    judged: int = 0
    observed: Survey | None = None
    """The real days that the judge is tested on."""
    unreliable: float | None = None
    """The factor on the delays of one line."""

    def folder_of(self, arm: Arm, number: int) -> Path:
        """The arm's number keeps apart names that differ only in their signs."""
        name = f"{self.design.arms.index(arm) + 1:02d}-{re.sub(r'[^a-z0-9]+', '-', arm.name.lower())[:60]}"
        return self.out / "trials" / name / f"seed-{self.study.seed + number}"

    def run_of(self, arm: Arm, number: int) -> Run | None:
        return Run(self.folder_of(arm, number)) if isinstance(arm.source, Study) else None

    def keep_diaries(self, arm: Arm, number: int, diaries: Survey) -> None:
        for name in _TABLES:
            with writing(self.folder_of(arm, number) / f"{name}.parquet") as scratch:
                scratch.write_bytes(to_parquet(getattr(diaries, name)))

    def diaries_of(self, arm: Arm, number: int) -> Survey:
        """Return the days that are scored: residents' weekdays."""
        if run := self.run_of(arm, number):
            diaries = planned_diaries(run) if self.design.before_repair else run_diaries(run)
            return diaries.only(pl.col("resident") & (pl.col("day_type") == "weekday"))
        folder = self.folder_of(arm, number)
        for path in (paths := [folder / f"{name}.parquet" for name in _TABLES]):
            require_whole(path, remedy="Restore it, or run the experiment into a new folder.")
        return Survey(*(pl.read_parquet(path, glob=False) for path in paths))


SIZES = {"ablation": (50, 1), "models": (20, 5), "memory": (5, 20), "baselines": (2000, 1)}
"""People and days for each seed, unless others are asked for."""

_CAPS, _PRICES = ("calls", "tokens", "minutes", "money"), ("prompt_price", "output_price")
_ABOUT_A_MODEL = {"model", "base_url", "asking", "budget"}
_CHECK_SEEDS = 1_000_000
"""Added to the study's seed, so that the check's people are not those of a teacher's run."""


@dataclass(frozen=True)
class Request:
    """What the user asks of an experiment, besides its study."""

    models: Sequence[str] = ()
    people: int | None = None
    days: int | None = None
    survey: Path | None = None
    points: Path | None = None
    activitysim: Path | None = None
    judge: str | None = None
    judged: int = 0
    caps: dict[str, float] = field(default_factory=dict)
    arms: Sequence[str] = ()
    unreliable: float | None = None


def set_up(
    name: str, study: Study, request: Request, out: Path, *, threads: int, progress: Progress
) -> Setup:
    _check(name, request)
    caps = study.budget.model_dump(include=set(_CAPS), exclude_none=True) | request.caps
    study = study.changed(
        people=request.people or SIZES[name][0],
        days=request.days or SIZES[name][1],
        mind=study.mind if study.all_think or name == "baselines" else "guided",
        preset="survey" if name == "baselines" and not study.all_think else study.preset,
        panel=0,
        personas=study.personas or ("example" if name == "memory" and not request.people else None),
    )
    study, learnt, target = _held_out(study, request.survey, request.points)
    candidates = [_with_model(study, model) for model in request.models] or [study]
    judge = _with_model(study, request.judge) if request.judge else None
    unpriced = [
        it.model for it in (*candidates, judge) if it and it.base_url and it.budget.prompt_price is None
    ]
    if "money" in caps and unpriced:
        raise InputError(f"Money cannot be capped without the prices of {unpriced[0]}. Set them in [budget].")
    match name:
        case "ablation":
            design = designs.ablation(candidates[0], learnt)
        case "models":
            design = designs.models(study, candidates, learnt)
        case "memory":
            design = designs.memory(candidates[0])
        case _:
            assert learnt
            design = designs.baselines(candidates[0], learnt, request.activitysim, threads=threads)
    inputs = list(filter(None, (request.survey, request.points, request.activitysim)))
    judging = judge, request.judged, learnt
    design = design.only(request.arms)
    return Setup(design, study, target, out, threads, progress, inputs, caps, *judging, request.unreliable)


def set_up_check(
    study: Study, tuned: Path, request: Request, out: Path, *, threads: int, progress: Progress
) -> Setup:
    """Compare the study's model with its tuned self, on people that the training did not see."""
    size = {"people": request.people, "days": 1, "weekdays_only": True, "personas": None}
    study = study.changed(
        **size, mind="agent", panel=0, base_url=[], seed=(study.seed + _CHECK_SEEDS) % 2**62
    )
    study, learnt, target = _held_out(study, request.survey, None)
    return Setup(designs.tuning(study, tuned, learnt), study, target, out, threads, progress)


def _check(name: str, request: Request) -> None:
    if name not in SIZES:
        raise InputError(f"There is no experiment called {name!r}. {suggest(name, SIZES)}")
    if len(request.models) > 1 and name != "models":
        raise InputError("Only the experiment `models` takes more than one --model. Give one.")
    if request.activitysim and name != "baselines":
        raise InputError("Only the experiment `baselines` takes --activitysim. Leave it out.")
    if request.unreliable and name != "memory":
        raise InputError("Only the experiment `memory` takes --unreliable. Leave it out.")
    if name == "baselines" and not request.survey:
        raise InputError("The Markov chain and the LSTM learn from diaries. Give --survey.")
    if name == "memory" and (request.survey or request.points or request.judge):
        raise InputError(
            "The experiment `memory` scores no diaries. Leave out --survey, --points and --judge."
        )


def _with_model(study: Study, model: str) -> Study:
    """Take a model's name, or a TOML file that also gives its server, how it is asked and its prices."""
    if not model.lower().endswith(".toml"):
        return study.changed(model=model)
    settings = read_toml(path := Path(model), remedy="Check the path of --model.")
    prices = settings.get("budget", {})
    are_prices = isinstance(prices, dict) and prices.keys() <= set(_PRICES)
    if "model" not in settings or not settings.keys() <= _ABOUT_A_MODEL or not are_prices:
        raise InputError(
            f"{path} should describe one model. Give it model and, if need be, base_url, [asking] and the "
            "two prices of [budget]."
        )
    own: dict[str, Any] = {"base_url": []} | settings | {"budget": dict.fromkeys(_CAPS + _PRICES) | prices}
    try:
        return study.changed(**anchor_paths(own, path.parent))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _held_out(study: Study, survey: Path | None, points: Path | None) -> tuple[Study, Survey | None, Target]:
    """Return a study that knows only what may be learnt from, those weekdays, and what to score against."""
    reading = Reading(study.encoding)
    seen = Presence.read(points, reading) if points else None
    if seen and "lon" not in seen.table:
        raise InputError(f"{points} gives places by their ids. For an experiment, give lon and lat.")
    if not survey:
        if not (observed := load_profile(study.profile).observed.get("weekday")):
            raise InputError(f"The profile {study.profile} has no observed weekday. Give --survey.")
        return study, None, Target(f"the profile {study.profile}", observed.aggregates, seen)

    (learnt, held_out), name = read_survey(survey, reading).split(), survey.resolve().name
    profile = cache_folder("cities") / f"profile-{sha256_of(survey)[:16]}.json"
    fit_profile(learnt, name=name, credit=f"Four fifths of the survey {name}").write(profile)
    learnt, held_out = (part.only(pl.col("day_type") == "weekday") for part in (learnt, held_out))
    if learnt.trips.is_empty() or held_out.trips.is_empty():
        raise InputError(f"{survey} has too few weekday trips to hold a fifth out. Give another survey.")
    about = f"{held_out.persons.height:,} held-out days of {name}. The profile was fitted to the rest"
    return study.changed(profile=str(profile)), learnt, Target(about, Aggregates.of(held_out), seen)
