"""Weighing with full prompts: the model sees the whole brief, reasons, and then scores or picks."""

from dataclasses import replace

import numpy as np

from wayfolk.core import keyed
from wayfolk.core.arrays import Keys
from wayfolk.llm.asker import FINAL_TEMPERATURE, REASONING_TEMPERATURE
from wayfolk.llm.forms import record, sentence
from wayfolk.llm.model import Json, NoAnswerError
from wayfolk.minds.mind import Context
from wayfolk.minds.panel.briefs import STAGES, Brief, Thought, as_known
from wayfolk.minds.prompting import Prompter
from wayfolk.planning.choices import Offers

_STAGE, _REASON = sentence(300), sentence(160)
_SCORED = record(score={"type": "integer", "enum": [1, 2, 3, 4, 5]}, reason=_REASON)
_NO_CHANGE = 3


def reason_about(brief: Brief, offers: Offers, key: Keys, context: Context) -> Thought | None:
    """A point of score is one anchor fact. Under the `paper` preset, the model's pick is the choice."""
    # Models favour some places in a list, so no kind of option may always have the same one.
    order = np.argsort(keyed.key(key, "order", offers.identity)).tolist()
    names, prompter, study = (
        _distinct([it.name for it in brief.options], order),
        context.prompter,
        context.study,
    )
    lines, listed = _in_words(brief, names, order), [names[n] for n in order]
    try:
        stages = _stages(prompter, lines) if study.has_full_prompts and study.asking.stages else {}
        lines += [f"Sam's thoughts on the {stage}: {text}" for stage, text in stages.items()]
        if study.preset == "paper" or not context.ratings:
            name, reason = pick(prompter, lines, listed)
            return Thought(
                brief, np.zeros(len(names)), True, stages, [reason] * len(names), names.index(name)
            )
        prompt = replace(
            prompter.fill("scores", brief=lines), schema=record(**dict.fromkeys(listed, _SCORED))
        )
        scored = prompter.answer(prompt, max_tokens=100 * len(names), temperature=FINAL_TEMPERATURE)
    except NoAnswerError:
        return None
    moved = np.array([scored[name]["score"] - _NO_CHANGE for name in names], dtype=np.float64)
    shift = context.ratings.offer_shifts(0.0, offers, moved)
    return Thought(brief, shift, True, stages, [scored[name]["reason"] for name in names])


def _stages(prompter: Prompter, lines: list[str]) -> Json:
    prompt = replace(
        prompter.fill("stages", brief=lines), schema=record(**dict.fromkeys(STAGES[:-1], _STAGE))
    )
    return prompter.answer(prompt, max_tokens=450, temperature=REASONING_TEMPERATURE)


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
