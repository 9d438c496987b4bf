"""Recall is one weighted sum. Each paper's formula is a preset of its weights."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from wayfolk.core.arrays import Floats
from wayfolk.core.clock import DAY_S
from wayfolk.core.geo import crow_m, to_xyz
from wayfolk.memory.bank import RECENCY_A_DAY, Memory

Embed = Callable[[str], Floats]

_CANDIDATES = 20
_PLACE_REACH_M = 1000.0
_SHARPNESS = 5.0


class Weights(NamedTuple):
    meaning: float
    wording: float
    recency: float
    time: float
    place: float

    @classmethod
    def of(cls, setting: str | Mapping[Any, float]) -> "Weights":
        """Take the name of a preset, or weights by name. Those that are left out are 0."""
        if isinstance(setting, str):
            return PRESETS[setting]
        return cls(*(setting.get(name, 0.0) for name in cls._fields))


PRESETS = {
    "transport": Weights(0.3, 0.3, 0.4, 0.0, 0.0),  # Vu, Gaudou and Oberoi (2025), Eq. 4.
    "activity": Weights(0.5, 0.0, 0.0, 0.25, 0.25),  # Zhang, Hu and Wang (2025), B.4, which gives no weights.
}


@dataclass(frozen=True)
class Cue:
    text: str
    day: int
    time_s: int
    position: tuple[float, float]


class Found(NamedTuple):
    """Memories, and the embedding of each one's text."""

    memories: Sequence[Memory]
    vectors: Sequence[Floats]

    @classmethod
    def embedded(cls, memories: Sequence[Memory], embed: Embed) -> "Found":
        return cls(memories, [embed(memory.text) for memory in memories])

    def split(self, by: Callable[[Memory], object]) -> list["Found"]:
        groups: dict[object, list[int]] = {}
        for n, memory in enumerate(self.memories):
            groups.setdefault(by(memory), []).append(n)
        return [
            Found([self.memories[n] for n in its], [self.vectors[n] for n in its]) for its in groups.values()
        ]


class Recalled(NamedTuple):
    memory: Memory
    score: float
    attention: float
    """The softmax of the scores of all that was recalled."""


def recall(found: Found, cue: Cue, weights: Weights, embed: Embed, *, count: int) -> list[Recalled]:
    """Take the nearest in meaning, and rank those."""
    if not (memories := found.memories):
        return []
    meaning = np.array([cosine(vector, embed(cue.text)) for vector in found.vectors])
    nearest = np.argsort(-meaning, kind="stable")[:_CANDIDATES]
    terms = np.array([(meaning[n], *_other_terms(memories[n], cue)) for n in nearest])
    spans = np.ptp(terms, axis=0)
    scores = (terms - terms.min(axis=0)) / np.where(spans > 0, spans, 1) @ np.array(weights)

    top = [(memories[nearest[n]], float(scores[n])) for n in np.argsort(-scores, kind="stable")[:count]]
    attention = softmax([_SHARPNESS * score for _, score in top])
    return [Recalled(*pair, float(share)) for pair, share in zip(top, attention, strict=True)]


def cosine(one: Floats, other: Floats) -> float:
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other)))


def bleu_2(candidate: str, reference: str) -> float:
    """Return BLEU over words and pairs of words, with the brevity penalty and no smoothing."""
    said, wanted = (re.findall(r"\w+", text.lower()) for text in (candidate, reference))
    if len(said) < 2:
        return 0.0
    precisions = [
        (
            Counter(zip(*(said[n:] for n in range(size)), strict=False))
            & Counter(zip(*(wanted[n:] for n in range(size)), strict=False))
        ).total()
        / (len(said) - size + 1)
        for size in (1, 2)
    ]
    return min(1.0, math.exp(1 - len(wanted) / len(said))) * math.sqrt(math.prod(precisions))


def _other_terms(memory: Memory, cue: Cue) -> tuple[float, float, float, float]:
    recency = 1.0 if memory.kind == "planted" else RECENCY_A_DAY ** (cue.day - memory.day)
    time = place = 0.0
    if memory.time_s is not None:
        time = math.cos(2 * math.pi * (cue.time_s - memory.time_s) / DAY_S) * recency
    if memory.position:
        here, there = to_xyz(*np.array([cue.position, memory.position]).T)
        place = math.exp(-0.5 * (crow_m(here, there).item() / _PLACE_REACH_M) ** 2)
    return bleu_2(memory.text, cue.text), recency, time, place
