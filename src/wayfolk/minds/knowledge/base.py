"""Entries of knowledge, and recalling those that bear on a decision."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import chain, zip_longest
from typing import Literal, NamedTuple, get_args

import numpy as np

from wayfolk.core.arrays import Floats
from wayfolk.memory.recall import Embed

Theme = Literal["theory", "time", "places", "modes", "chains", "circumstances", "technology"]
"""The seven of Zhang, Hu and Wang (2025, Appendix A)."""
THEMES: tuple[Theme, ...] = get_args(Theme)

_LEAST_LIKENESS = 0.3
_CUES_KEPT = 4096


class Entry(NamedTuple):
    question: str
    answer: str
    theme: str
    source: str


class Knowledge:
    def __init__(self, entries: Sequence[Entry], embed: Embed, *, count: int) -> None:
        self._entries, self._embed, self._count = entries, embed, count
        self._nearest = lru_cache(_CUES_KEPT)(self._nearest_to)

    def prepare(self) -> None:
        """Embed the entries ahead of need."""
        _ = self._questions

    def recall(self, cues: Sequence[str]) -> list[str]:
        """Return the answers whose questions are nearest in meaning to each cue in turn.

        Cues should be short and common to many people, since each distinct one is embedded.
        """
        in_turn = chain(*zip_longest(*map(self._nearest, cues))) if self._entries else ()
        rows = [row for row in dict.fromkeys(in_turn) if row is not None]
        return [self._entries[row].answer for row in rows[: self._count]]

    def _nearest_to(self, cue: str) -> list[int]:
        likeness = self._questions @ _unit(self._embed(cue))
        ranked = np.argsort(-likeness, kind="stable")[: self._count]
        return ranked[likeness[ranked] >= _LEAST_LIKENESS].tolist()

    @cached_property
    def _questions(self) -> Floats:
        return np.array([_unit(self._embed(entry.question)) for entry in self._entries])


def _unit(vector: Floats) -> Floats:
    return vector / np.linalg.norm(vector)
