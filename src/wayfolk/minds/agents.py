"""Let a morning's agents plan side by side, and put what they decided into everyone's days."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from wayfolk.core.arrays import Ints
from wayfolk.core.clock import hhmm
from wayfolk.core.modes import Mode
from wayfolk.core.progress import Progress
from wayfolk.core.settings.study import Study
from wayfolk.core.vocabulary import Activity, DecidedBy
from wayfolk.minds.agent import AgentMind
from wayfolk.minds.briefs import STAGES, Account, Stage
from wayfolk.minds.decision_log import DecisionLog
from wayfolk.minds.desk import Record
from wayfolk.minds.facts import Facts
from wayfolk.minds.knowledge.base import Knowledge
from wayfolk.minds.prompting import Prompter
from wayfolk.minds.session import AgentEnvironment, Session
from wayfolk.minds.toolbox import connect_tools
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.choices import ChoiceSet, Decision, Offers
from wayfolk.planning.repair import Repairs
from wayfolk.planning.written import PlanEntry
from wayfolk.runs.compressed import Compressed
from wayfolk.tools.requests import carried_out
from wayfolk.tools.snapshot import Snapshot


class Planned(NamedTuple):
    morning: Snapshot
    """As the agents leave it."""
    dropped: Repairs
    record: Record
    calls: list[tuple[int, int, str, str, str]]
    written: dict[int, list[PlanEntry]]
    """The plan of each person who handed one in, before any repair."""


class Agents:
    """All see the same snapshot, and their requests are met afterwards by person, so order cannot matter."""

    def __init__(
        self, study: Study, prompter: Prompter, facts: Facts, knowledge: Knowledge, progress: Progress
    ) -> None:
        self._study, self._prompter, self._progress = study, prompter, progress
        self._facts, self._knowledge = facts, knowledge

    @contextmanager
    def connected(self) -> Iterator[None]:
        with connect_tools(self._study.agent.suites, self._study.agent.servers) as client:
            self._requests = client.requests
            template = self._prompter.templates["agent"]
            environment = AgentEnvironment(self._study, template, client, self._facts, self._knowledge)
            self._mind = AgentMind(self._prompter, environment)
            yield

    def plan(self, city: Snapshot, who: Ints) -> Planned:
        done = itertools.count(1)

        def plan_one(person: int) -> Session:
            session = self._mind.plan(city, person)
            self._progress("Agents planning the day", next(done), len(who))
            return session

        sessions = self._prompter.asker.map(plan_one, who.tolist())
        drafts = [session.draft for session in sessions if session.draft]
        city = replace(city, stops=city.stops.with_days([draft.stops for draft in drafts]))
        decisions = self._record(city, sessions)
        city = carried_out(city, sorted(self._requests, key=lambda request: request.person_id), by="agent")
        self._requests.clear()
        calls = [(it.person + 1, step, *call) for it in sessions for step, call in enumerate(it.calls)]
        return Planned(
            city,
            Repairs.concat([Repairs.of_rows([]), *(draft.dropped for draft in drafts)]),
            Record(decisions, []),
            calls,
            {it.person: it.written for it in sessions if it.written is not None},
        )

    def _record(self, city: Snapshot, sessions: list[Session]) -> list[Compressed]:
        """A written plan is a decision with one option."""
        who, each = np.array([session.person for session in sessions]), np.arange(len(sessions))
        offers = Offers.of(each, np.zeros(len(who), dtype=np.uint64), np.zeros(len(who)), np.zeros_like(who))
        labels = pl.Series([_in_words(city, city.stops.of_person(person)) for person in who])
        about = pl.repeat("the day", len(who), eager=True)
        accounts = {
            n: Account(
                it.stages["decision"],
                "model",
                [Stage(name, "model", it.stages[name]) for name in STAGES if name in it.stages],
                [],
                [],
                it.known,
            )
            for n, it in enumerate(sessions)
            if it.draft
        }
        by = np.where(np.isin(each, list(accounts)), DecidedBy.AGENT, DecidedBy.FALLBACK)
        choices = ChoiceSet(Decision.PLAN, city.date, who, offers.identity, about, offers, labels)
        log = DecisionLog()
        log.add(choices, offers.prior, offers.prior, np.ones(len(who)), each, by, accounts)
        return log.tables(city.town.city.timetable)


def _in_words(city: Snapshot, day: Agenda) -> str:
    stays = (
        f"{hhmm(day.start_s[row])} {Activity(day.activity[row]).label} "
        f"at {city.places.label[int(day.place[row])]}"
        + (f" by {Mode(day.mode[row]).label}" if day.mode[row] >= 0 else "")
        for row in np.flatnonzero(day.activity != Activity.HOME)
    )
    return "; ".join(stays) or "a day at home"
