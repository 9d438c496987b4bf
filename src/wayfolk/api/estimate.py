"""Estimate what a study will cost, by rehearsing a little of it with no model."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from wayfolk.api.models import open_minds, open_model, shared_cache, slots_at
from wayfolk.api.news import with_news_read
from wayfolk.core.arrays import Floats
from wayfolk.core.problems import Problems
from wayfolk.core.progress import quiet
from wayfolk.core.settings.models import Budget
from wayfolk.core.settings.study import Study
from wayfolk.core.table import read_table
from wayfolk.core.text import Reading
from wayfolk.llm.asker import Asker
from wayfolk.llm.budget import Meter
from wayfolk.llm.dry_run import DryRunModel
from wayfolk.llm.journal import Journal
from wayfolk.llm.speed import Speed, fit_speed
from wayfolk.minds.prompting import Prompter, read_templates
from wayfolk.people.sources.personas import personas_path
from wayfolk.simulation.day import live_day
from wayfolk.simulation.simulation import Simulation
from wayfolk.simulation.travel_model import TravelModel

_THINKERS, _CROWD, _DAYS = 30, 1000, 2
_ASSUMED_EMBEDDED, _ASSUMED_SERVED = Speed(0.1, 1 / 25, 1 / 13), Speed(0.3, 1 / 2000, 1 / 50)


def estimate(study: Study, workers: int | None = None) -> dict[str, Any]:
    """Count the requests of a few people's first two days, and scale them up. What is cached is free."""
    if not study.needs_model:
        TravelModel(study.changed(people=_rehearsed(study, _CROWD)), workers=workers).world()
        return {"model": None}
    all_think, slots = study.all_think, slots_at(study.base_url, study.asking)
    thinkers = study.people if all_think else study.panel_size
    people = _rehearsed(study, _THINKERS if all_think else _CROWD)
    panel = min(
        study.panel_size, max(round(people * study.panel_size / study.people), 1) if all_think else _THINKERS
    )
    small = study.changed(people=people, panel=panel, days=min(study.days, _DAYS), agent={"server": []})

    with ExitStack() as stack:
        name = stack.enter_context(open_model(study.model, study.base_url, study.asking, quiet)).name
        journal = stack.enter_context(closing(Journal(Path(":memory:"))))
        cache = stack.enter_context(closing(shared_cache(is_read_only=True)))
        asker = Asker(
            DryRunModel(name, keeps_start=not study.base_url),
            journal=journal,
            cache=cache if study.asking.cache else None,
            meter=Meter(Budget()),
            slots=1,
        )
        prepared, _ = with_news_read(TravelModel(small, workers=workers), asker)
        simulation = Simulation(prepared, open_minds(prepared, asker, resources=stack), prepared.world())
        so_far, state = [_spent(journal)], prepared.first_state()
        for date in prepared.dates:
            state = live_day(simulation, state, date).state
            so_far.append(_spent(journal))
        measured = fit_speed(cache.timings(name, 1000))

    by_day = np.diff(so_far, axis=0) * thinkers / max(people if all_think else panel, 1)
    once, daily = so_far[0], by_day.sum(axis=0) + (study.days - len(by_day)) * by_day[-1]
    speed = measured or (_ASSUMED_SERVED if study.base_url else _ASSUMED_EMBEDDED)
    seconds = speed.seconds(*once) / slots + speed.seconds(*daily) / min(slots, max(thinkers, 1))
    return _estimate_of(study, name, once + daily, seconds, is_measured=bool(measured))


def estimate_question(study: Study, question: Callable[[Prompter], object]) -> dict[str, Any]:
    """Do the same for something that is put to the model outside a run."""
    model = DryRunModel(study.reader, keeps_start=False)
    with closing(Journal(Path(":memory:"))) as journal:
        asker = Asker(model, journal=journal, cache=None, meter=Meter(Budget()), slots=1)
        question(Prompter(asker, read_templates(study.asking.templates)))
        spent = _spent(journal)
    speed = _ASSUMED_SERVED if study.base_url else _ASSUMED_EMBEDDED
    return _estimate_of(study, study.reader, spent, speed.seconds(*spent), is_measured=False)


def _estimate_of(
    study: Study, name: str, spent: Floats, seconds: float, *, is_measured: bool
) -> dict[str, Any]:
    calls, prompt_tokens, output_tokens = map(round, spent.tolist())
    totals = {"calls": calls, "tokens": prompt_tokens + output_tokens, "minutes": round(seconds / 60, 1)}
    totals |= (
        {"money": money} if (money := study.budget.cost_of(prompt_tokens, output_tokens)) is not None else {}
    )
    return {
        "model": name,
        "money": None,
        **totals,
        "prompt_tokens": prompt_tokens,
        "output_tokens": output_tokens,
        "speed": "measured" if is_measured else "assumed",
        "over_budget": [
            name
            for name, total in totals.items()
            if (cap := getattr(study.budget, name)) is not None and total > cap
        ],
    }


def _rehearsed(study: Study, people: int) -> int:
    """Every persona takes part, since each has a description to rate."""
    if study.personas:
        reading = Reading(study.encoding, Problems())
        people += 1 + len(read_table(personas_path(study.personas), ["name"], reading=reading))
    return min(study.people, people)


def _spent(journal: Journal) -> Floats:
    usage = journal.usage()
    return np.array([usage.requests, usage.prompt_tokens, usage.output_tokens], dtype=np.float64)
