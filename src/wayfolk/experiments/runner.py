"""Run an experiment into a folder, in rounds. A round is one seed for every arm, and then the judge."""

import gc
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl
import psutil

from wayfolk.api.estimate import estimate
from wayfolk.api.run import run
from wayfolk.core.allocator import release_freed_memory
from wayfolk.core.clock import count_of
from wayfolk.core.errors import BudgetError
from wayfolk.core.files import sha256_of
from wayfolk.core.settings.study import Study
from wayfolk.core.table import write_table
from wayfolk.experiments.budget import SharedBudget, Spent
from wayfolk.experiments.designs import Arm
from wayfolk.experiments.judging import judge_round
from wayfolk.experiments.measures import MEASURES
from wayfolk.experiments.record import Experiment, Round, Trial
from wayfolk.experiments.results import Results, results_of
from wayfolk.experiments.setup import Setup
from wayfolk.experiments.unreliable import with_unreliable_line
from wayfolk.llm.embedded.weights import find_weights
from wayfolk.llm.journal import Usage
from wayfolk.report.experiment_page import write_experiment_page
from wayfolk.runs.folders import differences
from wayfolk.runs.manifest import Manifest
from wayfolk.simulation.travel_model import hashes_of_inputs

_AMOUNTS = ("calls", "tokens", "prompt_tokens", "output_tokens", "minutes", "money")


def run_experiment(setup: Setup, seeds: int) -> Results:
    """If the budget stops it, the whole rounds are written up before the error is raised."""
    settings = _settings(setup)
    with Experiment.claim(setup.out) as earlier:
        record = earlier or Experiment(settings=settings)
        Experiment.refuse(setup.out, _changes(record.settings, settings))
        record.write(setup.out)
        try:
            _run_rounds(setup, record, seeds)
        except BudgetError as error:
            if whole := sum(its.is_whole for its in record.rounds):
                _write_up(setup, record, whole)
            raise BudgetError(
                f"The budget of {setup.caps[error.cap]:,g} ({error.cap}) "
                f"covers {whole} of {count_of(seeds, 'round')}. "
                + f"Their results are in {setup.out}. " * bool(whole)
                + f"Raise --max-{error.cap}, and the same command carries on.",
                error.cap,
            ) from None
        return _write_up(setup, record, seeds)


def estimate_of(setup: Setup, seeds: int) -> dict[str, Any]:
    """Add up the arms, without the judge."""
    studies = [arm.source for arm in setup.design.arms if isinstance(arm.source, Study)]
    if not (each := [estimate(it, setup.threads) for it in studies if it.needs_model]):
        return {"model": None}
    known = {name: [it[name] for it in each if it[name] is not None] for name in _AMOUNTS}
    totals = {name: seeds * sum(its) if its else None for name, its in known.items()}
    return totals | {
        "model": " and ".join(dict.fromkeys(it["model"] for it in each)),
        "speed": "measured" if all(it["speed"] == "measured" for it in each) else "assumed",
        "over_budget": [
            name for name, total in totals.items() if total and total > setup.caps.get(name, total)
        ],
    }


def _settings(setup: Setup) -> dict[str, Any]:
    """Return all that may not change between one command and the next."""

    def resolved(study: Study) -> dict[str, Any]:
        is_embedded = study.needs_model and not study.base_url
        model = find_weights(study.model).name if is_embedded else study.model
        settings = study.with_absolute_paths().model_dump(mode="json", by_alias=True)
        return settings | {"model": model, "the number of days": study.days}

    studies = {arm.name: arm.source for arm in setup.design.arms if isinstance(arm.source, Study)}
    unplanted = [
        it.changed(learning={"planted": None}) for it in studies.values()
    ]  # Each trial checks those.
    whole = {
        "the experiment": setup.design.name,
        "the list of arms": [arm.name for arm in setup.design.arms],
        "the factor of --unreliable": setup.unreliable,
        "the judge": setup.judge
        and f"{resolved(setup.judge.changed(mind='shared'))['model']} on {setup.judged}",
        "an input file": [
            *sorted({sha256 for it in unplanted for sha256 in hashes_of_inputs(it).values()}),
            *map(sha256_of, setup.inputs),
        ],
    }
    return {"whole": whole, "arms": {name: resolved(study) for name, study in studies.items()}}


