"""The record of one decision: what the person made of the options, and why they took the one that they did.

The model is not asked to justify a choice afterwards. A reason quotes what it wrote beforehand, and code adds
what the prior counted.
"""

from dataclasses import dataclass, field

import numpy as np

from wayfolk.core.arrays import Floats
from wayfolk.minds.decision_log import Account, Stage
from wayfolk.minds.panel.briefs import Brief
from wayfolk.minds.panel.options import Option
from wayfolk.minds.panel.thoughts import Thought
from wayfolk.planning.choices import Decision

_MOST_GROUNDS = 2
_LEAST_PULL = 0.05
_COMPLAINTS = {"bad": "unreliable", "very bad": "very unreliable", "crowded": "crowded"}
_USUAL = {
    Decision.DUTY: "That is what I do on most such days.",
    Decision.OUTLINE: "That is a common day for me.",
    Decision.PLACE: "It is open and within my usual range.",
    Decision.MODE: "That is how I usually make such a trip.",
    Decision.ROUTE: "It is the most convenient way overall.",
}
_WHIM = "I simply felt like it today."
_OWN_WAY = {
    Decision.DUTY: "That is how my week goes.",
    Decision.MODE: "I simply prefer it for this trip.",
    Decision.ROUTE: "I simply prefer this way.",
}


@dataclass(frozen=True)
class Evaluation:
    """What a person made of one choice."""

    brief: Brief
    shift: Floats
    was_rated: bool = True
    thoughts: list[Thought] = field(default_factory=list)
    stages: dict[str, str] = field(default_factory=dict)
    """Those that the model wrote whole."""
    reasons: list[str] | None = None
    """The model's, for each option."""
    pick: int | None = None
    """The option, if the model chose it outright."""


def account_of(evaluation: Evaluation, chance: Floats, taken: int) -> Account:
    """Tell the five stages of Zhang, Hu and Wang (2025, 3.2.2). Code writes any that the model did not."""
    brief, written = evaluation.brief, evaluation.stages
    reason, reason_by = _reason(evaluation, chance, taken)
    thoughts = [it.text for it in evaluation.thoughts]
    weighed = "; ".join(
        f"{option.name} {shift + 0.0:+.2f} ({share:.0%})"
        for option, shift, share in zip(brief.options, evaluation.shift, chance, strict=True)
    )
    by_code = (
        Stage("situation", "code", brief.situation),
        Stage("constraints", "code", brief.constraints),
        Stage("options", "code", "; ".join(map(brief.described, range(len(chance)))) + "."),
        Stage(
            "evaluation",
            "model" if evaluation.was_rated else "code",
            " ".join([*thoughts, f"Shift and probability: {weighed}."]),
        ),
        Stage("decision", reason_by, f"{reason} {brief.options[taken].consequence}".strip()),
    )
    stages = [Stage(it.stage, "model", written[it.stage]) if it.stage in written else it for it in by_code]
    if "evaluation" in written:
        thoughts = [written["evaluation"]]
    recalled = [memory.text for memory in brief.recalled]
    return Account(reason, reason_by, stages, recalled, list(brief.verdicts), brief.known, thoughts)


def _reason(evaluation: Evaluation, chance: Floats, taken: int) -> tuple[str, str]:
    """Return the reason, and whose words it rests on."""
    if evaluation.reasons:
        return evaluation.reasons[taken], "model"
    options = evaluation.brief.options
    opening, own = f"I chose to {options[taken].action}.", options[taken].aspects
    pulls = [it.shift if it.aspect in own else -it.shift for it in evaluation.thoughts]
    if max(pulls, default=0.0) > _LEAST_PULL:
        return f"{opening} {evaluation.thoughts[int(np.argmax(pulls))].text}", "model"
    return " ".join([opening, *grounds(options, taken, chance, _shunned(evaluation, taken))]), "code"


def _shunned(evaluation: Evaluation, taken: int) -> list[str]:
    """Return a verdict that turned the person from another option, if there is one."""
    brief, shift = evaluation.brief, evaluation.shift
    return [
        f"I have found {'the way by ' * (option.kind == Decision.ROUTE)}{option.name} {_COMPLAINTS[verdict]}."
        for option, verdict, its_shift in zip(brief.options, brief.verdicts, shift, strict=True)
        if verdict in _COMPLAINTS
        and its_shift < shift[taken] - _LEAST_PULL
        and option.name != brief.options[taken].name
    ][:1]


def grounds(options: list[Option], taken: int, chance: Floats, facts: list[str]) -> list[str]:
    """Return what speaks for the option taken: facts, how it beats its closest rival, or habit and taste."""
    chosen = options[taken]
    rival = options[max((n for n in range(len(options)) if n != taken), key=lambda n: chance[n])]
    other = "the next best" if rival.name == chosen.name else rival.name
    found = list(facts)
    if (saved := rival.minutes - chosen.minutes) >= 2:
        found.append(f"It is {round(saved)} minutes quicker than {other}.")
    if rival.price - chosen.price >= 0.5:
        found.append(f"It is cheaper than {other}.")
    if rival.distance_m - chosen.distance_m >= 200:
        found.append(
            f"It is nearer than {other}."
            if chosen.kind == Decision.PLACE
            else f"It needs less walking than {other}."
        )
    otherwise = _USUAL[chosen.kind] if chance[taken] == chance.max() else _OWN_WAY.get(chosen.kind, _WHIM)
    return found[:_MOST_GROUNDS] or [otherwise]
