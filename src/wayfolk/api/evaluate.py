"""Gather the days, the reference and the baselines of an evaluation."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from wayfolk.api.models import open_asker, open_model, slots_at
from wayfolk.api.run import run as simulate
from wayfolk.city.city import load_city
from wayfolk.core.clock import DAY_TYPES, DayType
from wayfolk.core.errors import InputError, suggest
from wayfolk.core.problems import Problems
from wayfolk.core.progress import Progress, quiet
from wayfolk.core.settings.models import Asking, Budget, addresses
from wayfolk.core.settings.study import Study
from wayfolk.core.text import Reading
from wayfolk.evaluation.adaptation import measures_by_day
from wayfolk.evaluation.base_year import Check, checks_of
from wayfolk.evaluation.diaries import read_activitysim
from wayfolk.evaluation.evaluation import Days, Evaluation, Reference, measure_diversity, measure_quality
from wayfolk.evaluation.judge import Judge
from wayfolk.evaluation.references import observe
from wayfolk.evaluation.spatial import Presence, overlaps
from wayfolk.llm.budget import Meter
from wayfolk.llm.model import Model
from wayfolk.people.profile import load_profile
from wayfolk.people.survey.aggregates import Aggregates
from wayfolk.people.survey.diaries import read_survey
from wayfolk.runs.manifest import Manifest
from wayfolk.runs.run import IN_PANEL, Run, open_run


def evaluate(
    days: Run | Path | str,
    *,
    survey: Path | str | None = None,
    points: Path | str | None = None,
    profile: str | None = None,
    day_type: DayType | None = None,
    local: bool = False,
    away_from_home: bool = False,
    rules_baseline: bool = True,
    judge: Model | str | None = None,
    base_url: str | Sequence[str] | None = None,
    judged: int = 10,
    encoding: str | None = None,
    study: Study | Path | str | None = None,
    progress: Progress = quiet,
) -> Evaluation:
    """Score a run, a folder of diaries or ActivitySim's trips table against what was observed.

    The reference is a `survey` folder, or else a `profile`, which for a run is its own by default; `points`
    adds places. `local` vouches that it is from the city that was simulated. With `rules_baseline`, a run
    that used a model is simulated again without one. `judge` is a model that marks `judged` days: a name as
    for a study, which may be at `base_url`. `encoding` is that of the tables which are not Unicode.
    A run is also held against the `[observed]` section of its own study, or of `study`.
    """
    subject, run, notes = _read_days(days, reading := Reading(encoding))
    present = subject.diaries.persons["day_type"].unique().sort().to_list()
    if (kind := day_type or next(iter(present), "weekday")) not in present:
        remedy = (
            f"Leave out --day-type, or give {present[0]}."
            if kind in DAY_TYPES and present
            else suggest(kind, DAY_TYPES)
        )
        raise InputError(f"{_name(days)} has no {kind}. {remedy}")

    def scored(days: Days) -> Days:
        days = days.only(pl.col("day_type") == kind)
        return Days(
            days.diaries,
            days.presence.only((pl.col("activity") != "home") | (not away_from_home)),
            days.reasoning,
        )

    subject = scored(subject)
    profile = profile or (run.manifest.study["profile"] if run else None)
    reference, name = _read_reference(survey, points, profile, kind, notes, reading)
    is_nearby = bool((theirs := reference.presence) and overlaps(reference.our_presence(subject), theirs))
    if points and not is_nearby:
        raise InputError(
            f"Nobody in {_name(days)} is where {points} has observations. Give points of the same city, "
            "longitude first, or the run's own place ids."
        )

    if study and not run:
        raise InputError(
            f"{_name(days)} is no run, so it has no homes in the study's zones. Leave out --study."
        )
    base_year = _against_local_data(run, study, notes) if run and kind == "weekday" else []
    baselines = {"markov": reference.observed.markov} if reference.observed else {}
    if run and rules_baseline and (plain := _by_rules(run, notes, progress)):
        baselines["rules"] = reference.score(scored(plain))
    with ExitStack() as stack:
        urls, asking = addresses([base_url] if isinstance(base_url, str) else base_url or ()), Asking()
        if isinstance(judge, str):
            judge = stack.enter_context(open_model(judge, urls, asking, progress))
        asker = (
            stack.enter_context(open_asker(judge, Meter(Budget()), slots_at(urls, asking))) if judge else None
        )
        tested = Judge(asker, reference.diaries) if asker else None
        quality = measure_quality(subject, reference, tested, judged)
        notes += [tested.standing] if tested else []
        if tested and tested.can_tell:
            notes.append(f"Marks are model-judged, on {judged} days. No person checked them.")
    aggregates = {"subject": Aggregates.of(subject.residents)} if subject.residents.persons.height else {}
    return Evaluation(
        subject=_name(days),
        reference=name,
        day_type=kind,
        days=subject.residents.persons.height,
        locally_validated=local or is_nearby,
        scores=reference.score(subject),
        floor=reference.floor(subject),
        baselines=baselines,
        aggregates=aggregates | ({"observed": reference.observed.aggregates} if reference.observed else {}),
        diversity=measure_diversity(subject, reference),
        quality=quality,
        by_day={
            who: measures_by_day(run, IN_PANEL if who == "panel" else True).to_dicts()
            for who in ("everyone", "panel")
            if run
        },
        base_year=base_year,
        notes=notes,
    )


def _name(days: Run | Path | str) -> str:
    return str(days.folder if isinstance(days, Run) else days)


def _read_days(days: Run | Path | str, reading: Reading) -> tuple[Days, Run | None, list[str]]:
    path = Path(_name(days))
    if Manifest.path_in(path).exists():
        return Days.of_run(run := open_run(path)), run, []
    if path.is_file():
        diaries, notes = read_activitysim(path, reading)
        return Days.of_diaries(diaries), None, notes
    if not path.is_dir():
        raise InputError(
            f"There is nothing at {path}. Give a run, a folder of diaries or ActivitySim's trips table."
        )
    return Days.of_diaries(read_survey(path, reading)), None, []


def _read_reference(
    survey: Path | str | None,
    points: Path | str | None,
    profile: str | None,
    kind: DayType,
    notes: list[str],
    reading: Reading,
) -> tuple[Reference, str]:
    presence, names = (Presence.read(Path(points), reading), [str(points)]) if points else (None, [])
    if survey:
        diaries = read_survey(Path(survey), reading).only(pl.col("day_type") == kind)
        if diaries.trips.is_empty():
            raise InputError(f"{survey} has no trips on a {kind}. Give another --day-type or another survey.")
        notes.append("The Markov chain was fitted to this very survey, which favours it.")
        return Reference(observe(diaries), diaries, presence), " and ".join([str(survey), *names])
    if profile and (observed := load_profile(profile).observed.get(kind)):
        notes.append("A profile's aggregates show whether days keep to it. Only other data can validate it.")
        return Reference(observed, None, presence), " and ".join([f"the profile {profile}", *names])
    if not presence:
        lack = (
            f"The profile {profile} has no observed {kind}"
            if profile
            else "There is nothing to score against"
        )
        raise InputError(f"{lack}. Give --survey, --points or --profile.")
    return Reference(points=presence), names[0]


def _against_local_data(run: Run, other: Study | Path | str | None, notes: list[str]) -> list[Check]:
    study = Study.read(other) if isinstance(other, Path | str) else other or run.study
    if not study.observed.given:
        if other:
            raise InputError("That study has no data under [observed]. Add some, or leave out --study.")
        return []
    city, problems = load_city(study.osm, study.gtfs, study.encoding), Problems()
    checks = checks_of(run, study, city, load_profile(run.study.profile), problems)
    notes += map(str, problems.found)
    return checks


def _by_rules(run: Run, notes: list[str], progress: Progress) -> Days | None:
    """Live the same study with no model."""
    if run.manifest.versions.get("mind", run.manifest.study["mind"]) == "rules":
        notes.append("The run's mind is rules, so it is its own baseline.")
        return None
    study = run.study.without_a_model().changed(days=len(run.dates), budget={"minutes": None}, report=False)
    try:
        with tempfile.TemporaryDirectory() as folder:
            plain = simulate(study, folder, progress=progress)
            run.require_inputs(plain.manifest.inputs)
            return Days.of_run(plain)
    except InputError as error:
        notes.append(f"The rules baseline was not measured, since the study cannot be run again. {error}")
        return None
