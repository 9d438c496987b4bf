"""An agent's morning: which tools are on offer, and what the agent is told next. No model is asked here."""

from dataclasses import dataclass, field, replace
from typing import Any

from wayfolk.llm.chat import estimate_tokens
from wayfolk.llm.forms import as_json
from wayfolk.llm.model import Json, Prompt
from wayfolk.minds.panel.brevity import places_named_in
from wayfolk.minds.panel.outline import Outing, free_hours, in_turn
from wayfolk.minds.panel.phases import PLACES, SUBMIT, THINK, Phase, for_outings, on_offer
from wayfolk.minds.panel.plan_form import PlanForm
from wayfolk.minds.prompting import Template
from wayfolk.planning.written import Draft, PlanEntry
from wayfolk.tools.snapshot import Snapshot
from wayfolk.tools.temporal import Entry

_ROOM_TO_LOOK_UP = 1900
"""In tokens. The tools, a plan and its corrections then still fit a context of 4,096."""
_PLACE_ARGUMENTS = ("place", "near", "origin", "destination")


@dataclass
class Session:
    """One person's morning with the model."""

    city: Snapshot
    person: int
    prompt: Prompt
    known: list[str]
    duties: list[Entry]
    form: PlanForm
    evaluates: bool
    phases: list[Phase]
    """Those that are left."""
    openings: Template
    steps_left: int
    calls: list[tuple[str, str, str]] = field(default_factory=list)
    """Each one's tool, arguments and result."""
    stages: dict[str, str] = field(default_factory=dict)
    named: dict[str, str] = field(default_factory=dict)
    """The place_id of each place that a tool has returned, by its name."""
    draft: Draft | None = None
    """The best plan so far. Without one, the person keeps to their usual day."""
    written: list[PlanEntry] | None = None
    """That plan as it was handed in, or else the last one."""
    _told: set[str] = field(default_factory=set)

    @property
    def offered(self) -> tuple[str, ...]:
        """A tool that has been called without arguments has nothing more to say."""
        spent = {tool for tool, arguments, _ in self.calls if arguments == "{}"} - {SUBMIT}
        return tuple(tool for phase in on_offer(self.phases) for tool in phase.tools if tool not in spent)

    def record(self, call: Json, result: str) -> None:
        """The conversation only ever grows, so a server need not read any of it twice."""
        self.calls.append((tool := call["tool"], as_json(call["arguments"]), result))
        said = as_json({"tool": tool, "arguments": call["arguments"]})
        self.prompt = replace(self.prompt, turns=(*self.prompt.turns, (said, result)))
        self.named = places_named_in(result) | self.named
        if tool != SUBMIT:
            self.steps_left -= tool != THINK
            phase, *later = self._phases_from(tool)
            self.go_on([phase.after_a_call()] * (phase.most > 1) + later)

    def withdraw(self, tool: str) -> None:
        """End the phase of a tool that the model wanted to ask the same again."""
        self.go_on(self._phases_from(tool)[1:])

    def keep_to(self, outings: list[Outing]) -> None:
        """Make a search due for each outing, and the plan's form that of this outline."""
        self.form = PlanForm(self.city, self.person, in_turn(outings, self.duties))
        self.phases = for_outings(self.phases, len(outings))

    def go_on(self, phases: list[Phase]) -> None:
        """Say what is new. Tools that can be done without are not named, or a small model would try each."""
        self.phases = [it for it in phases if it.tools[0] in (THINK, SUBMIT) or not self._must_hand_in]
        form = self.form.as_tool(self.named, evaluates=self.evaluates)
        self.prompt = replace(self.prompt, tools=(*self.prompt.tools[:-1], form))
        due = [self._opening(it) for it in on_offer(self.phases) if it.name in self.openings]
        if new := [line for line in due if line not in self._told]:
            self._told.update(new)
            self._tell(" ".join(new))

    def with_place_ids(self, arguments: Any) -> Any:
        """A name means the place that a tool gave under it, though many in the city may share it."""
        if isinstance(arguments, list):
            return list(map(self.with_place_ids, arguments))
        if not isinstance(arguments, dict):
            return arguments
        return {
            name: self.named.get(it, it)
            if name in _PLACE_ARGUMENTS and isinstance(it, str)
            else self.with_place_ids(it)
            for name, it in arguments.items()
        }

    def count(self, tool: str) -> int:
        return sum(called == tool for called, _, _ in self.calls)

    def has_made(self, call: Json) -> bool:
        return any(made[:2] == (call["tool"], as_json(call["arguments"])) for made in self.calls)

    def _phases_from(self, tool: str) -> list[Phase]:
        return self.phases[next(n for n, phase in enumerate(self.phases) if tool in phase.tools) :]

    def _opening(self, phase: Phase) -> str:
        outings = list(self.form.outings)
        outing = outings[-max(phase.least, 1)] if phase.name == PLACES else None
        line = self.openings[phase.name].format(
            free=free_hours(self.duties),
            outing=outing,
            tours=self.form,
            evaluation=self.openings["evaluation"] * self.evaluates,
        )
        return f"{line} Call {' or '.join(phase.tools)}."

    @property
    def _must_hand_in(self) -> bool:
        text = as_json([self.prompt.system, self.prompt.user, self.prompt.turns])
        return self.steps_left <= 0 or estimate_tokens(text) > _ROOM_TO_LOOK_UP

    def _tell(self, line: str) -> None:
        if turns := self.prompt.turns:
            self.prompt = replace(self.prompt, turns=(*turns[:-1], (turns[-1][0], f"{turns[-1][1]}\n{line}")))
        else:
            self.prompt = replace(self.prompt, user=f"{self.prompt.user}\n{line}")
