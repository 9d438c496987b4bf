"""The work that is done for one batch of households at a time, wherever that is.

A task reads the day's `Bench` and changes nothing, so a lost one can simply be done again.
"""

import datetime as dt
from dataclasses import dataclass

from wayfolk.core.arrays import Ints
from wayfolk.memory.bank import Memory
from wayfolk.minds.desk import Desk, Record
from wayfolk.minds.minds import Minds
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.days import Days
from wayfolk.planning.planner import Planner
from wayfolk.planning.repair import Repairs
from wayfolk.planning.routes import Routes, routes_for


@dataclass(frozen=True)
class Bench:
    planner: Planner
    minds: Minds


@dataclass(frozen=True)
class Evening:
    """What one panel member takes to bed."""

    person: int
    nights: int
    observations: list[str]
    memories: list[Memory]


def outline(bench: Bench, date: dt.date, who: Ints) -> tuple[Agenda, Repairs, Record]:
    """Settle what to do, and where."""
    desk = Desk(bench.minds)
    return *bench.planner.outline(date, who, desk.decide), desk.record()


def complete(bench: Bench, date: dt.date, stops: Agenda) -> tuple[Days, Routes, Repairs, Record]:
    """Choose modes, make valid days, and find the routes that there will be to choose from."""
    desk, planner = Desk(bench.minds), bench.planner
    plans, repairs = planner.complete(date, stops, bench.minds.learner.experience.lead_s, desk.decide)
    return plans.days, routes_for(plans, planner.journeys(date)), repairs, desk.record()


def reflect(
    bench: Bench, date: dt.date, evenings: list[Evening]
) -> list[tuple[list[Memory], list[tuple[str, str]]]]:
    """Return each one's memories as they are in the morning, and the kind and text of those that are new."""
    minds = bench.minds
    assert minds.facts
    assert minds.rememberer
    facts, rememberer = minds.facts, minds.rememberer

    def sleep(n: int) -> tuple[list[Memory], list[tuple[str, str]]]:
        it = evenings[n]
        return rememberer.sleep(
            it.person, date, it.nights, " ".join(facts.character(it.person)), it.memories, it.observations
        )

    return minds.each(sleep, range(len(evenings)))
