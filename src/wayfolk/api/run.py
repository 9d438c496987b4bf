"""Run a study into a folder."""

import platform
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import asdict, replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

from wayfolk.api.branch import as_branch, copy_days
from wayfolk.api.models import Replayed, open_asker, open_minds, open_model, slots_at
from wayfolk.api.news import open_reader, with_news_read
from wayfolk.api.report import write_report
from wayfolk.city.city import City
from wayfolk.core.allocator import release_freed_memory
from wayfolk.core.errors import InputError
from wayfolk.core.problems import HasProblems, added_up
from wayfolk.core.progress import Progress, Stopwatch, quiet
from wayfolk.core.settings.study import Study
from wayfolk.core.text import Reading
from wayfolk.core.threads import available_cores
from wayfolk.core.vocabulary import ModelUse
from wayfolk.evaluation.local_data import LocalData
from wayfolk.evidence.grounds import with_day
from wayfolk.llm.budget import Meter
from wayfolk.llm.journal import JOURNAL_FILE, Journal, Usage
from wayfolk.llm.model import Model
from wayfolk.memory.chroma import open_chroma
from wayfolk.minds.mind import Mind
from wayfolk.minds.panel.memories import plant
from wayfolk.minds.prompting import read_templates
from wayfolk.people.town import Town
from wayfolk.planning.calibration import named_constants
from wayfolk.planning.situation import State
from wayfolk.routing.itineraries import Router
from wayfolk.runs.checkpoints import read_checkpoint
from wayfolk.runs.folders import differences
from wayfolk.runs.manifest import Manifest
from wayfolk.runs.run import Run, open_run
from wayfolk.runs.writer import RunWriter, open_writer
from wayfolk.simulation.cluster import open_cluster
from wayfolk.simulation.day import live_day
from wayfolk.simulation.road_tables import service_run
from wayfolk.simulation.simulation import Simulation
from wayfolk.simulation.tables import daily_tables, people_table, single_tables
from wayfolk.simulation.travel_model import TravelModel
from wayfolk.simulation.workers import Threads, Workers
from wayfolk.simulation.world import World

_LIBRARIES = ("wayfolk", "numpy", "numba", "polars", "osmium", "xllamacpp")


