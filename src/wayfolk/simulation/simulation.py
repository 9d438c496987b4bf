"""One loop for everyone: plan the morning, live the day, learn at night, and hand back the tables."""

import datetime as dt
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from wayfolk.city.scenario.notices import notices_of
from wayfolk.city.weather import Climate, with_changes
from wayfolk.core.arrays import Arrays, Ints
from wayfolk.core.progress import Progress, Stopwatch, quiet
from wayfolk.core.vocabulary import DecidedBy
from wayfolk.memory.recall import Weights
from wayfolk.minds.desk import Desk, Record
from wayfolk.people.town import Town
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.days import Days
from wayfolk.planning.events import with_events
from wayfolk.planning.journeys import Journeys
from wayfolk.planning.meetings import coincide
from wayfolk.planning.repair import Repairs
from wayfolk.planning.replanning import Replanner
from wayfolk.planning.routes import RoutePicker, Routes
from wayfolk.planning.validate import validate
from wayfolk.planning.written import PlanEntry
from wayfolk.runs.compressed import by_person
from wayfolk.runs.run import Run
from wayfolk.simulation import night, records, tasks
from wayfolk.simulation.day import Day, LivedDay
from wayfolk.simulation.impressions import observations_of
from wayfolk.simulation.tasks import Bench, Evening
from wayfolk.simulation.workers import Part, Result, Task, Threads, Workers
from wayfolk.simulation.world import World
from wayfolk.tools.experience import reviews_table
from wayfolk.tools.snapshot import Snapshot

if TYPE_CHECKING:
    from wayfolk.minds.agents import Agents

MOST_IN_A_BATCH, FEWEST_IN_A_BATCH = 10_000, 500


@dataclass
class _Notes:
    """What the stages of one day leave for its tables and its night."""

    records: list[Record] = field(default_factory=list)
    repairs: list[Repairs] = field(default_factory=list)


