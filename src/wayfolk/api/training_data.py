"""Build the three data sets for fine-tuning from a study, a survey and teachers' runs."""

import random
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from wayfolk.api.morning import morning_of
from wayfolk.api.run import run
from wayfolk.core.clock import day_type
from wayfolk.core.errors import InputError
from wayfolk.core.files import replacing, sha256_of
from wayfolk.core.progress import Progress
from wayfolk.core.settings.study import Study
from wayfolk.core.text import Reading
from wayfolk.evaluation.diaries import run_diaries
from wayfolk.minds.knowledge.base import Entry, Knowledge
from wayfolk.minds.panel.environment import AgentEnvironment
from wayfolk.minds.panel.tool_client import connect_tools
from wayfolk.minds.prompting import read_templates
from wayfolk.people.survey.diaries import Survey, read_survey
from wayfolk.runs.folders import differences
from wayfolk.runs.run import Run, open_run
from wayfolk.simulation.travel_model import TravelModel, hashes_of_inputs
from wayfolk.tools.snapshot import Snapshot
from wayfolk.training.demonstrations import demonstrations
from wayfolk.training.drills import drills
from wayfolk.training.examples import DATA_SETS, Example, write_data_set
from wayfolk.training.instructions import instructions
from wayfolk.training.record import DATA, Training
from wayfolk.training.teacher import lessons_of

_TOWNSPEOPLE, _DIARIES, _WEEK = 2000, 5000, 7
_OTHER_SEEDS = 2**40
"""Added to the study's seed, so that nobody in the data lives in any run of it."""
_OUTLINES_A_MORNING, _MORNINGS_A_DRILL = 3, 5
"""An outline has an eighth of a morning's tokens, and teaches most of what days are like."""


def build_data(
    study: Study,
    out: Path,
    survey: Path | None,
    teachers: Sequence[Path],
    *,
    examples: int,
    threads: int,
    progress: Progress,
) -> Training:
    """Data that is there already is kept, with whatever the user has done to it."""
    if "spatial" not in study.agent.suites:
        raise InputError("Demonstrations look places up. Put spatial back into agent.suites.")
    diaries = read_survey(survey, Reading(study.encoding)) if survey else None
    runs = list(map(open_run, teachers))
    files = [*filter(None, [survey]), *(it.folder / "tool_calls" for it in runs if it.dates)]
    settings = study.model_dump(mode="json", by_alias=True, exclude={"model", "base_url"})
    settings |= {
        "examples": examples,
        "an input file": [*hashes_of_inputs(study).values(), *map(sha256_of, files)],
    }
    with Training.claim(out) as earlier:
        if earlier and (out / DATA).is_dir():
            Training.refuse(out, differences(earlier.study, settings))
            return earlier
        diaries = diaries or _days_by_rules(study, threads, progress)
        with _town(study, threads, progress) as town:
            sets, left_out = _data_sets(*town, diaries, runs, examples, progress)
        training = (earlier or Training(study={})).model_copy(
            update={"study": settings, "left_out": left_out}
        )
        training.write(out)
        with replacing(out / DATA) as folder:
            for name, its in zip(DATA_SETS, sets, strict=True):
                write_data_set(folder, name, its)
        return training


def _data_sets(
    environment: AgentEnvironment,
    mornings: list[Snapshot],
    knowledge: list[Entry],
    diaries: Survey,
    teachers: list[Run],
    count: int,
    progress: Progress,
) -> tuple[list[list[Example]], dict[str, int]]:
    """Half of the acted mornings are demonstrations. The rest practise the tools, in no order."""
    kinds, seed = (
        sorted({day_type(morning.date) for morning in mornings}),
        environment.study.seed % _OTHER_SEEDS,
    )
    if (diaries := diaries.only(pl.col("day_type").is_in(kinds))).trips.is_empty():
        raise InputError(f"The survey has no trips on a {' or '.join(kinds)}. Move the study's dates.")
    tools = environment.open(mornings[0], 0).prompt.tools
    taught, acted = [example for it in teachers for example in lessons_of(it, tools)], list[Example]()
    for example in demonstrations(environment, mornings, diaries, count, seed):
        progress("Acting out mornings", len(acted), count)
        acted.append(example)
    progress("Acting out mornings", count, count)

    practice = [
        *acted[len(acted) // 2 :],
        *drills(environment, mornings[0], count // _MORNINGS_A_DRILL, seed),
    ]
    random.Random(seed).shuffle(practice)
    sets = [
        instructions(knowledge, diaries, _OUTLINES_A_MORNING * count, seed),
        sorted([*taught, *acted[: len(acted) // 2]], key=_difficulty),
        practice,
    ]
    planned = sum(it.manifest.counts["plans"] for it in teachers)
    return sets, {"diaries": count - len(acted), "teachers": planned - len(taught)}


def _days_by_rules(study: Study, threads: int, progress: Progress) -> Survey:
    plain = (
        _unseen(study).without_a_model().changed(people=_DIARIES, days=min(study.days, _WEEK), report=False)
    )
    with tempfile.TemporaryDirectory() as folder:
        return run_diaries(run(plain, folder, workers=threads, progress=progress)).only(pl.col("resident"))


def _unseen(study: Study) -> Study:
    return study.changed(seed=(study.seed + _OTHER_SEEDS) % 2**63, personas=None, budget={"minutes": None})


@contextmanager
def _town(
    study: Study, threads: int, progress: Progress
) -> Iterator[tuple[AgentEnvironment, list[Snapshot], list[Entry]]]:
    """Open a week's mornings as agents would meet them. What the tools ask to change is not carried out."""
    study = _unseen(study).changed(mind="agent", panel=0, people=_TOWNSPEOPLE, days=min(study.days, _WEEK))
    model = TravelModel(study, workers=threads, progress=progress)
    mornings = [morning_of(model, date) for date in model.dates]
    knowledge = Knowledge(model.knowledge, model.embed, count=study.knowledge.recalled)
    with connect_tools(study.agent.suites, ()) as client:
        templates = read_templates(study.asking.templates)
        yield AgentEnvironment(study, templates, client, knowledge), mornings, model.knowledge


def _difficulty(example: Example) -> tuple[int, int]:
    """Mornings without a mistake come first, and among them the shortest."""
    return sum("weight" in message for message in example.messages), len(example.messages)
