"""Weighing with full prompts: the model sees the whole brief, reasons, and then scores or picks."""

from dataclasses import replace

import numpy as np

from wayfolk.core import keyed
from wayfolk.core.arrays import Floats
from wayfolk.llm.asker import FINAL_TEMPERATURE, REASONING_TEMPERATURE
from wayfolk.llm.forms import record, sentence
from wayfolk.llm.model import Json
from wayfolk.minds.mind import Context
from wayfolk.minds.panel.accounts import Evaluation
from wayfolk.minds.panel.briefs import STAGES, Brief, as_known
from wayfolk.minds.prompting import Prompter
from wayfolk.planning.choices import Offers

_STAGE, _REASON = sentence(300), sentence(160)
_SCORED = record(score={"type": "integer", "enum": [1, 2, 3, 4, 5]}, reason=_REASON)
_NO_CHANGE = 3


def reason_about(brief: Brief, offers: Offers, context: Context) -> Evaluation:
    """A point of score is one anchor fact. Under the `paper` preset, the model's pick is the choice."""
    # Models favour some places in a list, so no kind of option may always have the same one.
    order = np.argsort(keyed.key(brief.key, "order", offers.identity)).tolist()
    names, prompter, study = (
        _distinct([it.name for it in brief.options], order),
        context.prompter,
        context.study,
    )
    lines, listed = _in_words(brief, names, order), [names[n] for n in order]
    stages, lines = (
        think_aloud(prompter, lines) if study.has_full_prompts and study.asking.stages else ({}, lines)
    )
    if study.preset == "paper" or not context.ratings:
        name, reason = pick(prompter, lines, listed)
        reasons = [reason] * len(names)
        return Evaluation(brief, np.zeros(len(names)), stages=stages, reasons=reasons, pick=names.index(name))
    (moved, reasons), place = score(prompter, lines, listed), np.argsort(order)
    shift = context.ratings.offer_shifts(0.0, offers, moved[place])
    return Evaluation(brief, shift, stages=stages, reasons=[reasons[n] for n in place])


def think_aloud(prompter: Prompter, brief: list[str]) -> tuple[Json, list[str]]:
    """Return the first four stages, and the brief with them added."""
    prompt = replace(
        prompter.fill("stages", brief=brief), schema=record(**dict.fromkeys(STAGES[:-1], _STAGE))
    )
    stages = prompter.answer(prompt, max_tokens=450, temperature=REASONING_TEMPERATURE)
    return stages, [*brief, *(f"Sam's thoughts on the {stage}: {text}" for stage, text in stages.items())]


def score(prompter: Prompter, brief: list[str], names: list[str]) -> tuple[Floats, list[str]]:
    """Return each option's points above or below no change, and a reason for taking it."""
    prompt = replace(prompter.fill("scores", brief=brief), schema=record(**dict.fromkeys(names, _SCORED)))
    scored = prompter.answer(prompt, max_tokens=100 * len(names), temperature=FINAL_TEMPERATURE)
    points = np.array([scored[name]["score"] - _NO_CHANGE for name in names], dtype=np.float64)
    return points, [scored[name]["reason"] for name in names]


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
        *(f"Sam remembers: {text}" for text in dict.fromkeys(it.text for it in brief.recalled)),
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
