"""What an agent works in: it is briefed here, and each call that it makes is answered."""

from dataclasses import dataclass, replace

from pydantic import ValidationError

from wayfolk.core.settings.study import Study
from wayfolk.llm.model import Json
from wayfolk.minds.knowledge.base import Knowledge
from wayfolk.minds.panel.briefs import STAGES, as_known, cues_for, persona
from wayfolk.minds.panel.outline import Outing, Outline, in_turn, think_tool
from wayfolk.minds.panel.phases import SUBMIT, THINK, phases_with
from wayfolk.minds.panel.plan_form import Plan, PlanForm
from wayfolk.minds.panel.session import Session
from wayfolk.minds.panel.tool_client import ToolClient
from wayfolk.minds.prompting import Template, fill
from wayfolk.planning.written import draft_day
from wayfolk.tools.memory import summarise_memories
from wayfolk.tools.snapshot import Snapshot
from wayfolk.tools.temporal import Entry, get_schedule
from wayfolk.tools.travel import modes_of

ACCEPTED, NOTED, FREE_DAY = "Accepted.", "Noted.", "Sam has no work or school today."
_QUESTION = "what to do today"


@dataclass(frozen=True)
class AgentEnvironment:
    study: Study
    templates: dict[str, Template]
    client: ToolClient
    knowledge: Knowledge

    def open(self, city: Snapshot, person: int) -> Session:
        facts = [said.text for said in city.facts.held_by(person, city.date)]
        known = self.knowledge.recall(cues_for(city.people, person, city.date, _QUESTION, facts))
        duties = [entry for entry in get_schedule(city, person + 1).entries if entry.is_fixed]
        brief = [*self._brief(city, person, facts, duties), *as_known(known)]
        form, in_stages = PlanForm(city, person, in_turn([], duties)), self.study.asking.stages
        tools = (*self.client.tools, think_tool(in_stages=in_stages), form.as_tool({}, evaluates=in_stages))
        prompt = replace(fill(self.templates["agent"], "agent", brief=brief), tools=tools)
        openings, steps = self.templates["phases"], self.study.agent.steps
        session = Session(city, person, prompt, known, duties, form, in_stages, [], openings, steps)
        names = [tool["name"] for tool in tools]
        session.go_on(phases_with(names, list(filter(self.client.is_attached, names))))
        return session

    def answer(self, session: Session, call: Json) -> str:
        name, arguments = call["tool"], call["arguments"]
        try:
            if name == THINK:
                _note(session, arguments)
                return NOTED
            if name == SUBMIT:
                objections = _judge(session, Plan.model_validate(arguments))
                return f"Objections: {' '.join(objections)}" if objections else ACCEPTED
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, it['loc']))}: {it['msg']}." for it in error.errors()[:3])
            return f"Objections: {' '.join(faults)}"
        arguments = arguments if self.client.is_attached(name) else session.with_place_ids(arguments)
        return self.client.call(name, arguments, session.city, session.person + 1)

    def _brief(self, city: Snapshot, person: int, facts: list[str], duties: list[Entry]) -> list[str]:
        modes = ", ".join(mode.label for mode in modes_of(city, person + 1))
        lessons = summarise_memories(city, person + 1).lessons if "memory" in self.study.agent.suites else []
        return [
            " ".join([persona(city.people, person), *facts]),
            f"It is {city.date:%A} {city.date}. Sam can go by {modes}.",
            *(f"Sam is due for {it.activity} at {it.place} from {it.start} to {it.end}." for it in duties),
            *([] if duties else [FREE_DAY]),
            *(f"Sam remembers: {lesson}" for lesson in lessons),
        ]


def _note(session: Session, thoughts: Json) -> None:
    outings: list[Outing] = []
    try:
        outings = Outline.model_validate(thoughts).options
    finally:  # An outline that cannot be read leaves a day of duties alone.
        session.keep_to(outings)
    session.stages |= {stage: str(thoughts[stage]) for stage in STAGES[:2] if stage in thoughts}
    session.stages["options"] = ", ".join(map(str, session.form.outings)) or "No outing."


def _judge(session: Session, plan: Plan) -> list[str]:
    entries = session.form.read(plan, session.named)
    draft = draft_day(session.city, session.person, entries)
    # A plan of which nothing is left must not pass for a choice to stay at home.
    is_better = len(draft.agenda) > 1 and (not session.draft or draft.merit >= session.draft.merit)
    if is_better or not draft.objections:
        session.draft = draft
        session.stages |= {"evaluation": plan.evaluation, "decision": plan.reason}
    if session.draft is draft or not session.draft:
        session.written = entries
    return draft.objections
