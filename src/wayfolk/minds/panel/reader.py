"""What a model reads from one sentence: whether a memory matters, what it is about, and a thought's attitude.

Each model's log-odds have a scale of their own, which is fixed by a few sentences whose sense nobody doubts.
"""

import math
import re
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wayfolk.llm.model import NoAnswerError
from wayfolk.minds.prompting import Prompter
from wayfolk.people.facts import Sphere

_TRIVIA = (
    "Line 71 stops outside the bank.",
    "The chemist's has a glass door.",
    "I wore my grey coat on Friday.",
    "My street has an even number of houses.",
)
_SMALL_MATTERS = (
    "There is a fine view of the old bridge from line 71.",
    "I often run into my old classmates at the library.",
    "The music at the chemist's is rather loud.",
    "The pavement on my street is full of puddles.",
)
_AGAINST, _INDIFFERENT, _FOR = (
    "As for taking line 71, I had a poor ride, so I would rather avoid it.",
    "As for taking line 71, I see no link, so I feel neutral about it.",
    "As for taking line 71, I had a pleasant ride, so I am happy to take it.",
)
_INDIFFERENCE = 0.2
"""A thought is indifferent within this share of the way from the indifferent one to the other two."""

_KINDS = {Sphere.TRAVEL: "mode", Sphere.DAY: "activity"}
_TOPIC_WORDS = {
    "walk": "walk|foot",
    "bicycle": "cycl|bik",
    "car": r"driv|\bcar\b",
    "car_passenger": "lift",
    "transit": "transit|transport",
    "shopping": "shop",
    "outing": "leisure",
    "errands": "errand",
    "work": "work",
    "school": "school",
}


class _Feeling(NamedTuple):
    """Log-odds against "neutral"."""

    good: float
    bad: float

    @property
    def strength(self) -> float:
        return max(self)

    @property
    def leaning(self) -> float:
        return self.good - self.bad


class Reader:
    """Its methods raise `NoAnswerError` if the model gives no answer."""

    def __init__(self, prompter: Prompter) -> None:
        self._prompter = prompter

    def matters(self, memory: str) -> bool:
        return self._feeling("salience", memory=memory).strength > self._least_salience

    def topic(self, memory: str, sphere: Sphere) -> str | None:
        """Return the mode, or the kind of activity, that a memory is about."""
        prompt = self._prompter.fill("topic", memory=memory, kind=_KINDS[sphere])
        answer = self._prompter.write(prompt, max_tokens=3, temperature=0).lower()
        return next((topic for topic, words in _TOPIC_WORDS.items() if re.search(words, answer)), None)

    def attitude(self, thought: str) -> float:
        """Return how far a sentence is for its option, from -1 to 1."""
        (against, indifferent, in_favour), it = self._attitudes, self._feeling("attitude", thought=thought)
        clear, span = (against.strength + in_favour.strength) / 2, in_favour.leaning - against.leaning
        if span <= 0 or it.strength <= indifferent.strength + _INDIFFERENCE * (clear - indifferent.strength):
            return 0.0
        return float(np.clip(2 * (it.leaning - against.leaning) / span - 1, -1, 1))

    @cached_property
    def _least_salience(self) -> float:
        anchors = (*_TRIVIA, *_SMALL_MATTERS)
        return float(np.mean([self._feeling("salience", memory=text).strength for text in anchors]))

    @cached_property
    def _attitudes(self) -> list[_Feeling]:
        return [self._feeling("attitude", thought=text) for text in (_AGAINST, _INDIFFERENT, _FOR)]

    def _feeling(self, template: str, **values: str) -> _Feeling:
        found = _Feeling(*(self._prompter.rate(template, part, **values) for part in ("word", "other_word")))
        if math.isnan(found.leaning):
            raise NoAnswerError("a rating went unanswered")
        return found