@dataclass(frozen=True)
class Simulation:
    """The driver. It owns whatever couples people, and hands the rest to workers."""

    town: Town
    bench: Bench
    world: World
    climate: Climate
    workers: Workers = field(default_factory=lambda: Threads(1))
    agents: "Agents | None" = None
    progress: Progress = quiet
    stopwatch: Stopwatch = field(default_factory=Stopwatch)

    def wake(self, date: dt.date, past: Run | None) -> Snapshot:
        """Let everyone settle what to do and where, and return the morning as tools see it."""
        return self._wake(date, past, _Notes())

    def simulate(self, date: dt.date, past: Run | None) -> Iterator[tuple[str, pl.DataFrame | pl.LazyFrame]]:
        """Live the day after those in `past`. Yield its tables by name, so that none need be kept."""
        city, minds, notes, lap = self.town.city, self.bench.minds, _Notes(), self.stopwatch.lap
        self.bench.planner.prepare(date)
        lap("calibrating")
        morning, calls = self._wake(date, past, notes), list[tuple[int, int, str, str, str]]()
        lap("outlines and places")
        guided, written = np.flatnonzero(minds.of_person == DecidedBy.GUIDED), dict[int, list[PlanEntry]]()
        if self.agents and minds.rememberer:
            morning, dropped, record, calls, written = self.agents.plan(
                morning, np.flatnonzero(minds.of_person == DecidedBy.AGENT)
            )
            for person, bank in morning.memories.items():
                minds.rememberer.store.put(person, bank)
            notes.repairs.append(dropped)
            notes.records.append(record)
            lap("agents")
        yield (
            "plans",
            records.plans_table(morning.stops[np.isin(morning.stops.person, guided)], written, city.places),
        )

        really = self.bench.planner.journeys(date, "real") if city.scenario.surprises(date) else None
        weather = with_changes(self.climate, city.scenario)(date)
        self.world.begin(date, weather)
        lived = self._live(morning, really, notes)
        lap("travelling")

        decisions = [table for record in notes.records for table in record.decisions]
        lessons, notes.records = [lesson for record in notes.records for lesson in record.lessons], []
        yield "decisions", by_person(decisions, self._cuts() + 1)
        decisions.clear()
        yield "activities", records.activities_table(lived, city.places)
        yield "trips", records.trips_table(lived, city.timetable)
        yield "legs", records.legs_table(lived, city.timetable)
        faults = validate(
            lived.days, self.town.population.people, city.places, (really or morning.journeys).hours
        )
        yield "faults", records.faults_table(Repairs.concat(notes.repairs), lived, faults, city)
        yield "facts", minds.facts_table(date)
        yield "weather", records.weather_table(weather)
        yield "meetings", records.meetings_table(morning.meetings, lived.days, city.places)
        reviews = reviews_table(night.reviews_of(minds.panel, lived, morning), by="code")
        yield "reviews", pl.concat([morning.new_reviews, reviews]).sort("person_id", maintain_order=True)
        yield "tool_calls", records.tool_calls_table(calls)
        lap("writing")

        minds.learner.reinforce(
            lessons, night.learn(lived, minds.learner.experience, city, len(minds.of_person))
        )
        yield "memories", self._sleep(date, 1 + len(past.dates if past else ()), lived)
        lap("learning")

    def save(self) -> dict[str, Arrays]:
        """Return all that one day hands to the next."""
        return {"world": self.world.save(), **self.bench.planner.save(), **self.bench.minds.save()}

    def restore(self, states: dict[str, Arrays]) -> None:
        self.world.restore(states.get("world", {}))
        self.bench.planner.restore(states)
        self.bench.minds.restore(states)

    def _wake(self, date: dt.date, past: Run | None, notes: _Notes) -> Snapshot:
        minds, journeys = self.bench.minds, self.bench.planner.journeys(date)
        study, is_free, outlines = minds.study, minds.of_person != DecidedBy.AGENT, []
        batches = [np.arange(first, end) for first, end in itertools.pairwise(self._cuts())]
        for stops, placeless, record in self._map("Choosing what to do", tasks.outline, date, batches):
            outlines.append(stops)
            notes.repairs.append(placeless[is_free[placeless.person]])
            notes.records.append(record)
        stops = with_events(Agenda.concat(outlines), self.town, date)
        stops, meetings = coincide(
            stops, self.town, date, journeys.hours, share=study.meeting_share, is_free=is_free
        )
        return Snapshot(
            date=date,
            town=self.town,
            journeys=journeys,
            climate=minds.climate,
            conditions=study.world,
            traffic=self.world.save(),
            notices=notices_of(study, self.town.city.scenario),
            stops=stops,
            meetings=meetings,
            experience=minds.learner.experience,
            memories=minds.rememberer.store.everyones() if minds.rememberer else {},
            embed=minds.embed,
            recall_weights=Weights.of(study.learning.recall),
            past=past,
            new_reviews=reviews_table([], by="code"),
        )

    def _live(self, morning: Snapshot, really: Journeys | None, notes: _Notes) -> LivedDay:
        days, routes = self._complete(morning, notes)
        self.stopwatch.lap("modes and routes")
        picker = RoutePicker(days, routes, self.town.population.people, morning.journeys, really)
        replanner, desk = (
            Replanner(days, morning.hours, really.hours if really else None),
            Desk(self.bench.minds),
        )
        lived = Day(days, picker, replanner, self.town.city).live(self.world, desk.decide)
        notes.records.append(desk.record())
        return lived

    def _complete(self, morning: Snapshot, notes: _Notes) -> tuple[Days, Routes]:
        rows = np.searchsorted(morning.stops.person, self._cuts())
        batches = [morning.stops[first:end] for first, end in itertools.pairwise(rows)]
        days, routes = [], []
        for its_days, its_routes, repairs, record in self._map(
            "Choosing how to go", tasks.complete, morning.date, batches
        ):
            days.append(its_days)
            routes.append(its_routes)
            notes.repairs.append(repairs)
            notes.records.append(record)
        return Days.concat(days), Routes.concat(routes, list(map(len, days)))

    def _sleep(self, date: dt.date, nights: int, lived: LivedDay) -> pl.DataFrame:
        city, minds, rows = self.town.city, self.bench.minds, []
        if minds.rememberer and len(minds.panel):
            experience, rides = minds.learner.experience, night.encounters(lived, city)
            evenings = [
                Evening(
                    person,
                    nights,
                    observations_of(person, lived, city),
                    night.memories_of(person, date, lived, rides[rides.person == person], experience, city),
                )
                for person in minds.panel.tolist()
            ]
            batches = [
                evenings[first : first + FEWEST_IN_A_BATCH]
                for first in range(0, len(evenings), FEWEST_IN_A_BATCH)
            ]
            slept = [one for batch in self._map("Reflecting", tasks.reflect, date, batches) for one in batch]
            for evening, (bank, new) in zip(evenings, slept, strict=True):
                minds.rememberer.store.put(evening.person, bank)
                told = [*(("observation", text) for text in evening.observations), *new]
                rows += [(evening.person + 1, kind, text) for kind, text in told]
        minds.learner.experience.sleep()
        return pl.DataFrame(
            rows, schema={"person_id": pl.Int64, "kind": pl.String, "text": pl.String}, orient="row"
        )

    def _cuts(self) -> Ints:
        """Return where each batch of whole households begins, and where the last ends."""
        household, workers = self.town.population.people.household, self.workers.count
        count = workers * -(-len(household) // (workers * MOST_IN_A_BATCH))
        size = max(-(-len(household) // count), FEWEST_IN_A_BATCH)
        return np.append(np.unique(np.searchsorted(household, household[::size])), len(household))

    def _map(
        self, doing: str, task: Task[Part, Result], date: dt.date, parts: Sequence[Part]
    ) -> Iterator[Result]:
        """Only a day of many batches has its progress shown."""
        for done, result in enumerate(self.workers.map(task, self.bench, date, parts), start=1):
            if len(parts) > 4 * self.workers.count:
                self.progress(doing, done, len(parts))
            yield result