def run(
    study: Study | TravelModel,
    out: Path | str,
    *,
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress = quiet,
    branch: Run | Path | str | None = None,
    replay: Run | Path | str | None = None,
    model: Model | None = None,
    router: Callable[[City], Router] | None = None,
    world: Callable[[Study, Town], World] | None = None,
    mind: Mind | None = None,
) -> Run:
    """Simulate a study into the folder `out`, or carry on from the last day that the folder holds.

    `workers` is the number of threads, all cores by default; `ray` is the address of a cluster to use too.
    With `branch`, the study's changes and days follow on from that run's last day. With `replay`, every reply
    comes from that run's journal, and no model is needed. `model`, `router` and `world` replace the built-in
    ones. `router` is called with the city, and `world` with the study and the town, which has the people too.
    `mind` takes the place of the crowd's. `study` may be a `TravelModel`, which need not be prepared again.
    """
    like, study = (study, study.study) if isinstance(study, TravelModel) else (None, study)
    if like:
        workers, router = workers or like.threads, router or like.own_router
        progress = like.progress if progress is quiet else progress
    out, threads, meter, stopwatch = (
        Path(out),
        workers or available_cores(),
        Meter(study.budget),
        Stopwatch(progress),
    )
    Manifest.check(out)
    if ray is not None and (study.otp.url or study.learning.chroma):
        raise InputError(
            "Ray's workers use only the built-in router and store. Leave out --ray, or else otp and chroma."
        )
    study, trunk = study.changed(mind="rules") if mind else study, open_run(branch) if branch else None
    earlier = trunk or (Run(out) if Manifest.path_in(out).exists() else None)
    study = _with_model_of(study, earlier or (open_run(replay) if replay else None))
    study = study.changed(start=earlier.dates[0]) if earlier and earlier.dates and not study.start else study
    study = as_branch(study, trunk, out) if trunk else study
    minds_of = partial(open_minds, templates=read_templates(study.asking.templates), own=mind)
    model = Replayed(open_run(replay)) if replay else model
    model, has_reader = model if study.needs_model else None, not model and study.reader != study.model

    with ExitStack() as stack:
        # With one slot nothing is asked ahead, for which a replayed journal might have no reply.
        enter, slots = stack.enter_context, 1 if replay else slots_at(study.base_url, study.asking)
        with stopwatch.timing("the city and its people"):
            if study.needs_model and not model:
                is_wordy = study.model_use == ModelUse.TOOLS or study.has_full_prompts
                model = enter(
                    open_model(
                        study.model, study.base_url, study.asking, progress, threads, is_wordy=is_wordy
                    )
                )
            prepared = TravelModel(study, workers=threads, progress=progress, router=router, like=like)
            prepared = prepared.with_people_of(earlier) if earlier else prepared
            if study.observed.given and study.report:  # A fault in it should not wait for the report.
                LocalData.read(study, prepared.town.city, Reading(study.encoding, prepared.problems))
            its_world = _world_of(prepared, world)
            wanted = _manifest(prepared, model, its_world if world else None, mind)
        if trunk:
            copy_days(trunk, wanted, out)
        writer = enter(open_writer(out, wanted))
        meter.carry((journal := enter(_journal_of(writer))).usage())
        is_cached = study.asking.cache
        asker = enter(open_asker(model, meter, slots, journal, is_cached=is_cached)) if model else None
        with stopwatch.timing("rating facts"):
            # A journal from before news was read has no reading to replay.
            if asker and not (replay and open_run(replay).manifest.news is None):
                opened = open_reader(study, meter, journal, progress) if has_reader else nullcontext(asker)
                with opened as reader:
                    prepared, writer.manifest.news = with_news_read(
                        prepared, reader, writer.manifest.news or ()
                    )
                if any(it.is_sized for it in writer.manifest.news):
                    its_world = _world_of(prepared, world)
            minds = minds_of(prepared, asker, resources=stack)
        # One batch at a time keeps a routing server busy enough, and stops at once when interrupted.
        pool: Workers = Threads(1 if study.otp.url else threads)
        if ray is not None:
            pool = enter(open_cluster(ray, prepared, minds_of, asker, slots))
        chroma = study.learning.chroma if asker else None
        state = prepared.first_state(enter(open_chroma(chroma, out, prepared.embed)) if chroma else None)
        _live_days(Simulation(prepared, minds, its_world, pool, stopwatch), state, writer, journal, meter)
    if study.report:
        write_report(Run(out), prepared=prepared, progress=progress)
    return Run(out)


def _world_of(prepared: TravelModel, make: Callable[[Study, Town], World] | None) -> World:
    return make(prepared.study.changed(start=prepared.dates[0]), prepared.town) if make else prepared.world()


def _with_model_of(study: Study, earlier: Run | None) -> Study:
    """A run that has begun keeps its model, though another may now be the default."""
    if not earlier or not earlier.dates or study.names_its_model or earlier.manifest.study["base_url"]:
        return study
    return study.changed(model=earlier.manifest.study["model"])


def _live_days(
    simulation: Simulation, state: State, writer: RunWriter, journal: Journal, meter: Meter
) -> None:
    prepared, world, context, out = (
        simulation.prepared,
        simulation.world,
        simulation.minds.context,
        writer.folder,
    )
    dates, earlier, people = prepared.dates, writer.manifest.incidents, len(prepared.town.population.people)
    if context and context.ratings:
        context.ratings.warn(prepared.problems)
    writer.manifest.warnings = prepared.problems.found
    for name, table in single_tables(simulation):
        writer.write_table(name, table)
    if writer.manifest.dates:
        state = state.restored(saved := read_checkpoint(out, writer.manifest.dates[-1]))
        world.restore(saved.get("world", {}))
    else:
        state = _with_memories(simulation, state)

    for done in range(len(writer.manifest.dates), len(dates)):
        prepared.progress("Living the days", done, len(dates))
        meter.check_clock()
        day = live_day(simulation, state, dates[done], Run(out) if done else None)
        release_freed_memory(people=people)
        with simulation.stopwatch.timing("writing"):
            counts, state = writer.write_tables(dates[done], daily_tables(day, simulation)), day.state
        if not (prepared.study.all_think and prepared.study.has_briefs):  # Or no evidence sizes anything.
            shares = [(effect, float(members.mean())) for effect, members in day.morning.concerned]
            writer.manifest.grounds = with_day(writer.manifest.grounds, dates[done], shares)
        del day  # Or it would stay in memory through the next.
        release_freed_memory(people=people)
        manifest, met = writer.manifest, world.problems.found if isinstance(world, HasProblems) else []
        manifest.seconds = {step: round(seconds, 2) for step, seconds in simulation.stopwatch.seconds.items()}
        (roads := prepared.roads_on(date := dates[done])).warn(prepared.incidents)
        manifest.incidents = added_up([*earlier, *prepared.incidents.found, *met])
        manifest.mode_constants |= {kind: named_constants(table) for kind, table in state.constants.items()}
        manifest.traffic = manifest.traffic | {date: roads.gaps}
        manifest.service = manifest.service | {
            date: service_run(prepared.town.city.delayed_by(roads.buses), date)
        }
        writer.finish_day(
            dates[done], counts, {"world": world.save(), **state.save()}, asdict(journal.usage())
        )
    prepared.progress("Living the days", len(dates), len(dates))


