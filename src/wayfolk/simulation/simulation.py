"""The parts of one run, and how its people are shared out among workers."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from wayfolk.core.arrays import Ints
from wayfolk.core.progress import Stopwatch
from wayfolk.minds.chooser import Chooser
from wayfolk.minds.decision_log import Record
from wayfolk.minds.minds import Minds
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.situation import Situation
from wayfolk.simulation.travel_model import TravelModel
from wayfolk.simulation.workers import Part, Result, Task, Threads, Workers
from wayfolk.simulation.world import World

MOST_IN_A_BATCH, FEWEST_IN_A_BATCH = 50_000, 500
Step = Callable[[Situation, Part, Chooser], Result]


@dataclass(frozen=True)
class Simulation:
    prepared: TravelModel
    minds: Minds
    world: World
    workers: Workers = field(default_factory=lambda: Threads(1))
    stopwatch: Stopwatch = field(default_factory=Stopwatch)

    @cached_property
    def cuts(self) -> Ints:
        """Where each batch of whole households begins, and where the last ends."""
        household, workers = self.prepared.town.population.people.household, self.workers.count
        # A large batch is quicker, but each worker needs the memory for one.
        most = MOST_IN_A_BATCH // (1 if workers <= 2 else 3)
        count = workers * -(-len(household) // (workers * most))
        size = max(-(-len(household) // count), FEWEST_IN_A_BATCH)
        return np.append(np.unique(np.searchsorted(household, household[::size])), len(household))

    @property
    def batches(self) -> list[Ints]:
        return [np.arange(first, end) for first, end in itertools.pairwise(self.cuts)]

    def split(self, agenda: Agenda) -> list[Agenda]:
        return [
            agenda[first:end] for first, end in itertools.pairwise(np.searchsorted(agenda.person, self.cuts))
        ]

    def map(self, task: Task[Part, Result], situation: Situation, parts: Sequence[Part]) -> list[Result]:
        """Only a day of many batches has its progress shown."""
        results = []
        for result in self.workers.map(task, situation, self.minds, parts):
            results.append(result)
            if len(parts) > 4 * self.workers.count:
                self.prepared.progress(self.stopwatch.step.capitalize(), len(results), len(parts))
        return results

    def choose(
        self, step: Step[Part, Result], situation: Situation, parts: Sequence[Part], record: Record
    ) -> list[Result]:
        """Take a step for each part with a chooser of its own, and add what they decided to the record."""
        done = self.map(partial(_with_chooser, step), situation, parts)
        for _, its in done:
            record.add(its)
        return [result for result, _ in done]


def _with_chooser(
    step: Step[Part, Result], situation: Situation, minds: Minds, part: Part
) -> tuple[Result, Record]:
    return step(situation, part, chooser := Chooser(situation, minds)), chooser.finish()
