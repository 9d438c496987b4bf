"""Run a study into a folder."""

import datetime as dt
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path

import polars as pl

from wayfolk.api.branching import as_branch, copy_days
from wayfolk.api.models import Replayed, open_agents, open_asker, open_model, slots_at
from wayfolk.api.reporting import write_report
from wayfolk.api.wiring import Parts, wire
from wayfolk.city.city import City
from wayfolk.city.weather import Climate
from wayfolk.core.errors import InputError
from wayfolk.core.modes import Mode
from wayfolk.core.problems import added_up
from wayfolk.core.progress import Progress, Stopwatch, quiet
from wayfolk.core.settings.study import Study
from wayfolk.core.threads import available_cores
from wayfolk.core.vocabulary import ModelUse
from wayfolk.llm.asker import BaseAsker
from wayfolk.llm.budget import Meter
from wayfolk.llm.journal import JOURNAL_FILE, Journal, Usage
from wayfolk.llm.model import Model
from wayfolk.memory.chroma import open_chroma
from wayfolk.minds.knowledge.base import Entry
from wayfolk.minds.minds import Minds
from wayfolk.minds.prompting import Prompter, Template, read_templates
from wayfolk.people.town import Town
from wayfolk.planning.planner import Planner
from wayfolk.planning.tours import SEGMENTS
from wayfolk.routing.itineraries import Router
from wayfolk.runs.checkpoints import read_checkpoint
from wayfolk.runs.manifest import Manifest
from wayfolk.runs.run import Run, open_run
from wayfolk.runs.writer import RunWriter, open_writer
from wayfolk.simulation.cluster import open_cluster
from wayfolk.simulation.records import friends_table, people_table
from wayfolk.simulation.simulation import Simulation
from wayfolk.simulation.tasks import Bench
from wayfolk.simulation.workers import Threads, Workers
from wayfolk.simulation.world import World


def run(
    study: Study,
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
) -> Run:
    """Simulate a study into the folder `out`, or carry on from the last day that the folder holds.

    `workers` is the number of threads, all cores by default; `ray` is the address of a cluster to use too.
    With `branch`, the study's changes and days follow on from that run's last day. With `replay`, every reply
    comes from that run's journal, and no model is needed. `model`, `router` and `world` replace the built-in
    ones. `router` is called with the city, and `world` with the study and the town, which has the people too.
    """
    out, threads, meter = Path(out), workers or available_cores(), Meter(study.budget)
    stopwatch = Stopwatch()
    Manifest.check(out)
    if ray is not None and (study.otp.url or study.learning.chroma):
        raise InputError(
            "Ray's workers use only the built-in router and store. Leave out --ray, or else otp and chroma."
        )
    trunk = open_run(branch) if branch else None
    study = as_branch(study, trunk, out) if trunk else study
    templates = read_templates(study.asking.templates)
    with ExitStack() as stack:
        if replay:
            model = Replayed(open_run(replay))
        elif study.needs_model and not model:
            is_wordy = study.model_use == ModelUse.TOOLS or study.has_full_prompts
            model = stack.enter_context(
                open_model(
                    study.model,
                    study.base_url,
                    study.asking,
                    threads=threads,
                    is_wordy=is_wordy,
                    progress=progress,
                )
            )
        parts = wire(study, threads=threads, progress=progress, router=router, world=world)
        wanted = parts.manifest()
        wanted.versions |= {"model": model.name} if model and study.needs_model else {}
        if trunk:
            copy_days(trunk, wanted, out)
        writer = stack.enter_context(open_writer(out, wanted))
        journal = stack.enter_context(_journal_of(writer))
        meter.carry(journal.usage())
        asker, slots = None, slots_at(study.base_url, study.asking)
        if model and study.needs_model:
            asker = stack.enter_context(
                open_asker(model, meter, slots, journal, is_cached=study.asking.cache)
            )
        stopwatch.lap("the city and its people")
        minds = Minds(
            study,
            parts.town,
            parts.climate,
            Prompter(asker, templates, seed=study.seed) if asker else None,
            progress,
            parts.knowledge,
        )
        if study.learning.chroma and minds.rememberer:
            minds.rememberer.store = stack.enter_context(open_chroma(study.learning.chroma, out, minds.embed))
        stopwatch.lap("rating facts")
        # One batch at a time keeps a routing server busy enough, and stops at once when interrupted.
        hands: Workers = Threads(1 if study.otp.url else threads)
        if ray is not None:
            build = partial(
                _bench_for, study, parts.town, parts.planner, parts.climate, parts.knowledge, templates
            )
            hands = stack.enter_context(open_cluster(ray, build, asker, slots))
        agents = stack.enter_context(open_agents(minds, progress))
        simulation = parts.simulation(
            minds, workers=hands, agents=agents, progress=progress, stopwatch=stopwatch
        )
        _live(parts, simulation, writer, journal, meter)
    if study.report:
        write_report(Run(out), parts=parts, progress=progress)
    return Run(out)


