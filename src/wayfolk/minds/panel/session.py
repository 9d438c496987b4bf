"""An agent's morning: what it is told, and what comes of each call that it makes. No model is asked here."""

from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from wayfolk.core.clock import DAY_START_S, seconds_of
from wayfolk.core.errors import InputError
from wayfolk.core.modes import Mode, ModeName
from wayfolk.core.settings.study import Study
from wayfolk.core.vocabulary import Activity, ActivityName
from wayfolk.llm.forms import as_json, record, sentence, without_references
from wayfolk.llm.model import Json, Prompt
from wayfolk.minds.knowledge.base import Knowledge
from wayfolk.minds.panel.briefs import STAGES, as_known, cues_for, persona
from wayfolk.minds.panel.tool_client import ToolClient
from wayfolk.minds.prompting import Template, fill
from wayfolk.planning.written import Draft, PlanEntry, draft_day
from wayfolk.tools.gazetteer import OWN_PLACES
from wayfolk.tools.memory import summarise_memories
from wayfolk.tools.snapshot import Snapshot
from wayfolk.tools.temporal import get_schedule
from wayfolk.tools.travel import modes_of
from wayfolk.tools.types import Time

THINK, SUBMIT = "think", "submit_plan"
LONGEST_THOUGHT = 200
ACCEPTED, FREE_DAY = "Accepted.", "Sam has no work or school today."
_QUESTION = "what to do today"
Brief = Annotated[str, Field(json_schema_extra=sentence(LONGEST_THOUGHT))]


class Stop(BaseModel):
    activity: ActivityName
    place: Annotated[str, Field(description="A place_id or a name.", json_schema_extra=sentence(60))]
    start: Time
    end: Time
    mode: Annotated[ModeName, Field(description="How Sam gets there.")]


class Plan(BaseModel):
    evaluation: Annotated[Brief, Field(description="How the options compare.")]
    stops: Annotated[list[Stop], Field(max_length=10)]
    reason: Annotated[Brief, Field(description="Why Sam settles on this day.")]


_OWN_TOOLS = (
    {
        "name": THINK,
        "description": "Say who Sam is today, what Sam must and cannot do, and what to look into.",
        "parameters": record(**dict.fromkeys(STAGES[:3], sentence(LONGEST_THOUGHT))),
    },
    {
        "name": SUBMIT,
        "description": "Hand in the day.",
        "parameters": without_references(Plan.model_json_schema()),
    },
)


@dataclass
class Session:
    """One person's morning with the model."""

    city: Snapshot
    person: int
    prompt: Prompt
    known: list[str]
    calls: list[tuple[str, str, str]] = field(default_factory=list)
    """Each one's tool, arguments and result."""
    stages: dict[str, str] = field(default_factory=dict)
    draft: Draft | None = None
    """The best plan so far. Without one, the person keeps to their usual day."""
    written: list[PlanEntry] | None = None
    """That plan as it was handed in, or else the last one."""

    def record(self, call: Json, result: str) -> None:
        self.calls.append((call["tool"], as_json(call["arguments"]), result))
        said = as_json({"tool": call["tool"], "arguments": call["arguments"]})
        self.prompt = replace(self.prompt, turns=(*self.prompt.turns, (said, result)))

    def count(self, tool: str) -> int:
        return sum(called == tool for called, _, _ in self.calls)

    def has_made(self, call: Json) -> bool:
        return any(made[:2] == (call["tool"], as_json(call["arguments"])) for made in self.calls)


@dataclass(frozen=True)
class AgentEnvironment:
    """Briefs agents, and answers their calls."""

    study: Study
    template: Template
    client: ToolClient
    knowledge: Knowledge

    def open(self, city: Snapshot, person: int) -> Session:
        own = _OWN_TOOLS if self.study.asking.stages else _OWN_TOOLS[1:]
        facts = [said.text for said in city.facts.held_by(person, city.date)]
        cues = cues_for(city.people, person, city.date, _QUESTION, facts)
        known = self.knowledge.recall(cues)
        prompt = fill(self.template, "agent", brief=[*self._brief(city, person, facts), *as_known(known)])
        return Session(city, person, replace(prompt, tools=(*self.client.tools, *own)), known)

    def answer(self, session: Session, call: Json) -> str:
        name, arguments = call["tool"], call["arguments"]
        if name == SUBMIT:
            objections = _judge(session, arguments)
            return f"Objections: {' '.join(objections)}" if objections else ACCEPTED
        if session.has_made(call):
            return "Error: you have made this very call already."
        if name == THINK:
            session.stages |= {stage: str(arguments[stage]) for stage in STAGES[:3] if stage in arguments}
            return "Now look up what the day needs, such as a place for each stop."
        return self.client.call(name, arguments, session.city, session.person + 1)

    def _brief(self, city: Snapshot, person: int, facts: list[str]) -> list[str]:
        people = city.people
        modes = ", ".join(mode.label for mode in modes_of(city, person + 1))
        fixed = [entry for entry in get_schedule(city, person + 1).entries if entry.is_fixed]
        lessons = summarise_memories(city, person + 1).lessons if "memory" in self.study.agent.suites else []
        return [
            " ".join([persona(people, person), *facts]),
            f"It is {city.date:%A} {city.date}. Sam can go by {modes}.",
            *(f"Sam is due for {it.activity} at {it.place} from {it.start} to {it.end}." for it in fixed),
            *([] if fixed else [FREE_DAY]),
            *(f"Sam remembers: {lesson}" for lesson in lessons),
        ]


def _judge(session: Session, arguments: Json) -> list[str]:
    try:
        plan = Plan.model_validate(arguments)
    except ValidationError as error:
        return [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.errors()[:3]]
    city = session.city
    entries = [_as_entry(city, stop, session.person + 1) for stop in plan.stops]
    draft = draft_day(city, session.person, entries)
    # A plan of which nothing is left must not pass for a choice to stay at home.
    is_better = len(draft.agenda) > 1 and (not session.draft or draft.merit >= session.draft.merit)
    if is_better or not draft.objections:
        session.draft = draft
        session.stages |= {"evaluation": plan.evaluation, "decision": plan.reason}
    if session.draft is draft or not session.draft:
        session.written = entries
    return draft.objections


def _as_entry(city: Snapshot, stop: Stop, person_id: int) -> PlanEntry:
    """Home, work and school are the person's own, whatever the plan calls them."""
    activity = Activity[stop.activity.upper()]
    entry = PlanEntry(activity, -1, DAY_START_S, DAY_START_S, Mode[stop.mode.upper()])
    try:
        entry = entry._replace(place=city.place(OWN_PLACES.get(activity, stop.place), person_id))
    except InputError as error:
        entry = entry._replace(objection=str(error))
    try:
        entry = entry._replace(start_s=seconds_of(stop.start), end_s=seconds_of(stop.end))
    except InputError as error:
        return entry._replace(objection=str(error))
    if entry.objection or activity in (*OWN_PLACES, Activity.ESCORT, Activity.OTHER):
        return entry
    if not city.places.table["serves"][entry.place] & activity.bit:
        return entry._replace(objection=f"{city.places.label[entry.place]} is no place for {activity.label}")
    return entry