def _changes(earlier: dict[str, Any], now: dict[str, Any]) -> list[str]:
    in_arms = (differences(earlier["arms"].get(name, {}), its) for name, its in now["arms"].items())
    return differences(earlier["whole"], now["whole"]) or next(filter(None, in_arms), [])


def _write_up(setup: Setup, record: Experiment, rounds: int) -> Results:
    results = results_of(setup, record.rounds[:rounds], record.spent)
    for name, table in (("results", results.table), ("by_day", results.by_day)):
        write_table(setup.out / f"{name}.csv", table.with_columns(pl.col(pl.Float64).round(5)))
    write_experiment_page(
        setup.out / "report.html",
        results,
        {name: (it.label, it.meaning) for name, it in MEASURES.items()},
        Manifest.read(setup.folder_of(setup.design.arms[0], 0)),
    )
    return results


_GLANCE_S = 0.1


def _run_rounds(setup: Setup, record: Experiment, rounds: int) -> None:
    """Carry on until so many rounds are whole. One that the budget would hardly cover is not begun."""
    shared, arms = SharedBudget(setup.caps), setup.design.arms
    if (done := sum(its.is_whole for its in record.rounds)) < rounds and "seconds" in setup.design.measures:
        _warm_up(setup)
    for number in range(done, rounds):
        if number == len(record.rounds):
            if number and (cap := shared.cap_too_low_for(record.spent, (number + 1) / number)):
                raise BudgetError("Another round would pass the budget.", cap)
            record.rounds.append(Round(trials={arm.name: Trial() for arm in arms}))
        its = record.rounds[number]
        for nth, arm in enumerate(arms, start=number * len(arms)):
            setup.progress("Trials", nth, rounds * len(arms))
            if not (trial := its.trials[arm.name]).is_finished:
                with _recorded(setup, record), _watched(trial):
                    _try(setup, arm, number, trial, shared, record.spent)
        with _recorded(setup, record):
            if setup.judge:
                budget = shared.budget_for(setup.judge.budget, its.judge_spent, record.spent)
                judge_round(setup, setup.judge, number, its, budget)
            its.is_whole = True
    setup.progress("Trials", rounds * len(arms), rounds * len(arms))


def _try(setup: Setup, arm: Arm, number: int, trial: Trial, shared: SharedBudget, spent: Spent) -> None:
    folder, seed = setup.folder_of(arm, number), setup.study.seed + number
    if isinstance(arm.source, Study):
        budget = shared.budget_for(arm.source.budget, trial.spent, spent)
        study = arm.source.changed(seed=seed, budget=budget, report=False)
        study = with_unreliable_line(study, setup.unreliable, setup.threads) if setup.unreliable else study
        try:
            run(study, folder, workers=setup.threads, progress=setup.progress)
        finally:
            if Manifest.path_in(folder).exists() and (usage := Manifest.read(folder).model_usage):
                trial.spent = Spent.of(Usage.of(*usage.values()), budget)
    else:
        setup.keep_diaries(arm, number, arm.source(seed))
    trial.is_finished = True


def _warm_up(setup: Setup) -> None:
    """Download, compile and calibrate now, or the first trial would be charged for it."""
    studies = [arm.source for arm in setup.design.arms if isinstance(arm.source, Study)]
    for model in {study.model for study in studies if study.needs_model and not study.base_url}:
        find_weights(model).fetch(setup.progress)
    with tempfile.TemporaryDirectory() as folder:
        plain = studies[0].without_a_model().changed(days=1, report=False, budget={"minutes": None})
        run(plain, folder, workers=setup.threads, progress=setup.progress)


@contextmanager
def _recorded(setup: Setup, record: Experiment) -> Iterator[None]:
    try:
        yield
    finally:
        record.write(setup.out)


@contextmanager
def _watched(trial: Trial) -> Iterator[None]:
    """Add the time to a trial, and note the most memory that this process holds meanwhile."""
    _free_leftovers()
    process, is_over, started = psutil.Process(), threading.Event(), time.perf_counter()

    def watch() -> None:
        while not is_over.wait(_GLANCE_S):
            trial.peak_mb = max(trial.peak_mb, round(process.memory_info().rss / 1e6))

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()
        trial.seconds = round(trial.seconds + time.perf_counter() - started, 2)


def _free_leftovers() -> None:
    """Or a trial would be charged for the memory of those before it, which glibc keeps until it is asked."""
    gc.collect()
    release_freed_memory()
