"""Test whether a model reads memories: do they move a choice the right way, and do trivia leave it alone?"""

import itertools
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from typing import NamedTuple

import numpy as np

from wayfolk.core import keyed
from wayfolk.core.arrays import Floats
from wayfolk.core.modes import Mode
from wayfolk.core.progress import Progress
from wayfolk.llm.model import NoAnswerError
from wayfolk.memory.bank import Memory
from wayfolk.minds.panel.aspects import aspects_of
from wayfolk.minds.panel.reasoning import score, think_aloud
from wayfolk.minds.panel.subjects import Subject, mentions
from wayfolk.minds.panel.thoughts import Thinker, shifts_from
from wayfolk.minds.prompting import Prompter

LEAST_RIGHT, MOST_MOVED = 0.85, 0.10
"""The shares of cases by which a model counts as one that can read."""

_PERSONA = "Sam is 35 and works full time."
_QUESTIONS = {"route": "which way to take", "place": "where to go", "mode": "how to travel"}
_LEAST_MOVE = 0.4
"""The shift that turns an even choice into one of three to two."""
_ANY_BUS = Subject(1, "bus 1", "bus")


class Case(NamedTuple):
    """A row of `memories.toml`."""

    part: str
    kind: str
    options: list[str]
    memory: str
    trivia: str


@dataclass(frozen=True)
class Reading:
    case: Case
    is_right: bool
    """The memory moved the choice the right way, in both orders of the options."""
    is_unmoved: bool
    """The trivia shifted nothing in either."""
    thoughts: list[str]


def cases() -> list[Case]:
    parts = tomllib.loads((resources.files("wayfolk.evaluation") / "memories.toml").read_text("utf-8"))
    return [Case(part, **row) for part, rows in parts.items() for row in rows]


def try_cases(
    prompter: Prompter, thinker: Thinker | None, chosen: Sequence[Case], progress: Progress
) -> list[Reading]:
    """Weigh each case as a guided person would. Without a `thinker`, that is with full prompts."""
    done = itertools.count(1)

    def attempt(case: Case) -> Reading:
        leads, thoughts = np.full((2, 2), np.nan), []
        for (row, text), order in itertools.product(enumerate((case.memory, case.trivia)), (1, -1)):
            listed = case._replace(options=case.options[::order])
            try:
                shift, said = (
                    _in_short(thinker, listed, text) if thinker else _in_full(prompter, listed, text)
                )
            except NoAnswerError:
                continue
            leads[row, int(order < 0)] = order * (shift[0] - shift[1])
            thoughts += said
        progress("Reading memories", next(done), len(chosen))
        is_right, is_unmoved = (leads[0] >= _LEAST_MOVE).all(), (leads[1] == 0).all()
        return Reading(case, bool(is_right), bool(is_unmoved), list(dict.fromkeys(thoughts)))

    return prompter.asker.map(attempt, chosen)


def can_read(readings: Sequence[Reading]) -> bool:
    right, moved = np.mean([(it.is_right, not it.is_unmoved) for it in readings], axis=0)
    return bool(right >= LEAST_RIGHT and moved <= MOST_MOVED)


def _in_short(thinker: Thinker, case: Case, text: str) -> tuple[Floats, list[str]]:
    if case.kind == "mode":
        options = [aspects_of([mode], [_ANY_BUS] * (mode == "transit")) for mode in case.options]
        named = []
    else:
        vehicles = [name.partition(" ")[0] * (case.kind == "route") for name in case.options]
        subjects = [
            Subject(keyed.text_key(it), it, kind) for it, kind in zip(case.options, vehicles, strict=True)
        ]
        options = [aspects_of([], [subject]) for subject in subjects]
        named = [subject.identity for subject in subjects if mentions(text, subject.name)]
    thoughts = thinker.think_over(options, _PERSONA, [], Memory("planted", text, 0).about(named), 1)
    return shifts_from(thoughts, options), [thought.text for thought in thoughts]


def _in_full(prompter: Prompter, case: Case, text: str) -> tuple[Floats, list[str]]:
    names = [Mode[it.upper()].row.words.noun if case.kind == "mode" else it for it in case.options]
    brief = [
        f"{_PERSONA} It is Tuesday, and Sam decides {_QUESTIONS[case.kind]}.",
        f"Sam remembers: {text}",
        "The options:",
        *(f"- {name}" for name in names),
    ]
    stages, brief = think_aloud(prompter, brief)
    return score(prompter, brief, names)[0], [stages["evaluation"]]