def _bench_for(
    study: Study,
    town: Town,
    planner: Planner,
    climate: Climate,
    knowledge: list[Entry],
    templates: dict[str, Template],
    remote: BaseAsker | None,
) -> Bench:
    """This runs on a worker."""
    return Bench(
        planner,
        Minds(
            study,
            town,
            climate,
            Prompter(remote, templates, seed=study.seed) if remote else None,
            quiet,
            knowledge,
        ),
    )


def _live(parts: Parts, simulation: Simulation, writer: RunWriter, journal: Journal, meter: Meter) -> None:
    town, dates, out = parts.town, parts.dates, writer.folder
    minds, progress = simulation.bench.minds, simulation.progress
    if minds.shared:
        minds.shared.warn(parts.problems)
        writer.manifest.warnings = parts.problems.found
    earlier = writer.manifest.incidents
    writer.write_table("people", people_table(town, minds.of_person))
    writer.write_table("friends", friends_table(town.population.ties))
    writer.write_table("zones", town.zones_table())
    writer.write_table(
        "knowledge", pl.DataFrame(parts.knowledge, dict.fromkeys(Entry._fields, pl.String), orient="row")
    )
    writer.write_table("ratings", minds.ratings_table())

    if writer.manifest.dates:
        simulation.restore(read_checkpoint(out, writer.manifest.dates[-1]))
    else:
        _give_memories(parts.study, town, minds, dates[0])
    for done in range(len(writer.manifest.dates), len(dates)):
        progress("Living the days", done, len(dates))
        meter.check_clock()
        counts = writer.write_tables(
            dates[done], simulation.simulate(dates[done], Run(out) if done else None)
        )
        writer.manifest.seconds = {
            stage: round(seconds, 2) for stage, seconds in simulation.stopwatch.seconds.items()
        }
        writer.manifest.incidents = added_up([*earlier, *parts.incidents])
        writer.manifest.mode_constants |= _named_constants(parts.planner)
        writer.finish_day(dates[done], counts, simulation.save(), asdict(journal.usage()))
    progress("Living the days", len(dates), len(dates))


def _give_memories(study: Study, town: Town, minds: Minds, start: dt.date) -> None:
    if study.learning.carried:
        earlier, same = Run(study.learning.carried), ["age", "home_lon", "home_lat"]
        if not earlier.table("people").select(same).equals(people_table(town, minds.of_person).select(same)):
            raise InputError(
                f"{earlier.folder} has other people. "
                "Carry memories only between runs with the same city, people and seed."
            )
        last = earlier.dates[-1]
        minds.restore(read_checkpoint(earlier.folder, last), days_later=(start - last).days - 1)
    if study.learning.planted:
        if not minds.rememberer or not len(minds.panel):
            raise InputError("Only the panel has memories in words. Give --panel, or plant none.")
        minds.rememberer.plant(study.learning.planted, minds.panel, town.city, start)


@contextmanager
def _journal_of(writer: RunWriter) -> Iterator[Journal]:
    """A failure that a finished day rests on stands. Any later one gets another chance."""
    with closing(Journal(writer.folder / JOURNAL_FILE)) as journal:
        settled = writer.manifest.model_usage_by_day[-1:]
        journal.forgive_after(Usage.of(*settled[0].values()) if settled else Usage())
        try:
            yield journal
        finally:
            manifest = writer.manifest
            manifest.model_usage, manifest.model_failures = asdict(journal.usage()), journal.failures()
            manifest.ledger = {purpose: asdict(usage) for purpose, usage in journal.ledger().items()}


def _named_constants(planner: Planner) -> dict[str, dict[str, dict[str, float]]]:
    return {
        kind: {
            "/".join(segment): dict(zip(Mode.labels(), row, strict=True))
            for segment, row in zip(SEGMENTS, table.round(4).tolist(), strict=True)
        }
        for kind, table in planner.constants.items()
    }