def _with_memories(simulation: Simulation, state: State) -> State:
    """Give people what the study carries over from another run, and what it plants."""
    prepared, minds = simulation.prepared, simulation.minds
    learning, start = prepared.study.learning, prepared.dates[0]
    if learning.carried:
        earlier, same = Run(learning.carried), ["age", "home_lon", "home_lat"]
        earlier.require_dates()
        if (
            not earlier.table("people")
            .select(same)
            .equals(people_table(prepared.town, minds.names()).select(same))
        ):
            raise InputError(
                f"{earlier.folder} has other people. "
                "Carry memories only between runs with the same city, people and seed."
            )
        saved = read_checkpoint(earlier.folder, last := earlier.dates[-1])
        state = state.restored(saved, days_later=(start - last).days - 1)
        state = replace(state, constants={}, responses={}, yesterday=0)
    if learning.planted:
        if not minds.context or not len(minds.panel):
            raise InputError("Only the panel has memories in words. Give --panel, or plant none.")
        reading = Reading(prepared.study.encoding)
        prompter = minds.context.prompter if prepared.study.has_verdicts else None
        plant(learning.planted, state.store, minds.panel, prepared.town.city, start, prompter, reading)
    return state


def can_run_in(folder: Path, prepared: TravelModel) -> bool:
    """Say whether a folder is free, or holds a run of this study that can be carried on."""
    try:
        Manifest.check(folder)
        found = Manifest.read(folder) if Manifest.path_in(folder).exists() else None
    except InputError:
        return False
    if not found:
        return True
    is_another = differences(found.study, _resolved(prepared)) or found.changed_inputs(prepared.inputs)
    return (
        not is_another
        and found.inputs.keys() <= prepared.inputs.keys()
        and len(found.dates) <= prepared.study.days
    )


def _resolved(prepared: TravelModel) -> dict[str, Any]:
    filled_in = {"start": prepared.dates[0], "panel": prepared.study.panel_size}
    return (
        prepared.study.with_absolute_paths()
        .model_copy(update=filled_in)
        .model_dump(mode="json", by_alias=True)
    )


def _manifest(prepared: TravelModel, model: Model | None, world: World | None, mind: Mind | None) -> Manifest:
    study = prepared.study
    own = {
        "router": "your own" if prepared.own_router else study.otp.url and "OpenTripPlanner",
        "world": world and type(world).__name__,
        "mind": mind and mind.name,
        "model": model and model.name,
    }
    return Manifest(
        study=_resolved(prepared),
        inputs=prepared.inputs,
        versions={"python": platform.python_version()}
        | {name: metadata.version(name) for name in _LIBRARIES}
        | {part: str(name) for part, name in own.items() if name},
        population_from=prepared.town.population_from,
        calibration=prepared.town.tastes.calibration.model_dump(mode="json", include={"fitted", "held_out"}),
        credits=[prepared.profile.credit],
        warnings=prepared.problems.found,
    )


@contextmanager
def _journal_of(writer: RunWriter) -> Iterator[Journal]:
    """Calls that failed after the last finished day are tried again. Earlier failures stand."""
    with closing(Journal(writer.folder / JOURNAL_FILE)) as journal:
        settled = writer.manifest.model_usage_by_day[-1:]
        journal.forgive_after(Usage.of(*settled[0].values()) if settled else Usage())
        try:
            yield journal
        finally:
            manifest = writer.manifest
            manifest.model_usage, manifest.model_failures = asdict(journal.usage()), journal.failures()
            manifest.ledger = {purpose: asdict(usage) for purpose, usage in journal.ledger().items()}
