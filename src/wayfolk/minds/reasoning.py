"""The `guided` mind with full prompts: the model sees the whole brief, reasons, and then scores or picks."""

from dataclasses import replace

import numpy as np

from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints
from wayfolk.llm.asker import FINAL_TEMPERATURE, REASONING_TEMPERATURE
from wayfolk.llm.forms import record, sentence
from wayfolk.llm.model import Json, NoAnswerError
from wayfolk.minds.briefs import STAGES, Account, Brief, Briefer, Thought, account_of, as_known
from wayfolk.minds.prompting import Prompter
from wayfolk.minds.shared import SharedMind
from wayfolk.planning.choices import ChoiceSet, Topic

_STAGE, _REASON = sentence(300), sentence(160)
_SCORED = record(score={"type": "integer", "enum": [1, 2, 3, 4, 5]}, reason=_REASON)
_NO_CHANGE = 3


class ReasoningMind:
    """With `shared`, a point of score is one anchor fact. Without it, the model's pick is the choice."""

    def __init__(
        self, prompter: Prompter, shared: SharedMind | None, briefer: Briefer, *, stages: bool
    ) -> None:
        self._prompter, self._shared, self._briefer, self._has_stages = prompter, shared, briefer, stages

    def weigh(self, choices: ChoiceSet, choice: int, offers: Ints) -> Thought | None:
        """Return None if the model gave no answer."""
        brief = self._briefer.brief(choices, choice, offers)
        # Models favour some places in a list, so no kind of option may always have the same one.
        order = np.argsort(
            keyed.key(choices.key[[choice]], "order", choices.offers.identity[offers])
        ).tolist()
        names = _distinct([option.name for option in brief.options], order)
        lines, listed = _in_words(brief, names, order), [names[n] for n in order]
        try:
            stages = self._reason(lines) if self._has_stages else {}
            lines += [f"Sam's thoughts on the {stage}: {text}" for stage, text in stages.items()]
            if self._shared is None:
                name, reason = pick(self._prompter, lines, listed)
                return Thought(
                    brief, np.zeros(len(names)), True, stages, [reason] * len(names), names.index(name)
                )
            prompt = replace(
                self._prompter.fill("scores", brief=lines), schema=record(**dict.fromkeys(listed, _SCORED))
            )
            scored = self._prompter.answer(prompt, max_tokens=100 * len(names), temperature=FINAL_TEMPERATURE)
        except NoAnswerError:
            return None
        moved = np.array([scored[name]["score"] - _NO_CHANGE for name in names], dtype=np.float64)
        shift = self._shared.tame(np.zeros(len(Topic)), choices.offers.topics[offers], moved)
        return Thought(brief, shift, True, stages, [scored[name]["reason"] for name in names])

    def account(
        self, choices: ChoiceSet, choice: int, offers: Ints, thought: Thought, chance: Floats, taken: int
    ) -> Account:
        assert thought.reasons
        return account_of(thought, chance, taken, thought.reasons[taken], "model")

    def _reason(self, lines: list[str]) -> Json:
        prompt = replace(
            self._prompter.fill("stages", brief=lines), schema=record(**dict.fromkeys(STAGES[:-1], _STAGE))
        )
        return self._prompter.answer(prompt, max_tokens=450, temperature=REASONING_TEMPERATURE)


def pick(prompter: Prompter, brief: list[str], names: list[str]) -> tuple[str, str]:
    """Return the option that the model takes, and its reason. It names one, since letters bias it."""
    schema = record(choice={"type": "string", "enum": names}, reason=_REASON)
    prompt = replace(prompter.fill("pick", brief=brief), schema=schema)
    found = prompter.answer(prompt, max_tokens=120, temperature=FINAL_TEMPERATURE)
    return found["choice"], found["reason"]


def _in_words(brief: Brief, names: list[str], order: list[int]) -> list[str]:
    return [
        brief.situation,
        brief.constraints,
        *(f"Sam remembers: {text}" for text in brief.recalled),
        *as_known(brief.known),
        "The options:",
        *(f"- {names[n]}{brief.described(n).removeprefix(brief.options[n].name)}" for n in order),
    ]


def _distinct(names: list[str], order: list[int]) -> list[str]:
    """Number the options that share a name, as they are listed."""
    plain, distinct = [" ".join(name.split()) for name in names], dict[int, str]()
    for place, n in enumerate(order, start=1):
        distinct[n] = plain[n] if plain.count(plain[n]) == 1 else f"{plain[n]} #{place}"
    return [distinct[n] for n in range(len(names))]
