"""The `agent` mind: the model calls tools, writes its own plan, and meets the validator's objections."""

from dataclasses import replace

from wayfolk.llm.asker import FINAL_TEMPERATURE, REASONING_TEMPERATURE, Asker
from wayfolk.llm.model import Json, NoAnswerError
from wayfolk.minds.prompting import Prompter
from wayfolk.minds.session import ACCEPTED, SUBMIT, THINK, AgentEnvironment, Session
from wayfolk.tools.snapshot import Snapshot

_FEWEST_STEPS, _MOST_REPEATS = 1, 2


class AgentMind:
    def __init__(self, prompter: Prompter, environment: AgentEnvironment) -> None:
        self._prompter, self._environment, self._study = prompter, environment, environment.study

    def plan(self, city: Snapshot, person: int) -> Session:
        session, repeats, limits = self._environment.open(city, person), 0, self._study.agent
        try:
            while session.count(SUBMIT) <= limits.corrections:
                steps = len(session.calls) - session.count(SUBMIT) - self._study.asking.stages
                is_over = steps >= limits.steps or repeats >= _MOST_REPEATS
                call = self._next_call(session, self._allowed(steps, is_over=is_over))
                is_repeat, result = session.has_made(call), self._answer(session, call)
                session.record(call, result)
                repeats += is_repeat
                if call["tool"] == SUBMIT and (is_repeat or result == ACCEPTED):
                    break
        except NoAnswerError:
            pass  # Whatever draft there is stands, and the ledger counts the failure.
        return session

    def _allowed(self, steps: int, *, is_over: bool) -> tuple[str, ...]:
        """Left to itself, a small model hands in a plan before it has looked anything up."""
        if steps < 0 or is_over:
            return (THINK if steps < 0 else SUBMIT,)
        return tuple(tool["name"] for tool in self._environment.client.tools) if steps < _FEWEST_STEPS else ()

    def _next_call(self, session: Session, must_call: tuple[str, ...]) -> Json:
        prompt = replace(session.prompt, must_call=must_call)
        if must_call == (THINK,):
            return self._prompter.answer(prompt, max_tokens=300, temperature=REASONING_TEMPERATURE)
        return self._prompter.answer(prompt, max_tokens=700, temperature=FINAL_TEMPERATURE)

    def _answer(self, session: Session, call: Json) -> str:
        if not self._environment.client.is_attached(call["tool"]) or session.has_made(call):
            return self._environment.answer(session, call)
        request = call | {"person_id": session.person + 1, "date": str(session.city.date)}
        asker = self._prompter.asker
        assert isinstance(asker, Asker)  # Agents work on the driver.
        return asker.note("attached_tool", request, lambda: self._environment.answer(session, call))
