"""The `agent` mind: the model calls tools, writes its own plan, and revises it until it is valid."""

import itertools
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from wayfolk.core.arrays import Ints
from wayfolk.core.clock import hhmm
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Activity, DecidedBy
from wayfolk.llm.asker import FINAL_TEMPERATURE, REASONING_TEMPERATURE, Asker
from wayfolk.llm.model import Json, NoAnswerError
from wayfolk.minds.decision_log import Account, DecisionLog, Record, Stage
from wayfolk.minds.guided import GuidedMind
from wayfolk.minds.panel.briefs import STAGES
from wayfolk.minds.panel.environment import ACCEPTED, AgentEnvironment
from wayfolk.minds.panel.phases import SUBMIT, THINK
from wayfolk.minds.panel.session import Session
from wayfolk.minds.panel.tool_client import connect_tools
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.choices import ChoiceSet, Decision, Offers
from wayfolk.runs.compressed import Compressed
from wayfolk.tools.requests import carried_out
from wayfolk.tools.snapshot import Snapshot

_CALL_TOKENS, _PLAN_TOKENS = 300, 600


class AgentMind(GuidedMind):
    """An agent writes its day in one piece. What comes up afterwards, it decides as a guided person."""

    name, weighs_as, writes_plans = "agent", "guided", True

    @cached_property
    def _environment(self) -> AgentEnvironment:
        study, templates = self._context.study, self._prompter.templates
        client = self._context.resources.enter_context(connect_tools(study.agent.suites, study.agent.servers))
        return AgentEnvironment(study, templates, client, self._context.knowledge)

    def plan(self, morning: Snapshot, who: Ints, record: Record) -> Snapshot:
        """All read one snapshot, and their writes are made afterwards by person, so order cannot matter."""
        requests, done = self._environment.client.requests, itertools.count(1)

        def plan_one(person: int) -> Session:
            session = self._session(morning, person)
            self._context.progress("Agents planning the day", next(done), len(who))
            return session

        sessions = self._prompter.asker.map(plan_one, who.tolist())
        drafts = [session.draft for session in sessions if session.draft]
        planned = replace(morning, agenda=morning.agenda.with_days([draft.agenda for draft in drafts]))
        record.decisions.extend(self._decisions(planned, who, sessions))
        record.repairs.extend(draft.dropped for draft in drafts)
        record.tool_calls.extend(
            (it.person + 1, n, *call) for it in sessions for n, call in enumerate(it.calls)
        )
        record.written.extend((it.person, it.written) for it in sessions if it.written is not None)
        planned = carried_out(planned, sorted(requests, key=lambda request: request.person_id), by=self.name)
        requests.clear()
        for person, bank in planned.memories.items():
            planned.state.store.put(person, bank)
        return planned

    def _session(self, morning: Snapshot, person: int) -> Session:
        session = self._environment.open(morning, person)
        with suppress(NoAnswerError):  # Whatever draft there is stands, and the ledger counts the failure.
            while session.count(SUBMIT) <= self._context.study.agent.corrections:
                call = self._next_call(session)
                if not session.has_made(call):
                    session.record(call, result := self._answer(session, call))
                    if call["tool"] == SUBMIT and result == ACCEPTED:
                        break
                elif call["tool"] == SUBMIT:
                    break
                else:  # A call is never made twice. A model that tries has nothing more to ask here.
                    session.withdraw(call["tool"])
        return session

    def _next_call(self, session: Session) -> Json:
        prompt = replace(session.prompt, must_call=session.offered)
        temperature = REASONING_TEMPERATURE if THINK in prompt.must_call else FINAL_TEMPERATURE
        room = _PLAN_TOKENS if SUBMIT in prompt.must_call else _CALL_TOKENS
        return self._prompter.answer(prompt, max_tokens=room, temperature=temperature)

    def _answer(self, session: Session, call: Json) -> str:
        if not self._environment.client.is_attached(call["tool"]):
            return self._environment.answer(session, call)
        request = call | {"person_id": session.person + 1, "date": str(session.city.date)}
        asker = self._prompter.asker
        assert isinstance(asker, Asker)  # Agents work on the driver.
        return asker.note("attached_tool", request, lambda: self._environment.answer(session, call))

    def _decisions(self, morning: Snapshot, who: Ints, sessions: list[Session]) -> list[Compressed]:
        """A written plan is a decision with one option."""
        each, log = np.arange(len(who)), DecisionLog()
        offers = Offers.of(each, np.zeros(len(who), dtype=np.uint64), np.zeros(len(who)), np.zeros_like(who))
        labels = pl.Series([_in_words(morning, morning.agenda.of_person(person)) for person in who])
        about = pl.repeat("the day", len(who), eager=True)
        choices = ChoiceSet(Decision.PLAN, morning.date, who, offers.identity, about, offers, labels)
        by = pl.Series([self.name if it.draft else DecidedBy.FALLBACK.label for it in sessions])
        accounts = {n: _account(it) for n, it in enumerate(sessions) if it.draft}
        log.add(choices, offers.prior, offers.prior, np.ones(len(who)), each, each, by, accounts)
        return log.tables(morning.town.city.timetable)


def _account(session: Session) -> Account:
    stages = [Stage(name, "model", session.stages[name]) for name in STAGES if session.stages.get(name)]
    return Account(session.stages["decision"], "model", stages, [], [], session.known)


def _in_words(morning: Snapshot, day: Agenda) -> str:
    stays = (
        f"{hhmm(day.start_s[row])} {Activity(day.activity[row]).label} "
        f"at {morning.places.label[int(day.place[row])]}"
        + (f" by {Mode(day.mode[row]).label}" if day.mode[row] >= 0 else "")
        for row in np.flatnonzero(day.activity != Activity.HOME)
    )
    return "; ".join(stays) or "a day at home"
